"""From the flags of `install-schedule` to a list of jobs."""

from collections.abc import Sequence
from dataclasses import dataclass

from contemplative_agent.home.errors import UsageError
from contemplative_agent.operations.jobs import CATCH_UP, Job

Weekly = tuple[int, int] | None
"""A day, of which 0 is Sunday, and an hour; None for no such job."""

BACKUPS_KEPT = 8


@dataclass(frozen=True)
class Timetable:
    interval: int
    minutes: int
    autonomy: str
    distill_hour: int | None
    insight: Weekly
    report: Weekly
    backup: Weekly

    def jobs(self, flags: Sequence[str] = ()) -> tuple[Job, ...]:
        """`flags` are the global flags that every job is given."""
        if 24 % self.interval:
            raise UsageError(f"--interval {self.interval} does not divide 24.", "Use 1, 2, 3, 4, 6, 8, 12 or 24.")
        session = ("run", "--session", str(self.minutes), f"--{self.autonomy}", *flags)
        jobs = [Job("session", session, every=self.interval)]
        if self.distill_hour is not None:
            jobs.append(Job("distill", ("distill", "--days", "2", *flags), hour=self.distill_hour))
        for arguments, when in (
            (("insight", "--stage", "--rehearse"), self.insight),
            (("report", "--days", "7", "--save"), self.report),
            (("backup", "--keep", str(BACKUPS_KEPT)), self.backup),
        ):
            if when:
                jobs.append(Job(arguments[0], (*arguments, *flags), weekday=when[0], hour=when[1]))
        return (*jobs, Job(CATCH_UP, (), every=1, minutes=(10, 25, 40, 55)))
