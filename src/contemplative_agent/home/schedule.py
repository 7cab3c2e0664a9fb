"""A home's schedule as it is on record: its jobs, when each is due, and how each last went."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import TypeAdapter

from contemplative_agent.home.clock import DAY, HOUR
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest, read_json, write_atomic
from contemplative_agent.home.paths import Home

FOLDER = ".schedule"
CATCH_UP = "catch-up"
NOTIFY = "notify"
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
    monthday: int | None = None
    months: int = 1
    """With `monthday`: months between starts, counted from January."""

    @property
    def hours(self) -> range:
        return range(self.hour, 24, self.every)

    @property
    def calendar_months(self) -> range:
        return range(1, 13, self.months)

    @property
    def is_sound(self) -> bool:
        dated = self.weekday in (None, *range(7)) and self.monthday in (None, *range(1, 29)) and self.months in (1, 3)
        return dated and self.every > 0 and 0 <= self.hour < 24

    @property
    def period(self) -> float:
        if self.monthday:
            return self.months * 31 * DAY
        return self.every * HOUR if self.weekday is None else 7 * DAY

    @property
    def when(self) -> str:
        if self.every < 24:
            return f"every {self.every} h" if len(self.minutes) == 1 else f"every {60 // len(self.minutes)} min"
        if self.monthday:
            return f"{'monthly' if self.months == 1 else 'quarterly'}, day {self.monthday}, {self.hour:02}:00"
        return f"{'daily' if self.weekday is None else WEEKDAYS[self.weekday]} {self.hour:02}:00"

    def last_due(self, now: float) -> float:
        moment = datetime.fromtimestamp(now).replace(minute=0, second=0, microsecond=0)
        while not (
            moment.hour in self.hours
            and self.weekday in (None, moment.isoweekday() % 7)
            and self.monthday in (None, moment.day)
            and moment.month in self.calendar_months
        ):
            moment -= timedelta(hours=1)
        return moment.timestamp()


NOTIFY_JOB = Job(NOTIFY, (NOTIFY,), every=1, minutes=(20,))


@dataclass(frozen=True)
class Schedule:
    tag: str
    backend: str
    since: float
    program: str
    environment: Mapping[str, str]
    jobs: tuple[Job, ...]
    version: int = 1

    @property
    def all_jobs(self) -> tuple[Job, ...]:
        """A schedule of the first release has no entries for coach and notify, so the catch-up starts them."""
        by_name, implied = {job.name: job for job in self.jobs}, []
        if "coach" not in by_name and (insight := by_name.get("insight")):
            flags = [word for word in insight.arguments[1:] if word != "--rehearse"]
            implied.append(replace(insight, name="coach", arguments=("coach", *flags)))
        return (*self.jobs, *implied, *([NOTIFY_JOB] if self.version == 1 else []))

    def command(self, home: Home, job: Job) -> list[str]:
        """-P keeps the folder that a scheduler starts in off the module path."""
        start = [self.program, "-P", "-m", "contemplative_agent", "--home", str(home.root.resolve()), "job", job.name]
        return [*start, "--", *job.arguments] if job.arguments else start

    def save(self, home: Home) -> None:
        write_atomic(schedule_file(home), json.dumps(asdict(self), indent=1).encode())


def load_schedule(home: Home) -> Schedule | None:
    """None also in a copy of a scheduled home: the entries belong to the original."""
    if not (path := schedule_file(home)).exists():
        return None
    try:
        schedule = TypeAdapter(Schedule).validate_python(read_json(path))
        if not all(job.is_sound for job in schedule.jobs):
            raise ValueError
    except (UsageError, ValueError):
        raise UsageError(f"{path} is damaged.", "Run `contemplative-agent install-schedule` again.") from None
    return schedule if schedule.tag == tag_of(home) else None


def schedule_file(home: Home) -> Path:
    return home.root / FOLDER / "schedule.json"


def tag_of(home: Home) -> str:
    """Marks a home's entries in a scheduler, so that several homes can share one."""
    return f"contemplative-agent-{digest(str(home.root.resolve()))[:10]}"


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
        return TypeAdapter(Attempt).validate_python(read_json(home.root / FOLDER / f"last-{name}.json"))
    except (UsageError, ValueError):
        return Attempt()
