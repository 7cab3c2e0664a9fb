"""Caps and cooldowns: when an action may be sent (`Pacing`), and so whether it is worth beginning (`Capacity`).

They are worked out from the outbox, so they hold across runs.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from contemplative_agent.home.clock import DAY, MINUTE, iso
from contemplative_agent.home.database import State
from contemplative_agent.home.set_back import notice_set_back
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.account_health import AccountHealth
from contemplative_agent.social.counts import LAST_SESSION, SessionCounts
from contemplative_agent.social.outbox import TEXT_KINDS, UNSENT, Entry, Outbox
from contemplative_agent.social.platform import LIMITS, Kind, RateLimited
from contemplative_agent.social.steering import check_not_paused

HOLD = State("hold", float, 0.0)
"""Until when the platform holds something back: `reads`, `writes`, or one kind of write, as in `HOLD.of("post")`."""
ACCOUNT_CREATED_AT: State[float | None] = State("account_created_at", float, None)
_REST = State("rest", float, 0.0)  # until when a kind of write rests after a failure
PACING_STATE = (HOLD, ACCOUNT_CREATED_AT, _REST)

_BACK_OFF = 5 * MINUTE
_REACTIONS_IN_INBOX = 5
_UNKNOWN_OUTCOMES = 2
_COMMENTS = ("comment", "reply")
_FOLLOWS = ("follow", "unfollow")


def _group(kind: Kind) -> tuple[str, ...]:
    """The kinds that share a limit."""
    if kind in _COMMENTS:
        return _COMMENTS
    return _FOLLOWS if kind in _FOLLOWS else (kind,)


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
    def post_gap(self) -> float:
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
            holds.append((sent[-1] + self.post_gap, "post_cooldown"))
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

    def obey(self, kind: Kind, limit: RateLimited) -> None:
        scope = "writes" if limit.shared else _group(kind)[0]
        HOLD.of(scope).put(self._db, self._clock.now() + limit.seconds)

    def back_off(self, kind: Kind) -> None:
        """After a failed write: none of its kind for the rest of this cycle, nor for some minutes."""
        self._resting.add(_group(kind)[0])
        _REST.of(_group(kind)[0]).put(self._db, self._clock.now() + _BACK_OFF)

    def new_cycle(self) -> None:
        self._resting.clear()


def follow_clock(workspace: Workspace, seen: float = 0) -> None:
    """If the clock has been set back, move the ends of all waits back with it. `seen` is a time that it showed."""
    db, now, last = workspace.db, workspace.clock.now(), LAST_SESSION.get(workspace.db)
    with db.transaction():
        latest = max(seen, last.at if last else 0)
        if not (shift := notice_set_back(db, now, latest, Outbox(workspace).newest_time())):
            return
        for state in (HOLD, _REST):
            for name, until in state.members(db).items():
                state.of(name).put(db, until - shift)
        AccountHealth(workspace).set_back(shift)
    workspace.calls.record("fault", "clock", "clock_set_back", seconds=round(shift))
    workspace.say(f"The clock is behind this home's records, which reach {iso(now + shift)}. Caps count on from now.")


@dataclass
class Capacity:
    """Nothing is written that could not be sent, so every loop asks here before each item."""

    workspace: Workspace
    pacing: Pacing
    counts: SessionCounts
    check_model: Callable[[], None]
    """Raises while the model is known to be down."""
    deadline: float
    needs_inbox: bool
    """Whether a draft may have to wait for a person."""

    def __post_init__(self) -> None:
        self._clock, self._settings = self.workspace.clock, self.workspace.settings
        self._outbox = Outbox(self.workspace)

    def no_room(self, kind: Kind, author: str | None = None) -> str | None:
        """The reason code for beginning no action of this kind. Raises if the account or the model cannot be used,
        and on a pause."""
        check_not_paused(self.workspace)
        AccountHealth(self.workspace).check()
        if kind in TEXT_KINDS:
            if self.counts.unfit_model:
                return self.counts.unfit_model.reason
            self.check_model()
        if self.out_of_time():
            return "out_of_time"
        unsent = self._outbox.in_state(*UNSENT)
        queued = [entry for entry in unsent if entry.action.kind in _group(kind)]
        if len(self.pacing.sent_today(kind)) + len(queued) >= self.pacing.daily_cap(kind):
            return "daily_cap"
        seconds, reason = self.pacing.wait(kind)
        if seconds > self.pacing.patience:
            return reason
        if self._inbox_full(kind, unsent):
            return "inbox_full"
        if kind == "post":
            since_last = self._clock.now() - (self._outbox.last_opened(("post",)) or 0)
            if queued or since_last < self.pacing.post_gap:
                return "post_cooldown"
        if author and kind in _COMMENTS and self._author_had_enough(kind, author, queued):
            return "author_cap"
        return None

    def out_of_time(self) -> bool:
        return self._clock.now() >= self.deadline

    def _inbox_full(self, kind: Kind, unsent: list[Entry]) -> bool:
        is_text = kind in TEXT_KINDS
        backlog = sum(e.is_text == is_text and (self.needs_inbox or e.state != "waiting") for e in unsent)
        return backlog >= (self._settings.inbox_drafts if is_text else _REACTIONS_IN_INBOX)

    def _author_had_enough(self, kind: Kind, author: str, queued: list[Entry]) -> bool:
        cap = self._settings.comments_per_author if kind == "comment" else self._settings.replies_per_author
        theirs = [e for e in queued if e.action.kind == kind and e.action.author.casefold() == author.casefold()]
        return len(self._outbox.sent_times((kind,), self._clock.now() - DAY, author)) + len(theirs) >= cap

    def comments_left(self) -> int:
        """How many more could be begun, going by the daily cap and the inbox."""
        unsent = [entry for entry in self._outbox.in_state(*UNSENT) if entry.is_text]
        taken = len(self.pacing.sent_today("comment")) + sum(entry.action.kind in _COMMENTS for entry in unsent)
        left = self.pacing.daily_cap("comment") - taken
        return min(left, self._settings.inbox_drafts - len(unsent)) if self.needs_inbox else left
