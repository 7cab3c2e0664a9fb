"""A session: cycles of settle, send, reply, read, follow and post, until the time is up."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from contemplative_agent.home.binding import permitted
from contemplative_agent.home.clock import MINUTE
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import BreakerOpen
from contemplative_agent.llm.mind import Mind
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.social.account_health import AccountHealth
from contemplative_agent.social.checks import Screen
from contemplative_agent.social.counts import SessionCounts
from contemplative_agent.social.drafting import Autonomy, Drafting
from contemplative_agent.social.feed import FeedStep, tend_follows, write_own_post
from contemplative_agent.social.outbox import Outbox
from contemplative_agent.social.outcomes import OutcomeReader
from contemplative_agent.social.pacing import ACCOUNT_CREATED_AT, Pacing
from contemplative_agent.social.platform import Account, Halt, Platform, PlatformError, Suspended
from contemplative_agent.social.replies import answer_notices
from contemplative_agent.social.review import Reviewer
from contemplative_agent.social.sender import Sender, Solver
from contemplative_agent.social.stop import Stop, Stopped
from contemplative_agent.social.writing import Writer
from contemplative_agent.values.documents import Values

_PAUSE = MINUTE
_LONGEST_PAUSE = 10 * MINUTE
_UNPACED_PAUSE = 2.0  # an idle loop must still not spin


@dataclass(frozen=True)
class Plan:
    minutes: float = 60
    autonomy: Autonomy = "approve"
    once: bool = False
    pacing: bool = True


@dataclass(frozen=True)
class SessionReport:
    cycles: int
    done: dict[str, int]
    skips: dict[str, int]
    faults: dict[str, int]
    stopped: bool
    problem: AgentError | None
    queued: int = 0
    """Cleared to be sent, and left for a later run."""


@dataclass
class Session:
    workspace: Workspace
    mind: Mind
    platform: Platform
    solve: Solver
    values: Callable[[], Values]
    """Called for each cycle, so that an approval or an edit takes effect in a running session."""
    secrets: Secrets
    plan: Plan
    reviewer: Reviewer | None = None
    stop: Stop = field(default_factory=Stop)
    rng: Random = field(default_factory=Random)

    def __post_init__(self) -> None:
        self._health = AccountHealth(self.workspace)
        self._counts = SessionCounts(self.workspace)
        self._screen = Screen(self.workspace, self.secrets, self.mind.prompts)
        self._cycles = 0

    def run(self) -> SessionReport:
        """Raises if the session cannot start. What goes wrong later is in the report."""
        with exclusive(self.workspace.home, "run"):
            permitted(self.workspace, self.platform.origin)  # outside the try: a refused home keeps its last session
            try:
                account = self._check()
            except AgentError as error:
                self.workspace.calls.record("fault", "session", error.reason)
                self._counts.save(error)
                raise
            log, plan, counts = EpisodeLog(self.workspace), self.plan, self._counts
            start = {"event": "start", "duration_minutes": plan.minutes, "autonomy": plan.autonomy}
            log.append("session", start | {"llm_model": self.mind.model.backend.name})
            stopped = False
            halt: AgentError | None = None
            try:
                self._loop(account)
                if not counts.outage:
                    OutcomeReader(self.workspace, self.platform, account, counts).read()
            except Stopped:
                stopped = True
            except Suspended as suspension:
                halt = self._health.suspend(suspension)
            except AgentError as error:
                halt = error
            if halt:
                counts.faults[halt.reason] += 1
                self.workspace.calls.record("fault", "session", halt.reason)
            totals = {"done": dict(+counts.done), "skips": dict(counts.skips), "faults": dict(counts.faults)}
            log.append("session", {"event": "end", "stopped": stopped, **totals})
            problem = halt or counts.problem()
            self._counts.save(problem)
            queued = len(Outbox(self.workspace).in_state("ready"))
            return SessionReport(self._cycles, **totals, stopped=stopped, problem=problem, queued=queued)

    def _check(self) -> Account:
        """The model server, both models, the values and the key, before anything is done."""
        self.mind.check()
        if not (values := self.values()).core:
            raise UsageError(f"{self.workspace.home.root} holds no values.", "Run `contemplative-agent init`.")
        Writer(self.workspace, self.mind, values, self._screen).check_fit()
        if (obstacle := self._health.obstacle()) and obstacle.reason == "suspended":
            raise obstacle
        try:
            account = self.platform.account()
        except Suspended as suspension:
            raise self._health.suspend(suspension) from suspension
        self.workspace.db.put("origin", self.platform.origin)
        if not account.claimed:
            cure = "Open the claim link, which `contemplative-agent status` shows."
            raise Halt("Nobody has claimed this agent yet, so it may not write.", cure, reason="unclaimed")
        ACCOUNT_CREATED_AT.put(self.workspace.db, account.created_at)
        return account

    def _loop(self, account: Account) -> None:
        clock, plan = self.workspace.clock, self.plan
        deadline = clock.now() + plan.minutes * MINUTE
        pacing = Pacing(self.workspace, self.rng, waits=plan.pacing)
        sender = Sender(
            self.workspace,
            self.platform,
            account,
            self.solve,
            self._screen,
            pacing,
            self._counts,
            self.stop,
            deadline,
        )
        pause = _PAUSE
        while True:
            work = self._counts.done.total()
            self._cycle(sender)
            # Cycles come further apart while there is nothing to do or something is down.
            busy = self._counts.done.total() > work and not self._counts.outage
            pause = _PAUSE if busy else min(2 * pause, _LONGEST_PAUSE)
            wait = pause if plan.pacing else _UNPACED_PAUSE
            left = deadline - clock.now()
            if plan.once or left <= 0:
                return
            if wait >= left:
                self.workspace.say(f"Ending {left:.0f} s early: the next cycle would be due in {wait:.0f} s")
                return
            if plan.pacing:
                self.workspace.say(f"Next cycle in {wait / MINUTE:.0f} min")
            clock.sleep(wait)

    def _cycle(self, sender: Sender) -> None:
        """A fault in one step does not cancel the others."""
        self._cycles += 1
        self._counts.outage = None
        sender.pacing.new_cycle()
        writer = Writer(self.workspace, self.mind, self.values(), self._screen)
        drafting = Drafting(self.workspace, self.mind, writer, sender, self.plan.autonomy, self.reviewer)
        for entry in drafting.outbox.expire():
            self._counts.skip("inbox", "expired", entry.id)
        steps: dict[str, Callable[[], None]] = {
            "settle": sender.settle,
            "send": drafting.send_ready,
            "write": drafting.resume,
            "replies": lambda: answer_notices(drafting),
            "feed": FeedStep(drafting).run,
            "follow": lambda: tend_follows(drafting),
            "own_post": lambda: write_own_post(drafting, self.rng),
        }
        for name, step in steps.items():
            try:
                step()
            except Halt:
                raise
            except (PlatformError, BreakerOpen) as error:
                self._counts.could_not(name, error)
        self._health.check()
