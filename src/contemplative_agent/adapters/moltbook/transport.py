"""One request to Moltbook: within its request limits, logged, and with failures typed."""

import re
from collections import deque
from collections.abc import Mapping
from typing import Any

from contemplative_agent.adapters.moltbook.access import API_ROOT, Access
from contemplative_agent.adapters.moltbook.wire import mapping, number
from contemplative_agent.home.clock import DAY, HOUR, MINUTE, parse_time
from contemplative_agent.home.http import Http, Response, TransportError
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import one_line
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.pacing import HOLD
from contemplative_agent.social.platform import (
    Gone,
    Halt,
    NoReadsToSpare,
    NoRoute,
    OutcomeUnknown,
    PlatformError,
    RateLimited,
    Refused,
    Suspended,
)

# Neither a warning ("will be suspended") nor a ban from one community.
_SUSPENDED = re.compile(r"(?i)(?<!\bbe )(?<!\bget )\b(?:suspended|banned(?! from (?!moltbook)))\b")
_UNITS = {"minute": MINUTE, "hour": HOUR, "day": DAY, "week": 7 * DAY, "month": 31 * DAY}
_A_MINUTE = {"reads": 55, "writes": 27}  # a little under the documented 60 and 30
_SHORT_WAIT = 25.0


class Transport:
    def __init__(self, workspace: Workspace, access: Access, *, paced: bool = True, timeout: float = 0) -> None:
        self._workspace = workspace
        self._clock = workspace.clock
        self._access = access
        self._http = Http(access.origin + API_ROOT, timeout or workspace.settings.platform_timeout, may_proxy=True)
        self._secrets = Secrets([access.key])
        self._paced = paced
        self._recent: dict[str, deque[float]] = {name: deque(maxlen=size) for name, size in _A_MINUTE.items()}
        self._refilled = dict.fromkeys(_A_MINUTE, 0.0)
        self.spare: int | None = None
        """While it is set: how many more reads may be made, none of which waits."""

    def get(self, path: str, **query: str | int) -> Any:
        """A read that is told to wait for a short while does so, and is tried once more."""
        try:
            return self._get(path, query)
        except RateLimited as limit:
            if limit.seconds > _SHORT_WAIT or self.spare is not None:
                raise
            return self._get(path, query)

    def _get(self, path: str, query: Mapping[str, str | int]) -> Any:
        db = self._workspace.db
        wait = HOLD.of("reads").get(db) - self._clock.now()
        if self.spare is not None:
            if not self.spare or max(wait, self._wait("reads")) > 0:
                raise NoReadsToSpare
            self.spare -= 1
        if wait > _SHORT_WAIT:
            raise RateLimited(wait, shared=True)
        self._clock.sleep(max(0, wait))
        try:
            return self.send("GET", path, query=query)
        except RateLimited as limit:
            HOLD.of("reads").put(db, self._clock.now() + limit.seconds)
            raise

    def send(self, method: str, path: str, body: object = None, query: Mapping[str, str | int] | None = None) -> Any:
        write, log = method != "GET", self._workspace.calls
        bucket = "writes" if write else "reads"
        self._take_turn(bucket)
        headers = {"Authorization": f"Bearer {self._access.key}"} if self._access.key else {}
        try:
            response = self._http.send(method, path, body=body, query=query, headers=headers)
        except TransportError as error:
            kind = OutcomeUnknown if write and error.sent else PlatformError
            log.record("request", method, kind.reason, path=path)
            cure = "" if kind is OutcomeUnknown else "Check the network and MOLTBOOK_BASE_URL."
            raise kind(f"No answer from {self._access.origin}: {error}.", cure) from error
        self._note_quota(bucket, response)
        problem = failure(response, write=write, now=self._clock.now(), secrets=self._secrets)
        log.record("request", method, problem.reason if problem else "ok", path=path, status=response.status)
        if problem:
            raise problem
        return response.json()

    def _wait(self, bucket: str) -> float:
        recent, turn = self._recent[bucket], self._refilled[bucket]
        if self._paced and len(recent) == recent.maxlen:
            turn = max(turn, recent[0] + MINUTE)
        return min(turn - self._clock.now(), MINUTE + 1)

    def _take_turn(self, bucket: str) -> None:
        if (wait := self._wait(bucket)) > 0:
            self._workspace.say(f"Waiting {wait:.0f} s (request limit)")
            self._clock.sleep(wait)
        self._recent[bucket].append(self._clock.now())

    def _note_quota(self, bucket: str, response: Response) -> None:
        if response.status != 429 and number(response.headers.get("X-RateLimit-Remaining")) == 0:
            self._refilled[bucket] = (number(response.headers.get("X-RateLimit-Reset")) or 0) + 1


