"""Sources that a person has had the agent forget, and the quarantine that follows from them."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from contemplative_agent.home.database import Database
from contemplative_agent.memory.patterns import PatternStore

SourceKind = Literal["author", "episode", "pattern"]
_REOPENED = "reopened_patterns"


@dataclass(frozen=True)
class Forgetting:
    id: str
    at: float
    kind: SourceKind
    name: str


class Forgotten:
    def __init__(self, db: Database) -> None:
        self._db = db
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

    def reopened(self) -> set[str]:
        return set(self._db.get(_REOPENED, {}))

    def settle(self) -> None:
        """Work the quarantine out afresh, so that forgettings may overlap and be undone in any order."""
        db = self._db
        with db.transaction():
            close = "UPDATE patterns SET valid_until = ?, superseded_by = ? WHERE id = ? AND valid_until IS NULL"
            for pattern, closing in db.get(_REOPENED, {}).items():
                db.run(close, *closing, pattern)
            db.run("UPDATE patterns SET quarantine = NULL WHERE quarantine IS NOT NULL")
            db.run("UPDATE pattern_sources SET forgotten = 0 WHERE forgotten")
            for entry in self.all:
                self._quarantine(entry)
            heads = db.column("SELECT id FROM patterns WHERE quarantine IS NOT NULL AND valid_until IS NULL")
            db.put(_REOPENED, dict(pair for head in heads for pair in self._reopen_before(head)))

    def built_on(self, entries: Iterable[Forgetting]) -> Callable[[Sequence[str]], bool]:
        """A test of what cites some patterns: these sources worded one of them, or they had a part in it
        and most of its episodes are now forgotten."""
        store, reached = PatternStore(self._db), [self._reach(entry) for entry in entries]
        worded = {pattern for _, patterns in reached for pattern in patterns}
        theirs = {row["episode"] for rows, _ in reached for row in rows}

        def test(cited: Sequence[str]) -> bool:
            left, every = ({s.episode for s in store.sources(cited, forgotten=f)} - {""} for f in (False, True))
            return bool(worded & set(cited) or (theirs & (every - left) and 2 * len(left) < len(every)))

        return test

    def _reach(self, entry: Forgetting) -> tuple[list[sqlite3.Row], set[str]]:
        """The support that came from the source, and the patterns whose wording did."""
        every = self._db.rows("SELECT rowid, pattern, episode, author, repeat FROM pattern_sources")
        rows = [row for row in every if row[entry.kind].casefold() == entry.name.casefold()]
        if entry.kind == "pattern":
            return rows, {entry.name}
        episodes = {row["episode"] for row in rows} - {""}
        rows = [row for row in every if row["episode"] in episodes]
        return rows, {row["pattern"] for row in rows if not row["repeat"]}

    def _quarantine(self, entry: Forgetting) -> None:
        db, listed, (rows, patterns) = self._db, "IN (SELECT value FROM json_each(?))", self._reach(entry)
        db.run(f"UPDATE pattern_sources SET forgotten = 1 WHERE rowid {listed}", json.dumps([row[0] for row in rows]))
        db.run(f"UPDATE patterns SET quarantine = ? WHERE id {listed}", entry.id, json.dumps(list(patterns)))

    def _reopen_before(self, head: str) -> list[tuple[str, list[object]]]:
        """The nearest earlier patterns that are not quarantined themselves, with how each had been closed."""
        reopened, successors, seen = [], [head], {head}
        while successors:
            successor = successors.pop()
            for row in self._db.rows("SELECT * FROM patterns WHERE superseded_by = ?", successor):
                if row["quarantine"] is None:
                    self._db.run("UPDATE patterns SET valid_until = NULL, superseded_by = NULL WHERE id = ?", row["id"])
                    reopened.append((row["id"], [row["valid_until"], successor]))
                elif row["id"] not in seen:
                    seen.add(row["id"])
                    successors.append(row["id"])
        return reopened
