"""The one way out: HTTP to a single origin, with no redirects, a deadline and a cap on the answer."""

import ipaddress
import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3

MAX_BODY_BYTES = 32 << 20
_CONNECT_SECONDS = 10.0


class TransportError(Exception):
    """No usable answer came. `sent` is false only when the request certainly never left."""

    def __init__(self, problem: str, *, sent: bool) -> None:
        super().__init__(problem)
        self.sent = sent


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes

    def json(self) -> Any:
        """The parsed body, or None if it is not JSON."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return None


@dataclass(frozen=True)
class Stream:
    status: int
    headers: Mapping[str, str]
    lines: Iterator[bytes]
    """Each as it arrives, without its ending. Reading may raise `TransportError`."""


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """None, always: even unfollowed, a redirect would have its body read without our cap."""


@dataclass(frozen=True)
class Http:
    """Callers give paths, never addresses, so nothing can be sent outside `base_url`."""

    base_url: str
    timeout: float
    may_proxy: bool = False

    def send(
        self,
        method: str,
        path: str,
        *,
        body: object = None,
        query: Mapping[str, str | int] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Response:
        deadline = time.monotonic() + self.timeout
        with self._open(method, path, body, query, headers) as answer:
            return Response(answer.status_code, answer.headers, read_body(_chunks(answer), deadline))

    @contextmanager
    def stream(
        self, method: str, path: str, *, body: object = None, headers: Mapping[str, str] | None = None
    ) -> Iterator[Stream]:
        """An answer that may go on for long: the deadline and the cap hold for each line. Leaving hangs up."""
        with self._open(method, path, body, None, headers) as answer:
            yield Stream(answer.status_code, answer.headers, read_lines(_chunks(answer), self.timeout))

    @contextmanager
    def _open(
        self,
        method: str,
        path: str,
        body: object,
        query: Mapping[str, str | int] | None,
        headers: Mapping[str, str] | None,
    ) -> Iterator[requests.Response]:
        url = f"{self.base_url}/{path.lstrip('/')}"
        proxied = self.may_proxy and not is_loopback(urlsplit(url).hostname)
        # A connection of its own for each request: a write that fails on a reused one has an unknown outcome.
        with _Session() as session:
            session.trust_env = False  # no .netrc, and no proxy but by the rule above
            try:
                answer = session.request(
                    method,
                    url,
                    json=body,
                    params=query,
                    headers=headers,
                    timeout=(min(_CONNECT_SECONDS, self.timeout), self.timeout),
                    proxies=requests.utils.get_environ_proxies(url) if proxied else None,
                    verify=os.environ.get("REQUESTS_CA_BUNDLE") or True,
                    allow_redirects=False,
                    stream=True,
                )
            except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
                raise _failure(error) from error
            with answer:
                yield answer


def _chunks(answer: requests.Response) -> Iterator[bytes]:
    try:
        while chunk := answer.raw.read1(1 << 16, decode_content=True):
            yield chunk
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise _failure(error) from error


def _guard(size: int, deadline: float) -> None:
    if size > MAX_BODY_BYTES:
        raise TransportError(f"the answer is over {MAX_BODY_BYTES >> 20} MiB", sent=True)
    if time.monotonic() > deadline:
        raise TransportError("the answer timed out", sent=True)


def read_body(chunks: Iterable[bytes], deadline: float) -> bytes:
    body = bytearray()
    for chunk in chunks:
        body += chunk
        _guard(len(body), deadline)
    return bytes(body)


def read_lines(chunks: Iterable[bytes], timeout: float) -> Iterator[bytes]:
    """Blank lines are left out, and earn no more time."""
    line, deadline = bytearray(), time.monotonic() + timeout
    for chunk in chunks:
        _guard(len(line) + len(chunk), deadline)
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            if whole := bytes(line + end).rstrip(b"\r"):
                yield whole
                deadline = time.monotonic() + timeout
            line.clear()
        line += rest
    if line:
        yield bytes(line)


def _failure(error: Exception) -> TransportError:
    reason = getattr(error.args[0], "reason", None) if error.args else None
    if isinstance(reason, urllib3.exceptions.ConnectTimeoutError | urllib3.exceptions.ProxyError):
        return TransportError("no connection could be made", sent=False)
    if isinstance(error, requests.exceptions.SSLError):
        return TransportError("the secure connection failed", sent="CERTIFICATE_VERIFY" not in str(error))
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
        return TransportError("the answer timed out", sent=True)
    return TransportError("the connection broke", sent=True)
