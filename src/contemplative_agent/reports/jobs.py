"""How a home's scheduled jobs stand."""

from typing import Any

from contemplative_agent.home.clock import HOUR, iso
from contemplative_agent.home.locks import is_running
from contemplative_agent.home.paths import Home
from contemplative_agent.home.schedule import CATCH_UP, NOTIFY, Job, last_attempt, load_schedule

_GRACE = 2 * HOUR


def job_health(home: Home, now: float) -> dict[str, Any] | None:
    if not (schedule := load_schedule(home)):
        return None
    # A job without an entry of its own is not overdue before its first start.
    known = [job for job in schedule.all_jobs if job in schedule.jobs or last_attempt(home, job.name).at]
    jobs = [_job_state(home, job, schedule.since, now) for job in known if job.name != CATCH_UP]
    return {"backend": schedule.backend, "jobs": jobs}


def _job_state(home: Home, job: Job, since: float, now: float) -> dict[str, Any]:
    last, problem = last_attempt(home, job.name), None
    outcome, log = last.outcome, f"logs/job-{job.name}-{iso(last.at)[:10]}.log"
    # A time still to come was noted while the clock was ahead. Notices are late after any nap, so never overdue.
    started = max((at for at in (last.at, since) if at <= now + HOUR), default=0)
    if is_running(home, f"job-{job.name}"):
        outcome = "running"
    elif job.name != NOTIFY and now - started > job.period + _GRACE:
        outcome = "overdue"
        problem = (
            f"The {job.name} job has not started since {iso(started) if started else 'the clock was set back'}."
            " After a sleep it catches up by itself; otherwise run `contemplative-agent doctor`."
        )
    elif outcome == "started":
        outcome, problem = "killed", f"The {job.name} job was killed before it ended. See {log}."
    elif outcome == "failed":
        problem = f"The {job.name} job failed. {last.detail} See {log}."
    at = iso(last.at) if last.at else None
    return {"name": job.name, "when": job.when, "at": at, "outcome": outcome, "detail": last.detail, "problem": problem}


def needs_attention(job: dict[str, Any], session: dict[str, Any] | None) -> bool:
    """If a session has ended since the session job began, its own account is the better one."""
    if job["name"] == "session" and job["outcome"] != "overdue" and session and job["at"]:
        return bool(job["problem"]) and session["at"] < job["at"]
    return bool(job["problem"])
