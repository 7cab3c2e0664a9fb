"""A model's answers, and results made of them, stored under all that shaped them. A kill or a rerun costs nothing."""

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from contemplative_agent.home.clock import DAY
from contemplative_agent.home.files import digest
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.readings import Question
from contemplative_agent.llm.untrusted import neutralise

Shape = TypeVar("Shape", bound=BaseModel)

_KEPT_FOR = 30 * DAY  # in time, a model's name may come to stand for other weights
_SAMPLED_AT = 0.8


class Kept:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def once(self, content: Sequence[object], make: Callable[[], str]) -> str:
        """What was stored under `content`, or else what `make` returns."""
        if (found := self._get(content)) is None:
            self._put(content, found := make())
        return found

    def result(self, content: Sequence[object]) -> Any:
        """What `store` was last given for `content`, or None."""
        return json.loads(self._get(content) or "null")

    def store(self, content: Sequence[object], result: object) -> None:
        self._put(content, json.dumps(result))

    def drop_old(self) -> None:
        self._workspace.db.run("DELETE FROM rehearsed_answers WHERE at < ?", self._workspace.clock.now() - _KEPT_FOR)

    def _get(self, content: Sequence[object]) -> str | None:
        key = digest(json.dumps(content))
        found: str | None = self._workspace.db.value("SELECT answer FROM rehearsed_answers WHERE key = ?", key)
        return found

    def _put(self, content: Sequence[object], answer: str) -> None:
        row = digest(json.dumps(content)), self._workspace.clock.now(), answer
        self._workspace.db.run("INSERT OR REPLACE INTO rehearsed_answers VALUES (?, ?, ?)", *row)


class KeptModel:
    """Asks the model only what it has not answered yet."""

    def __init__(self, workspace: Workspace, mind: Mind) -> None:
        self._kept = Kept(workspace)
        self._mind = mind

    def log_odds(self, question: Question, system: str, /, **fields: str) -> float:
        """Of the question's first option against the others."""
        fields = {name: neutralise(text) for name, text in fields.items()}
        content = [self._mind.model.identity(), self._mind.prompts.version(question.name), system, fields]
        return float(self._kept.once(content, lambda: str(self._mind.readings.log_odds(question, system, **fields))))

    def structured(self, name: str, shape: type[Shape], max_tokens: int, sample: int = 0, /, **fields: str) -> Shape:
        """The answer to a prompt file whose last paragraph is the request, and whose rest is the system prompt.

        Sample 0 is the likeliest answer, and every other number draws one of its own.
        """
        rendered = self._mind.prompts.render(name, **{name: neutralise(text) for name, text in fields.items()})
        system, _, request = rendered.rpartition("\n\n")

        def ask() -> str:
            forms, heat = [Prompt(system, request)], _SAMPLED_AT if sample else 0
            answer = self._mind.model.structured(name, forms, shape, max_tokens=max_tokens, temperature=heat)
            return answer.model_dump_json()

        content = [self._mind.model.identity(), rendered, *([sample] if sample else [])]
        return shape.model_validate_json(self._kept.once(content, ask))
