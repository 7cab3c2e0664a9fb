"""`register`, and the challenges of `solve` and of a session."""

import io
import json

import pytest

from tests.session.helpers import states, status
from tests.support.ollama import DOWN

PLAIN = "A] lOoB sT-eR^ pUlLs fOr-Ty oNe nOoToNs, uM aNd/ gAiNs eLeV eN, ToTaL?"
RIDDLE = "A lobster has as many shells as a week has days, and finds a dozen more. How many now?"


def test_register_stores_the_key_privately_and_the_agent_waits_for_its_claim(make_agent):
    agent = make_agent(auto_claim=False)
    del agent.env["MOLTBOOK_API_KEY"]
    result, path = agent("register", "--name", "finch"), agent.home / "credentials.json"
    stored = json.loads(path.read_text())
    assert path.stat().st_mode & 0o777 == 0o600
    assert stored["claim_url"] in result.out
    assert stored["api_key"] not in result.out + result.err
    assert "claim" in agent.cycle(code=1).err
    assert stored["claim_url"] in status(agent)["needs"][0]

    agent.sandbox.claim(stored["claim_url"].rpartition("/")[2])
    agent.add_posts(1)
    agent.cycle()
    assert [comment.status for comment in agent.sandbox.comments_by("finch")] == ["verified"]

    agent("register", "--name", "linnet", code=2)
    assert json.loads(path.read_text()) == stored
    assert len(agent.sent("register")) == 1


def test_register_refuses_a_name_that_cannot_be_used(agent):
    del agent.env["MOLTBOOK_API_KEY"]
    agent("register", "--name", "two words/..", code=2)
    assert agent.sandbox.requests == []


def test_solve_by_rules_needs_neither_home_nor_model(make_agent):
    agent = make_agent(init=False)
    assert agent("solve", PLAIN).out == "52.00\n"
    assert agent("solve", "--rules-only", RIDDLE).out == "?\n"
    assert agent.ollama.routes == []
    assert not agent.home.exists()


def test_solve_gives_a_line_for_each_line_and_code_does_the_models_sum(agent, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{PLAIN}\r\n\n{RIDDLE}\n".encode())))
    agent.ollama.script["challenge"] = {"left": 7, "operator": "multiply", "right": 1.5}
    assert agent("solve", "-").out == "52.00\n?\n10.50\n"
    [call] = agent.ollama.calls
    assert call.body["format"]["properties"]["operator"]["enum"] == ["add", "subtract", "multiply", "divide"]


@pytest.mark.parametrize("answer", [DOWN, "nineteen", {"left": 7, "operator": "divide", "right": 0}])
def test_solve_fails_aloud_when_the_model_cannot_help(agent, answer):
    agent.ollama.script["challenge"] = answer
    result = agent("solve", RIDDLE, code=1)
    assert result.out == "?\n"
    assert "Error" in result.err


def test_a_session_asks_the_model_only_when_rules_cannot_read_the_challenge(agent):
    agent.add_posts(2)
    agent.sandbox.add_fault("hard_challenge", times=1)
    agent.ollama.script["challenge"] = {"left": 7, "operator": "add", "right": 12}
    agent.cycle()
    assert agent.sent("verify")[0].body["answer"] == "19.00"
    assert (len(agent.comments("verified")), len(agent.ollama.of("challenge"))) == (2, 1)


@pytest.mark.parametrize(("pause", "state"), [(60, ("published", "")), (600, ("failed", "challenge_expired"))])
def test_a_saved_challenge_is_answered_by_the_next_run_while_it_lasts(agent, pause, state):
    agent.add_posts(1)
    agent.sandbox.add_fault("outage_401", on="verify", times=1)
    agent.cycle(code=1)
    agent.clock.sleep(pause)
    agent.cycle(code=int(state[0] == "failed"))
    assert states(agent) == [state]


def test_an_answer_whose_outcome_is_unknown_is_read_back_and_not_repeated(agent):
    agent.add_posts(1)
    agent.sandbox.add_fault("store_then_500", on="verify")
    agent.cycle()
    assert states(agent) == [("published", "")]
    assert len(agent.sent("verify")) == 1
