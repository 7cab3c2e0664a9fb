"""A home as one archive, as it stood at one moment, even while a session runs."""

import io
import json
import mmap
import os
import re
import sqlite3
import tarfile
import tempfile
from collections.abc import Collection, Iterator
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from contemplative_agent.home.clock import iso
from contemplative_agent.home.database import connect_to_read
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.paths import Home
from contemplative_agent.home.schedule import FOLDER, tag_of
from contemplative_agent.home.secrets import keyless_settings
from contemplative_agent.values.documents import value_files

MANIFEST = "backup.json"
FORMAT = 1
_TRANSIENT = re.compile(rf"(.*/)?(\.[^/]*\.lock|\.writing-[^/]*)|agent\.db(-wal|-shm|-journal)?|{FOLDER}|{MANIFEST}")
_CHAINED = re.compile(r"(?i)logs/(\d{4}-\d\d-\d\d|audit|ledger)\.jsonl")
_MAY_HOLD_KEYS = re.compile(r"(?i)(.*/)?([.#]?(credentials\.json|config\.yaml|\.env)[^/]*|\.git)")


@dataclass
class Backup:
    path: str
    secrets: bool
    files: int = 0
    bytes: int = 0
    left_out: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    pruned: list[str] = field(default_factory=list)


def back_up(
    home: Home, place: Path | None, keys: Collection[str], now: float, *, secrets: bool, keep: int | None = None
) -> Backup:
    """`place` is the archive, or a folder to put it in. By default that is NAME-backups, beside the home.
    Archives with and without the keys are counted apart for `keep`, so that a job never deletes a person's copy."""
    root = home.root.resolve()
    if not home.database.exists() and not value_files(home):
        raise UsageError(f"There is no home at {home.root}.", "Check --home.")
    home = replace(home, read_only=home.write_obstacle())
    place, prefix = place or root.with_name(f"{root.name}-backups"), f"{tag_of(home)}-"
    in_folder = place.is_dir() or not place.suffix or place.name == f"{root.name}-backups"
    ending = "Z-with-secrets.tar.gz" if secrets else "Z.tar.gz"
    path = place / f"{prefix}{datetime.fromtimestamp(now, UTC):%Y%m%dT%H%M%S}{ending}" if in_folder else place
    if path.resolve().is_relative_to(root):
        raise UsageError(f"{place} is inside the home, and would be lost with it.", "Name a place outside it.")
    if path.exists():
        raise UsageError(f"{path} exists, and a backup replaces nothing.", "Name a new file, or a folder.")
    if keep and not in_folder:
        raise UsageError("--keep needs a folder of backups, not one file.", "Name a folder.")
    report = Backup(str(path), secrets)
    try:
        _write(home, path, keys, now, report)
    except (OSError, sqlite3.OperationalError) as error:
        cause = f"No backup was made in {path.parent}: {error}."
        raise AgentError(cause, "If that disk is full or read-only, name a folder on another.") from error
    if keep:
        earlier = sorted(set(path.parent.glob(f"{prefix}*{ending}")) - {path}, reverse=True)
        for old in earlier[keep - 1 :]:
            old.unlink()
            report.pruned.append(str(old))
    return report


def _write(home: Home, path: Path, keys: Collection[str], now: float, report: Backup) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
        partial = Path(folder) / "archive"
        partial.touch(mode=0o600)
        with partial.open("wb") as file:
            with tarfile.open(fileobj=file, mode="w:gz", compresslevel=3) as tar:
                manifest = json.dumps({"format": FORMAT, "made": iso(now), "secrets": report.secrets}).encode()
                member = tarfile.TarInfo(MANIFEST)
                member.size, member.mtime = len(manifest), int(now)
                tar.addfile(member, io.BytesIO(manifest))
                _Packer(home, tar, () if report.secrets else keys, report).pack(Path(folder))
            file.flush()
            os.fsync(file.fileno())
        report.bytes = partial.replace(path).stat().st_size


