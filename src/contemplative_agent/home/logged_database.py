"""`agent.db` with its ledger: a change is in the log before it is committed, and the log is read before any change.

Triggers note which rows a transaction touches. The table `ledger` lists the records that the database has taken in,
so comparing its last row with the end of the file tells whether the two agree.
"""

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from contemplative_agent.home.clock import Clock, iso
from contemplative_agent.home.database import Database, State
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.files import names_in
from contemplative_agent.home.journal import LAST_HASH, append_chained, append_line, last_line, read_records
from contemplative_agent.home.ledger import (
    LEDGER,
    KeptTable,
    Key,
    LedgerReader,
    Row,
    RowChange,
    differences,
    finality,
    is_among,
    kept_tables,
    line_hash,
)
from contemplative_agent.home.migrations import MIGRATIONS

_WRITES = re.compile(r"\s*(WITH\b[\s\S]*\)\s*)?(INSERT|UPDATE|DELETE|REPLACE)\s", re.IGNORECASE)
_COPY = re.compile(r"ledger(.+\.jsonl.*|\.jsonl.+)")
_ROWS_A_RECORD = 100
_SCRATCH_KILOBYTES = 64_000  # past this, the copy that a ledger is replayed into goes to a temporary file

Found = Literal["unlogged", "missing", "behind", "ahead", "twin"]
"""How the database stood. An unlogged one is from before there was a ledger, and a twin is neither behind nor ahead."""


@dataclass(frozen=True)
class CatchUp:
    found: Found
    taken: int
    """How many records, or rows in a merge, came from the ledger."""
    complete: bool = True
    """False where there was no ledger to go by, or one that had lost something."""
    damaged: bool = False
    """What was taken has a gap."""
    run_id: str | None = None
    """The run that told the person, and worked out again what follows from the rows."""


CAUGHT_UP: State[CatchUp | None] = State("caught_up", CatchUp, None)
"""Until an opening has told the person. Then it becomes `LAST_CATCH_UP`."""
LAST_CATCH_UP: State[CatchUp | None] = State("last_catch_up", CatchUp, None)
_COPIES: State[dict[str, int]] = State("ledger_copies", dict[str, int], {})  # the size of each when it was read


