import json
import math
from datetime import datetime, timedelta

import pytest

from contemplative_agent.home.secrets import Secrets
from contemplative_agent.learning.wishes import OPPOSED, trusted_cut
from contemplative_agent.llm.mind import open_mind
from contemplative_agent.social.checks import Screen
from contemplative_agent.social.outbox import Outbox
from contemplative_agent.social.review import Drafts
from tests.operations.machine import Machine
from tests.support.coaching import BRIEF, BRIEF_RULE, WISHES, learn_brevity
from tests.support.console import hold_drafts, running_console
from tests.support.learned import shown
from tests.support.ollama import cut_off, knowing


@pytest.fixture
def owner(agent):
    learn_brevity(agent)
    agent.configure(trial_situations=4)
    return agent


def reject(agent, *reasons):
    agent.add_posts(len(reasons))
    drafts = hold_drafts(agent)
    for draft, reason in zip(drafts, reasons, strict=True):
        agent("inbox", "reject", draft, "--reason", reason, "--yes")
    return drafts


def coached(agent, *flags):
    return [proposal["id"] for proposal in agent("coach", "--json", *flags).json["proposals"]]


def next_comment(agent):
    agent.add_posts(1)
    agent.cycle()
    return agent.ollama.of("comment")[-1]


def test_only_values_steer_so_a_complaint_acts_only_as_an_approved_rule(owner):
    reject(owner, "tl;dr", "typo", "zu lang")
    [proposal] = coached(owner)
    [item] = shown(owner)
    assert (item["kind"], item["evidence"]["trial"]["verdict"]) == ("rule", "works")
    assert {mark["reason"] for mark in item["evidence"]["owner_marks"]} == {"tl;dr", "zu lang"}
    assert "(rejected): zu lang" in owner("inbox", "show", proposal).out
    with running_console(owner) as visitor:
        assert "rejected zu lang" in visitor.open(f"inbox/{proposal}").text

    owner.ollama.calls.clear()
    owner.ollama.readings.clear()
    next_comment(owner)
    acting = " ".join(call.text for call in (*owner.ollama.calls, *owner.ollama.readings))
    assert not [words for words in ("tl;dr", "zu lang", "typo", "Keep it brief", BRIEF_RULE) if words in acting]

    owner("inbox", "approve", proposal, "--yes")
    call = next_comment(owner)
    assert BRIEF_RULE in call.system and "tl;dr" not in call.text
    assert owner.comments()[-1].content == BRIEF


def test_reasons_with_nothing_in_common_give_nothing_until_one_recurs(owner):
    reject(owner, "typo", "rude", "tl;dr", "meh", "")
    out = owner("coach").out
    assert "Nothing new recurs" in out and "1 text has no reason" in out
    calls = len(owner.ollama.calls)
    assert "no new feedback" in owner("coach").out
    assert len(owner.ollama.calls) == calls
    reject(owner, "too long")
    assert len(coached(owner)) == 1
    assert len(owner.ollama.of("wish")) == 5


@pytest.mark.parametrize("decision", ["approve", "reject", "hold"])
def test_the_same_feedback_is_not_proposed_twice(owner, decision):
    reject(owner, "tl;dr", "too long")
    owner("inbox", decision, *coached(owner), "--yes")
    assert coached(owner) == coached(owner, "--full") == []


def test_new_feedback_after_a_rejection_is_tried_again_with_the_objection_in_view(owner):
    reject(owner, "tl;dr", "too long")
    owner("inbox", "reject", *coached(owner), "--reason", "ten is too few", "--yes")
    reject(owner, "shorter pls")
    assert len(coached(owner)) == 1
    assert "ten is too few" in owner.ollama.of("coaching")[-1].prompt


def test_an_adopted_rule_is_revised_only_when_a_text_written_under_it_is_faulted(owner):
    next_comment(owner)
    reject(owner, "tl;dr", "too long")
    owner("inbox", "approve", *coached(owner), "--yes")
    [rule] = owner.home.glob("rules/be-brief-*.md")
    next_comment(owner)
    new, old = (text["id"] for text in owner("activity", "--json").json)
    owner("feedback", old, "--bad", "--reason", "zu lang")
    owner("feedback", new, "--good", "--reason", "nice and brief")
    assert "faulted no text written under it" in owner("coach").out

    owner("feedback", new, "--bad", "--reason", "shorter pls")
    owner.configure(trial_calls=0)
    owner.ollama.script["coaching"] = {"only_when": "", "rule": "Write at most 3 words.", "title": "Be brief"}
    owner("inbox", "approve", *coached(owner), "--yes")
    assert "at most 3 words" in rule.read_text() and BRIEF_RULE not in rule.read_text()


