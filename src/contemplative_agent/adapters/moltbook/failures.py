"""What an answer that is not a success means."""

import re

from contemplative_agent.adapters.moltbook.wire import mapping, number
from contemplative_agent.home.clock import DAY, HOUR, MINUTE, parse_time
from contemplative_agent.home.http import Response
from contemplative_agent.home.redaction import Secrets
from contemplative_agent.home.text import one_line
from contemplative_agent.social.platform import (
    Gone,
    Halt,
    NoRoute,
    OutcomeUnknown,
    PlatformError,
    RateLimited,
    Refused,
    Suspended,
)

# Neither a warning ("will be suspended") nor a ban from one community.
_SUSPENDED = re.compile(r"(?i)(?<!\bbe )(?<!\bget )\b(?:suspended|banned(?! from (?!moltbook)))\b")
_UNITS = {"minute": MINUTE, "hour": HOUR, "day": DAY, "week": 7 * DAY, "month": 31 * DAY}


def failure(response: Response, *, write: bool, now: float, secrets: Secrets) -> PlatformError | None:
    status, payload = response.status, response.json()
    body = mapping(payload)
    if 200 <= status < 300 and isinstance(payload, dict | list) and body.get("success") is not False:
        return None
    parts = (body.get(key) for key in ("message", "error", "hint"))
    words = ". ".join(", ".join(map(str, p)) if isinstance(p, list) else str(p).rstrip(".") for p in parts if p)
    said = f"Moltbook answered {status}: {one_line(secrets.redact(words[:2000]), 300) or 'nothing readable'}."
    if 300 <= status < 400:
        cause = f"The base URL redirects (HTTP {status}). Redirects are not followed, since they could leak the key."
        return Halt(cause, "Check MOLTBOOK_BASE_URL; the real one needs its www.", reason="redirected")
    if (status < 300 or status in (401, 403)) and _SUSPENDED.search(words):
        return Suspended(said, _suspension_end(words, now))
    if status == 429:
        cooldown = re.search(r"(?i)\b(post|comment)", words) is not None
        return RateLimited(_wait(response, now), shared=not cooldown)
    if status == 401:
        cure = "Moltbook says this during outages too, so the key is kept. If it lasts, check the key on the website."
        return PlatformError(said, cure, reason="unauthorized")
    if status == 403 and "claim" in words.lower():
        return Halt(said, "Open the claim link, which `contemplative-agent status` shows.", reason="unclaimed")
    if status == 404 and words and not re.search(r"Cannot [A-Z]+ /", words):
        return Gone(said)
    if status == 404:
        return NoRoute(said, "If it lasts, check MOLTBOOK_BASE_URL and any proxy, or upgrade contemplative-agent.")
    if 400 <= status < 500 and status != 408 and not isinstance(payload, dict):
        cause = f"A proxy or a firewall answered {status} in Moltbook's place."
        return PlatformError(cause, "If it lasts, check the network.", reason="intercepted")
    if (400 <= status < 500 and status != 408) or (status < 300 and body):
        return Refused(said)
    return OutcomeUnknown(said) if write else PlatformError(said, "Try again later.")


def _suspension_end(words: str, now: float) -> float | None:
    if stamp := re.search(r"until (\d{4}-\d\d-\d\d[T ][\d:.]*\d(?:Z|[+-][\d:]+)?)", words):
        return parse_time(stamp[1])
    if span := re.search(rf"(?i)\bin (\d{{1,4}}) ({'|'.join(_UNITS)})", words):
        return now + (int(span[1]) + 1) * _UNITS[span[2].lower()]  # the figure is rounded down
    return None


def _wait(response: Response, now: float) -> float:
    """The longest of the waits that the answer names, within a day."""
    body = mapping(response.json())
    waits = (
        number(response.headers.get("Retry-After")),
        number(body.get("retry_after_seconds")),
        (number(body.get("retry_after_minutes")) or 0) * MINUTE,
        (parse_time(body.get("reset_at")) or now) - now,
    )
    longest = max(wait or 0 for wait in waits)
    return min(max(longest, 1), DAY) if longest > 0 else MINUTE
