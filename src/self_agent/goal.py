"""Agent mode: plan, execute and verify, until a verdict or the last round."""

import re
from dataclasses import dataclass, field

from contemplative_agent.home.text import count
from self_agent.conversation import Circles, Conversation, Round
from self_agent.tools.files import UNCHANGED
from self_agent.tools.notes import todo_list
from self_agent.tools.toolbox import REDIRECTED

MAX_ROUNDS = 20
REFLECT_FROM_ROUNDS = 3
COMPLETE, FAILED = "[GOAL_COMPLETE]", "[GOAL_FAILED]"
_MARKER = r"[*`]*\[GOAL_(?:COMPLETE|FAILED)\][*`]*"


@dataclass
class Outcome:
    complete: bool = False
    answer: str = ""
    stopped: str = ""
    """Why the program ended the run, if the model did not."""
    rounds: int = 0
    changed: list[str] = field(default_factory=list)
    not_done: int = 0
    """Calls that were refused or failed."""

    @property
    def marker(self) -> str:
        return COMPLETE if self.complete else FAILED

    @property
    def account(self) -> str:
        """What really happened, whatever the model says."""
        files = f"wrote {', '.join(self.changed)}" if self.changed else "no write or edit"
        faults = f"; {count(self.not_done, 'call')} refused or failed" if self.not_done else ""
        return f"{count(self.rounds, 'round')}; {files}{faults}."


def verdict(text: str) -> bool | None:
    """A marker counts at the start or end of a line. Within a sentence, or beside the other, it is only mentioned."""
    for line in reversed(text.splitlines()):
        if (COMPLETE in line) != (FAILED in line) and re.search(rf"^\W*{_MARKER}|{_MARKER}\W*$", line):
            return COMPLETE in line
    return None


def pursue(conversation: Conversation, outcome: Outcome) -> None:
    """Fills in `outcome` as it goes, so that it is true even after a fault."""
    circles, screen = Circles(), conversation.screen
    rounds: list[Round] = []
    unchecked: set[str] = set()
    unchanged: set[str] = set()
    asked_to_verify = acted = False
    while outcome.rounds < MAX_ROUNDS:
        outcome.rounds += 1
        rounds.append(done := conversation.round(hide=_MARKER))
        outcome.answer = re.sub(_MARKER, "", done.text).strip() or outcome.answer
        for result in done.results:
            outcome.not_done += not result.ok
            if result.call.name in ("write", "edit") and result.ok:
                if result.text.endswith(UNCHANGED):
                    continue
                outcome.changed = list(dict.fromkeys([*outcome.changed, result.subject]))
                unchecked.add(result.subject)
                unchanged.clear()
            elif result.call.name in ("write", "edit") and not result.text.startswith(REDIRECTED):
                unchanged.add(str((result.call.arguments or {}).get("path", "a file")))
            elif result.ok and result.outside:
                unchecked.clear()
                acted = acted or result.call.name not in ("read", "grep", "glob", "git")
        said = None if done.results else verdict(done.text)
        doubts = {
            "changed": ", ".join(sorted(unchecked)),
            "unchanged": ", ".join(sorted(unchanged)),
            "todos": todo_list(conversation.transcript, only_open=True),
        }
        if said and any(doubts.values()) and not asked_to_verify and outcome.rounds < MAX_ROUNDS - 1:
            asked_to_verify = True
            screen.notice("Verifying.")
            conversation.nudge("verify", **doubts)
            continue
        if said and unchanged and not outcome.changed and not acted:
            outcome.stopped = f"It claims success, but its change to {doubts['unchanged']} was never made."
            break
        if said is not None:
            outcome.complete = said
            break
        if not screen.drawn and done.text:
            screen.notice(re.sub(_MARKER, "", done.text))
        if circles.add(done) >= Circles.STOP:
            outcome.stopped = "It was going in circles."
            break
        if circles.stale == Circles.WARN:
            screen.notice("It is going in circles, and is told so.")
            conversation.nudge("circles")
        if not done.results or circles.stale == Circles.WARN:
            conversation.nudge("go-on")
    else:
        outcome.stopped = f"It reached the limit of {MAX_ROUNDS} rounds."
    conversation.settle(rounds)
