"""What is put before the model for one turn, and which of it the answer really used.

A profile is a short text, written by the model, that stands in for many memories.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from contemplative_agent.home.database import State
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.text import count, one_line, whole_sentences
from contemplative_agent.home.workspace import Say
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.budget import Prompt, estimate_tokens
from contemplative_agent.llm.model import Model
from contemplative_agent.llm.prompts import Prompts
from contemplative_agent.llm.untrusted import neutralise
from self_agent.memory.episodes import Episodes
from self_agent.memory.index import MemoryIndex
from self_agent.memory.skills import Skill, Skills
from self_agent.memory.statements import holds_secret, subjects
from self_agent.memory.store import MAX_CHARS, SUMMARY, Memory, MemoryStore

_SHOWN_CHARS = 600
_INSTRUCTION_TOKENS, _CORE_TOKENS = 1000, 400
_MATCHED, _MATCHED_TOKENS = 6, 500
_KEPT_TURNS, _KEPT_SKILLS = 20, 3
_LATEST_TOKENS = 300
_PROFILE_TOKENS, _SOURCE_TOKENS = 240, 1500


@dataclass(frozen=True)
class Recall:
    text: str
    """Goes before the user's latest message. Empty when there is nothing to say."""
    asked: str = ""
    matched: tuple[Memory, ...] = ()
    """Loaded for this request, so it counts against them if the answer does not use them."""
    standing: tuple[Memory, ...] = ()
    """Loaded whatever the request, or kept from an earlier one."""
    skills: tuple[Skill, ...] = ()
    """Those that this request called for."""


class Recaller:
    """Chooses what a turn loads. What an earlier turn loaded stays, until newer matches need its room."""

    def __init__(self, store: MemoryStore, index: MemoryIndex, skills: Skills, episodes: Episodes, say: Say) -> None:
        self._store, self._index, self._skills, self._episodes, self._say = store, index, skills, episodes, say
        self._loaded: dict[str, tuple[list[str], list[str]]] = {}
        """For each request, the ids of the memories and the names of the skills that matched it."""
        self._warned = False

    def recall(self, prompts: Prompts, said: str, earlier: Sequence[str]) -> Recall:
        profile = current_profile(self._store)
        instructions = self._instructions()
        shown = {memory.id for memory in instructions} | set(profile.covers if profile else ())
        related, skills = self._match(said)
        kept, kept_skills = self._kept(earlier)
        core = within([m for m in self._store.newest_core(200) if m.id not in shown], _CORE_TOKENS)[::-1]
        matched = within([m for m in related if m.id not in shown], _MATCHED_TOKENS)
        kept = within([m for m in kept if m.id not in shown and m not in core + matched], _MATCHED_TOKENS)
        memories = list(dict.fromkeys(core + kept + matched))  # what is the same on every turn comes first
        summaries = [memory for memory in memories if memory.origin == SUMMARY]
        summaries += within(self._episodes.latest(), _LATEST_TOKENS)
        every_skill = skills + [skill for skill in kept_skills if skill not in skills][:_KEPT_SKILLS]
        parts = (
            prompts.render("earlier", summaries=self._episodes.dated(summaries)),
            prompts.render(
                "recall",
                profile=profile.text if profile else "",
                memories=listed([memory for memory in memories if memory.origin != SUMMARY]),
                skills="\n\n".join(f"## {skill.name}\n{skill.body}" for skill in every_skill),
            ),
            prompts.render("instructions", instructions=listed(instructions)),
        )
        standing = instructions + core + kept + [memory for memory in related if memory.id in shown]
        return Recall("\n\n".join(filter(None, parts)), said, tuple(matched), tuple(standing), tuple(skills))

    def _instructions(self) -> list[Memory]:
        """Oldest first, so that the later of two has the last word."""
        fitting = within(every := self._store.instructions(), _INSTRUCTION_TOKENS)
        if (left := len(every) - len(fitting)) and not self._warned:
            self._warned = True
            self._say(
                f"There is no room for {count(left, 'older instruction')} on every turn. "
                "`self-agent memory list` shows them all, and `memory delete ID` makes room."
            )
        return fitting[::-1]

    def _match(self, said: str) -> tuple[list[Memory], list[Skill]]:
        hits = self._index.rank(said, 3 * _MATCHED) if said.strip() and not self._store.is_empty() else []
        related = [hit.memory for hit in hits if hit.related and not self._episodes.is_foreign(hit.memory)]
        related = sorted(related, key=lambda memory: memory.origin == SUMMARY)[:_MATCHED]
        skills = self._skills.matching(said)
        self._loaded[said] = [memory.id for memory in related], [skill.name for skill in skills]
        return related, skills

    def _kept(self, earlier: Sequence[str]) -> tuple[list[Memory], list[Skill]]:
        """The latest first, and as they stand now. The turns of a resumed conversation are matched again."""
        turns = list(dict.fromkeys(reversed(earlier)))[:_KEPT_TURNS]
        for said in turns:
            if said not in self._loaded:
                self._match(said)
        ids, names = (dict.fromkeys(one for said in turns for one in self._loaded[said][part]) for part in (0, 1))
        memories = {memory.id: memory for memory in self._store.named(ids) if memory.ended_at is None}
        skills = {skill.name: skill for skill in self._skills.all()} if names else {}
        return [memories[one] for one in ids if one in memories], [skills[one] for one in names if one in skills]


