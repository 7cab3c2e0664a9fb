"""HTTP to a model server: a request that is answered by JSON objects, and the meaning of each failure.

Vendors are reached this way too. Their SDKs' clients retry, follow redirects, and take addresses, credentials and
headers from the environment, where one vendor's could reach another.
"""

import json
import re
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.http import MAX_BODY_BYTES, Http, TransportError
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import one_line
from contemplative_agent.llm.backend import BadAnswer, ModelError, ModelUnavailable
from contemplative_agent.llm.chat import ToolCall, ToolSpec

_LOOKUP_SECONDS = 30.0
_BUSY = (408, 429, 502, 503, 504, 529)
_FIRST_WAIT, _LONGEST_WAIT = 1.0, 30.0  # seconds
_WINDOW = re.compile(r"context.(length|size|window|limit)", re.IGNORECASE)
_TOO_LONG = re.compile(r"(prompt|input)\b.{0,40} too (long|large)", re.IGNORECASE)
_FILTERED = re.compile(r"content.(filter|policy|exists risk)|usage policy", re.IGNORECASE)
_Part = TypeVar("_Part")


def shaped(value: object, kind: type[_Part]) -> _Part:
    """A part of an answer, or an empty one if it is not of the documented kind."""
    return value if isinstance(value, kind) else kind()


def tokens(value: object) -> int | None:
    return value if isinstance(value, int) else None


def first_logprobs(positions: object) -> dict[str, float]:
    """The likeliest tokens at an answer's first position, which Ollama and OpenAI list alike."""
    first = shaped(next(iter(shaped(positions, list)), None), dict)
    found: dict[str, float] = {}
    for candidate in shaped(first.get("top_logprobs"), list):
        token, logprob = shaped(candidate, dict).get("token"), shaped(candidate, dict).get("logprob")
        if isinstance(token, str) and isinstance(logprob, int | float) and logprob < 1:  # NaN fails the last test
            found.setdefault(token, logprob)
    return found


def parsed(text: str | bytes) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def tool_call(given_id: object, name: object, arguments: object) -> ToolCall:
    """`arguments` may be an object or its JSON text. A call that came without an id is given one."""
    if arguments is None or isinstance(arguments, str):
        arguments = parsed((arguments or "").strip() or "{}")
    call_id = shaped(given_id, str) or f"call_{secrets.token_hex(8)}"
    return ToolCall(call_id, shaped(name, str), arguments if isinstance(arguments, dict) else None)


def function_tools(tools: Sequence[ToolSpec]) -> dict[str, Any]:
    functions = [{"name": t.name, "description": t.description, "parameters": dict(t.parameters)} for t in tools]
    return {"tools": [{"type": "function", "function": function} for function in functions]} if tools else {}


@dataclass(frozen=True)
class Endpoint:
    server: str
    """What errors call it."""
    url: str
    model: str
    timeout: float
    window: int = 0
    key: str = field(default="", repr=False)
    key_variable: str = "the API key"
    needs_key: bool = False
    retries: int = 0
    """How often a request is sent again while the server says that it is busy."""


class HttpRefusal(ModelUnavailable):
    """The server answered with an error of its own. `said` is its text, without secrets."""

    def __init__(self, cause: str, cure: str, reason: str | None, status: int, said: str) -> None:
        super().__init__(cause, cure, reason=reason)
        self.status = status
        self.said = said
        self.may_be_input = status in (200, 400, 422, 500)


