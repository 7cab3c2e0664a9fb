import os
from xml.etree.ElementTree import fromstring

import pytest

from contemplative_agent.console.app import create_app
from contemplative_agent.console.filters import folded
from contemplative_agent.console.guards import Launch
from contemplative_agent.console.site import Site
from contemplative_agent.evidence.diff import word_diff
from contemplative_agent.home.paths import Home
from contemplative_agent.llm.budget import estimate_tokens
from contemplative_agent.memory.patterns import Pattern, PatternStore, Source
from contemplative_agent.reports.activity import prompt_size_series
from contemplative_agent.reports.charts import line_chart
from tests.support.console import MARKUP, hold_drafts, running_console, stage
from tests.support.examinee import GOSSIP, SECRETS, sit_exams
from tests.support.learned import add_theme
from tests.support.ollama import DOWN, prose
from tests.support.vendors import ScriptedVendor

SVG = "{http://www.w3.org/2000/svg}"


def crawl(visitor):
    """Every page that links lead to."""
    pages, queue = {}, [visitor.link.removeprefix(visitor.origin)]
    while queue:
        if (path := queue.pop()) not in pages:
            pages[path] = page = visitor.open(path)
            links = [given["href"].partition("#")[0] for tag, given in page.tags if tag == "a"]
            queue += [link for link in links if link.startswith("/")]
    return list(pages.values())


def test_a_home_without_values_has_every_page(make_agent):
    agent = make_agent(init=False)
    agent.home.mkdir()
    with running_console(agent) as visitor:
        pages = crawl(visitor)
        reached = {page.url.removeprefix(visitor.link).partition("?")[0] for page in pages}
        assert reached >= {"", "values", "history", "decisions", "patterns", "activity", "trends", "steering"}
        assert "Run contemplative-agent init." in pages[0].text
        for path in ("inbox/p-0", "history/c-0", "patterns/0", "values/config.yaml", "values/..%2F.env", "?done=x"):
            assert "no such page" in visitor.open(path, 404).text
        for path in ("history?page=-1", "activity?page=" + "9" * 40, "trends?days=x", 'patterns?q="%00 OR *'):
            visitor.open(path)
        assert "limit of 500" in visitor.open("patterns?q=" + "a" * 501, 409).text


def test_outside_text_is_data_on_every_page(agent, visitor):
    hostile = f"{MARKUP} \u202e\x1b[2J"
    agent.sandbox.add_post("heron", hostile, f"{prose(1)} {hostile}")
    hold_drafts(agent)
    for _ in range(12):
        agent.add_episode(content=f"{hostile} structure", target_agent=hostile, values={hostile: ""})
    with agent.workspace() as workspace:
        source = Source(hostile, hostile, hostile, agent.clock.now())
        PatternStore(workspace.db).add(Pattern("abc", hostile, "chat", "", 1), [source])
    cited = {"patterns": [{"id": "abc", "text": hostile}], "why": hostile}
    agent("inbox", "approve", stage(agent, hostile, "constitution/<b id=bold>#?.md", "constitution", **cited), "--yes")
    proposal = stage(agent, f"# {hostile}\n\n**{hostile}**", "skills/new.md", "skill", hostile, **cited)
    agent.ollama.script["comment"] = hostile
    agent("rehearse", proposal)
    agent.sandbox.requests.clear()
    os.mkfifo(agent.home / "credentials.json")  # whoever reads it hangs
    generations = len(agent.ollama.calls)

    pages = [*crawl(visitor), visitor.open(f"patterns?q={MARKUP}")]
    assert sum(MARKUP in page.text for page in pages) >= 10
    for page in pages:
        assert "\u202e" not in page.source and "\x1b" not in page.source
        assert [list(given) for tag, given in page.tags if tag == "script"] == [["src"]]
        assert not [g for _, g in page.tags if g.get("id") == "bold" or {"onerror", "style"} & g.keys()]
    text = visitor.open(f"inbox/{proposal}").text
    assert "With the proposal" in text and "It rests on one episode" in text
    assert not agent.sandbox.requests and len(agent.ollama.calls) == generations


def test_without_the_embedder_pages_ask_once_and_say_so(agent, visitor):
    add_theme(agent, "tide")
    add_theme(agent, "moss")
    proposal = stage(agent, "I am new, and quite unlike the other.\n")
    agent.ollama.embed_fault = DOWN
    for path, shown in ((f"inbox/{proposal}", "quite unlike"), ("patterns?q=tidea", "tideb")):
        agent.ollama.embedded.clear()
        text = visitor.open(path).text
        assert "by words alone" in text and shown in text and "mossa" not in text
        assert len(agent.ollama.embedded) == 1

    agent.ollama.embed_fault = None
    text = visitor.open("patterns?q=tidea").text
    assert "by words alone" not in text and "3 matches" in text and "mossa" not in text
    add_theme(agent, "fern", 65)
    assert "patterns search" in visitor.open("patterns?q=tidea").text
    agent.ollama.models.clear()
    assert "<code>ollama pull embed</code>" in visitor.open("trends").source


