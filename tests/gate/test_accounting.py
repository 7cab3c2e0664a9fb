"""At the terminal: a decision is exact, and it and its result can be found again."""

from contemplative_agent.evidence.drift import drift_series
from contemplative_agent.home.clock import HOUR
from contemplative_agent.social.outbox import Outbox
from contemplative_agent.social.platform import Action
from tests.support.console import CONSTITUTION, HIDDEN, hold_drafts, stage, stage_amendment
from tests.support.learned import add_theme
from tests.support.trials import holds, obey, read_texts


def own_text(agent, text):
    (path := agent.home.parent / "own.md").write_text(text)
    return "--text", path, "--yes"


def test_a_queued_draft_is_taken_back_mended_and_sent_as_typed(agent):
    agent.add_posts(1)
    [draft] = hold_drafts(agent)
    agent.clock.sleep(70 * HOUR)
    agent("inbox", "approve", draft, "--yes")
    agent.clock.sleep(70 * HOUR)
    agent("inbox", "reopen", draft)
    refused = agent("inbox", "approve", draft, *own_text(agent, "Fine. <think>Hm. Fine too."), code=2).err
    assert 'in "<think>Hm."' in refused
    assert "U+001B" in agent("inbox", "approve", draft, *own_text(agent, "Red \x1b[31m."), code=2).err
    agent("inbox", "approve", draft, *own_text(agent, f"Mine {HIDDEN} alone."))
    agent.cycle(mode="--approve")
    assert [comment.content for comment in agent.comments()] == [f"Mine {HIDDEN} alone."]
    decided = agent("inbox", "--decided", "--json").json
    assert [row["decision"] for row in decided] == ["approved", "edited", "reopened", "approved"]
    assert decided[0]["outcome"] == "Published."


def test_a_draft_reworded_while_the_session_waits_never_goes_out_in_its_old_words(agent, monkeypatch):
    def wait_for_its_turn(pacing, kind):
        monkeypatch.undo()
        agent("inbox", "reopen", draft)
        agent("inbox", "approve", draft, *own_text(agent, "Mended."))
        return 0, ""

    agent.add_posts(1)
    [draft] = hold_drafts(agent)
    agent("inbox", "approve", draft, "--yes")
    monkeypatch.setattr("contemplative_agent.social.pacing.Pacing.wait", wait_for_its_turn)
    for _ in range(2):
        agent.cycle(mode="--approve")
    assert [comment.content for comment in agent.comments()] == ["Mended."]


def test_what_a_session_cleared_says_so_and_can_be_approved_with_a_new_title(agent):
    agent.configure(posts_per_day=1)
    with agent.workspace() as workspace:
        action = Action("post", text="Low water comes later each day.", title="Tdies", community="general")
        draft = Outbox(workspace).open("post:1", action, state="ready").id
    assert "Cleared by a session, and not by you" in agent("inbox").out
    agent("inbox", "approve", draft, "--yes")
    assert "The next run sends it" in agent("inbox").out
    agent("inbox", "reopen", draft)
    agent("inbox", "approve", draft, "--title", " ", "--yes", code=2)
    agent("inbox", "approve", draft, "--title", "Tides", "--yes")
    agent.cycle(mode="--approve")
    assert [episode["data"]["title"] for episode in agent.episodes("post")] == ["Tides"]


def test_a_draft_that_failed_or_expired_is_named_with_its_cause(agent):
    agent.add_posts(2)
    failed, expired = hold_drafts(agent)
    with agent.workspace() as workspace:
        outbox = Outbox(workspace)
        outbox.update(outbox.find(failed), state="failed", reason="gone", approved_at=agent.clock.now())
    agent.clock.sleep(73 * HOUR)
    listed = agent("inbox").out
    assert failed in listed and "Failed: what it answers was deleted." in listed
    assert expired in listed and "Expired" in listed


def test_history_says_what_was_taken_back_and_what_came_back(agent):
    def latest():
        return [(row["title"], bool(row["taken_back_by"])) for row in agent("history", "--json").json[:-1]]

    for title in ("One", "Two"):
        agent("inbox", "approve", stage(agent, f"I am {title}.\n", title=title), "--yes")
    agent("revert", agent("history", "--json").json[1]["id"], "--yes")
    assert latest() == [("Took back: One", False), ("Two", True), ("One", True)]
    agent("revert", agent("history", "--json").json[0]["id"], "--yes")
    assert latest() == [("Restored: One", False), ("Took back: One", True), ("Two", False), ("One", False)]


def test_a_pin_holds_one_clause_and_follows_added_words(agent):
    def pinned():
        return [(row["text"], row["in_force"]) for row in agent("pin", "--json").json if row["pinned"]]

    (file := agent.home / CONSTITUTION).write_text("- Be kind.\n- Be kind to strangers.\n- Tell the truth.\n")
    agent("pin", 1)
    agent("pin", 3)
    agent("inbox", "approve", stage_amendment(agent, {"strangers": "Greet strangers."}), "--yes")
    agent("pin", 2)
    assert "protects nothing" in agent("revert", agent("history", "--json").json[0]["id"], "--yes").err
    file.write_text(file.read_text().replace("truth.", "truth, always."))
    assert pinned() == [("Be kind.", True), ("Tell the truth, always.", True), ("Greet strangers.", False)]
    agent("unpin", "Tell the truth, always.", "--yes")
    agent("unpin", "greet", "--yes")
    assert pinned() == [("Be kind.", True)]


def test_a_clause_keeps_its_origin_through_a_renaming_and_a_touch_but_not_a_rewrite(agent):
    def origins():
        found = agent("why", "rules/b.md", "--json").json
        return [clause["origin"] for clause in found["clauses"]], found["lineage"]["episode_count"]

    proposal = stage(agent, "- Ask before advising.\n", "rules/a.md", "rule", patterns=add_theme(agent, "tide"))
    agent("inbox", "approve", proposal, "--yes")
    file = (agent.home / "rules/a.md").rename(agent.home / "rules/b.md")
    assert origins() == (["Approved"], 3)
    assert agent("history", "--json").json[0]["title"] == "Renamed rules/a.md to rules/b.md"
    file.write_text("- Ask before advising anyone.\n- Water the garden.\n")
    assert origins() == (["Approved, and reworded by you", "Your own words"], 3)
    assert agent("why", "rules/b.md", "--clause", 2, "--json").json["patterns"] == []
    agent("why", "rules/b.md", "--clause", 3, code=2)
    file.write_text("- Water the garden.\n")
    assert origins() == (["Your own words"], 0)


def test_a_constitution_that_is_renamed_and_extended_at_once_has_lost_nothing(agent):
    file = (agent.home / CONSTITUTION).rename(agent.home / "constitution/mine.md")
    file.write_text(f"{file.read_text()}\n- Water the garden.\n")
    with agent.workspace() as workspace:
        assert [(row["lost"], row["added"]) for row in drift_series(workspace, None)] == [(0, 0), (0, 1)]


def test_a_waiting_rule_can_be_tried(agent):
    read_texts(agent, holds("Imagine"))
    agent.ollama.script["question"] = {"question": "Does the comment give an example?"}
    obey(agent, "Give an example.", "Imagine a kettle.")
    rule = stage(agent, "Give an example.\n", "rules/new.md", "rule")
    assert agent("rehearse", rule, "--trial", "--json").json["trial"]["verdict"] == "works"
    assert agent("inbox", "show", rule, "--json").json["evidence"]["trial"]["verdict"] == "works"
    agent("rehearse", stage(agent, "I am new.\n"), "--trial", code=2)
