"""The example in docs/adapters.md, run as the page says."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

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


def test_it_refuses_a_home_that_belongs_to_another_platform(agent, board):
    agent.cycle()
    ended, _ = board()
    assert (ended.returncode, ended.stderr) == (1, "This home belongs elsewhere. Give the board a home of its own.\n")
