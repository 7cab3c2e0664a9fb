"""Steering from the page."""

from tests.support.console import MARKUP, page_of


def test_each_change_acts_once_however_often_it_is_sent_and_can_be_taken_back(agent, visitor):
    page = visitor.open("steering")
    typed = {"author": "troll", "topic": MARKUP, "suggest": "Why logs mislead", "pause": ""}
    for change, text in [*typed.items()] * 2:
        steered = visitor.submit(page, change, {f"text:{change}": text})
    standing = agent("steering", "--json").json
    assert standing["paused_at"] and [row["name"] for row in standing["topics"]] == [MARKUP]
    assert MARKUP in steered.text and ("b", {"id": "bold"}) not in steered.tags
    assert "The agent is paused" in visitor.open("values").text
    for change in ("resume", "withdraw", "unmute") * 2:
        last = visitor.submit(steered, change)
    visitor.submit(last, "unmute")
    assert not any(agent("steering", "--json").json.values())
    logged = [record["decision"] for record in agent.records("audit.jsonl") if record["source"] == "console"]
    assert logged == ["muted", "muted", "suggested", "paused", "unpaused", "unsuggested", "unmuted", "unmuted"]


def test_a_refused_text_is_handed_back(visitor):
    refused = visitor.submit(visitor.open("steering"), "topic", {"text:topic": "?!?"}, status=409)
    assert "has no words" in refused.text and "?!?" in refused.text


def test_a_pause_is_said_once_and_a_mute_is_listed_with_its_kind(agent):
    agent("mute", "--topic", "heron")
    agent("pause")
    assert page_of(agent, "").text.lower().count("paused") == 1
    assert "muted topic heron" in page_of(agent, "decisions").text
    assert "No decisions" not in page_of(agent, "decisions?page=9").text
