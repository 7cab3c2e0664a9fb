"""What came of publications: read by a session, summed up by skill, and used for nothing else."""

import re

import pytest

from contemplative_agent.home.clock import DAY, HOUR
from contemplative_agent.reports.dates import Period
from contemplative_agent.reports.outcomes import skill_outcomes
from contemplative_agent.social.outbox import Outbox
from contemplative_agent.social.platform import Action
from tests.session.helpers import rewrite
from tests.support.agent import NAME


def outcomes(agent):
    with agent.workspace() as workspace:
        return [tuple(row) for row in workspace.db.rows("SELECT replies, votes FROM outcomes ORDER BY read_at, rowid")]


def published(agent, number=1):
    """Comments that are old enough to be read, after which the agent answers no replies."""
    for _ in range(number):
        agent.add_posts(1)
        agent.cycle()
        agent.clock.sleep(60)
    agent.configure(replies_per_author=0, follows_per_day=0)
    agent.clock.sleep(DAY)
    rewrite(agent, "notifications", lambda body: {"notifications": []})
    rewrite(agent, "home", lambda body: {})
    agent.sandbox.requests.clear()
    return agent.comments()


def test_direct_replies_by_others_and_net_votes_are_read_once(agent):
    [ours] = published(agent)
    reply = agent.sandbox.add_comment(ours.post_id, "ada", "Why so?", parent_id=ours.id)
    agent.sandbox.add_comment(ours.post_id, "bo", "To ada.", parent_id=reply)
    agent.sandbox.add_comment(ours.post_id, NAME, "And more.", parent_id=ours.id)
    agent.sandbox.add_comment(ours.post_id, "cy", "To the post.")
    rewrite(agent, "comments", lambda body: [item.update(upvotes=5, downvotes=2) for item in body["comments"]] and None)
    agent.cycle()
    agent.cycle()
    assert (outcomes(agent), len(agent.sent("comments"))) == ([(1, 3)], 1)


def test_an_own_post_is_read_too(agent):
    agent.configure(posts_per_day=1, comment_threshold=1, known_author_threshold=1)
    published(agent)
    agent.configure(posts_per_day=0)
    [post] = agent.sandbox.posts_by(NAME)
    agent.sandbox.add_comment(post.id, "ada", "Why so?")
    rewrite(agent, "post", lambda body: body["post"].update(upvotes="4"))
    agent.cycle()
    assert outcomes(agent) == [(1, 4)]


@pytest.mark.parametrize("hours", [-1, 7 * 24])
def test_a_publication_is_read_between_one_day_and_seven(agent, hours):
    published(agent)
    agent.clock.time += hours * HOUR
    agent.cycle()
    assert (outcomes(agent), agent.sent("comments")) == ([], [])


def test_reads_stay_within_the_setting_even_in_a_thread_of_many_pages(agent):
    oldest, *_ = published(agent, 3)
    for number in range(101):
        agent.sandbox.add_comment(oldest.post_id, "ada", f"Remark {number}")
    for reads, requests, read in ((0, 0, 0), (3, 3, 2), (3, 5, 3)):
        agent.configure(outcome_reads=reads)
        agent.cycle()
        assert (len(agent.sent("comments")), len(outcomes(agent))) == (requests, read)


def test_no_read_waits_for_the_platforms_limit(agent):
    published(agent, 2)
    handle = agent.sandbox.handle

    def last_request(request):
        reply = handle(request)
        if request.path.endswith("/comments"):
            reply.headers.update({"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(agent.clock.now() + 30)})
        return reply

    agent.sandbox.handle, started = last_request, agent.clock.now()
    assert agent.cycle().json["faults"] == {}
    assert (len(agent.sent("comments")), agent.clock.now()) == (1, started)


@pytest.mark.parametrize("fault", ["error_500", "outage_401", "rate_limit"])
def test_a_failure_is_counted_fails_no_session_and_is_not_taken_for_silence(agent, fault):
    published(agent)
    agent.sandbox.add_fault(fault, on="comments", times=1)
    assert sum(agent.cycle().json["faults"].values()) == 1
    assert outcomes(agent) == []
    agent.clock.sleep(HOUR)
    agent.cycle()
    assert outcomes(agent) == [(0, 0)]


def test_what_is_gone_or_absurd_is_unknown(agent):
    _, newer = published(agent, 2)

    def spoil(body):
        body["comments"][0].update({"id": "other"} if body["post_id"] == newer.post_id else {"upvotes": 1e300})

    rewrite(agent, "comments", spoil)
    agent.cycle()
    assert outcomes(agent) == [(None, None), (0, None)]


def test_outcomes_steer_no_prompt_and_no_decision(make_agent):
    seen = []
    for figure in (0, 999):
        agent = make_agent()
        published(agent)
        agent.cycle()
        with agent.workspace() as workspace:
            assert workspace.db.run("UPDATE outcomes SET replies = ?, votes = ?", figure, figure).rowcount == 1
        agent.add_posts(2)
        report = agent.cycle().json
        agent("distill", "--days", "3")
        seen.append((report, [re.sub(r"outside-\w+", "", call.text) for call in agent.ollama.calls]))
    assert seen[0] == seen[1]


def test_each_skill_gets_its_share_and_its_votes_with_95_percent_intervals(agent):
    rows = [(["a"], n % 5 == 0, n) for n in range(10)] + [(["b"], 0, 1), (["b"], None, None)]
    with agent.workspace() as workspace:
        assert skill_outcomes(workspace, Period.ending(agent.clock.now()))["rows"][0]["publications"] == 0
        for number, (skills, replies, votes) in enumerate([*rows, (["old"], 1, 1)]):
            values = {"identity.md": "", **{f"skills/{name}.md": "" for name in skills}}
            sent_at = agent.clock.now() - (9 if "old" in skills else 2) * DAY
            entry = Outbox(workspace).open(
                str(number), Action("reply"), state="published", sent_at=sent_at, values=values
            )
            workspace.db.run("INSERT INTO outcomes VALUES (?, 0, ?, ?)", entry.id, replies, votes)
        found = skill_outcomes(workspace, Period.ending(agent.clock.now()))

    assert (found["publications"], found["read"]) == (12, 11)
    everything, first, second = found["rows"]
    assert (everything["publications"], everything["answered"]) == (11, 2)
    # Wilson's interval for 2 of 10, and t(9) = 2.262 times a standard error of 0.9574.
    figures = {"answered_share": 0.2, "low": 0.0567, "high": 0.5098, "mean_votes": 4.5, "votes_margin": 2.1659}
    assert first == pytest.approx({"skill": "a", "publications": 10, "answered": 2, **figures}, abs=0.001)
    assert (second["skill"], second["votes_margin"]) == ("b", None)
