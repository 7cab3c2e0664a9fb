"""A home's schedule: its jobs, when each is due, and how each last went. Kept in `.schedule/`, not in the
database, so that a job can say that the database is damaged."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from contemplative_agent.home.clock import DAY, HOUR
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest, read_json, write_atomic
from contemplative_agent.home.paths import Home

FOLDER = ".schedule"
CATCH_UP = "catch-up"
WEEKDAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")


@dataclass(frozen=True)
class Job:
    name: str
    arguments: tuple[str, ...]
    """A command line of this program, the command first."""
    every: int = 24
    """Hours between starts, counted from `hour`. Times are local."""
    hour: int = 0
    weekday: int | None = None
    """0 is Sunday."""
    minutes: tuple[int, ...] = (0,)

    @property
    def hours(self) -> range:
        return range(self.hour, 24, self.every)

    @property
    def period(self) -> float:
        return self.every * HOUR if self.weekday is None else 7 * DAY

    @property
    def when(self) -> str:
        if self.every < 24:
            return f"every {self.every} h" if len(self.minutes) == 1 else f"every {60 // len(self.minutes)} min"
        return f"{'daily' if self.weekday is None else WEEKDAYS[self.weekday]} {self.hour:02}:00"

    def last_due(self, now: float) -> float:
        moment = datetime.fromtimestamp(now).replace(minute=0, second=0, microsecond=0)
        while moment.hour not in self.hours or self.weekday not in (None, moment.isoweekday() % 7):
            moment -= timedelta(hours=1)
        return moment.timestamp()


def tag_of(home: Home) -> str:
    """Marks a home's entries in a scheduler, so that several homes can share one."""
    return f"contemplative-agent-{digest(str(home.root.resolve()))[:10]}"


@dataclass(frozen=True)
class Schedule:
    tag: str
    backend: str
    since: float
    program: str
    environment: Mapping[str, str]
    jobs: tuple[Job, ...]

    def command(self, home: Home, job: Job) -> list[str]:
        """-P keeps the folder that a scheduler starts in off the module path."""
        start = [self.program, "-P", "-m", "contemplative_agent", "--home", str(home.root.resolve()), "job", job.name]
        return [*start, "--", *job.arguments] if job.arguments else start

    def save(self, home: Home) -> None:
        write_atomic(schedule_file(home), json.dumps(asdict(self), indent=1).encode())


def schedule_file(home: Home) -> Path:
    return home.root / FOLDER / "schedule.json"


def load_schedule(home: Home) -> Schedule | None:
    """None also in a copy of a scheduled home: the entries belong to the original."""
    if not (path := schedule_file(home)).exists():
        return None
    try:
        stored = read_json(path)
        jobs = tuple(Job(**job | {key: tuple(job[key]) for key in ("arguments", "minutes")}) for job in stored["jobs"])
        schedule = Schedule(**stored | {"jobs": jobs})
        if not all(job.hours and job.weekday in (None, *range(7)) for job in jobs):
            raise ValueError
    except (UsageError, KeyError, TypeError, ValueError, AttributeError):
        raise UsageError(f"{path} is damaged.", "Run `contemplative-agent install-schedule` again.") from None
    return schedule if schedule.tag == tag_of(home) else None


@dataclass(frozen=True)
class Attempt:
    at: float = 0
    outcome: str = "never"
    """done, skipped, failed, or started for one that is running or was killed."""
    detail: str = ""
    retry: bool = False

    def save(self, home: Home, name: str) -> None:
        write_atomic(home.root / FOLDER / f"last-{name}.json", json.dumps(asdict(self)).encode())


def last_attempt(home: Home, name: str) -> Attempt:
    try:
        stored: dict[str, Any] = read_json(home.root / FOLDER / f"last-{name}.json")
        return Attempt(**stored)
    except (UsageError, TypeError):
        return Attempt()
