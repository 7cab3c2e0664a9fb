"""A text that the embedder cannot take, a changed dimension or a wrong clock costs only itself, and is named."""

import os

import pytest

from contemplative_agent.home.clock import DAY, HOUR, day_of
from contemplative_agent.llm.mind import open_mind
from tests.support.console import hold_drafts
from tests.support.learned import add_theme
from tests.support.ollama import DOWN, Raw, word_vector

YEAR = 365 * DAY
NAN = Raw({"error": "failed to encode response: json: unsupported value: NaN"}, 500)


@pytest.fixture
def mind(agent):
    with agent.workspace() as workspace:
        yield open_mind(workspace)


def needs(agent):
    return " ".join(agent("status", "--json", "--offline").json["needs"])


@pytest.mark.parametrize("fault", ["500", "NaN"])
def test_only_the_part_that_the_embedder_cannot_take_is_left_out(agent, mind, fault):
    if fault == "500":
        agent.ollama.embed_fault = lambda texts: NAN if "curse" in " ".join(texts) else None
    else:
        agent.ollama.embedder = lambda text: [float("nan") if "curse" in text else x for x in word_vector(text)]
    moss, short, long, tide = mind.embedder.embed(["moss", "a curse", "tide " * 40 + "curse", "tide"])
    assert not short.any() and moss @ moss == pytest.approx(1) and long @ tide > 0.9
    assert [call["outcome"] for call in agent.records("calls-*") if call["kind"] == "fault"] == ["text_refused"]


def test_learning_goes_on_past_a_pattern_that_cannot_be_embedded_and_takes_it_up_later(agent):
    add_theme(agent, "tide")
    bad = agent("patterns", "search", "tidea", "--json").json[0]
    agent.ollama.embedding_digest = "b" * 64
    agent.ollama.embed_fault = lambda texts: NAN if any(text in bad["text"] for text in texts) else None
    agent.add_episode()
    assert f"leaves {bad['id']} without a vector" in agent("distill").err
    assert bad["id"] in [match["id"] for match in agent("patterns", "search", bad["text"], "--json").json]
    assert "no vector yet for 1 pattern" in agent("doctor").out

    agent.ollama.embed_fault = None
    assert "without a vector" not in agent("patterns", "search", "tidea").err
    assert "no vector yet" not in agent("doctor").out


def test_an_embedder_that_is_down_sets_nothing_aside_and_fails_doctor(agent):
    agent.ollama.embed_fault = DOWN
    agent.add_episode()
    assert "cannot take" not in agent("distill", code=1).err
    assert "embedder" in agent("doctor", code=1).err


@pytest.mark.parametrize("first", ["distill", "doctor"])
def test_a_new_dimension_under_the_same_name_is_mended_and_named(agent, first):
    add_theme(agent, "tide")
    agent.add_episode()
    agent("distill")
    found = [match["id"] for match in agent("patterns", "search", "tidea", "--json").json]
    agent.ollama.embedder = lambda text: [*word_vector(text), 0, 0]
    agent.add_episode()
    result = agent(first)
    assert "another dimension" in result.out + result.err
    again = agent("patterns", "search", "tidea", "--json")
    assert again.json[0]["id"] in found[:3] and "another dimension" not in again.err
    agent("patterns", "view", "self_reflection")


def test_a_remembered_vector_of_the_old_dimension_is_never_mixed_with_a_new_one(agent, mind):
    mind.embedder.remembered(["tide"])
    agent.ollama.embedder = lambda text: [*word_vector(text), 0]
    with agent.workspace() as workspace:
        embedder = open_mind(workspace).embedder
        assert embedder.remembered(["tide"])[0] @ embedder.embed(["tide"])[0] == pytest.approx(1)


