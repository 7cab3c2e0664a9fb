"""Which skills go into a prompt: all while they fit the budget, otherwise the model's pick of a shortlist."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
from contemplative_agent.values.documents import Document, Values
from contemplative_agent.values.usage import Choice, record_choice

_SITUATION_CHARS = 500
_RETRIEVAL_CHARS = 2000
_KEPT_AHEAD = 50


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


class SkillChooser:
    def __init__(self, workspace: Workspace, mind: Mind, values: Values) -> None:
        self._workspace = workspace
        self._settings = workspace.settings
        self._mind = mind
        self._skills = {skill.path: skill for skill in values.skills}
        self._shadow = self._settings.skill_selection == "shadow"
        all_fit = all_skills_fit(values.skills, self._settings)
        self._asks = bool(self._skills) and (self._shadow or not all_fit)
        self.group_size = self._settings.skill_shortlist if self._asks else 1
        """How many drafts can share a shortlist that holds the nearest skill of each."""
        self.system = values.system_prompt(mind.prompts.render("base"), values.skills if all_fit else ())
        """The system prompt for calls that need no chosen skills. Those that do begin with the same bytes."""
        self._without_skills = values.system_prompt(mind.prompts.render("base"))

    def plain_prompts(self, user: str) -> list[Prompt]:
        """The forms of a call that needs no chosen skills. The second sheds them all."""
        return [Prompt(self.system, user), Prompt(self._without_skills, user, "skills")]

    def choose_ahead(self, situations: Mapping[str, str]) -> list[str]:
        """Pick for a group of drafts from one shortlist, which the server then reads once. Returns their keys in the
        order in which to write them: with like skills together and first, so that those too are read once."""
        db, ahead = self._workspace.db, self._ahead()
        unpicked = {key: situation for key, situation in situations.items() if key not in ahead}
        offered = self._shortlist(list(unpicked.values())) if unpicked else []
        for key, situation in unpicked.items():
            ahead[key] = self._pick(offered, situation)
            _AHEAD.put(db, ahead)
        uses = Counter(path for key in situations for path in ahead[key].chosen)
        for key in situations:
            ahead[key].chosen.sort(key=lambda path: (-uses[path], path))
        _AHEAD.put(db, ahead)
        return sorted(situations, key=lambda key: ahead[key].chosen)

    def choose(self, action_id: str, key: str, situation: str) -> tuple[str, ...]:
        """The paths of the skills to inject, in their order. The choice is logged in every mode."""
        if self._asks:
            pick = self._ahead().get(key) or self._pick(self._shortlist([situation]), situation)
        else:
            pick = _Pick(mode="all", offered=list(self._skills), chosen=list(self._skills))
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

    def _shortlist(self, situations: Sequence[str]) -> list[Document]:
        """The nearest skill of each situation, then the second nearest of each, and so on."""
        skills, embedder = list(self._skills.values()), self._mind.embedder
        cues, texts = [_cue(skill) for skill in skills], [situation[:_RETRIEVAL_CHARS] for situation in situations]
        try:
            scores = (embedder.remembered(cues) @ embedder.embed(texts, query=True).T).T
        except ModelUnavailable:
            self._workspace.calls.record("decision", "shortlist", "by_words")
            said = [set(words(text)) for text in texts]
            scores = np.array([[sum(map(len, own.intersection(words(cue)))) for cue in cues] for own in said])
        in_turn = dict.fromkeys(np.argsort(-scores, kind="stable").T.ravel())
        return [skills[i] for i in in_turn][: self._settings.skill_shortlist]

    def _pick(self, offered: Sequence[Document], situation: str) -> _Pick:
        mode = "shadow" if self._shadow else "chosen"
        try:
            chosen = self._ask(offered, situation)
        except BadAnswer:
            mode, chosen = "retrieved", self._shortlist([situation])[: self._settings.skills_per_action]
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
            situation=self._mind.wrap("Text", situation, _SITUATION_CHARS),
        )
        answer = self._mind.model.structured("skills", [Prompt(self.system, user)], shape, max_tokens=40 + 50 * limit)
        return [by_name[name] for name in dict.fromkeys(answer.model_dump()["skills"])]
