"""A home's scheduled jobs: when each is due, running one, and how each last went."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import TypeAdapter

from contemplative_agent.home.clock import DAY, HOUR, Clock, day_of, iso
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.files import digest, read_json, write_atomic
from contemplative_agent.home.journal import last_line
from contemplative_agent.home.locks import exclusive, is_running
from contemplative_agent.home.logs import CallLog
from contemplative_agent.home.paths import Home
from contemplative_agent.home.workspace import new_id

FOLDER = ".schedule"
CATCH_UP = "catch-up"
WEEKDAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")
_LONGEST_WAIT = 2 * HOUR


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


@dataclass(frozen=True)
class Schedule:
    tag: str
    backend: str
    since: float
    program: str
    environment: Mapping[str, str]
    jobs: tuple[Job, ...]

    @property
    def all_jobs(self) -> tuple[Job, ...]:
        """A schedule of the first release has no entry for coach, so the catch-up starts it when insight is due."""
        by_name = {job.name: job for job in self.jobs}
        if "coach" in by_name or not (insight := by_name.get("insight")):
            return self.jobs
        flags = [word for word in insight.arguments[1:] if word != "--rehearse"]
        return (*self.jobs, replace(insight, name="coach", arguments=("coach", *flags)))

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
        if not all(job.hours and job.weekday in (None, *range(7)) for job in schedule.jobs):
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


@dataclass(frozen=True)
class JobRunner:
    """A job that goes well prints nothing, since cron mails whatever is printed."""

    home: Home
    clock: Clock
    execute: Callable[[Sequence[str]], int]
    """Runs a command line of this program, and returns its exit code."""

    def run(self, name: str, arguments: Sequence[str]) -> None:
        if not self.home.root.is_dir():
            cure = "Remove its jobs: `contemplative-agent install-schedule --uninstall`, with the same --home."
            raise UsageError(f"There is no home at {self.home.root}.", cure)
        if name == CATCH_UP:
            self._catch_up()
        elif re.fullmatch("[a-z]+", name) and arguments:
            self._run(name, arguments)
        else:
            raise UsageError("A job needs a name and a command.", "`install-schedule --print` shows such lines.")

    def _catch_up(self) -> None:
        """Start the job that has been owed longest: one whose time passed unseen, or, once, one that failed.
        A machine that has just woken often has no network yet."""
        if not (schedule := load_schedule(self.home)):
            return
        now = self.clock.now()
        owed: list[tuple[float, bool, Job]] = []
        for job in schedule.all_jobs:
            due, last = job.last_due(now), last_attempt(self.home, job.name)
            if job.name == CATCH_UP or due < schedule.since or is_running(self.home, f"job-{job.name}"):
                continue
            missed = not due <= last.at <= now + HOUR  # a start in the future means that the clock was set back
            if missed or (last.outcome in ("failed", "started") and not last.retry):
                owed.append((due, not missed, job))
        if owed:
            _, retry, job = min(owed, key=lambda item: item[0])
            self._run(job.name, job.arguments, "Trying once more" if retry else "Catching up", retry=retry)

    def _run(self, name: str, arguments: Sequence[str], why: str = "Starting", *, retry: bool = False) -> None:
        home, started = self.home, self.clock.now()
        home.create()
        path = home.logs / f"job-{name}-{day_of(started)}.log"
        path.touch(mode=0o600)
        calls = CallLog(home, self.clock, new_id("run"))
        with ExitStack() as stack:
            log = stack.enter_context(path.open("a", buffering=1, encoding="utf-8", errors="replace"))

            def note(line: str) -> None:
                print(f"[{iso(self.clock.now())}] {line}", file=log)

            def skip(reason: str) -> None:
                note(f"Skipped (already_running): {reason}.")
                calls.record("decision", f"job:{name}", "already_running")

            def takes(lock: str, wait: float = 0) -> bool:
                try:
                    stack.enter_context(exclusive(home, lock, wait))
                except AgentError:
                    return False
                return True

            if not takes(f"job-{name}"):
                skip(f"the last {name} job has not ended")
                return
            Attempt(started, "started", retry=retry).save(home, name)
            # Jobs take turns because they share a model server. Side by side they are slow, but safe.
            if not takes("jobs"):
                note("Waiting: another job of this home is running.")
                if not takes("jobs", _LONGEST_WAIT):
                    note(f"Going ahead beside it, after {_LONGEST_WAIT / HOUR:.0f} hours.")
            if is_running(home, arguments[0]):
                reason = f"another `{arguments[0]}` was running in this home"
                skip(reason)
                Attempt(started, "skipped", reason).save(home, name)
                return
            note(f"{why}: {' '.join(arguments)}")
            with redirect_stdout(log), redirect_stderr(log):
                code = self.execute(arguments)
            said = ""
            if code:
                said = last_line(path).decode(errors="replace").removeprefix("Error: ").rstrip(".") + "."
            note(f"Ended with exit {code}.")
            Attempt(started, "failed" if code else "done", said, retry).save(home, name)
        if code:
            calls.record("fault", f"job:{name}", "job_failed")  # for `report`: the command may have logged nothing
            failure = UsageError if code == UsageError.exit_code else AgentError
            raise failure(f"The {name} job failed. {said}", f"See {path}.")
