"""Faults that other Moltbook agents have met when publishing, one test each."""

import pytest

from contemplative_agent.home.clock import DAY, HOUR
from contemplative_agent.sandbox import Sandbox, serve
from tests.session.helpers import Trap, entries, kill_at, rewrite, states, status
from tests.support.agent import NAME
from tests.support.ollama import prose


def test_challenges_never_answered(agent):
    agent.add_posts(11)
    assert agent.cycle().json["done"]["comment"] == 11
    assert [request.route for request in agent.sent()] == ["create_comment", "verify"] * 11
    assert len(agent.comments("verified")) == len(agent.episodes("comment")) == 11


def test_challenge_looked_for_in_the_wrong_place(agent):
    agent.sandbox.add_fault("old_challenge", times=1)
    agent.add_posts(2)
    agent.cycle()
    assert len(agent.comments("verified")) == 2

    agent.sandbox.add_fault("omit_challenge")
    agent.add_posts(1)
    result = agent.cycle(code=1)
    assert result.json["faults"] == {"no_challenge": 1}
    assert "no usable challenge" in result.err
    assert len(agent.episodes("comment")) == 2


@pytest.mark.parametrize("form", ["current", "old", "old_no_end"])
def test_suspension_as_401_and_as_403(agent, form):
    agent.add_posts(2)
    agent.ollama.script["comment"] = [lambda call: agent.sandbox.suspend(NAME, 5, form)]
    result = agent.cycle(code=1)
    assert result.json["faults"] == {"suspended": 1}
    assert "suspended" in result.err
    assert "key" not in result.err

    agent.clock.sleep(4.9 * HOUR)
    assert "suspended" in agent.cycle(code=1).err
    assert len(agent.sent()) == 1

    agent.clock.sleep(2 * HOUR)
    if form == "old_no_end":
        assert "resume" in agent.cycle(code=1).err
        agent("resume")
    agent.cycle()
    assert len(agent.comments("verified")) == 1


def test_first_write_after_a_suspension_brings_another(agent):
    agent.sandbox.suspend(NAME, 1)
    agent.sandbox.add_fault("sticky_failures")
    for _ in range(4):
        agent.add_posts(1)
        result = agent.cycle(code=1)
        agent.clock.sleep(DAY + HOUR)
    assert len(agent.sent("create_comment")) == 2
    assert "contemplative-agent resume" in result.err


def test_wrong_answer_tried_again_and_text_sent_again(agent):
    agent.add_posts(1)
    agent.sandbox.add_fault("reject_answer", times=1)
    assert agent.cycle(code=1).json["faults"] == {"challenge_failed": 1}
    agent.cycle()
    assert [request.route for request in agent.sent()] == ["create_comment", "verify"]

    [post], text = agent.add_posts(1), prose("said before")
    agent.sandbox.add_comment(post, NAME, text)
    agent.ollama.script["comment"] = text
    agent.cycle(code=1)
    assert states(agent) == [("failed", "challenge_failed"), ("failed", "already_existed")]
    assert agent.episodes("comment") == []


@pytest.mark.parametrize("challenges", [True, False])
@pytest.mark.parametrize("fault", ["store_then_500", "store_then_drop", "garbled"])
def test_post_retried_after_an_error(make_agent, fault, challenges):
    agent = make_agent(challenges=challenges)
    agent.configure(posts_per_day=1, comment_threshold=1)
    agent.add_posts(1)
    agent.sandbox.add_fault(fault, times=1)
    agent.cycle(code=int(challenges))
    agent.clock.sleep(2 * HOUR)
    agent.cycle()
    [post], [entry] = agent.sandbox.posts_by(NAME), entries(agent)
    assert len(agent.sent("create_post")) == 1
    assert (entry.state, entry.remote_id) == ("failed" if challenges else "published", post.id)
    assert len(agent.episodes("post")) == (not challenges)


@pytest.mark.parametrize("ending", ["timeout", "kill"])
def test_write_times_out_under_load(agent, ending):
    agent.add_posts(1)
    if ending == "kill":
        kill_at(agent, Trap().after(agent, "create_comment"))
    else:
        agent.configure(platform_timeout=1.5)
        agent.sandbox.add_fault("store_then_stall", times=1)
    agent.cycle(code=1)
    agent.cycle()
    assert len(agent.comments()) == len(agent.sent("create_comment")) == 1
    assert states(agent) == [("failed", "challenge_lost")]
    assert status(agent)["challenge_streak"] == 1


def test_one_comment_sent_to_several_posts(agent):
    agent.add_posts(5)
    agent.ollama.script["comment"] = [f"{prose('same', 20)} Point {n}." for n in range(5)]
    assert agent.cycle().json["skips"]["near_copy"] == 4
    assert len(agent.sent("create_comment")) == 1


def test_delete_reported_but_the_post_stayed_up(agent):
    """Publishing is taken as irreversible: nothing is deleted, not even what failed."""
    agent.configure(posts_per_day=1)
    agent.add_posts(1)
    agent.sandbox.add_fault("delete_ignored")
    agent.sandbox.add_fault("reject_answer", times=1)
    agent.cycle(code=1)
    agent.clock.sleep(10 * DAY)
    agent.cycle()
    [post], [episode] = agent.sandbox.posts_by(NAME), agent.episodes("post")
    assert not [request for request in agent.sandbox.requests if request.method == "DELETE"]
    assert states(agent) == [("failed", "challenge_failed"), ("published", "")]
    assert episode["data"]["post_id"] == post.id


def test_documented_submolt_field_refused(agent):
    agent.configure(posts_per_day=1, comment_threshold=1)
    agent.add_posts(1)
    agent.sandbox.add_fault("reject_field", field="title")
    assert "property title should not exist" in agent.cycle(code=1).err
    agent.clock.sleep(2 * HOUR)
    agent.cycle()
    [request] = agent.sent("create_post")
    assert set(request.body) == {"submolt_name", "title", "content"}


def test_new_post_id_came_out_empty(agent):
    agent.configure(posts_per_day=4, comment_threshold=1)
    agent.ollama.script["post"] = [prose("one"), prose("two"), prose("two")]
    faults = []
    for _ in range(3):
        agent.add_posts(1)
        faults.append(agent.cycle().json["faults"])
        agent.sandbox.add_fault("omit_id")
        agent.clock.sleep(2 * HOUR)
    assert faults == [{}, {"missing_id": 1}, {}]
    assert [e["data"]["post_id"] for e in agent.episodes("post")] == [p.id for p in agent.sandbox.posts_by(NAME)]
    assert states(agent) == [("published", ""), ("published", ""), ("blocked", "near_copy")]


def test_limits_lived_in_one_process(make_agent):
    agent = make_agent(limits=True)
    start = agent.clock.now()
    for hour in range(24):
        agent.clock.time = start + hour * HOUR
        agent.add_posts(3)
        report = agent("run", "--once", "--auto", "--json").json
    assert len(agent.comments("verified")) == len(agent.ollama.of("comment")) == 50
    assert "daily_cap" in report["skips"]
    assert 429 not in {request.status for request in agent.sandbox.requests}


def test_challenge_handler_could_leak_the_key(agent):
    other = Sandbox(posts=[])
    with serve(other) as elsewhere:
        agent.sandbox.add_fault("foreign_verify_endpoint", to=elsewhere)
        rewrite(agent, "create_comment", lambda body: body | {"verify_endpoint": f"{elsewhere}/verify"})
        agent.add_posts(1)
        agent.cycle()
    assert len(agent.comments("verified")) == 1
    assert other.requests == []
