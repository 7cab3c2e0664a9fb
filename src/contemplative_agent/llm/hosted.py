"""The common part of the backends whose `generate` is a conversation of one turn."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from contemplative_agent.llm.backend import Reply, Request
from contemplative_agent.llm.chat import ChatReply, ChatRequest, Message
from contemplative_agent.llm.wire import Refused, Wire

THINKING_TOKENS = 4096
"""Added to the limit of a model whose thinking cannot be turned off, since the thinking counts against it."""


def with_schema(request: ChatRequest, schema: Mapping[str, Any] | None) -> ChatRequest:
    """For a model that cannot be held to a schema. It goes last, so that the prompt's prefix stays the same."""
    if not schema:
        return request
    *earlier, last = request.messages
    text = f"{last.text}\n\nAnswer with one JSON object that fits this schema: {json.dumps(dict(schema))}"
    return replace(request, messages=[*earlier, replace(last, text=text)])


class Hosted(ABC):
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

    def generate(self, request: Request) -> Reply:
        messages = [Message("user", request.prompt)]
        turn = ChatRequest(request.system, messages, (), request.max_tokens, request.temperature)
        reply = self._turn(turn, lambda piece: None, request.schema, request.stop, stream=False)
        text, finished = reply.message.text, reply.finished
        for stop in request.stop:  # some models take no stop sequence, and some refuse one of white space
            text, found, _ = text.partition(stop)
            finished = finished or bool(found)
        return Reply(text, finished, reply.prompt_tokens, reply.output_tokens)

    def chat(self, request: ChatRequest, on_text: Callable[[str], None]) -> ChatReply:
        return self._turn(request, on_text, None)

    def _turn(
        self,
        request: ChatRequest,
        on_text: Callable[[str], None],
        schema: Mapping[str, Any] | None,
        stop: tuple[str, ...] = (),
        *,
        stream: bool = True,
    ) -> ChatReply:
        """Models differ in the parameters that they take. One that is refused by name is left out from then on."""
        while True:
            wishes = self._wishes(request, schema, stop, stream)
            wishes = {name: value for name, value in wishes.items() if value is not None and name not in self._refused}
            body = self._body(request, schema) | wishes | {"stream": stream}
            try:
                with self._wire.events(self.route, body) as events:
                    return self._read(events, on_text)
            except Refused as error:
                named = {name for name in wishes if name in error.said}
                if error.status not in (400, 422) or not named:
                    raise
                self._refused |= named

    @abstractmethod
    def _body(self, request: ChatRequest, schema: Mapping[str, Any] | None) -> dict[str, Any]: ...

    @abstractmethod
    def _wishes(
        self, request: ChatRequest, schema: Mapping[str, Any] | None, stop: tuple[str, ...], stream: bool
    ) -> dict[str, Any]:
        """The parameters that a call can do without."""

    @abstractmethod
    def _read(self, events: Iterator[dict[str, Any]], on_text: Callable[[str], None]) -> ChatReply: ...
