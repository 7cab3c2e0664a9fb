"""`agent.db`: opening it, bringing it to the current format, transactions and named state."""

import json
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.migrations import MIGRATIONS

_COPIED_IN_MEMORY = 64 << 20


class Database:
    """With `threads`, any thread may use it. One that reads the cursor of `run` holds `lock` meanwhile.

    With `copy`, the file is only read, and all work is done on a copy that is thrown away.
    """

    def __init__(
        self, path: Path, migrations: Sequence[str] = MIGRATIONS, *, threads: bool = False, copy: bool = False
    ) -> None:
        self.lock = threading.RLock()
        if not copy and not path.exists():
            path.touch(mode=0o600)
        place = _place_for_copy(path) if copy else path
        self.connection = sqlite3.connect(place, isolation_level=None, timeout=60, check_same_thread=not threads)
        self.connection.row_factory = sqlite3.Row
        try:
            if copy and path.exists():
                with closing(connect_to_read(path)) as original:
                    original.backup(self.connection)
            if self.version != len(migrations):
                with nullcontext() if copy else FileLock(path.with_name(".migrate.lock"), mode=0o600):
                    self._migrate(path, migrations)
            # The outbox relies on a commit surviving a power cut. Temporary tables stay out of /tmp.
            self.connection.executescript(
                "PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA foreign_keys=ON; PRAGMA temp_store=MEMORY"
            )
        except BaseException:
            self.close()
            raise

    @property
    def version(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def _migrate(self, path: Path, migrations: Sequence[str]) -> None:
        if self.version > len(migrations):
            raise AgentError(
                f"{path} has format {self.version}, and this program knows formats up to {len(migrations)}.",
                "Upgrade contemplative-agent.",
            )
        self.run("PRAGMA journal_mode=WAL")
        for version in range(self.version, len(migrations)):
            self.connection.executescript(
                f"BEGIN IMMEDIATE; {migrations[version]}; PRAGMA user_version={version + 1}; COMMIT"
            )

    def close(self) -> None:
        with self.lock:
            self.connection.close()

    def run(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        with self.lock:
            return self.connection.execute(sql, parameters)

    def rows(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        with self.lock:
            return self.run(sql, *parameters).fetchall()

    def column(self, sql: str, *parameters: object) -> list[Any]:
        with self.lock:
            return [row[0] for row in self.run(sql, *parameters)]

    def value(self, sql: str, *parameters: object) -> Any:
        with self.lock:
            row = self.run(sql, *parameters).fetchone()
        return row[0] if row else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. Inside another transaction it joins that one."""
        with self.lock:
            if self.connection.in_transaction:
                yield
                return
            try:
                self.run("BEGIN IMMEDIATE")
                yield
                self.connection.commit()
            finally:
                self.connection.rollback()

    def get(self, name: str, default: Any = None) -> Any:
        stored = self.value("SELECT value FROM state WHERE name = ?", name)
        return default if stored is None else json.loads(stored)

    def put(self, name: str, value: object) -> None:
        self.run("INSERT OR REPLACE INTO state VALUES (?, ?)", name, json.dumps(value))


def connect_to_read(path: Path) -> sqlite3.Connection:
    """On a read-only or full disk, where SQLite cannot make the index of its write-ahead file."""
    address = path.resolve().as_uri()
    if not Path(f"{path.resolve()}-wal").exists():  # so nobody has it open
        return sqlite3.connect(f"{address}?immutable=1", uri=True)
    connection = sqlite3.connect(f"{address}?mode=ro", uri=True, timeout=60)
    try:
        connection.execute("PRAGMA user_version").fetchall()
    except sqlite3.OperationalError:  # a kill left that file. Without locks, its index is built in memory
        connection.close()
        connection = sqlite3.connect(f"{address}?mode=ro&vfs=unix-none", uri=True)
        connection.execute("PRAGMA locking_mode=EXCLUSIVE")
    return connection


def _place_for_copy(path: Path) -> str:
    """A large one goes to a temporary file, if there is room for that."""
    with suppress(OSError):
        if _COPIED_IN_MEMORY < path.stat().st_size < shutil.disk_usage(tempfile.gettempdir()).free / 2:
            return ""
    return ":memory:"


_Value = TypeVar("_Value")


@dataclass(frozen=True)
class State(Generic[_Value]):
    """One named value in the `state` table, declared once by the module that owns it.

    For example: `SUSPENSIONS = State("suspensions", int, 0)`, then `SUSPENSIONS.get(db)` and `SUSPENSIONS.put(db, 1)`.
    """

    name: str
    type: Any
    default: _Value

    def of(self, member: str) -> "State[_Value]":
        """One of a family, such as `hold:comment` of `hold`."""
        return replace(self, name=f"{self.name}:{member}")

    def members(self, db: Database) -> dict[str, _Value]:
        """All that are stored of a family, by the name given to `of`."""
        prefix = f"{self.name}:"
        names = db.column("SELECT name FROM state WHERE name GLOB ?", f"{prefix}*")
        return {name.removeprefix(prefix): replace(self, name=name).get(db) for name in names}

    def get(self, db: Database) -> _Value:
        stored = db.get(self.name)
        if stored is None:
            return deepcopy(self.default)
        try:
            value: _Value = _adapter(self.type).validate_python(stored)
        except ValidationError:
            raise AgentError(f"The database holds a damaged {self.name}.", "Restore it from a backup.") from None
        return value

    def put(self, db: Database, value: _Value) -> None:
        db.put(self.name, _adapter(self.type).dump_python(value, mode="json"))

    def clear(self, db: Database) -> None:
        """Remove it, with all of its family."""
        db.run("DELETE FROM state WHERE name = ? OR name GLOB ?", self.name, f"{self.name}:*")

    def peek(self, path: Path) -> object:
        """As stored in another home's database, which is neither created nor migrated."""
        if not path.is_file() or not path.stat().st_size:
            return None
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            row = connection.execute("SELECT value FROM state WHERE name = ?", [self.name]).fetchone()
        return json.loads(row[0]) if row else None


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
