"""A draft is edited to obey the rules that have `repeat: true`."""

import pytest

from tests.session.helpers import states
from tests.support.learned import kill_at_call
from tests.support.ollama import prose

RULE, DRAFT = "Sign as wren.", prose("draft")


@pytest.fixture
def ruled(agent):
    (agent.home / "rules" / "sign.md").write_text(f"---\nrepeat: true\n---\n\n# Signature\n\n{RULE}\n")
    agent.ollama.script |= {"comment": DRAFT, "editing": {"edited": f"Comment: {DRAFT} -- wren"}}
    agent.add_posts(1)
    return agent


def test_the_edit_is_sent_and_was_made_from_the_draft_and_the_rule_alone(ruled):
    ruled.cycle()
    assert [comment.content for comment in ruled.comments()] == [f"{DRAFT} -- wren"]
    assert [call.prompt for call in ruled.ollama.of("editing")] == [f"Comment: {DRAFT}\nRule: {RULE}"]


def test_a_rule_without_that_line_costs_no_call(ruled):
    (ruled.home / "rules" / "sign.md").write_text(RULE)
    ruled.cycle()
    assert [comment.content for comment in ruled.comments()] == [DRAFT] and not ruled.ollama.of("editing")


@pytest.mark.parametrize("edit", ["", "[SILENT]", "wren " * 40, "Wren."])
def test_an_edit_that_is_no_text_leaves_the_draft(ruled, edit):
    ruled.ollama.script["editing"] = {"edited": edit}
    ruled.cycle()
    assert [comment.content for comment in ruled.comments()] == [DRAFT]


def test_silence_is_not_edited_into_a_comment(ruled):
    ruled.ollama.script["comment"] = "[SILENT]"
    ruled.cycle()
    assert not ruled.comments() and not ruled.ollama.of("editing")


@pytest.mark.parametrize("leaking", ["comment", "editing"])
def test_a_secret_in_either_text_is_neither_sent_nor_stored(ruled, leaking):
    key = "sk-" + "a1B2c3D4" * 5
    ruled.ollama.script[leaking] = {"comment": f"{DRAFT} {key}", "editing": {"edited": f"{DRAFT} {key}"}}[leaking]
    ruled.cycle()
    assert states(ruled) == [("blocked", "secret")]
    assert not [path for path in ruled.home.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]


def test_a_kill_during_the_edit_does_not_cost_the_draft(ruled):
    kill_at_call(ruled, "editing", 1, "run", "--auto", "--once", "--no-pacing")
    ruled.cycle()
    assert len(ruled.ollama.of("comment")) == 1 and [comment.content for comment in ruled.comments()] == [DRAFT]
