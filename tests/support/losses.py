"""What happens to `agent.db` in real homes, and the control in which nothing catches up with the logs."""

import shutil
import sqlite3
import tarfile
from contextlib import closing, contextmanager
from pathlib import Path
from unittest.mock import patch

from contemplative_agent.home.ledger import kept_tables
from contemplative_agent.home.logged_database import LoggedDatabase


def delete_database(agent):
    for path in agent.home.glob("agent.db*"):
        path.unlink()


def copy_database(agent, name="older.db"):
    copy = agent.home.with_name(name)
    copy.unlink(missing_ok=True)
    with closing(sqlite3.connect(agent.home / "agent.db")) as source, closing(sqlite3.connect(copy)) as target:
        source.backup(target)
    return copy


def put_database(agent, copy):
    delete_database(agent)
    shutil.copy(copy, agent.home / "agent.db")


def unpack_format_1(agent):
    """Give an agent that has no home the one that the first release wrote."""
    with tarfile.open(Path(__file__).parents[1] / "fixtures" / "format-1" / "homes.tar.gz") as archive:
        archive.extractall(agent.home.with_name("released"), filter="data")
    (agent.home.with_name("released") / "agent").rename(agent.home)
    return agent


def kept_rows(agent):
    """Read without opening the home, so that looking mends nothing."""
    with closing(sqlite3.connect(agent.home / "agent.db")) as db:
        return {name: sorted(table.rows(), key=repr) for name, table in kept_tables(db).items()}


@contextmanager
def no_catching_up():
    def go_on_as_it_is(db):
        db._note([db._position()[0]], db._size())

    with patch.object(LoggedDatabase, "_catch_up", go_on_as_it_is), patch("contemplative_agent.recovery.recover"):
        yield