@dataclass
class _Packer:
    home: Home
    tar: tarfile.TarFile
    keys: Collection[str]
    report: Backup

    def pack(self, scratch: Path) -> None:
        home, copy = self.home, scratch / "agent.db"
        values, lengths = _freeze(home, copy)
        if copy.exists():
            self._add(home.database, copy, vital=True)
        for path, data in values.items():
            (scratch / "value").write_bytes(data)
            self._add(path, scratch / "value", vital=True)
        for path, length in lengths.items():
            self._add(path, path, length, vital=True)
        for path in self._walk(home.root, ()):
            if path in values or _is_chained(home, path):
                continue
            with suppress(FileNotFoundError):  # a snapshot or a call log that was pruned meanwhile
                if self.report.secrets or path not in (home.config, home.root / ".env"):
                    self._add(path, path)
                else:
                    self._add_settings(path, scratch / "settings")

    def _walk(self, folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
        """Links are followed, since a person may keep values or logs elsewhere."""
        if folder.resolve() in above:
            return
        for path in sorted(folder.iterdir()):
            name = str(path.relative_to(self.home.root))
            settings = path in (self.home.config, self.home.root / ".env")
            if _TRANSIENT.fullmatch(name):
                continue
            if not self.report.secrets and not settings and _MAY_HOLD_KEYS.fullmatch(name):
                self.report.left_out.append(name)
            elif path.is_dir():
                with suppress(FileNotFoundError):
                    yield from self._walk(path, (*above, folder.resolve()))
            elif path.is_file():
                yield path
            elif path.is_symlink():
                self.report.warnings.append(f"{name} links to {path.readlink()}, which is not there to be saved.")

    def _add_settings(self, path: Path, spare: Path) -> None:
        try:
            spare.write_bytes(keyless_settings(path))
        except UsageError as error:
            self.report.warnings.append(f"{error.cause} It may hold a key, so it was left out.")
            return
        if spare.read_bytes() != path.read_bytes():
            self.report.left_out.append(f"the keys in {path.name}")
        self._add(path, spare)

    def _add(self, path: Path, source: Path, length: int | None = None, *, vital: bool = False) -> None:
        member = tarfile.TarInfo(str(path.relative_to(self.home.root)))
        if _holds(source, self.keys):
            if not vital:
                self.report.left_out.append(member.name)
                return
            self.report.warnings.append(f"{member.name} holds a key and cannot be left out. Keep this backup private.")
        with source.open("rb") as file:
            member.size = os.fstat(file.fileno()).st_size if length is None else length
            member.mode, member.mtime = 0o600, (path if path.exists() else source).stat().st_mtime
            self.tar.addfile(member, file)
        self.report.files += 1


def _freeze(home: Home, copy: Path) -> tuple[dict[Path, bytes], dict[Path, int]]:
    """Copy the database, and return the values and the logs' lengths of the same moment. What a restore then
    finds is what a kill at that moment would have left. A session waits only while the moment is fixed."""
    if home.read_only and home.database.exists():
        db = connect_to_read(home.database)
    else:
        db = sqlite3.connect(home.database if home.database.exists() else ":memory:", timeout=60)
    with closing(db):
        appending = nullcontext() if home.read_only else FileLock(home.logs / ".append.lock", mode=0o600)
        with exclusive(home, "gate", wait=60), appending:
            db.execute("BEGIN")
            db.execute("SELECT count(*) FROM sqlite_master").fetchone()  # from its first read, a transaction's view
            lengths = {path: path.stat().st_size for path in home.logs.glob("*") if _is_chained(home, path)}
            values = {path: path.read_bytes() for path in value_files(home)}
        if home.database.exists():
            with closing(sqlite3.connect(copy)) as target:
                db.backup(target)
                if damage := damage_in(target):
                    cure = "No backup was made. Run `contemplative-agent rebuild` first, or copy the whole folder."
                    raise AgentError(f"agent.db is damaged ({damage}).", cure)
    return values, lengths


def _is_chained(home: Home, path: Path) -> bool:
    """An episode file, the audit log or the ledger, which must agree with the database."""
    return bool(_CHAINED.fullmatch(str(path.relative_to(home.root))))


def _holds(path: Path, keys: Collection[str]) -> bool:
    if not keys or not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return any(data.find(key.encode(code, "replace")) >= 0 for key in keys for code in ("utf-8", "utf-16-le"))


def damage_in(db: sqlite3.Connection, *, thorough: bool = False) -> str | None:
    verdict = str(db.execute(f"PRAGMA {'integrity' if thorough else 'quick'}_check(1)").fetchone()[0])
    return None if verdict == "ok" else " ".join(verdict.split())
