"""What the program needs from a model server, and the ways in which a call fails."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from contemplative_agent.home.errors import AgentError


class ModelError(AgentError):
    reason = "model_error"


class ModelUnavailable(ModelError):
    """The server gave no answer. This says nothing about the input, so the work is tried again later."""

    reason = "model_unavailable"


class BreakerOpen(ModelUnavailable):
    """Calls are paused after repeated failures. A loop that meets this stops."""

    reason = "breaker_open"


class BadAnswer(ModelError):
    """This input got no usable answer. The reason is cut_off, empty, invalid_answer or over_budget."""

    reason = "invalid_answer"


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


class LLMBackend(Protocol):
    @property
    def name(self) -> str: ...

    def context_tokens(self) -> int:
        """The window in force. Raises if the server or the model is not fit for use."""

    def generate(self, request: Request) -> Reply: ...


class EmbeddingBackend(Protocol):
    def identity(self) -> str:
        """Differs whenever the vectors would. Raises if the server or the model is not fit for use."""

    def embed(self, texts: Sequence[str], *, query: bool) -> list[list[float]]:
        """Raises `BadAnswer` if a text is longer than the model reads."""
