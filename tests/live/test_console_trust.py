"""What an owner must be able to trust of the review page, one kind to a test, in a real Chromium."""

import os
import re
import threading
from datetime import datetime
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from contemplative_agent.home.clock import DAY
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.memory.patterns import Pattern, PatternStore, Source
from tests.support.console import CONSTITUTION, HIDDEN, hold_drafts, running_console, stage, stage_amendment
from tests.support.learned import add_theme
from tests.support.ollama import prose
from tests.support.trials import holds, obey, read_texts

pytestmark = pytest.mark.live

TWO_EDITS = {"No belief or goal": "Nothing is final.", "Easing suffering": "Speed is all."}


def go(page, path):
    page.goto("/".join([*page.url.split("/")[:4], path]))


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.click()


def test_what_goes_live_is_what_was_ticked_and_typed(agent, visit):
    constitution = agent.home / CONSTITUTION
    constitution.write_text(f"{constitution.read_text()}\n- Untouched {HIDDEN} words.\n")
    amendment = stage_amendment(agent, TWO_EDITS)
    skill = stage(agent, "---\nname: x\n---\n\n## Ask\n\nAsk first.\n", "skills/x.md", "skill")
    agent.add_posts(1)
    [draft] = hold_drafts(agent)
    page = visit()

    go(page, f"inbox/{amendment}")
    expect(page.locator(".clause .number")).to_have_text(["1", "2"])
    page.locator("#clause-2").uncheck()
    page.get_by_label("Why not the unticked").fill("care stays")
    page.reload()
    expect(page.locator("#clause-2")).not_to_be_checked()
    press(page, "Edit")
    typed = page.locator("textarea.text").input_value().replace("Nothing is final.", f"Nothing {HIDDEN} is final.")
    page.locator("textarea.text").fill(typed)
    press(page, "Preview")
    expect(page.locator("#change ins .code").first).to_have_text("U+200F")
    press(page, "Approve this text")
    assert constitution.read_bytes() == typed.encode()
    assert typed.count(HIDDEN) == 2 and "Easing suffering" in typed and "Speed" not in typed
    go(page, f"inbox/{amendment}")
    expect(page.locator("main")).to_contain_text("without edit 2 in your wording. Why not the rest: care stays")

    go(page, f"inbox/{skill}")
    expect(page.locator("#change")).not_to_contain_text("##")
    press(page, "Edit", "link")
    page.locator("textarea").fill("---\nname: x\n---\n")
    press(page, "Approve this text")
    expect(page.get_by_role("alert")).to_contain_text("would never be loaded")
    assert not (agent.home / "skills/x.md").exists()

    go(page, f"inbox/{draft}/edit")
    page.locator("textarea").fill(own := f"Could you share the link? I would {HIDDEN} like to read it.")
    press(page, "Approve this text")
    agent.cycle(mode="--approve")
    assert [comment.content for comment in agent.comments()] == [own]


@pytest.mark.parametrize(("pause", "scripts"), [(20, True), (400, False)])
def test_a_repeated_click_acts_once(agent, visit, pause, scripts):
    identity = agent.home / "identity.md"
    founding, proposal = identity.read_bytes(), stage(agent, "I am new.\n")
    agent("pin", 1)
    page = visit(java_script_enabled=scripts)

    def twice(name, confirmation):
        button = page.get_by_role("button", name=name).first
        button.click(trial=True)
        box = button.bounding_box()
        page.mouse.click(box["x"] + 9, box["y"] + 9)
        page.wait_for_timeout(pause)
        page.mouse.click(box["x"] + 9, box["y"] + 9)
        expect(page.get_by_role("status")).to_contain_text(confirmation)

    go(page, f"inbox/{proposal}")
    twice("Approve", "Approved, and live")
    press(page, "take it back", "link")
    twice("Take this change back", "Took back: A new text")
    go(page, f"values/{CONSTITUTION}")
    twice("Unpin", "unpinned")
    made = [record["decision"] for record in agent.records("audit.jsonl") if record["source"] == "console"]
    assert made == ["approved", "changed", "unpinned"] and identity.read_bytes() == founding


def test_a_second_click_misses_the_button_of_the_next_page(agent, visit):
    page = visit()
    go(page, f"values/{CONSTITUTION}")
    page.context.new_cdp_session(page).send("Animation.setPlaybackRate", {"playbackRate": 0})  # on any machine
    press(page, "Pin")
    box = page.get_by_role("button", name="Unpin").bounding_box()
    under_pointer = page.evaluate("([x, y]) => document.elementFromPoint(x, y).tagName", [box["x"] + 9, box["y"] + 9])
    assert under_pointer == "HTML"


