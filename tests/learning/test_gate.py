import os
import pty

import pytest

from contemplative_agent.values.history import History
from tests.support.learned import add_theme, shown
from tests.support.ollama import cut_off

NEW = "I am slow to answer and quick to ask."


@pytest.fixture
def proposal(agent):
    add_theme(agent, "tide")
    agent.ollama.script["identity"] = [cut_off("I am slow to"), NEW]
    agent("distill-identity", "--fresh")
    [item] = shown(agent)
    return item


def identity(agent):
    return (agent.home / "identity.md").read_text()


def test_the_proposal_shows_text_diff_and_evidence_and_the_model_never_saw_the_old_identity(agent, proposal):
    assert (proposal["kind"], proposal["text"]) == ("identity", NEW + "\n")
    assert f"+{NEW}" in agent("inbox", "show", proposal["id"]).out
    assert len(proposal["evidence"]["patterns"]) == 3
    assert identity(agent)[:40] not in agent.ollama.of("identity")[0].text
    assert agent("status", "--json").json["pending"] == 1


def test_without_a_terminal_nothing_is_decided(agent, proposal):
    agent("adopt-staged")
    for verb in ("approve", "reject"):
        assert "--yes" in agent("inbox", verb, proposal["id"], code=2).err
    assert len(agent.inbox()) == 1
    assert NEW not in identity(agent)


def test_a_decision_is_audited_and_made_once(agent, proposal):
    agent("inbox", "approve", proposal["id"], "--yes")
    last = agent.records("audit.jsonl")[-1]
    assert (last["decision"], last["source"], last["cause"]) == ("approved", "yes-flag", proposal["id"])
    assert "it is approved" in agent("inbox", "reject", proposal["id"], "--yes", code=2).err
    assert identity(agent) == proposal["text"]


def test_a_hand_edit_after_staging_is_never_destroyed(agent, proposal):
    (agent.home / "identity.md").write_text("Mine.")
    assert "Both texts are kept" in agent("inbox", "approve", proposal["id"], "--yes", code=1).err
    assert (identity(agent), shown(agent)[0]["text"]) == ("Mine.", proposal["text"])
    assert agent("history", "--json").json[0]["source"] == "hand-edit"


def test_a_hand_edit_while_the_model_writes_makes_the_proposal_stale(agent):
    add_theme(agent, "tide")
    agent.ollama.script["identity"] = lambda call: (agent.home / "identity.md").write_text("Mine.") and NEW
    agent("distill-identity", "--fresh")
    agent("adopt-staged", "--yes", code=1)
    assert identity(agent) == "Mine."


def test_an_approval_cut_short_before_the_file_was_written_is_finished_by_the_next_command(agent, proposal):
    with agent.workspace() as workspace:
        History(workspace).record({"identity.md": b"Approved.", "rules/new.md": b"Too."}, "prompt", proposal["id"])
    assert identity(agent) != "Approved."
    agent("inbox")
    assert (identity(agent), (agent.home / "rules" / "new.md").read_text()) == ("Approved.", "Too.")


@pytest.mark.parametrize(
    ("typed", "state"), [("a\n", "approved"), ("r\nVague\n", "rejected"), ("\x04", "waiting"), ("r\n\x04", "waiting")]
)
def test_at_a_terminal(agent, proposal, typed, state):
    ours, theirs = pty.openpty()
    process = agent.spawn("adopt-staged", stdin=theirs, stdout=theirs)
    os.close(theirs)
    screen = b""
    while b"[l]ater?" not in screen:
        screen += os.read(ours, 4096)
    os.write(ours, typed.encode())
    process.communicate(timeout=60)
    os.close(ours)
    assert NEW.encode() in screen
    assert agent("inbox", "show", proposal["id"], "--json").json["state"] == state
    assert (identity(agent) == proposal["text"]) == (state == "approved")


def test_the_founding_of_the_values_cannot_be_reverted_into_nothing(agent):
    agent("revert", agent("history", "--json").json[0]["id"], "--yes", code=2)
    assert identity(agent)


@pytest.mark.parametrize("name", ["identity.md", "rules/new.md", "logs/2030-01-01.jsonl"])
def test_an_export_never_writes_into_the_home(agent, name):
    agent("patterns", "export", agent.home / name, code=2)
    assert not (agent.home / name).exists() or identity(agent).startswith("I")
