"""The checks of an `agent` run: which commands have failed and not passed since. The log keeps them for a resume."""

import re
from dataclasses import dataclass
from itertools import chain
from shutil import which

from contemplative_agent.home.files import MAX_TEXT_BYTES, decode_loosely
from self_agent.tools.base import ToolEnvironment
from self_agent.tools.commands import check_in, covers, only_looks, proves_nothing
from self_agent.tools.toolbox import Toolbox, ToolResult
from self_agent.transcript import Transcript

_NOT_STARTED = (126, 127)
_PYTEST_FOUND_NOTHING = (4, 5)

_USUAL = (
    ("Makefile", r"(?m)^test *:", "make test"),
    ("package.json", r'"test" *: *"(?!echo )', "npm test"),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
)


def checks_named_in(goal: str) -> list[str]:
    """The test commands that stand in backticks."""
    return [span for span in re.findall(r"`([^`\n]{1,500})`", goal) if check_in(span) == span]


def usual_checks(place: ToolEnvironment) -> list[str]:
    """The installed commands that would run this folder's tests, the likeliest first."""
    found = []
    for name, mark, command in _USUAL:
        if (path := place.cwd / name).is_file() and path.stat().st_size < MAX_TEXT_BYTES:
            found += [command] if re.search(mark, decode_loosely(path.read_bytes())) else []
    if any(chain(place.cwd.glob("test_*.py"), place.cwd.glob("test*/**/test_*.py"))):
        found += ["pytest -q", "python -m pytest -q", "python3 -m pytest -q"]
    return [command for command in found if which(command.split()[0], path=place.environ.get("PATH"))]


@dataclass(frozen=True)
class FailedCheck:
    command: str
    output: str = ""


class Checks:
    """Tests and linters count until they pass. Any other command that fails counts until a later one succeeds."""

    def __init__(self, transcript: Transcript, toolbox: Toolbox) -> None:
        self._transcript, self._toolbox = transcript, toolbox
        self._fresh: dict[str, ToolResult] = {}
        """The checks that have run since anything could have changed."""
        self._offered = False
        self.passed: list[str] = []

    def add(self, result: ToolResult) -> None:
        if result.call.name in ("write", "edit") and result.status == "done":
            self._fresh.clear()
        elif result.call.name == "bash" and result.ran:
            self._command(result)

    def _command(self, result: ToolResult) -> None:
        state, line = self._transcript.state, result.subject
        check, tests, failed = check_in(line), dict(state.tests), state.failed_command
        if result.code in _NOT_STARTED or ("pytest" in check and result.code in _PYTEST_FOUND_NOTHING):
            check = check if check in tests else ""
        if not (check or only_looks(line)) or ">" in line.replace("2>&1", ""):
            self._fresh.clear()
        if check and check == line.removesuffix(" 2>&1"):
            self._fresh[check] = result
            if result.ok:
                tests = {other: ok for other, ok in tests.items() if not covers(check, other)}
            tests[check] = result.ok
        elif check:  # the exit code may be another command's
            tests[check] = result.ok and tests.get(check, True)
        if not result.ok and not check and not only_looks(line):
            failed = line
        elif result.ok and (not proves_nothing(line) or line.split()[:1] == failed.split()[:1]):
            failed = ""
        if (tests, failed) != (state.tests, state.failed_command):
            self._transcript.note(tests=tests, failed_command=failed)

    def failure(self, *, changed: bool) -> FailedCheck | None:
        """Runs the user's checks; or else the tests whose result is out of date; or, after a change, the usual ones."""
        state = self._transcript.state
        self.passed = []
        for command in state.checks:
            if not (result := self._toolbox.command(command, permitted=True)).ok:
                return FailedCheck(command, result.text)
            self.passed.append(command)
        if state.checks:
            return None
        if changed and not state.tests and not self._offered and (usual := usual_checks(self._toolbox.place)):
            self._offered = True
            self.add(self._toolbox.command(next(filter(self._toolbox.allows, usual), usual[0])))
        for command in list(state.tests):
            if command in state.tests and command not in self._fresh:
                self.add(self._toolbox.command(command))
            latest = self._fresh.get(command)
            if not state.tests.get(command, True):
                return FailedCheck(command, latest.text if latest else "")
            if latest:
                self.passed.append(command)
        return FailedCheck(state.failed_command) if state.failed_command else None
