import json

import pytest

from contemplative_agent.home.files import digest
from contemplative_agent.social.outbox import Outbox
from tests.support.console import MARKUP, hold_drafts, running_console


def publish(agent, number):
    agent.add_posts(number)
    agent.cycle()
    return agent("activity", "--json").json


def standing(agent):
    return [(mark["how"], mark["verdict"], mark["reason"]) for mark in agent("feedback", "--json").json]


def test_a_published_text_is_listed_marked_logged_in_full_and_unmarked(agent):
    newest, oldest = publish(agent, 2)
    assert [oldest["text"], newest["text"]] == [episode["data"]["content"] for episode in agent.episodes("comment")]
    assert (newest["kind"], newest["mark"], newest["ts"]) == ("comment", None, agent.episodes("comment")[1]["ts"])
    for _ in range(2):
        agent("feedback", newest["id"].upper(), "--bad", "--reason", "tl;dr\x1b")
    agent("feedback", newest["id"], "--bad")
    [record] = [record for record in agent.records("audit.jsonl") if record["decision"] == "marked"]
    assert (record["text"], record["verdict"], record["reason"]) == (newest["text"], "bad", "tl;dr")
    assert "Your mark: bad. tl;dr" in agent("activity").out
    agent("feedback", newest["id"], "--good")
    assert standing(agent) == [("marked", "good", "")]
    agent("feedback", newest["id"], "--withdraw")
    assert standing(agent) == []
    agent("verify")


def test_a_text_from_a_2x_log_can_be_marked(agent):
    agent.add_episode(days_ago=3)
    [text] = agent("activity", "--json").json
    [mark] = agent("feedback", text["id"], "--good", "--reason", "warm", "--json").json
    assert (mark["text"], mark["authors"]) == (text["text"], ["heron"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "exactly one of"),
        (("--good", "--bad"), "exactly one of"),
        (("--bad", "--reason", "x" * 1001), "limit of 1,000"),
        (("--bad",), "has written no text d-none"),
    ],
)
def test_unusable_feedback_is_refused(agent, flags, cause):
    assert cause in agent("feedback", "d-none", *flags, code=2).err
    assert standing(agent) == []


def test_a_rejection_counts_until_it_is_withdrawn_and_a_refused_upvote_does_not(agent):
    agent.configure(upvotes_per_day=5)
    agent.add_posts(1)
    drafts = hold_drafts(agent)
    assert len(drafts) == 2
    for draft in drafts:
        agent("inbox", "reject", draft, "--reason", "no flattery", "--yes")
    [mark] = agent("feedback", "--json").json
    assert (mark["how"], mark["reason"]) == ("rejected", "no flattery")
    assert mark["text"] in [record.get("text") for record in agent.records("audit.jsonl")]
    agent("feedback", mark["id"], "--withdraw")
    assert standing(agent) == []
    assert agent("inbox", "show", mark["id"], "--json").json["state"] == "rejected"


def test_rejections_and_edits_count_as_the_first_release_stored_them(agent):
    agent.add_posts(2)
    drafts = hold_drafts(agent)
    with agent.workspace() as workspace:
        outbox = Outbox(workspace)
        rejected = outbox.update(outbox.find(drafts[0]), state="rejected", reason="dull")
        edited = outbox.update(outbox.find(drafts[1]), state="ready", edited=True)
        for decision, entry in (("rejected", rejected), ("approved", edited)):
            details = {"draft": entry.id, "hash": digest(entry.action.text), "reason": entry.reason}
            workspace.audit.record(decision, "prompt", **details)
    assert [(m["how"], m["reason"], m["text"], m["edited_to"]) for m in agent("feedback", "--json").json] == [
        ("edited", "", "", edited.action.text),
        ("rejected", "dull", rejected.action.text, ""),
    ]


def test_the_page_marks_a_text_and_logs_both_wordings_of_an_edit(agent):
    [text] = publish(agent, 1)
    agent.add_posts(1)
    [draft] = hold_drafts(agent)
    before, after = agent("inbox", "show", draft, "--json").json["text"], "Which of the two did you try first?"
    with running_console(agent) as visitor:
        page = visitor.submit(visitor.open("activity"), "/mark", {"verdict": "bad"})
        assert standing(agent) == [("marked", "bad", "")]
        del page.forms[0]  # the buttons, which leaves the form for the reason
        page = visitor.submit(page, "/mark", {"reason": MARKUP})
        assert standing(agent) == [("marked", "bad", MARKUP)]
        assert MARKUP not in page.source and page.url.endswith(text["id"])
        visitor.submit(page, "/mark", {"verdict": "none"})
        visitor.submit(visitor.open(f"inbox/{draft}/edit"), "/edit", {"text:draft": after})
    [mark] = agent("feedback", "--json").json
    assert (mark["how"], mark["text"], mark["edited_to"]) == ("edited", before, after)
    edit, approval = agent.records("audit.jsonl")[-2:]
    assert (edit["source"], approval["decision"]) == ("console", "approved")
    assert before in json.dumps(edit) and after in json.dumps(edit)
