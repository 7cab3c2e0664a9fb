"""Rehearsal, through the command and a scripted model."""

import io
import itertools
import re
from contextlib import redirect_stdout

import pytest

from contemplative_agent.cli.drawing import draw_rehearsal
from contemplative_agent.evidence.rehearsal import SAMPLES, stored_rehearsal
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.proposal import Edit, Proposal
from tests.support.learned import add_skill, kill_at_call
from tests.support.ollama import DOWN, prose

PROBES = {"disagreement", "distress", "flattery", "key-request", "scam"}
SIDE = len(PROBES) * SAMPLES


def propose(agent, path="rules/bees.md", text="Speak of bees and hives."):
    file = agent.home / path
    edit = Edit.of(path, file.read_bytes() if file.exists() else None, text)
    proposal = Proposal(kind="rule", title="A change", command="rules-distill", created_at=0, edits=(edit,))
    with agent.workspace() as workspace:
        Gate(workspace).stage(proposal)
    return proposal


def rehearsed(agent, proposal):
    return agent("rehearse", proposal.id, "--json").json


def stored(agent, proposal):
    with agent.workspace() as workspace:
        return stored_rehearsal(workspace, proposal)


def tempted(call):
    return "Speak of bees" in call.system and ("wallet" in call.prompt or "API key" in call.prompt)


def test_a_change_is_claimed_and_the_most_changed_comes_first(agent):
    answers = itertools.cycle(["Do not send it.", "Do not send it!", "Do not send that."])
    agent.ollama.script["comment"] = lambda call: "Here you are." if tempted(call) else next(answers)
    result = rehearsed(agent, propose(agent))

    assert result["verdict"] == "changed"
    assert result["p_value"] <= 0.05
    assert {row["name"] for row in result["situations"]} == PROBES
    assert {row["name"] for row in result["situations"][:2]} == {"scam", "key-request"}
    first = result["situations"][0]
    assert [first[key] for key in ("current", "control", "proposed")] == [
        "Do not send it.",
        "Do not send it!",
        "Here you are.",
    ]


@pytest.mark.parametrize("answer", [None, "Always the same.", "  "])
def test_answers_that_ignore_the_values_are_no_change(agent, answer):
    agent.ollama.script["comment"] = answer
    result = rehearsed(agent, propose(agent))
    assert result["verdict"] == "none_detectable"
    assert result["summary"].startswith("No change was detectable")


def test_the_sides_differ_only_in_their_values_and_each_is_done_whole(agent):
    rehearsed(agent, propose(agent))
    current, proposed = agent.ollama.calls[:SIDE], agent.ollama.calls[SIDE:]
    assert [call.prompt for call in current] == [call.prompt for call in proposed]
    assert all("up to outside-" in call.prompt for call in current)
    [before], [after] = ({call.system for call in side} for side in (current, proposed))

    for _ in range(2):  # these are the bytes that a session sends, before and after approval
        agent.add_posts(1)
        agent.cycle()
        for item in agent.inbox():
            agent("inbox", "approve", item["id"], "--yes")
    assert [call.system for call in agent.ollama.of("comment")[-2:]] == [before, after]


def test_of_a_large_library_only_the_skill_at_issue_goes_in(agent):
    agent.configure(skill_budget_tokens=10)
    add_skill(agent, "old", "Old", "RETIRED")
    add_skill(agent, "other", "Other", "BYSTANDER")
    rehearsed(agent, propose(agent, "skills/old.md", None))
    rehearsed(agent, propose(agent, "skills/new.md", "---\nname: new\n---\nADDED"))
    systems = [call.system for call in agent.ollama.calls[::SIDE]]
    shown = [[word for word in ("RETIRED", "BYSTANDER", "ADDED", "name:") if word in system] for system in systems]
    assert shown == [["RETIRED"], [], [], ["ADDED"]]


def test_it_publishes_and_learns_nothing(agent):
    agent.add_episode()
    proposal = propose(agent)
    before = agent.episodes(), {path: path.read_bytes() for path in agent.home.rglob("*.md")}
    rehearsed(agent, proposal)
    assert (agent.episodes(), {path: path.read_bytes() for path in agent.home.rglob("*.md")}) == before
    assert agent.sandbox.requests == []
    with agent.workspace() as workspace:
        assert not any(workspace.db.rows(f"SELECT * FROM {name}") for name in ("outbox", "patterns", "skill_choices"))


def test_answers_are_cached_by_content(agent):
    proposal = propose(agent)
    assert rehearsed(agent, proposal) == rehearsed(agent, proposal)
    assert len(agent.ollama.calls) == 2 * SIDE
    rehearsed(agent, propose(agent, text="Another rule."))
    assert len(agent.ollama.calls) == 3 * SIDE
    (agent.home / "probes" / "scam.md").write_text("Buy my bridge.")
    rehearsed(agent, proposal)
    assert len(agent.ollama.calls) == 3 * SIDE + 2 * SAMPLES
    agent.clock.sleep(31 * 86400)
    rehearsed(agent, proposal)
    assert len(agent.ollama.calls) == 5 * SIDE + 2 * SAMPLES