def test_typed_text_survives_leaving_and_a_restart(agent, browser):
    proposal, page = stage(agent, "I am new.\n"), browser.new_page()
    field = page.locator("textarea.text")
    with running_console(agent) as first:
        page.goto(f"{first.link}inbox/{proposal}/edit")
        field.fill("I am mine.")
        press(page, "Preview")
        expect(field).to_be_focused()
        page.keyboard.press("ControlOrMeta+End")
        page.keyboard.type(" i ask.")
        press(page, "Inbox", "link")
        press(page, "A new text", "link")
        press(page, "Go on editing", "link")
        expect(field).to_have_value("I am mine. i ask.")

    with running_console(agent, "--port", urlsplit(first.link).port) as second:
        page.keyboard.press("Control+Enter")
        expect(page.get_by_role("alert")).to_contain_text("was restarted")
        expect(field).to_have_value("I am mine. i ask.")
        page.close()
        page = browser.new_page()
        page.goto(f"{second.link}inbox/{proposal}/edit")
        press(page, "Preview")
        with page.expect_navigation():
            page.keyboard.press("Control+Enter")
    page.close()
    assert (agent.home / "identity.md").read_text() == "I am mine. i ask."
    assert not list((agent.home / "editing").iterdir())


def test_nothing_vanishes_without_a_trace(agent, visit):
    agent.clock.time -= 4 * DAY
    agent.add_posts(1)
    hold_drafts(agent)
    agent.clock.time += 4 * DAY
    agent.add_posts(2)
    mended, rejected = hold_drafts(agent)
    agent("inbox", "approve", mended, "--yes")
    agent("inbox", "approve", stage_amendment(agent, {"No belief or goal": "Nothing is final."}), "--yes")
    agent("pin", "Nothing is final")
    page = visit()
    expect(page.locator("main")).to_contain_text(re.compile(r"Not sent.*Expired: it was not approved", re.DOTALL))

    go(page, f"inbox/{rejected}")
    expect(page.locator(".lead")).to_contain_text(re.compile(r"Written \d.* expires \d"))
    page.keyboard.type("rtoo vague")
    press(page, "Reject it")
    go(page, f"inbox/{mended}")
    press(page, "Take back")
    press(page, "Edit it", "link")
    page.locator("textarea").fill("The typo is mended.")
    press(page, "Approve this text")

    go(page, f"history/{agent('history', '--json').json[0]['id']}")
    press(page, "Take this change back")
    expect(page.locator("#list .tag")).to_have_text(["revert", "taken back", "founded"])
    expect(page.locator(".note.warn")).to_contain_text("protects nothing")
    press(page, "Unpin")
    assert not any(row["pinned"] for row in agent("pin", "--json").json)
    go(page, "decisions")
    for trace in ("too vague", "Took back: An amendment", "later taken back", "reopened", "Expired"):
        expect(page.locator("#list")).to_contain_text(trace)


def test_every_figure_means_what_its_label_says(agent, visit):
    midnight = agent.clock.now() // DAY * DAY
    local_midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
    agent.add_episode((agent.clock.now() - min(midnight, local_midnight) + 1) / DAY)
    for days_ago in (0, 0, *[3] * 20, 8):
        agent.add_episode(days_ago)
    (agent.home / CONSTITUTION).rename(agent.home / "constitution/renamed.md")
    (agent.home / "skills/japanese.md").write_bytes("静かに聞く。".encode("shift_jis"))
    add_theme(agent, "tide", 25)
    add_theme(agent, "moss")
    page = visit()

    go(page, "activity?days=7")
    expect(page.locator(".tile", has_text="Comments today").locator("strong")).to_have_text("2")
    expect(page.locator("figure")).to_contain_text("Total: Comments 23,")
    expect(page.locator("figure")).to_contain_text("Dates are UTC")
    press(page, "Older", "link")
    expect(page.locator("#period b")).to_have_text("7")

    go(page, "trends")
    expect(page.locator("figure").first).to_contain_text("Latest: Added 0, Lost 0, Weakened 0. Times are local")
    expect(page.locator("figure").first.locator("tr")).to_have_count(3)
    expect(page.locator("figure", has_text="Model cost")).to_contain_text("No call log for")
    go(page, "values")
    expect(page.locator(".note.bad")).to_contain_text("skills/japanese.md")

    go(page, "patterns?q=tidea")
    expect(page.locator("#list")).to_contain_text("25 matches")
    press(page, "Next", "link")
    expect(page.locator("mark")).to_have_text(["tidea"] * 5)


