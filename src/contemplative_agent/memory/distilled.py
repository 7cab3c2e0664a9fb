"""How far distill has come: the `distilled` table, with a row for each episode tried, and the day to resume from."""

from collections.abc import Iterable

from pydantic import TypeAdapter

from contemplative_agent.home.database import Database, State
from contemplative_agent.memory.patterns import Pattern, Source

Batch = list[tuple[Pattern, tuple[Source, ...]]]

# An episode's outcome. GAVE_UP is followed by the model and the prompt that failed.
DONE, DONE_BY_2X, RETRY, GAVE_UP = "done", "legacy", "retry", "gave_up"
# The earliest day that may hold work left undone, and the earliest with an episode left out as forgotten.
RESUME_FROM: State[str | None] = State("distill_from", str, None)
PASSED_OVER: State[str | None] = State("distill_passed_over", str, None)
_BATCH = TypeAdapter(Batch)


def move_back(db: Database, state: State[str | None], day: str) -> None:
    """Set one of the two days to `day`, unless it is earlier already."""
    stored = state.get(db)
    if stored is None or day < stored:
        state.put(db, day)


class DistilledEpisodes:
    def __init__(self, db: Database) -> None:
        self._db = db

    def outcome(self, episode: str) -> tuple[str, int]:
        """With the number of failed attempts. Empty for an episode that was never tried."""
        rows = self._db.rows("SELECT outcome, attempts FROM distilled WHERE episode = ?", episode)
        return tuple(rows[0]) if rows else ("", 0)

    def record_done(self, episode: str, now: float, batch: Batch) -> None:
        """The episode's patterns wait here until they are filed in the pattern store."""
        unfiled = _BATCH.dump_json(batch).decode() if batch else None
        self._db.run("INSERT OR REPLACE INTO distilled VALUES (?, ?, ?, 0, ?)", episode, now, DONE, unfiled)

    def record_failure(self, episode: str, now: float, outcome: str, attempts: int) -> None:
        self._db.run("INSERT OR REPLACE INTO distilled VALUES (?, ?, ?, ?, NULL)", episode, now, outcome, attempts)

    def record_done_by_2x(self, episodes: Iterable[str], now: float) -> None:
        insert = "INSERT OR IGNORE INTO distilled (episode, at, outcome) VALUES (?, ?, ?)"
        self._db.connection.executemany(insert, ((episode, now, DONE_BY_2X) for episode in episodes))

    def with_unfiled_patterns(self) -> list[str]:
        return self._db.column("SELECT episode FROM distilled WHERE unfiled IS NOT NULL")

    def unfiled_patterns(self, episode: str) -> Batch:
        unfiled = self._db.value("SELECT unfiled FROM distilled WHERE episode = ?", episode)
        return _BATCH.validate_json(unfiled) if unfiled else []

    def record_filed(self, episode: str) -> None:
        self._db.run("UPDATE distilled SET unfiled = NULL WHERE episode = ?", episode)

    def count_given_up(self) -> int:
        return int(self._db.value("SELECT count(*) FROM distilled WHERE outcome GLOB ?", f"{GAVE_UP}*"))
