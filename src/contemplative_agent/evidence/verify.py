"""`verify`: the hash chains of the episode and audit logs, and the database."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from contemplative_agent.home.database import Database
from contemplative_agent.home.files import digest
from contemplative_agent.home.journal import HEAD, is_cut_short, numbered_lines, parse_record, read_records
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import EpisodeLog

_TORN = "is torn: a write was cut short, as by a crash. The records around it are whole."


@dataclass(frozen=True)
class Finding:
    kind: str
    """torn, which is harmless; or altered, missing or damaged."""
    where: str
    what: str

    @property
    def is_fault(self) -> bool:
        return self.kind != "torn"


@dataclass
class Chain:
    """Follows lines through one or more files."""

    heads: dict[str, str]
    linked: int = 0
    unlinked: int = 0
    """Records that carry no hash, as 2.x wrote them."""

    def follow(self, files: list[Path]) -> Iterator[Finding]:
        earlier: set[str] = set()  # any line will do: after a clock was set back, an older file can grow
        for path in files:
            lines = numbered_lines(path)
            yield from self._links(f"logs/{path.name}", lines, earlier, self.heads.pop(path.name, None))
            earlier.update(digest(line) for _, line in lines)

    def _links(
        self, name: str, lines: list[tuple[int, bytes]], earlier: set[str], head: str | None
    ) -> Iterator[Finding]:
        hashes = [digest(line) for _, line in lines]
        records = [parse_record(line.decode(errors="replace")) for _, line in lines]
        broken = set()
        for place, record in enumerate(records):
            if record is None or "prev" not in record:
                self.unlinked += record is not None
                continue
            self.linked += 1
            if place and record["prev"] != hashes[place - 1]:
                broken.add(place - 1)
                what = (
                    f"is not the line that line {lines[place][0]} was written after: one was changed, added or removed."
                )
                yield Finding("altered", f"{name}, line {lines[place - 1][0]}", what)
            elif not place and record["prev"] is not None and str(record["prev"]) not in earlier:
                what = "follows a line that is gone: the start of this file, or the end of an earlier one, was changed."
                yield Finding("altered", f"{name}, line {lines[0][0]}", what)
        cut = bool(lines) and is_cut_short(lines[-1][1])
        if head and head not in hashes and not cut:
            broken.add(len(lines) - 1)
            where = f"{name}, line {lines[-1][0]}" if lines else name
            yield Finding("altered", where, "is not how this file ended: its last record was changed or removed.")
        for place, record in enumerate(records):
            if record is None and place not in broken:
                lost = " That record had been written whole once." * bool(head and head not in hashes)
                yield Finding("torn", f"{name}, line {lines[place][0]}", _TORN + lost * (place == len(lines) - 1))


def _database(db: Database, audit: Path) -> Iterator[Finding]:
    for problem in db.column("PRAGMA integrity_check(5)"):
        if problem != "ok":
            yield Finding("damaged", "agent.db", f"fails SQLite's check: {problem}.")
    for table in sorted(set(db.column("PRAGMA foreign_key_check"))):
        yield Finding("damaged", "agent.db", f"has rows in {table} that refer to nothing.")
    stored: dict[str, dict[str, str | None]] = {}
    for change, path, data in db.run("SELECT id, path, after FROM changes JOIN change_files ON change = number"):
        stored.setdefault(change, {})[path] = None if data is None else digest(data)
    for record in read_records(audit) if audit.exists() else ():
        if (change := str(record.get("change"))) in stored and stored[change] != record.get("files"):
            yield Finding("altered", f"agent.db, change {change}", "holds other bytes than the audit log says.")
        elif "change" in record and not db.value("SELECT 1 FROM changes WHERE id = ?", change):
            yield Finding("missing", f"agent.db, change {change}", "is in the audit log, and not in history.")


@dataclass(frozen=True)
class Verdict:
    episodes: int
    decisions: int
    unlinked: int
    findings: list[Finding]

    @property
    def ok(self) -> bool:
        return not any(finding.is_fault for finding in self.findings)


def verify(workspace: Workspace) -> Verdict:
    """The database is read before the logs, which only grow, so a session may be running."""
    db, audit = workspace.db, workspace.home.logs / "audit.jsonl"
    names = db.column("SELECT name FROM state WHERE name GLOB ?", f"{HEAD}*")
    heads = {name.removeprefix(HEAD): db.get(name) for name in names}
    episodes, decisions = Chain(heads), Chain(heads)
    findings = [*episodes.follow(EpisodeLog(workspace).files()), *decisions.follow([audit] * audit.exists())]
    findings += [Finding("missing", f"logs/{name}", "was written to, and is gone.") for name in heads]
    try:
        findings += _database(db, audit)
    except sqlite3.DatabaseError as error:
        findings.append(Finding("damaged", "agent.db", f"cannot be read whole: {error}."))
    return Verdict(episodes.linked, decisions.linked, episodes.unlinked + decisions.unlinked, findings)
