"""Homes as each release wrote them open whole. `tests/fixtures/make.py` adds one."""

import json
import plistlib
import shlex
import tarfile
from pathlib import Path

import pytest

from tests.assistant.driver import Assistant
from tests.fixtures.make import PROJECT
from tests.operations.machine import Machine
from tests.released.internals import MIGRATIONS
from tests.support.vendors import ScriptedVendor

FIXTURES = Path(__file__).parents[1] / "fixtures"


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
    assert "Too sure of itself." in str(agent.records("audit.jsonl"))
    assert {path: path.read_bytes() for path in kept} == kept


def test_an_assistants_home_opens_whole_and_goes_on(expected, tmp_path):
    with ScriptedVendor().serve() as vendor:
        desk = Assistant(tmp_path, vendor)
        desk.cwd = PROJECT
        (tmp_path / "released" / "assistant").rename(desk.home)
        for words, wanted in expected["assistant"]:
            assert known_part(json.loads(desk.run(*words, "--json").out), wanted) == wanted
        assert json.loads(desk.run("memory", "search", "京都", "--json").out)[0]["text"] == "我住在京都。"
        assert "ships on Fridays" in desk.run("memory", "list", "--zone", "project").out
        assert desk.run("ask", "--resume", "Say that again.").code == 0
        assert "stands in the shallows" in str(desk.chats[-1]) and "Noted: the heron." in str(desk.chats[-1])
        assert desk.run("ask", "Do I prefer tabs or spaces?").code == 0
        assert "I prefer spaces" in str(desk.chats[-1])


def test_a_backup_restores(expected, make_agent, tmp_path):
    agent = make_agent(init=False)
    agent.clock.time = expected["at"]
    agent("restore", tmp_path / "released" / "backup.tar.gz")
    assert known_part(agent("status", "--offline", "--json").json, expected["status"]) == expected["status"]
    for words, wanted in expected["agent"]:
        if words != ["verify"]:  # the restore adds to the audit log
            assert known_part(agent(*words, "--json").json, wanted) == wanted
    agent("verify")


def scheduled_commands(entries):
    """What follows `python -m contemplative_agent` in each entry, without the home that it was written for."""
    lines = [plistlib.loads(text.encode())["ProgramArguments"] for text in entries["launchd"].values()]
    lines += [shlex.split(line, comments=True) for line in entries["cron"]["crontab"].splitlines()]
    commands = set()
    for line in filter(None, lines):
        words = line[line.index("contemplative_agent") + 1 :]
        assert words[0] == "--home"
        commands.add(tuple(words[2:]))
    return sorted(commands)


def test_an_installed_schedule_still_runs(expected, make_agent, tmp_path):
    agent = make_agent(init=False)
    (tmp_path / "released" / "agent").rename(agent.home)
    agent.clock.time = expected["at"]
    agent.env["PATH"] = str(Machine(tmp_path / "bin").folder)
    [record] = agent.home.glob("**/schedule.json")  # its tag stands for the home's path, which is another here
    tag = agent("install-schedule", "--print", "--json").json["tag"]
    record.write_text(json.dumps(json.loads(record.read_text()) | {"tag": tag}))
    assert agent("install-schedule", "--print", "--json").json["backend"] == "cron"
    commands = scheduled_commands(expected["schedule"])
    online = make_agent()  # the released home is bound to a sandbox that is gone, so its session runs here
    online.add_posts(1)
    for words in commands:
        runner = online if words[1] == "session" else agent
        runner("--home", runner.home, *words)
    assert len(online.comments()) == 1
    logged = {path.name.split("-")[1] for path in agent.home.glob("logs/job-*.log")}
    assert logged >= {"distill", "insight", "report", "backup"}
