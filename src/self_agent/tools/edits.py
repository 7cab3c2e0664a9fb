"""What a conversation has read and changed, so that it overwrites nothing unseen and its edits can be taken back.

Each step is appended to a journal beside the conversation's log, so both hold after a resume.
"""

import base64
import stat
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from contemplative_agent.home.files import digest, write_atomic
from contemplative_agent.home.journal import append_line, read_records


@dataclass(frozen=True)
class SeenFile:
    digest: str
    encoding: str = ""
    unread_from: int = 0
    """The first line that the model has not been shown as it is, or 0."""


@dataclass
class EditedFile:
    before: bytes | None
    after: str
    """The digest of what was last written."""
    new_folders: int


@dataclass
class TurnEffects:
    said: str = ""
    files: dict[Path, EditedFile] = field(default_factory=dict)
    commands: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Undone:
    said: str
    restored: list[Path]
    removed: list[Path]
    left: list[Path]
    """They have changed since the edit."""
    commands: list[str]


def replace_file(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()  # a new file gets the user's usual mode
    mode = stat.S_IMODE(path.stat().st_mode)
    write_atomic(path, data)
    path.chmod(mode)


class EditJournal:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self.seen: dict[Path, SeenFile] = {}
        self._turns: dict[int, TurnEffects] = {}
        self._turn, self._said = 0, ""
        for record in read_records(path) if path.exists() else ():
            with suppress(KeyError, TypeError, ValueError):  # a damaged line costs one reading or one undo
                self._apply(record)

    def begin_turn(self, number: int, said: str) -> None:
        self._turn, self._said = number, said

    def _apply(self, record: dict[str, Any]) -> None:
        if record["type"] == "seen":
            self.seen[Path(record["path"])] = SeenFile(**record["file"])
        elif record["type"] == "undone":
            del self._turns[record["turn"]]
        elif record["type"] == "command":
            self._effects(record).commands.append(record["command"])
        elif record["type"] == "edit":
            files, path = self._effects(record).files, Path(record["path"])
            if path not in files:
                before = None if record["before"] is None else base64.b64decode(record["before"])
                files[path] = EditedFile(before, "", record["new_folders"])
            files[path].after = record["after"]

    def _effects(self, record: dict[str, Any]) -> TurnEffects:
        return self._turns.setdefault(int(record["turn"]), TurnEffects(record["said"]))

    def _add(self, kind: str, **fields: object) -> None:
        record = {"type": kind, "turn": self._turn, "said": self._said[:200], **fields}
        with self._lock:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            append_line(self._path, record, durable=kind == "edit", escaped=True)
            self._apply(record)

    def saw(self, path: Path, file: SeenFile) -> None:
        if self.seen.get(path) != file:
            self._add("seen", path=str(path), file=vars(file))

    def ran(self, command: str) -> None:
        self._add("command", command=command)

    def write(self, path: Path, before: bytes | None, after: bytes) -> None:
        """The earlier text is on disk before the file changes."""
        fields: dict[str, object] = {}
        if path not in self._turns.get(self._turn, TurnEffects()).files:
            fields["before"] = None if before is None else base64.b64encode(before).decode()
            fields["new_folders"] = sum(not folder.exists() for folder in path.parents)
        self._add("edit", path=str(path), after=digest(after), **fields)
        replace_file(path, after)

    def undo(self) -> Undone | None:
        """Takes back the latest turn that edited or ran anything, and has not been taken back."""
        if not self._turns:
            return None
        turn = self._turns[number := max(self._turns)]
        done = Undone(turn.said, [], [], [], turn.commands)
        for path, edit in reversed(turn.files.items()):
            now = path.read_bytes() if path.is_file() else None
            if now == edit.before:
                continue
            if now is None or digest(now) != edit.after or path.resolve() != path:
                done.left.append(path)
            elif edit.before is None:
                path.unlink()
                with suppress(OSError):  # something else is in it
                    for folder in path.parents[: edit.new_folders]:
                        folder.rmdir()
                done.removed.append(path)
            else:
                replace_file(path, edit.before)
                done.restored.append(path)
        self._add("undone", turn=number)
        return done
