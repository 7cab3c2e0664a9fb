"""Which skills go into a prompt: all while they fit the budget, otherwise the model's pick of a shortlist."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal

import numpy as np
from pydantic import Field, create_model

from contemplative_agent.home.database import State
from contemplative_agent.home.settings import Settings
from contemplative_agent.home.text import one_line, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import BadAnswer, ModelUnavailable
from contemplative_agent.llm.budget import Prompt, estimate_tokens
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.untrusted import new_nonce
from contemplative_agent.values.documents import Document, Values
from contemplative_agent.values.usage import Choice, record_choice

_SITUATION_CHARS = 500
_RETRIEVAL_CHARS = 2000
_KEPT_AHEAD = 50
_GROUP = 12  # more would share more, but nothing of a group is sent until all of it is written


@dataclass(frozen=True)
class _Pick:
    mode: str
    offered: list[str]
    chosen: list[str]


_AHEAD: State[dict[str, _Pick]] = State("skills_ahead", dict[str, _Pick], {})
"""The picks for drafts not yet begun, by the key that each draft will have."""


def skill_tokens(skills: Sequence[Document]) -> int:
    return sum(estimate_tokens(skill.body) for skill in skills)


def all_skills_fit(skills: Sequence[Document], settings: Settings) -> bool:
    """Whether every prompt can hold them all. Only a few can be repeated after the task, or they would crowd it."""
    repeated = sum(skill.repeated for skill in skills)
    return skill_tokens(skills) <= settings.skill_budget_tokens and repeated <= settings.skills_per_action


def _cue(skill: Document) -> str:
    return f"{skill.name.replace('-', ' ')}: {skill.description}"


def _like_together(picks: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """The picks and their skills reordered, so that each begins with as much as it can of the one before it.
    Those that have the commonest skill come first and begin with it."""
    if not (uses := Counter(path for chosen in picks.values() for path in chosen)):
        return dict(picks)
    first = min(uses, key=lambda path: (-uses[path], path))
    sharing = {key: [path for path in chosen if path != first] for key, chosen in picks.items() if first in chosen}
    others = {key: chosen for key, chosen in picks.items() if key not in sharing}
    return {key: [first, *rest] for key, rest in _like_together(sharing).items()} | _like_together(others)


class SkillChooser:
    def __init__(self, workspace: Workspace, mind: Mind, values: Values) -> None:
        self._workspace = workspace
        self._settings = workspace.settings
        self._mind = mind
        self._skills = {skill.path: skill for skill in values.skills}
        self._shadow = self._settings.skill_selection == "shadow"
        all_fit = all_skills_fit(values.skills, self._settings)
        self._asks = bool(self._skills) and (self._shadow or not all_fit)
        self.group_size = _GROUP if self._asks else 1
        """How many drafts are best written together."""
        self._nonce = new_nonce()  # one for all picks, so that their prompts begin alike
        self.system = values.system_prompt(mind.prompts.render("base"), values.skills if all_fit else ())
        """The system prompt for calls that need no chosen skills. Those that do begin with the same bytes."""
        self._without_skills = values.system_prompt(mind.prompts.render("base"))

    def plain_prompts(self, user: str) -> list[Prompt]:
        """The forms of a call that needs no chosen skills. The second sheds them all."""
        return [Prompt(self.system, user), Prompt(self._without_skills, user, "skills")]

    def choose_ahead(self, situations: Mapping[str, str]) -> list[str]:
        """Pick for a group of drafts from few shortlists, each of which the server then reads once. Returns their keys
        in the order in which to write them: with like skills together and first, so that those too are read once."""
        db, ahead = self._workspace.db, self._ahead()
        unpicked = [key for key in situations if key not in ahead]
        ranked = dict(zip(unpicked, self._ranked([situations[key] for key in unpicked]), strict=True))
        while ranked:
            offered = self._shortlist(list(ranked.values()))
            for key in [key for key, skills in ranked.items() if skills[0] in offered]:
                ahead[key] = self._pick(offered, ranked.pop(key), situations[key])
                _AHEAD.put(db, ahead)
        in_order = _like_together({key: ahead[key].chosen for key in situations})
        _AHEAD.put(db, ahead | {key: replace(ahead[key], chosen=chosen) for key, chosen in in_order.items()})
        return list(in_order)

    def pick_as_for(self, key: str, earlier_key: str) -> None:
        """A draft that begins with the text of an earlier one takes the pick made ahead for that, if there is one."""
        if earlier_key in (ahead := self._ahead()):
            _AHEAD.put(self._workspace.db, ahead | {key: ahead[earlier_key]})

    def choose(self, action_id: str, key: str, situation: str) -> tuple[str, ...]:
        """The paths of the skills to inject, in their order. The choice is logged in every mode."""
        if not self._asks:
            pick = _Pick(mode="all", offered=list(self._skills), chosen=list(self._skills))
        elif key in (ahead := self._ahead()):
            pick = ahead[key]
        else:
            [ranked] = self._ranked([situation])
            pick = self._pick(self._shortlist([ranked]), ranked, situation)
        lists = {"offered": pick.offered, "chosen": pick.chosen}
        choice = Choice(self._workspace.clock.now(), pick.mode, tuple(pick.offered), tuple(pick.chosen))
        record_choice(self._workspace.db, action_id, choice)
        names = {label: [self._skills[path].name for path in paths] for label, paths in lists.items()}
        self._workspace.calls.record("decision", "skills", pick.mode, target=action_id, **names)
        return tuple(self._skills if self._shadow else pick.chosen)

    def _ahead(self) -> dict[str, _Pick]:
        """The latest picks, less those made from a skill that has gone."""
        latest = list(_AHEAD.get(self._workspace.db).items())[-_KEPT_AHEAD:]
        return {key: pick for key, pick in latest if self._skills.keys() >= set(pick.offered)}

    def _ranked(self, situations: Sequence[str]) -> list[list[Document]]:
        """For each situation all the skills, the nearest first."""
        if not situations:
            return []
        skills, embedder = list(self._skills.values()), self._mind.embedder
        cues, texts = [_cue(skill) for skill in skills], [situation[:_RETRIEVAL_CHARS] for situation in situations]
        try:
            scores = (embedder.remembered(cues) @ embedder.embed(texts, query=True).T).T
        except ModelUnavailable:
            self._workspace.calls.record("decision", "shortlist", "by_words")
            said = [set(words(text)) for text in texts]
            scores = np.array([[sum(map(len, own.intersection(words(cue)))) for cue in cues] for own in said])
        return [[skills[i] for i in order] for order in np.argsort(-scores, kind="stable")]

    def _shortlist(self, rankings: Sequence[Sequence[Document]]) -> list[Document]:
        """The first skill of each ranking, then the second of each, and so on."""
        in_turn = dict.fromkeys(chain.from_iterable(zip(*rankings, strict=True)))
        return list(in_turn)[: self._settings.skill_shortlist]

    def _pick(self, offered: Sequence[Document], ranked: list[Document], situation: str) -> _Pick:
        mode = "shadow" if self._shadow else "chosen"
        try:
            chosen = self._ask(offered, situation)
        except BadAnswer:
            mode, chosen = "retrieved", self._shortlist([ranked])[: self._settings.skills_per_action]
            offered = list(dict.fromkeys([*offered, *chosen]))
        while skill_tokens(chosen) > self._settings.skill_budget_tokens:
            chosen.pop()
        return _Pick(mode=mode, offered=[skill.path for skill in offered], chosen=[skill.path for skill in chosen])

    def _ask(self, offered: Sequence[Document], situation: str) -> list[Document]:
        names = [skill.name for skill in offered]
        by_name = {skill.name if names.count(skill.name) == 1 else skill.path: skill for skill in offered}
        limit = self._settings.skills_per_action
        name_list: Any = list[Literal[tuple(by_name)]]  # type: ignore[misc]
        shape = create_model("Choice", skills=(name_list, Field(max_length=limit)))
        user = self._mind.prompts.render(
            "choose-skills",
            limit=limit,
            skills="\n".join(f"- {name}: {one_line(skill.description, 160)}" for name, skill in by_name.items()),
            situation=self._mind.wrap("Text", situation, _SITUATION_CHARS, nonce=self._nonce),
        )
        answer = self._mind.model.structured("skills", [Prompt(self.system, user)], shape, max_tokens=40 + 50 * limit)
        return [by_name[name] for name in dict.fromkeys(answer.model_dump()["skills"])]
