"""Every text that a value file has held, and the only code that writes one."""

import os
import re
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from contemplative_agent.home.database import Database
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest, read_bytes, write_atomic
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.workspace import Records, new_id
from contemplative_agent.values.folders import FOLDERS, survey, value_files

Contents = Mapping[str, bytes | None]
"""Paths within the home and their bytes; None for a file that is absent."""

MAX_KEPT_BYTES = 16 << 20  # more than a value may hold, so that an edit which made it too large can be reverted
_NUMBERS_A_SECOND = 10_000
_REVERT = "revert "  # with a change's id, the stored cause of its revert. Released homes and audit logs hold it
_VALUE_PATH = re.compile(rf"identity\.md|({'|'.join(FOLDERS)})/[^/\0]+\.md|skills/[^./\0][^/\0]*/skill\.md", re.I)


def is_value_path(path: str) -> bool:
    return bool(_VALUE_PATH.fullmatch(path))


def reverted_by(cause: str) -> str | None:
    """The id of the change that a stored cause takes back."""
    return cause.removeprefix(_REVERT) if cause.startswith(_REVERT) else None


@dataclass(frozen=True)
class Change:
    id: str
    at: float
    source: str
    """How it was decided: init, found, hand-edit, prompt, yes-flag, console or command."""
    cause: str
    """The proposal, the reverted change or the template."""
    before: Contents
    after: Contents

    @property
    def is_approval(self) -> bool:
        return self.cause.startswith("p-")

    @property
    def reverts(self) -> str | None:
        """The id of the change that it took back."""
        return reverted_by(self.cause)

    @property
    def renames(self) -> dict[str, str]:
        """The old path of a file that it only renamed, by the new one."""
        gone = {self.before[path]: path for path, data in self.after.items() if data is None}
        return {path: gone[data] for path, data in self.after.items() if data in gone and self.before[path] is None}

    @property
    def hashes(self) -> dict[str, str | None]:
        """Of the files as it left them, which is what the audit log holds."""
        return {path: None if data is None else digest(data) for path, data in self.after.items()}


