"""Homes as each release wrote them open whole. `tests/fixtures/make.py` adds one."""

import json
import tarfile
from pathlib import Path

import pytest

from contemplative_agent.home.migrations import MIGRATIONS
from tests.assistant.desk import Desk
from tests.support.vendors import ScriptedVendor

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.fixture(params=sorted(FIXTURES.glob("format-*")), ids=lambda path: path.name)
def expected(request, tmp_path):
    with tarfile.open(request.param / "homes.tar.gz") as archive:
        archive.extractall(tmp_path / "released", filter="data")
    return json.loads((request.param / "expected.json").read_text())


def known_part(found, wanted):
    """Later versions may add keys."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        return {key: known_part(found[key], wanted[key]) for key in wanted if key in found}
    if isinstance(wanted, list) and isinstance(found, list) and len(found) == len(wanted):
        return [known_part(*pair) for pair in zip(found, wanted, strict=True)]
    return found


def test_the_present_format_has_a_fixture():
    assert (FIXTURES / f"format-{len(MIGRATIONS)}").is_dir()


def test_an_agents_home_opens_whole_and_goes_on(expected, make_agent, tmp_path):
    agent = make_agent(init=False)
    (tmp_path / "released" / "agent").rename(agent.home)
    agent.clock.time = expected["at"]
    kept = {path: path.read_bytes() for path in (*agent.home.glob("logs/2*"), *agent.home.glob("prompts/base.md"))}
    assert known_part(agent("status", "--offline", "--json").json, expected["status"]) == expected["status"]
    for words, wanted in expected["agent"]:
        assert known_part(agent(*words, "--json").json, wanted) == wanted
    assert agent("distill", "--all", "--json").json["episodes"] == 0
    assert len(agent("patterns", "search", "noticed", "--json").json) == expected["status"]["patterns"]
    agent("replay", agent("replay", "--json").json[0])

    before = (agent.home / "identity.md").read_bytes()
    for item in agent.inbox():
        agent("inbox", "show", item["id"])
        agent("inbox", "approve", item["id"], "--yes")
    assert (agent.home / "identity.md").read_bytes() != before
    agent("revert", agent("history", "--json").json[0]["id"], "--yes")
    assert (agent.home / "identity.md").read_bytes() == before
    assert agent("forget", "--undo", "author0", "--yes", "--json").json["patterns"] == 1
    agent("verify")
    assert {path: path.read_bytes() for path in kept} == kept


def test_an_assistants_home_opens_whole_and_goes_on(expected, tmp_path):
    with ScriptedVendor().serve() as vendor:
        desk = Desk(tmp_path, vendor)
        (tmp_path / "released" / "assistant").rename(desk.home)
        for words, wanted in expected["assistant"]:
            assert known_part(json.loads(desk.run(*words, "--json").out), wanted) == wanted
        assert json.loads(desk.run("memory", "search", "京都", "--json").out)[0]["text"] == "我住在京都。"
        assert desk.run("ask", "Do I prefer tabs or spaces?").code == 0
        assert "I prefer spaces" in str(desk.chats[-1])
