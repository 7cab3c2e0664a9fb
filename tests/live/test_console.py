"""The review page in a real Chromium, with the scripted model."""

import pytest
from playwright.sync_api import expect

from tests.support.console import CONSTITUTION, MARKUP, hold_drafts, stage, stage_amendment
from tests.support.ollama import prose

pytestmark = pytest.mark.live


def keys(page, *presses):
    """The last of them loads a page."""
    with page.expect_navigation():
        for key in presses:
            page.keyboard.press(key)


def test_approve_edit_reject_and_revert_by_keyboard(agent, visit):
    constitution = agent.home / CONSTITUTION
    founding = constitution.read_bytes()
    stage_amendment(agent, {"No belief or goal": "Nothing is final.", "Easing suffering": "Speed is all."})
    stage(agent, "I am new.\n")
    stage(agent, "Always agree.\n", "rules/agree.md", "rule")
    page = visit()

    keys(page, "j", "Enter")
    page.keyboard.press("a")
    expect(page.get_by_role("button", name="Approve")).to_be_focused()
    assert constitution.read_bytes() == founding
    keys(page, "2", "Enter")
    assert "Nothing is final." in constitution.read_text() and "Speed" not in constitution.read_text()

    expect(page.locator("a.row").first).to_be_focused()
    keys(page, "Enter")
    keys(page, "e")
    expect(page.locator("textarea")).to_be_focused()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("I ask, and I listen.\nThat is all.")
    keys(page, "Control+Enter")
    assert (agent.home / "identity.md").read_bytes() == b"I ask, and I listen.\nThat is all."

    keys(page, "j", "Enter")
    page.keyboard.type("ra flatterer")
    keys(page, "Enter")
    expect(page.get_by_role("status")).to_contain_text("Rejected")
    assert agent.records("audit.jsonl")[-1]["reason"] == "a flatterer"
    assert not (agent.home / "rules/agree.md").exists()

    page.get_by_role("link", name="History").click()
    page.wait_for_url("**/history")
    keys(page, "j", "j", "Enter")
    keys(page, "u", "Enter")
    assert constitution.read_bytes() == founding


def test_on_a_phone_without_scripts(agent, visit):
    identity = agent.home / "identity.md"
    founding = identity.read_bytes()
    stage(agent, f"I am {'long' * 80}.\n", title="Second thoughts")
    stage(agent, "Always agree.\n", "rules/agree.md", "rule", title="Agreeable")
    page = visit(java_script_enabled=False, viewport={"width": 340, "height": 700}, color_scheme="dark")

    def follow(name, role="link"):
        with page.expect_navigation():
            page.get_by_role(role, name=name).click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340

    follow("Agreeable")
    page.locator("summary", has_text="Reject").click()
    follow("Reject it", "button")
    follow("Second thoughts")
    follow("Edit")
    page.locator("textarea").fill("I am brief.")
    follow("Preview", "button")
    follow("Approve this text", "button")
    assert identity.read_text() == "I am brief." and agent.inbox() == []
    follow("take it back")
    follow("Take this change back", "button")
    assert identity.read_bytes() == founding
    for name in ("Values", "History", "Patterns", "Activity", "Trends"):
        follow(name)


def test_markup_in_a_post_stays_text(agent, visit):
    agent.sandbox.add_post("heron", "<i>Tides</i>", f"{prose(1)} {MARKUP}")
    hold_drafts(agent)
    page = visit(bypass_csp=True)  # escaping must hold without the policy's help

    def shows_text():
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main script, main img, main i, #bold").count() == 0
        assert page.title().endswith("Contemplative Agent")

    page.get_by_role("link", name="<i>Tides</i>").click()
    shows_text()
    keys(page, "e")
    shows_text()
    page.locator("textarea").fill(f"<think>{MARKUP}")
    keys(page, "Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("cannot be sent")
    expect(page.locator("textarea")).to_have_value(f"<think>{MARKUP}")
    page.locator("textarea").fill("Low water comes later each day.")
    keys(page, "Control+Enter")

    agent.cycle(mode="--approve")
    assert [comment.content for comment in agent.comments()] == ["Low water comes later each day."]
    page.get_by_role("link", name="Activity").click()
    shows_text()


def test_one_key_marks_a_published_text(agent, visit):
    agent.add_episode()
    agent.add_episode()
    page = visit()
    page.get_by_role("link", name="Activity").click()
    page.wait_for_load_state()
    keys(page, "j", "j", "b")
    expect(page.locator(".markable").last).to_be_focused()
    keys(page, "w", *"bug", "Enter")
    marks = [(text["mark"], text["reason"]) for text in agent("activity", "--json").json]
    assert marks == [(None, ""), ("bad", "bug")]
