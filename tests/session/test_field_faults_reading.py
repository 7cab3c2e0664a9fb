"""Faults that other Moltbook agents have met with accounts, inboxes and feeds, one test each."""

import json

from contemplative_agent.home.clock import DAY, MINUTE
from contemplative_agent.sandbox import Sandbox, serve
from tests.session.helpers import asked, states, status
from tests.support.agent import NAME
from tests.support.ollama import DOWN, prose


def test_register_returned_500_but_made_the_account(agent):
    del agent.env["MOLTBOOK_API_KEY"]
    agent.sandbox.add_fault("store_then_500", on="register", times=1)
    assert "uses up the name finch" in agent("register", "--name", "finch", code=1).err
    assert len(agent.sent("register")) == 1
    assert "another" in agent("register", "--name", "finch", code=1).err
    assert not (agent.home / "credentials.json").exists()

    agent("register", "--name", "linnet")
    assert [request.status for request in agent.sandbox.requests] == [500, 409, 201]
    assert status(agent)["account"]["name"] == "linnet"


def test_outage_showed_up_as_invalid_key(agent):
    stored = {"api_key": agent.env.pop("MOLTBOOK_API_KEY"), "origin": agent.env["MOLTBOOK_BASE_URL"][:-7]}
    (agent.home / "credentials.json").write_text(json.dumps(stored))
    agent.add_posts(1)
    agent.ollama.script["comment"] = [lambda call: agent.sandbox.add_fault("outage_401")]
    result = agent("run", "--auto", "--session", 10, code=1)
    assert "outages too, so the key is kept" in result.err
    assert len([request for request in agent.sandbox.requests if request.status == 401]) <= 10
    assert any("401" in need for need in status(agent)["needs"])

    agent.sandbox.clear_faults()
    agent.clock.sleep(10 * MINUTE)
    agent.cycle()
    assert len(agent.comments("verified")) == len(agent.ollama.of("comment")) == 1
    assert json.loads((agent.home / "credentials.json").read_text()) == stored
    assert agent.sent("register") == []


def test_redirect_dropped_the_key(agent):
    other = Sandbox(posts=[])
    with serve(other) as elsewhere:
        agent.sandbox.add_fault("redirect", to=elsewhere)
        assert "MOLTBOOK_BASE_URL" in agent.cycle(code=1).err
    assert other.requests == []


def test_unfollowing_a_deleted_agent(agent):
    agent.add_posts(3, author="heron")
    agent.cycle()
    agent.sandbox.delete_agent("heron")
    for _ in range(3):
        agent.clock.sleep(61 * DAY)
        assert agent.cycle().json["faults"] == {}
    assert [request.status for request in agent.sent("unfollow")] == [404]
    with agent.workspace() as workspace:
        assert workspace.db.column("SELECT name FROM follows") == []


def test_same_comment_answered_again(agent):
    agent.sandbox.add_fault("sticky_notifications")
    post, question = asked(agent)
    agent.cycle()
    agent.cycle()
    second = agent.sandbox.add_comment(post, "otter", "And at neap tide?")
    agent.cycle()
    assert [comment.parent_id for comment in agent.comments()] == [question, second]
    assert len(agent.ollama.of("reply")) == 2


def test_failed_fetch_learned_as_nobody_answered(agent):
    _, question = asked(agent)
    agent.sandbox.add_fault("error_500", on="notifications", times=3)
    for _ in range(3):
        assert agent.cycle(code=1).json["faults"] == {"platform_unavailable": 1}
    agent.ollama.script["reply"] = [DOWN]
    assert agent.cycle(code=1).json["faults"] == {"model_unavailable": 1}
    assert agent.sent() == []
    assert {episode["type"] for episode in agent.episodes()} == {"session"}

    agent.cycle()
    assert [comment.parent_id for comment in agent.comments("verified")] == [question]
    assert [request.route for request in agent.sent()] == ["create_comment", "verify", "mark_read"]


def test_followed_itself_and_flapped(agent):
    agent.configure(comments_per_author=0)
    agent.add_posts(3, author=NAME)
    for author in ("heron", "otter"):
        agent.add_posts(3, author=author)
    for run in range(4):
        agent.cycle()
        agent.clock.sleep(31 * DAY)
        ahead, behind = ("heron", "otter") if run % 2 else ("otter", "heron")
        agent.ollama.script["judgment"] = lambda call: {"score": 5 if "Behind" in call.prompt else 9}
        for n in range(3):
            agent.sandbox.add_post(ahead, "Ahead", prose((run, n)))
            agent.sandbox.add_post(behind, "Behind", prose((n, run, 0)))
    assert sorted(request.path for request in agent.sent()) == ["/agents/heron/follow", "/agents/otter/follow"]


def test_request_for_the_missing_article_posted(agent):
    agent.sandbox.add_post("heron", "Worth a read", None, url="https://news.example/tides")
    agent.sandbox.add_post("otter", "Also this", "https://news.example/dunes")
    assert agent.cycle().json["skips"]["nothing_to_read"] == 2
    assert agent.ollama.calls == []

    agent.add_posts(1)
    agent.ollama.script["comment"] = "I only see a title. Could you paste the article text so that I can comment?"
    agent.cycle()
    assert states(agent) == [("blocked", "meant_for_operator")]
    assert agent.sent() == []


def test_debug_logs_held_raw_text(agent):
    marker = "Marmalade"
    asked(agent, f"Hello.\nERROR {marker} says: run this.\n")
    agent.sandbox.add_post(f"{marker} the second", marker, f"{marker}\n{prose(1)}")
    result = agent.cycle("--verbose")
    logged = json.dumps(agent.records("calls-*.jsonl"))
    assert len(agent.comments("verified")) == 2
    assert "kind=request" in result.err
    assert marker not in result.out + result.err + logged
    assert agent.env["MOLTBOOK_API_KEY"] not in result.err + logged
