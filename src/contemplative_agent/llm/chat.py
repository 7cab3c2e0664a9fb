"""A conversation with a model, which is the one form of request that the backends send.

Only `self-agent` offers tools. Each generation of the social agent is a conversation of one message, without any.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from contemplative_agent.llm.backend import LLMBackend

OnText = Callable[[str], None]


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON schema."""


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Mapping[str, Any] | None
    """None when the model wrote something that is not a JSON object."""


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    text: str
    calls: tuple[ToolCall, ...] = ()
    answers: str = ""
    """In a tool's result, the id of its call."""


@dataclass(frozen=True)
class ChatRequest:
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec]
    max_tokens: int
    temperature: float | None = None
    schema: Mapping[str, Any] | None = None
    stop: tuple[str, ...] = ()
    logprobs: bool = False
    think: bool = False


@dataclass(frozen=True)
class ChatReply:
    message: Message
    finished: bool
    """False when the answer stopped at its token limit."""
    prompt_tokens: int | None = None
    output_tokens: int | None = None
    logprobs: Mapping[str, float] | None = None
    thinking: str = ""


class ChatBackend(LLMBackend, Protocol):
    def chat(self, request: ChatRequest, on_text: OnText) -> ChatReply:
        """Calls `on_text` with each piece as it arrives. Any exception, Ctrl-C too, closes the stream."""
