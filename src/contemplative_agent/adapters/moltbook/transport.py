"""One request to Moltbook: within its request limits, logged, and with failures typed."""

from collections import deque
from collections.abc import Mapping
from typing import Any

from contemplative_agent.adapters.moltbook.access import API_ROOT, Access
from contemplative_agent.adapters.moltbook.failures import failure
from contemplative_agent.adapters.moltbook.wire import number
from contemplative_agent.home.clock import MINUTE
from contemplative_agent.home.http import Http, Response, TransportError
from contemplative_agent.home.redaction import Secrets
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.platform import NoReadsToSpare, OutcomeUnknown, PlatformError, RateLimited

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
        wait = db.get("hold:reads", 0) - self._clock.now()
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
            db.put("hold:reads", self._clock.now() + limit.seconds)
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