class Wire:
    """Requests to one endpoint. None is repeated once its answer has begun."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    def check(self) -> None:
        """Raises if no request could be made. Connects to nothing."""
        if self.endpoint.needs_key and not self.endpoint.key:
            raise UsageError(f"There is no key for {self.endpoint.server}.", f"Set {self.endpoint.key_variable}.")
        if not re.fullmatch("[!-~]*", self.endpoint.key):  # an HTTP library would quote it in its own error
            raise UsageError(f"There is a space or a stray character in {self.endpoint.key_variable}.", "Copy it anew.")

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.endpoint.key}"} if self.endpoint.key else {}

    @contextmanager
    def _exchange(
        self, route: str, body: dict[str, Any] | None, timeout: float
    ) -> Iterator[tuple[int, Mapping[str, str], Iterable[bytes]]]:
        """The status, the headers and the answer: line by line if `body` asks for a stream, else in one piece."""
        http = Http(self.endpoint.url, timeout)
        if body and body.get("stream"):
            with http.stream("POST", route, body=body, headers=self.headers()) as stream:
                yield stream.status, stream.headers, stream.lines
        else:
            response = http.send("POST" if body else "GET", route, body=body, headers=self.headers())
            yield response.status, response.headers, [response.body]

    @contextmanager
    def events(
        self, route: str, body: dict[str, Any] | None = None, *, lookup: bool = False
    ) -> Iterator[Iterator[dict[str, Any]]]:
        """At least one object, whether they come as server-sent events, as lines of JSON or as one body."""
        self.check()
        body = json.loads(json.dumps(body, ensure_ascii=False).encode(errors="replace"))  # no lone surrogates
        timeout = min(self.endpoint.timeout, _LOOKUP_SECONDS) if lookup else self.endpoint.timeout
        try:
            for tried in range(self.endpoint.retries + 1):
                with self._exchange(route, body, timeout) as (status, headers, lines):
                    if status == 200:
                        yield self._objects(_capped(lines))
                        return
                    failure = self.failure(status, parsed(b"".join(_capped(lines))))
                wait = _asked_wait(headers, _FIRST_WAIT * 2**tried)
                if tried == self.endpoint.retries or not self._passes(failure) or wait > _LONGEST_WAIT:
                    raise failure
                time.sleep(wait)
        except TransportError as error:
            raise self.unreachable(error) from None

    def _passes(self, failure: ModelError) -> bool:
        """A vendor's 500 is a passing fault, while a local server's tends to follow from the input."""
        status = failure.status if isinstance(failure, HttpRefusal) else None
        return status in _BUSY or (status == 500 and self.endpoint.needs_key)

    def call(self, route: str, body: dict[str, Any] | None = None, *, lookup: bool = False) -> dict[str, Any]:
        with self.events(route, body, lookup=lookup) as events:
            return next(events)

    def _objects(self, lines: Iterator[bytes]) -> Iterator[dict[str, Any]]:
        started = False
        for line in lines:
            data = line.removeprefix(b"data:").strip()
            if data == b"[DONE]":
                break
            if not data or line.startswith((b":", b"event:", b"id:", b"retry:")):
                continue
            event = parsed(data)
            if event is None and not started:  # a server that does not stream may spread one object over lines
                event = parsed(data + b"".join(lines))
            if not isinstance(event, dict) or event.get("error"):
                raise self.failure(200, event)
            started = True
            yield event
        if not started:
            raise self.garbled()

    def failure(self, status: int, answer: object) -> ModelError:
        at = self.endpoint
        if status in (401, 403):  # vendors quote part of a wrong key, so their words are left out
            cause = f"{at.server} refused access (HTTP {status})."
            return HttpRefusal(cause, f"Check {at.key_variable}.", "model_key_refused", status, "")
        if not isinstance(answer, dict) and status != 429 and status < 500:
            return self.garbled(status)
        error = shaped(answer, dict).get("error") or answer or "no reason given"
        words = str(error.get("message") or error if isinstance(error, dict) else error)
        said = one_line(Secrets([at.key]).redact(words[:2000]), 300).rstrip(".")
        cause = f"{at.server} {'failed in mid-answer' if status == 200 else f'answered HTTP {status}'}: {said}."
        if status == 429:
            return HttpRefusal(cause, "Wait, or check the account's limits.", "model_rate_limited", status, said)
        if status == 413 or _TOO_LONG.search(said) or (status < 500 and _WINDOW.search(said)):
            cure = "Make the context size in the settings no larger than the server's, or shorten the input."
            return BadAnswer(cause, cure, reason="over_budget")
        if _FILTERED.search(said):
            return BadAnswer(cause, "The vendor declines this input.")
        if status == 404:
            return HttpRefusal(cause, "Check the model's name and the server's address.", "model_missing", status, said)
        cure = "Check the model's settings." if 400 <= status < 500 else "Try again, or see the server's log."
        return HttpRefusal(cause, cure, None, status, said)

    def unreachable(self, error: TransportError) -> ModelUnavailable:
        cure = "Try again, or allow it more time." if error.sent else "Check the address, and that the server is up."
        return ModelUnavailable(f"{self.endpoint.server} at {self.endpoint.url} does not answer: {error}.", cure)

    def garbled(self, status: int = 200) -> ModelUnavailable:
        cause = f"{self.endpoint.url} answered HTTP {status}, and not as a model server does."
        return ModelUnavailable(cause, "Check the address.")

    def broke_off(self) -> ModelUnavailable:
        return ModelUnavailable(f"{self.endpoint.server} broke off before the answer's end.", "Try again.")


def _asked_wait(headers: Mapping[str, str], otherwise: float) -> float:
    asked = headers.get("Retry-After", "").strip()
    return float(asked) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked) else otherwise


def _capped(lines: Iterable[bytes]) -> Iterator[bytes]:
    size = 0
    for line in lines:
        if (size := size + len(line)) > MAX_BODY_BYTES:
            raise TransportError(f"the answer is over {MAX_BODY_BYTES >> 20} MiB", sent=True)
        yield line
