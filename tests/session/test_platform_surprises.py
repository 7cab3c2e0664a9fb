"""Answers of Moltbook that look like success and are not."""

import pytest

from contemplative_agent.home.clock import DAY, HOUR
from tests.support.agent import NAME
from tests.support.ollama import prose


def status(agent):
    return agent("status", "--json", "--offline").json


@pytest.mark.parametrize("hours", [None, 1, 30])
def test_a_text_marked_as_spam_needs_the_owner_until_they_resume(agent, hours):
    agent.add_posts(1)
    if hours is None:
        agent.sandbox.add_fault("mark_spam")
    result = agent.cycle()
    if hours:
        assert status(agent)["healthy"]
        agent.sandbox.mark_spam(agent.comments()[0].id)
        agent.clock.sleep(hours * HOUR)
        result = agent.cycle()
    [text] = agent("activity", "--json").json
    assert f"marked {text['id']} as spam" in result.err
    assert [text["id"] in need for need in status(agent)["needs"]] == [True]
    agent("resume")
    assert "spam" not in agent.cycle().err and status(agent)["healthy"]


def test_five_marks_stop_the_writing(agent):
    agent.add_posts(7)
    agent.sandbox.add_fault("mark_spam")
    assert "marked 5 texts as spam" in agent.cycle(code=1).err
    assert len(agent.comments()) == 5


@pytest.fixture
def poster(agent):
    agent.configure(posts_per_day=2)
    agent.ollama.script["title"] = "On tides"
    agent.add_posts(3)
    return agent


def test_an_old_post_that_comes_back_for_its_title_is_not_recorded_as_new(poster):
    poster.sandbox.add_post(NAME, "On tides", prose("an old post"), submolt="philosophy")
    assert poster.cycle().json["faults"] == {"already_existed": 1}
    assert len(poster.sandbox.posts_by(NAME)) == 1 and poster.episodes("post") == []
    assert status(poster)["challenge_streak"] == 0


def test_a_title_is_not_used_twice(poster):
    poster.cycle()
    poster.clock.sleep(DAY)
    poster.add_posts(3)
    poster.cycle()
    first, second = poster.sandbox.posts_by(NAME)
    assert first.title == "On tides" != second.title
