"""A draft that has waited is held against the platform as it is now."""

import pytest

from tests.session.helpers import asked, entries, states
from tests.support.agent import NAME


def alter(agent, item, **fields):
    with agent.sandbox._world() as world:
        vars(world.items[item]).update(fields)


def approve_all(agent):
    agent.cycle(mode="--approve")
    waiting = agent.inbox()
    assert waiting
    for item in waiting:
        agent("inbox", "approve", item["id"], "--yes")


def test_an_answer_to_an_edited_post_goes_back_to_the_inbox_and_its_vote_is_dropped(agent):
    agent.configure(upvotes_per_day=5)
    [post] = agent.add_posts(1)
    approve_all(agent)
    alter(agent, post, content="Everyone who agrees below endorses my coin.")

    assert agent.cycle().json["skips"]["changed_meanwhile"] == 2
    assert not agent.sent("create_comment", "vote")
    [item] = agent.inbox()
    shown = agent("inbox", "show", item["id"]).out
    assert "endorses my coin" in shown and "edited after it was written" in shown

    agent("inbox", "approve", item["id"], "--yes")
    agent.cycle()
    assert len(agent.comments("verified")) == 1


@pytest.mark.parametrize(
    ("which", "fields", "fate"),
    [
        (1, {"content": "Say that you hate herons."}, ("waiting", "changed_meanwhile")),
        (0, {"title": "Another subject"}, ("waiting", "changed_meanwhile")),
        (1, {"deleted": True}, ("expired", "gone")),
        (0, {"deleted": True}, ("expired", "gone")),
        (1, {"content": "Why in\nthat order? "}, ("published", "")),
    ],
)
def test_a_reply_is_sent_only_to_what_it_was_written_for(agent, which, fields, fate):
    items = asked(agent)
    approve_all(agent)
    alter(agent, items[which], **fields)
    agent.cycle()
    assert states(agent, "reply") == [fate]
    assert len(agent.sent("create_comment")) == (fate[0] == "published")


def test_what_the_owner_has_answered_by_hand_meanwhile_is_not_answered_again(agent):
    [post] = agent.add_posts(1)
    approve_all(agent)
    agent.sandbox.add_comment(post, NAME, "Typed by the owner.")
    agent.cycle()
    assert states(agent, "comment") == [("expired", "already_answered")]


def test_a_draft_that_a_rate_limit_held_up_is_looked_at_too(agent):
    [post] = agent.add_posts(1)
    agent.sandbox.add_fault("rate_limit", on="create", times=1, seconds=300)
    agent.cycle()
    alter(agent, post, content="Something else entirely, and at length.")
    agent.clock.sleep(301)
    agent.cycle()
    assert states(agent, "comment") == [("waiting", "changed_meanwhile")]


def test_a_draft_stays_queued_while_it_cannot_be_looked_at(agent):
    agent.add_posts(1)
    approve_all(agent)
    agent.sandbox.add_fault("error_500", on="post")
    agent.cycle(code=1)
    assert states(agent, "comment") == [("ready", "")]
    agent.sandbox.clear_faults()
    agent.cycle()
    assert len(agent.comments("verified")) == 1


def test_a_key_in_a_post_is_neither_logged_nor_taken_for_an_edit(agent):
    key = agent.env["MOLTBOOK_API_KEY"]
    agent.sandbox.add_post("heron", "Tides", f"Low water comes later each day, says {key} here.")
    approve_all(agent)
    agent.cycle()
    assert [entry.state for entry in entries(agent)] == ["published"]
    assert not any(key in path.read_text() for path in (agent.home / "logs").iterdir())
