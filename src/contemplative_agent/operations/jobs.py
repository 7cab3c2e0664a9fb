"""Running a scheduled job, and catching up on those that were missed."""

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from dataclasses import dataclass

from contemplative_agent.home.clock import HOUR, Clock, day_of, iso
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.journal import last_line
from contemplative_agent.home.locks import exclusive, is_running
from contemplative_agent.home.logs import CallLog
from contemplative_agent.home.paths import Home
from contemplative_agent.home.schedule import CATCH_UP, NOTIFY, Attempt, Job, last_attempt, load_schedule
from contemplative_agent.home.workspace import new_id

_LONGEST_WAIT = 2 * HOUR


@dataclass(frozen=True)
class JobRunner:
    """A job that goes well prints nothing but notices, since cron mails whatever is printed."""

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
        elif re.fullmatch("[a-z]+(-[a-z]+)*", name) and arguments:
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
            if job.name == CATCH_UP or due < schedule.since <= now + HOUR or is_running(self.home, f"job-{job.name}"):
                continue
            if job.name == NOTIFY and job in schedule.jobs:
                continue  # its own entry starts it within the hour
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
            # Notices need no model, and matter most when another job hangs.
            if name != NOTIFY and not takes("jobs"):
                note("Waiting: another job of this home is running.")
                if not takes("jobs", _LONGEST_WAIT):
                    note(f"Going ahead beside it, after {_LONGEST_WAIT / HOUR:.0f} hours.")
            if is_running(home, arguments[0]):
                reason = f"another `{arguments[0]}` was running in this home"
                skip(reason)
                Attempt(started, "skipped", reason).save(home, name)
                return
            note(f"{why}: {' '.join(arguments)}")
            with redirect_stdout(sys.stdout if name == NOTIFY else log), redirect_stderr(log):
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
