"""Whether the account may write: its suspensions, its streak of unverified texts, and texts marked as spam."""

from contemplative_agent.home.clock import HOUR, iso
from contemplative_agent.home.database import State
from contemplative_agent.home.text import count
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.platform import LIMITS, Halt, PlatformLimits, Suspended

_SUSPENSIONS = State("suspensions", int, 0)
_SUSPENDED_UNTIL = State("suspended_until", float, 0.0)
_NEEDS_OWNER = State("needs_owner", bool, False)
_UNVERIFIED: State[list[str]] = State("unverified", list[str], [])
_VANISHED = State("vanished", int, 0)  # texts that never appeared, which the platform may have counted after all
# How far the owner's `resume` lets each count go, where that is past the point at which writing stops.
_STREAK_ALLOWED = State("streak_limit", int, 0)
_UNCONFIRMED_ALLOWED = State("unconfirmed_limit", int, 0)
_SPAM: State[dict[str, bool]] = State("marked_spam", dict[str, bool], {})  # and whether the owner has seen it
HEALTH_STATE = (
    _SPAM,
    _SUSPENSIONS,
    _SUSPENDED_UNTIL,
    _NEEDS_OWNER,
    _UNVERIFIED,
    _VANISHED,
    _STREAK_ALLOWED,
    _UNCONFIRMED_ALLOWED,
)

_MOST_SPAM = 5
_RESUME = "Look into the account, then run `contemplative-agent resume`."


class AccountHealth:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._db = workspace.db

    def check(self) -> None:
        if obstacle := self.obstacle():
            raise obstacle

    def obstacle(self) -> Halt | None:
        """Why nothing may be written now."""
        until, needs_owner = _SUSPENDED_UNTIL.get(self._db), _NEEDS_OWNER.get(self._db)
        if until > self._workspace.clock.now():
            cure = _RESUME if needs_owner else "Nothing is sent until it ends."
            return Halt(f"The account is suspended until {iso(until)}.", cure, reason="suspended")
        if needs_owner:
            cause = "The account was suspended, for a second time or with no end given."
            return Halt(cause, _RESUME, reason="suspended")
        return self._nearing_suspension() or self.spam(_MOST_SPAM)

    def _nearing_suspension(self) -> Halt | None:
        """Writing stops halfway to a suspension, or at seven tenths if the texts that vanished are counted too."""
        fatal, streak, vanished = self.failures_to_suspend, self.streak, _VANISHED.get(self._db)
        if fatal is None:
            return None
        if streak >= max(1, fatal // 2, _STREAK_ALLOWED.get(self._db)):
            cause = f"The last {streak} texts were not confirmed as verified, and {fatal} failures bring a suspension."
            return Halt(cause, _RESUME, reason="challenge_streak")
        if streak + vanished >= max(1, fatal * 7 // 10, _UNCONFIRMED_ALLOWED.get(self._db)):
            cause = (
                f"Writes to the platform keep failing: of the last {count(streak + vanished, 'text')}, {vanished}"
                " never appeared and none was confirmed. Each may count toward a suspension."
            )
            cure = "Once the platform takes writes again, run `contemplative-agent resume`."
            return Halt(cause, cure, reason="writes_failing")
        return None

    @property
    def failures_to_suspend(self) -> int | None:
        return LIMITS.get(self._db).failures_to_suspend

    @property
    def streak(self) -> int:
        """Texts sent since the last verified one. Each counts from the moment of sending, because a
        challenge that never reached us expires all the same."""
        return len(_UNVERIFIED.get(self._db))

    def join_streak(self, entry_id: str) -> None:
        _UNVERIFIED.put(self._db, [*_UNVERIFIED.get(self._db), entry_id])

    def leave_streak(self, entry_id: str, *, vanished: bool = False) -> None:
        """For a text that failed no challenge. That a `vanished` one did not is only likely."""
        texts = _UNVERIFIED.get(self._db)
        if entry_id in texts:
            _UNVERIFIED.put(self._db, [other for other in texts if other != entry_id])
            if vanished:
                _VANISHED.put(self._db, _VANISHED.get(self._db) + 1)

    def end_streak(self) -> None:
        _UNVERIFIED.put(self._db, [])
        _VANISHED.put(self._db, 0)
        self._allow(0, 0)

    def suspend(self, suspension: Suspended) -> Halt:
        """Record it, and return the error to show."""
        db = self._db
        with db.transaction():
            if suspension.until is None or suspension.until > _SUSPENDED_UNTIL.get(db) + HOUR:
                _SUSPENSIONS.put(db, _SUSPENSIONS.get(db) + 1)
            _SUSPENDED_UNTIL.put(db, suspension.until or 0)
            if suspension.until is None or _SUSPENSIONS.get(db) >= 2:
                _NEEDS_OWNER.put(db, True)
        obstacle = self.obstacle()
        return Halt(suspension.cause, obstacle.cure if obstacle else "", reason="suspended")

    def resume(self) -> None:
        """The owner's go-ahead. The platform still remembers the streak, so it allows one more try."""
        with self._db.transaction():
            _NEEDS_OWNER.put(self._db, False)
            _SPAM.put(self._db, dict.fromkeys(_SPAM.get(self._db), True))
            self._allow(self.streak + 1, self.streak + _VANISHED.get(self._db) + 1)
            self._workspace.audit.record("resumed", "command", streak=self.streak)

    def set_back(self, seconds: float) -> None:
        """A suspension that was running when the clock was set back keeps the time that it had left."""
        if (until := _SUSPENDED_UNTIL.get(self._db) - seconds) > self._workspace.clock.now():
            _SUSPENDED_UNTIL.put(self._db, until)

    def mark_spam(self, entry_id: str) -> None:
        if entry_id not in (marked := _SPAM.get(self._db)):
            _SPAM.put(self._db, marked | {entry_id: False})
            self._workspace.calls.record("fault", "platform", "marked_spam", target=entry_id)
            self._workspace.say(f"The platform has marked {entry_id} as spam")

    def spam(self, least: int = 1) -> Halt | None:
        """If at least so many texts were marked as spam since the owner's last `resume`."""
        if len(new := [name for name, seen in _SPAM.get(self._db).items() if not seen]) < least:
            return None
        cause = f"The platform marked {count(len(new), 'text')} as spam: {', '.join(new[-_MOST_SPAM:])}."
        cure = "Spam can bring a ban. Read them in `activity`, then run `contemplative-agent resume`."
        return Halt(cause, cure, reason="marked_spam")

    def adopt(self, limits: PlatformLimits) -> None:
        """Hold the account to these limits from here on. What was allowed under another threshold lapses."""
        with self._db.transaction():
            if limits.failures_to_suspend != self.failures_to_suspend:
                self._allow(0, 0)
            LIMITS.put(self._db, limits)

    def _allow(self, streak: int, unconfirmed: int) -> None:
        _STREAK_ALLOWED.put(self._db, streak)
        _UNCONFIRMED_ALLOWED.put(self._db, unconfirmed)
