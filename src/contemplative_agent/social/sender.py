"""Sending what is ready, at most once: publish, answer the challenge, and read back where the outcome is unknown."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from contemplative_agent.home.clock import DAY, HOUR, MINUTE
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.steering import Mute
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.account_health import AccountHealth
from contemplative_agent.social.checks import Screen, in_words
from contemplative_agent.social.counts import SessionCounts
from contemplative_agent.social.outbox import UNSENT, UNSETTLED, Entry, Outbox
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
from contemplative_agent.social.recorder import Recorder
from contemplative_agent.social.second_look import look_again
from contemplative_agent.social.steering import check_not_paused, is_for_muted_author
from contemplative_agent.social.stop import Stop

Solver = Callable[[str], str | None]

_SEARCH_FOR = HOUR  # a write that timed out may still land
_FRESH_FOR = 10 * MINUTE
_REFUSALS = 3  # in a row, after which the fault is taken to lie with the platform and not with the text
_SEE_LOG = "It was not published, and it will not be sent again."


@dataclass
class Sender:
    workspace: Workspace
    platform: Platform
    account: Account
    solve: Solver
    screen: Screen
    pacing: Pacing
    recorder: Recorder
    counts: SessionCounts
    stop: Stop
    deadline: float

    def __post_init__(self) -> None:
        self._clock = self.workspace.clock
        self._db = self.workspace.db
        self._outbox = Outbox(self.workspace)
        self._health = AccountHealth(self.workspace)
        self._refusals = 0
        self._queued: set[str] = set()
        self._waited: set[str] = set()  # the entries from before this cycle

    def settle(self) -> None:
        """Take up whatever a kill, a time-out or an outage left open."""
        self._waited = {entry.id for entry in self._outbox.in_state(*UNSENT)}
        self.recorder.catch_up()
        for entry in self._outbox.in_state(*UNSETTLED):
            if not entry.is_text:
                self._reacted(entry, OutcomeUnknown("The program stopped while sending it."))
            elif entry.state == "pending":
                with self.stop.shield():
                    self._answer(entry)
            else:
                self._read_back(entry)
        if self.pacing.writes_in_doubt():
            cause = "Several texts got no clear answer and cannot be found, so the platform's writes seem to be down."
            cure = "Sending goes on by itself once they are found, or have been looked for during an hour."
            self.counts.could_not("settle", AgentError(cause, cure, reason="outcomes_unknown"))

    def send(self, entry: Entry, *, just_approved: bool = False) -> None:
        """Send an entry if its turn comes soon enough. Otherwise it stays ready."""
        topics = self.workspace.steering().muted("topic")
        for _ in range(3):
            self._health.check()
            check_not_paused(self.workspace)
            seconds, reason = self.pacing.wait(entry.action.kind)
            deadline = math.inf if just_approved else self.deadline
            if seconds > self.pacing.patience or self._clock.now() + seconds > deadline:
                self._put_off(entry, reason if seconds else "out_of_time")
                return
            if objection := self.screen.objection(entry):
                self._outbox.update(entry, state="blocked", reason=objection)
                self.counts.skip("send", objection, entry.id)
                self.workspace.say(f"Blocked {entry.action.kind} {entry.id} ({objection}): {in_words(objection)}")
                return
            if seconds >= 1:
                self.workspace.say(f"Waiting {seconds:.0f} s ({reason})")
            self._clock.sleep(seconds)
            if not (self._still_fits(entry) and self._owner_allows(entry, topics)):
                return
            with self.stop.shield():
                if self._attempt(entry):
                    return
        self._put_off(entry, "rate_limited")

    def _still_fits(self, entry: Entry) -> bool:
        """A draft that has waited, for a person, a turn or a slow model, may answer what is no longer there."""
        if not (entry.id in self._waited or entry.approved_at or self._clock.now() - entry.created_at > _FRESH_FOR):
            return True
        try:
            changes = look_again(entry, self.platform, self.account, self.screen.secrets)
        except (Halt, RateLimited):
            raise
        except PlatformError as error:
            self.counts.could_not("look_again", error, entry.id)
            self._say_queued(entry, error.reason)
            return False
        if not changes:
            return True
        with self._db.transaction():
            if not (stored := self._outbox.find(entry.id)) or stored.state != "ready":
                return False
            since = "sent_at" if changes["state"] == "unknown" else "reopened_at"
            entry = self._outbox.update(stored, **changes, **{since: self._clock.now()})
        if entry.state == "unknown":
            self._read_back(entry)
        else:
            fate = "is back in the inbox" if entry.state == "waiting" else "is not sent"
            said = f"The {entry.action.kind} {entry.id} {fate} ({entry.reason})"
            self.counts.skip("send", entry.reason, entry.id, say=said)
        return False

    def _owner_allows(self, entry: Entry, topics: list[Mute]) -> bool:
        """Asked last of all, since the owner may have spoken during a wait. It has been read for `topics`."""
        check_not_paused(self.workspace)
        if is_for_muted_author(self.workspace, entry):
            self._outbox.update(entry, state="blocked", reason="muted_author")
            self.counts.skip("send", "muted_author", entry.id)
        elif any(topic not in topics for topic in self.workspace.steering().muted("topic")):
            self._put_off(entry, "new_mute")  # the next cycle reads it for that topic
        else:
            return True
        return False

    def _put_off(self, entry: Entry, reason: str) -> None:
        self.counts.skip("send", reason, entry.id)
        self._say_queued(entry, reason)

    def _say_queued(self, entry: Entry, reason: str) -> None:
        if entry.id not in self._queued:
            self._queued.add(entry.id)
            self.workspace.say(f"Queued {entry.id} for a later run ({reason})")

    def _attempt(self, entry: Entry) -> bool:
        """False after a rate limit, the one refusal that is worth another try at once."""
        kind = entry.action.kind
        with self._db.transaction():
            stored = self._outbox.find(entry.id)
            if not stored or (stored.state, stored.action) != ("ready", entry.action):  # taken back, or reworded
                return True
            entry = self._outbox.update(stored, state="sending", sent_at=self._clock.now())
            if entry.is_text:
                self._health.join_streak(entry.id)
        try:
            if not entry.is_text:
                self.platform.react(entry.action)
                self._reacted(entry, None)
                return True
            receipt = self.platform.publish(entry.action)
        except OutcomeUnknown as error:
            if entry.is_text:
                self.counts.lost("send", error, entry)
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
                self._health.leave_streak(entry.id)
            if isinstance(error, Halt):
                raise
            if isinstance(error, RateLimited):
                self.pacing.obey(kind, error)
                self.counts.skip("send", error.reason, entry.id)
                return False
            self.pacing.back_off(kind)
            self.counts.lost("send", error, entry)  # later cycles that only back off have not mended it
            self.counts.outage = error
            self._say_queued(entry, error.reason)
        else:
            self._refusals = 0
            self._received(entry, receipt)
        return True

    def _refused(self, entry: Entry, error: Refused) -> None:
        self._fail(entry, error, challenged=False)
        if not isinstance(error, Gone):
            self._refusals += 1
        if self._refusals >= _REFUSALS:
            self.pacing.back_off(entry.action.kind)

    def _received(self, entry: Entry, receipt: Receipt) -> None:
        if entry.action.kind == "post" and not receipt.challenge and receipt.id in self._outbox.remote_ids():
            receipt = replace(receipt, existed=True)
        if receipt.spam and not receipt.existed:
            self._health.mark_spam(entry.id)
        challenge = None if receipt.existed else receipt.challenge
        state = "pending" if challenge else "unknown"
        entry = self._outbox.update(entry, state=state, remote_id=receipt.id, challenge=challenge)
        if not receipt.id:
            error = AgentError("The platform's answer had no id.", "Its format may have changed.", reason="missing_id")
            self.counts.lost("send", error, entry)
        if challenge:
            self._answer(entry)
        elif receipt.existed:
            error = AgentError(
                "The platform already had this text or title.", "Nothing new went out.", reason="already_existed"
            )
            self._fail(entry, error, challenged=False)
        elif receipt.visibility != "published":
            cause = "The platform holds the text as pending but sent no usable challenge."
            self._fail(entry, AgentError(cause, _SEE_LOG, reason="no_challenge"))
        elif receipt.id:
            self._published(entry)
        elif found := self._look_for(entry):
            self._conclude(entry, replace(found, visibility="published") if found.visibility == "unstated" else found)
        else:
            self._keep_looking(entry, fresh=True)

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
            self.counts.lost("verify", error, entry)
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
            self.counts.could_not("verify", error, entry.id)
        else:
            if not entry.remote_id and (found := self._look_for(entry)):
                entry = self._outbox.update(entry, remote_id=found.id)
            self._published(entry)

    def _look_for(self, entry: Entry) -> Receipt | None:
        return self._search(entry)[0]

    def _search(self, entry: Entry) -> tuple[Receipt | None, PlatformError | None]:
        """What was found, or what kept it from being looked for."""
        try:
            return self.platform.find(entry.action, self.account), None
        except Halt:
            raise
        except PlatformError as error:
            if not isinstance(error, Gone):
                self.counts.could_not("read_back", error, entry.id)
            return None, error

    def _read_back(self, entry: Entry, *, fresh: bool = False) -> None:
        """Not finding a text is no proof that it was refused, so it is never sent again."""
        found, obstacle = self._search(entry)
        patience = _SEARCH_FOR if obstacle is None or isinstance(obstacle, Gone) else DAY
        overdue = self._outbox.age(entry.sent_at or 0) > patience
        if found and (overdue or entry.state != "verifying" or found.visibility != "pending"):
            self._conclude(entry, found, fresh=fresh)
        elif overdue:
            error = AgentError("The text never appeared on the platform.", _SEE_LOG, reason="never_appeared")
            with self._db.transaction():
                if obstacle is None and entry.state != "verifying":  # one that got a challenge was stored
                    self._health.leave_streak(entry.id, vanished=True)
                self._outbox.update(entry, state="failed", reason=error.reason)
            self.counts.lost("send", error, entry)
        else:
            self._keep_looking(entry, fresh=fresh)

    def _keep_looking(self, entry: Entry, *, fresh: bool) -> None:
        self.counts.skip("read_back", "outcome_still_unknown", entry.id)
        if fresh:
            self.pacing.back_off(entry.action.kind)

    def _conclude(self, entry: Entry, found: Receipt, *, fresh: bool = True) -> None:
        entry = self._outbox.update(entry, remote_id=found.id)
        if found.visibility == "published":
            self._published(entry, fresh=fresh)
        elif found.visibility == "unstated":
            cause = "The text was stored, but the platform does not say that it was verified."
            self._fail(entry, AgentError(cause, "It will not be sent again.", reason="unconfirmed"))
        else:
            cause = "The text was stored, but its challenge was lost on the way."
            self._fail(entry, AgentError(cause, _SEE_LOG, reason="challenge_lost"))
            if fresh and self._health.streak > 1:  # at full speed a bad minute would use up the whole streak
                self.pacing.back_off(entry.action.kind)

    def _published(self, entry: Entry, *, fresh: bool = True) -> None:
        with self._db.transaction():
            if fresh:
                self._health.end_streak()
            else:  # failures since then still count
                self._health.leave_streak(entry.id)
            self.recorder.mark_published(entry)
        self._announce(entry)

    def _announce(self, entry: Entry) -> None:
        self.recorder.catch_up()
        self.counts.did(entry.action.kind, entry.id, remote_id=entry.remote_id)
        self.counts.delivered(entry)
        self.workspace.say(f"{'Published' if entry.is_text else 'Sent'} {entry.action.kind} {entry.id}")

    def _fail(self, entry: Entry, error: AgentError, *, challenged: bool = True) -> None:
        with self._db.transaction():
            self._outbox.update(entry, state="failed", reason=error.reason)
            if not challenged:
                self._health.leave_streak(entry.id)
        if isinstance(error, Gone) and entry.action.kind != "post":  # what it answers was deleted
            self.counts.skip("send", error.reason, entry.id)
        else:
            self.counts.lost("send", error, entry)

    def _reacted(self, entry: Entry, error: PlatformError | None) -> None:
        """A vote or a follow is never repeated: a second vote takes the first one back."""
        if error is None or (isinstance(error, Gone) and entry.action.kind == "unfollow"):
            self.recorder.mark_published(entry)
            self._announce(entry)
        else:
            self._outbox.update(entry, state="failed", reason=error.reason)
            self.counts.fault("send", error, entry.id)
