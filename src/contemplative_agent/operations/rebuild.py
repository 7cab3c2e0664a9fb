"""`rebuild`: make `agent.db` agree with the logs, whatever state it is in."""

import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass

from contemplative_agent.home.clock import Clock, day_of
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.logged_database import CAUGHT_UP, LoggedDatabase
from contemplative_agent.home.paths import Home
from contemplative_agent.home.workspace import Workspace, new_id
from contemplative_agent.memory.distilled import DistilledEpisodes
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.memory.exchanges import exchanges_of
from contemplative_agent.memory.forgotten import Forgotten
from contemplative_agent.memory.patterns import PatternStore
from contemplative_agent.opening import no_home
from contemplative_agent.operations.backup import damage_in
from contemplative_agent.social.outbox import Outbox
from contemplative_agent.values.gate import Gate, proposal_states

_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


@dataclass(frozen=True)
class Rebuilt:
    moved_aside: str | None
    """The database that was damaged."""
    mended: int
    """Rows that were not as the ledger has them."""
    published: int
    proposals: int
    changes: int
    pins: int
    forgettings: int
    patterns: int
    undistilled: int
    """Episodes whose patterns only `distill` can bring."""


def rebuild(home: Home, clock: Clock, open_home: Callable[[], AbstractContextManager[Workspace]]) -> Rebuilt:
    """What the logs do not hold, such as patterns, stays if the database is sound."""
    if not home.logs.is_dir() and not home.database.exists():
        raise no_home(home)
    home.create()
    with exclusive(home, "run"), exclusive(home, "distill"):
        aside = _move_aside(home, clock) if _is_damaged(home) else None
        with closing(LoggedDatabase(home.database, home.logs, clock)) as db:
            done = CAUGHT_UP.get(db)
            mended = 0 if done and done.found == "missing" else db.compare_whole()
            with db.transaction():
                Forgotten(db).settle()
    with open_home() as workspace:
        gate = Gate(workspace)
        return Rebuilt(
            moved_aside=aside,
            mended=mended,
            published=Outbox(workspace).count("published"),
            proposals=len(proposal_states(workspace.db)),
            changes=len(gate.history.changes()),
            pins=len(gate.pins.all()),
            forgettings=len(Forgotten(workspace.db).all),
            patterns=PatternStore(workspace.db).live_count(),
            undistilled=_undistilled(workspace),
        )


def _is_damaged(home: Home) -> bool:
    if not home.database.exists():
        return False
    try:
        with closing(sqlite3.connect(home.database, timeout=60)) as connection:
            return bool(damage_in(connection, thorough=True))
    except sqlite3.DatabaseError as error:
        if not error.sqlite_errorname.startswith(_DAMAGE):  # a full disk, for one, says nothing against the file
            raise
        return True


def _move_aside(home: Home, clock: Clock) -> str:
    aside = home.root / new_id(f"agent.db.damaged-{day_of(clock.now())}")
    for ending in ("-shm", "-wal", ""):
        if (path := home.root / f"agent.db{ending}").exists():
            path.rename(f"{aside}{ending}")
    return str(aside)


def _undistilled(workspace: Workspace) -> int:
    log, distilled, forgotten = EpisodeLog(workspace), DistilledEpisodes(workspace.db), Forgotten(workspace.db)
    return sum(
        not distilled.outcome(exchange.id)[0]
        and not forgotten.covers(exchange.id, (s.author for s in exchange.sources))
        for path in log.files()
        for exchange in exchanges_of(log.read([path]))
    )
