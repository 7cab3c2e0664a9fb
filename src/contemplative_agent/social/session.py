"""A session: cycles of work on a platform, until the time is up.

A cycle first finishes what earlier ones left open. Then each new action goes one way:

1. choose        replies.py and feed.py (both on choosing.py), with a score from judge.py
2. write         writing.py, with the skills that skills.py picks
3. check         checks.py for form, meaning.py for meaning
4. hold or send  drafting.py, which runs 2 and 3, holds it for a person (review.py) or passes it to sender.py
5. record        recorder.py

All the while the action is an entry in outbox.py, so a kill loses nothing. pacing.py and account_health.py say whether
there is room for it, and counts.py keeps what the session reports. steering.py and topics.py hold it to the owner's
pause and mutes. platform.py is all that is known of the platform.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from random import Random

from contemplative_agent.home.binding import ORIGIN, permitted
from contemplative_agent.home.clock import MINUTE
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.set_back import SLACK
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import BreakerOpen
from contemplative_agent.llm.budget import Prompt, fit
from contemplative_agent.llm.mind import Mind
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.social.account_health import AccountHealth
from contemplative_agent.social.checks import Screen
from contemplative_agent.social.counts import SessionCounts
from contemplative_agent.social.drafting import Autonomy, Drafting
from contemplative_agent.social.feed import FeedStep
from contemplative_agent.social.judge import JUDGED_CHARS, Judge
from contemplative_agent.social.meaning import MeaningCheck
from contemplative_agent.social.outbox import Outbox
from contemplative_agent.social.outcomes import OutcomeReader
from contemplative_agent.social.pacing import ACCOUNT_CREATED_AT, Capacity, Pacing, follow_clock
from contemplative_agent.social.platform import Account, Halt, Platform, PlatformError, Suspended, limits_of
from contemplative_agent.social.recorder import Recorder
from contemplative_agent.social.replies import ReplyStep
from contemplative_agent.social.restore_guard import guard_if_restored
from contemplative_agent.social.review import Reviewer
from contemplative_agent.social.sender import Sender, Solver
from contemplative_agent.social.skills import SkillChooser
from contemplative_agent.social.steering import Paused, check_not_paused, pause_notice
from contemplative_agent.social.stop import Stop, Stopped
from contemplative_agent.social.topics import Topics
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
        self._cycles = 0

    def run(self) -> SessionReport:
        """Raises if the session cannot start. What goes wrong later is in the report."""
        with exclusive(self.workspace.home, "run"):
            permitted(self.workspace, self.platform.origin)  # outside the try: a refused home keeps its last session
            if self._is_paused():
                return SessionReport(
                    0, {}, dict(self._counts.skips), {}, False, None, Outbox(self.workspace).count("ready")
                )
            follow_clock(self.workspace)
            self._health.adopt(limits_of(self.platform))
            platform = guard_if_restored(self.platform, self.workspace)
            try:
                account = self._check(platform)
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
                self._loop(platform, account)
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
            queued = Outbox(self.workspace).count("ready")
            return SessionReport(self._cycles, **totals, stopped=stopped, problem=problem, queued=queued)

    def _is_paused(self) -> bool:
        if notice := pause_notice(self.workspace):
            self._counts.skip("session", "paused", say=notice)
        return bool(notice)

    def _check(self, platform: Platform) -> Account:
        """The model server, both models, the values and the key, before anything is done."""
        self.mind.check()
        if not (values := self.values()).core:
            raise UsageError(f"{self.workspace.home.root} holds no values.", "Run `contemplative-agent init`.")
        least = Prompt(values.system_prompt(self.mind.prompts.render("base")), " " * 2 * JUDGED_CHARS)
        fit([least], 0, self.mind.model.backend.context_tokens())  # raises if the values leave no room for a post
        if (obstacle := self._health.obstacle()) and obstacle.reason == "suspended":
            raise obstacle
        try:
            account = platform.account()
        except Suspended as suspension:
            raise self._health.suspend(suspension) from suspension
        ORIGIN.put(self.workspace.db, platform.origin)
        if not account.claimed:
            cure = "Open the claim link, which `contemplative-agent status` shows."
            raise Halt("Nobody has claimed this agent yet, so it may not write.", cure, reason="unclaimed")
        ACCOUNT_CREATED_AT.put(self.workspace.db, account.created_at)
        return account

    def _loop(self, platform: Platform, account: Account) -> None:
        workspace, clock, plan, counts = self.workspace, self.workspace.clock, self.plan, self._counts
        deadline = clock.now() + plan.minutes * MINUTE
        pacing = Pacing(workspace, self.rng, waits=plan.pacing)
        needs_inbox = plan.autonomy != "auto"
        capacity = Capacity(workspace, pacing, counts, self.mind.model.breaker.check, deadline, needs_inbox)
        screen, recorder = Screen(workspace, self.secrets, self.mind.prompts), Recorder(workspace, self.secrets)
        sender = Sender(workspace, platform, account, self.solve, screen, pacing, recorder, counts, self.stop, deadline)
        pause, began = _PAUSE, clock.now()
        while True:
            if clock.now() < began - SLACK:  # the deadline may now be years away
                follow_clock(workspace, began)
                return
            work = self._counts.done.total()
            with suppress(Paused):
                self._cycle(platform, account, pacing, capacity, screen, sender)
            # Cycles come further apart while there is nothing to do or something is down.
            busy = self._counts.done.total() > work and not self._counts.outage
            pause = _PAUSE if self._is_paused() or busy else min(2 * pause, _LONGEST_PAUSE)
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

    def _cycle(
        self, platform: Platform, account: Account, pacing: Pacing, capacity: Capacity, screen: Screen, sender: Sender
    ) -> None:
        check_not_paused(self.workspace)
        workspace, mind, counts, values = self.workspace, self.mind, self._counts, self.values()
        started = workspace.clock.now()
        self._cycles += 1
        counts.outage = None
        pacing.new_cycle()
        chooser = SkillChooser(workspace, mind, values)
        judge = Judge(mind, workspace.settings.interests, chooser)
        writer = Writer(workspace, mind, values, chooser, judge, self.secrets)
        meaning, autonomy = MeaningCheck(mind, chooser.system), self.plan.autonomy
        topics = Topics(workspace, mind, chooser.system)
        drafting = Drafting(
            workspace,
            writer,
            screen,
            meaning,
            mind.embedder,
            sender,
            counts,
            autonomy,
            self.reviewer,
            judge.is_outage,
            topics,
        )

        outbox = Outbox(workspace)
        for entry in outbox.expire():
            counts.skip("inbox", "expired", entry.id)
        self._step("settle", sender.settle)
        self._step("send", drafting.send_ready)
        self._step("write", lambda: drafting.resume(capacity.deadline))

        account = replace(account, texts=outbox.remote_ids())
        replies = ReplyStep(workspace, platform, account, capacity, drafting, counts, pacing)
        feed = FeedStep(workspace, platform, account, capacity, drafting, counts, judge, chooser, self.rng, started)
        self._step("replies", replies.answer_notices)
        self._step("feed", feed.answer_posts)
        self._step("follow", feed.update_follows)
        self._step("own_post", feed.write_own_post)
        self._health.check()

    def _step(self, name: str, work: Callable[[], None]) -> None:
        """A fault in one step does not cancel the others."""
        try:
            work()
        except Halt:
            raise
        except (PlatformError, BreakerOpen) as error:
            self._counts.could_not(name, error)
