"""An open home: what nearly every part of the program is handed."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from contemplative_agent.home.clock import Clock
from contemplative_agent.home.database import Database
from contemplative_agent.home.defaults import install_defaults
from contemplative_agent.home.logs import AuditLog, CallLog, prune_logs
from contemplative_agent.home.paths import Home, packaged
from contemplative_agent.home.settings import Settings

Say = Callable[[str], None]


def new_id(prefix: str) -> str:
    return f"{prefix}-{secrets.token_hex(5)}"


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


@contextmanager
def open_workspace(
    home: Home, settings: Settings, clock: Clock, say: Say = lambda line: None, *, verbose: bool = False
) -> Iterator[Workspace]:
    home.create()
    prune_logs(home, clock.now(), settings.call_log_days)
    run_id = new_id("run")
    with closing(Database(home.database)) as db:
        install_defaults(home, db, packaged())
        calls = CallLog(home, clock, run_id, say if verbose else None)
        yield Workspace(home, settings, db, clock, run_id, calls, AuditLog(home, clock, run_id, db), say)