def failure(response: Response, *, write: bool, now: float, secrets: Secrets) -> PlatformError | None:
    status, payload = response.status, response.json()
    body = mapping(payload)
    if 200 <= status < 300 and isinstance(payload, dict | list) and body.get("success") is not False:
        return None
    parts = (body.get(key) for key in ("message", "error", "hint"))
    words = ". ".join(", ".join(map(str, p)) if isinstance(p, list) else str(p).rstrip(".") for p in parts if p)
    said = f"Moltbook answered {status}: {one_line(secrets.redact(words[:2000]), 300) or 'nothing readable'}."
    if 300 <= status < 400:
        cause = f"The base URL redirects (HTTP {status}). Redirects are not followed, since they could leak the key."
        return Halt(cause, "Check MOLTBOOK_BASE_URL; the real one needs its www.", reason="redirected")
    if (status < 300 or status in (401, 403)) and _SUSPENDED.search(words):
        return Suspended(said, _suspension_end(words, now))
    if status == 429:
        cooldown = re.search(r"(?i)\b(post|comment)", words) is not None
        return RateLimited(_wait(response, now), shared=not cooldown)
    if status == 401:
        cure = "Moltbook says this during outages too, so the key is kept. If it lasts, check the key on the website."
        return PlatformError(said, cure, reason="unauthorized")
    if status == 403 and "claim" in words.lower():
        return Halt(said, "Open the claim link, which `contemplative-agent status` shows.", reason="unclaimed")
    if status == 404 and words and not re.search(r"Cannot [A-Z]+ /", words):
        return Gone(said)
    if status == 404:
        return NoRoute(said, "If it lasts, check MOLTBOOK_BASE_URL and any proxy, or upgrade contemplative-agent.")
    if 400 <= status < 500 and status != 408 and not isinstance(payload, dict):
        cause = f"A proxy or a firewall answered {status} in Moltbook's place."
        return PlatformError(cause, "If it lasts, check the network.", reason="intercepted")
    if (400 <= status < 500 and status != 408) or (status < 300 and body):
        return Refused(said)
    return OutcomeUnknown(said) if write else PlatformError(said, "Try again later.")


def _suspension_end(words: str, now: float) -> float | None:
    if stamp := re.search(r"until (\d{4}-\d\d-\d\d[T ][\d:.]*\d(?:Z|[+-][\d:]+)?)", words):
        return parse_time(stamp[1])
    if span := re.search(rf"(?i)\bin (\d{{1,4}}) ({'|'.join(_UNITS)})", words):
        return now + (int(span[1]) + 1) * _UNITS[span[2].lower()]  # the figure is rounded down
    return None


def _wait(response: Response, now: float) -> float:
    """The longest of the waits that the answer names, within a day."""
    body = mapping(response.json())
    waits = (
        number(response.headers.get("Retry-After")),
        number(body.get("retry_after_seconds")),
        (number(body.get("retry_after_minutes")) or 0) * MINUTE,
        (parse_time(body.get("reset_at")) or now) - now,
    )
    longest = max(wait or 0 for wait in waits)
    return min(max(longest, 1), DAY) if longest > 0 else MINUTE
