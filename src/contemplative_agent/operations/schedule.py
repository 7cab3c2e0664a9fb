"""Planning a home's schedule, installing it and removing it."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from contemplative_agent.adapters.installed import load_adapter
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.paths import Home
from contemplative_agent.home.schedule import (
    CATCH_UP,
    NOTIFY_JOB,
    WEEKDAYS,
    Job,
    Schedule,
    load_schedule,
    schedule_file,
    tag_of,
)
from contemplative_agent.home.secrets import is_secret, variables_in
from contemplative_agent.home.settings import MOLTBOOK, load_settings
from contemplative_agent.home.text import inert, one_line
from contemplative_agent.llm.providers import announcement
from contemplative_agent.opening import no_home
from contemplative_agent.operations.schedulers import Entries, schedulers
from contemplative_agent.values.documents import value_files

Weekly = tuple[int, int] | None
"""A day, of which 0 is Sunday, and an hour; None for no such job."""
BACKUPS_KEPT = 8
REINSTALL = "Run `contemplative-agent install-schedule` again."
_OURS = re.compile(
    r"MOLTBOOK_(?!HOME$)\w+|OLLAMA_(BASE_URL|HOST|MODEL|EMBEDDING_MODEL|TRUSTED_HOSTS)|CONTEMPLATIVE_\w+", re.ASCII
)
_SURROUNDINGS = re.compile(r"(?i)PYTHONPATH|REQUESTS_CA_BUNDLE|SSL_CERT_FILE|(HTTPS|ALL|NO)_PROXY")
_PATHS = ("PYTHONPATH", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "CONTEMPLATIVE_CONFIG_DIR")
_CADENCE = re.compile(r"(daily|weekly|monthly|quarterly)(?::(\w{1,9}))?(?:@(\d\d?)(?::00)?)?", re.ASCII)
_BACKUP = Job("backup", ("backup", "--keep", str(BACKUPS_KEPT)), hour=10)
_ROUTINE = {
    "rules": [Job("rules", ("rules-distill", "--stage", "--rehearse"), hour=4)],
    "identity": [Job("identity", ("distill-identity", "--stage", "--rehearse"), hour=5)],
    "amendments": [Job("amendments", ("amend-constitution", "--stage", "--rehearse"), hour=5)],
    "stocktakes": [Job(name, (name, "--stage"), hour=7) for name in ("skill-stocktake", "rules-stocktake")],
    "backup": [_BACKUP],
    "export": [Job("export", ("export",), hour=11)],
}
"""The jobs that run only if given a cadence, under the name of their flag and at their usual hour."""


def at_cadence(job: Job, flag: str, cadence: str) -> Job:
    """From such as `weekly`, `weekly:fri@18` or `monthly:15`. A week begins on Monday, and a month on its first."""
    if found := _CADENCE.fullmatch(cadence.strip().lower()):
        span, day, hour = found.groups()
        job = replace(job, hour=int(hour or job.hour))
        if span == "weekly":
            days = {word: n for n, name in enumerate(WEEKDAYS) for word in (str(n), name.lower())}
            job = replace(job, weekday=days.get((day or "mon")[:3], -1))
        elif span != "daily":
            number = int(day or 1) if (day or "1").isdigit() else -1
            job = replace(job, monthday=number, months=3 if span == "quarterly" else 1)
        if job.is_sound and not (span == "daily" and day):
            return job
    cure = (
        "Write daily, weekly, monthly or quarterly; or with a day and hour, weekly:fri@18 or monthly:15@6 (up to 28)."
    )
    raise UsageError(f"--{flag} {one_line(cadence, 40)} is not a cadence.", cure)


@dataclass(frozen=True)
class Timetable:
    interval: int
    minutes: int
    autonomy: str
    distill_hour: int | None
    insight: Weekly
    report: Weekly
    backup: Weekly
    cadences: Mapping[str, str] = field(default_factory=dict)
    """By the flags of `_ROUTINE`."""
    export_to: Path | None = None
    notify: bool = True

    def jobs(self, flags: Sequence[str] = ()) -> tuple[Job, ...]:
        """`flags` are the global flags that every job is given."""
        if 24 % self.interval:
            raise UsageError(f"--interval {self.interval} does not divide 24.", "Use 1, 2, 3, 4, 6, 8, 12 or 24.")
        session = ("run", "--session", str(self.minutes), f"--{self.autonomy}", *flags)
        jobs = [Job("session", session, every=self.interval)]
        if self.distill_hour is not None:
            jobs.append(Job("distill", ("distill", "--days", "2", *flags), hour=self.distill_hour))
        for job, when in (
            (Job("insight", ("insight", "--stage", "--rehearse")), self.insight),
            (Job("coach", ("coach", "--stage")), self.insight),
            (Job("report", ("digest", "--until", "yesterday", "--save", "--read")), self.report),
            (_BACKUP, None if "backup" in self.cadences else self.backup),
        ):
            if when:
                jobs.append(replace(job, arguments=(*job.arguments, *flags), weekday=when[0], hour=when[1]))
        for flag, cadence in self.cadences.items():
            folder = [str(self.export_to)] if flag == "export" else []
            for job in _ROUTINE[flag]:
                jobs.append(at_cadence(replace(job, arguments=(*job.arguments, *folder, *flags)), flag, cadence))
        jobs += [NOTIFY_JOB] if self.notify else []
        return (*jobs, Job(CATCH_UP, (), every=1, minutes=(10, 25, 40, 55)))


@dataclass(frozen=True)
class Installer:
    home: Home
    environ: Mapping[str, str]
    cwd: Path

    def plan(self, jobs: Sequence[Job], backend: str | None, now: float) -> tuple[Schedule, Entries, list[str]]:
        """The schedule, its entries and what the person should know. Nothing is changed."""
        if not value_files(self.home):
            raise no_home(self.home)
        known, (environment, withheld) = schedulers(self.home, self.environ), self._environment()
        backend = backend or self._recorded() or next((name for name in known if known[name].usable()), "cron")
        schedule = Schedule(tag_of(self.home), backend, now, sys.executable, environment, tuple(jobs), version=2)
        for word in (*environment.values(), *(word for job in jobs for word in schedule.command(self.home, job))):
            if word != inert(word) or "\n" in word or "\t" in word:
                raise UsageError(f"{word!r} holds a character that a scheduler cannot carry.", "Rename or unset it.")
        settings = load_settings(self.home, self.environ, self.cwd)
        warnings = [*withheld, *map(str, self.differences(environment)), announcement(settings)]
        if settings.platform != MOLTBOOK:
            load_adapter(settings.platform)  # raises, since every session would
        elif not settings.moltbook_api_key and not self.home.credentials.exists():
            warnings.append("There is no Moltbook key, so sessions will fail. `doctor` gives the cure.")
        return schedule, known[backend].render(schedule), list(filter(None, warnings))

    def _environment(self) -> tuple[dict[str, str], list[str]]:
        """The variables that a job would not find by itself, and warnings about those that it cannot be given."""
        own = variables_in(self.home.root / ".env")
        local = {name: value for name, value in variables_in(self.cwd / ".env").items() if _OURS.fullmatch(name)}
        here = local | {name: value.strip() for name, value in self.environ.items() if value.strip()}
        carried, warnings = {}, []
        for name, value in sorted(here.items()):
            if value == own.get(name) or not (_OURS.fullmatch(name) or _SURROUNDINGS.fullmatch(name)):
                continue
            if name in _PATHS:
                value = os.pathsep.join(str(self.cwd / Path(part).expanduser()) for part in value.split(os.pathsep))
            if not is_secret(name, value):
                carried[name] = value
            elif not name.endswith("_KEY"):
                warnings.append(f"{name} holds a secret, so the jobs go without it.")
        return carried, warnings

    def differences(self, environment: Mapping[str, str]) -> Iterator[AgentError]:
        """Where the settings of a job with this environment are not those of this shell."""
        here = load_settings(self.home, self.environ, self.cwd)
        there = load_settings(self.home, environment, self.home.root)
        for name in (name for name, value in here if value != getattr(there, name)):
            provider, is_key, _ = name.replace("_", "-").partition("-api-key")
            if not is_key:
                yield AgentError(f"The jobs run with another {name.upper()} than this shell.", REINSTALL)
            elif provider in (
                MOLTBOOK if here.platform == MOLTBOOK else "platform",
                here.backend,
                here.embedding_backend,
            ):
                spare = getattr(there, name) or (provider == "moltbook" and self.home.credentials.exists())
                cause = f"{name.upper()} is set only in this shell or in ./.env, and a job is never given a key."
                otherwise = "jobs use the one in the home" if spare else "every job that needs it fails"
                cure = f"Put it in {self.home.root / '.env'}, or {otherwise}."
                yield AgentError(cause, cure, reason=None if spare else "no_key")

    def _recorded(self) -> str | None:
        try:
            schedule = load_schedule(self.home)
        except UsageError:
            return None
        return schedule.backend if schedule else None

    def install(self, schedule: Schedule, entries: Entries) -> list[str]:
        """Replaces this home's earlier entries, also those in another scheduler. Returns advice."""
        known, before = schedulers(self.home, self.environ), self._recorded()
        scheduler = known[schedule.backend]
        scheduler.replace(entries)
        schedule.save(self.home)
        if before and before != schedule.backend:
            try:
                known[before].replace({})
            except AgentError as error:
                cure = f"Remove them with `install-schedule --uninstall --backend {before}`."
                raise AgentError(f"Installed, but the entries in {before} remain. {error.cause}", cure) from error
        twice = "also starts this program. If it serves this home, remove it."
        return [
            *(f"Warning: {entry} {twice}" for entry in scheduler.foreign_entries()),
            *filter(None, [scheduler.advice]),
        ]

    def uninstall(self, backend: str | None, *, pretend: bool = False) -> Entries:
        """Needs no home, which may be gone. Returns what was removed."""
        recorded = self._recorded()
        removed: Entries = {}
        for name, scheduler in schedulers(self.home, self.environ).items():
            if backend is not None and name != backend:
                continue
            if backend is None and not scheduler.path and name != recorded:
                continue
            try:
                if (entries := scheduler.installed()) and not pretend:
                    scheduler.replace({})
                removed |= entries
            except AgentError:
                if backend or recorded in (None, name):  # one that the home does not use may be closed to this user
                    raise
        if not pretend and (backend is None or backend == recorded):
            schedule_file(self.home).unlink(missing_ok=True)
        return removed
