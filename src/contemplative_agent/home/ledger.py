"""`logs/ledger.jsonl`: every change to what `agent.db` keeps for good, one transaction a line.

Every table and every `State` is in it, except those declared lost here. So a new one is safe without a word.
"""

import base64
import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.files import digest
from contemplative_agent.home.journal import stream_lines
from contemplative_agent.home.migrations import MIGRATIONS

LEDGER = "ledger.jsonl"

LOST_TABLES = (
    # A new distill brings these back.
    "patterns",
    "pattern_sources",
    "pattern_words*",
    "vectors",
    "distilled",
    # These are worked out again when they are needed.
    "cached_vectors",
    "posts",
    "rehearsed_answers",
    "ledger",
)
LOST_STATE = (
    # How far learning has come, which goes with the patterns.
    "distill_from",
    "distill_muted",
    "distill_passed_over",
    "distill_unchecked",
    "distilled_sizes",
    "insight_covered",
    "reopened_patterns",
    "legacy:last_distill",
    "legacy:stamps:*",
    # These are worked out again when they are needed.
    "afterwards:*",
    "answers:*",
    "episode_counts",
    "feed_broken_off:*",
    "head:*",
    "reading:*",
    "skills_ahead",
    "topic_method",
    "traces:*",
    "wishes",
    "caught_up",
    "last_catch_up",
    "ledger_copies",
    "episodes_compared",
    "audit_compared",
)
_AS_PYDANTIC = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_KEYS = {"outbox": ("key",)}  # twins give different ids to their answers to one post

Row = dict[str, Any]
Key = tuple[Any, ...]
RowChange = list[Any]
"""A table's name, a row's key, and then "add" with its columns, "set" with those that changed, or "delete"."""


def is_among(name: str, declared: tuple[str, ...]) -> bool:
    """A declared name that ends in a star stands for all that begin so."""
    return name in declared or name.startswith(_families(declared))


