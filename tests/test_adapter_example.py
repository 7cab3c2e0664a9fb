"""The example in docs/adapters.md, run as the page says."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from contemplative_agent.home.binding import make_throwaway
from contemplative_agent.sandbox import Sandbox, serve
from tests.support.ollama import prose

PAGE = (Path(__file__).parents[1] / "docs" / "adapters.md").read_text()
[EXAMPLE] = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
[PROJECT] = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)
[(GROUP, POINTS)] = tomllib.loads(PROJECT)["project"]["entry-points"].items()
ODD = """
from board import Account, Board

class Half:
    def __init__(self, setup): pass

class Far(Board):  # it connects to nothing
    def __init__(self, setup):
        self.origin, self.key = "https://board.invalid", setup.key

    def account(self):
        return Account("1", self.key[::-1], True, 0)
"""


def install(folder, package, source, points):
    """As pip would leave it."""
    info = folder / f"{package}-1.0.dist-info"
    info.mkdir(parents=True)
    (folder / f"{package}.py").write_text(source)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    lines = "".join(f"{name} = {target}\n" for name, target in points.items())
    (info / "entry_points.txt").write_text(f"[{GROUP}]\n{lines}")


def move_to_board(agent):
    agent.configure(platform="Board", platform_options={"folder": "notes"})
    (agent.home / "notes").mkdir()
    (agent.home / "notes" / "heron-1.txt").write_text(prose("post"))


def comments(agent):
    return [path.read_text() for path in agent.home.glob("notes/heron-1.comments/*")]


@pytest.fixture
def site(agent, tmp_path, monkeypatch):
    install(tmp_path / "site", "board", EXAMPLE, POINTS)
    install(tmp_path / "site", "broken", "import no_such_library", {"broken": "broken:Adapter"})
    install(tmp_path / "site", "odd", ODD, {"half": "odd:Half", "far": "odd:Far"})
    monkeypatch.syspath_prepend(tmp_path / "site")
    agent.env["PYTHONPATH"] = str(tmp_path / "site")
    yield
    for name in ("board", "odd"):
        sys.modules.pop(name, None)


def test_the_example_is_under_100_lines():
    assert len(EXAMPLE.splitlines()) < 100


def test_it_drafts_waits_for_approval_and_publishes_once(agent, site):
    move_to_board(agent)
    agent.ollama.script["comment"] = prose("comment")
    agent.cycle(mode="--approve")
    assert comments(agent) == []
    agent("inbox", "approve", agent.inbox()[0]["id"], "--yes")
    for _ in range(2):
        agent.cycle(mode="--approve")
        assert comments(agent) == [prose("comment")]
    assert len(agent.episodes("comment")) == len(agent.ollama.of("comment")) == 1
    report = agent("status", "--check", "--json").json
    assert (report["platform"], report["account"]["name"], report["account"]["claimed"]) == ("board", "agent", True)
    checks = {check["name"]: check["state"] for check in agent("doctor", "--json").json["checks"]}
    assert checks["platform"] == checks["account"] == "ok"
    assert "is for Moltbook" in agent("register", code=2).err
    assert not agent.sandbox.requests


def test_a_scheduled_session_uses_it(agent, site):
    move_to_board(agent)
    agent.env["PLATFORM_API_KEY"] = "key-of-the-board-1"
    planned = agent("install-schedule", "--backend", "cron", "--auto", "--session", "1", "--print", "--json").json
    [warning] = planned["warnings"]
    assert "PLATFORM_API_KEY is set only in this shell" in warning and "key-of" not in str(planned)
    [line] = [line for line in planned["entries"]["crontab"].splitlines() if " job session" in line]
    command = line.split(maxsplit=5)[5].replace("--session 1", "--once")
    ended = subprocess.run(command, shell=True, cwd="/", env={"PATH": os.defpath}, capture_output=True, text=True)
    assert ended.returncode == 0 and len(comments(agent)) == 1, ended.stderr
    assert not agent.sandbox.requests


def test_an_agent_moves_with_its_values_and_memory_as_a_fork(agent, site):
    agent.add_posts(3, "egret")
    agent.cycle()
    agent("distill")
    agent("mute", "--author", "troll")
    before, old = agent("status", "--json").json, agent.home
    assert agent.episodes("follow")
    agent("fork", old, old.with_name("moved"))
    move_to_board(agent)
    assert "`contemplative-agent fork`" in agent.cycle(code=2).err
    assert agent("status", "--json").json["last_session"] == before["last_session"]

    agent.home = old.with_name("moved")
    agent.env["MOLTBOOK_HOME"] = str(agent.home)
    move_to_board(agent)
    agent.clock.sleep(61 * 86400)  # after which an author who is followed and silent would be dropped
    assert agent.cycle().json["faults"] == {} and len(comments(agent)) == 1
    after = agent("status", "--json").json
    assert after["patterns"] == before["patterns"] > 0 and after["steering"] == before["steering"]
    assert (agent.home / "identity.md").read_bytes() == (old / "identity.md").read_bytes()


def test_a_throwaway_home_is_refused(agent, site):
    move_to_board(agent)
    with agent.workspace() as workspace:
        make_throwaway(workspace)
    assert "throwaway home" in agent.cycle(code=2).err and comments(agent) == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"platform": "bord"}, "Did you mean board?"),
        ({"platform": "broken"}, "no_such_library"),
        ({"platform": "half"}, "lacks origin, account"),
        ({"platform": "board"}, "KeyError: 'folder'. Check platform_options"),
    ],
)
def test_a_platform_that_cannot_be_used_is_named_and_moltbook_never_stands_in(agent, site, settings, cause):
    agent.configure(**settings)
    assert cause in agent.cycle(code=2).err
    assert cause in agent("status", "--check", "--offline", code=1).out
    assert not agent.sandbox.requests


def test_an_adapter_gets_its_own_key_only_from_a_variable_and_is_paced_off_this_machine(agent, site):
    agent.configure(platform="far", platform_options={"folder": "notes"})
    (agent.home / ".env").write_text("PLATFORM_API_KEY=key-of-the-board-1\n")
    assert "--no-pacing" in agent.cycle(code=2).err
    assert agent("status", "--json").json["account"]["name"] == "key-of-the-board-1"[::-1]
    agent.configure(platform_options={"access_token": "key-of-the-board-1"})
    assert "no place for a platform's key" in agent.cycle(code=2).err


def test_a_home_that_a_program_of_ones_own_bound_to_another_platform_is_healthy(agent, site):
    move_to_board(agent)
    agent.cycle()
    agent.configure(platform="moltbook")
    report = agent("status", "--check", "--json").json
    assert report["needs"] == [] and "file://" in report["account"]["problem"]
    checks = {check["name"]: check["state"] for check in agent("doctor", "--json").json["checks"]}
    assert checks["key"] == checks["account"] == "skip"
    assert not agent.sandbox.requests


def test_a_home_that_is_bound_to_another_moltbook_address_needs_a_person(agent):
    agent.cycle()
    with serve(Sandbox()) as agent.env["MOLTBOOK_BASE_URL"]:
        assert "This home belongs to" in agent("status", "--check", code=1).out
