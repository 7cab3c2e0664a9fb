"""Which skills go into a prompt: all while they fit the budget, otherwise the model's pick of a shortlist."""

import json
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import Field, create_model

from contemplative_agent.home.text import one_line, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import BadAnswer, ModelUnavailable
from contemplative_agent.llm.budget import Prompt, estimate_tokens
from contemplative_agent.llm.mind import Mind
from contemplative_agent.values.documents import Document, Values

_SITUATION_CHARS = 500
_RETRIEVAL_CHARS = 2000


def skill_tokens(skills: Sequence[Document]) -> int:
    return sum(estimate_tokens(skill.body) for skill in skills)


def _cue(skill: Document) -> str:
    return f"{skill.name.replace('-', ' ')}: {skill.description}"


class SkillChooser:
    def __init__(self, workspace: Workspace, mind: Mind, values: Values) -> None:
        self._workspace = workspace
        self._settings = workspace.settings
        self._mind = mind
        self._skills = values.skills
        self._all_fit = skill_tokens(values.skills) <= self._settings.skill_budget_tokens
        self.system = values.system_prompt(mind.prompts.render("base"), self._skills if self._all_fit else ())
        """The system prompt for calls that need no chosen skills. Those that do begin with the same bytes."""

    def choose(self, action_id: str, situation: str) -> tuple[str, ...]:
        """The paths of the skills to inject. The choice is logged in every mode."""
        shadow = self._settings.skill_selection == "shadow"
        if not self._skills or (self._all_fit and not shadow):
            mode, offered, chosen = "all", list(self._skills), list(self._skills)
        else:
            mode, offered = "shadow" if shadow else "chosen", self._shortlist(situation)
            try:
                chosen = self._ask(offered, situation)
            except BadAnswer:
                mode, chosen = "retrieved", offered[: self._settings.skills_per_action]
            while skill_tokens(chosen) > self._settings.skill_budget_tokens:
                chosen.pop()
        paths = [[skill.path for skill in skills] for skills in (offered, chosen)]
        row = (action_id, self._workspace.clock.now(), mode, *map(json.dumps, paths))
        self._workspace.db.run("INSERT OR REPLACE INTO skill_choices VALUES (?, ?, ?, ?, ?)", *row)
        names = {"offered": [skill.name for skill in offered], "chosen": [skill.name for skill in chosen]}
        self._workspace.calls.record("decision", "skills", mode, target=action_id, **names)
        return tuple(skill.path for skill in self._skills if shadow or skill in chosen)

    def _shortlist(self, situation: str) -> list[Document]:
        cues, embedder = [_cue(skill) for skill in self._skills], self._mind.embedder
        try:
            scores = embedder.remembered(cues) @ embedder.embed([situation[:_RETRIEVAL_CHARS]], query=True)[0]
        except ModelUnavailable:
            self._workspace.calls.record("decision", "shortlist", "by_words")
            said = set(words(situation))
            scores = np.array([sum(len(word) for word in said & set(words(cue))) for cue in cues])
        return [self._skills[i] for i in np.argsort(-scores, kind="stable")[: self._settings.skill_shortlist]]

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
