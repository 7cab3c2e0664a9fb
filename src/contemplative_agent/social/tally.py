"""What a session did, what it chose not to do and what went wrong, each counted apart."""

from collections import Counter

from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.workspace import Workspace


class Tally:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.done: Counter[str] = Counter()
        self.skips: Counter[str] = Counter()
        self.faults: Counter[str] = Counter()
        self.outage: AgentError | None = None
        """A part of the present cycle that could not be carried out."""
        self.loss: AgentError | None = None
        """The latest fault that cost a draft or kept one from going out."""
        self.misjudgment: AgentError | None = None
        self._skipped: set[tuple[str, str, str]] = set()

    def did(self, what: str, target: str = "", **details: object) -> None:
        self.done[what] += 1
        self._workspace.calls.record("decision", what, "done", target=target, **details)

    def skip(self, step: str, reason: str, target: str = "") -> None:
        """Counted once a session, however many cycles meet it."""
        if (step, reason, target) not in self._skipped:
            self._skipped.add((step, reason, target))
            self.skips[reason] += 1
            self._workspace.calls.record("decision", step, reason, target=target)

    def fault(self, step: str, error: AgentError, target: str = "") -> None:
        self.faults[error.reason] += 1
        self._workspace.calls.record("fault", step, error.reason, target=target)
        self._workspace.say(f"Fault in {step} ({error.reason}): {error}")

    def could_not(self, step: str, error: AgentError, target: str = "") -> None:
        self.fault(step, error, target)
        self.outage = error

    def lost(self, step: str, error: AgentError, target: str = "") -> None:
        self.fault(step, error, target)
        self.loss = error

    def problem(self) -> AgentError | None:
        """Why the session did not do its job: it ended in an outage, or all that it tried came to nothing."""
        achieved = sum(self.done[what] for what in ("comment", "reply", "post", "held"))
        unjudged = None if self.done["judged"] else self.misjudgment
        return self.outage or (None if achieved else self.loss or unjudged)
