"""The run of UTC dates that a report covers. Every figure of one report uses the same."""

import re
from dataclasses import dataclass
from datetime import date, datetime

from contemplative_agent.home.clock import DAY, day_of, parse_time
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.text import count, one_line

WEEK = 7
MOST_DAYS = 10_000


@dataclass(frozen=True)
class Period:
    start: float
    days: int

    @classmethod
    def ending(cls, moment: float, days: int = WEEK) -> "Period":
        """With the date of `moment` as its last."""
        return cls((moment // DAY - (days - 1)) * DAY, days)

    @property
    def end(self) -> float:
        """The midnight after its last date."""
        return self.start + self.days * DAY

    @property
    def first(self) -> str:
        return day_of(self.start)

    @property
    def last(self) -> str:
        return day_of(self.end - DAY)

    @property
    def dates(self) -> list[str]:
        return [day_of(self.start + n * DAY) for n in range(self.days)]

    @property
    def before(self) -> "Period":
        """As many days, ending where this begins."""
        return Period(self.start - self.days * DAY, self.days)

    def __contains__(self, moment: float) -> bool:
        return self.start <= moment < self.end


def chosen_period(now: float, days: int | None, since: str | None, until: str | None, most: int = MOST_DAYS) -> Period:
    """From the flags, of which any two settle the third. Both dates are included, and days to come are not."""
    if days and since and until:
        raise UsageError("--days, --since and --until cannot all be given.", "Give two of them at most.")
    first, last = midnight("--since", since, now), midnight("--until", until, now)
    today = now // DAY * DAY
    if first is not None and last is not None and first > last:
        raise UsageError(f"The first date, {day_of(first)}, is after the last, {day_of(last)}.", "Swap them.")
    if first is not None and first > today:
        raise UsageError(f"The first date, {day_of(first)}, is still to come.", f"Today is {day_of(now)} in UTC.")
    if last is None:
        last = first + min(days - 1, most) * DAY if first is not None and days else today
    last = min(last, today)
    span = days or WEEK if first is None else int((last - first) // DAY) + 1
    if span > most:
        raise UsageError(f"The period is longer than the limit of {count(most, 'day')}.", "Choose a shorter one.")
    return Period.ending(last, span)


def midnight(flag: str, given: str | None, now: float) -> float | None:
    if given is None:
        return None
    word = given.strip().lower()
    if word in ("today", "yesterday"):
        return (now // DAY - (word == "yesterday")) * DAY
    if (moment := parse_time(word) if re.fullmatch(r"\d{4}-\d\d-\d\d", word) else None) is None or moment < 0:
        raise UsageError(f"{flag} {one_line(given, 40)} is not a date.", "Write YYYY-MM-DD, today or yesterday.")
    return moment


def local_time(moment: float) -> str:
    """Such as Fri 7 Aug, 14:00 JST."""
    return datetime.fromtimestamp(moment).astimezone().strftime("%a %-d %b, %H:%M %Z")


def short_date(day: str, form: str = "%-d %b") -> str:
    """Such as 7 Aug, for a date or a time in ISO 8601."""
    return date.fromisoformat(day[:10]).strftime(form)
