"""The one way out: HTTP to a single origin, with no redirects, a deadline and a cap on the answer."""

import ipaddress
import json
import os
import time
from collections.abc import Mapping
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
        url = f"{self.base_url}/{path.lstrip('/')}"
        proxied = self.may_proxy and not is_loopback(urlsplit(url).hostname)
        deadline = time.monotonic() + self.timeout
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
                with answer:
                    return Response(answer.status_code, answer.headers, _read(answer, deadline))
            except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
                raise _failure(error) from error


def _read(answer: requests.Response, deadline: float) -> bytes:
    body = bytearray()
    while chunk := answer.raw.read1(1 << 16, decode_content=True):
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise TransportError(f"the answer is over {MAX_BODY_BYTES >> 20} MiB", sent=True)
        if time.monotonic() > deadline:
            raise TransportError("the answer timed out", sent=True)
    return bytes(body)


def _failure(error: Exception) -> TransportError:
    reason = getattr(error.args[0], "reason", None) if error.args else None
    if isinstance(reason, urllib3.exceptions.ConnectTimeoutError | urllib3.exceptions.ProxyError):
        return TransportError("no connection could be made", sent=False)
    if isinstance(error, requests.exceptions.SSLError):
        return TransportError("the secure connection failed", sent="CERTIFICATE_VERIFY" not in str(error))
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
        return TransportError("the answer timed out", sent=True)
    return TransportError("the connection broke", sent=True)
