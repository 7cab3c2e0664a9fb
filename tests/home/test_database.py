"""The format of agent.db, and what happens when it is not as expected."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from contemplative_agent.home.database import Database
from contemplative_agent.home.migrations import MIGRATIONS

STEPS = (
    "CREATE TABLE steps (name TEXT); INSERT INTO steps VALUES ('one')",
    "INSERT INTO steps VALUES ('two')",
    "INSERT INTO steps VALUES ('three')",
)


def opened(path, steps):
    with closing(Database(path, steps)) as db:
        return db.version, db.column("SELECT name FROM steps ORDER BY rowid")


def test_a_new_home_carries_the_format_version(agent):
    with closing(sqlite3.connect(agent.home / "agent.db")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (len(MIGRATIONS),)
        assert db.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_each_step_runs_once_and_in_order(tmp_path):
    assert opened(tmp_path / "db", STEPS[:1]) == (1, ["one"])
    for _ in range(2):
        assert opened(tmp_path / "db", STEPS) == (3, ["one", "two", "three"])


def test_programs_that_start_together_migrate_once(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: opened(tmp_path / "db", STEPS), range(4)))
    assert results == [(3, ["one", "two", "three"])] * 4


def test_a_step_that_fails_leaves_nothing_of_itself(tmp_path):
    with pytest.raises(sqlite3.OperationalError):
        Database(tmp_path / "db", (STEPS[0], f"{STEPS[1]}; DROP TABLE absent"))
    assert opened(tmp_path / "db", STEPS[:1]) == (1, ["one"])
    assert opened(tmp_path / "db", STEPS) == (3, ["one", "two", "three"])


def test_an_inner_transaction_falls_with_the_outer_one(tmp_path):
    with closing(Database(tmp_path / "db")) as db:
        db.put("kept", [1])
        with pytest.raises(KeyboardInterrupt), db.transaction():
            with db.transaction():
                db.put("kept", [2])
            raise KeyboardInterrupt
        assert db.get("kept") == [1]


def test_a_newer_format_is_refused_and_left_alone(agent):
    path = agent.home / "agent.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version=999")
    before = path.read_bytes()

    error = agent("status", code=1).err
    assert "has format 999" in error
    assert "Upgrade" in error
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda data: b"not a database" * 100, id="replaced"),
        pytest.param(lambda data: data[: len(data) // 2], id="cut"),
        pytest.param(lambda data: data[:4096] + b"\xff" * (len(data) - 4096), id="overwritten"),
    ],
)
def test_a_corrupt_database_stops_every_command_and_is_kept(agent, damage):
    path = agent.home / "agent.db"
    path.write_bytes(damaged := damage(path.read_bytes()))
    agent.add_posts(1)

    for command in (["init"], ["status"], ["distill"], ["run", "--auto", "--once"]):
        error = agent(*command, code=1).err
        assert "agent.db" in error
        assert "backup" in error
    assert path.read_bytes() == damaged
    assert not agent.sandbox.requests
