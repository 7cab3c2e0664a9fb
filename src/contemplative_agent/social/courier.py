"""Sending what is ready, at most once, and settling what is not known by reading back."""

from collections.abc import Callable
from dataclasses import dataclass

from contemplative_agent.home.clock import DAY, HOUR
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.outbox import UNSETTLED, Entry, Outbox
from contemplative_agent.social.pacing import Pacing
from contemplative_agent.social.platform import (
    Account,
    Gone,
    Halt,
    OutcomeUnknown,
    Platform,
    PlatformError,
    RateLimited,
    Receipt,
    Refused,
    Suspended,
)
from contemplative_agent.social.record import Recorder
from contemplative_agent.social.screen import Screen
from contemplative_agent.social.standing import Standing
from contemplative_agent.social.stop import Stop
from contemplative_agent.social.tally import Tally

Solver = Callable[[str], str | None]

_SEARCH_FOR = HOUR  # a write that timed out may still land
_REFUSALS = 3  # in a row, after which the fault is taken to lie with the platform and not with the text
_SEE_LOG = "It was not published, and it will not be sent again."


@dataclass
class Courier:
    workspace: Workspace
    platform: Platform
    account: Account
    solve: Solver
    screen: Screen
    pacing: Pacing
    tally: Tally
    stop: Stop
    deadline: float

    def __post_init__(self) -> None:
        self._clock = self.workspace.clock
        self._db = self.workspace.db
        self._outbox = Outbox(self.workspace)
        self._standing = Standing(self.workspace)
        self._recorder = Recorder(self.workspace, self.screen.secrets)
        self._refusals = 0

    def settle(self) -> None:
        """Take up whatever a kill, a time-out or an outage left open."""
        self._recorder.catch_up()
        for entry in self._outbox.in_state(*UNSETTLED):
            if not entry.is_text:
                self._reacted(entry, OutcomeUnknown("The program stopped while sending it."))
            elif entry.state == "pending":
                with self.stop.shield():
                    self._answer(entry)
            else:
                self._read_back(entry)

    def send(self, entry: Entry) -> None:
        """Send an entry if its turn comes soon enough. Otherwise it stays ready."""
        for _ in range(3):
            self._standing.check()
            seconds, reason = self.pacing.wait(entry.action.kind)
            if seconds > self.pacing.patience or self._clock.now() + seconds > self.deadline:
                self.tally.skip("send", reason if seconds else "out_of_time", entry.id)
                return
            if objection := self.screen.objection(entry):
                self._outbox.update(entry, state="blocked", reason=objection)
                self.tally.skip("send", objection, entry.id)
                return
            if seconds >= 1:
                self.workspace.say(f"Waiting {seconds:.0f} s ({reason})")
            self._clock.sleep(seconds)
            with self.stop.shield():
                if self._attempt(entry):
                    return

    def _attempt(self, entry: Entry) -> bool:
        """False after a rate limit, the one refusal that is worth another try at once."""
        kind = entry.action.kind
        with self._db.transaction():
            if self._outbox.state_of(entry.key) != "ready":
                return True
            entry = self._outbox.update(entry, state="sending", sent_at=self._clock.now())
            self._standing.add_to_streak(entry.is_text)
        try:
            if not entry.is_text:
                self.platform.react(entry.action)
                self._reacted(entry, None)
                return True
            receipt = self.platform.publish(entry.action)
        except OutcomeUnknown as error:
            if entry.is_text:
                self.tally.lost("send", error, entry.id)
                self._read_back(self._outbox.update(entry, state="unknown", reason=error.reason), fresh=True)
            else:
                self._reacted(entry, error)
        except Refused as error:
            if entry.is_text:
                self._refused(entry, error)
            else:
                self._reacted(entry, error)
        except PlatformError as error:
            with self._db.transaction():
                if isinstance(error, Suspended) and entry.is_text:  # it may be stored, and be the very cause
                    self._outbox.update(entry, state="failed", reason=error.reason)
                else:
                    self._outbox.update(entry, state="ready", sent_at=None)
                self._standing.add_to_streak(-entry.is_text)
            if isinstance(error, Halt):
                raise
            if isinstance(error, RateLimited):
                self.pacing.obey(kind, error)
                self.tally.skip("send", error.reason, entry.id)
                return False
            self.pacing.back_off(kind)
            self.tally.could_not("send", error, entry.id)
            self.tally.loss = error  # later cycles that only back off have not mended it
        else:
            self._refusals = 0
            self._received(entry, receipt)
        return True

    def _refused(self, entry: Entry, error: Refused) -> None:
        self._fail(entry, error, challenged=False)
        self._refusals += not isinstance(error, Gone)
        if self._refusals >= _REFUSALS:
            self.pacing.back_off(entry.action.kind)

    def _received(self, entry: Entry, receipt: Receipt) -> None:
        challenge = None if receipt.existed else receipt.challenge
        state = "pending" if challenge else "unknown"
        entry = self._outbox.update(entry, state=state, remote_id=receipt.id, challenge=challenge)
        if not receipt.id:
            error = AgentError("The platform's answer had no id.", "Its format may have changed.", reason="missing_id")
            self.tally.lost("send", error, entry.id)
        if challenge:
            self._answer(entry)
        elif receipt.existed:
            error = AgentError("The platform already had this text.", "Nothing new went out.", reason="already_existed")
            self._fail(entry, error, challenged=False)
        elif receipt.visibility != "published":
            cause = "The platform holds the text as pending but sent no usable challenge."
            self._fail(entry, AgentError(cause, _SEE_LOG, reason="no_challenge"))
        elif receipt.id:
            self._published(entry)
        else:
            self._read_back(entry, fresh=True)

    def _answer(self, entry: Entry) -> None:
        """A code takes one answer, so `verifying` is recorded first and only a definite refusal undoes it."""
        assert entry.challenge
        challenge = entry.challenge
        if self._clock.now() > challenge.expires_at:
            self._fail(entry, AgentError("Its challenge expired.", _SEE_LOG, reason="challenge_expired"))
            return
        if (answer := self.solve(challenge.text)) is None:
            self._fail(entry, AgentError("Its challenge was unreadable.", _SEE_LOG, reason="challenge_unsolved"))
            return
        entry = self._outbox.update(entry, state="verifying")
        try:
            self.platform.verify(challenge, answer)
        except OutcomeUnknown as error:
            self.tally.lost("verify", error, entry.id)
            self._read_back(entry, fresh=True)
        except Refused as error:
            self._fail(entry, AgentError(error.cause, _SEE_LOG, reason="challenge_failed"))
        except PlatformError as error:
            entry = self._outbox.update(entry, state="pending")
            if isinstance(error, Halt):
                raise
            if isinstance(error, RateLimited) and self._clock.now() + error.seconds < challenge.expires_at:
                self.workspace.say(f"Waiting {error.seconds:.0f} s to answer the challenge")
                self._clock.sleep(error.seconds)
                self._answer(entry)
                return
            self.pacing.back_off(entry.action.kind)
            self.tally.could_not("verify", error, entry.id)
        else:
            if not entry.remote_id and (found := self._look_for(entry)):
                entry = self._outbox.update(entry, remote_id=found.id)
            self._published(entry)

    def _look_for(self, entry: Entry) -> Receipt | None:
        try:
            return self.platform.find(entry.action, self.account)
        except Halt:
            raise
        except Gone:
            return None
        except PlatformError as error:
            self.tally.could_not("read_back", error, entry.id)
            return None

    def _read_back(self, entry: Entry, *, fresh: bool = False) -> None:
        """Not finding a text is no proof that it was refused, so it is never sent again."""
        outage, found = self.tally.outage, self._look_for(entry)
        age = self._clock.now() - (entry.sent_at or 0)
        patience = _SEARCH_FOR if self.tally.outage is outage else DAY
        if found and found.visibility == "published":
            self._published(self._outbox.update(entry, remote_id=found.id), fresh=fresh)
        elif found and (entry.state != "verifying" or found.visibility == "failed" or age > patience):
            cause = "The text was stored, but its challenge was lost on the way."
            self._fail(
                self._outbox.update(entry, remote_id=found.id),
                AgentError(cause, _SEE_LOG, reason="challenge_lost"),
            )
        elif age > patience:
            self._fail(
                entry,
                AgentError("The text never appeared on the platform.", _SEE_LOG, reason="never_appeared"),
            )
        else:
            self.tally.skip("read_back", "outcome_still_unknown", entry.id)
            if fresh:
                self.pacing.back_off(entry.action.kind)

    def _published(self, entry: Entry, *, fresh: bool = True) -> None:
        with self._db.transaction():
            if fresh:
                self._standing.end_streak()
            else:  # failures since then still count
                self._standing.add_to_streak(-1)
            self._recorder.mark_published(entry)
        self._announce(entry)

    def _announce(self, entry: Entry) -> None:
        self._recorder.catch_up()
        self.tally.did(entry.action.kind, entry.id, remote_id=entry.remote_id)
        self.workspace.say(f"{'Published' if entry.is_text else 'Sent'} {entry.action.kind} {entry.id}")

    def _fail(self, entry: Entry, error: AgentError, *, challenged: bool = True) -> None:
        with self._db.transaction():
            self._outbox.update(entry, state="failed", reason=error.reason)
            if not challenged:
                self._standing.add_to_streak(-1)
        if isinstance(error, Gone) and entry.action.kind != "post":  # what it answers was deleted
            self.tally.skip("send", error.reason, entry.id)
        else:
            self.tally.lost("send", error, entry.id)

    def _reacted(self, entry: Entry, error: PlatformError | None) -> None:
        """A vote or a follow is never repeated: a second vote takes the first one back."""
        if error is None or (isinstance(error, Gone) and entry.action.kind == "unfollow"):
            self._recorder.mark_published(entry)
            self._announce(entry)
        else:
            self._outbox.update(entry, state="failed", reason=error.reason)
            self.tally.fault("send", error, entry.id)