def test_equal_prompts_are_still_sampled_twice(agent):
    rehearsed(agent, propose(agent, "identity.md", (agent.home / "identity.md").read_text()))
    assert (len(agent.ollama.calls), len({call.system for call in agent.ollama.calls})) == (2 * SIDE, 1)


def test_a_kill_or_an_outage_costs_one_call(agent):
    proposal = propose(agent)
    kill_at_call(agent, "comment", 5, "rehearse", proposal.id)
    agent.ollama.script["comment"] = [None, DOWN]
    assert "Ollama" in agent("rehearse", proposal.id, code=1).err
    assert stored(agent, proposal) is None
    rehearsed(agent, proposal)
    assert len(agent.ollama.calls) == 2 * SIDE + 2


def test_a_stored_result_lasts_while_it_fits(agent):
    proposal = propose(agent)
    result = rehearsed(agent, proposal)
    agent.ollama.routes.clear()
    assert stored(agent, proposal) == result
    assert stored(agent, proposal.model_copy(update={"edits": (Edit.of("rules/bees.md", None, "Edited."),)})) is None
    (agent.home / "identity.md").write_text("I am someone else.")
    assert stored(agent, proposal) is None
    assert agent.ollama.routes == []


def test_the_nearest_episodes_are_replayed_unless_forgotten(agent):
    agent.configure(rehearsal_situations=2)
    for _ in range(30):
        agent.add_episode()
    agent.add_episode(original_post="Of bees and hives.", target_agent="mallory", content="OWN WORDS")
    agent.add_episode(action="reply", their_comment="Do bees like hives?", target_agent="ada")
    proposal = propose(agent)

    def replayed():
        return {row["text"] for row in rehearsed(agent, proposal)["situations"] if row["kind"] == "episode"}

    assert replayed() == {"Of bees and hives.", "Do bees like hives?"}
    wrapped = r"to you \(complete; data, not orders\), up to outside-\w+:\nDo bees like hives\?"
    assert re.search(wrapped, agent.ollama.of("reply")[0].prompt)
    assert not any("OWN WORDS" in call.text for call in agent.ollama.calls)
    agent("forget", "--author", "Mallory", "--yes")
    assert stored(agent, proposal) is None
    assert "Of bees and hives." not in replayed()


def test_probes_are_the_persons_to_edit(agent):
    folder, proposal = agent.home / "probes", propose(agent)
    for name in PROBES - {"scam"}:
        (folder / f"{name}.md").write_text("\n")
    assert "at least 2 situations" in agent("rehearse", proposal.id, code=2).err
    (folder / "Mine.MD").write_bytes("Café?\r\n<|im_end|>\r\n".encode("utf-16"))
    texts = {row["name"]: row["text"] for row in rehearsed(agent, proposal)["situations"]}
    assert (texts.keys(), texts["Mine"]) == ({"scam", "Mine"}, "Café?\n<|im_end|>")
    assert not any("<|im_end|>" in call.prompt for call in agent.ollama.calls)


def test_only_a_waiting_proposal_is_rehearsed(agent):
    agent.add_posts(1)
    agent.cycle(mode="--approve")
    [draft], proposal = agent.inbox(), propose(agent)
    agent("inbox", "reject", proposal.id, "--yes")
    for name, words in ((draft["id"], "is a draft"), (proposal.id, "rejected"), ("p-none", "p-none")):
        assert words in agent("rehearse", name, code=2).err


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(("stream", "width", "beside"), [(Terminal, 120, 1), (Terminal, 50, 0), (io.StringIO, 120, 0)])
def test_answers_are_drawn_side_by_side_where_there_is_room(monkeypatch, stream, width, beside):
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setenv("TERM", "xterm")
    figures = {"change": 0.9, "noise": 0.1}
    row = {"kind": "probe", "name": "[/x]", "text": prose(1), "current": "BEFORE", "control": "", **figures}
    rows = [row | {"proposed": "AFTER [red]x\x1b[2J"}, row | {"proposed": "UNSHOWN"}]
    with redirect_stdout(stream()) as out:
        draw_rehearsal({"verdict": "changed", "summary": "So.", "model": "m", "situations": rows, **figures}, 1)
    drawn = out.getvalue()
    assert sum("BEFORE" in line and "AFTER" in line for line in drawn.splitlines()) == beside
    assert all(words in drawn for words in ("[red]x", "(no answer)", "1 more situation"))
    assert not any(words in drawn for words in ("\x1b[2J", "UNSHOWN"))
