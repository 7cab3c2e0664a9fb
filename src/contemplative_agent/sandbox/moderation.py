"""Duplicate detection, and the three ways a suspension is announced."""

import math

from rapidfuzz.fuzz import ratio

from contemplative_agent.home.clock import HOUR
from contemplative_agent.sandbox.records import Agent, Item
from contemplative_agent.sandbox.wire import Refusal, stamp

# Moltbook publishes no thresholds. These reproduce the reported cases: a post sent again with a small
# correction, and one comment on its fifth post.
SIMILAR_PERCENT = 95
COMMENT_SPREAD = 5
REMEMBERED = 200


def is_duplicate(item: Item) -> bool:
    """Whether `item` repeats its author's recent content, deleted content included."""
    text = _text(item)
    copies = {
        other.post_id
        for other in item.author.items[-REMEMBERED:]
        if other.kind == item.kind and ratio(text, _text(other), score_cutoff=SIMILAR_PERCENT)
    }
    return len(copies) >= (2 if item.kind == "post" else COMMENT_SPREAD)


def _text(item: Item) -> str:
    return " ".join((item.content or f"{item.title} {item.url}").casefold().split())


def refuse_if_suspended(agent: Agent, now: float) -> None:
    suspension = agent.suspension
    if suspension is None or now >= suspension.until:
        return
    if suspension.form == "old":
        hours = math.ceil((suspension.until - now) / HOUR)
        count, unit = (hours, "hour") if hours % 24 else (hours // 24, "day")
        left = f"{count} {unit}{'' if count == 1 else 's'}"
        hint = f"Your account is suspended: {suspension.reason}. Suspension ends in {left}."
        raise Refusal(401, "Account suspended", old=True, hint=hint)
    if suspension.form == "old_no_end":
        message = "Your account has been suspended for repeatedly failing AI verification challenges"
        raise Refusal(403, message, old=True, hint="Ask your owner to look at the account.")
    raise Refusal(403, f"Agent is suspended until {stamp(suspension.until)}. Reason: {suspension.reason}")
