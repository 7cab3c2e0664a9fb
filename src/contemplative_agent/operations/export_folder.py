"""The folder that `export` keeps up to date, in which only what an export wrote is ever replaced or removed."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import read_json, write_atomic
from contemplative_agent.home.journal import MAX_LOG_BYTES
from contemplative_agent.home.paths import Home

_LIST = ".exported.json"
_STAGING = ".exporting"
_ANY = "any"  # the first release listed names without hashes


class ExportFolder:
    """`offer` each file, then `finish`. Until then nothing changes, and after a kill the next export carries on."""

    def __init__(self, root: Path) -> None:
        if root.is_file() or Home(root).database.exists() or Home(root).credentials.exists():
            raise UsageError(f"{root} is a file, or another agent's home.", "Name a new folder.")
        self.root = root
        self.left_alone: dict[str, str] = {}
        """The files there that are not brought up to date, each with the reason."""
        self._is_repository = any((root / name).exists() for name in (_LIST, "knowledge.json", ".git"))
        self._earlier = self._read_list()
        self._hashes: dict[str, str] = {}
        self._staged: dict[str, Path] = {}
        self._kept: set[str] = set()
        self.discard()
        (root / _STAGING).mkdir(mode=0o700, parents=True)

    def _read_list(self) -> dict[str, list[str]]:
        """The hashes that each file may have as an export left it."""
        path = self.root / _LIST
        if path.is_symlink():
            raise UsageError(f"{path} is a link.", "Remove it, or name a new folder.")
        listed = read_json(path, MAX_LOG_BYTES) if path.exists() else {}
        if isinstance(listed, list):
            listed = {name: [_ANY] for name in listed if isinstance(name, str)}
        if not isinstance(listed, dict) or not all(isinstance(hashes, list) for hashes in listed.values()):
            raise UsageError(f"{path} is not a list that an export wrote.", "Remove it, or name a new folder.")
        for name in listed:
            if Path(name).is_absolute() or ".." in Path(name).parts or "\0" in name:
                raise UsageError(f"{self.root / name} leads out of {self.root}.", f"Remove it from {path}.")
        return listed

    def offer(self, name: str, chunks: Iterable[str], is_copy: Callable[[Path], bool]) -> None:
        """`is_copy` tells whether a file of that name is a mere copy, such as 2.x made, of what the home has."""
        if obstacle := self._obstacle(name):
            self.leave(name, obstacle)
            return
        target, staged, hashed = self.root / name, self.root / _STAGING / str(len(self._staged)), hashlib.sha256()
        with os.fdopen(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            for chunk in chunks:
                file.write(data := chunk.encode(errors="replace"))
                hashed.update(data)
            present = _hash(target) if target.exists() else None
            if present and present != hashed.hexdigest() and not self._wrote(name, present) and not is_copy(target):
                if not self._is_repository:  # more likely the wrong folder
                    raise UsageError(f"{target} exists, and no export wrote it.", "Move it away, or name a new folder.")
                self.leave(name, "was changed there" if name in self._earlier else "was not written by an export")
                return
            self._hashes[name] = hashed.hexdigest()
            if present != self._hashes[name]:
                file.flush()
                os.fsync(file.fileno())
                self._staged[name] = staged

    def has_foreign_copy(self, name: str, source: Path) -> bool:
        """Whether someone else put this very file there."""
        target = self.root / name
        return (
            name not in self._earlier
            and target.is_file()
            and os.access(source, os.R_OK)
            and _hash(target) == _hash(source)
        )

    def note_stale(self, name: str) -> None:
        """For a file that the home once had."""
        if name not in self._earlier and (self.root / name).exists():
            self.left_alone[name] = "is no longer in the home, but was not written by an export"

    def leave(self, name: str, reason: str = "") -> None:
        """What is there under this name, or in this folder, stays as it is."""
        self._kept.add(name)
        if reason:
            self.left_alone[name] = reason

    def _obstacle(self, name: str) -> str:
        path = self.root
        for part in Path(name).parts:
            if path.is_file():
                return "has a file in the place of its folder"
            if (path := path / part).is_symlink():
                return "is a link there, or lies behind one"
        return "is not a plain file there" if path.exists() and not path.is_file() else ""

    def _wrote(self, name: str, present: str) -> bool:
        return any(known in (present, _ANY) for known in self._earlier.get(name, ()))

    def finish(self) -> tuple[list[str], list[str], list[str]]:
        """Returns the files of the export, those of them that were written now, and those that were removed."""
        stays = {n: known for n, known in self._earlier.items() if self._kept & {n, *map(str, Path(n).parents)}}
        gone = []
        for name in sorted(self._earlier.keys() - self._hashes.keys() - stays.keys()):
            if not self._obstacle(name) and (self.root / name).exists():
                if self._wrote(name, _hash(self.root / name)):
                    gone.append(name)
                else:
                    self.left_alone[name] = "is no longer in the home, but was changed there"
        either = {name: [*self._earlier.get(name, ()), hashed] for name, hashed in self._hashes.items()}
        self._write_list(self._earlier | either)  # in case of a kill
        for name in gone:
            (self.root / name).unlink()
        for name, staged in self._staged.items():
            (self.root / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            staged.replace(self.root / name)
        self._write_list(stays | {name: [hashed] for name, hashed in self._hashes.items()})
        return sorted(self._hashes), sorted(self._staged), gone

    def discard(self) -> None:
        shutil.rmtree(self.root / _STAGING, ignore_errors=True)

    def _write_list(self, listed: dict[str, list[str]]) -> None:
        write_atomic(self.root / _LIST, json.dumps(listed, indent=1, sort_keys=True).encode())


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
