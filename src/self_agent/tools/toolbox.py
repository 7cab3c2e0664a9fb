"""Running a round of calls: safe ones side by side, the others one at a time and in order."""

import re
import sqlite3
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.structured import suggest
from contemplative_agent.llm.chat import ToolCall
from self_agent.screen import Screen
from self_agent.tools.base import Action, Place, Tool, ToolError, clip
from self_agent.tools.permissions import Policy

MAX_CALLS = 32
REDIRECTED = "Not run. The user says:"
# Only what a chat template takes for the end of a result. Other text must stay exact, or `edit` could not match it.
_TEMPLATE_TOKEN = re.compile(r"<(?=[|｜][\w▁]+[|｜]>|/?(?:tool_response|tool_call|start_of_turn|end_of_turn)>)")
_FAULTS = (AgentError, OSError, ValueError, RuntimeError, sqlite3.Error)


@dataclass(frozen=True)
class Result:
    call: ToolCall
    subject: str
    text: str
    ok: bool
    outside: bool = False


class Toolbox:
    def __init__(
        self, tools: Sequence[Tool], place: Place, policy: Policy, screen: Screen, keys: Collection[str]
    ) -> None:
        self._tools = {tool.spec.name: tool for tool in tools}
        self._place, self._policy, self._screen, self._keys = place, policy, screen, keys
        self.specs = [tool.spec for tool in tools if not policy.denial(tool.spec.name, ())]

    def _prepare(self, call: ToolCall) -> Action | Result:
        try:
            if call.name not in self._tools:
                raise ToolError(f"There is no tool {call.name}.", suggest(call.name, self._tools))
            if call.arguments is None:
                raise ToolError("The arguments were not a JSON object, or were cut off.", "Send the call again.")
            action = self._tools[call.name].prepare(call.arguments)
        except _FAULTS as error:
            return Result(call, str(next(iter((call.arguments or {}).values()), "")), f"Error: {error}", False)
        if rule := self._policy.denies(call.name, action):
            return Result(call, action.subject, f"Denied by the rule {rule}. Do not try another way.", False)
        return action

    def _refusal(self, name: str, action: Action) -> str:
        if not action.asks or self._policy.allows(name, action):
            return ""
        rule = self._policy.rule_for(name, action)
        if not self._screen.can_ask:
            self._screen.notice(
                f"There is no terminal to confirm on. To permit this, add {rule} to allow in config.toml."
            )
            return "Not run: it needs confirmation, and there is no terminal to ask on."
        answer = self._screen.confirm(action.asks, rule)
        if answer.lower() in ("a", "always"):
            try:
                self._policy.remember(rule)
            except _FAULTS as error:
                self._screen.notice(f"Allowed for this conversation only. {error}")
        elif answer.lower() in ("", "n", "no"):
            return "Not run: the user declined."
        elif answer.lower() not in ("y", "yes"):
            return f"{REDIRECTED} {answer}"
        return ""

    def _run(self, call: ToolCall, action: Action) -> Result:
        try:
            text, ok = action.run(), True
        except _FAULTS as error:
            text, ok = f"Error: {error}", False
        for key in self._keys:
            text = text.replace(key, "[redacted]")
        text = _TEMPLATE_TOKEN.sub("‹", clip(text, self._place.limit)).encode(errors="replace").decode()
        return Result(call, action.subject, text or "(no output)", ok, self._tools[call.name].outside)

    def _confirmed(self, call: ToolCall, action: Action | Result) -> Result:
        if isinstance(action, Result):
            self._screen.call(call.name, action.subject)
            return action
        self._screen.call(call.name, f"{action.subject} {action.detail}", action.diff, whole=bool(action.asks))
        if refusal := self._refusal(call.name, action):
            return Result(call, action.subject, refusal, False)
        with self._screen.waiting("Running"):
            return self._run(call, action)

    def _together(self, batch: Sequence[tuple[ToolCall, Action | Result]]) -> Iterator[Result]:
        with ThreadPoolExecutor(8) as pool:
            try:
                jobs = [pool.submit(self._run, c, a) if isinstance(a, Action) else None for c, a in batch]
                for (call, action), job in zip(batch, jobs, strict=True):
                    if job is None or isinstance(action, Result):
                        yield self._confirmed(call, action)
                        continue
                    self._screen.call(call.name, f"{action.subject} {action.detail}")
                    with self._screen.waiting("Running"):
                        result = job.result()
                    yield result
            except BaseException:
                self._place.stop.set()  # Ctrl-C reaches only this thread
                raise

    def _results(self, calls: Sequence[ToolCall]) -> Generator[Result, None, None]:
        """A call is prepared only once every change before it is made, so that its diff and its checks are true."""
        batch: list[tuple[ToolCall, Action | Result]] = []
        for call in calls[:MAX_CALLS]:
            action = self._prepare(call)
            parallel = call.name in self._tools and self._tools[call.name].parallel
            if parallel and (isinstance(action, Result) or not action.asks):
                batch.append((call, action))
                continue
            yield from self._together(batch)
            batch = []
            yield self._confirmed(call, action)
        yield from self._together(batch)
        yield from (Result(call, "", f"Error: at most {MAX_CALLS} calls at once.", False) for call in calls[MAX_CALLS:])

    def run(self, calls: Sequence[ToolCall], record: Callable[[Result], object]) -> list[Result]:
        self._place.stop.clear()
        done = []
        with closing(self._results(calls)) as results:
            for result in results:
                record(result)
                self._screen.result(result.text, ok=result.ok)
                done.append(result)
        return done
