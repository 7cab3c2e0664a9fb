"""cron, systemd's user timers and launchd: each one's entries for a schedule, and how it is given them."""

import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.files import write_atomic
from contemplative_agent.home.paths import Home, user_folder
from contemplative_agent.home.schedule import CATCH_UP, WEEKDAYS, Job, Schedule, tag_of
from contemplative_agent.home.text import one_line

Entries = dict[str, str]
"""Texts by the file that holds them."""

_CRON_LINE_BYTES = 990  # cron refuses or cuts a command of 1,000
_STILL_LOADED = 5
_UNLOADING_PAUSES = (0.2, 0.5, 1, 2, 4, 8, 8)  # launchd gives a running job 20 seconds to end


class Scheduler(ABC):
    name: str
    program: str
    advice = ""

    def __init__(self, home: Home, environ: Mapping[str, str]) -> None:
        self.home, self.tag, self._environ = home, tag_of(home), environ
        self._user = user_folder(environ)
        self.path = shutil.which(self.program, path=environ.get("PATH", ""))

    @abstractmethod
    def render(self, schedule: Schedule) -> Entries: ...

    @abstractmethod
    def installed(self) -> Entries:
        """This home's entries as the scheduler has them."""

    @abstractmethod
    def replace(self, entries: Entries) -> None:
        """Put `entries` in the place of this home's, and touch no others."""

    def usable(self) -> bool:
        return self.path is not None

    def is_active(self) -> bool:
        return True

    def foreign_entries(self) -> list[str]:
        """Entries that start this program and that `install-schedule` did not write."""
        return []

    def _call(self, *arguments: str, text: str = "", check: bool = True) -> subprocess.CompletedProcess[bytes]:
        shown = " ".join([self.program, *arguments])
        if not self.path:
            raise AgentError(f"`{self.program}` is not on the PATH.", "Install it, or choose another --backend.")
        try:
            done = subprocess.run(
                [self.path, *arguments], input=os.fsencode(text), capture_output=True, env=self._environ, timeout=120
            )
        except subprocess.TimeoutExpired:
            raise AgentError(f"`{shown}` did not end.", "Try again, or choose another --backend.") from None
        if check and done.returncode:
            said = one_line(done.stderr.decode(errors="replace"), 300).rstrip(".") or f"exit {done.returncode}"
            raise AgentError(f"`{shown}` failed: {said}.", "Mend that, or choose another --backend.")
        return done


def _months(job: Job) -> str:
    return "*" if job.months == 1 else ",".join(map(str, job.calendar_months))


def _cron_word(word: str) -> str:
    """cron reads `%` and backslashes before the shell does. Outside quotes, both take `\\%` for a per cent sign."""
    parts = (shlex.quote(part).replace("\\\\", "\\''\\").replace("\\\\", "\\''\\") for part in word.split("%"))
    return "\\%".join(parts)


