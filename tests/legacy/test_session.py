"""A session in a 2.x home carries on where 2.x stopped."""

import json

from tests.support.agent import NAME
from tests.support.ollama import prose, word_vector


def test_nothing_is_answered_or_upvoted_twice(old):
    agent = old.agent
    agent.configure(upvotes_per_day=10)
    cached, logged, echoed, upvoted, fresh = agent.add_posts(5)
    old.write("commented_cache.json", [cached], "utf-16")
    old.log(2, "interaction", direction="sent", post_id=echoed, agent_name="fern", interaction_type="comment")
    old.log(2, action="upvote", post_id=upvoted)
    with (old.root / "logs" / f"{old.ago(2)[:10]}.jsonl").open("ab") as log:
        log.write('{"ts":"2026-07-01T09:00:00+00:00","type":"activity","data":{"content":"庭'.encode()[:-1])
    old.log(2, post_id=logged)

    assert "torn" in agent.cycle().err
    assert {comment.post_id for comment in agent.comments()} == {upvoted, fresh}
    assert agent.sandbox.votes_by(NAME) == {fresh}


def test_a_reply_key_may_name_a_comment_or_a_notification(old):
    agent, sandbox = old.agent, old.agent.sandbox
    posts = [sandbox.add_post(NAME, f"Mine {n}", prose(f"mine {n}")) for n in range(3)]
    by_comment, _, fresh = (sandbox.add_comment(post, "fern", prose(post)) for post in posts)
    with sandbox._world() as world:
        notice = world.find_agent(NAME).notifications[1].id
    old.write("commented_cache.json", [f"reply:{posts[0]}:{by_comment}", f"reply:{posts[1]}:{notice}"])

    agent.cycle()
    assert [comment.parent_id for comment in agent.comments()] == [fresh]


def test_what_2x_answers_later_cancels_a_waiting_draft(old):
    [post] = old.agent.add_posts(1)
    old.agent.cycle(mode="--approve")
    [draft] = old.agent.inbox()
    old.agent("inbox", "approve", draft["id"], "--yes")
    old.log(0, post_id=post)

    old.agent.cycle()
    assert old.agent.comments() == []


def test_counts_and_cooldowns_carry_over(old):
    agent, now = old.agent, old.agent.clock.now()
    agent.configure(comments_per_day=4, posts_per_day=4)
    old.log(0.01)
    state = {"last_post_time": now - 60, "last_comment_time": now - 600, "comments_today": 3, "day_start": now - 7200}
    old.write("rate_state.json", state)
    for _ in range(2):
        agent("migrate")
    assert agent("status", "--json").json["quota"]["comments"]["used"] == 3

    agent.add_posts(3)
    agent.cycle()
    assert len(agent.comments()) == 1
    assert agent.sandbox.posts_by(NAME) == []


def test_a_count_from_a_day_that_is_over_does_not(old):
    old.write("rate_state.json", {"comments_today": 300, "day_start": old.agent.clock.now() - 90_000})
    assert old.agent("status", "--json").json["quota"]["comments"]["used"] == 0


def test_own_texts_are_not_repeated(old):
    agent = old.agent
    agent.configure(posts_per_day=4)
    old.log(3, content=prose("comment"))
    old.log(3, action="post", title="On shade", content=prose("post"))
    agent.ollama.script |= {"comment": prose("comment"), "post": prose("reworded")}
    agent.ollama.embedder = lambda text: word_vector(text.replace(prose("reworded"), prose("post")))
    agent.add_posts(1)

    skips = agent.cycle().json["skips"]
    assert {"near_copy", "not_novel"} <= skips.keys()
    assert agent.comments() == agent.sandbox.posts_by(NAME) == []


def test_follows_track_the_file_without_undoing_our_own_changes(old):
    old.write("agents.json", {"followed": ["fern", "heron", "moss"]})
    old.rows("DELETE FROM follows WHERE name = 'moss'")
    old.write("agents.json", {"followed": ["fern", "moss", "willow"]})
    assert old.rows("SELECT name FROM follows ORDER BY 1") == [("fern",), ("willow",)]


def test_a_corrupt_cache_stops_only_the_session(old):
    old.agent.add_posts(1)
    path = old.write("commented_cache.json", '["p1", ')
    assert str(path) in old.agent.cycle(code=1).err
    assert old.agent.sent() == []
    assert str(path) in old.agent("status").err


def test_a_corrupt_rate_state_is_a_notice(old):
    path = old.write("rate_state.json", {"comments_today": "many", "day_start": old.agent.clock.now()})
    assert str(path) in old.agent.cycle().err
    assert str(path) in old.agent("migrate", code=1).err


def test_a_key_without_an_origin_goes_only_to_moltbook(old):
    old.write("credentials.json", {"api_key": old.agent.env.pop("MOLTBOOK_API_KEY")})
    assert old.agent("migrate", "--json").json["key_for"] == "https://www.moltbook.com"
    assert old.rows("SELECT value FROM state WHERE name = 'origin'") == []
    old.agent.cycle(code=2)
    assert not old.agent.sandbox.requests


def test_the_old_cron_lines_change_no_file(old):
    old.agent.add_posts(1)
    old.write("knowledge.json", [old.pattern(1, cites=[old.log(6)])])
    for name, content in {"commented_cache.json": ["p1"], "agents.json": {"followed": []}, ".run.lock": ""}.items():
        old.write(name, content)
    old.write("prompts/judge.md", "Rate {post_content}")
    old.write("logs/audit.jsonl", json.dumps({"ts": old.ago(9), "decision": "staged"}) + "\n")
    old.stage("a.md", "# A\n", "skills/a.md")
    before = old.files()

    for line in ("--auto run --session 1", "distill --days 1", "enrich --dry-run", "init", "migrate"):
        old.agent(*line.split())
    after = old.files()
    assert len(old.agent.comments()) == 1
    assert all(after[p].startswith(data) if p.parent.name == "logs" else after[p] == data for p, data in before.items())


def test_a_native_home_is_left_alone(agent):
    agent.add_episode()
    assert agent("status").err == ""
    assert not any(agent("migrate", "--json").json["taken"][name] for name in ("episodes", "patterns"))


def test_a_new_comment_does_not_reopen_those_that_2x_answered_outside_their_thread(old):
    agent, sandbox = old.agent, old.agent.sandbox
    post = sandbox.add_post(NAME, "Mine", prose("mine"))
    _, _, fresh = (sandbox.add_comment(post, name, prose(name)) for name in ("fern", "moss", "heron"))
    with sandbox._world() as world:
        notice = world.find_agent(NAME).notifications[0].id
    old.write("commented_cache.json", [f"reply:{post}:{notice}"])
    old.log(1, action="reply", post_id=post, target_agent="moss", their_comment=prose("moss"))

    agent.cycle()
    assert [comment.parent_id for comment in agent.comments()] == [fresh]
