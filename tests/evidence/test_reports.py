import re
from collections import Counter
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from contemplative_agent.home.clock import DAY, day_of
from contemplative_agent.reports.activity import daily_series

MARKUP = (
    "<script>alert(1)</script> <img src=x> ![a](https://bad.example/a.png) [b](javascript:c) `d` **e** _f_ &lt;\n"
    "# Heading\n===\n```\n[g]: http://10.0.0.1/x\n\n    code | cell\n\x1b[31m www.bad.example me@bad.example \\<i>"
)


def test_a_session_is_counted_with_its_skips_and_cost(agent):
    agent.add_posts(2)
    agent.sandbox.add_post("bore", "A dull one", "It is dull to read and dull to write.", submolt="general")
    session = agent.cycle().json
    found = agent("report", "--json").json
    assert found["activity"]["comment"] == found["cost"]["publications"] == 2
    assert Counter(row["reason"] for row in found["skips"] for _ in range(row["count"])) == session["skips"]
    calls = len(agent.ollama.calls) + len(agent.ollama.readings)
    assert found["cost"]["total"]["model_calls"] == calls
    assert found["cost"]["per_publication"]["model_calls"] == calls / 2
    assert "never a reward" in agent("report", "--outcomes").out


def test_cost_and_faults_add_up_by_purpose_and_by_day(agent):
    with agent.workspace() as workspace:
        workspace.calls.record("model", "comment", "ok", prompt_tokens=9000, output_tokens=1, seconds=1)
        agent.clock.sleep(2 * DAY)
        workspace.calls.record("model", "comment", "ok", prompt_tokens=100, output_tokens=20, seconds=1.5)
        workspace.calls.record("model", "comment", "cut_off", prompt_tokens=50, output_tokens=None, seconds="x")
        workspace.calls.record("fault", "comment", "cut_off")
        agent.add_episode(action="reply")
        series = daily_series(workspace, 3)
    assert [(day["replies"], day["prompt_tokens"]) for day in series] == [(0, 9000), (0, 0), (1, 150)]
    found = agent("report", "--days", 2, "--json").json
    assert (found["skips"], found["faults"]) == ([], [{"step": "comment", "reason": "cut_off", "count": 1}])
    assert found["cost"]["per_publication"] is None
    assert "| comment | 2 | 1 | 150 | 20 | 1.5 |" in agent("report", "--days", 2, "--format", "md").out


def test_save_writes_the_markdown_report(agent):
    agent.add_episode()
    for _ in range(2):
        shown = agent("report", "--days", 7, "--save", "--format", "md").out
    [path] = (agent.home / "reports").glob("*.md")
    assert "| comment | 1 |" in shown
    assert shown in path.read_text()


def test_a_session_writes_the_report_of_each_date_that_it_touched(agent):
    def reports():
        return {path.stem[-10:]: path.read_text() for path in agent.home.glob("reports/comment-reports/*")}

    agent.add_episode(3)
    agent.clock.time = (agent.clock.now() // DAY + 1) * DAY - 1
    evening = day_of(agent.clock.now())
    agent.add_posts(2)
    agent("run", "--auto", "--session", 3)
    assert set(reports()) == {evening, day_of(agent.clock.now())}
    assert "".join(reports().values()).count("Comment to author") == 2

    agent.clock.sleep(DAY)
    agent.add_episode(content="Sent by a session that was killed.")
    agent.clock.sleep(DAY)
    agent.cycle()
    assert "was killed" in reports()[day_of(agent.clock.now() - DAY)]


def test_a_report_that_cannot_be_written_costs_the_session_nothing(agent):
    (agent.home / "reports").write_text("A file is in the way.")
    agent.add_posts(1)
    session = agent.cycle()
    assert session.json["done"]["comment"] == 1 and "report was not written" in session.err


def test_daily_reports_by_date_or_for_all(agent):
    agent.add_episode(3, content="Try mulch.", original_post="My soil dries out.", internal_note="Unspoken.")
    agent.add_episode(1, action="post", title="On shade")
    assert "no activity" in agent("generate-report").err
    day = day_of(agent.clock.now() - 3 * DAY)
    path = Path(agent("generate-report", "--date", day).out.strip())
    assert path == agent.home / "reports" / "comment-reports" / f"comment-report-{day}.md"
    assert all(part in path.read_text() for part in ("Comment to heron", "> Try mulch.", "> My soil dries out."))
    assert "Unspoken" not in path.read_text()
    assert len(agent("generate-report", "--all", "--json").json) == len(list(path.parent.iterdir())) == 2


@pytest.mark.parametrize("flags", [("--date", "../x"), ("--date", "2026-02-30"), ("--all", "--date", "2026-01-01")])
def test_a_bad_date_is_a_usage_error(agent, flags):
    assert "--date" in agent("generate-report", *flags, code=2).err


def test_outside_text_is_inert_and_links_are_defanged(agent):
    key = agent.env["MOLTBOOK_API_KEY"]
    agent.add_episode(content=f"{MARKUP} {key}", original_post=MARKUP, target_agent=MARKUP, post_id=MARKUP)
    text = Path(agent("generate-report").out.strip()).read_text()
    page = MarkdownIt("commonmark").enable("table").render(text)
    assert set(re.findall(r"<(\w+)", page)) == {"h1", "h2", "p", "blockquote"}
    assert (page.count("<h1"), page.count("<h2")) == (1, 1)
    assert "hxxps[:]//bad[.]example/a" in page
    assert not [part for part in ("<", "://", "bad.example", "10.0.0.1", "\x1b", key) if part in text]


def test_a_report_from_2x_or_edited_by_hand_is_never_replaced(agent):
    agent.add_episode()
    old = agent.home / "reports" / "comment-reports" / f"comment-report-{day_of(agent.clock.now())}.md"
    old.parent.mkdir(parents=True)
    old.write_text("From 2.x")
    ours = Path(agent("generate-report").out.strip())
    agent.add_episode(content="A later one.")
    assert Path(agent("generate-report", "--all").out.strip()) == ours != old
    ours.write_text(edited := ours.read_text().replace("A later one.", "My remark."))
    assert "A later one." in Path(agent("generate-report").out.strip()).read_text()
    assert (old.read_text(), ours.read_text()) == ("From 2.x", edited)
