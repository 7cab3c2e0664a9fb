"""Time, behind a protocol so that a test can run a month in a second."""

import time
from datetime import UTC, datetime
from typing import Protocol

MINUTE = 60.0
HOUR = 3600.0
DAY = 86400.0


class Clock(Protocol):
    def now(self) -> float:
        """Unix seconds."""

    def sleep(self, seconds: float) -> None: ...


class SystemClock:
    def now(self) -> float:
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(max(0.0, seconds))


def iso(moment: float, timespec: str = "seconds") -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec=timespec)


def day_of(moment: float) -> str:
    return iso(moment)[:10]


def parse_time(text: object) -> float | None:
    """Unix seconds for an ISO 8601 time, which is UTC unless it says otherwise; None for anything else."""
    try:
        parsed = datetime.fromisoformat(str(text).strip())
        return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None
