"""`fork`: a copy of a home that has its memory and values, and neither its key nor its unsent work."""

import os
import re
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from contemplative_agent.experiments.homes import FORKED, ExperimentHomes
from contemplative_agent.home.binding import ORIGIN, THROWAWAY, make_throwaway, throwaway_marks
from contemplative_agent.home.clock import Clock
from contemplative_agent.home.database import Database
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import write_atomic
from contemplative_agent.home.journal import LAST_HASH
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.logged_database import LoggedDatabase
from contemplative_agent.home.paths import Home, packaged
from contemplative_agent.home.secrets import held_keys, keyless_settings
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.patterns import rebuild_word_index
from contemplative_agent.social.account_health import HEALTH_STATE
from contemplative_agent.social.counts import LAST_SESSION
from contemplative_agent.social.outbox import UNSENT, UNSETTLED, Outbox
from contemplative_agent.social.pacing import PACING_STATE
from contemplative_agent.social.platform import LIMITS
from contemplative_agent.social.recorder import UNLOGGED
from contemplative_agent.social.restore_guard import RESTORE_STATE
from contemplative_agent.social.seen import leave_platform
from contemplative_agent.values.documents import load_values, value_files
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.init_home import TEMPLATE, template_named

# Only text is copied, since only text can be searched for a key. An archive might hold one.
_TEXT = re.compile(rf"(?i){THROWAWAY}|\.last_\w+|[^.].*\.(md|jsonl?|ya?ml|txt|csv|html|svg)")
_REMADE = re.compile(r"(?i)agent\.db(-\w+)?|logs/(ledger|job-).*|config\.yaml|\.env|(.*/)?\.[^/]*lock")
_SETTINGS_OR_KEY = re.compile(r"(?i)credentials.*(?<!\.md)|config\b.*\.ya?ml")
_COLUMNS = """SELECT t.name, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c
    WHERE t.type = 'table' AND c.type IN ('TEXT', 'BLOB') AND t.name NOT GLOB 'pattern_words*'"""
_ACCOUNT_STATE = (ORIGIN, LIMITS, LAST_SESSION, *HEALTH_STATE, *PACING_STATE, *RESTORE_STATE)


@dataclass
class Fork:
    home: str
    template: str | None
    throwaway: bool
    closed_drafts: int = 0
    left_out: list[str] = field(default_factory=list)
    redacted: list[str] = field(default_factory=list)


def fork(
    homes: ExperimentHomes, source: Home, target: Home, template: str | None = None, *, throwaway: bool = False
) -> Fork:
    """The copy appears whole or not at all. A `throwaway` one starts without the logs and the waiting proposals."""
    done = Fork(str(target.root), template_named(template) if template else None, throwaway)
    if target.root.is_relative_to(source.root):
        raise UsageError(f"{target.root} lies within {source.root}.", "Name a folder outside it.")
    if target.root.exists() and (not target.root.is_dir() or any(target.root.iterdir())):
        raise UsageError(f"{target.root} exists already.", "Name a new folder. Nothing was changed.")
    homes.settings(source)  # a mistake is reported under the name of the file that the person can mend
    load_values(source)  # or the copy would lack a value that is out of reach, and not know it
    keys = {key for key in held_keys(source, homes.environ, homes.cwd) if not key.isdigit()}
    target.root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.root.parent, prefix=".forking-") as folder:
        copy = Home(Path(folder) / "home")
        copy.create()
        for path in filter(Path.is_file, (source.config, source.root / ".env")):
            write_atomic(copy.root / path.name, keyless_settings(path, keys, unwanted="MOLTBOOK_HOME"))
        # While the gate is held, the value files agree with the history in the database.
        with exclusive(source, "gate", wait=30) if source.database.exists() else nullcontext():
            _copy_database(source, copy, keys, homes.clock, with_logs=not throwaway)  # first, since the logs only grow
            _copy_files(source, copy, keys, done, ("logs", "snapshots", "reports") if throwaway else ())
        with homes.open(copy, "learning" if throwaway else "session") as workspace:
            done.throwaway = throwaway or any(throwaway_marks(workspace))
            if done.throwaway:
                make_throwaway(workspace)
            done.closed_drafts = _detach(workspace, source)
            gate = Gate(workspace)
            if template or throwaway:
                for proposal in gate.in_state("waiting"):
                    gate.withdraw(proposal.id, "fork", "It was made for the home that this one was forked from.")
            if done.template:
                _replace_values(workspace, gate, done.template)
        copy.root.replace(target.root)
    return done


