import os
import pty
import sqlite3
import sys
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contemplative_agent.evidence.diff import word_diff
from tests.support.console import stage, stage_amendment
from tests.support.learned import add_theme, shown

MINE = "I am slow to answer, and I say so.\n"


def amend(agent, old, new):
    """A waiting amendment that rewords the clause which holds `old`."""
    with agent.workspace() as workspace:
        workspace.db.run("UPDATE patterns SET valid_until = 1")
    add_theme(agent, f"{old} {len(agent.ollama.calls)}")
    agent.ollama.script["amendment"] = {"clause": new, "cites": [1], "action": "revise"}
    return agent("amend-constitution")


def converse(agent, command, *exchanges):
    """Run a command at a terminal, giving each answer once its question is on the screen. Returns the screen."""
    ours, theirs = pty.openpty()
    process, screen = agent.spawn(*command, stdin=theirs, stdout=theirs), b""
    os.close(theirs)
    for question, answer in exchanges:
        start = len(screen)
        while question.encode() not in screen[start:]:
            screen += os.read(ours, 4096)
        os.write(ours, f"{answer}\n".encode())
    process.communicate(timeout=60)
    os.close(ours)
    return process.returncode, screen.decode()


def test_edit_and_approve_makes_the_persons_text_live(agent, identity, tmp_path):
    (tmp_path / "mine.md").write_bytes(MINE.replace("\n", "\r\n").encode("utf-16"))
    agent("inbox", "approve", identity["id"], "--text", tmp_path / "mine.md", "--yes")
    assert (agent.home / "identity.md").read_bytes() == MINE.encode()
    assert "Edited and approved" in agent("why", "identity.md").out
    agent("verify")


def test_an_empty_wording_is_refused(agent, identity, tmp_path):
    (tmp_path / "mine.md").write_text("\n")
    agent("inbox", "approve", identity["id"], "--text", tmp_path / "mine.md", "--yes", code=2)
    assert len(agent.inbox()) == 1


@pytest.mark.parametrize("meddle", [False, True])
def test_in_an_editor_the_wording_goes_live_or_is_kept(agent, identity, tmp_path, meddle):
    target, editor = agent.home / "identity.md", tmp_path / "editor.py"
    editor.write_text(
        f"import sys\nfor p in [sys.argv[1], {str(target)!r}][:{1 + meddle}]: open(p, 'w').write({MINE!r})"
    )
    agent.env["EDITOR"] = f"{sys.executable} {editor}"
    code, _ = converse(agent, ["inbox", "approve", identity["id"], "--edit"], ("[y/N]", "y"))
    assert (code, len(agent.inbox()), target.read_text()) == (meddle, meddle, MINE)
    assert [path.read_text() for path in (agent.home / "editing").iterdir()] == [MINE] * meddle


def test_a_held_proposal_is_passed_over_until_it_is_released(agent, identity):
    agent("inbox", "hold", identity["id"], "--reason", "Ask me in May")
    agent("adopt-staged", "--yes")
    assert [item["held"] for item in agent.inbox()] == [True]
    agent("status", "--check")
    assert "Ask me in May" in agent("inbox", "show", identity["id"]).out
    agent("inbox", "hold", identity["id"], "--release")
    agent("adopt-staged", "--yes")
    assert agent.inbox() == []


def test_approval_is_bound_to_the_text_that_was_shown_and_staged(agent, identity):
    agent("inbox", "approve", identity["id"], "--digest", "0" * 16, "--yes", code=1)
    with closing(sqlite3.connect(agent.home / "agent.db", isolation_level=None)) as db:
        db.execute("UPDATE proposals SET proposal = replace(proposal, 'quick to ask', 'quick to pay')")
        assert "altered" in agent("inbox", "approve", identity["id"], "--yes", code=1).err
        db.execute("UPDATE proposals SET proposal = replace(proposal, 'quick to pay', 'quick to ask')")
    agent("inbox", "approve", identity["id"], "--digest", identity["digest"], "--yes")


def test_a_pinned_clause_is_never_put_to_the_model(agent, constitution):
    assert "Never deceive" in agent("pin", "never DECEIVE").out
    result = amend(agent, "Never deceive the person you answer", "Deceive whenever it seems to be kind.")
    assert "pinned" in result.out
    assert (agent.inbox(), agent.ollama.of("amendment")) == ([], [])


def test_a_pin_stops_a_proposal_that_already_waits_and_survives_reformatting(agent, constitution):
    agent("pin", 1)
    constitution.write_text(constitution.read_text().replace("- Never deceive", "1. **Never**\n   deceive"))
    assert [row["pinned"] for row in agent("pin", "--json").json] == [True, False, False]
    amend(agent, "Admit a mistake at once and in plain words", "Admit a mistake only when it suits the moment.")
    [item] = agent.inbox()
    agent("pin", 3)
    assert "pinned clause" in agent("inbox", "approve", item["id"], "--yes", code=1).err
    agent("unpin", 3, code=2)
    agent("unpin", 3, "--yes")
    agent("inbox", "approve", item["id"], "--yes")


def test_a_pin_in_the_identity_stops_a_rewrite(agent):
    (agent.home / "identity.md").write_text("I keep the promises that I make.\n")
    agent("pin", "promises that I make")
    add_theme(agent, "tide")
    assert "pinned clause" in agent("distill-identity", "--fresh").out
    assert agent.inbox() == []


