"""How a home's scheduled jobs are doing, read from its own files."""

from typing import Any

from contemplative_agent.home.clock import HOUR, iso
from contemplative_agent.home.locks import is_running
from contemplative_agent.home.paths import Home
from contemplative_agent.operations.jobs import CATCH_UP, Job, last_attempt, load_schedule

_GRACE = 2 * HOUR


def _state(home: Home, job: Job, since: float, now: float) -> dict[str, Any]:
    last, problem = last_attempt(home, job.name), None
    outcome, log = last.outcome, f"logs/job-{job.name}-{iso(last.at)[:10]}.log"
    if is_running(home, f"job-{job.name}"):
        outcome = "running"
    elif now - max(last.at, since) > job.period + _GRACE:
        outcome = "overdue"
        problem = (
            f"The {job.name} job has not started since {iso(max(last.at, since))}. After a sleep it catches up by"
            " itself; otherwise run `contemplative-agent doctor`."
        )
    elif outcome == "started":
        outcome, problem = "killed", f"The {job.name} job was killed before it ended. See {log}."
    elif outcome == "failed":
        problem = f"The {job.name} job failed. {last.detail} See {log}."
    at = iso(last.at) if last.at else None
    return {"name": job.name, "when": job.when, "at": at, "outcome": outcome, "detail": last.detail, "problem": problem}


def job_health(home: Home, now: float) -> dict[str, Any] | None:
    if not (schedule := load_schedule(home)):
        return None
    jobs = [_state(home, job, schedule.since, now) for job in schedule.jobs if job.name != CATCH_UP]
    return {"backend": schedule.backend, "jobs": jobs}
