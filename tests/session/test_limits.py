"""Caps, cooldowns, rate limits and the account's standing, across runs on a fake clock."""

from itertools import pairwise

import pytest

from contemplative_agent.home.clock import DAY, HOUR, MINUTE, iso
from tests.session.helpers import asked, is_comment, refuse, states, status
from tests.support.agent import NAME
from tests.support.ollama import prose


def gaps(requests):
    return [later.time - earlier.time for earlier, later in pairwise(requests)]


@pytest.mark.parametrize(("age", "cooldown"), [(72, 20), (1, 60)])
def test_the_comment_cooldown_holds_across_runs(make_agent, age, cooldown):
    agent = make_agent(limits=True, age_hours=age)
    for _ in range(3):
        agent.add_posts(1)
        agent("run", "--once", "--auto")
    assert [request.status for request in agent.sent("create_comment")] == [201] * 3
    assert min(gaps(agent.sent("create_comment"))) >= cooldown


def test_a_new_account_gets_twenty_comments_and_a_post_in_two_hours(make_agent):
    agent = make_agent(age_hours=1)
    agent.configure(posts_per_day=4)
    agent.add_posts(21)
    for pause, posts in ((90 * MINUTE, 1), (31 * MINUTE, 1), (DAY, 2)):
        agent.cycle()
        assert (len(agent.comments()), len(agent.sandbox.posts_by(NAME))) == (20, posts)
        agent.clock.sleep(pause)
    assert status(agent)["quota"]["comments"] == {"used": 0, "cap": 50}


def test_replies_count_toward_the_daily_cap_which_frees_after_a_day(agent):
    agent.configure(comments_per_day=2)
    asked(agent)
    agent.add_posts(2)
    for pause, total in ((23 * HOUR, 2), (2 * HOUR, 2), (0, 3)):
        agent.cycle()
        assert len(agent.comments()) == len(agent.ollama.of("note")) == total
        agent.add_posts(1 if pause == 2 * HOUR else 0)
        agent.clock.sleep(pause)


def test_one_author_cannot_take_the_whole_day(agent):
    agent.configure(comments_per_author=1, replies_per_author=1)
    post, _ = asked(agent)
    agent.sandbox.add_comment(post, "heron", "And another thing.")
    agent.add_posts(2, author="heron")
    assert agent.cycle().json["skips"]["author_cap"] == 2
    agent.cycle()
    assert len(agent.comments()) == 2


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        ({"message": "Rate limit exceeded", "retry_after_seconds": 1200}, {"Retry-After": "3"}),
        ({"success": False, "error": "Slow down! You can comment again soon.", "retry_after_minutes": 20}, {}),
        (
            {
                "success": False,
                "error": "Daily comment limit. More and you will be suspended",
                "retry_after_seconds": "1200",
            },
            {},
        ),
        ({"message": "Rate limit exceeded", "reset_at": 1200}, {}),
        ({}, {"Retry-After": "1200"}),
    ],
)
def test_every_form_of_429_is_obeyed_across_runs(agent, body, headers):
    if "reset_at" in body:
        body = body | {"reset_at": iso(agent.clock.now() + body["reset_at"])}
    agent.add_posts(1)
    refused = refuse(agent, is_comment, 429, body, headers)
    for pause in (19 * MINUTE, 2 * MINUTE):
        assert "rate_limited" in agent.cycle().json["skips"]
        assert agent.sent() == []
        agent.clock.sleep(pause)
    agent.cycle()
    assert [comment.content for comment in agent.comments("verified")] == [refused[0].body["content"]]


@pytest.mark.parametrize("route", ["notifications", "verify"])
def test_a_short_429_is_sat_out(agent, route):
    agent.add_posts(1)
    agent.sandbox.add_fault("rate_limit", on=route, times=1, seconds=9)
    assert agent.cycle().json["faults"] == {}
    assert gaps(agent.sent(route)) == [pytest.approx(9, abs=0.01)]
    assert len(agent.comments("verified")) == 1


def test_a_long_429_on_reads_stops_reading_across_runs(agent):
    agent.sandbox.add_fault("rate_limit", on="notifications", times=1, seconds=600)
    agent.cycle(code=1)
    agent.cycle(code=1)
    assert [request.route for request in agent.sandbox.requests] == ["me", "notifications"]


def test_five_failed_challenges_stop_the_agent_until_resume(agent):
    agent.add_posts(9)
    agent.sandbox.add_fault("reject_answer")
    for _ in range(2):
        assert "contemplative-agent resume" in agent.cycle(code=1).err
        assert len(agent.comments()) == len(agent.ollama.of("comment")) == 5

    agent("resume")
    agent.cycle(code=1)
    assert len(agent.comments()) == 6

    agent.sandbox.clear_faults()
    agent("resume")
    agent.cycle()
    assert len(agent.comments("verified")) == 3
    assert status(agent)["challenge_streak"] == 0


def test_resume_does_not_shorten_a_suspension(agent):
    agent.add_posts(2)
    agent.sandbox.suspend(NAME, 5)
    agent.cycle(code=1)
    assert "suspended until" in agent("resume", code=1).err
    agent.cycle(code=1)
    assert len(agent.sent()) == 1


def test_the_text_that_brought_a_suspension_is_not_sent_again(agent):
    agent.configure(posts_per_day=1, comment_threshold=1)
    agent.sandbox.add_post(NAME, "Posted from the website", prose("twice"))
    agent.ollama.script["post"] = prose("twice")
    agent.add_posts(1)
    assert "duplicate_post" in agent.cycle(code=1).err
    agent.clock.sleep(DAY + HOUR)
    agent.cycle()
    assert len(agent.sent("create_post")) == 1
    assert states(agent) == [("failed", "suspended")]


@pytest.mark.parametrize("message", ["You are banned from this submolt", "Do that again and you may be suspended"])
def test_a_refusal_that_only_mentions_suspension_is_not_one(agent, message):
    agent.add_posts(2)
    refuse(agent, is_comment, 403, {"message": message})
    agent.cycle()
    assert states(agent) == [("failed", "refused"), ("published", "")]


def test_a_platform_that_refuses_everything_does_not_use_up_the_feed(agent):
    agent.add_posts(6)
    agent.sandbox.add_fault("reject_field")
    assert agent.cycle(code=1).json["faults"] == {"refused": 3}
    agent.sandbox.clear_faults()
    assert agent.cycle().json["done"] == {"comment": 3}


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("comments_per_day: 51", "comments_per_day: Input should be less than or equal to 50."),
        ("minutes_between_posts: 29", "minutes_between_posts: Input should be greater than or equal to 30."),
    ],
)
def test_settings_past_the_limits_of_moltbook_stop_a_session_before_any_request(agent, setting, complaint):
    config = agent.home / "config.yaml"
    config.write_text(f"# mine\n{setting}\n")
    before = len(agent.sandbox.requests)
    assert f"Error: {config}, line 2: {complaint} Correct or remove it." in agent("run", "--once", code=2).err
    assert len(agent.sandbox.requests) == before
