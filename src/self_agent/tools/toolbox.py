"""Running a round of calls: safe ones side by side, the others one at a time and in order."""

import re
import sqlite3
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.structured import suggest
from contemplative_agent.llm.chat import ToolCall
from self_agent.screen import ChatScreen
from self_agent.tools.base import Tool, ToolAction, ToolEnvironment, ToolError, clip
from self_agent.tools.permissions import Policy

MAX_CALLS = 32
# Only what a chat template takes for the end of a result. Other text must stay exact, or `edit` could not match it.
_TEMPLATE_TOKEN = re.compile(r"<(?=[|｜][\w▁]+[|｜]>|/?(?:tool_response|tool_call|start_of_turn|end_of_turn)>)")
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

    @property
    def ok(self) -> bool:
        return self.status in ("done", "needless")


class Toolbox:
    def __init__(
        self, tools: Sequence[Tool], place: ToolEnvironment, policy: Policy, screen: ChatScreen, keys: Collection[str]
    ) -> None:
        self._tools = {tool.spec.name: tool for tool in tools}
        self._place, self._policy, self._screen, self._keys = place, policy, screen, keys
        self.specs = [tool.spec for tool in tools if not policy.denial(tool.spec.name, ())]

    def run(self, calls: Sequence[ToolCall], record: Callable[[ToolResult], object]) -> list[ToolResult]:
        self._place.stop.clear()
        done = []
        with closing(self._results(calls)) as results:
            for result in results:
                record(result)
                self._screen.result(result.text, ok=result.ok)
                done.append(result)
        return done

    def _results(self, calls: Sequence[ToolCall]) -> Generator[ToolResult, None, None]:
        """A call is prepared only once every change before it is made, so that its diff and its checks are true."""
        batch: list[tuple[ToolCall, ToolAction | ToolResult]] = []
        for call in calls[:MAX_CALLS]:
            action = self._prepare(call)
            parallel = call.name in self._tools and self._tools[call.name].parallel
            if parallel and (isinstance(action, ToolResult) or not action.asks):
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
                self._place.stop.set()  # Ctrl-C reaches only this thread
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
        rule = self._policy.rule_for(call.name, action)
        if not self._screen.can_ask:
            self._screen.notice(
                f"There is no terminal to confirm on. To permit this, add {rule} to allow in config.toml."
            )
            text = "Not run: it needs confirmation, and there is no terminal to ask on."
            return ToolResult(call, action.subject, text, "refused")
        answer = self._screen.confirm(action.asks, rule)
        if answer.lower() in ("a", "always"):
            try:
                self._policy.remember(rule)
            except _FAULTS as error:
                self._screen.notice(f"Allowed for this conversation only. {error}")
        elif answer.lower() in ("", "n", "no"):
            return ToolResult(call, action.subject, "Not run: the user declined.", "refused")
        elif answer.lower() not in ("y", "yes"):
            return ToolResult(call, action.subject, f"Not run. The user says: {answer}", "redirected")
        return None

    def _run(self, call: ToolCall, action: ToolAction) -> ToolResult:
        status: _Status = "needless" if action.needless else "done"
        try:
            text = action.run()
        except _FAULTS as error:
            text, status = f"Error: {error}", "failed"
        for key in self._keys:
            text = text.replace(key, "[redacted]")
        text = _TEMPLATE_TOKEN.sub("‹", clip(text, self._place.limit)).encode(errors="replace").decode()
        return ToolResult(call, action.subject, text or "(no output)", status, self._tools[call.name].outside)
