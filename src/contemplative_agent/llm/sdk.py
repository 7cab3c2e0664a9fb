"""A vendor's SDK as the wire, kept from whatever it would do unasked.

Left alone, an SDK retries, follows redirects, and takes its address, credentials and extra headers from the
environment. DeepSeek is reached through OpenAI's SDK, so those would even cross from one vendor to another.
"""

import importlib
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.http import TransportError, is_loopback, read_body, read_lines
from contemplative_agent.llm.wire import Endpoint, Wire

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
