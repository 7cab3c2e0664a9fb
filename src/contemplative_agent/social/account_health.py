"""The account's standing, kept on disk: suspensions and the streak of texts that were not verified."""

from contemplative_agent.home.clock import iso
from contemplative_agent.home.text import count
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.platform import Halt, Suspended

STREAK_LIMIT = 5  # the platform suspends at ten
_UNCONFIRMED_LIMIT = 7  # with the texts that never appeared, which the platform may have counted after all
_RESUME = "Look into the account, then run `contemplative-agent resume`."


class AccountHealth:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._db = workspace.db

    @property
    def streak(self) -> int:
        """Texts sent since the last verified one. Each counts from the moment of sending, because a
        challenge that never reached us expires all the same."""
        return len(self._db.get("unverified", []))

    @property
    def _vanished(self) -> int:
        return int(self._db.get("vanished", 0))

    def join_streak(self, entry_id: str) -> None:
        self._db.put("unverified", [*self._db.get("unverified", []), entry_id])

    def leave_streak(self, entry_id: str, *, vanished: bool = False) -> None:
        """For a text that failed no challenge. That a `vanished` one did not is only likely."""
        if entry_id in (texts := self._db.get("unverified", [])):
            self._db.put("unverified", [other for other in texts if other != entry_id])
            self._db.put("vanished", self._vanished + vanished)

    def end_streak(self) -> None:
        self._db.put("unverified", [])
        self._db.put("vanished", 0)
        self._set_limits()

    def _set_limits(self) -> None:
        self._db.put("streak_limit", max(STREAK_LIMIT, self.streak + 1))
        self._db.put("unconfirmed_limit", max(_UNCONFIRMED_LIMIT, self.streak + self._vanished + 1))

    def suspend(self, suspension: Suspended) -> Halt:
        """Record it, and return the error to show."""
        with self._db.transaction():
            if suspension.until is None or suspension.until > self._db.get("suspended_until", 0) + 3600:
                self._db.put("suspensions", self._db.get("suspensions", 0) + 1)
            self._db.put("suspended_until", suspension.until or 0)
            if suspension.until is None or self._db.get("suspensions", 0) >= 2:
                self._db.put("needs_owner", True)
        obstacle = self.obstacle()
        return Halt(suspension.cause, obstacle.cure if obstacle else "", reason="suspended")

    def obstacle(self) -> Halt | None:
        """Why nothing may be written now."""
        until, needs_owner = self._db.get("suspended_until", 0), self._db.get("needs_owner", False)
        if until > self._workspace.clock.now():
            cure = _RESUME if needs_owner else "Nothing is sent until it ends."
            return Halt(f"The account is suspended until {iso(until)}.", cure, reason="suspended")
        if needs_owner:
            cause = "The account was suspended, for a second time or with no end given."
            return Halt(cause, _RESUME, reason="suspended")
        if self.streak >= self._db.get("streak_limit", STREAK_LIMIT):
            cause = f"The last {self.streak} texts were not confirmed as verified, and ten failures bring a suspension."
            return Halt(cause, _RESUME, reason="challenge_streak")
        if (unconfirmed := self.streak + self._vanished) >= self._db.get("unconfirmed_limit", _UNCONFIRMED_LIMIT):
            cause = (
                f"Writes to the platform keep failing: of the last {count(unconfirmed, 'text')}, {self._vanished}"
                " never appeared and none was confirmed. Each may count toward a suspension."
            )
            cure = "Once the platform takes writes again, run `contemplative-agent resume`."
            return Halt(cause, cure, reason="writes_failing")
        return None

    def check(self) -> None:
        if obstacle := self.obstacle():
            raise obstacle

    def resume(self) -> None:
        """The owner's go-ahead. The platform still remembers the streak, so it allows one more try."""
        with self._db.transaction():
            self._db.put("needs_owner", False)
            self._set_limits()
        self._workspace.audit.record("resumed", "command", streak=self.streak)