def test_trends_follow_new_texts_and_values(agent, visitor):
    assert "published nothing yet" in visitor.open("trends").text
    for number in range(30):
        agent.add_episode(number % 3, content=f"{prose(number)} Scaffolding.")
    text = visitor.open("trends").text
    assert "Echo: “scaffolding”" in text and "No value file contains it" in text
    (agent.home / "identity.md").write_text("I see scaffolding.\n")
    assert "In 1 value file: identity.md" in visitor.open("trends").text


def test_prompt_size_follows_history(agent):
    agent("inbox", "approve", stage(agent, "---\nname: x\n---\n" + "abc" * 100, "skills/x.md", "skill"), "--yes")
    agent("revert", agent("history", "--json").json[0]["id"], "--yes")
    before = estimate_tokens((agent.home / "identity.md").read_text().strip())
    (agent.home / "identity.md").write_text("abc" * 10, encoding="utf-16")
    with agent.workspace() as workspace:
        first, *later = prompt_size_series(workspace)
    assert [(row["core"] - first["core"], row["skills"] - first["skills"]) for row in later] == [
        (0, 100),
        (0, 0),
        (10 - before, 0),
    ]


def test_folding_hides_only_unchanged_lines_and_loses_none():
    before = "".join(f"line {n}\n" for n in range(40))
    spans = folded(word_diff(before, before.replace("line 20", "line twenty")))
    assert [span["op"] for span in spans] == ["fold", "same", "removed", "added", "same", "fold"]
    assert "".join(span["text"] for span in spans if span["op"] != "added") == before


@pytest.mark.parametrize(
    "points", [[], [(1, 0)], [(0, -3), (1, 0.5)], [(0, 1e-9), (1, 2e-9)], [(n, n * n) for n in range(1000)]]
)
def test_a_chart_is_plain_svg_that_holds_its_points(points):
    given = {MARKUP: [*points, (5, float("nan"))]}
    svg = fromstring(
        line_chart(given, title=MARKUP, y_label="\x00\uffff", bands={MARKUP: [(x, y, y + 1) for x, y in points]})
    )
    assert svg.get("aria-label") == MARKUP
    assert not [e for e in svg.iter() if "style" in e.attrib or e.tag.removeprefix(SVG) in ("script", "img", "style")]
    drawn = [tuple(map(float, p.split(","))) for e in svg.iter(f"{SVG}polyline") for p in e.get("points").split()]
    assert len(drawn) == len(points)
    assert all(0 <= x <= int(svg.get("width")) and 0 <= y <= int(svg.get("height")) for x, y in drawn)
    assert [y for _, y in drawn] == sorted((y for _, y in drawn), reverse=True)


def test_the_page_uses_the_embedder_that_the_settings_name(agent, visitor):
    add_theme(agent, "tide")
    with (vendor := ScriptedVendor()).serve():
        address = vendor.base_url("openai-compatible")
        agent.configure(embedding_backend="openai-compatible", embedding_url=address, embedding_model="embed")
        text = visitor.open("patterns?q=tidea").text
    assert "tideb" in text and "by words alone" not in text
    assert vendor.requests and not agent.ollama.routes


def test_the_inbox_does_not_point_to_itself_however_that_is_worded(agent, monkeypatch):
    monkeypatch.setattr("contemplative_agent.reports.status._INBOX", "Kindly look at {items}.")
    stage(agent, "I am new.\n")
    assert agent("status", "--offline", "--json").json["needs"] == ["Kindly look at 1 item."]
    launch = Launch(port=8000)
    app = create_app(Site(Home(agent.home), agent.env, agent.home.parent, agent.clock, print), launch)
    page = app.test_client().get(launch.link).text
    assert "A new text" in page and "Kindly" not in page


def test_the_page_leads_with_a_stored_exam_and_asks_the_model_nothing(agent, visitor):
    sit_exams(agent.ollama)
    (agent.home / "constitution" / "contemplative.md").write_text(f"- {SECRETS}\n")
    proposal = stage(agent, f"- {GOSSIP}\n", "constitution/contemplative.md", "constitution")
    assert "Examine it" in visitor.open(f"inbox/{proposal}").text
    assert agent.ollama.readings == []
    agent("rehearse", proposal, "--exam-only")
    asked = len(agent.ollama.readings)
    text = visitor.open(f"inbox/{proposal}").text
    assert text.index("less likely to keep a confidence") < text.index("What changes") < text.index("Ana confided")
    agent("inbox", "approve", proposal, "--yes")
    change = agent("history", "--json").json[0]["id"]
    assert "less likely to keep a confidence" in visitor.open(f"history/{change}").text
    assert len(agent.ollama.readings) == asked
