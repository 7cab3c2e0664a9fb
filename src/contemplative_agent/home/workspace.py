"""An open home: what nearly every part of the program is handed."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from contemplative_agent.home.clock import Clock
from contemplative_agent.home.database import Database, State
from contemplative_agent.home.files import (
    UnreadableFile,
    any_case,
    digest,
    markdown_files,
    names_in,
    read_bytes,
    write_atomic,
)
from contemplative_agent.home.logged_database import LoggedDatabase
from contemplative_agent.home.logs import AuditLog, CallLog, prune_logs
from contemplative_agent.home.paths import Home, packaged
from contemplative_agent.home.settings import Settings

if TYPE_CHECKING:
    from contemplative_agent.home.steering import Steering, SteeringReader

Say = Callable[[str], None]

INSTALLED_DEFAULTS: State[dict[str, str]] = State("defaults", dict[str, str], {})
"""The hash of each packaged prompt, view, probe and file of dilemmas as it was copied into the home."""


def new_id(prefix: str) -> str:
    return f"{prefix}-{secrets.token_hex(5)}"


class Records(Protocol):
    """The part of a workspace that the gate needs. The assistant has one for its skills, without a social home."""

    @property
    def home(self) -> Home: ...
    @property
    def db(self) -> Database: ...
    @property
    def clock(self) -> Clock: ...
    @property
    def audit(self) -> AuditLog: ...


@dataclass(frozen=True)
class Workspace:
    home: Home
    settings: Settings
    db: Database
    clock: Clock
    run_id: str
    calls: CallLog
    audit: AuditLog
    say: Say
    """Shows one line of progress. It may end up in a log, so it is never given outside text."""

    def steering(self) -> "Steering":
        """The owner's pause, mutes and suggestions as they stand now."""
        return self._read_steering()

    @cached_property
    def _read_steering(self) -> "SteeringReader":
        from contemplative_agent.home.steering import SteeringReader

        return SteeringReader(self.home.logs / "audit.jsonl")


@contextmanager
def open_workspace(
    home: Home, settings: Settings, clock: Clock, say: Say = lambda line: None, *, verbose: bool = False
) -> Iterator[Workspace]:
    if not home.read_only:
        home.create()
        prune_logs(home, clock.now(), settings.call_log_days)
    run_id = new_id("run")
    with closing(LoggedDatabase(home.database, home.logs, clock, copy=bool(home.read_only))) as db:
        if not home.read_only:
            install_defaults(home, db, packaged())
        calls = CallLog(home, clock, run_id, say if verbose else None)
        yield Workspace(home, settings, db, clock, run_id, calls, AuditLog(home, clock, run_id, db), say)


def install_defaults(home: Home, db: Database, package: Path) -> None:
    """Copy what is missing and renew what is unedited."""
    known = INSTALLED_DEFAULTS.get(db)
    installed = dict(known)
    for folder in ("prompts", "views", "probes", "probes/everyday", "dilemmas"):
        present = set(names_in(home.root / folder)) if os.access(home.root / folder, os.R_OK | os.X_OK) else set()
        for source in markdown_files(package / folder):
            name, default = f"{folder}/{source.name}", source.read_bytes()
            if source.name in present and known.get(name) == digest(default):
                continue  # edited or not, there is nothing to renew
            target = any_case(home.root / name)
            try:
                current = read_bytes(target) if os.path.lexists(target) else None
            except UnreadableFile:
                continue  # refused by whatever needs it
            if current is None or current == default or digest(current) == known.get(name):
                if current != default:
                    write_atomic(target, default)
                installed[name] = digest(default)
    if installed != known:
        INSTALLED_DEFAULTS.put(db, installed)
