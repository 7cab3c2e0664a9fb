"""The example in docs/adapters.md, run as the page says."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from contemplative_agent.home.binding import make_throwaway
from contemplative_agent.sandbox import Sandbox, serve
from tests.support.ollama import prose

PAGE = (Path(__file__).parents[1] / "docs" / "adapters.md").read_text()
[EXAMPLE] = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def board(agent):
    folder = agent.home.parent
    (folder / "board.py").write_text(EXAMPLE)
    (folder / "notes").mkdir()
    (folder / "notes" / "heron-1.txt").write_text(prose("post"))

    def run():
        command = [sys.executable, "board.py", "notes"]
        ended = subprocess.run(command, cwd=folder, env=agent.env, capture_output=True, text=True, timeout=300)
        return ended, [path.read_text() for path in folder.glob("notes/heron-1.comments/*")]

    return run


def test_the_example_is_under_100_lines():
    assert len(EXAMPLE.splitlines()) < 100


def test_it_drafts_waits_for_approval_and_publishes_once(agent, board):
    agent.ollama.script["comment"] = prose("comment")
    ended, comments = board()
    assert (ended.returncode, comments) == (0, []), ended.stderr
    [draft] = agent.inbox()
    agent("inbox", "approve", draft["id"], "--yes")
    for _ in range(2):
        ended, comments = board()
        assert (ended.returncode, comments) == (0, [prose("comment")]), ended.stderr
    assert len(agent.episodes("comment")) == len(agent.ollama.of("comment")) == 1
    assert not agent.sandbox.requests


def test_the_session_refuses_a_home_that_belongs_to_another_platform_or_to_none(agent, board):
    agent.cycle()
    before = agent("status", "--json").json["last_session"]
    ended, _ = board()
    assert ended.returncode == 1 and ended.stderr.startswith("This home belongs to http://127.0.0.1")
    assert agent("status", "--json").json["last_session"] == before
    agent.cycle()
    with agent.workspace() as workspace:
        workspace.db.run("DELETE FROM state WHERE name = 'origin'")
        make_throwaway(workspace)
    assert "throwaway home" in board()[0].stderr and agent.inbox() == []


def test_a_home_that_is_bound_to_another_platform_is_healthy(agent, board):
    agent.ollama.script["comment"] = prose("comment")
    board()
    agent("inbox", "reject", agent.inbox()[0]["id"], "--yes")
    report = agent("status", "--check", "--json").json
    assert report["needs"] == [] and "file://" in report["account"]["problem"]
    checks = {check["name"]: check["state"] for check in agent("doctor", "--json").json["checks"]}
    assert checks["key"] == checks["account"] == "skip"
    assert not agent.sandbox.requests


def test_a_home_that_is_bound_to_another_moltbook_address_needs_a_person(agent):
    agent.cycle()
    with serve(Sandbox()) as agent.env["MOLTBOOK_BASE_URL"]:
        assert "This home belongs to" in agent("status", "--check", code=1).out
