"""What the program needs from a model server, and the ways in which a call fails."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from contemplative_agent.home.errors import AgentError


class ModelError(AgentError):
    reason = "model_error"


class ModelUnavailable(ModelError):
    """The server gave no answer. This says nothing about the input, so the work is tried again later."""

    reason = "model_unavailable"
    may_be_input = False
    """The server did answer, with a failure that one input alone can also cause."""


class NoVector(ModelUnavailable):
    """An embedder's answer holds something other than finite numbers."""

    may_be_input = True


class BreakerOpen(ModelUnavailable):
    """Calls are paused after repeated failures. A loop that meets this stops."""

    reason = "breaker_open"


class BadAnswer(ModelError):
    """This input got no usable answer. The reason is cut_off, empty, invalid_answer or over_budget."""

    reason = "invalid_answer"


class NoReadings(BadAnswer):
    """The backend or its server does not give the probabilities of tokens."""

    reason = "no_readings"


class CannotThink(BadAnswer):
    """The backend or its model has no way to think before it answers."""

    reason = "cannot_think"


class OutOfCalls(AgentError):
    """A budget of calls is spent. Nothing is wrong with the model or the input."""

    reason = "out_of_calls"


@dataclass(frozen=True)
class Request:
    system: str
    prompt: str
    max_tokens: int
    temperature: float
    schema: Mapping[str, Any] | None = None
    stop: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reply:
    text: str
    finished: bool
    """False when the answer stopped at its token limit or for no stated reason."""
    prompt_tokens: int | None = None
    output_tokens: int | None = None
    logprobs: Mapping[str, float] | None = None
    """In a reading, the likeliest first tokens with their log-probabilities."""
    thinking: str = ""
    """From `think`, the trace, if the server gives it apart from the text."""


class LLMBackend(Protocol):
    @property
    def name(self) -> str: ...

    def context_tokens(self) -> int:
        """The window in force. Raises if the server or the model is not fit for use."""

    def generate(self, request: Request) -> Reply: ...


@runtime_checkable
class ReadingBackend(Protocol):
    """An ability that an `LLMBackend` may have as well. Without it, readings are switched off."""

    def identity(self) -> str:
        """Differs whenever the model's weights do, as far as the server tells."""

    def read(self, request: Request) -> Reply:
        """Generates one token, and gives `logprobs` if the server does."""


@runtime_checkable
class ThinkingBackend(Protocol):
    """Another ability that an `LLMBackend` may have. Without it, `thinking_tokens` has no effect."""

    def think(self, request: Request) -> Reply:
        """Like `generate`, with thinking on, which counts toward `max_tokens`. May raise `CannotThink`."""


class EmbeddingBackend(Protocol):
    def identity(self) -> str:
        """Differs whenever the vectors would. Raises if the server or the model is not fit for use."""

    def embed(self, texts: Sequence[str], *, query: bool) -> list[list[float]]:
        """Raises `BadAnswer` if a text is longer than the model reads."""


def with_schema_in_words(prompt: str, schema: Mapping[str, Any]) -> str:
    """For a model that cannot be held to a schema. It goes last, so that the prompt's prefix stays the same."""
    told = f"\n\nAnswer with one JSON object that fits this schema: {json.dumps(dict(schema))}"
    return prompt.removesuffix(told) + told