def test_after_a_run_a_year_ahead_the_agent_goes_on_within_its_caps_and_keeps_its_logs(agent):
    agent.configure(comments_per_day=3)
    agent.add_posts(1)
    agent.cycle()
    agent.clock.time += 2 * DAY
    logs = set((agent.home / "logs").glob("calls-*"))
    agent.clock.time += YEAR
    agent.add_posts(2)
    agent.cycle()
    agent.clock.time -= YEAR
    assert logs <= set((agent.home / "logs").glob("calls-*"))
    assert "The clock shows" in needs(agent)

    agent.add_posts(3)
    assert "The clock is behind" in agent("run", "--once", "--auto").err
    assert len(agent.comments()) == 4 and not needs(agent)
    agent.clock.time += DAY + HOUR
    agent.add_posts(3)
    assert "clock" not in agent("run", "--once", "--auto").err
    assert len(agent.comments()) == 7


@pytest.mark.parametrize("command", [("run", "--once", "--auto"), ("status", "--offline")])
def test_drafts_that_a_clock_ahead_expired_come_back_for_the_time_that_they_have_left(agent, command):
    agent.add_posts(1)
    [stale] = hold_drafts(agent)
    agent.clock.time += 2 * DAY
    agent.add_posts(2)
    approved, waiting = sorted(set(hold_drafts(agent)) - {stale})
    agent("inbox", "approve", approved, "--yes")
    agent.clock.time += YEAR
    agent(*command)
    assert agent.inbox() == []

    agent.clock.time -= YEAR - 2 * DAY
    agent.cycle()
    assert {item["id"] for item in agent.inbox()} == {approved, waiting} and not agent.comments()
    agent("inbox", "approve", approved, "--yes")
    agent.cycle()
    assert len(agent.comments()) == 1
    agent.clock.time += DAY + HOUR
    assert agent.inbox() == []
    agent.clock.time -= YEAR
    assert agent.inbox() == []


def test_a_run_a_year_behind_keeps_the_cap_and_rewrites_no_time(agent):
    agent.configure(comments_per_day=2)
    agent.add_posts(2)
    agent.cycle()
    published = agent("activity", "--json").json
    for leap in (-YEAR, YEAR):
        agent.clock.time += leap
        agent.add_posts(1)
        agent.cycle()
        assert len(agent.comments()) == 2
    assert agent("activity", "--json").json == published


def test_a_wait_that_was_set_by_a_clock_ahead_ends_when_it_should(agent):
    agent.clock.time += YEAR
    agent.add_posts(1)
    agent.sandbox.add_fault("rate_limit", on="create", times=1, seconds=600)
    agent.cycle()
    agent.clock.time -= YEAR
    agent.add_posts(1)
    agent.cycle()
    assert agent.comments() == []
    agent.clock.time += 700
    agent.cycle()
    assert agent.comments()


def test_a_session_ends_when_the_clock_is_set_back_under_it(agent):
    agent.clock.sleep = lambda seconds: setattr(agent.clock, "time", agent.clock.time - (YEAR if seconds > 30 else 0))
    assert "The clock is behind" in agent("run", "--auto", "--session", "30").err


def test_old_call_logs_go_once_the_agent_has_worked_by_the_new_date(agent):
    old = agent.home / "logs" / f"calls-{day_of(agent.clock.now() - DAY)}.jsonl"
    old.touch()
    os.utime(old, (agent.clock.now() - DAY,) * 2)
    agent.clock.time += YEAR
    kept = []
    for _ in range(4):
        agent.cycle()
        kept.append(old.exists())
        agent.clock.time += DAY
    assert kept == [True, True, True, False]


def test_an_agent_that_has_stopped_acting_is_not_well(agent):
    agent.ollama.script["comment"] = "[SILENT]"
    for _ in range(3):
        assert not needs(agent)
        agent.add_posts(1)
        agent.cycle()
        agent.clock.time += DAY
    assert "Nothing was written in the 3 sessions" in needs(agent) and "silent" in needs(agent)

    del agent.ollama.script["comment"]
    agent.add_posts(1)
    agent.cycle()
    assert not needs(agent)
    agent.clock.time += 8 * DAY
    assert "No session has run since" in needs(agent)
