"""The account's standing, kept on disk: suspensions and the streak of failed challenges."""

from contemplative_agent.home.clock import iso
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.platform import Halt, Suspended

STREAK_LIMIT = 5  # the platform suspends at ten
_RESUME = "Look into the account, then run `contemplative-agent resume`."


class Standing:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._db = workspace.db

    @property
    def streak(self) -> int:
        """Texts sent since the last verified one. Each counts from the moment of sending, because a
        challenge that never reached us expires all the same."""
        return int(self._db.get("streak", 0))

    def add_to_streak(self, step: int) -> None:
        self._db.put("streak", max(0, self.streak + step))

    def end_streak(self) -> None:
        self._db.put("streak", 0)
        self._db.put("streak_limit", STREAK_LIMIT)

    def suspend(self, suspension: Suspended) -> Halt:
        """Record it, and return the error to show."""
        with self._db.transaction():
            if suspension.until is None or suspension.until > self._db.get("suspended_until", 0) + 3600:
                self._db.put("suspensions", self._db.get("suspensions", 0) + 1)
            self._db.put("suspended_until", suspension.until or 0)
            if suspension.until is None or self._db.get("suspensions", 0) >= 2:
                self._db.put("needs_owner", True)
        return Halt(suspension.cause, str(self.obstacle() or ""), reason="suspended")

    def obstacle(self) -> Halt | None:
        """Why nothing may be written now."""
        until, needs_owner = self._db.get("suspended_until", 0), self._db.get("needs_owner", False)
        if until > self._workspace.clock.now():
            cure = _RESUME if needs_owner else "Nothing is sent before then."
            return Halt(f"The account is suspended until {iso(until)}.", cure, reason="suspended")
        if needs_owner:
            cause = "The account was suspended, for a second time or with no end given."
            return Halt(cause, _RESUME, reason="suspended")
        if self.streak >= self._db.get("streak_limit", STREAK_LIMIT):
            cause = f"The last {self.streak} texts did not pass verification, and ten in a row bring a suspension."
            return Halt(cause, _RESUME, reason="challenge_streak")
        return None

    def check(self) -> None:
        if obstacle := self.obstacle():
            raise obstacle

    def resume(self) -> None:
        """The owner's go-ahead. The platform still remembers the streak, so it allows one more try."""
        with self._db.transaction():
            self._db.put("needs_owner", False)
            self._db.put("streak_limit", max(STREAK_LIMIT, self.streak + 1))
        self._workspace.audit.record("resumed", "command", streak=self.streak)
