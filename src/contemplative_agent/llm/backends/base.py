"""What the backends have in common: `generate` and `chat` both become one `send`."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from contemplative_agent.llm.backend import Reply, Request
from contemplative_agent.llm.backends.wire import Refused, Wire
from contemplative_agent.llm.chat import ChatReply, ChatRequest, Message, OnText

THINKING_TOKENS = 4096
"""Added to the limit of a model whose thinking cannot be turned off, since the thinking counts against it."""


class Backend(ABC):
    def generate(self, request: Request) -> Reply:
        messages = [Message("user", request.prompt)]
        turn = ChatRequest(
            request.system, messages, (), request.max_tokens, request.temperature, request.schema, request.stop
        )
        reply = self.send(turn, None)
        text, finished = reply.message.text, reply.finished
        for stop in request.stop:  # some models take no stop sequence, and some refuse one of white space
            if stop in text:
                text, finished = text.partition(stop)[0], True
        return Reply(text, finished, reply.prompt_tokens, reply.output_tokens)

    def chat(self, request: ChatRequest, on_text: OnText) -> ChatReply:
        return self.send(request, on_text)

    @abstractmethod
    def send(self, request: ChatRequest, on_text: OnText | None) -> ChatReply:
        """Builds the request's body and reads the answer, which is streamed if there is an `on_text`."""


class NegotiatingBackend(Backend):
    """For an API whose models differ in the parameters that they take. One that is refused is left out from then on."""

    route: str

    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._refused: set[str] = set()

    @property
    def name(self) -> str:
        return self._wire.endpoint.model

    def context_tokens(self) -> int:
        self._wire.check()
        return self._wire.endpoint.window

    def send(self, request: ChatRequest, on_text: OnText | None) -> ChatReply:
        stream = on_text is not None
        while True:
            optional = {
                name: value
                for name, value in self._optional(request, stream).items()
                if value is not None and name not in self._refused
            }
            try:
                with self._wire.events(self.route, self._required(request) | optional | {"stream": stream}) as events:
                    return self._read(events, on_text)
            except Refused as error:
                named = {name for name in optional if name in error.said}
                if error.status not in (400, 422) or not named:
                    raise
                self._refused |= named

    @abstractmethod
    def _required(self, request: ChatRequest) -> dict[str, Any]:
        """The part of the body that every call needs."""

    @abstractmethod
    def _optional(self, request: ChatRequest, stream: bool) -> dict[str, Any]:
        """The parameters that a call can do without."""

    @abstractmethod
    def _read(self, events: Iterator[dict[str, Any]], on_text: OnText | None) -> ChatReply: ...


def schema_in_words(request: ChatRequest) -> ChatRequest:
    """For a model that cannot be held to a schema. It goes last, so that the prompt's prefix stays the same."""
    if not request.schema:
        return request
    *earlier, last = request.messages
    text = f"{last.text}\n\nAnswer with one JSON object that fits this schema: {json.dumps(dict(request.schema))}"
    return replace(request, messages=[*earlier, replace(last, text=text)])
