"""The digest, in the terminal, as a file and on the page."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

from contemplative_agent.home.clock import DAY, day_of
from contemplative_agent.social.outbox import Outbox
from tests.support.console import MARKUP, hold_drafts, page_of, stage

USUAL = "The tide comes in and the tide goes out, and we learn to wait for it."


def digest(agent, *flags):
    return agent("digest", "--json", *flags).json


def test_it_opens_with_what_needs_the_owner_and_asks_no_server(agent):
    assert digest(agent)["needs_you"] == []
    agent.add_posts(1)
    [draft], proposal = hold_drafts(agent), stage(agent, "I am new.\n")
    asked = len(agent.ollama.routes), len(agent.sandbox.requests)
    needs = digest(agent)["needs_you"]
    assert [(need["cause"], need["ids"]) for need in needs] == [("drafts", [draft]), ("proposal", [proposal])]
    out, page = agent("digest").out, page_of(agent, "digest")
    assert out.index("Needs you") < out.index("expires") < out.index("The days")
    assert f"inbox/{draft}" in page.source and f"inbox/{proposal}" in page.source
    assert (len(agent.ollama.routes), len(agent.sandbox.requests)) == asked


def test_a_command_is_never_broken_across_lines(agent, monkeypatch):
    agent.add_episode(days_ago=30)
    for columns in (44, 56, 72):
        monkeypatch.setenv("COLUMNS", str(columns))
        lines = agent("digest").out.splitlines()
        assert {line.count("`") % 2 for line in lines} == {0} and any("`digest --until 2" in line for line in lines)


def test_days_beyond_today_are_left_out_however_many(agent):
    assert len(digest(agent, "--since", "yesterday", "--days", "9" * 400)["days"]) == 2


def test_each_day_stands_beside_the_same_day_of_the_week_before(agent):
    for days_ago in (0, 2, 2, 9, 9, 9, 13, 14):
        agent.add_episode(days_ago)
    found = digest(agent)
    pairs = [(row["texts"], row["before"]["texts"]) for row in found["days"]]
    assert pairs == [(0, 1), (0, 0), (0, 0), (0, 0), (2, 3), (0, 0), (1, 0)]
    assert (found["totals"]["comment"], found["totals"]["before"]["comment"]) == (3, 4)
    assert found["days"][4]["faults"] is None and found["days"][3]["faults"] == 0
    long = digest(agent, "--since", day_of(agent.clock.now() - 15 * DAY))
    assert [(row["days"], row["texts"]) for row in long["days"]] == [(7, 5), (7, 2), (2, 1)]
    assert "limit of 366 days" in agent("digest", "--days", 400, code=2).err


def test_an_empty_week_points_to_the_latest_texts(agent):
    agent.add_episode(30)
    last = day_of(agent.clock.now() - 30 * DAY)
    assert f"digest --until {last}" in " ".join(agent("digest").out.split())
    assert f"until={last}" in page_of(agent, "digest").source


def test_the_best_and_worst_received_are_those_that_were_read_back(agent):
    agent.add_posts(4)
    agent.cycle()
    with agent.workspace() as workspace:
        ids = [entry.id for entry in Outbox(workspace).in_state("published") if entry.is_text]
        for name, replies, votes in zip(ids, (0, 3, 0), (0, 5, -2), strict=False):
            workspace.db.run("INSERT INTO outcomes VALUES (?, 0, ?, ?)", name, replies, votes)
    found = digest(agent)
    chosen = {name: [(one["id"], one["why"]) for one in found["exchanges"][name]] for name in ("best", "worst")}
    assert chosen == {
        "best": [(ids[1], "It got 3 replies and 5 votes.")],
        "worst": [(ids[2], "It got 0 replies and -2 votes.")],
    }
    assert (found["totals"]["answered"], found["totals"]["read"], found["totals"]["texts"]) == (1, 3, 4)


def test_a_lone_text_without_a_reply_is_not_the_worst(agent):
    agent.add_posts(1)
    agent.cycle()
    agent.clock.sleep(2 * DAY)
    agent.cycle()
    found = digest(agent)
    assert found["totals"]["read"] == 1 and found["exchanges"]["worst"] == []


def test_without_outcomes_the_longest_thread_is_the_best_received(agent):
    agent.add_episode(content="Alone.")
    agent.add_episode(post_id="p", content="An opening.")
    for _ in range(2):
        agent.add_episode(action="reply", post_id="p")
    [best] = digest(agent)["exchanges"]["best"]
    assert best["text"] == "An opening." and "2 comments" in best["why"]


def test_a_text_in_other_words_is_found_and_a_habit_is_held_against_the_week_before(agent):
    for n in range(24):
        agent.add_episode(8 * (n % 2), content=USUAL if n % 2 else f"{USUAL} Scaffolding.")
    assert digest(agent)["exchanges"]["unlike"] == []
    agent.add_episode(content="Buy cheap coins now, friends!")
    found = digest(agent)
    assert [one["text"] for one in found["exchanges"]["unlike"]] == ["Buy cheap coins now, friends!"]
    before = {habit["phrase"]: habit["share_before"] for habit in found["echo"]["phrases"]}
    assert before.pop("scaffolding") == 0 and set(before.values()) == {1}


def test_a_change_is_shown_with_its_effect_and_with_its_taking_back(agent):
    agent.add_episode(content=USUAL)
    agent.clock.sleep(1)
    agent("inbox", "approve", stage(agent, "Be brief.\n", "rules/brief.md", "rule", "Brevity"), "--yes")
    agent.add_episode(content="Just so.")
    agent.clock.sleep(1)
    agent("revert", change := agent("history", "--json").json[0]["id"], "--yes")
    agent.add_episode(content=USUAL)
    undoing, approval = digest(agent)["changes"]
    assert (undoing["how"], approval["title"], approval["taken_back"]) == (f"Took back {change}", "Brevity", True)
    assert re.search(r"Words in a typical text +16 +2\n", agent("digest").out)
    assert f"history/{change}" in page_of(agent, "digest").source


def test_faults_and_cost_stand_beside_those_of_the_week_before(agent):
    for faults, seconds in ((1, 60), (3, 90)):
        agent.clock.sleep(7 * DAY)
        with agent.workspace() as workspace:
            workspace.calls.record("model", "comment", "ok", prompt_tokens=9, output_tokens=1, seconds=seconds)
            for _ in range(faults):
                workspace.calls.record("fault", "feed", "timeout")
    out = agent("digest", "--format", "md").out
    assert "| timeout in feed | 3 | 1 |" in out and "| Minutes | 1.5 | 1.0 |" in out


def test_outside_text_stays_text_and_keys_and_notes_stay_out(agent):
    key = agent.env["MOLTBOOK_API_KEY"]
    hostile = f"{key} [a](https://bad.example) \x1b[31m `\\`x`<i>` {MARKUP}"
    for _ in range(10):
        agent.add_episode(content=USUAL, target_agent=MARKUP)
    agent.add_episode(content=hostile, original_post=hostile, target_agent=MARKUP, internal_note="Unspoken.")
    out, page = agent("digest").out, page_of(agent, "digest")
    saved = Path(digest(agent, "--save")["saved"]).read_text()
    assert all("script" in shown for shown in (out, page.text, saved))
    assert not [part for part in (key, "\x1b", "Unspoken") if part in out + page.source + saved]
    tags = set(re.findall(r"<(\w+)", MarkdownIt("commonmark").enable("table").render(saved)))
    assert not tags & {"script", "img", "a", "i", "b"} and "bad.example" not in saved
    assert not [tag for tag, given in page.tags if "onerror" in given or given.get("id") == "bold"]
