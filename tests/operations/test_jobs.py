"""Scheduled jobs that meet, fail or are missed; `status`; and how long logs are kept."""

import threading
from datetime import datetime, timedelta

import pytest

from contemplative_agent.home.clock import DAY, HOUR, day_of
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.paths import Home
from contemplative_agent.home.schedule import Attempt
from contemplative_agent.social.stop import Stopped

SESSION = ("job", "session", "--", "run", "--once", "--auto")


@pytest.fixture
def scheduled(agent, machine):
    """Installed at half past noon, with a session every six hours and a distill at three."""
    agent.clock.time = (datetime.now() + timedelta(days=1)).replace(hour=12, minute=30).timestamp()
    flags = "--backend cron --session 1 --no-weekly-insight --no-weekly-analysis"
    agent("install-schedule", *flags.split())
    return agent


def log_of(agent, name):
    return "".join(path.read_text() for path in sorted(agent.home.glob(f"logs/job-{name}-*.log")))


def status(agent, code=0):
    return agent("status", "--check", "--json", code=code).json


def test_a_machine_that_slept_catches_up_on_each_job_once(scheduled):
    scheduled("job", "catch-up")
    assert not list(scheduled.home.glob("logs/job-*"))
    scheduled.clock.sleep(3 * DAY)
    assert "session job has not started" in status(scheduled, 1)["needs"][0]

    scheduled.add_posts(1)
    for _ in range(4):
        scheduled("job", "catch-up")
    assert [log_of(scheduled, name).count("Catching up") for name in ("session", "distill")] == [1, 1]
    assert len(scheduled.comments("verified")) == 1
    assert status(scheduled)["healthy"]


def test_a_monthly_job_is_caught_up_once_and_is_not_overdue_in_between(agent, machine):
    agent.clock.time = datetime(datetime.now().year + 1, 1, 20, 12).timestamp()
    agent(
        "install-schedule",
        "--backend",
        "cron",
        "--session",
        1,
        "--no-distill",
        "--no-weekly-insight",
        "--no-weekly-analysis",
        "--backup",
        "monthly:15",
    )
    for days, backups in ((20, 0), (8, 1), (20, 1)):
        agent.clock.sleep(days * DAY)
        for _ in range(3):
            agent("job", "catch-up")
        assert log_of(agent, "backup").count("Catching up") == backups
        assert "backup" not in str(agent("status", "--json").json["needs"])


def test_times_noted_while_the_clock_was_ahead_hold_no_job_back(scheduled):
    Attempt(scheduled.clock.now(), "done").save(Home(scheduled.home), "distill")
    scheduled.clock.time -= 30 * DAY
    assert "distill job has not started" in str(status(scheduled, 1)["needs"])
    for _ in range(3):
        scheduled("job", "catch-up")
    assert log_of(scheduled, "distill").count("Catching up") == 1


def test_a_failed_job_says_why_and_is_tried_once_more(scheduled, closed_url):
    scheduled.clock.sleep(5.5 * HOUR)
    working, scheduled.env["OLLAMA_BASE_URL"] = scheduled.env["OLLAMA_BASE_URL"], closed_url
    assert "ollama serve" in scheduled(*SESSION, code=1).err
    [need] = status(scheduled, 1)["needs"]
    assert "ollama serve" in need
    scheduled("job", "catch-up", code=1)
    scheduled("job", "catch-up")
    assert log_of(scheduled, "session").count("Trying once more") == 1
    assert {"step": "job:session", "reason": "job_failed", "count": 2} in scheduled("report", "--json").json["faults"]

    scheduled.env["OLLAMA_BASE_URL"] = working
    scheduled(*SESSION)
    assert status(scheduled)["needs"] == []


def test_a_job_that_was_killed_or_met_broken_settings_needs_a_person(scheduled):
    Attempt(scheduled.clock.now(), "started").save(Home(scheduled.home), "distill")
    assert "distill job was killed" in status(scheduled, 1)["needs"][0]
    scheduled.configure(temprature=1)
    scheduled("job", "distill", "--", "distill", code=2)
    (scheduled.home / "config.yaml").write_text("")
    assert "Did you mean temperature?" in status(scheduled, 1)["needs"][0]


@pytest.mark.parametrize("lock", ["run", "job-session"])
def test_a_session_that_meets_another_is_skipped_with_a_reason(scheduled, lock):
    with exclusive(Home(scheduled.home), lock):
        scheduled(*SESSION)
    assert "Skipped (already_running)" in log_of(scheduled, "session")
    assert not scheduled.sandbox.requests
    assert [row["reason"] for row in scheduled("report", "--json").json["skips"]] == ["already_running"]


def test_a_job_waits_for_another_of_its_home(scheduled):
    scheduled.add_episode()
    job = threading.Thread(target=scheduled, args=("job", "distill", "--", "distill"))
    with exclusive(Home(scheduled.home), "jobs"):
        job.start()
        while job.is_alive() and "Waiting" not in log_of(scheduled, "distill"):
            job.join(0.05)
        assert not scheduled.ollama.calls
    job.join()
    assert scheduled.ollama.of("distill")


def test_status_says_what_was_last_done_and_why_it_was_little(agent):
    agent.cycle()
    assert "nothing new to read" in agent("status", "--check").out
    agent.clock.sleep(60)
    agent.add_posts(1)
    agent.sandbox.add_post("bore", "A dull one", "This is a dull post indeed.", submolt="general")
    agent.cycle(mode="--approve")
    report = status(agent, 1)
    why = "1 draft went to the inbox for approval; 1 post scored under comment_threshold"
    assert (report["last_session"]["why_little"], report["last_publication"]) == (why, None)
    agent("status")

    [draft] = agent.inbox()
    agent("inbox", "approve", draft["id"], "--yes")
    agent.configure(comments_per_day=1)
    agent.clock.sleep(60)
    agent.cycle()
    agent.clock.sleep(3 * HOUR)
    assert status(agent)["last_publication"]["id"] == draft["id"]
    out = agent("status").out
    assert "a comment, 3 h ago" in out
    assert "daily cap" in out


def test_status_says_that_a_session_was_interrupted(agent, monkeypatch):
    def interrupt(seconds):
        if seconds > 30:  # the pause between cycles
            raise Stopped

    monkeypatch.setattr(agent.clock, "sleep", interrupt)
    agent("run", "--auto")
    assert status(agent)["last_session"]["why_little"] == "it was interrupted"


def test_check_minds_a_missing_key_but_not_a_missing_network(agent, closed_url):
    agent("status", "--offline", "--check")
    assert not agent.sandbox.requests
    agent.env["MOLTBOOK_BASE_URL"] = f"{closed_url}/api/v1"
    assert status(agent)["account"]["problem"]
    del agent.env["MOLTBOOK_API_KEY"]
    assert "no Moltbook key" in status(agent, 1)["needs"][0]


def test_old_call_logs_and_job_logs_go_and_nothing_else_does(agent):
    agent.configure(call_log_days=10)
    old, recent = (day_of(agent.clock.now() - days * DAY) for days in (11, 9))
    going = [f"calls-{old}.jsonl", f"job-session-{old}.log"]
    staying = [f"calls-{recent}.jsonl", f"{old}.jsonl", f"llm-calls-{old}.jsonl", "calls-mine.jsonl"]
    for name in going + staying:
        (agent.home / "logs" / name).touch()
    agent.cycle()
    assert [name for name in going + staying if (agent.home / "logs" / name).exists()] == staying