class Cron(Scheduler):
    name, program = "cron", "crontab"

    def render(self, schedule: Schedule) -> Entries:
        variables = [f"{name}={_cron_word(value)}" for name, value in schedule.environment.items()]
        lines = []
        for job in schedule.jobs:
            hours = {1: "*", 24: str(job.hour)}.get(job.every, f"*/{job.every}")
            date = f"{job.monthday or '*'} {_months(job)}"
            times = f"{','.join(map(str, job.minutes))} {hours} {date} {'*' if job.weekday is None else job.weekday}"
            command = " ".join([*variables, *map(_cron_word, schedule.command(self.home, job)), "#", self.tag])
            if len(os.fsencode(command)) > _CRON_LINE_BYTES:
                cure = "Move settings from the environment to the home's config.yaml, or use shorter paths."
                raise UsageError(f"The {job.name} job's line is too long for cron.", cure)
            lines.append(f"{times} {command}\n")
        return {"crontab": "".join(lines)}

    def _table(self) -> list[str]:
        """A table that cannot be read must not be taken for an empty one, which would then replace it."""
        done = self._call("-l", check=False)
        if done.returncode == 1 and re.search(rb"(?i)\A\s*\Z|no crontab|no such file", done.stderr):
            return []
        text = os.fsdecode((self._call("-l") if done.returncode else done).stdout)
        return [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []

    def _is_ours(self, line: str) -> bool:
        return line.rstrip().endswith(f"# {self.tag}")

    def installed(self) -> Entries:
        ours = "".join(filter(self._is_ours, self._table()))
        return {"crontab": ours} if ours else {}

    def replace(self, entries: Entries) -> None:
        others = (line for line in self._table() if not self._is_ours(line))
        self._call("-", text="".join([*others, *entries.values()]))

    def foreign_entries(self) -> list[str]:
        by_hand = re.compile(r"\s*[\d*@](?!.*# contemplative-agent-\w{10}\s*$).*contemplative[-_]agent")
        return [f"line {number} of the crontab" for number, line in enumerate(self._table(), 1) if by_hand.match(line)]


class _FileScheduler(Scheduler):
    @property
    @abstractmethod
    def folder(self) -> Path: ...

    def installed(self) -> Entries:
        return {str(path): os.fsdecode(path.read_bytes()) for path in sorted(self.folder.glob(f"{self.tag}-*.*"))}

    def _write(self, entries: Entries) -> None:
        for path in self.installed().keys() - entries.keys():
            Path(path).unlink()
        for path, text in entries.items():
            write_atomic(Path(path), os.fsencode(text))
            Path(path).chmod(0o644)


def _unit_word(word: str) -> str:
    word = word.replace("%", "%%")
    return word if re.fullmatch(r"[\w./:=,-]+", word, re.ASCII) else '"' + re.sub(r'(["\\])', r"\\\1", word) + '"'


class Systemd(_FileScheduler):
    name, program = "systemd", "systemctl"
    advice = "User timers stop when you log out, unless you run `loginctl enable-linger` once."

    @property
    def folder(self) -> Path:
        return Path(self._environ.get("XDG_CONFIG_HOME") or self._user / ".config") / "systemd" / "user"

    def usable(self) -> bool:
        return super().usable() and not self._call("--user", "show-environment", check=False).returncode

    def render(self, schedule: Schedule) -> Entries:
        variables = "".join(f"Environment={_unit_word(f'{k}={v}')}\n" for k, v in schedule.environment.items())
        launcher = ["/usr/bin/env"] if re.search(r"[$'\"\\]", schedule.program) else []  # systemd refuses these there
        entries = {}
        for job in schedule.jobs:
            words = (_unit_word(word.replace("$", "$$")) for word in (*launcher, *schedule.command(self.home, job)))
            unit, head = self.folder / f"{self.tag}-{job.name}", f"[Unit]\nDescription=contemplative-agent {job.name}\n"
            entries[f"{unit}.service"] = f"{head}\n[Service]\nType=oneshot\n{variables}ExecStart={' '.join(words)}\n"
            entries[f"{unit}.timer"] = (
                f"{head}\n[Timer]\nOnCalendar={self._calendar(job)}\nPersistent={str(job.name != CATCH_UP).lower()}\n"
                "\n[Install]\nWantedBy=timers.target\n"
            )
        return entries

    def _calendar(self, job: Job) -> str:
        hours, minutes = (",".join(f"{number:02}" for number in numbers) for numbers in (job.hours, job.minutes))
        day = "" if job.weekday is None else f"{WEEKDAYS[job.weekday]} "
        return f"{day}*-{_months(job)}-{job.monthday or '*'} {'*' if job.every == 1 else hours}:{minutes}:00"

    def _timers(self, entries: Entries) -> list[str]:
        return [Path(path).name for path in entries if path.endswith(".timer")]

    def replace(self, entries: Entries) -> None:
        if entries:
            self._call("--user", "daemon-reload")  # fails, before anything is written, if there is no user manager
        if old := self._timers(self.installed()):
            self._call("--user", "disable", "--now", *old, check=False)
        self._write(entries)
        self._call("--user", "daemon-reload", check=bool(entries))
        if entries:
            self._call("--user", "enable", "--now", *self._timers(entries))

    def is_active(self) -> bool:
        timers = self._timers(self.installed())
        return not any(self._call("--user", "is-active", timer, check=False).returncode for timer in timers)


class Launchd(_FileScheduler):
    name, program = "launchd", "launchctl"
    advice = "launchd runs these jobs while you are logged in."

    @property
    def folder(self) -> Path:
        return self._user / "Library" / "LaunchAgents"

    def render(self, schedule: Schedule) -> Entries:
        entries = {}
        for job in schedule.jobs:
            day = {key: n for key, n in (("Weekday", job.weekday), ("Day", job.monthday)) if n is not None}
            days = [day] if job.months == 1 else [day | {"Month": month} for month in job.calendar_months]
            hours = [{}] if job.every == 1 else [{"Hour": hour} for hour in job.hours]
            plist = {
                "Label": f"{self.tag}-{job.name}",
                "ProgramArguments": schedule.command(self.home, job),
                "EnvironmentVariables": dict(schedule.environment),
                "StartCalendarInterval": [d | h | {"Minute": m} for d in days for h in hours for m in job.minutes],
            }
            entries[str(self.folder / f"{plist['Label']}.plist")] = plistlib.dumps(plist).decode()
        return entries

    def _services(self) -> list[str]:
        return [f"gui/{os.getuid()}/{Path(path).stem}" for path in self.installed()]

    def replace(self, entries: Entries) -> None:
        for service in self._services():
            self._call("bootout", service, check=False)  # fails if it is not loaded
        self._write(entries)
        for path in entries:
            self._bootstrap(path)

    def _bootstrap(self, path: str) -> None:
        """`bootout` returns before the service is gone, and until then `bootstrap` fails with error 5."""
        arguments = ("bootstrap", f"gui/{os.getuid()}", path)
        for pause in _UNLOADING_PAUSES:
            if not (code := self._call(*arguments, check=False).returncode):
                return
            if code != _STILL_LOADED:
                break
            time.sleep(pause)
        self._call(*arguments)

    def is_active(self) -> bool:
        return not any(self._call("print", service, check=False).returncode for service in self._services())

    def foreign_entries(self) -> list[str]:
        others = (
            path for path in self.folder.glob("*.plist") if not re.match(r"contemplative-agent-\w{10}-", path.name)
        )
        return [str(path) for path in others if os.access(path, os.R_OK) and b"contemplative" in path.read_bytes()]


def schedulers(home: Home, environ: Mapping[str, str]) -> dict[str, Scheduler]:
    """By name, the one that suits this system best first."""
    kinds = (Launchd, Cron, Systemd) if sys.platform == "darwin" else (Systemd, Cron, Launchd)
    return {kind.name: kind(home, environ) for kind in kinds}
