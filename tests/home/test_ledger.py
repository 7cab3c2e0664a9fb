"""Every table and every state is either rebuilt from the ledger, or declared lost."""

import ast
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contemplative_agent.home.clock import SystemClock
from contemplative_agent.home.ledger import LEDGER, LOST_STATE, LOST_TABLES, is_among
from contemplative_agent.home.logged_database import LoggedDatabase

SOURCE = Path(__file__).parents[2] / "src" / "contemplative_agent"
SAMPLES = {"TEXT": "é \x1b", "REAL": 0.1, "INTEGER": 7, "BLOB": b"\xff\x00"}


def opened(folder):
    return closing(LoggedDatabase(folder / "agent.db", folder, SystemClock()))


def declared_states():
    nodes = (node for path in SOURCE.rglob("*.py") for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    calls = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "State"]
    return {call.args[0].value for call in calls if isinstance(call.args[0], ast.Constant)}


def test_every_table_and_state_is_rebuilt_or_declared_lost(tmp_path):
    declared = declared_states()
    states = sorted({*declared, *(f"{name}:member" for name in declared)})
    with opened(tmp_path) as db:
        tables = db.column("SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'state' ORDER BY rowid")
        kept = {table: [] for table in tables if not is_among(table, LOST_TABLES)}
        for table in kept:
            columns = db.rows(f"PRAGMA table_info({table})")
            assert any(column["pk"] for column in columns), f"{table} needs a primary key, or to be declared lost"
            parents = [row["table"] for row in db.rows(f"PRAGMA foreign_key_list({table})")]
            assert set(parents) <= kept.keys(), f"{table} refers to a table that is lost"
            kept[table].append(row := tuple(SAMPLES[column["type"]] for column in columns))
            db.run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)
        for name in (name for name in states if name != "caught_up"):
            db.put(name, "kept")
    (tmp_path / "agent.db").unlink()
    with opened(tmp_path) as db:
        assert {table: list(map(tuple, db.rows(f"SELECT * FROM {table}"))) for table in kept} == kept
        assert [name for name in states if db.get(name) != "kept"] == [n for n in states if is_among(n, LOST_STATE)]
    assert {"outbox", "proposals", "changes", "forgettings"} <= kept.keys()
    assert [lost for lost in LOST_TABLES if not any(is_among(table, (lost,)) for table in tables)] == []
    assert [lost for lost in LOST_STATE if not any(is_among(name, (lost,)) for name in states)] == []


def test_only_lost_tables_are_written_past_the_logged_path():
    """A statement that goes straight to the connection commits without the ledger."""
    direct = {
        path.relative_to(SOURCE).as_posix()
        for path in SOURCE.rglob("*.py")
        if "db.connection.execute" in path.read_text(encoding="utf-8")
    }
    assert direct <= {"memory/patterns.py", "memory/distilled.py"}


def test_what_is_rolled_back_is_in_neither_log(tmp_path):
    with opened(tmp_path) as db:
        with pytest.raises(sqlite3.IntegrityError), db.transaction():
            db.put("pinned_clauses", ["A clause"])
            db.audit({"decision": "pinned"})
            db.run("INSERT INTO follows VALUES ('heron', NULL)")
        db.put("origin", "here")
    assert "A clause" not in (tmp_path / LEDGER).read_text()
    assert not (tmp_path / "audit.jsonl").exists()


JSON_TEXTS = st.sampled_from(
    ['{"a":1,"b":2}', '{"a":1.0,"b":2}', '{"b":2,"a":true}', '{"a": 1}', '{"a":"é"}', "{", "{}"]
)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from("pq"), st.none() | JSON_TEXTS | st.text() | st.binary()), max_size=12))
def test_any_run_of_writes_is_rebuilt_byte_for_byte(tmp_path_factory, writes):
    folder = tmp_path_factory.mktemp("home")
    with opened(folder) as db:
        for name, value in writes:
            if value is None:
                db.run("DELETE FROM proposals WHERE id = ?", name)
            else:
                db.run("INSERT OR REPLACE INTO proposals VALUES (?, 'waiting', ?)", name, value)
        rows = dict(db.rows("SELECT id, proposal FROM proposals"))
    (folder / "agent.db").unlink()
    with opened(folder) as db:
        assert dict(db.rows("SELECT id, proposal FROM proposals")) == rows
