"""The one path for every generation: budget, breaker, validation and the call log."""

import re
from collections.abc import Sequence
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from contemplative_agent.home.clock import Clock
from contemplative_agent.home.logs import CallLog
from contemplative_agent.home.text import inert
from contemplative_agent.llm.backend import BadAnswer, LLMBackend, ModelError, ModelUnavailable, Reply, Request
from contemplative_agent.llm.breaker import Breaker
from contemplative_agent.llm.budget import Prompt, fit

Shape = TypeVar("Shape", bound=BaseModel)

_REASONING = re.compile(r"\A\s*<(think|thinking|thought|reasoning)>.*?</\1>", re.DOTALL | re.IGNORECASE)
_FENCE = re.compile(r"\A```\w*\s*(.*?)```\Z", re.DOTALL)
_CURE = "If this keeps happening, use a more capable model."


def _answer(reply: Reply) -> str:
    return _REASONING.sub("", inert(reply.text)).strip()


class Model:
    """`forms` are versions of one prompt, from the fullest to the leanest."""

    def __init__(self, backend: LLMBackend, clock: Clock, log: CallLog) -> None:
        self.backend = backend
        self.breaker = Breaker(clock)
        self._clock = clock
        self._log = log

    def text(
        self,
        purpose: str,
        forms: Sequence[Prompt],
        *,
        max_tokens: int,
        temperature: float,
        stop: tuple[str, ...] = (),
        partial: bool = False,
    ) -> str:
        """Prose. An answer that was cut off is an error unless the caller can use a `partial` one."""
        form, allowance = self._fit(purpose, forms, max_tokens)
        reply = self._generate(purpose, form, Request(form.system, form.user, allowance, temperature, stop=stop))
        if not reply.finished and not partial:
            raise BadAnswer(f"The model's {purpose} was cut off at {allowance} tokens.", _CURE, reason="cut_off")
        if not (answer := _answer(reply)):
            raise BadAnswer(f"The model's {purpose} was empty.", _CURE, reason="empty")
        return answer

    def structured(
        self,
        purpose: str,
        forms: Sequence[Prompt],
        shape: type[Shape],
        *,
        max_tokens: int,
        temperature: float = 0,
    ) -> Shape:
        """An answer under `shape`'s schema. Servers may ignore a schema, so it is validated, and retried once."""
        form, allowance = self._fit(purpose, forms, max_tokens)
        for heat in (temperature, max(temperature, 0.5)):  # the same cold call would fail in the same way
            request = Request(form.system, form.user, allowance, heat, shape.model_json_schema())
            reply = self._generate(purpose, form, request)
            try:
                if reply.finished:
                    return shape.model_validate_json(_FENCE.sub(r"\1", _answer(reply)))
            except ValidationError:
                self._log.record("decision", purpose, "invalid_answer")
        raise BadAnswer(f"The model gave no valid answer for {purpose} in two tries.", _CURE)

    def _fit(self, purpose: str, forms: Sequence[Prompt], max_tokens: int) -> tuple[Prompt, int]:
        """Learning the window may take a request, whose failure counts like that of a generation."""
        self.breaker.check()
        try:
            return fit(forms, max_tokens, self.backend.context_tokens())
        except ModelError as error:
            if isinstance(error, ModelUnavailable):
                self.breaker.count(error)
            self._log.record("model", purpose, error.reason, model=self.backend.name)
            raise

    def _generate(self, purpose: str, form: Prompt, request: Request) -> Reply:
        self.breaker.check()
        started = self._clock.now()
        details = {
            "model": self.backend.name,
            "prompt_chars": len(form.system) + len(form.user),
            "shed": form.shed,
        }
        try:
            with self.breaker.call():
                reply = self.backend.generate(request)
        except ModelError as error:
            self._log.record("model", purpose, error.reason, **details)
            raise
        self._log.record(
            "model",
            purpose,
            "ok" if reply.finished else "cut_off",
            seconds=round(self._clock.now() - started, 2),
            prompt_tokens=reply.prompt_tokens,
            output_tokens=reply.output_tokens,
            **details,
        )
        return reply