class History:
    def __init__(self, workspace: Records) -> None:
        self._workspace = workspace
        self._db = workspace.db

    def current(self, path: str) -> bytes | None:
        """None only if the file is absent. One behind a broken link is not."""
        file = self._workspace.home.root / path
        nearest = next(place for place in (file, *file.parents) if os.path.lexists(place))
        absent = nearest != file and os.access(nearest, os.X_OK)
        return None if absent else read_bytes(file, MAX_KEPT_BYTES)

    def files(self) -> dict[str, bytes]:
        home = self._workspace.home
        return {str(path.relative_to(home.root)): read_bytes(path) for path in value_files(home)}

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Within this, history agrees with the files. What it records is written to them on the way out."""
        with exclusive(self._workspace.home, "gate", wait=30):
            self._apply()
            self._note_hand_edits()
            with self._db.transaction():
                yield
            self._apply()

    def catch_up(self) -> None:
        """Finish a change that a kill interrupted, and keep a copy of what was edited by hand."""
        if not self._workspace.home.read_only:
            with self.changing():
                pass
        elif not self._db.value("SELECT 1 FROM changes WHERE NOT applied"):
            self._note_hand_edits()

    def record(self, after: Contents, source: str, cause: str) -> str:
        """Call within `changing`."""
        return self._insert({path: self.current(path) for path in after}, after, source, cause, applied=False)

    def changes(self) -> list[Change]:
        """Newest first."""
        return [self._change(number) for number in self._db.column("SELECT number FROM changes ORDER BY 1 DESC")]

    def of_file(self, path: str) -> list[Change]:
        """The changes that touched a file, newest first."""
        numbers = self._db.column("SELECT change FROM change_files WHERE path = ? ORDER BY 1 DESC", path)
        return [self._change(number) for number in numbers]

    def founding(self, prefix: str) -> dict[str, bytes]:
        """The earliest recorded files whose paths begin with `prefix`."""
        rows = self._db.rows("SELECT change, path, after FROM change_files WHERE after IS NOT NULL ORDER BY 1, 2")
        rows = [row for row in rows if row["path"].lower().startswith(prefix.lower())]
        return {row["path"]: row["after"] for row in rows if row["change"] == rows[0]["change"]}

    def paths(self) -> list[str]:
        """Of every file that was ever a value, retired ones included."""
        return self._db.column("SELECT DISTINCT path FROM change_files ORDER BY path")

    def caused_by(self, proposal_id: str) -> str | None:
        """The id of the change that approving a proposal made."""
        change_id: str | None = self._db.value("SELECT id FROM changes WHERE cause = ?", proposal_id)
        return change_id

    def taken_back(self) -> dict[str, str]:
        """For each change that no longer stands, the revert that undid it. One of an earlier change does that too."""
        standing: dict[str, tuple[str, ...]] = {}
        before: dict[tuple[str, str], tuple[str, ...]] = {}
        undone_by: dict[str, str] = {}
        query = "SELECT id, cause, path FROM changes JOIN change_files ON change = number ORDER BY number"
        for change_id, cause, path in self._db.rows(query):
            kept = before[change_id, path] = standing.get(path, ())
            if reverted := reverted_by(cause):
                kept = before.get((reverted, path), ())
                undone_by |= dict.fromkeys(set(standing.get(path, ())) - set(kept), change_id)
            standing[path] = (*kept, change_id)
        stand = {change_id for changes in standing.values() for change_id in changes}
        return {change_id: revert for change_id, revert in undone_by.items() if change_id not in stand}

    def has(self, change_id: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM changes WHERE id = ?", change_id))

    def get(self, change_id: str) -> Change:
        if (number := self._db.value("SELECT number FROM changes WHERE id = ?", change_id)) is None:
            raise UsageError(f"There is no change {change_id}.", "`contemplative-agent history` lists them.")
        return self._change(number)

    def revert(self, change_id: str, source: str) -> str:
        """Restore the bytes from before a change. What they replace stays in history."""
        with self.changing():
            change = self.get(change_id)
            if change.source in ("found", "init"):
                raise UsageError(f"{change_id} is where those files begin, so it has no before.", "Edit them by hand.")
            if all(self.current(path) == data for path, data in change.before.items()):
                raise UsageError(f"The files are already as they were before {change_id}.", "Nothing was changed.")
            return self.record(change.before, source, _REVERT + change_id)

    def _change(self, number: int) -> Change:
        [row] = self._db.rows("SELECT id, at, source, cause FROM changes WHERE number = ?", number)
        files = self._db.rows("SELECT * FROM change_files WHERE change = ? ORDER BY path", number)
        before, after = ({file["path"]: file[side] for file in files} for side in ("before", "after"))
        return Change(**row, before=before, after=after)

    def _insert(self, before: Contents, after: Contents, source: str, cause: str, *, applied: bool) -> str:
        change_id = new_id("c")
        with self._db.transaction():
            # By the time and not counted, so that the histories of two copies of a home can be merged.
            now = self._workspace.clock.now()
            number = max(last_change_number(self._db), int(now) * _NUMBERS_A_SECOND) + 1 + secrets.randbelow(1000)
            self._db.run(
                "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)", number, change_id, now, source, cause, applied
            )
            for path, data in after.items():
                if not is_value_path(path):
                    raise UsageError(f"{path} is not a value file in this home.", "Nothing was changed.")
                self._db.run("INSERT INTO change_files VALUES (?, ?, ?, ?)", number, path, before[path], data)
        return change_id

    def _readable(self, paths: Iterable[str]) -> Contents:
        """A file that is too large or cannot be read stops only the commands that need its text."""
        found = {}
        for path in paths:
            with suppress(UsageError):
                found[path] = self.current(path)
        return found

    def _apply(self) -> None:
        """A change is committed before any file is touched, so whoever comes next can finish it."""
        for number in self._db.column("SELECT number FROM changes WHERE NOT applied ORDER BY number"):
            change = self._change(number)
            for path, data in change.after.items():
                if self._readable([path]) != {path: change.before[path]}:
                    continue  # written already, or edited by hand since the kill
                if data is None:
                    self._remove(path)
                else:
                    write_atomic(self._workspace.home.root / path, data)
            decision = "approved" if change.is_approval else "changed"
            audit = self._workspace.audit
            with self._db.transaction():
                audit.record(decision, change.source, change=change.id, cause=change.cause, files=change.hashes)
                self._db.run("UPDATE changes SET applied = 1 WHERE number = ?", number)

    def _remove(self, path: str) -> None:
        file = self._workspace.home.root / path
        file.unlink(missing_ok=True)
        if path.count("/") > 1:
            with suppress(OSError):  # a skill's own folder goes too, unless it holds more
                file.parent.rmdir()

    def _note_hand_edits(self) -> None:
        latest = self._db.rows("SELECT path, after, max(change) FROM change_files GROUP BY path")
        known = {row["path"]: row["after"] for row in latest}
        files = survey(self._workspace.home)
        paths = {file.path for file in files if file.state == "used"}
        # Where something is at fault, a file that is not found may only be out of reach or misnamed.
        unsure = {file.part for file in files if file.state == "fault"}
        gone = [path for path in known.keys() - paths if re.split("[/.]", path)[0].lower() not in unsure]
        now = {**dict.fromkeys(gone), **self._readable(sorted(paths))}
        if not known and now:
            self._insert(dict.fromkeys(now), now, "found", "", applied=True)
            return
        edited = [path for path in sorted(now) if known.get(path) != now[path]]
        lost = {known[path]: path for path in edited if now[path] is None}
        renamed = {lost.pop(now[path]): path for path in edited if known.get(path) is None and now[path] in lost}
        for path in edited:
            if path not in renamed.values():
                after = {name: now[name] for name in (path, renamed.get(path, path))}
                self._insert({name: known.get(name) for name in after}, after, "hand-edit", "", applied=True)


def last_change_number(db: Database) -> int:
    return int(db.value("SELECT coalesce(max(number), 0) FROM changes"))


def drop_changes_after(db: Database, number: int) -> None:
    """For winding back a copy of the database."""
    db.run("DELETE FROM change_files WHERE change > ?", number)
    db.run("DELETE FROM changes WHERE number > ?", number)