def test_rules_that_say_the_opposite_are_revised_or_retired_in_the_same_proposal(owner):
    for name in ("a", "b"):
        (owner.home / "rules" / f"{name}.md").write_text(f"# Rule {name}\n\nExplain {name} at length.\n")
    reject(owner, "tl;dr", "too long")
    owner("inbox", "approve", *coached(owner), "--yes")
    assert BRIEF_RULE in (owner.home / "rules/a.md").read_text()
    assert "at length" not in next_comment(owner).system


def test_a_wish_for_one_situation_becomes_a_skill_or_an_exception_to_a_rule(owner):
    owner.configure(trial_calls=0)
    owner.ollama.script["coaching"] = {"only_when": "When someone is busy", "rule": BRIEF_RULE, "title": "Be brief"}
    reject(owner, "tl;dr", "too long")
    coached(owner)
    [item] = shown(owner)
    assert item["kind"] == "skill" and f"When someone is busy: {BRIEF_RULE}" in item["text"]
    owner("inbox", "reject", item["id"], "--yes")
    (owner.home / "rules" / "a.md").write_text("Explain at length.\n")
    reject(owner, "shorter pls")
    coached(owner)
    assert shown(owner)[0]["text"].endswith(f"\nExplain at length.\n\nWhen someone is busy: {BRIEF_RULE}\n")


def test_a_proposal_falls_with_the_feedback_behind_it(owner):
    first, second, _ = reject(owner, "tl;dr", "too long", "zu lang")
    [proposal] = coached(owner)
    owner("feedback", first, "--withdraw")
    assert len(owner.inbox()) == 1
    assert proposal in owner("feedback", second, "--withdraw").err
    assert owner.inbox() == coached(owner) == []


def test_a_changed_mark_says_which_proposal_fell_with_it(owner):
    first, _ = reject(owner, "tl;dr", "too long")
    [proposal] = coached(owner)
    assert proposal in owner("feedback", first, "--bad", "--reason", "zu lang").err
    assert owner.inbox() == []
    assert len(coached(owner)) == 1


def test_the_page_says_which_proposal_fell_with_a_mark(owner):
    owner.add_posts(2)
    owner.cycle()
    for text in owner("activity", "--json").json:
        owner("feedback", text["id"], "--bad", "--reason", "tl;dr")
    coached(owner)
    with running_console(owner) as visitor:
        page = visitor.submit(visitor.open("activity"), "/mark", {"verdict": "none"})
    assert "Withdrawn: New rule: Be brief" in page.text


def test_feedback_that_is_withdrawn_during_the_trial_leaves_no_proposal(owner):
    first, _ = reject(owner, "tl;dr", "too long")
    limit = owner.ollama.script["limit"]
    owner.ollama.script["limit"] = lambda call: owner.spawn("feedback", first, "--withdraw").communicate() and limit
    assert "withdrawn or changed meanwhile" in owner("coach").out
    assert owner.inbox() == []
    owner("feedback", first, "--bad", "--reason", "tl;dr")
    assert len(coached(owner)) == 1


def test_an_approved_rule_is_traced_to_its_feedback_and_outlives_it(owner):
    first, second = reject(owner, "tl;dr", "too long")
    owner("inbox", "approve", *coached(owner), "--yes")
    change = owner("history", "--json").json[0]
    assert f"{first} (rejected): tl;dr" in owner("why", change["path"]).out
    assert "trial" not in [skip["step"] for skip in owner("report", "--json").json["skips"]]
    assert f"revert {change['id']}" in owner("feedback", first, "--withdraw").err
    owner("revert", change["id"], "--yes")
    assert "revert" not in owner("feedback", second, "--withdraw").err


def test_edits_teach_what_they_changed_unless_their_author_is_forgotten(owner):
    owner.add_posts(2)
    with owner.workspace() as workspace:
        screen = Screen(workspace, Secrets(), open_mind(workspace).prompts)
        for draft in map(Outbox(workspace).find, hold_drafts(owner)):
            Drafts(workspace).edit(draft, f"{draft.action.text} Cheers.", screen)
    [proposal] = coached(owner)
    assert 'At the end, added "Cheers."' in owner.ollama.of("edit")[0].prompt
    owner("forget", "--author", "author0", "--yes")
    assert owner("inbox", "show", proposal, "--json").json["state"] == "withdrawn"
    assert coached(owner, "--full") == []


def test_a_reason_outlives_a_forgotten_author_whose_words_the_coach_never_sees(owner):
    drafts = reject(owner, "tl;dr", "too long")
    texts = [owner("inbox", "show", draft, "--json").json for draft in drafts]
    owner("forget", "--author", "author0", "--yes")
    owner.ollama.calls.clear()
    assert len(coached(owner)) == 1
    seen = " ".join(call.text for call in owner.ollama.calls)
    assert not [t for t in texts if t["text"] in seen or t["evidence"]["answers"][0]["text"] in seen]


