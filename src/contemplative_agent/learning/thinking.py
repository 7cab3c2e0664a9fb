"""Letting the model think before it words a value, and keeping the trace for the proposal that has that wording.

The trace is split from the answer here, so no pipeline sees it, and it cannot reach a value or a later prompt.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from contemplative_agent.home.database import State
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import one_line, phrases, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import BadAnswer, CannotThink, with_schema_in_words
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.model import Model, Shape, parse_answer
from contemplative_agent.values.evidence import Thought

_TELLING_WORDS = 6  # a shorter field, such as a title, may recur in an answer that was dropped
_FOUND = 0.6  # the share of a wording's phrases that a proposal must hold, since a pipeline tidies and cuts it
_Answer = TypeVar("_Answer")


class _Trace(BaseModel):
    wordings: list[str]
    text: str


# For each command, those of a run that has not ended.
_TRACES: State[list[_Trace]] = State("traces", list[_Trace], [])


class Thinker:
    """`text` and `structured` give None if the model is to be asked in the ordinary way."""

    def __init__(self, workspace: Workspace, model: Model, command: str) -> None:
        self._workspace, self._model, self._traces = workspace, model, _TRACES.of(command)
        self._tokens = workspace.settings.thinking_tokens

    def text(self, purpose: str, prompt: Prompt, max_tokens: int) -> str | None:
        return self._ask(purpose, prompt, max_tokens, lambda answer: (answer, [answer]))

    def structured(self, purpose: str, prompt: Prompt, shape: type[Shape], max_tokens: int) -> Shape | None:
        """Servers cannot be relied on to hold a thinking model to a schema, so it is given in words.
        An answer with no free text is a choice from a list, and is made without thinking."""
        schema = shape.model_json_schema()
        fields = schema["properties"].items()
        free = [name for name, kind in fields if kind.get("type") == "string" and not kind.keys() & {"enum", "const"}]

        def read(answer: str) -> tuple[Shape, list[str]]:
            parsed = parse_answer(shape, answer)
            return parsed, [parsed.model_dump(by_alias=True)[name] for name in free]

        told = replace(prompt, user=with_schema_in_words(prompt.user, schema))
        return self._ask(purpose, told, max_tokens, read) if free else None

    def _ask(
        self, purpose: str, prompt: Prompt, max_tokens: int, read: Callable[[str], tuple[_Answer, list[str]]]
    ) -> _Answer | None:
        if not self._tokens:
            return None
        try:
            text, trace = self._model.think(purpose, prompt, max_tokens=max_tokens + self._tokens)
            if not trace:
                self._stop(f"{self._model.backend.name} answered without thinking.")
            answer, wordings = read(text)
        except CannotThink as error:
            self._stop(error.cause)
            return None
        except (BadAnswer, ValidationError) as error:
            reason = error.reason if isinstance(error, BadAnswer) else "invalid_answer"
            self._workspace.calls.record("fault", "thinking", reason)
            problem = "ran past thinking_tokens" if reason == "cut_off" else "led to no usable answer"
            if self._tokens:
                self._workspace.say(f"The thinking {problem}, so this is asked again without it.")
            return None
        if trace:
            db = self._workspace.db
            self._traces.put(db, [*self._traces.get(db), _Trace(wordings=wordings, text=Secrets().redact(trace))])
        return answer

    def _stop(self, cause: str) -> None:
        self._tokens = 0
        self._workspace.say(
            f"Thinking is off for this run. {cause} Use a model that thinks, or set thinking_tokens to 0."
        )

    def behind(self, texts: Sequence[str]) -> list[Thought]:
        """The traces whose answers these new texts hold. Those of answers that the pipeline dropped are left out."""
        proposed, found = phrases("\n".join(texts), 3), []
        for trace in self._traces.get(self._workspace.db):
            longest_first = sorted(trace.wordings, key=lambda wording: -len(words(wording)))
            for wording in [longest_first[0], *(w for w in longest_first[1:] if len(words(w)) >= _TELLING_WORDS)]:
                if (own := phrases(wording, 3)) and len(own & proposed) >= _FOUND * len(own):
                    found.append(Thought(wording=one_line(Secrets().redact(wording), 70), trace=trace.text))
                    break
        return found

    def clear(self) -> None:
        self._traces.clear(self._workspace.db)
