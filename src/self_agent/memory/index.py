"""Ranking memories: by words and meaning, with what was said around them, times effectiveness and freshness."""

from dataclasses import dataclass

import numpy as np

from contemplative_agent.home.clock import DAY, MINUTE
from contemplative_agent.llm.embedder import Vectors
from contemplative_agent.memory.ranking import Scores, bm25, stems, z_scores
from self_agent.memory.store import HALF_LIFE_DAYS, MAX_CHARS, VISIBLE, Memory, Store
from self_agent.memory.vectors import Meanings

_MAX_TERMS = 48
_SITTING = 30 * MINUTE
_FADED = 0.5
_COLUMNS = ("live", "length", "created_at", "referenced_at", "loaded", "referenced", "half_life")
_HALF_LIFE = " ".join(f"WHEN zone LIKE '{zone}%' THEN {min(days, 1e99)}" for zone, days in HALF_LIFE_DAYS.items())


@dataclass(frozen=True)
class Hit:
    memory: Memory
    score: float
    related: bool
    """It shares a term with the query or is near it in meaning, and is not just the best of what there is."""


def effectiveness(loaded: Scores, referenced: Scores) -> Scores:
    """From 1 for what is new or always referenced, towards 0.5 for what is loaded in vain."""
    return 0.5 + 0.5 * (referenced + 2) / (loaded + 2)


def freshness(days: Scores, half_life: Scores) -> Scores:
    """What can fade halves with each half-life. The rest stays, so an old exact match can still be found."""
    return _FADED + (1 - _FADED) * np.power(0.5, np.maximum(days, 0) / half_life)


class Index:
    def __init__(self, store: Store, meanings: Meanings) -> None:
        self._store, self._db, self._meanings = store, store.db, meanings
        self._table = np.zeros((len(_COLUMNS), 1))
        self._revision = 0

    def rank(self, text: str, vector: Vectors | None, limit: int) -> list[Hit]:
        """The best first. Without a `vector`, only memories that share a term with `text`."""
        wanted = list(dict.fromkeys(stems([text[:MAX_CHARS]])[0]))[:_MAX_TERMS]
        with self._db.lock:
            self._refresh()
            numbers = np.flatnonzero(self._table[0])
            if not len(numbers):
                return []
            _, length, created, touched, loaded, referenced, half_life = self._table[:, numbers]
            by_words = bm25([self._counts(stem)[numbers] for stem in wanted], length)
            scores = z_scores(by_words)
            found = related = by_words > 0
            if vector is not None:
                cosines = self._meanings.cosines(vector, self._table.shape[1])[numbers]
                known = ~np.isnan(cosines)
                scores[known] += z_scores(cosines[known])
                found, related = found | known, related | (cosines >= self._meanings.related)
            scores = scores - scores.min() + 1
            days = (self._store.clock.now() - touched) / DAY
            scores *= effectiveness(loaded, referenced) * freshness(days, half_life)
            places = np.flatnonzero(found)[::-1]
            best = places[np.argsort(-scores[places], kind="stable")[:limit]]
            return [
                Hit(self._store.where("number = ?", int(numbers[i]))[0], float(scores[i]), bool(related[i]))
                for i in best
            ]

    def _counts(self, stem: str) -> Scores:
        """How often each memory holds a term. As one string the places are read many times faster than as rows."""
        listed = self._db.value("SELECT group_concat(doc) FROM memory_stems WHERE term = ?", stem)
        places = np.fromstring(listed, np.int64, sep=",") if listed else np.empty(0, np.int64)
        return np.bincount(places, minlength=self._table.shape[1]).astype(np.float64)

    def _refresh(self) -> None:
        changed = f"""
            SELECT revision, number, ended_at IS NULL AND {VISIBLE}, {", ".join(_COLUMNS[1:-1])}, CASE {_HALF_LIFE} END
            FROM memories WHERE revision > ?"""
        rows = np.array([tuple(row) for row in self._db.run(changed, self._store.project_zone, self._revision)])
        if len(rows):
            numbers = rows[:, 1].astype(np.int64)
            self._table = np.pad(self._table, ((0, 0), (0, max(0, numbers.max() + 1 - self._table.shape[1]))))
            self._table[:, numbers] = rows[:, 2:].T
            self._revision = int(rows[:, 0].max())
