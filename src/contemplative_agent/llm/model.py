"""The one path to a model, for generation, readings and chat alike: budget, breaker, validation and the call log."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from contemplative_agent.home.clock import Clock
from contemplative_agent.home.logs import CallLog
from contemplative_agent.home.text import inert
from contemplative_agent.llm.backend import (
    BadAnswer,
    CannotThink,
    LLMBackend,
    ModelError,
    ModelUnavailable,
    NoReadings,
    OutOfCalls,
    ReadingBackend,
    Reply,
    Request,
    ThinkingBackend,
    with_schema_in_words,
)
from contemplative_agent.llm.breaker import Breaker
from contemplative_agent.llm.budget import Prompt, answer_allowance, fit, message_tokens, preamble_tokens
from contemplative_agent.llm.chat import ChatBackend, ChatReply, ChatRequest, OnText

Shape = TypeVar("Shape", bound=BaseModel)
_AnyReply = TypeVar("_AnyReply", Reply, ChatReply)

_REASONING = re.compile(
    r"\A(?:\s*+(?:<(think|thinking|thought|reasoning)>.*?</\1>|<\|channel>.*?<channel\|>|\[THINK\].*?\[/THINK\]))++",
    re.DOTALL | re.IGNORECASE,
)
_TRACE_OPENS = re.compile(r"<(?:think|thinking|thought|reasoning)>|<\|channel>|\[THINK\]", re.IGNORECASE)
_TRACE_CLOSES = re.compile(r"</(?:think|thinking|thought|reasoning)>|<channel\|>|\[/THINK\]", re.IGNORECASE)
_THINKING_TEMPERATURE = 0.6  # thinking tends to loop at a lower one
_CURE = "If this keeps happening, use a more capable model."
_LOGPROBS_CURE = "Use a local server that gives logprobs, such as a recent Ollama."


def _answer(reply: Reply) -> str:
    return _REASONING.sub("", inert(reply.text)).strip()


class _InSchemaForm(BaseModel):
    properties: dict[str, object]


def parse_answer(shape: type[Shape], answer: str) -> Shape:
    """A model that no schema holds may put words or a code fence around its object, or copy the schema's nesting."""
    text = answer[answer.find("{") : answer.rfind("}") + 1]
    try:
        return shape.model_validate_json(text)
    except ValidationError:
        return shape.model_validate(_InSchemaForm.model_validate_json(text).properties)


@dataclass(frozen=True)
class Odds:
    probabilities: list[float]
    """How likely the answer is to begin with each option, given that it begins with one. They sum to 1."""
    mass: float
    """How likely it is to begin with any."""


def _odds(logprobs: Mapping[str, float], options: Sequence[str], least_mass: float) -> Odds:
    """A token counts for the one option that it begins, whatever its case and spacing."""
    masses = [0.0] * len(options)
    for token, logprob in logprobs.items():
        begun = [i for i, option in enumerate(options) if option.casefold().startswith(token.strip().casefold())]
        if len(begun) == 1:
            masses[begun[0]] += math.exp(logprob)
    if (total := sum(masses)) <= least_mass:
        raise BadAnswer(f"The model answered with none of {', '.join(options)}.", _CURE)
    # An option that is not listed is at most as likely as the last token that is.
    unlisted = max(math.exp(min(logprobs.values())), 1e-12)
    masses = [mass or unlisted for mass in masses]
    return Odds([mass / sum(masses) for mass in masses], total)


@dataclass
class CallBudget:
    left: int


class Model:
    """`forms` are versions of one prompt, from the fullest to the leanest."""

    def __init__(self, backend: LLMBackend, clock: Clock, log: CallLog) -> None:
        self.backend = backend
        self.breaker = Breaker(clock)
        self._clock = clock
        self._log = log
        self._budget: CallBudget | None = None
        self.ignores_schemas = False
        """True once a schema that was put in words has been followed where the schema alone was not."""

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
        """An answer under `shape`'s schema. Servers may ignore one, so a second try also gives it in words."""
        form, allowance = self._fit(purpose, forms, max_tokens)
        schema = shape.model_json_schema()
        in_words = with_schema_in_words(form.user, schema)
        first = Request(form.system, in_words if self.ignores_schemas else form.user, allowance, temperature, schema)
        second = replace(first, prompt=in_words, temperature=max(temperature, 0.5))
        for request in (first, second):
            reply = self._generate(purpose, form, request)
            try:
                if reply.finished or reply.text[-1:].isspace():  # a schema lets spaces follow a whole answer
                    answer = parse_answer(shape, _answer(reply))
                    self.ignores_schemas = request.prompt == in_words
                    return answer
            except ValidationError:
                self._log.record("decision", purpose, "invalid_answer")
        raise BadAnswer(f"The model gave no valid answer for {purpose} in two tries.", _CURE)

    def think(self, purpose: str, prompt: Prompt, *, max_tokens: int) -> tuple[str, str]:
        """The answer, and the trace before it, which is empty if the model did not think."""
        if not isinstance(backend := self.backend, ThinkingBackend):
            raise CannotThink(f"The backend of {backend.name} gives no trace.")
        form, allowance = self._fit(purpose, [prompt], max_tokens)
        request = Request(form.system, form.user, allowance, _THINKING_TEMPERATURE)
        reply = self._call(purpose, lambda: backend.think(request), len(form.system + form.user), form.shed)
        if not reply.finished:
            raise BadAnswer(f"The model's {purpose} was cut off at {allowance} tokens.", _CURE, reason="cut_off")
        # Some servers leave the trace in the text, and its opening mark may have been the prompt's last token.
        *inline, answer = _TRACE_CLOSES.split(inert(reply.text))
        if not answer.strip() or _TRACE_OPENS.search(answer):
            raise BadAnswer(f"The model's {purpose} ended within its thinking.", _CURE, reason="empty")
        return answer.strip(), _TRACE_OPENS.sub("", "\n".join([inert(reply.thinking), *inline])).strip()

    def choice(self, purpose: str, forms: Sequence[Prompt], options: Sequence[str], least_mass: float = 0) -> Odds:
        """Raises `BadAnswer` unless the options together are more likely than `least_mass`."""
        reader = self._reader()
        form, _ = self._fit(purpose, forms, 1)
        request = Request(form.system, form.user, 1, 1.0)  # some servers scale the probabilities by the temperature
        reply = self._call(purpose, lambda: reader.read(request), len(form.system + form.user), form.shed)
        if not reply.logprobs and not reply.text and reply.finished and reply.output_tokens:
            raise BadAnswer("The model ended its answer at once.", _CURE)  # Ollama gives no logprobs for that token
        if not reply.logprobs:
            raise NoReadings(f"The server of {self.backend.name} gives no token probabilities.", _LOGPROBS_CURE)
        return _odds(reply.logprobs, options, least_mass)

    def identity(self) -> str:
        """Which weights a reading would come from."""
        reader = self._reader()
        with self._budgeting("reading"):
            return reader.identity()

    @contextmanager
    def rationed(self, budget: CallBudget) -> Iterator[None]:
        """Within this, each request uses up one call of the budget, and one too many raises `OutOfCalls`."""
        self._budget = budget
        try:
            yield
        finally:
            self._budget = None

    def _reader(self) -> ReadingBackend:
        if not isinstance(self.backend, ReadingBackend):
            raise NoReadings(f"The backend of {self.backend.name} gives no token probabilities.", _LOGPROBS_CURE)
        return self.backend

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
        if self._budget:
            if not self._budget.left:
                raise OutOfCalls("The budget of model calls is spent.", "Run it again, or raise trial_calls.")
            self._budget.left -= 1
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