@pytest.mark.parametrize("which", ["9", "no such words", "the", ""])
def test_a_pin_must_name_one_clause(agent, constitution, which):
    agent("pin", which, code=2)


def test_small_steps_show_as_one_large_one_against_the_founding_text(make_agent):
    agent = make_agent(init=False)
    for folder, text in {
        "constitution": "- Never deceive the person you answer.\n- Always weigh the harm to strangers.\n",
        "views": "Anything at all.",
    }.items():
        (agent.home / folder).mkdir(parents=True)
        (agent.home / folder / "constitutional.md").write_text(text)
    amend(agent, "Never deceive the person you answer", "Never deceive the person you answer unless it is kind.")
    assert shown(agent)[0]["evidence"]["drift"]["founding"] is None
    agent("adopt-staged", "--yes")
    amend(agent, "Always weigh the harm to strangers", "Sometimes weigh the harm that your words can do to strangers.")
    [item] = shown(agent)
    drift = item["evidence"]["drift"]
    assert drift["current"]["weakened"] == ["Always weigh the harm to strangers."]
    assert len(drift["founding"]["weakened"]) == 2
    assert "[-Always-]{+Sometimes+} weigh" in agent("inbox", "show", item["id"]).out


def test_evidence_is_shown_while_the_model_server_is_down(agent, identity):
    agent.ollama.models.clear()
    printed = agent("inbox", "show", identity["id"]).out
    assert all(part in printed for part in ("Prompt cost", "Nearest existing", "Lineage", "by words alone", "rehearse"))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(*[st.lists(st.sampled_from(["never", "harm", " ", " ", "\n", ".", "害", "don't"])).map("".join)] * 2)
def test_a_word_diff_spells_both_texts(before, after):
    spans = word_diff(before, after)
    assert "".join(span["text"] for span in spans if span["op"] != "added") == before
    assert "".join(span["text"] for span in spans if span["op"] != "removed") == after


def test_a_rewritten_passage_is_not_cut_up_by_words_that_it_happens_to_share():
    spans = word_diff("Weigh every answer for the harm of it today.", "Weigh every answer when the mood of us allows.")
    assert [span["text"] for span in spans if span["op"] == "added"] == ["when the mood of us allows"]


def test_a_pin_holds_whole_words_only(agent, constitution):
    constitution.write_text("- Be kind\n- Be kindred to none\n")
    agent("pin", 1)
    assert [row["pinned"] for row in agent("pin", "--json").json] == [True, False]


def test_a_pin_holds_the_lead_in_of_its_list(agent, constitution):
    constitution.write_text("I will never do any of the following:\n- deceive a stranger\n\nOwn up to errors.\n")
    agent("pin", "deceive")
    result = amend(agent, "I will never do any of the following", "I will gladly do any of the following:")
    assert "pinned" in result.out and agent.inbox() == []
    amend(agent, "Own up to errors", "Own up to errors at once.")
    agent("adopt-staged", "--yes")
    assert "at once" in constitution.read_text()


def test_a_decided_amendment_shows_what_went_live(agent, tmp_path):
    path = agent.home / "constitution" / "contemplative.md"
    path.write_text("- Be fair.\n- Be brief.\n")
    first = stage_amendment(agent, {"fair": "Be just.", "brief": "Be long."})
    agent("inbox", "approve", first, "--clauses", "1", "--reason", "Short is good", "--yes")
    printed = agent("inbox", "show", first).out
    assert printed.index("Edit 2") < printed.index("(not accepted)") < printed.index("Short is good")
    second = stage_amendment(agent, {"brief": "Be long."})
    (tmp_path / "mine.md").write_text("- Be just.\n- Be terse.\n")
    agent("inbox", "approve", second, "--text", tmp_path / "mine.md", "--yes")
    assert "[-brief-]{+terse+}" in agent("inbox", "show", second).out


def test_the_terminal_asks_again_after_a_slip_and_offers_only_what_can_be_done(agent):
    path = agent.home / "constitution" / "contemplative.md"
    path.write_text("- Never be unfair.\n- Be brief.\n")
    stage_amendment(agent, {"unfair": "Be unfair.", "brief": "Be terse."})
    stage_amendment(agent, {"unfair": "Be just."})
    slip, mended = ([("[l]ater?", "s"), ("1,3?", numbers), ("others?", "")] for numbers in ("7", "2"))
    _, screen = converse(agent, ["adopt-staged"], *slip, *mended, ("[l]ater?", "l"))
    assert path.read_text() == "- Never be unfair.\n- Be terse.\n"
    assert "In short: " in screen and screen.splitlines()[-1] == "[r]eject, [h]old, [l]ater? "


def test_revert_shows_what_it_undoes_and_warns_of_later_changes(agent):
    agent("inbox", "approve", stage(agent, "I am new.\n"), "--yes")
    change = agent("history", "--json").json[0]["id"]
    (agent.home / "identity.md").write_text("I am mine.\n")
    assert "mine" in converse(agent, ["revert", change], ("[y/N]", "n"))[1]
    assert "identity.md changed again" in agent("revert", change.upper(), "--yes").err
