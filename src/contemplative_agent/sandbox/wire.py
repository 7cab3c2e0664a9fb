"""Requests, replies and error envelopes, free of any web framework."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from contemplative_agent.home.clock import iso

PREFIX = "/api/v1"
Json = dict[str, Any]


@dataclass(frozen=True)
class ApiRequest:
    method: str
    path: str
    query: dict[str, str]
    body: Any
    key: str | None
    origin: str
    unreadable: bool = False


@dataclass
class ApiReply:
    body: Json
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    garbled: bool = False
    drop: bool = False
    stall: float = 0.0


class Refusal(Exception):
    """An error answer, in the current envelope or the `old` one."""

    def __init__(self, status: int, message: str | list[str], *, old: bool = False, **extra: Any) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.old = old
        self.extra = extra

    def reply(self, path: str, now: float) -> ApiReply:
        body: Json = {"success": False, "error": self.message}
        if not self.old:
            body = {"statusCode": self.status, "message": self.message, "timestamp": stamp(now), "path": path}
            if not self.extra:
                body["error"] = HTTPStatus(self.status).phrase
        return ApiReply(body | self.extra, self.status)


def stamp(moment: float) -> str:
    return iso(moment, "milliseconds").replace("+00:00", "Z")


def stamp_or_none(moment: float | None) -> str | None:
    return None if moment is None else stamp(moment)


def database_stamp(moment: float) -> str:
    """The other time format: a space, no trailing zeros in the fraction, an hour-only offset."""
    text = datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%d %H:%M:%S.%f")
    return text.rstrip("0").rstrip(".") + "+00"
