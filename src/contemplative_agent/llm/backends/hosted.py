"""The common part of the backends whose `generate` is a conversation of one turn.

Left alone, an SDK retries, follows redirects, and takes its address, credentials and extra headers from the
environment. DeepSeek is reached through OpenAI's SDK, so those would even cross from one vendor to another.
"""

import importlib
import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.http import TransportError, is_loopback, read_body, read_lines
from contemplative_agent.llm.backend import Reply, Request
from contemplative_agent.llm.backends.wire import Endpoint, Refused, Wire
from contemplative_agent.llm.chat import ChatReply, ChatRequest, Message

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


_ANTHROPIC_VERSION = "2023-06-01"
_OWN_MARK = "x-stainless-raw-response"  # the SDK reads it back, to know how to hand over the answer


class SdkWire(Wire):
    def __init__(self, endpoint: Endpoint, package: str) -> None:
        super().__init__(endpoint)
        self._package = package

    def sdk(self) -> Any:
        try:
            return importlib.import_module(self._package)
        except ImportError:
            raise UsageError(
                f"{self.endpoint.server} needs the `{self._package}` package, from the `cloud` extra.",
                "Install it: `pip install '.[cloud]'` in the project's folder.",
            ) from None

    def check(self) -> None:
        self.sdk()
        if not self.endpoint.key:
            raise UsageError(f"There is no key for {self.endpoint.server}.", f"Set {self.endpoint.key_variable}.")
        super().check()

    def _own_headers(self, request: Any) -> None:
        """The last step before a request leaves."""
        key = self.endpoint.key
        anthropic = {"x-api-key": key, "anthropic-version": _ANTHROPIC_VERSION}
        kept = {name: value for name, value in request.headers.items() if name == _OWN_MARK}
        request.headers.clear()
        request.headers.update(kept)
        request.headers.update(anthropic if self._package == "anthropic" else {"authorization": f"Bearer {key}"})
        request.headers.update(
            {
                "host": request.url.netloc.decode(),
                "accept": "application/json",
                "content-type": "application/json",
                "content-length": str(len(request.read())),
                "user-agent": f"{self._package}-python/{self.sdk().__version__}",
            }
        )

    @cached_property
    def _resource(self) -> Any:
        sdk, at = self.sdk(), self.endpoint
        proxied = not is_loopback(urlsplit(at.url).hostname)
        hooks = {"request": [self._own_headers]}
        secure = at.url.startswith("https")  # plain HTTP, on loopback, need not load any certificates
        http = sdk.DefaultHttpxClient(verify=secure, follow_redirects=False, trust_env=proxied, event_hooks=hooks)
        options = {"api_key": at.key, "base_url": at.url, "max_retries": 0, "http_client": http}
        if self._package == "anthropic":
            return sdk.Anthropic(**options).messages
        return sdk.OpenAI(**options).chat.completions

    @contextmanager
    def exchange(
        self, route: str, body: dict[str, Any] | None, timeout: float
    ) -> Iterator[tuple[int, Iterable[bytes]]]:
        sdk, rest, deadline = self.sdk(), dict(body or {}), time.monotonic() + timeout
        # What the installed version may not know by name goes in `extra_body`.
        named = {name: rest.pop(name) for name in ("model", "messages", "max_tokens", "stream") if name in rest}
        create = self._resource.with_streaming_response.create
        try:
            with create(**named, extra_body=rest, timeout=sdk.Timeout(timeout, connect=min(10, timeout))) as answer:
                chunks = _chunks(answer)
                yield 200, read_lines(chunks, timeout) if named["stream"] else [read_body(chunks, deadline)]
                return
        except sdk.APIStatusError as error:
            refusal = error.status_code, [error.response.content]
        except sdk.APITimeoutError:
            raise TransportError("the answer timed out", sent=True) from None
        except sdk.APIConnectionError:
            raise TransportError("no connection could be made, or it broke", sent=False) from None
        yield refusal


def _chunks(answer: Any) -> Iterator[bytes]:
    try:
        yield from answer.iter_bytes()
    except Exception as error:  # of the SDK's HTTP library, which differs by version
        problem = "the answer timed out" if "Timeout" in type(error).__name__ else "the connection broke"
        raise TransportError(problem, sent=True) from None
