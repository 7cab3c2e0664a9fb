"""The one path to a model, for generation and chat alike: budget, breaker, validation and the call log."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from contemplative_agent.home.clock import Clock
from contemplative_agent.home.logs import CallLog
from contemplative_agent.home.text import inert
from contemplative_agent.llm.backend import BadAnswer, LLMBackend, ModelError, ModelUnavailable, Reply, Request
from contemplative_agent.llm.breaker import Breaker
from contemplative_agent.llm.budget import Prompt, answer_allowance, fit, message_tokens, preamble_tokens
from contemplative_agent.llm.chat import ChatBackend, ChatReply, ChatRequest, OnText

Shape = TypeVar("Shape", bound=BaseModel)
_AnyReply = TypeVar("_AnyReply", Reply, ChatReply)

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
        with self._budgeting(purpose):
            return fit(forms, max_tokens, self.backend.context_tokens())

    def _generate(self, purpose: str, form: Prompt, request: Request) -> Reply:
        return self._call(purpose, lambda: self.backend.generate(request), len(form.system + form.user), form.shed)

    @contextmanager
    def _budgeting(self, purpose: str) -> Iterator[None]:
        """Learning the window may take a request, whose failure counts like that of a generation."""
        self.breaker.check()
        try:
            yield
        except ModelError as error:
            if isinstance(error, ModelUnavailable):
                self.breaker.count(error)
            self._log.record("model", purpose, error.reason, model=self.backend.name)
            raise

    def _call(self, purpose: str, send: Callable[[], _AnyReply], prompt_chars: int, shed: str = "") -> _AnyReply:
        """Every request to the model passes here: through the breaker, and into the call log without its text."""
        self.breaker.check()
        started = self._clock.now()
        details = {"model": self.backend.name, "prompt_chars": prompt_chars, "shed": shed}
        try:
            with self.breaker.call():
                reply = send()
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


class ChatModel(Model):
    """A model that also holds a conversation, with tools. Only `self-agent` makes one."""

    backend: ChatBackend

    def chat(self, purpose: str, request: ChatRequest, on_text: OnText) -> ChatReply:
        needed = preamble_tokens(request.system, request.tools) + message_tokens(request.messages)
        with self._budgeting(purpose):
            allowance = answer_allowance(needed, request.max_tokens, self.backend.context_tokens())
        fitted = replace(request, max_tokens=allowance)
        prompt_chars = len(request.system) + sum(len(message.text) for message in request.messages)
        return self._call(purpose, lambda: self.backend.chat(fitted, on_text), prompt_chars)