class LoggedDatabase(Database):
    """Without `writes_logs`, or as a `copy`, it catches up and leaves the logs as they are."""

    def __init__(self, path: Path, logs: Path, clock: Clock, *, writes_logs: bool = True, copy: bool = False) -> None:
        self._watching = self._has_triggers = False
        swapped = _is_newer_than_its_journal(path)
        super().__init__(path, copy=copy)
        self.logs, self._ledger, self._clock = logs, logs / LEDGER, clock
        self._writes_logs = writes_logs and not copy
        self._before: dict[tuple[str, Key], Row | None] = {}
        self._unwritten: set[tuple[str, Key]] = set()  # rows whose changes it has kept from the ledger
        self._audit: list[Mapping[str, object]] = []
        try:
            self.connection.create_function("touched", -1, self._touched)
            if swapped:
                self.run("DELETE FROM ledger")
            if not self._agrees(to_the_letter=True):
                with super().transaction():
                    self._catch_up()
            self._watching = True
            self._take_in_copies()
        except BaseException:
            self.close()
            raise

    @cached_property
    def tables(self) -> dict[str, KeptTable]:
        return kept_tables(self.connection)

    def run(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        if not (self._watching and _WRITES.match(sql)):
            return super().run(sql, *parameters)
        with self.transaction():
            self._watch()
            return super().run(sql, *parameters)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self.connection.in_transaction:
            yield
            return
        with super().transaction():
            if not self._agrees():  # another process was killed as it wrote, or a twin's ledger has arrived
                with self._unwatched():
                    self._catch_up()
            had_triggers = self._has_triggers
            try:
                yield
                if self.connection.in_transaction:  # else the caller has rolled it back
                    self._log_transaction()
                    self.connection.commit()
                    had_triggers = self._has_triggers
            finally:
                self._before, self._audit, self._has_triggers = {}, [], had_triggers

    def audit(self, record: Mapping[str, object]) -> None:
        """Add to the audit log if and when the present transaction takes effect."""
        with self.transaction():
            self._audit.append(record)

    # Writing

    def _watch(self) -> None:
        """At the first write, so that a command which only reads pays nothing. A rollback undoes it."""
        if self._has_triggers:
            return
        self.connection.execute("PRAGMA recursive_triggers=ON")  # so that the row which a REPLACE removes is seen
        for name, table in self.tables.items():
            old, new = (", ".join(f'{side}."{column}"' for column in table.columns) for side in ("old", "new"))
            was, made = f"SELECT touched('{name}', 1, {old});", f"SELECT touched('{name}', 0, {new});"
            for event, body in (("INSERT", made), ("UPDATE", was + made), ("DELETE", was)):
                trigger = f"{name}_{event} AFTER {event} ON {name} BEGIN {body} END"
                self.connection.execute(f"CREATE TEMP TRIGGER IF NOT EXISTS {trigger}")
        self._has_triggers = True

    def _touched(self, name: str, existed: Any, *values: Any) -> None:
        if self._watching:
            table = self.tables[name]
            row = dict(zip(table.columns, values, strict=True))
            if table.keeps(row):
                self._before.setdefault((name, table.key_of(row)), row if existed else None)

    @contextmanager
    def _unwatched(self) -> Iterator[None]:
        self._watching = False
        try:
            yield
        finally:
            self._watching = True

    def _log_transaction(self) -> None:
        changes = [
            self.tables[name].change(key, before, after)
            for (name, key), before in self._before.items()
            if (after := self.tables[name].get(key)) != before
        ]
        if changes:
            self._append(changes, **({"audit": self._audit} if self._audit else {}))
        self._append_audit(self._audit)

    def _append(self, changes: list[RowChange], **more: object) -> None:
        if not self._writes_logs:
            self._unwritten.update((name, tuple(key)) for name, key, *_ in changes)
            return
        with FileLock(self.logs / ".append.lock", mode=0o600):
            previous, size = self._position()
            if self._size() != size:
                raise AgentError(f"{self._ledger} was changed by another program meanwhile.", "Run the command again.")
            record = {"ts": iso(self._clock.now()), "format": len(MIGRATIONS), "rows": changes, **more}
            line = append_line(self._ledger, record | {"prev": previous}, durable=True, escaped=True)
            self._note([line_hash(line)], self._size())

    def _append_audit(self, records: Iterable[Mapping[str, object]]) -> None:
        for record in records if self._writes_logs else ():
            append_chained(self.logs / "audit.jsonl", record, db=self)

    # Where the database stands

    def _size(self) -> int:
        try:
            return self._ledger.stat().st_size
        except FileNotFoundError:
            return 0

    def _position(self) -> tuple[str | None, int | None]:
        """The last record taken in, and the file's size by then. The size is None before the first opening."""
        rows = self.rows("SELECT hash, size FROM ledger ORDER BY number DESC LIMIT 1")
        return (rows[0]["hash"], rows[0]["size"]) if rows else (None, None)

    def _note(self, hashes: Iterable[str | None], size: int | None = None) -> None:
        for record in hashes:
            self.connection.execute("INSERT INTO ledger (hash, size) VALUES (?, ?)", (record, size))

    def _agrees(self, *, to_the_letter: bool = False) -> bool:
        """By the file's size. A twin's may be just as long, so an opening compares its last line too."""
        record, size = self._position()
        if size != self._size():
            return False
        if not to_the_letter or record is None:
            return True
        line = last_line(self._ledger)
        return line_hash(line) == record or not line.endswith(b"}")

    def leave_ledger(self) -> None:
        """For a copy that is to be a home of its own: its next opening begins a new ledger."""
        with self._unwatched():
            self.run("DELETE FROM ledger")

    # Catching up

    def _catch_up(self) -> None:
        if self._agrees(to_the_letter=True):  # another process got there first
            return
        (record, _), size = self._position(), self._size()
        reader = LedgerReader(self._ledger, record)
        if reader.holds(record) if record else not any(next(table.rows(), None) for table in self.tables.values()):
            self._note(reader.apply(self.tables))
            self._arrive(reader, size)
            if reader.records or not record:
                damaged = bool(reader.damaged)
                complete = bool(reader.records) and not damaged
                self._report(CatchUp("behind" if record else "missing", reader.records, complete, damaged))
        else:
            self._merge()

    def _arrive(self, reader: LedgerReader, size: int) -> None:
        """Only the last transaction can have been cut off from its audit records."""
        self._note([reader.last], size)
        if owed := [record for record in reader.audit if isinstance(record, dict)]:
            path = self.logs / "audit.jsonl"
            for written in read_records(path) if path.exists() else ():
                written.pop("prev", None)
                owed = [record for record in owed if record != written]
            self._append_audit(owed)

    def _report(self, done: CatchUp) -> None:
        """The gravest of those that nobody has been told of stands."""
        if untold := CAUGHT_UP.get(self):
            found = untold.found if done.found == "behind" else done.found
            complete, damaged = untold.complete and done.complete, untold.damaged or done.damaged
            done = CatchUp(found, untold.taken + done.taken, complete, damaged)
        CAUGHT_UP.put(self, done)

    def _merge(self, *, asked: bool = False) -> None:
        """Make the two agree row by row. Each gets what only the other has. Where they differ the ledger is right,
        unless the database has seen all of it and it has since lost something."""
        (own, _), size = self._position(), self._size()
        with replayed(self._ledger) as (reader, logged):
            known = reader.last is None or self.value("SELECT 1 FROM ledger WHERE hash = ?", reader.last)
            found: Found = ("ahead" if known else "twin") if own else "unlogged"
            self._arrive(reader, size)
            taken = 0
            if not known or (reader.last == own and not reader.damaged):
                taken = self._take(logged, lambda name, key, row: row is not None or (name, key) in reader.deleted)
            if found == "twin":
                LAST_HASH.clear(self)  # they vouch for the twin's logs
            changes = (
                table.change(key, theirs, ours)
                for name, table in self.tables.items()
                for key, ours, theirs in differences(table, logged[name])
            )
            while some := list(islice(changes, _ROWS_A_RECORD)):
                self._append(some)
        if not asked:
            damaged = bool(reader.damaged) and not known
            self._report(CatchUp(found, taken, not known and not damaged, damaged))

    def _take(self, logged: Mapping[str, KeptTable], prevails: Callable[[str, Key, Row | None], bool]) -> int:
        """`prevails` is asked about each of the other side's rows that differs, and is no more or less final."""
        taken = 0
        for name, table in self.tables.items():
            for key, ours, theirs in differences(table, logged[name]):
                if ours and theirs and finality(name, ours) != finality(name, theirs):
                    wanted = finality(name, theirs) > finality(name, ours)
                elif ours and not theirs and any(finality(name, ours)):
                    wanted = False
                else:
                    wanted = ours is None or prevails(name, key, theirs)
                if wanted:
                    table.put(key, theirs)
                    taken += 1
        return taken

    def compare_whole(self) -> int:
        """Mend the rows that differ although the two stand at the same record. Returns how many there were."""
        with self.transaction(), self._unwatched():
            if differing := len(self.compared()[1]):
                self._merge(asked=True)
        return differing

    def compared(self) -> tuple[LedgerReader, list[tuple[str, Key]]]:
        """The ledger as it was read, and the rows in which the database differs from it. A session may be running."""
        with self._snapshot(), replayed(self._ledger, until=self._position()[0]) as (reader, logged):
            tables = self.tables.items()
            rows = ((name, key) for name, table in tables for key, _, _ in differences(table, logged[name]))
            return reader, [row for row in rows if row not in self._unwritten]

    @contextmanager
    def _snapshot(self) -> Iterator[None]:
        self.run("SAVEPOINT reading")
        try:
            yield
        finally:
            self.run("RELEASE reading")

    def take_over(self, ledger: Path, states: Iterable[State[Any]]) -> None:
        """From the ledger of a later day of this same home: these states, and the sendings that are unknown here."""
        families = tuple(name for state in states for name in (state.name, f"{state.name}:*"))
        with self.transaction(), replayed(ledger) as (_, logged):
            self._watch()
            history = self.tables["changes"]
            if not any(logged["changes"].get(history.key_of(row)) == row for row in history.rows()):
                return  # another agent's
            for name in ("outbox", "state"):
                for key, ours, theirs in differences(self.tables[name], logged[name]):
                    is_sending = name == "outbox" and not ours and theirs and theirs["sent_at"] is not None
                    if is_sending or (name == "state" and theirs and is_among(key[0], families)):
                        self.tables[name].put(key, theirs)

    def _take_in_copies(self) -> None:
        """Of the ledger, as a sync tool leaves them after a conflict. They add what this one lacks."""
        names = filter(_COPY.fullmatch, names_in(self.logs)) if self.logs.is_dir() else ()
        sizes = {name: (self.logs / name).stat().st_size for name in names if (self.logs / name).is_file()}
        for name, size in sorted(sizes.items() - _COPIES.get(self).items()) if sizes else ():
            with self.transaction(), replayed(self.logs / name) as (reader, logged):
                self._watch()
                foreign = reader.last and not LedgerReader(self._ledger).holds(reader.last)
                if foreign and (taken := self._take(logged, lambda *_: False)):
                    self._report(CatchUp("twin", taken))
                _COPIES.put(self, _COPIES.get(self) | {name: size})


def _is_newer_than_its_journal(path: Path) -> bool:
    """After a kill, SQLite lays the write-ahead file over whichever database it finds, also one that was swapped in.
    What that says of its place in the ledger cannot be trusted."""
    try:
        journal = path.with_name(f"{path.name}-wal").stat()
        return journal.st_size > 0 and path.stat().st_ctime_ns > journal.st_mtime_ns
    except FileNotFoundError:
        return False


@contextmanager
def replayed(ledger: Path, until: str | None = None) -> Iterator[tuple[LedgerReader, dict[str, KeptTable]]]:
    """The tables as a ledger alone gives them, up to the record `until`."""
    with closing(sqlite3.connect("", isolation_level=None)) as scratch:
        settings = f"PRAGMA journal_mode=OFF; PRAGMA foreign_keys=ON; PRAGMA cache_size=-{_SCRATCH_KILOBYTES}"
        scratch.executescript(";".join([settings, "BEGIN", *MIGRATIONS]))
        reader, tables = LedgerReader(ledger), kept_tables(scratch)
        for record in reader.apply(tables):
            if record == until:
                break
        yield reader, tables
