"""Errors that must not be taken for something else: a deletion, a refusal, a failed challenge or an outage."""

import pytest

from contemplative_agent.home.clock import DAY, HOUR
from contemplative_agent.sandbox.wire import ApiReply
from tests.session.helpers import asked, entries, is_comment, refuse, rewrite, states, status
from tests.support.ollama import DOWN, prose

PAGE = ApiReply({}, 404, garbled=True)
NO_ROUTE = ApiReply({"statusCode": 404, "message": "Cannot GET /api/v1/x"}, 404)


def intercept(agent, when, reply):
    """Answer in the sandbox's place, until the function that is returned is called."""
    handle = agent.sandbox.handle
    agent.sandbox.handle = lambda request: reply if when(request) else handle(request)
    return lambda: setattr(agent.sandbox, "handle", handle)


@pytest.mark.parametrize("reply", [PAGE, NO_ROUTE])
@pytest.mark.parametrize("part", ["/posts/", "/comments", "/feed"])
def test_a_404_that_is_no_deletion_keeps_the_work(agent, part, reply):
    asked(agent)
    agent.add_posts(1)
    mend = intercept(agent, lambda request: part in request.path, reply)
    assert "no_route" in agent.cycle(code=1).json["faults"]
    mend()
    agent.cycle()
    assert len(agent.comments("verified")) == 2


@pytest.mark.parametrize("reply", [PAGE, NO_ROUTE])
def test_without_notifications_home_serves(agent, reply):
    _, question = asked(agent)
    intercept(agent, lambda request: request.path.endswith("/notifications"), reply)
    agent.cycle()
    assert [comment.parent_id for comment in agent.comments("verified")] == [question]


@pytest.mark.parametrize("code", [400, 403, 404])
def test_a_proxys_page_keeps_the_draft_ready_and_backs_off(agent, code):
    agent.add_posts(3)
    mend = intercept(agent, is_comment, ApiReply({}, code, garbled=True))
    result = agent.cycle(code=1)
    [entry] = entries(agent)
    assert (entry.state, status(agent)["challenge_streak"]) == ("ready", 0)
    assert f"Queued {entry.id} for a later run" in result.err
    mend()
    agent.cycle()
    assert len(agent.comments("verified")) == 3


@pytest.mark.parametrize(("code", "reason"), [(403, "community_closed"), (404, "no_such_community")])
def test_a_shut_submolt_fails_the_run_only_if_there_is_no_other(agent, code, reason):
    agent.configure(submolts=["club", "general"])
    agent.add_posts(1)
    intercept(agent, lambda request: "/club/" in request.path, ApiReply({"message": "Not for you"}, code))
    result = agent.cycle()
    assert (result.json["skips"][reason], len(agent.comments("verified"))) == (1, 1)
    assert "club" in result.err
    assert "`submolts`" in result.err
    agent.configure(submolts=["club"])
    assert agent.cycle(code=1).json["faults"] == {reason: 1}


def test_a_failed_mark_read_is_counted_and_tried_again(agent):
    asked(agent)
    agent.sandbox.add_fault("error_500", on="mark_read", times=1)
    assert sum(agent.cycle().json["faults"].values()) == 1
    agent.cycle()
    assert [request.status for request in agent.sent("mark_read")] == [500, 200]
    assert len(agent.comments()) == 1


def test_a_text_read_back_without_a_status_is_unconfirmed(agent):
    agent.add_posts(1)
    agent.sandbox.add_fault("store_then_500", times=1)
    rewrite(agent, "comments", lambda body: {"comments": [c | {"verification_status": None} for c in body["comments"]]})
    agent.cycle(code=1)
    assert states(agent) == [("failed", "unconfirmed")]
    assert (status(agent)["challenge_streak"], agent.episodes("comment")) == (1, [])


def test_a_write_outage_costs_two_drafts_and_needs_no_resume(agent):
    agent.add_posts(6)
    agent.sandbox.add_fault("error_500", on="create")
    for _ in range(5):
        result = agent.cycle(code=1)
    assert "writes seem to be down" in result.err
    assert len(agent.sent()) == len(agent.ollama.of("comment")) == 2

    agent.sandbox.clear_faults()
    agent.clock.sleep(2 * HOUR)
    agent.cycle()
    assert len(agent.comments("verified")) == 4


