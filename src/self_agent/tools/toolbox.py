"""Running a round of calls: safe ones side by side, the others one at a time and in order."""

import shlex
import sqlite3
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.structured import suggest
from contemplative_agent.home.text import one_line
from contemplative_agent.llm.chat import ToolCall
from self_agent.mentions import mentioned
from self_agent.screen import ChatScreen
from self_agent.tools.base import CommandFailed, Tool, ToolAction, ToolEnvironment, ToolError, clip
from self_agent.tools.edits import EditJournal
from self_agent.tools.permissions import Policy
from self_agent.tools.search import files_under
from self_agent.tools.shell import MAX_SECONDS

MAX_CALLS = 32
_OVERVIEW = 30
_FAULTS = (AgentError, OSError, ValueError, RuntimeError, sqlite3.Error)
_Status = Literal["done", "needless", "failed", "refused", "redirected"]


@dataclass(frozen=True)
class ToolResult:
    call: ToolCall
    subject: str
    text: str
    status: _Status
    """A call is redirected when the user says what to do in its place."""
    outside: bool = False
    ran: bool = False
    code: int | None = None
    """The exit code of a command that failed."""

    @property
    def ok(self) -> bool:
        return self.status in ("done", "needless")


class Toolbox:
    def __init__(
        self, tools: Sequence[Tool], place: ToolEnvironment, policy: Policy, screen: ChatScreen, edits: EditJournal
    ) -> None:
        self._tools = {tool.spec.name: tool for tool in tools}
        self.place, self._policy, self._screen, self.edits = place, policy, screen, edits
        self.specs = [tool.spec for tool in tools if not policy.denial(tool.spec.name, ())]

    def run(self, calls: Sequence[ToolCall], record: Callable[[ToolResult], object]) -> list[ToolResult]:
        self.place.stop.clear()
        done = []
        with closing(self._results(calls)) as results:
            for result in results:
                record(result)
                self._screen.result(result.text, ok=result.ok)
                done.append(result)
        return done

    def command(self, line: str, *, permitted: bool = False, shown: bool = True) -> ToolResult:
        """A command that is not the model's call. One that the user gave is `permitted`, though deny rules hold."""
        self.place.stop.clear()
        call = ToolCall("", "bash", {"command": line, "timeout": MAX_SECONDS})
        if isinstance(action := self._prepare(call), ToolAction) and permitted:
            action = replace(action, asks="")
        result = self._confirmed(call, action)
        if shown:
            self._screen.result(result.text, ok=result.ok)
        return result

    def allows(self, line: str) -> bool:
        return self._policy.allows("bash", ToolAction(line, str))

    def overview(self) -> str:
        """The first files of the working folder, since a small model would rather guess a name than look."""
        names: list[str] = []
        if not self._policy.denial("glob", ()):
            with suppress(ToolError):
                names += islice(files_under(self.place, self.place.cwd, "*"), _OVERVIEW + 1)
        listed = [one_line(name, 100) for name in names[:_OVERVIEW]]
        return self.place.for_the_model(", ".join([*listed, "and more"] if len(names) > _OVERVIEW else listed))

    def attach(self, said: str) -> list[ToolResult]:
        """What `@path` names, read as the model would read it: under the same rules, and counted as read."""
        self.place.stop.clear()
        found = []
        for path in mentioned(said, self.place, self._screen.notice):
            listing = ToolCall("", "glob", {"pattern": "*", "path": path})
            call = listing if self.place.given(path).is_dir() else ToolCall("", "read", {"path": path})
            if (result := self._confirmed(call, self._prepare(call))).ok:
                found.append(result)
            else:
                self._screen.result(result.text, ok=False)
        return found

    def _results(self, calls: Sequence[ToolCall]) -> Generator[ToolResult, None, None]:
        """A call is prepared only once the calls before it have run, so that its diff and its checks are true."""
        batch: list[tuple[ToolCall, ToolAction | ToolResult]] = []
        for call in calls[:MAX_CALLS]:
            if not (parallel := call.name in self._tools and self._tools[call.name].parallel):
                yield from self._together(batch)
                batch = []
            action = self._prepare(call)
            if parallel and (isinstance(action, ToolResult) or not action.asks):
                # A read builds on the last one of its file: on its encoding, and on how far it got.
                if any(c.name == call.name == "read" and a.subject == action.subject for c, a in batch):
                    yield from self._together(batch)
                    batch = []
                batch.append((call, action))
                continue
            yield from self._together(batch)
            batch = []
            yield self._confirmed(call, action)
        yield from self._together(batch)
        for call in calls[MAX_CALLS:]:
            yield ToolResult(call, "", f"Error: at most {MAX_CALLS} calls at once.", "refused")

    def _prepare(self, call: ToolCall) -> ToolAction | ToolResult:
        try:
            if call.name not in self._tools:
                raise ToolError(f"There is no tool {call.name}.", suggest(call.name, self._tools))
            if call.arguments is None:
                raise ToolError("The arguments were not a JSON object, or were cut off.", "Send the call again.")
            action = self._tools[call.name].prepare(call.arguments)
        except _FAULTS as error:
            return ToolResult(call, str(next(iter((call.arguments or {}).values()), "")), f"Error: {error}", "failed")
        if rule := self._policy.denies(call.name, action):
            return ToolResult(call, action.subject, f"Denied by the rule {rule}. Do not try another way.", "refused")
        return action

    def _together(self, batch: Sequence[tuple[ToolCall, ToolAction | ToolResult]]) -> Iterator[ToolResult]:
        with ThreadPoolExecutor(8) as pool:
            try:
                jobs = [pool.submit(self._run, c, a) if isinstance(a, ToolAction) else None for c, a in batch]
                for (call, action), job in zip(batch, jobs, strict=True):
                    if job is None or isinstance(action, ToolResult):
                        yield self._confirmed(call, action)
                        continue
                    self._screen.call(call.name, f"{action.subject} {action.detail}")
                    with self._screen.waiting("Running"):
                        result = job.result()
                    yield result
            except BaseException:
                self.place.stop.set()  # Ctrl-C reaches only this thread
                raise

    def _confirmed(self, call: ToolCall, action: ToolAction | ToolResult) -> ToolResult:
        if isinstance(action, ToolResult):
            self._screen.call(call.name, action.subject)
            return action
        self._screen.call(call.name, f"{action.subject} {action.detail}", action.diff, whole=bool(action.asks))
        if refusal := self._refusal(call, action):
            return refusal
        with self._screen.waiting("Running"):
            return self._run(call, action)

    def _refusal(self, call: ToolCall, action: ToolAction) -> ToolResult | None:
        if not action.asks or self._policy.allows(call.name, action):
            return None
        rules = self._policy.rules_for(call.name, action)
        if not self._screen.can_ask:
            flags = " ".join(f"--allow {shlex.quote(rule)}" for rule in rules)
            self._screen.notice(f"There is no terminal to confirm on. Permit this with {flags}, or in config.toml.")
            text = "Not run: it needs confirmation, and there is no terminal to ask on."
            return ToolResult(call, action.subject, text, "refused")
        answer = self._screen.confirm(action.asks, rules)
        if answer.lower() in ("a", "always"):
            try:
                self._policy.remember(*rules)
            except _FAULTS as error:
                self._screen.notice(f"Allowed for this conversation only. {error}")
        elif answer.lower() in ("", "n", "no"):
            return ToolResult(call, action.subject, "Not run: the user declined.", "refused")
        elif answer.lower() not in ("y", "yes"):
            return ToolResult(call, action.subject, f"Not run. The user says: {answer}", "redirected")
        return None

    def _run(self, call: ToolCall, action: ToolAction) -> ToolResult:
        status: _Status = "needless" if action.needless else "done"
        code, outside = None, self._tools[call.name].outside
        try:
            if action.asks and (call.name in ("bash", "git") or "__" in call.name):
                self.edits.ran(action.subject if call.name == "bash" else f"{call.name} {action.subject}")
            text = action.run()
        except _FAULTS as error:
            text, status = f"Error: {error}", "failed"
            code = error.code if isinstance(error, CommandFailed) else None
        text = clip(self.place.for_the_model(text), self.place.limit)
        return ToolResult(call, action.subject, text or "(no output)", status, outside, ran=True, code=code)
