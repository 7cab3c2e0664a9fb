"""How the owner steers the agent at present: the pause, the mutes and the suggested subjects.

The audit log is their only store, so each counts from the moment it is on record, and outlives the database.
`social/steering.py` writes the records.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from contemplative_agent.home.clock import parse_time
from contemplative_agent.home.journal import read_records
from contemplative_agent.home.text import inert

MuteKind = Literal["author", "topic"]
_DECISIONS = re.compile(rb'"(?:un)?(?:muted|forgot|paused|suggested)"')
_AROUND_A_NAME = re.compile(r"(?i)^(?:@ ?|(?:\S*/)?u/(?=\w))|/$")


@dataclass(frozen=True)
class Mute:
    id: str
    at: float
    kind: MuteKind
    name: str
    """The author's name, or the topic in the owner's words."""
    by_forget: bool = False

    def names(self, kind: object, name: str) -> bool:
        return kind == self.kind and plain(name) == plain(self.name)


@dataclass(frozen=True)
class Suggestion:
    id: str
    at: float
    text: str


@dataclass(frozen=True)
class Steering:
    paused_at: float | None = None
    mutes: tuple[Mute, ...] = ()
    suggestions: tuple[Suggestion, ...] = ()
    """All that were not withdrawn, oldest first. The outbox knows which are used."""

    def muted(self, kind: MuteKind) -> list[Mute]:
        """One for each name."""
        return list({plain(mute.name): mute for mute in self.mutes if mute.kind == kind}.values())

    def mutes_author(self, *authors: str) -> bool:
        return any(mute.names("author", author) for mute in self.mutes for author in authors)


def bare_name(given: str) -> str:
    """Of an author who is given as @NAME, as u/NAME or by the link to their profile."""
    return _AROUND_A_NAME.sub("", " ".join(inert(given).split()))


def plain(name: str) -> str:
    """As names are compared."""
    return bare_name(unicodedata.normalize("NFKC", inert(name))).casefold()


class SteeringReader:
    """Reads the log again only once it has changed, so a session can ask before every step."""

    def __init__(self, audit_log: Path) -> None:
        self._path = audit_log
        self._read_at: tuple[int, int] | None = None
        self._steering = Steering()

    def __call__(self) -> Steering:
        if not self._path.exists():
            return Steering()
        stat = self._path.stat()
        if (version := (stat.st_size, stat.st_mtime_ns)) != self._read_at:
            self._steering, self._read_at = _standing(read_records(self._path, holding=_DECISIONS)), version
        return self._steering


def _standing(records: Iterable[Mapping[str, Any]]) -> Steering:
    paused_at: float | None = None
    mutes: dict[str, Mute] = {}
    suggestions: dict[str, Suggestion] = {}
    for record in records:
        decision, kind, at = record.get("decision"), record.get("kind"), parse_time(record.get("ts")) or 0.0
        cause, name, text = (inert(str(record.get(key, ""))) for key in ("cause", "name", "text"))
        if decision in ("paused", "unpaused"):
            paused_at = at if decision == "paused" else None
        elif decision in ("muted", "forgot") and kind in ("author", "topic") and plain(name):
            mutes[cause] = Mute(cause, at, kind, name, by_forget=decision == "forgot")
        elif decision == "unforgot":
            mutes.pop(cause, None)
        elif decision == "unmuted":
            mutes = {key: mute for key, mute in mutes.items() if not mute.names(kind, name)}
        elif decision == "suggested" and text:
            suggestions[cause] = Suggestion(cause, at, text)
        elif decision == "unsuggested":
            suggestions.pop(cause, None)
    return Steering(paused_at, tuple(mutes.values()), tuple(suggestions.values()))