@cache
def _families(declared: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(start[:-1] for start in declared if start.endswith("*"))


def finality(table: str, row: Row) -> tuple[bool, bool]:
    """Where two accounts of a row disagree, the greater stands, whoever gives it: what was sent stays sent."""
    if table != "outbox":
        return False, False
    return row["sent_at"] is not None, row["state"] not in ("waiting", "ready")


@dataclass(frozen=True)
class KeptTable:
    connection: sqlite3.Connection
    name: str
    columns: tuple[str, ...]
    key: tuple[str, ...]

    def key_of(self, row: Row) -> Key:
        return tuple(row[column] for column in self.key)

    def keeps(self, row: Row) -> bool:
        """A draft is logged once it is written, which is before anybody can decide on it or send it."""
        if self.name == "state":
            return not is_among(row["name"], LOST_STATE)
        return self.name != "outbox" or row["state"] != "drafting"

    def get(self, key: Key) -> Row | None:
        found = self.connection.execute(f"SELECT * FROM {self.name} WHERE {self._where}", key).fetchone()
        return row if found and self.keeps(row := dict(zip(self.columns, found, strict=True))) else None

    def rows(self) -> Iterator[Row]:
        for found in self.connection.execute(f"SELECT * FROM {self.name}"):
            if self.keeps(row := dict(zip(self.columns, found, strict=True))):
                yield row

    def put(self, key: Key, row: Row | None) -> None:
        """A row that exists keeps its place in the table's order. None deletes it."""
        if row is None:
            self.connection.execute(f"DELETE FROM {self.name} WHERE {self._where}", key)
            return
        if not row.keys() <= set(self.columns):
            raise KeyError(self.name)
        names = [f'"{column}"' for column in row]
        update = f"UPDATE {self.name} SET {' = ?, '.join(names)} = ? WHERE {self._where}"
        if not self.connection.execute(update, (*row.values(), *key)).rowcount:
            insert = f"INSERT INTO {self.name} ({', '.join(names)}) VALUES ({', '.join('?' * len(row))})"
            self.connection.execute(insert, tuple(row.values()))

    @cached_property
    def _where(self) -> str:
        return " AND ".join(f'"{column}" IS ?' for column in self.key)

    def change(self, key: Key, before: Row | None, after: Row | None) -> RowChange:
        named = [self.name, [_written(None, part) for part in key]]
        if after is None:
            return [*named, "delete"]
        old = before or {}
        columns = {c: _written(old.get(c), value) for c, value in after.items() if not before or before[c] != value}
        return [*named, "set" if before else "add", columns]

    def apply(self, key: Key, verb: str, columns: Mapping[str, Any] | None = None) -> None:
        if verb == "delete":
            self.put(key, None)
            return
        old = {} if verb == "add" else self.get(key)
        if old is None or columns is None:
            raise KeyError(key)
        self.put(key, {column: _read(old.get(column), value) for column, value in columns.items()})


def kept_tables(connection: sqlite3.Connection) -> dict[str, KeptTable]:
    """In the order of their creation, so that a row comes after the one that it refers to."""
    tables = {}
    names = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY rowid"
    for (name,) in connection.execute(names).fetchall():
        if not is_among(name, LOST_TABLES):
            info = connection.execute(f"PRAGMA table_info({name})").fetchall()
            columns = tuple(column[1] for column in info)
            key = _KEYS.get(name) or tuple(column[1] for column in info if column[5]) or columns
            tables[name] = KeptTable(connection, name, columns, key)
    return tables


def _written(old: object, new: object) -> object:
    """Of a JSON object in a column, only the members that changed, if that gives back the very same text."""
    if isinstance(new, bytes):
        return {"base64": base64.b64encode(new).decode()}
    if isinstance(old, str) and isinstance(new, str) and old.startswith("{") and new.startswith("{"):
        with suppress(ValueError):
            before = json.loads(old)
            patch = {"members": {k: v for k, v in json.loads(new).items() if k not in before or before[k] != v}}
            if _read(old, patch) == new:
                return patch
    return new


def _read(old: Any, written: Any) -> Any:
    if not isinstance(written, dict):
        return written
    if "base64" in written:
        return base64.b64decode(written["base64"])
    return _AS_PYDANTIC.encode(json.loads(old) | written["members"])


def line_hash(line: bytes) -> str:
    return digest(line)[:16]


@dataclass
class LedgerReader:
    """Applies a ledger file to tables, a line at a time."""

    path: Path
    last: str | None = None
    """The hash of the last record read."""
    records: int = 0
    audit: list[Any] = field(default_factory=list)
    """The audit records of the last transaction."""
    deleted: set[tuple[str, Key]] = field(default_factory=set)
    damaged: list[int] = field(default_factory=list)
    """The lines that do not follow the record before them, or cannot be applied."""
    torn: list[int] = field(default_factory=list)

    def holds(self, record: str) -> bool:
        return any(line_hash(line) == record for _, line in stream_lines(self.path))

    def apply(self, tables: Mapping[str, KeptTable]) -> Iterator[str]:
        """What follows the record `last`, or everything. Yields the hash of each record."""
        lines = stream_lines(self.path)
        if self.last:
            next((line for _, line in lines if line_hash(line) == self.last), None)
        for number, line in lines:
            if (record := self._parse(line)) is None:
                self.torn.append(number)
                continue
            applied = [self._apply(tables, change) for change in record["rows"]]
            if not all(applied) or record.get("prev") != self.last:
                self.damaged.append(number)
            self.last, self.records, self.audit = line_hash(line), self.records + 1, record.get("audit", [])
            yield self.last

    def _parse(self, line: bytes) -> dict[str, Any] | None:
        try:
            record = json.loads(line.decode())
        except (ValueError, RecursionError):
            return None
        if not isinstance(record, dict) or not isinstance(record.get("rows"), list):
            return None
        if isinstance(record.get("format"), int) and record["format"] > len(MIGRATIONS):
            raise AgentError(f"{self.path} was written by a later version.", "Upgrade contemplative-agent.")
        return record

    def _apply(self, tables: Mapping[str, KeptTable], change: RowChange) -> bool:
        try:
            name, written, verb, *columns = change
            key = tuple(_read(None, part) for part in written)
            if name not in tables:
                return is_among(name, LOST_TABLES)
            if name != "state" or not is_among(key[0], LOST_STATE):
                tables[name].apply(key, verb, *columns)
            if verb == "delete":
                self.deleted.add((name, key))
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError):
            return False
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError, sqlite3.InterfaceError):
            return False
        return True


def differences(ours: KeptTable, theirs: KeptTable) -> Iterator[tuple[Key, Row | None, Row | None]]:
    """The key and both versions of each row in which two copies of a table differ."""
    for row in theirs.rows():
        if (own := ours.get(key := ours.key_of(row))) != row:
            yield key, own, row
    for row in ours.rows():
        if theirs.get(key := ours.key_of(row)) is None:
            yield key, row, None
