"""The `forgettings` table: sources that a person has had the agent forget, and the quarantine that follows."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from contemplative_agent.home.database import Database, State
from contemplative_agent.memory.patterns import PatternStore

SourceKind = Literal["author", "episode", "pattern"]
_Closing = tuple[float | None, str]  # when a pattern was closed, and its successor
# The patterns that are live again because their successor is quarantined.
_REOPENED: State[dict[str, _Closing]] = State("reopened_patterns", dict[str, _Closing], {})
# What each forgotten pattern said, which must outlast the patterns so that a new distill does not learn it again.
_WORDINGS: State[dict[str, str]] = State("forgotten_wordings", dict[str, str], {})


@dataclass(frozen=True)
class Forgetting:
    id: str
    at: float
    kind: SourceKind
    name: str


class Forgotten:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._store = PatternStore(db)
        self.all = [Forgetting(*row) for row in db.rows("SELECT * FROM forgettings ORDER BY rowid")]

    def named(self, kind: SourceKind) -> set[str]:
        return {entry.name.casefold() for entry in self.all if entry.kind == kind}

    def covers(self, episode_id: str, authors: Iterable[str]) -> bool:
        names = self.named("author")
        return episode_id.casefold() in self.named("episode") or any(a.casefold() in names for a in authors)

    def add(self, entry: Forgetting) -> None:
        self._db.run("INSERT INTO forgettings VALUES (?, ?, ?, ?)", *vars(entry).values())
        self.all.append(entry)
        self.settle()

    def remove(self, entry: Forgetting) -> None:
        self._db.run("DELETE FROM forgettings WHERE id = ?", entry.id)
        self.all.remove(entry)
        self.settle()

    def barred_wordings(self) -> list[str]:
        return list(_WORDINGS.get(self._db).values())

    def reopened(self) -> set[str]:
        return set(_REOPENED.get(self._db))

    def settle(self) -> None:
        """Work the quarantine out afresh, so that forgettings may overlap and be undone in any order."""
        with self._db.transaction():
            for pattern, (closed_at, successor) in _REOPENED.get(self._db).items():
                self._store.close(pattern, closed_at, successor)
            self._store.lift_quarantine()
            for entry in self.all:
                rows, worded = self._reach(entry)
                self._store.quarantine(entry.id, worded, [row["rowid"] for row in rows])
            _REOPENED.put(self._db, self._reopen_predecessors())
            barred, known = self.named("pattern"), _WORDINGS.get(self._db)
            wordings = known | {pattern.id: pattern.text for pattern in self._store.named(barred)}
            if (wordings := {name: text for name, text in wordings.items() if name in barred}) != known:
                _WORDINGS.put(self._db, wordings)

    def _reach(self, entry: Forgetting) -> tuple[list[sqlite3.Row], set[str]]:
        """The support that came from the source, and the patterns whose wording did."""
        every = self._store.source_rows()
        rows = [row for row in every if row[entry.kind].casefold() == entry.name.casefold()]
        if entry.kind == "pattern":
            return rows, {entry.name}
        episodes = {row["episode"] for row in rows} - {""}
        rows = [row for row in every if row["episode"] in episodes]
        return rows, {row["pattern"] for row in rows if not row["repeat"]}

    def _reopen_predecessors(self) -> dict[str, _Closing]:
        """For each quarantined pattern that would be live, the nearest earlier ones that are not quarantined."""
        quarantined = self._store.quarantined()
        successors = [pattern.id for pattern in self._store.named(quarantined) if pattern.valid_until is None]
        reopened, seen = {}, set(successors)
        while successors:
            successor = successors.pop()
            for earlier in self._store.predecessors(successor):
                if earlier.id not in quarantined:
                    self._store.reopen(earlier.id)
                    reopened[earlier.id] = (earlier.valid_until, successor)
                elif earlier.id not in seen:
                    seen.add(earlier.id)
                    successors.append(earlier.id)
        return reopened

    def built_on(self, entries: Iterable[Forgetting]) -> Callable[[Sequence[str]], bool]:
        """A test of what cites some patterns: these sources worded one of them, or they had a part in it
        and most of its episodes are forgotten."""
        reached = [self._reach(entry) for entry in entries]
        worded = {pattern for _, patterns in reached for pattern in patterns}
        theirs = {row["episode"] for rows, _ in reached for row in rows}

        def test(cited: Sequence[str]) -> bool:
            if worded.intersection(cited):
                return True
            left = {source.episode for source in self._store.sources(cited)} - {""}
            every = {source.episode for source in self._store.sources(cited, forgotten=True)} - {""}
            return bool(theirs & (every - left)) and 2 * len(left) < len(every)

        return test
