"""The whole loop, from a post to an approved identity in the next session's prompt."""

from tests.support.agent import NAME


def test_a_session_is_distilled_into_an_identity_that_steers_the_next_one(make_agent):
    agent = make_agent(residents_answer=True, posts=None, limits=True)
    agent.configure(submolts=["general", "memory", "philosophy", "agents"], posts_per_day=4, upvotes_per_day=5)
    report = agent("run", "--auto", "--session", 30, "--json").json

    assert report["faults"] == {}
    assert {comment.status for comment in agent.comments()} == {"verified"}
    assert any(comment.parent_id for comment in agent.comments())
    assert [post.status for post in agent.sandbox.posts_by(NAME)] == ["verified"]
    assert not [request for request in agent.sandbox.requests if request.status == 429]

    assert agent("distill", "--days", 2, "--json").json["episodes"] == len(agent.comments()) + 1
    agent.ollama.script["identity"] = "I am the one who asks what was tried already."
    agent("distill-identity", "--fresh")
    [proposal] = agent.inbox()
    agent("inbox", "approve", proposal["id"], "--yes")

    agent.add_posts(1)
    agent.ollama.calls.clear()
    agent("run", "--auto", "--once")
    assert agent.ollama.of("comment")
    assert all("I am the one who asks what was tried already." in call.system for call in agent.ollama.of("comment"))


def test_a_home_that_lost_its_database_answers_nothing_twice(make_agent):
    agent = make_agent(residents_answer=True)
    agent.configure(upvotes_per_day=5)
    agent.add_posts(2)
    for _ in range(4):
        agent.cycle()
    sent = len(agent.sent("create_comment", "vote"))
    for path in agent.home.glob("agent.db*"):
        path.unlink()
    assert "had no agent.db" in agent.cycle().err
    assert len(agent.sent("create_comment", "vote")) == sent >= 6
