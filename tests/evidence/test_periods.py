"""Every figure of a report or a chart covers the time that its label says."""

import time
from xml.etree.ElementTree import fromstring

import pytest

from contemplative_agent.home.clock import DAY, HOUR, MINUTE, day_of
from contemplative_agent.reports.charts import line_chart, time_labels
from contemplative_agent.social.outbox import Outbox
from contemplative_agent.social.platform import Action
from tests.support.console import page_of

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def in_tokyo(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


def at_utc(agent, hour):
    agent.clock.time = (agent.clock.now() // DAY + 1) * DAY + hour * HOUR


def ago(agent, days):
    return day_of(agent.clock.now() - days * DAY)


def test_any_two_of_days_since_and_until_choose_the_same_dates(agent):
    at_utc(agent, 12)
    for days in (5, 4, 3, 2, 1):
        agent.add_episode(days)
    since, until = ("--since", ago(agent, 4)), ("--until", ago(agent, 2))
    for flags in ((*since, *until), (*since, "--days", 3), (*until, "--days", 3)):
        found = agent("report", *flags, "--echo", "--json").json
        assert (found["since"], found["until"], found["days"]) == (since[1], until[1], 3)
        assert found["activity"]["comment"] == found["echo"]["texts"] == 3
    assert agent("report", "--since", "Yesterday", "--until", "9999-12-31", "--json").json["days"] == 2


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        ("--since soon", "is not a date"),
        ("--until 2026-02-30", "is not a date"),
        ("--until 0001-01-01", "is not a date"),
        ("--since 2026-02-02 --until 2026-02-01", "is after"),
        ("--since 9999-01-01", "still to come"),
        ("--since 1971-01-01", "limit of"),
        ("--since today --until today --days 1", "two of them"),
    ],
)
def test_a_period_that_cannot_be_is_refused(agent, flags, error):
    assert error in agent("report", *flags.split(), code=2).err


def test_outcomes_and_activity_share_one_window(agent):
    at_utc(agent, 1)
    with agent.workspace() as workspace:
        for days in (6.5, 6):  # both within 168 hours, but the first on an eighth date
            agent.add_episode(days)
            sent_at = agent.clock.now() - days * DAY
            entry = Outbox(workspace).open(str(days), Action("reply"), state="published", sent_at=sent_at)
            workspace.db.run("INSERT INTO outcomes VALUES (?, 0, 1, 1)", entry.id)
    found = agent("report", "--days", 7, "--outcomes", "--json").json
    assert found["activity"]["comment"] == found["outcomes"]["publications"] == 1
    text = page_of(agent, "activity?days=7").text
    assert "of the 1 text read back" in text and "Total: Comments 1," in text and "Dates are UTC" in text


def test_today_begins_at_the_owners_midnight(agent, in_tokyo):
    at_utc(agent, 11)  # 20:00
    agent.add_posts(2)
    agent.cycle()
    agent.clock.sleep(12 * HOUR)  # 08:00, on the same UTC date
    agent.add_posts(1)
    agent.cycle()
    assert "Comments today1Of the caps, in 24 hours: 3 of 50" in page_of(agent, "activity").text
    assert "Times are local (JST, UTC+09:00)" in page_of(agent, "trends").text


def test_a_pruned_call_log_is_a_gap_and_not_a_cost_of_zero(agent):
    agent.configure(call_log_days=2)
    for days_until_the_next in (3, 1, 1, 1, 0):
        agent.add_episode()
        with agent.workspace() as workspace:
            workspace.calls.record("model", "comment", "ok", prompt_tokens=700, output_tokens=20, seconds=1)
        agent.clock.sleep(days_until_the_next * DAY)
    assert "no call log for 3 days" in agent("report").out
    text = page_of(agent, "trends?days=7").text
    assert "Total: Read 2,800, Written 80. No call log for 3 days" in text


def test_a_line_stops_at_a_gap_and_time_is_to_scale():
    points = [(0, 1), (MINUTE, 2), (DAY, float("nan")), (2 * DAY, 3)]
    svg = fromstring(line_chart({"a": points}, title="", x_labels=time_labels(0, 2 * DAY, dates=True)))
    first, second = ([float(p.split(",")[0]) for p in e.get("points").split()] for e in svg.iter(f"{SVG}polyline"))
    assert first[1] - first[0] < 1 and second[0] - first[0] > 300
    assert {"1 Jan", "2 Jan", "3 Jan", "not known"} <= {e.text for e in svg.iter(f"{SVG}text")}


def test_changes_minutes_apart_are_labelled_in_minutes(in_tokyo):
    assert list(time_labels(50, 50 + 14 * MINUTE, dates=False).values()) == ["1 Jan, 09:05", "1 Jan, 09:10"]
    assert list(time_labels(50, 50, dates=False).values()) == ["1 Jan, 09:00"]
