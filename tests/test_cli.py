"""The command contract, and `demo`."""

import json
import os
import pty
import re
import shlex
import socket
import sqlite3
import subprocess
import tempfile
import threading
from contextlib import closing
from importlib.metadata import version

import pytest

from contemplative_agent.cli.main import COMMANDS
from tests.support.coaching import BRIEF, BRIEF_RULE, learn_brevity
from tests.support.ollama import cut_off


@pytest.fixture
def closed_url():
    """A loopback port that is ours, with nothing listening."""
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{ours.getsockname()[1]}"


@pytest.fixture
def newcomer(make_agent, tmp_path, monkeypatch):
    """Someone with a model and no home."""
    agent = make_agent(init=False)
    agent.env["TMPDIR"] = str(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    learn_brevity(agent)
    return agent


def test_global_flags_work_before_and_after_the_command(agent):
    home = agent.env.pop("MOLTBOOK_HOME")
    clause = next(agent.home.glob("constitution/*.md")).read_text().strip().splitlines()[-1]
    flags, command = ["--home", home, "--auto", "--no-axioms", "-v"], ["run", "--once", "--no-pacing"]
    mixed = ["--auto", "run", f"--home={home}", "--once", "--no-axioms", "--no-pacing", "--verbose"]
    for number, arguments in enumerate([flags + command, command + flags, mixed], 1):
        agent.add_posts(1)
        assert "kind=model" in agent(*arguments).err
        assert len(agent.comments("verified")) == number
    assert not [call for call in agent.ollama.calls if clause in call.system]


def test_a_value_that_looks_like_a_global_flag_stays_a_value(agent):
    agent.add_posts(1)
    agent.cycle(mode="--approve")
    [draft] = agent.inbox()
    assert "kind=" not in agent("inbox", "reject", draft["id"], "--reason", "--verbose", "--yes").err
    assert agent.records("audit.jsonl")[-1]["reason"] == "--verbose"
    assert agent("solve", "--rules-only", "--", "--home").out == "?\n"


def test_a_mistake_in_usage_or_settings_exits_2_with_a_message_on_stderr(agent):
    agent.configure(temprature=1)
    for arguments, complaint in {
        "dance": "No such command",
        "run --sesion 5": "--session",
        "run --session 0": "--session",
        "run --auto --guarded": "exclude one another",
        "status --home": "--home needs a value",
        "status --home nowhere": "contemplative-agent init",
        "status": "Did you mean temperature?",
    }.items():
        result = agent(*arguments.split(), code=2)
        assert complaint in result.err
        assert "Traceback" not in result.err
        assert result.out == ""
    assert not (agent.home.parent / "nowhere").exists()


def test_help_and_version_need_no_home(newcomer):
    listed = re.findall(r"(?m)^  ([a-z-]+)  ", newcomer("--help").out.partition("Commands:")[2])
    assert {"init", "register", "status", "run", "solve", "distill", "inbox", "demo", "sandbox"} <= set(listed)
    for command in listed:
        assert f"contemplative-agent {command}" in newcomer(command, "-h").out
    assert newcomer("--version").out == version("contemplative-agent") + "\n"
    assert not newcomer.home.exists()


def test_a_fault_exits_1_with_its_cure_and_no_traceback_unless_verbose(agent, closed_url):
    agent.env["OLLAMA_BASE_URL"] = closed_url
    process = agent.spawn("run", "--once")
    out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (1, "")
    assert re.fullmatch(r"Error: Ollama at \S+ does not answer.*`ollama serve`\.\n", err)
    assert "Traceback" in agent("run", "--once", "--verbose", code=1).err


def test_an_unforeseen_error_shows_no_traceback_either(agent):
    with closing(sqlite3.connect(agent.home / "agent.db")) as db, db:
        db.execute("INSERT INTO outbox VALUES ('d-1', 'key', 'comment', 'ready', '', 0, NULL, '[1]')")
    assert re.fullmatch(r"Error: An unexpected \w+ .* --verbose shows where\.\n", agent("status", code=1).err)


def test_results_go_to_stdout_and_progress_to_stderr(agent):
    agent.add_posts(1)
    result = agent.cycle()
    assert json.loads(result.out)["done"]["comment"] == 1
    assert "Judging 1 post" in result.err


def test_status_works_with_both_servers_down(make_agent, closed_url):
    agent = make_agent()
    agent.add_episode()
    agent("distill")
    agent("distill-identity", "--fresh")
    agent.env |= {"OLLAMA_BASE_URL": closed_url, "MOLTBOOK_BASE_URL": f"{closed_url}/api/v1"}

    report = agent("status", "--json").json
    assert (report["episodes"], report["patterns"], report["pending"]) == (1, 1, 1)
    assert report["account"]["problem"]
    assert "not checked" in agent("status").out


def demo_home(tmp_path):
    [home] = tmp_path.glob("contemplative-demo-*")
    return home


def demo_rules(tmp_path):
    return "".join(path.read_text() for path in demo_home(tmp_path).glob("rules/*.md"))


def test_demo_without_a_terminal_prints_a_command_that_approves_its_proposal(newcomer, tmp_path):
    out = newcomer("demo").out
    for words in (
        "mechanism and not the quality",
        "wren's draft (30 words)",
        '--reason "tl;dr"',
        "0 of 4 before, 4 of 4 after",
        f"answer, not sent (5 words):\n  | {BRIEF}",
        "To go live",
    ):
        assert words in out
    assert "too weak" not in out
    assert BRIEF_RULE not in demo_rules(tmp_path)

    [command] = [line for line in out.splitlines() if " inbox approve " in line]
    done = subprocess.run(shlex.split(command), env=newcomer.env, input="", capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    assert BRIEF_RULE in demo_rules(tmp_path)
    assert not newcomer.home.exists()
    assert not newcomer.sandbox.requests


def test_demo_on_a_terminal_asks_and_applies_the_answer(newcomer, tmp_path):
    keyboard, terminal = pty.openpty()
    process = newcomer.spawn("demo", stdin=terminal, stdout=terminal, stderr=terminal)
    os.close(terminal)
    watchdog = threading.Timer(120, process.kill)
    watchdog.start()
    screen = b""
    try:
        while chunk := os.read(keyboard, 4096):
            screen += chunk
            if screen.endswith(b"[l]ater? "):
                os.write(keyboard, b"a\n")
    except OSError:  # how Linux reports that the terminal has closed
        pass
    finally:
        process.wait()
        watchdog.cancel()
        os.close(keyboard)

    assert process.returncode == 0, screen.decode()
    assert BRIEF_RULE in demo_rules(tmp_path)
    assert b"verified and published (5 words)" in screen
    last = json.loads((demo_home(tmp_path) / "logs/audit.jsonl").read_text().splitlines()[-1])
    assert (last["decision"], last["source"]) == ("approved", "prompt")
    assert b"inbox approve" not in screen


def test_demo_says_what_a_weak_model_cannot_do_and_still_ends_at_the_gate(newcomer):
    newcomer.ollama.reads("", lambda call: "yes")
    newcomer.ollama.script["comment"] = [cut_off("And")]
    out = newcomer("demo", "--home", "tour", "--yes").out
    for words in ("too weak for the coach", "The demo wrote this rule", "too weak to follow the rule", "--3b"):
        assert words in out
    assert "rules/keep-it-short.md" in newcomer("history", "--json", "--home", "tour").json[0]["path"]


def test_demo_leaves_a_real_home_alone(agent):
    assert "home of its own" in agent("demo", "--home", agent.home, code=2).err
    assert not agent.ollama.routes


def test_help_describes_every_command_in_a_whole_sentence_under_its_task(newcomer, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    page = newcomer("--help").out
    assert max(map(len, page.splitlines())) <= 80
    tasks = page.partition("Commands:\n\n")[2].split("\n\n")
    assert [task.splitlines()[0].strip() for task in tasks] == list(COMMANDS)
    for task, commands in zip(tasks, COMMANDS.values(), strict=True):
        rows = dict(re.findall(r"(?m)^  (\S+(?: \S+)?)  +(.*)", re.sub(r"\n {3,}", " ", task)))
        assert list(rows) == list(commands)
        assert all(re.fullmatch(r"[A-Z].*[^.]\.", sentence) for sentence in rows.values()), rows
    for group in ("inbox", "patterns"):
        assert "..." not in newcomer(group, "--help").out.partition("Commands:")[2]


@pytest.mark.parametrize("command", [["revert"], ["solve"], ["inbox", "show"], ["restore"]])
def test_a_missing_argument_is_named(agent, command):
    assert "Missing argument" in agent(*command, code=2).err
