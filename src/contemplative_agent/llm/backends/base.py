"""What the backends have in common: `generate` and `chat` both become one `send`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Set
from dataclasses import replace
from typing import Any

from contemplative_agent.llm.backend import Reply, Request, with_schema_in_words
from contemplative_agent.llm.backends.wire import HttpRefusal, Wire
from contemplative_agent.llm.chat import ChatReply, ChatRequest, Message, OnText

_NOT_IMPLEMENTED = 501
_SCHEMA_WORDS = re.compile(r"(?i)format\b|schema|grammar|structured")
THINKING_TOKENS = 4096
"""Added to the limit of a model whose thinking cannot be turned off, since the thinking counts against it."""


class Backend(ABC):
    def generate(self, request: Request) -> Reply:
        reply = self.send(one_turn(request), None)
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


class BackendWithReadings(Backend):
    """Its `send` heeds the request's `logprobs`."""

    def read(self, request: Request) -> Reply:
        reply = self.send(replace(one_turn(request), logprobs=True), None)
        return Reply(reply.message.text, True, reply.prompt_tokens, reply.output_tokens, reply.logprobs)


class LocalBackend(BackendWithReadings):
    """Its `send` heeds the request's `think` too."""

    def think(self, request: Request) -> Reply:
        reply = self.send(replace(one_turn(request), think=True), None)
        counts = reply.prompt_tokens, reply.output_tokens
        return Reply(reply.message.text, reply.finished, *counts, thinking=reply.thinking)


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
            except HttpRefusal as error:
                if not self._give_way(error, optional.keys()):
                    raise

    def _give_way(self, error: HttpRefusal, sent: Set[str]) -> bool:
        """Notes which of the optional parameters that were `sent` the server refuses. False if there is none."""
        named = {name for name in sent if name in error.said and error.status in (400, 422, _NOT_IMPLEMENTED)}
        if refuses_schemas(error):
            named |= sent & {"response_format"}
        if refuses_logprobs(error):
            named |= sent & {"logprobs", "top_logprobs"}
        self._refused |= named
        return bool(named)

    @abstractmethod
    def _required(self, request: ChatRequest) -> dict[str, Any]:
        """The part of the body that every call needs."""

    @abstractmethod
    def _optional(self, request: ChatRequest, stream: bool) -> dict[str, Any]:
        """The parameters that a call can do without."""

    @abstractmethod
    def _read(self, events: Iterator[dict[str, Any]], on_text: OnText | None) -> ChatReply: ...


def refuses_schemas(error: HttpRefusal) -> bool:
    """Servers differ in the status, and their words may name the feature and not the parameter."""
    return error.status == _NOT_IMPLEMENTED or (error.may_be_input and bool(_SCHEMA_WORDS.search(error.said)))


def refuses_logprobs(error: HttpRefusal) -> bool:
    return error.status == _NOT_IMPLEMENTED or (error.may_be_input and "logprob" in error.said.casefold())


def one_turn(request: Request) -> ChatRequest:
    messages = [Message("user", request.prompt)]
    return ChatRequest(
        request.system, messages, (), request.max_tokens, request.temperature, request.schema, request.stop
    )


def schema_in_words(request: ChatRequest) -> ChatRequest:
    if not request.schema:
        return request
    *earlier, last = request.messages
    text = with_schema_in_words(last.text, request.schema)
    return replace(request, messages=[*earlier, replace(last, text=text)])
