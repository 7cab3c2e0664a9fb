"""Starting and ending a run: checks, the lock, signals, the breaker and exit codes."""

import json
import signal
from contextlib import contextmanager

import pytest

from contemplative_agent.llm.breaker import FAILURES
from tests.session.helpers import PATIENCE, Trap, asked, is_comment, refuse, states, trapped
from tests.support.ollama import DOWN


@contextmanager
def hangups(handling):
    """What a child inherits, however the tests were started."""
    previous = signal.signal(signal.SIGHUP, handling)
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, previous)


def test_ctrl_c_ends_a_model_call_at_once_and_a_second_run_is_refused_until_then(agent):
    agent.add_posts(1)
    agent.ollama.script["comment"] = [trap := Trap()]
    with trapped(agent, trap) as child:
        assert "already running" in agent.cycle(code=1).err
        child.send_signal(signal.SIGINT)
        out, err = child.communicate(timeout=PATIENCE)
    assert child.returncode == 0
    assert "Session stopped" in out
    assert "Traceback" not in err
    assert [episode["data"]["event"] for episode in agent.episodes()] == ["start", "end"]
    assert agent.cycle().json["done"] == {"comment": 1}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_lets_a_write_finish_its_challenge(agent, number):
    agent.add_posts(2)
    trap = Trap().after(agent, "create_comment")
    with hangups(signal.SIG_DFL), trapped(agent, trap) as child:
        child.send_signal(number)
        assert "Finishing the write; interrupt again to abandon it\n" in child.stderr
        trap.released.set()
        child.communicate(timeout=PATIENCE)
    assert child.returncode == 0
    assert states(agent) == [("published", "")]
    assert agent.episodes()[-1]["data"]["stopped"] is True


def test_under_nohup_a_hangup_is_ignored(agent):
    agent.add_posts(2)
    agent.ollama.script["comment"] = [trap := Trap()]
    with hangups(signal.SIG_IGN), trapped(agent, trap) as child:
        child.send_signal(signal.SIGHUP)
        trap.released.set()
        child.communicate(timeout=PATIENCE)
    assert len(agent.comments("verified")) == 2


def test_a_session_keeps_to_its_minutes_and_slows_down_when_idle(agent):
    start = agent.clock.now()
    result = agent("run", "--auto", "--session", 30, "--json")
    assert result.json["cycles"] == 5
    assert "early: the next cycle would be due" in result.err
    assert agent.clock.now() - start <= 30 * 60


@pytest.mark.parametrize("failing", ["judgment", "note", "comment", "reply"])
def test_every_loop_stops_at_the_open_breaker(agent, failing):
    agent.configure(posts_per_day=1, replies_per_author=20, inbox_drafts=20)
    agent.add_posts(8)
    for number in range(8 if failing == "reply" else 0):
        asked(agent, f"Question {number}?")

    def go_down(call):
        agent.ollama.script = dict.fromkeys(("judgment", "note", "comment", "reply", "post"), DOWN)
        del agent.ollama.calls[:-1]
        return DOWN

    agent.ollama.script[failing] = go_down
    for _ in range(2):  # the second run meets the unfinished drafts of the first
        agent.sandbox.requests.clear()
        assert "breaker_open" in agent.cycle(code=1).json["faults"]
        assert len(agent.ollama.calls) == FAILURES
        assert len(agent.sent("post")) <= FAILURES
        agent.ollama.calls.clear()

    agent.ollama.script = {}
    agent.cycle()
    assert len(agent.sent("verify")) == (17 if failing == "reply" else 9)


def test_a_session_that_only_backed_off_after_a_failed_write_has_failed(agent):
    agent.add_posts(1)
    agent.sandbox.add_fault("outage_401", on="create")
    result = agent("run", "--auto", "--session", 4, "--json", code=1)
    assert (result.json["cycles"], result.json["faults"]) == (2, {"unauthorized": 1})


@pytest.mark.parametrize(("message", "code"), [("Post not found", 0), ("Cannot POST /api/v1/posts/1/comments", 1)])
def test_a_deleted_post_is_a_skip_and_a_missing_route_is_a_fault(agent, message, code):
    agent.add_posts(1)
    refuse(agent, is_comment, 404, {"message": message})
    assert bool(agent.cycle(code=code).json["faults"]) == bool(code)


@pytest.mark.parametrize("model", ["chat", "embed"])
def test_a_missing_model_is_named_before_anything_is_done(agent, model):
    del agent.ollama.models[model]
    result = agent.cycle(code=None)
    assert result.code != 0
    assert f"ollama pull {model}" in result.err
    assert agent.sandbox.requests == []


def test_mistakes_in_flags_and_settings_exit_2(agent):
    assert "exclude one another" in agent("run", "--auto", "--guarded", code=2).err
    assert "--session" in agent("run", "--session", 0, code=2).err
    del agent.env["MOLTBOOK_API_KEY"]
    assert "register" in agent.cycle(code=2).err
    assert agent.sandbox.requests == []


def test_a_wrong_key_exits_1_before_any_model_work(agent):
    agent.add_posts(1)
    agent.env["MOLTBOOK_API_KEY"] = "not-the-key"
    assert "Invalid API key" in agent.cycle(code=1).err
    assert agent.ollama.calls == []


def test_a_home_stays_with_the_origin_of_its_first_session(make_agent):
    agent, other = make_agent(), make_agent(init=False)
    agent.cycle()
    agent.env |= {name: other.env[name] for name in ("MOLTBOOK_BASE_URL", "MOLTBOOK_API_KEY")}
    assert "This home belongs to" in agent.cycle(code=2).err
    assert other.sandbox.requests == []


def test_a_stored_key_of_unknown_origin_is_not_sent_to_a_local_server(agent):
    (agent.home / "credentials.json").write_text(json.dumps({"api_key": agent.env.pop("MOLTBOOK_API_KEY")}))
    assert "is not sent to" in agent.cycle(code=2).err
    assert agent.sandbox.requests == []


def test_other_addresses_are_refused_without_a_connection(agent, monkeypatch):
    for name in ("socket.socket.connect", "socket.getaddrinfo"):
        monkeypatch.setattr(name, lambda *_, **__: pytest.fail("A connection was tried."))
    for url in (
        "https://moltbook.com/api/v1",
        "http://www.moltbook.com/api/v1",
        "https://www.moltbook.com.other.example/api/v1",
        "http://127.0.0.1@other.example/api/v1",
        "http://127.0.0.1:8765",
        "http://[::1/api/v1",
    ):
        agent.env["MOLTBOOK_BASE_URL"] = url
        assert "MOLTBOOK_BASE_URL" in agent("run", "--once", code=2).err
    agent.env["MOLTBOOK_BASE_URL"] = "https://www.moltbook.com/api/v1"
    assert "--no-pacing" in agent.cycle(code=2).err
