"""Unpacking a backup into a home. Nothing of the home changes until the whole archive has proved sound."""

import errno
import gzip
import json
import os
import shutil
import sqlite3
import tarfile
import zlib
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from contemplative_agent.home.clock import Clock, day_of, iso, parse_time
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.ledger import LEDGER
from contemplative_agent.home.locks import is_running
from contemplative_agent.home.logged_database import LoggedDatabase
from contemplative_agent.home.paths import Home
from contemplative_agent.home.restoring import fresh_home, put_in_place
from contemplative_agent.home.schedule import FOLDER
from contemplative_agent.home.secrets import variables_in
from contemplative_agent.home.text import one_line
from contemplative_agent.home.workspace import new_id
from contemplative_agent.operations.backup import FORMAT, MANIFEST, damage_in
from contemplative_agent.social.account_health import HEALTH_STATE
from contemplative_agent.social.pacing import PACING_STATE
from contemplative_agent.social.restore_guard import mark_restored

MAX_FILES = 500_000
_MAX_HEADER_BYTES = 1 << 16
_SPARE_BYTES = 64 << 20
_NO_ARCHIVE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError)
_UNSOUND = (*_NO_ARCHIVE, ValueError, OverflowError, RecursionError, sqlite3.DatabaseError)


@dataclass(frozen=True)
class Restored:
    home: str
    made: str
    files: int
    has_key: bool
    drafts_held: int
    moved_aside: str | None


def restore(archive: Path, home: Home, clock: Clock, *, replace: bool = False) -> Restored:
    root, aside = home.root.resolve(), None
    if not archive.is_file():
        raise UsageError(f"There is no file {archive}.", "Name an archive that `backup` wrote.")
    _check_vacant(home, replace)
    with fresh_home(home) as fresh:
        try:
            made, files = _unpack(archive, fresh.root)
            with closing(LoggedDatabase(fresh.database, fresh.logs, clock)) as db:
                if damage := damage_in(db.connection):
                    raise sqlite3.DatabaseError(damage)
                with suppress(AgentError, OSError):  # what the replaced home cannot tell, the platform is asked
                    db.take_over(home.logs / LEDGER, (*HEALTH_STATE, *PACING_STATE))
                held = mark_restored(db, clock.now())
        except _UNSOUND as error:
            cause = f"{archive} is damaged, or is not a backup: {one_line(str(error), 120)}."
            raise UsageError(cause, "Nothing was restored. Try another copy.") from error
        os.sync()
        if _check_vacant(home, replace):
            if (root / FOLDER).is_dir():  # the scheduler's entries go on serving this path
                shutil.copytree(root / FOLDER, fresh.root / FOLDER)
            aside = root.with_name(new_id(f"{root.name}-replaced-{day_of(clock.now())}"))
        put_in_place(fresh, home, aside)
    has_key = home.credentials.exists() or "MOLTBOOK_API_KEY" in variables_in(root / ".env")
    return Restored(str(root), made, files, has_key, held, str(aside) if aside else None)


def _check_vacant(home: Home, replace: bool) -> bool:
    """Whether something must be moved aside."""
    if not home.root.exists() or not any(home.root.iterdir()):
        return False
    if not replace:
        raise UsageError(f"{home.root} is not empty.", "Name a new --home, or add --replace to move this one aside.")
    if not any(path.exists() for path in (home.database, home.identity, home.config)):
        raise UsageError(f"{home.root} is not an agent's home, so it is not moved.", "Name a new --home.")
    for lock in home.root.glob(".*.lock"):
        if is_running(home, job := lock.stem[1:]):
            raise AgentError(f"`{job}` is running in {home.root}.", "Wait for it to end.", reason="locked")
    return True


def _unpack(archive: Path, folder: Path) -> tuple[str, int]:
    room, files = shutil.disk_usage(folder).free - _SPARE_BYTES, 0
    with _BoundedGzip(archive) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
        stream.allowance = None  # opening it has read the first header
        made = _read_manifest(tar)
        while member := stream.next_header(tar):
            path = _place(member, folder)
            room, files = room - member.size, files + 1
            if room < 0 or files > MAX_FILES:
                cause = f"{archive} holds more than fits on this disk, or over {MAX_FILES:,} files."
                raise AgentError(cause, "Nothing was restored. Free some space.")
            source = tar.extractfile(member)
            assert source
            with path.open("wb") as file:
                shutil.copyfileobj(source, file)
            os.utime(path, (member.mtime, member.mtime))
        while stream.read(_MAX_HEADER_BYTES):  # gzip's checksum comes last
            pass
    return made, files


class _BoundedGzip(gzip.GzipFile):
    """`tarfile` reads an extended header whole, whatever size it claims. Contents are only ever read in pieces."""

    allowance: int | None = _MAX_HEADER_BYTES

    def next_header(self, tar: tarfile.TarFile) -> tarfile.TarInfo | None:
        self.allowance = _MAX_HEADER_BYTES
        member = tar.next()
        self.allowance = None
        return member

    def read(self, size: int | None = -1) -> bytes:
        if self.allowance is not None:
            if size is None or not 0 <= size <= self.allowance:
                raise tarfile.ReadError("a header is too large")
            self.allowance -= size
        return super().read(size)


def _read_manifest(tar: tarfile.TarFile) -> str:
    """When the backup was made."""
    first = tar.next()
    file = tar.extractfile(first) if first and first.isfile() and first.name == MANIFEST and first.size < 4096 else None
    manifest = json.load(file) if file else None
    if not isinstance(manifest, dict) or (made := parse_time(manifest.get("made"))) is None:
        raise tarfile.ReadError(f"it does not begin with {MANIFEST}")
    if manifest.get("format") != FORMAT:
        raise UsageError("This backup has a format that this program does not know.", "Upgrade contemplative-agent.")
    return iso(made)


def _place(member: tarfile.TarInfo, folder: Path) -> Path:
    """A new, empty, private file for it. A backup holds only plain files, each once, and all inside the home."""
    name = PurePosixPath(member.name)
    inside = name.parts and not name.is_absolute() and ".." not in name.parts and name.parts[0] != FOLDER
    if inside and member.isreg() and not member.issparse():
        try:
            for parent in reversed(name.parents):
                (folder / parent).mkdir(mode=0o700, exist_ok=True)
            (folder / name).touch(mode=0o600, exist_ok=False)
            return folder / name
        except OSError as error:
            if error.errno not in (errno.EEXIST, errno.ENOTDIR, errno.ENAMETOOLONG):
                raise
    raise tarfile.ReadError(f"{one_line(member.name, 50)} is a link, a repeat, or no plain file inside the home")