def _copy_database(source: Home, copy: Home, keys: set[str], clock: Clock, *, with_logs: bool) -> None:
    """Brought up to the source's ledger. The copy begins one of its own, from the rows without the keys."""
    copy.database.touch(mode=0o600)
    if source.database.is_file() and source.database.stat().st_size:
        with (
            closing(sqlite3.connect(source.database, timeout=60)) as old,
            closing(sqlite3.connect(copy.database)) as new,
        ):
            old.backup(new)  # one moment's state, even while a session writes
    with closing(LoggedDatabase(copy.database, source.logs, clock, writes_logs=False)) as db:
        db.leave_ledger()
    with closing(Database(copy.database)) as db:
        with db.transaction():
            if keys:
                _redact_database(db.connection, keys)
            if not with_logs:
                LAST_HASH.clear(db)
                UNLOGGED.clear(db)
        db.run("VACUUM")


def _redact_database(db: sqlite3.Connection, keys: set[str]) -> None:
    """A key that was once pasted into a value or a pattern is also in history, proposals and the word index."""
    db.create_function("hide", 1, lambda data: _redacted(keys, data) if data else data)
    for table, column, kind in db.execute(_COLUMNS).fetchall():
        old = f'CAST("{column}" AS BLOB)'
        update = f'UPDATE "{table}" SET "{column}" = CAST(hide({old}) AS {kind}) WHERE {old} != hide({old})'
        if db.execute(update).rowcount and table == "patterns":
            rebuild_word_index(db)


def _redacted(keys: set[str], data: bytes) -> bytes:
    for key in sorted(keys, key=len, reverse=True):
        for codec in ("utf-8", "utf-16-le", "utf-16-be"):
            data = data.replace(key.encode(codec, "replace"), "[redacted]".encode(codec))
    return data


def _copy_files(source: Home, copy: Home, keys: set[str], done: Fork, skipped: tuple[str, ...]) -> None:
    for path in list(_files(source.root)):
        name = path.relative_to(source.root)
        if name.parts[0] in skipped or _REMADE.fullmatch(str(name)):
            continue
        if not (path.is_file() and _TEXT.fullmatch(path.name)) or _SETTINGS_OR_KEY.fullmatch(path.name):
            done.left_out.append(str(name))
            continue
        stat, data, target = path.stat(), path.read_bytes(), copy.root / name
        if (clean := _redacted(keys, data)) != data:
            done.redacted.append(str(name))
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        target.touch(mode=0o600)
        target.write_bytes(clean)
        os.utime(target, ns=(stat.st_atime_ns, stat.st_mtime_ns))  # by which 2.x files count as imported
    for folder in ("constitution", "rules", "skills"):  # so that `init` does not refill one that was emptied
        if (source.root / folder).is_dir():
            (copy.root / folder).mkdir(mode=0o700, exist_ok=True)


def _files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Links are followed, so that nothing in the copy leads back to the source. A hidden folder is not entered."""
    for path in sorted(folder.iterdir()):
        hidden = path.name.startswith(".") and path.name != ".staged"
        if path.is_dir() and not hidden and path.resolve() not in above | {folder.resolve()}:
            yield from _files(path, above | {folder.resolve()})
        else:
            yield path


def _detach(workspace: Workspace, source: Home) -> int:
    """The copy has no account. What the source has yet to send or confirm stays the source's to finish."""
    db, outbox = workspace.db, Outbox(workspace)
    with db.transaction():
        unfinished = outbox.in_state(*UNSENT, *UNSETTLED)
        for entry in unfinished:
            outbox.update(entry, state="expired", reason="forked", challenge=None)
        for state in _ACCOUNT_STATE:
            state.clear(db)
        leave_platform(db)
        FORKED.put(db, str(source.root))
    workspace.audit.record("forked", "fork", home=str(source.root))
    return len(unfinished)


def _replace_values(workspace: Workspace, gate: Gate, template: str) -> None:
    folder = packaged("templates", template)
    new = {str(path.relative_to(folder)): path.read_bytes() for path in value_files(Home(folder))}
    new[workspace.home.identity.name] = new.pop("identity.md")
    with gate.history.changing():
        old = gate.history.files()
        if changed := {path: new.get(path) for path in old | new if old.get(path) != new.get(path)}:
            gate.history.record(changed, "fork", template)
        TEMPLATE.put(workspace.db, template)