def test_a_long_write_outage_stops_well_short_of_ten(agent):
    agent.add_posts(12)
    agent.sandbox.add_fault("error_500", on="create")
    for _ in range(10):
        result = agent.cycle(code=1)
        agent.clock.sleep(2 * HOUR)
    assert (len(agent.sent()), status(agent)["challenge_streak"]) == (7, 0)
    assert "never appeared" in result.err
    assert "verif" not in result.err

    agent.sandbox.clear_faults()
    agent("resume")
    agent.cycle()
    assert len(agent.comments("verified")) == 5


def test_a_text_that_could_not_be_looked_for_stays_in_the_streak(agent):
    agent.add_posts(1)
    agent.sandbox.add_fault("error_500", on="create")
    agent.sandbox.add_fault("error_500", on="comments")
    agent.cycle(code=1)
    agent.clock.sleep(DAY + HOUR)
    agent.cycle(code=1)
    assert (states(agent), status(agent)["challenge_streak"]) == ([("failed", "never_appeared")], 1)


def test_an_own_post_does_not_hide_that_every_comment_was_refused(agent):
    agent.configure(posts_per_day=1)
    agent.add_posts(2)
    intercept(agent, is_comment, ApiReply({"message": "property content should not exist"}, 400))
    assert agent.cycle(code=1).json["done"]["post"] == 1
    assert "2 refused" in agent("status").out


def test_status_shows_a_rate_limit_and_what_distill_gave_up(agent):
    agent.add_posts(1)
    refuse(agent, is_comment, 429, {"message": "Rate limit exceeded", "retry_after_seconds": 7200})
    assert "Queued   1 for a later run" in agent("run", "--once", "--auto").out
    with agent.workspace() as workspace:
        for row in (("a", "gave_up:chat:1"), ("b", "retry")):
            workspace.db.run("INSERT INTO distilled (episode, outcome, at) VALUES (?, ?, 0)", *row)
    shown = agent("status").out
    assert "no writes until" in shown
    assert "1 episode. `distill --all` tries them again" in shown
    agent.clock.sleep(3 * HOUR)
    assert status(agent)["rate_limits"] == {}


def test_a_429_on_register_promises_nothing(agent):
    del agent.env["MOLTBOOK_API_KEY"]
    agent.sandbox.add_fault("rate_limit", on="register")
    said = agent("register", "--name", "finch", code=1).err
    assert "Nothing was registered" in said
    assert "kept" not in said


def test_a_suspension_is_stated_once(agent):
    agent.add_posts(1)
    refuse(agent, is_comment, 403, {"message": "Agent is suspended until 2999-01-01T00:00:00Z"})
    assert agent.cycle(code=1).json["problem"].count("suspended") == 1


@pytest.mark.parametrize("purpose", ["judgment", "note"])
def test_inputs_that_always_fail_the_model_are_given_up(agent, purpose):
    agent.add_posts(1)
    for number in range(5):
        agent.sandbox.add_post(f"crow{number}", "Thorn", prose(number))
    agent.ollama.script[purpose] = lambda call: DOWN if "Thorn" in call.prompt else None
    agent.cycle(code=1)
    agent.cycle(code=None)
    assert len(agent.comments("verified")) == 1
    agent.cycle(code=None)
    assert agent.cycle().json["faults"] == {}
    assert sum("Thorn" in call.prompt for call in agent.ollama.of(purpose)) == 15


@pytest.mark.parametrize("begins_at", ["judgment", "note"])
def test_a_long_model_outage_loses_nothing(agent, begins_at):
    def go_down(call):
        agent.ollama.script = dict.fromkeys(("judgment", "note", "comment"), DOWN)
        return DOWN

    agent.add_posts(2)
    agent.ollama.script[begins_at] = go_down
    for _ in range(5):
        agent.cycle(code=1)
    agent.ollama.script = {}
    agent.cycle()
    assert len(agent.comments("verified")) == 2