def listed(memories: Sequence[Memory]) -> str:
    """An instruction is given whole, since part of one may say something else."""
    lines = (one_line(memory.text, MAX_CHARS if memory.instruction else _SHOWN_CHARS) for memory in memories)
    return "\n".join(f"- {neutralise(line)}" for line in lines)


def within(memories: Sequence[Memory], tokens: int) -> list[Memory]:
    """In order, each that still fits."""
    kept = []
    for memory in memories:
        if (cost := estimate_tokens(listed([memory]))) <= tokens:
            kept.append(memory)
            tokens -= cost
    return kept


def draws_on(answer: str, name: str, text: str, asked: str) -> bool:
    """The answer names the item, or has enough of its words that the request did not supply."""
    own = subjects(text) - subjects(asked)
    used = len(own & subjects(answer))
    named = re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", answer) and name not in asked
    return bool(named) or (used > 0 and used >= min(len(own) / 3, 5))


@dataclass(frozen=True)
class Profile:
    text: str
    covers: list[str]
    """The memories whose words it kept. The others are still recalled singly."""
    basis: list[int]
    """The store's counts when it was made. It is out of date once they differ."""


def _stored_profile(store: MemoryStore) -> State[Profile | None]:
    return State(f"profile {store.project_zone}", Profile | None, None)


def current_profile(store: MemoryStore) -> Profile | None:
    profile = _stored_profile(store).get(store.db)
    return profile if profile and profile.basis == store.counts() else None


def compile_profile(store: MemoryStore, model: Model, prompts: Prompts) -> str:
    basis = store.counts()
    ranked = store.most_used(200)
    if not (memories := within([memory for memory in ranked if not holds_secret(memory.text)], _SOURCE_TOKENS)):
        raise UsageError("There are no memories to make a profile of.", 'Say "Remember that I..." first.')
    forms = [Prompt("", prompts.render("profile", memories=listed(memories)))]
    text = neutralise(model.text("profile", forms, max_tokens=_PROFILE_TOKENS, temperature=0, partial=True))
    text = whole_sentences(text[:1200]) or text[:1200]
    if holds_secret(text):
        raise BadAnswer("The model's profile held something like a secret, so it is not used.", "Try again.")
    kept = subjects(text)
    covers = [memory.id for memory in memories if len((own := subjects(memory.text)) & kept) > len(own) / 2]
    with store.db.transaction():
        _stored_profile(store).put(store.db, Profile(text, covers, basis))
        store.audit.record("compiled", "command", memories=covers, text=digest(text))
    return f"{text}\n\nThis stands in for {count(len(covers), 'memory', 'memories')} until your memories change."
