"""The loop of `agent`: rounds until the model gives a verdict that the facts bear out."""

import re
from dataclasses import dataclass, field

from contemplative_agent.home.text import count, one_line
from self_agent.checks import Checks
from self_agent.conversation import Conversation, RepeatCounter, Round
from self_agent.tools.base import clip
from self_agent.tools.notes import todo_list
from self_agent.tools.toolbox import ToolResult

MAX_FALSE_CLAIMS = 3
COMPLETE, FAILED = "[GOAL_COMPLETE]", "[GOAL_FAILED]"
_MARKER = r"[*`]*\[GOAL_(?:COMPLETE|FAILED)\][*`]*"
_QUOTED_OUTPUT = 1500


@dataclass
class GoalOutcome:
    complete: bool = False
    answer: str = ""
    stopped: str = ""
    """Why the program ended the run, if the model did not."""
    rounds: int = 0
    changed: list[str] = field(default_factory=list)
    not_done: int = 0
    """Calls that were refused or failed."""
    false_claims: int = 0
    """How often the model claimed success while a check failed."""
    passed: list[str] = field(default_factory=list)
    """The checks that passed after the last change."""

    @property
    def marker(self) -> str:
        return COMPLETE if self.complete else FAILED

    @property
    def account(self) -> str:
        """What really happened, whatever the model says."""
        facts = [
            count(self.rounds, "round"),
            f"wrote {', '.join(self.changed)}" if self.changed else "no write or edit",
        ]
        if self.not_done:
            facts.append(f"{count(self.not_done, 'call')} refused or failed")
        if self.complete:
            facts.append(f"passed {', '.join(self.passed)}" if self.passed else "no test confirms it")
        return f"{'; '.join(facts)}."


class Pursuit:
    """Fills in `outcome` as it goes, so that it is true even after a fault."""

    def __init__(self, conversation: Conversation, outcome: GoalOutcome, max_rounds: int) -> None:
        self._conversation, self._outcome, self._max_rounds = conversation, outcome, max_rounds
        self._checks = Checks(conversation.transcript, conversation.toolbox)
        self._unchecked: set[str] = set()
        self._unchanged: set[str] = set()
        self._asked_to_verify = self._acted = self._botched = False

    def run(self) -> None:
        conversation, outcome, screen = self._conversation, self._outcome, self._conversation.screen
        repeats = RepeatCounter()
        rounds: list[Round] = []
        while outcome.rounds < self._max_rounds:
            outcome.rounds += 1
            rounds.append(done := conversation.round(hide=_MARKER))
            for result in done.results:
                self._add(result)
            if done.botched:
                self._botched = True
                outcome.not_done += 1
            talk = not (done.results or done.botched)
            if talk:
                outcome.answer = re.sub(_MARKER, "", done.text).strip() or outcome.answer
            if (said := verdict(done.text) if talk else None) is not None:
                if not said or self._judge_claim():
                    break
                continue
            if talk:
                screen.aside(re.sub(_MARKER, "", done.text))
            if repeats.add(done) >= RepeatCounter.STOP:
                outcome.stopped = "It was going in circles."
                break
            if repeats.stale == RepeatCounter.WARN:
                screen.notice("It is going in circles, and is told so.")
                conversation.nudge("circles")
            if talk or repeats.stale == RepeatCounter.WARN:
                conversation.nudge("go-on")
        else:
            outcome.stopped = f"It reached the limit of {self._max_rounds} rounds."
        conversation.settle(rounds)

    def _add(self, result: ToolResult) -> None:
        outcome, name = self._outcome, result.call.name
        self._checks.add(result)
        self._botched = False
        if not result.ok:
            outcome.not_done += 1
        if name not in ("write", "edit"):
            if result.ok and result.outside:
                self._unchecked.clear()
                self._acted = self._acted or name not in ("read", "grep", "glob", "git", "skill")
        elif result.status == "done":
            outcome.changed = list(dict.fromkeys([*outcome.changed, result.subject]))
            self._unchecked.add(result.subject)
            self._unchanged.clear()
        elif result.status in ("failed", "refused"):
            self._unchanged.add(str((result.call.arguments or {}).get("path", "a file")))

    def _judge_claim(self) -> bool:
        """Whether the run is over. If not, the model has been told what is amiss."""
        conversation, outcome = self._conversation, self._outcome
        if failed := self._checks.failure(changed=bool(outcome.changed or self._acted)):
            outcome.false_claims += 1
            outcome.answer, why = "", f"It claims success, but `{one_line(failed.command, 200)}` fails."
            if outcome.false_claims >= MAX_FALSE_CLAIMS or outcome.rounds == self._max_rounds:
                outcome.stopped = why
                return True
            conversation.screen.notice(why)
            output = clip(failed.output, _QUOTED_OUTPUT)
            conversation.nudge("check-fails", outside=True, command=failed.command, output=output)
            return False
        doubts = {
            "changed": "" if self._checks.passed else ", ".join(sorted(self._unchecked)),
            "unchanged": "" if self._checks.passed and outcome.changed else ", ".join(sorted(self._unchanged)),
            "todos": todo_list(conversation.transcript, only_open=True),
        }
        if any(doubts.values()) and not self._asked_to_verify and outcome.rounds < self._max_rounds - 1:
            self._asked_to_verify = True
            conversation.screen.notice("Verifying.")
            conversation.nudge("verify", outside=False, **doubts)
            return False
        if self._botched:
            outcome.answer, outcome.stopped = "", "It claims success, but its last call was text, and was never made."
        elif self._unchanged and not outcome.changed and not self._acted:
            outcome.answer = ""
            outcome.stopped = f"It claims success, but its change to {doubts['unchanged']} was never made."
        else:
            outcome.complete, outcome.passed = True, self._checks.passed
        return True


def verdict(text: str) -> bool | None:
    """A marker counts at the start or end of a line. Within a sentence, or beside the other, it is only mentioned."""
    for line in reversed(text.splitlines()):
        if (COMPLETE in line) != (FAILED in line) and re.search(rf"^\W*{_MARKER}|{_MARKER}\W*$", line):
            return COMPLETE in line
    return None
