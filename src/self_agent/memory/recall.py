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
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.budget import Prompt, estimate_tokens
from contemplative_agent.llm.model import Model
from contemplative_agent.llm.prompts import Prompts
from contemplative_agent.llm.untrusted import neutralise
from self_agent.memory.skills import Skill
from self_agent.memory.statements import holds_secret, subjects
from self_agent.memory.store import Memory, MemoryStore

_SHOWN_CHARS = 600
_PROFILE_TOKENS, _SOURCE_TOKENS = 240, 1500


@dataclass(frozen=True)
class Recall:
    text: str
    """Goes before the user's latest message. Empty when there is nothing to say."""
    asked: str = ""
    matched: tuple[Memory, ...] = ()
    """Loaded for this request, so it counts against them if the answer does not use them."""
    standing: tuple[Memory, ...] = ()
    """Loaded for every request."""
    skills: tuple[Skill, ...] = ()


def listed(memories: Sequence[Memory]) -> str:
    return "\n".join(f"- {neutralise(one_line(memory.text, _SHOWN_CHARS))}" for memory in memories)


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
