"""`verify`: the hash chains of the episode and audit logs, the database, and whether it agrees with the ledger."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from contemplative_agent.home.files import digest
from contemplative_agent.home.journal import LAST_HASH, is_cut_short, numbered_lines, parse_record, read_records
from contemplative_agent.home.ledger import LEDGER
from contemplative_agent.home.logged_database import LAST_CATCH_UP, LoggedDatabase
from contemplative_agent.home.text import count
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.values.history import History

_MOST_LINES = 20
_TORN = "is torn: a write was cut short, as by a crash. The records around it are whole."


@dataclass(frozen=True)
class Finding:
    kind: str
    """torn or mended, which are harmless; or altered, missing or damaged."""
    where: str
    what: str

    @property
    def is_fault(self) -> bool:
        return self.kind not in ("torn", "mended")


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
    audit = workspace.home.logs / "audit.jsonl"
    heads = LAST_HASH.members(workspace.db)
    episodes, decisions = Chain(heads), Chain(heads)
    findings = list(episodes.follow(EpisodeLog(workspace).files()))
    if audit.exists():
        findings += decisions.follow([audit])
    findings += [Finding("missing", f"logs/{name}", "was written to, and is gone.") for name in heads]
    try:
        findings += (in_database := list(_database(workspace, audit)))
        if isinstance(workspace.db, LoggedDatabase):
            findings += _ledger(workspace.db, workspace.run_id, history=not in_database)
    except sqlite3.DatabaseError as error:
        findings.append(Finding("damaged", "agent.db", f"cannot be read whole: {error}."))
    return Verdict(episodes.linked, decisions.linked, episodes.unlinked + decisions.unlinked, findings)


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
                if record is not None:
                    self.unlinked += 1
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
                what = _TORN
                if head and head not in hashes and place == len(lines) - 1:
                    what += " That record had been written whole once."
                yield Finding("torn", f"{name}, line {lines[place][0]}", what)


def _database(workspace: Workspace, audit: Path) -> Iterator[Finding]:
    db = workspace.db
    for problem in db.column("PRAGMA integrity_check(5)"):
        if problem != "ok":
            yield Finding("damaged", "agent.db", f"fails SQLite's check: {problem}.")
    for table in sorted(set(db.column("PRAGMA foreign_key_check"))):
        yield Finding("damaged", "agent.db", f"has rows in {table} that refer to nothing.")
    records = list(read_records(audit)) if audit.exists() else []  # first, since a change is logged after it is stored
    stored = {change.id: change.hashes for change in History(workspace).changes()}
    for record in records:
        change = str(record.get("change"))
        if change in stored and stored[change] != record.get("files"):
            yield Finding("altered", f"agent.db, change {change}", "holds other bytes than the audit log says.")
        elif "change" in record and change not in stored:
            yield Finding("missing", f"agent.db, change {change}", "is in the audit log, and not in history.")


def _ledger(db: LoggedDatabase, run_id: str, *, history: bool) -> Iterator[Finding]:
    """`history` is false where a fault in it is already named."""
    if (done := LAST_CATCH_UP.get(db)) and done.run_id == run_id and (done.taken or done.found in ("ahead", "twin")):
        stood = {"missing": "was missing", "ahead": "was ahead of the logs", "twin": "was a twin's"}
        yield Finding("mended", "agent.db", f"{stood.get(done.found, 'was behind the logs')}. The two now agree.")
    reader, differing = db.compared()
    for line in reader.damaged[:_MOST_LINES]:
        yield Finding("altered", f"logs/{LEDGER}, line {line}", "does not follow from the lines before it.")
    for line in reader.torn[:_MOST_LINES]:
        if line + 1 not in reader.damaged:
            yield Finding("torn", f"logs/{LEDGER}, line {line}", _TORN)
    for table, rows in Counter(table for table, _ in differing).items():
        if history or table not in ("changes", "change_files"):
            what = f"differs from the ledger in {count(rows, 'row')}. `rebuild` mends that."
            yield Finding("altered", f"agent.db, table {table}", what)