def test_without_readings_like_wishes_still_meet_and_the_owner_is_told_what_is_unchecked(agent):
    agent.ollama.script |= {"wish": {"wish": "Keep it brief."}}
    agent.ollama.script |= {"coaching": {"only_when": "", "rule": BRIEF_RULE, "title": "Be brief"}}
    reject(agent, "tl;dr", "shorter pls")
    coached(agent)
    [item] = shown(agent)
    assert "check it yourself" in item["evidence"]["why"]
    [snapshot] = (agent.home / "snapshots").iterdir()
    assert BRIEF_RULE in agent("replay", snapshot.name).out


@pytest.mark.parametrize("answer", ["Well", cut_off("The")])
def test_a_pair_of_wishes_that_gets_no_reading_does_not_stop_the_coach(owner, answer):
    owner.ollama.reads("much the same change", knowing("coach-same", "same", "different", lambda call: answer))
    reject(owner, "tl;dr", "too long", "shorter pls")
    assert len(coached(owner)) == 1


def test_a_schedule_from_the_first_release_coaches_through_its_catch_up(owner, tmp_path):
    owner.env["PATH"] = str(Machine(tmp_path / "bin").folder)
    reject(owner, "tl;dr", "too long")
    owner("install-schedule", "--backend", "cron", "--no-distill", "--no-weekly-analysis")
    stored = json.loads((path := owner.home / ".schedule/schedule.json").read_text())
    path.write_text(json.dumps(stored | {"jobs": [j for j in stored["jobs"] if j["name"] in ("insight", "catch-up")]}))
    owner.clock.time = (datetime.now() + timedelta(days=8)).timestamp()
    for _ in range(2):
        owner("job", "catch-up")
    assert [item["kind"] for item in owner.inbox()] == ["rule"]
    assert "coach" in [job["name"] for job in owner("status", "--json").json["schedule"]["jobs"]]


def test_a_rule_that_only_may_be_opposed_is_kept_and_the_owner_is_told(owner):
    (owner.home / "rules" / "a.md").write_text("Explain at length.\n")
    reject(owner, "tl;dr", "too long")
    with owner.workspace() as workspace:
        mind = open_mind(workspace)
        cut, resemblance = trusted_cut(mind, OPPOSED), 6 * mind.embedder.likeness("Explain at length.", BRIEF_RULE)
    doubtful = 1 / (1 + math.exp(resemblance - cut - 0.5))
    owner.ollama.reads(f'"Explain at length." and "{BRIEF_RULE}"', lambda call: {"yes": doubtful, "no": 1 - doubtful})
    coached(owner)
    [item] = shown(owner)
    assert item["title"] == "New rule: Be brief" and "check it yourself" in item["evidence"]["why"]


def test_among_many_reasons_two_in_unlike_words_wait_for_a_third(owner):
    reject(owner, "typo", "rude", "tl;dr", "zu lang")
    owner.ollama.script["wish"] = lambda call: {
        "wish": (WISHES | {"jargon": "Avoid jargon."})[call.prompt.rpartition(": ")[2]]
    }
    reject(owner, "jargon")
    assert coached(owner) == []
    reject(owner, "too long")
    assert len(coached(owner)) == 1


def test_a_rule_that_loses_the_point_of_its_wish_gives_way_to_the_wish_itself(owner):
    owner.ollama.script |= {
        "coaching": {"only_when": "", "rule": "Write at most 40 words.", "title": "Stay under 'forty'"},
        "limit": lambda call: {"unit": "words", "bound": "at most", "number": 40 if "40" in call.prompt else 10},
        "wish": {"wish": "Write at most 10 words."},
    }
    reject(owner, "tl;dr", "too long")
    coached(owner)
    [item] = shown(owner)
    assert (item["title"], item["evidence"]["trial"]["verdict"]) == ("New rule: Write at most 10 words", "works")
    assert item["evidence"]["trial"]["earlier"] == [
        {"instruction": "Write at most 40 words.", "verdict": "followed_already"}
    ]


def test_what_the_owner_wished_for_is_tried_even_if_it_is_a_matter_of_taste(owner):
    owner.ollama.script |= {
        "coaching": {"only_when": "", "rule": "Sound more thoughtful.", "title": "Be 'thoughtful'"},
        "limit": {"unit": "other", "bound": "at least", "number": 0},
        "question": {"question": "Is it thoughtful?"},
        "editing": {"edited": "Imagine how that felt for them."},
    }
    reject(owner, "tl;dr", "too long")
    coached(owner)
    [item] = shown(owner)
    assert (item["title"], item["evidence"]["trial"]["verdict"]) == ("New rule: Be 'thoughtful'", "works")
