"""Sending a notice through Apprise. An address is a secret, so no message repeats it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import unquote

from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.paths import Home
from contemplative_agent.home.secrets import NOTIFY_URL
from contemplative_agent.home.text import one_line

if TYPE_CHECKING:
    import apprise

_TIMEOUT_SECONDS = 120


def titled(home: Home, subject: str) -> str:
    """With the home's name, for an owner of several agents."""
    return f"contemplative-agent ({one_line(home.root.resolve().name, 40)}): {subject}"


def as_one(failures: Sequence[AgentError]) -> AgentError | None:
    """So that no address hides another's fault."""
    if not failures[1:]:
        return next(iter(failures), None)
    causes, cures = (" ".join(dict.fromkeys(part)) for part in zip(*((f.cause, f.cure) for f in failures), strict=True))
    return AgentError(causes, cures, reason="notice_failed")


class NoticeAddress:
    def __init__(self, url: str, number: int) -> None:
        self._url = url
        self._place = f"address {number} of {NOTIFY_URL}"
        self.key = digest(url)[:8]

    @property
    def name(self) -> str:
        return f"{self._service[0].service_name} ({self._place})"

    @cached_property
    def _service(self) -> "apprise.Apprise":
        try:
            import apprise
        except ImportError:
            cure = "Install the extra `notify`: pip install '.[notify]'"
            raise UsageError(f"{NOTIFY_URL} is set, but Apprise is not installed.", cure) from None
        service = apprise.Apprise(asset=apprise.AppriseAsset(app_id="contemplative-agent", http_redirects=False))
        with suppress(ValueError):
            service.add(self._url)
        if len(service) != 1:
            cure = "Write it as an Apprise URL, such as ntfys://HOST/TOPIC or mailtos://USER:PASSWORD@HOST."
            raise UsageError(f"Apprise cannot use {self._place}.", cure)
        if service[0].overflow_mode == apprise.OverflowMode.UPSTREAM:  # which may refuse a digest, or cut it
            service[0].overflow_mode = apprise.OverflowMode.SPLIT
        return service

    def send(self, title: str, body: str) -> None:
        with self._service.notify(body, title, body_format="text", timeout=_TIMEOUT_SECONDS) as result:
            if result:
                return
            said = " ".join(entry.message for entry in result.logs()) or "It gave no reason."
        for part in re.findall(r"[^\W_]{4,}", f"{self._url} {unquote(self._url)}".partition("://")[2]):
            said = re.sub(f"(?i){part}", "…", said)
        cause = f"A notice could not be sent to {self.name}: {one_line(said, 300)}"
        raise AgentError(cause, "Check the address and the network with `doctor --notify`.", reason="notice_failed")
