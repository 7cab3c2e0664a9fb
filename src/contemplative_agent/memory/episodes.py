"""The episode log: one JSON Lines file a day, appended to and never rewritten."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contemplative_agent.home.clock import day_of, iso, parse_time
from contemplative_agent.home.database import State
from contemplative_agent.home.files import digest, names_in
from contemplative_agent.home.journal import LAST_HASH, append_chained, last_line, read_records
from contemplative_agent.home.text import inert
from contemplative_agent.home.workspace import Workspace, new_id

_DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.jsonl", re.IGNORECASE)
_LATEST = 1e11  # the year 5138; near the calendar's ends, a time cannot be written as a date again
# For each day file, its size in bytes and the episodes in it.
_COUNTS: State[dict[str, tuple[int, int]]] = State("episode_counts", dict[str, tuple[int, int]], {})
EPISODES_COMPARED = State("episodes_compared", str, "")
"""The hash of the newest episode when the database was last compared with the episodes."""


@dataclass(frozen=True)
class Episode:
    """Everything in `data` is untrusted."""

    id: str
    ts: str
    at: float
    type: str
    data: Mapping[str, Any]
    native: bool
    """Written by this program, not by 2.x."""

    def text(self, key: str) -> str:
        value = self.data.get(key)
        return inert(value) if isinstance(value, str) else ""

    @property
    def is_own_text(self) -> bool:
        """Whether it records a comment, a reply or an own post."""
        is_text = self.type == "activity" and self.text("action") in ("comment", "reply", "post")
        return is_text and bool(self.text("content").strip())

    @property
    def authors(self) -> tuple[str, ...]:
        """Whom that text answers."""
        if (seeds := self.data.get("seed_authors")) and isinstance(seeds, list):
            return tuple(inert(str(name)) for name in seeds)
        return (self.text("target_agent"),)


class EpisodeLog:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.damaged: set[tuple[Path, int]] = set()
        """The file and line of each line met that could not be read whole; line 0 for a record of no known shape."""

    def files(self, since: str = "") -> list[Path]:
        """The day files from the date `since` on, oldest first."""
        logs = self._workspace.home.logs
        return sorted(path for path in logs.iterdir() if _DAY_FILE.fullmatch(path.name) and path.name >= since)

    def unknown_newest(self) -> str | None:
        """The hash of the newest episode, if the database neither saw it written nor has been compared with it."""
        logs, db = self._workspace.home.logs, self._workspace.db
        name = next(filter(_DAY_FILE.fullmatch, sorted(names_in(logs), reverse=True)), None)
        newest = name and digest(last_line(logs / name))
        return newest if name and newest not in (LAST_HASH.of(name).get(db), EPISODES_COMPARED.get(db)) else None

    def append(self, kind: str, data: Mapping[str, object], episode_id: str | None = None) -> None:
        now = self._workspace.clock.now()
        path = self._workspace.home.logs / f"{day_of(now)}.jsonl"
        record = {"ts": iso(now, "microseconds"), "type": kind, "data": data}
        record |= {"id": episode_id or new_id("e"), "run_id": self._workspace.run_id}
        earlier = None if last_line(path) else max((file for file in self.files() if file < path), default=None)
        append_chained(path, record, earlier, self._workspace.db)

    def read(self, files: list[Path]) -> Iterator[Episode]:
        for path in files:
            yield from self._read_file(path)

    def _read_file(self, path: Path) -> Iterator[Episode]:
        for record in read_records(path, lambda line: self.damaged.add((path, line))):
            if episode := _episode(record):
                yield episode
            else:
                self.damaged.add((path, 0))

    def find(self, name: str) -> Episode | None:
        """By its id, or by its time, which is how 2.x cites one."""
        files = self.files()[::-1]
        files.sort(key=lambda path: path.stem != name[:10])
        return next((episode for episode in self.read(files) if name in (episode.id, episode.ts)), None)

    def count(self) -> int:
        """Remembers each file's count by its size, so that months of logs are not parsed again."""
        stored, counts = _COUNTS.get(self._workspace.db), {}
        for path in self.files():
            size = path.stat().st_size
            if path.name in stored and stored[path.name][0] == size:
                counts[path.name] = stored[path.name]
            else:
                counts[path.name] = (size, len(list(self.read([path]))))
        if counts != stored:
            _COUNTS.put(self._workspace.db, counts)
        return sum(number for _, number in counts.values())


def _episode(record: Mapping[str, Any]) -> Episode | None:
    ts, kind, data = record.get("ts"), record.get("type"), record.get("data")
    at = parse_time(ts)
    if not at or not 0 < at < _LATEST or not isinstance(kind, str) or not isinstance(data, dict):
        return None
    # 2.x records have no id, and two may share a time.
    name = record.get("id") or f"{ts}#{digest(repr((kind, sorted(data.items()))))[:8]}"
    return Episode(inert(str(name)), inert(str(ts)), at, inert(kind), data, "id" in record)
