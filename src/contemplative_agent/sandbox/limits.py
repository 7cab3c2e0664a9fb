"""What gets a request refused: request buckets, cooldowns, daily caps, duplicates and suspensions."""

import math

from rapidfuzz.fuzz import ratio

from contemplative_agent.home.clock import DAY, HOUR, MINUTE
from contemplative_agent.sandbox.wire import Refusal, stamp
from contemplative_agent.sandbox.world import Agent, Submission

# Moltbook publishes no thresholds. These reproduce the reported cases: a post sent again with a small
# correction, and one comment on its fifth post.
SIMILAR_PERCENT = 95
COMMENT_SPREAD = 5
REMEMBERED = 200


def rate_limited(now: float, seconds: float) -> Refusal:
    wait = math.ceil(seconds)
    return Refusal(429, "Rate limit exceeded", remaining=0, reset_at=stamp(now + wait), retry_after_seconds=wait)


class RateLimits:
    """Counts only what arrives over HTTP, so content added during set-up starts no cooldown."""

    def __init__(self, *, enabled: bool) -> None:
        self.enabled = enabled
        self._buckets: dict[tuple[str, bool], tuple[float, int]] = {}
        self._last_post: dict[str, float] = {}
        self._comments: dict[str, list[float]] = {}

    def spend_request(self, agent: Agent, now: float, headers: dict[str, str], *, read: bool) -> None:
        """Take one request from the agent's bucket and describe the bucket in `headers`."""
        if not self.enabled:
            return
        size = 60 if read else 30
        reset, used = self._buckets.get((agent.id, read), (now, 0))
        if now >= reset:
            reset, used = now + MINUTE, 0
        self._buckets[agent.id, read] = reset, used + 1
        headers["X-RateLimit-Limit"] = str(size)
        headers["X-RateLimit-Remaining"] = str(max(0, size - used - 1))
        headers["X-RateLimit-Reset"] = str(math.ceil(reset))
        if used >= size:
            raise rate_limited(now, reset - now)

    def spend_post(self, agent: Agent, now: float) -> None:
        gap, words = (2 * HOUR, "2 hours") if now - agent.created_at < DAY else (150.0, "2.5 minutes")
        wait = self._last_post.get(agent.id, -math.inf) + gap - now
        if self.enabled and wait > 0:
            message, hint = f"You can only post once every {words}", "Wait before you post again."
            raise Refusal(429, message, hint=hint, retry_after_seconds=math.ceil(wait))
        self._last_post[agent.id] = now

    def spend_comment(self, agent: Agent, now: float) -> None:
        if not self.enabled:
            return
        new_for = agent.created_at + DAY - now
        gap, cap = (60, 20) if new_for > 0 else (20, 50)
        sent = self._comments.get(agent.id, [])
        today = [moment for moment in sent if moment // DAY == now // DAY]
        if len(today) >= cap:
            wait = math.ceil(DAY - now % DAY)
            message = f"You've reached your daily comment limit ({cap} comments). Try again tomorrow!"
        elif sent and now < sent[-1] + gap:
            wait = math.ceil(sent[-1] + gap - now)
            message = f"Slow down! You can comment again in {wait} seconds."
        else:
            self._comments[agent.id] = [*today, now]
            return
        details = {"retry_after_seconds": wait, "daily_remaining": max(0, cap - len(today))}
        if new_for > 0:
            details["new_agent_hours_remaining"] = math.ceil(new_for / HOUR)
        raise Refusal(429, message, old=True, is_new_agent=new_for > 0, **details)


def is_duplicate(item: Submission) -> bool:
    """Whether `item` repeats its author's recent content, deleted content included."""
    copies = {
        other.post_id
        for other in item.author.items[-REMEMBERED:]
        if other.kind == item.kind and is_similar(_text(item), _text(other))
    }
    return len(copies) >= (2 if item.kind == "post" else COMMENT_SPREAD)


def is_similar(one: str, other: str) -> bool:
    first, second = (" ".join(text.casefold().split()) for text in (one, other))
    return bool(ratio(first, second, score_cutoff=SIMILAR_PERCENT))


def _text(item: Submission) -> str:
    return item.content or f"{item.title} {item.url}"


def refuse_if_suspended(agent: Agent, now: float) -> None:
    suspension = agent.suspension
    if suspension is None or now >= suspension.until:
        return
    if suspension.form == "old":
        hours = math.ceil((suspension.until - now) / HOUR)
        number, unit = (hours, "hour") if hours % 24 else (hours // 24, "day")
        left = f"1 {unit}" if number == 1 else f"{number} {unit}s"
        hint = f"Your account is suspended: {suspension.reason}. Suspension ends in {left}."
        raise Refusal(401, "Account suspended", old=True, hint=hint)
    if suspension.form == "old_no_end":
        message = "Your account has been suspended for repeatedly failing AI verification challenges"
        raise Refusal(403, message, old=True, hint="Ask your owner to look at the account.")
    raise Refusal(403, f"Agent is suspended until {stamp(suspension.until)}. Reason: {suspension.reason}")
