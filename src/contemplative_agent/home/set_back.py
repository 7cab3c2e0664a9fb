"""Times on record that lie in the future, because the clock has been set back since.

Nobody can tell whether the clock was wrong then or is wrong now, so no record is rewritten. Such a time is read as
if no time had passed between the newest record and the moment at which the change was noticed.
"""

from collections.abc import Sequence

from contemplative_agent.home.clock import MINUTE
from contemplative_agent.home.database import Database, State

SLACK = 5 * MINUTE
_SET_BACKS: State[list[tuple[float, float]]] = State("clock_set_backs", list[tuple[float, float]], [])
"""For each: the newest time on record, and by how many seconds the clock was then behind it."""


def believed(db: Database, now: float, times: Sequence[float]) -> list[float]:
    """`times` by the present clock. One that no set-back explains is taken for now."""
    if all(time <= now + SLACK for time in times):
        return list(times)
    known = sorted(_SET_BACKS.get(db))
    shifted = (next((time - shift for newest, shift in known if time <= newest), now) for time in times)
    return [time if time <= now + SLACK else min(now, then) for time, then in zip(times, shifted, strict=True)]


def notice_set_back(db: Database, now: float, last_session: float, last_action: float) -> float:
    """By how many seconds the clock has newly been set back, or 0. A killed session leaves only its actions."""
    known = _SET_BACKS.get(db)
    explained = any(last_action <= newest for newest, _ in known)
    newest = last_session if explained else max(last_session, last_action)
    if newest <= now + SLACK or any(newest == earlier and newest - shift <= now for earlier, shift in known):
        return 0
    _SET_BACKS.put(db, [*(pair for pair in known if pair[0] > now and pair[0] != newest), (newest, newest - now)])
    return newest - now