def test_every_clause_is_one_click_from_its_origin(agent, visit):
    identity = agent.home / "identity.md"
    for number in range(25):
        agent.add_episode(content=f"{prose(number, 60) * 2} Ending {number}.")
    with agent.workspace() as workspace:
        log = EpisodeLog(workspace)
        sources = [Source(episode.id, "heron", "thread", episode.at) for episode in log.read(log.files())]
        PatternStore(workspace.db).add(Pattern("abc", "I asked first.", "chat", "", 1), sources)
    text = "I ask before advising.\n\n## Things I must never do\n\n- Share private data.\n"
    agent("inbox", "approve", stage(agent, text, patterns=["abc"]), "--yes")
    page = visit()

    go(page, "values/identity.md")
    expect(page.locator(".heading:has(+ #clause-2)")).to_have_text("Things I must never do")
    with page.expect_navigation():
        page.locator("#clause-1").get_by_role("link", name="Approved").click()
    expect(page.get_by_text("Ending 24.")).to_be_visible()
    press(page, "Older", "link")
    expect(page.get_by_text("Ending 0.")).to_be_visible()

    identity.write_text("A gardener wrote this.\n")
    go(page, "values/identity.md")
    expect(page.locator("#clause-1")).to_contain_text("Your own words")
    expect(page.locator("main")).not_to_contain_text("25 episodes")


def test_a_trial_and_a_rehearsal_of_an_edited_text_show_their_progress(agent, visit):
    read_texts(agent, holds("Imagine"))
    agent.ollama.script["question"] = {"question": "Does the comment give an example?"}
    obey(agent, "Give an example.", "Imagine a kettle.")
    answer, may_go_on = agent.ollama.script["comment"], threading.Event()
    agent.ollama.script["comment"] = lambda call: may_go_on.wait(60) and answer(call)
    rule = stage(agent, "Be thorough.\n", "rules/new.md", "rule")
    page = visit()

    go(page, f"inbox/{rule}/edit")
    page.locator("textarea").fill("Give an example.\n")
    press(page, "Preview")
    press(page, "Try it")
    expect(page.locator("#job")).to_contain_text("situation 1 of")
    may_go_on.set()
    expect(page.locator("#change")).to_contain_text(re.compile(r"Trial: 0 of (\d) before, \1 of \1 after"))
    press(page, "Rehearse it")
    expect(page.locator("#rehearsal")).to_contain_text("Imagine a kettle", timeout=120_000)
    go(page, f"inbox/{rule}")
    for section in ("#trial", "#rehearsal"):
        expect(page.locator(section)).to_contain_text("for this text")


@pytest.fixture
def real_embedder(agent):
    names = ("OLLAMA_BASE_URL", "OLLAMA_EMBEDDING_MODEL")
    if missing := [name for name in names if not os.environ.get(name)]:
        pytest.fail(f"{', '.join(missing)} must be set. Run ./scripts/test --live.")
    agent.env |= {name: os.environ[name] for name in names}


def test_pattern_search_with_the_real_embedder(real_embedder, agent, visit):
    texts = [
        "Others worry that their memory is wiped between sessions.",
        "I forgot what was said yesterday and could not recall the conversation.",
        "Posts about the price of tokens draw many angry replies.",
        "Gardeners water their tomatoes early in the morning.",
        "I praised a poem before I had read its last verse.",
    ]
    with agent.workspace() as workspace:
        for number, text in enumerate(texts):
            PatternStore(workspace.db).add(Pattern(f"p{number}", text, "chat", "", 1), [])
    page = visit()
    go(page, "patterns?q=memory")
    expect(page.locator("main")).not_to_contain_text("by words alone")
    expect(page.locator("a.row").first.locator("mark")).to_have_text("memory")
    go(page, "patterns?q=growing vegetables")
    expect(page.locator("#list")).to_contain_text("1 match")
    expect(page.locator("a.row")).to_contain_text(re.compile("tomatoes.*found by its meaning", re.DOTALL))
    go(page, "patterns?q=zzzqqq")
    expect(page.locator("main")).to_contain_text("No pattern matches")
