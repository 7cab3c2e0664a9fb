"""Caps and cooldowns. They are worked out from the outbox, so they hold across runs."""

import math
from random import Random

from contemplative_agent.home.clock import DAY, MINUTE
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.outbox import TEXT_KINDS, UNSENT, Outbox
from contemplative_agent.social.platform import Kind, RateLimited

_NEW_ACCOUNT_COMMENTS = 20
_BACK_OFF = 5 * MINUTE
_REACTIONS_IN_INBOX = 5
_UNKNOWN_OUTCOMES = 2
_COMMENTS = ("comment", "reply")
_FOLLOWS = ("follow", "unfollow")


def _group(kind: Kind) -> tuple[str, ...]:
    """The kinds that share a limit."""
    return next((group for group in (_COMMENTS, _FOLLOWS) if kind in group), (kind,))


class Pacing:
    def __init__(self, workspace: Workspace, rng: Random | None = None, *, waits: bool = True) -> None:
        """Without `waits`, the pauses of our own choosing go. Caps and the platform's demands stay."""
        self._db, self._clock, self._settings = workspace.db, workspace.clock, workspace.settings
        self._outbox = Outbox(workspace)
        self._rng = rng or Random()
        self._waits = waits
        self._resting: set[str] = set()
        self.patience = 200.0 if waits else 25.0
        """The longest wait that is sat out. Work that must wait longer is left for a later cycle."""

    @property
    def _is_new(self) -> bool:
        """An account of unknown age is treated as new."""
        born = self._db.get("account_created_at")
        return born is None or bool(self._clock.now() - born < DAY)

    def daily_cap(self, kind: Kind) -> int:
        settings = self._settings
        if kind in _COMMENTS:
            return min(settings.comments_per_day, _NEW_ACCOUNT_COMMENTS) if self._is_new else settings.comments_per_day
        return {"post": settings.posts_per_day, "upvote": settings.upvotes_per_day}.get(kind, settings.follows_per_day)

    def sent_today(self, kind: Kind) -> list[float]:
        """Over any 24 hours, which also keeps within a count that resets at midnight."""
        return self._outbox.sent_times(_group(kind), self._clock.now() - DAY)

    @property
    def _post_gap(self) -> float:
        return max(self._settings.minutes_between_posts, 120 if self._is_new else 0) * MINUTE

    def wait(self, kind: Kind) -> tuple[float, str]:
        """Seconds until this kind may be sent, and the reason code."""
        now, sent, scope = self._clock.now(), self.sent_today(kind), _group(kind)[0]
        if len(sent) >= self.daily_cap(kind):
            return math.inf, "daily_cap"
        if kind in TEXT_KINDS and self.writes_in_doubt():
            return math.inf, "outcomes_unknown"
        if scope in self._resting:
            return math.inf, "backing_off"
        holds = [(self._db.get(f"hold:{name}", 0), "rate_limited") for name in (scope, "writes")]
        if sent and kind == "post":
            holds.append((sent[-1] + self._post_gap, "post_cooldown"))
        if self._waits:
            holds.append((self._db.get(f"rest:{scope}", 0), "backing_off"))
            if sent and kind in _COMMENTS:
                holds.append((sent[-1] + (60 if self._is_new else 20) + self._rng.uniform(2, 20), "cooldown"))
        until, reason = max(holds)
        return max(0.0, until - now), reason

    def writes_in_doubt(self) -> bool:
        """So many texts have been sent and not found that another would probably be lost too."""
        return sum(entry.is_text for entry in self._outbox.in_state("sending", "unknown")) >= _UNKNOWN_OUTCOMES

    def holds(self) -> dict[str, float]:
        """What the platform's rate limits hold back now, and until when."""
        names = ("reads", "writes", "comment", "post", "upvote", "follow")
        ends = {f"{name.removesuffix('s')}s": self._db.get(f"hold:{name}", 0) for name in names}
        return {name: until for name, until in ends.items() if until > self._clock.now()}

    def writes_held(self) -> bool:
        return "writes" in self.holds()

    def no_room(self, kind: Kind, author: str | None = None, *, needs_inbox: bool = True) -> str | None:
        """Why no new action of this kind should be begun: nothing is written that could not be sent."""
        unsent = self._outbox.in_state(*UNSENT)
        queued = [entry for entry in unsent if entry.action.kind in _group(kind)]
        if len(self.sent_today(kind)) + len(queued) >= self.daily_cap(kind):
            return "daily_cap"
        seconds, reason = self.wait(kind)
        if seconds > self.patience:
            return reason
        is_text = kind in TEXT_KINDS
        backlog = sum(e.is_text == is_text and (needs_inbox or e.state != "waiting") for e in unsent)
        if backlog >= (self._settings.inbox_drafts if is_text else _REACTIONS_IN_INBOX):
            return "inbox_full"
        now = self._clock.now()
        if kind == "post" and (queued or now - (self._outbox.last_opened(("post",)) or 0) < self._post_gap):
            return "post_cooldown"
        if author and kind in _COMMENTS:
            cap = self._settings.comments_per_author if kind == "comment" else self._settings.replies_per_author
            mine = [e for e in queued if e.action.kind == kind and e.action.author.casefold() == author.casefold()]
            if len(self._outbox.sent_times((kind,), now - DAY, author)) + len(mine) >= cap:
                return "author_cap"
        return None

    def comments_left(self, *, needs_inbox: bool) -> int:
        """How many more could be begun, going by the daily cap and the inbox."""
        unsent = [entry for entry in self._outbox.in_state(*UNSENT) if entry.is_text]
        taken = len(self.sent_today("comment")) + sum(entry.action.kind in _COMMENTS for entry in unsent)
        left = self.daily_cap("comment") - taken
        return min(left, self._settings.inbox_drafts - len(unsent)) if needs_inbox else left

    def obey(self, kind: Kind, limit: RateLimited) -> None:
        self._db.put(f"hold:{'writes' if limit.shared else _group(kind)[0]}", self._clock.now() + limit.seconds)

    def back_off(self, kind: Kind) -> None:
        """After a failed write: none of its kind for the rest of this cycle, nor for some minutes."""
        self._resting.add(_group(kind)[0])
        self._db.put(f"rest:{_group(kind)[0]}", self._clock.now() + _BACK_OFF)

    def new_cycle(self) -> None:
        self._resting.clear()
