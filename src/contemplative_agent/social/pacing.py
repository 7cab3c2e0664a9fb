"""Caps and cooldowns. They are worked out from the outbox, so they hold across runs."""

import math
from random import Random

from contemplative_agent.home.clock import DAY, MINUTE
from contemplative_agent.home.database import State
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.outbox import TEXT_KINDS, UNSENT, Outbox
from contemplative_agent.social.platform import LIMITS, Kind, RateLimited

HOLD = State("hold", float, 0.0)
"""Until when the platform holds something back: `reads`, `writes`, or one kind of write, as in `HOLD.of("post")`."""
ACCOUNT_CREATED_AT: State[float | None] = State("account_created_at", float, None)
_REST = State("rest", float, 0.0)  # until when a kind of write rests after a failure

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
        self._limits = LIMITS.get(workspace.db)
        self._rng = rng or Random()
        self._waits = waits
        self._resting: set[str] = set()
        self.patience = 200.0 if waits else 25.0
        """The longest wait that is sat out. Work that must wait longer is left for a later cycle."""

    @property
    def _is_new(self) -> bool:
        """An account of unknown age is treated as new."""
        born, period = ACCOUNT_CREATED_AT.get(self._db), self._limits.new_account_period
        return period > 0 and (born is None or self._clock.now() - born < period)

    def daily_cap(self, kind: Kind) -> int:
        settings, new_account_cap = self._settings, self._limits.new_account_comments_per_day
        if kind not in _COMMENTS:
            return {"post": settings.posts_per_day, "upvote": settings.upvotes_per_day}.get(
                kind, settings.follows_per_day
            )
        if self._is_new and new_account_cap is not None:
            return min(settings.comments_per_day, new_account_cap)
        return settings.comments_per_day

    def sent_today(self, kind: Kind) -> list[float]:
        """Over any 24 hours, which also keeps within a count that resets at midnight."""
        return self._outbox.sent_times(_group(kind), self._clock.now() - DAY)

    @property
    def _post_gap(self) -> float:
        demanded = self._limits.new_account_post_gap if self._is_new else 0
        return max(self._settings.minutes_between_posts * MINUTE, demanded)

    @property
    def _comment_gap(self) -> float:
        return max(self._limits.comment_gap, self._limits.new_account_comment_gap if self._is_new else 0)

    def wait(self, kind: Kind) -> tuple[float, str]:
        """Seconds until this kind may be sent, and the reason code."""
        now, sent, scope = self._clock.now(), self.sent_today(kind), _group(kind)[0]
        if len(sent) >= self.daily_cap(kind):
            return math.inf, "daily_cap"
        if kind in TEXT_KINDS and self.writes_in_doubt():
            return math.inf, "outcomes_unknown"
        if scope in self._resting:
            return math.inf, "backing_off"
        holds = [(HOLD.of(name).get(self._db), "rate_limited") for name in (scope, "writes")]
        if sent and kind == "post":
            holds.append((sent[-1] + self._post_gap, "post_cooldown"))
        if self._waits:
            holds.append((_REST.of(scope).get(self._db), "backing_off"))
            if sent and kind in _COMMENTS:
                holds.append((sent[-1] + self._comment_gap + self._rng.uniform(2, 20), "cooldown"))
        until, reason = max(holds)
        return max(0.0, until - now), reason

    def writes_in_doubt(self) -> bool:
        """So many texts have been sent and not found that another would probably be lost too."""
        return sum(entry.is_text for entry in self._outbox.in_state("sending", "unknown")) >= _UNKNOWN_OUTCOMES

    def holds(self) -> dict[str, float]:
        """What the platform's rate limits hold back now, and until when."""
        names = ("reads", "writes", "comment", "post", "upvote", "follow")
        ends = {f"{name.removesuffix('s')}s": HOLD.of(name).get(self._db) for name in names}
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
        scope = "writes" if limit.shared else _group(kind)[0]
        HOLD.of(scope).put(self._db, self._clock.now() + limit.seconds)

    def back_off(self, kind: Kind) -> None:
        """After a failed write: none of its kind for the rest of this cycle, nor for some minutes."""
        self._resting.add(_group(kind)[0])
        _REST.of(_group(kind)[0]).put(self._db, self._clock.now() + _BACK_OFF)

    def new_cycle(self) -> None:
        self._resting.clear()
