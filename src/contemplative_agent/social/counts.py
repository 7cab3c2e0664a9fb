"""What a session did, what it chose not to do and what went wrong, each counted apart."""

from collections import Counter
from dataclasses import dataclass, field

from contemplative_agent.home.database import State
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.outbox import Entry


@dataclass(frozen=True)
class LastSession:
    at: float
    done: dict[str, int] = field(default_factory=dict)
    faults: dict[str, int] = field(default_factory=dict)
    problem: str | None = None
    idle: tuple[float, int] | None = None
    """Since when, and in how many sessions in a row, no text was published or put in the inbox."""
    reason: str = ""
    """The code of the problem."""


LAST_SESSION: State[LastSession | None] = State("last_session", LastSession, None)


class SessionCounts:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.done: Counter[str] = Counter()
        self.skips: Counter[str] = Counter()
        self.faults: Counter[str] = Counter()
        self.outage: AgentError | None = None
        """A part of the present cycle that could not be carried out."""
        self.misjudgment: AgentError | None = None
        self.unfit_model: AgentError | None = None
        """Once it is set, nothing more is drafted."""
        self.drafts_passed = 0
        self._delivered: set[str] = set()
        self._losses: dict[str, AgentError] = {}
        self._skipped: set[tuple[str, str, str]] = set()

    def did(self, what: str, target: str = "", **details: object) -> None:
        self.done[what] += 1
        self._workspace.calls.record("decision", what, "done", target=target, **details)

    def delivered(self, entry: Entry) -> None:
        """It was published, or is in the inbox."""
        if entry.is_text:
            self._delivered.add(entry.action.kind)

    def skip(self, step: str, reason: str, target: str = "", *, say: str = "") -> None:
        """Counted and said once a session, however many cycles meet it."""
        if (step, reason, target) not in self._skipped:
            self._skipped.add((step, reason, target))
            self.skips[reason] += 1
            self._workspace.calls.record("decision", step, reason, target=target)
            if say:
                self._workspace.say(say)

    def fault(self, step: str, error: AgentError, target: str = "") -> None:
        self.faults[error.reason] += 1
        self._workspace.calls.record("fault", step, error.reason, target=target)
        self._workspace.say(f"Fault in {step} ({error.reason}): {error}")

    def could_not(self, step: str, error: AgentError, target: str = "") -> None:
        self.fault(step, error, target)
        self.outage = error

    def lost(self, step: str, error: AgentError, entry: Entry) -> None:
        """A fault that cost a draft or kept one from going out."""
        self.fault(step, error, entry.id)
        self._losses[entry.action.kind] = error

    def problem(self) -> AgentError | None:
        """Why the session did not do its job: it ended in an outage, or what it tried came to nothing.
        An own post does not make up for the loss of every comment and reply."""
        if fault := self.outage or self.unfit_model:
            return fault
        if self._delivered & {"comment", "reply"}:
            return None
        if fault := self._losses.get("comment") or self._losses.get("reply"):
            return fault
        if self._delivered:
            return None
        if self._losses:
            return next(iter(self._losses.values()))
        return None if self.done["judged"] else self.misjudgment

    def save(self, problem: AgentError | None) -> None:
        """Keep the result for `status`."""
        cause = str(problem) if problem else None
        now, before = self._workspace.clock.now(), LAST_SESSION.get(self._workspace.db)
        since, sessions = before.idle if before and before.idle else (now, 0)
        idle = None if self._delivered else (min(since, now), sessions + 1)
        last = LastSession(now, dict(+self.done), dict(self.faults), cause, idle, problem.reason if problem else "")
        LAST_SESSION.put(self._workspace.db, last)
