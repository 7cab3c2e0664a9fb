"""Ranking memories: by words and meaning, with what was said around them, times effectiveness and freshness."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from contemplative_agent.home.clock import DAY, MINUTE
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.workspace import Say
from contemplative_agent.llm.embedder import BATCH, Embedder, Vectors
from contemplative_agent.memory.search import Scores, bm25, stems
from contemplative_agent.memory.vectors import VectorIndex
from self_agent.memory.store import MAX_CHARS, MEMORIES, RANKING_FIGURES, Memory, MemoryStore

_QUERY_CHARS = 1000
_MAX_TERMS = 48
_SITTING = 30 * MINUTE
_AROUND = {1: 0.6, 2: 0.4, -1: 0.4, -2: 0.4}  # what a word counts for, this many memories earlier
# Against 1 for a memory's own meaning. `benchmarks/recall.py` measures them.
_OWN_WORDS, _PASSAGE_WORDS, _PASSAGE_MEANING, _ANSWER, _SUBJECT, _BRIEF = 0.3, 1.1, 0.4, 0.25, 0.2, 0.7
_RELATED = 0.1
_FADED = 0.5


@dataclass(frozen=True)
class Hit:
    memory: Memory
    score: float
    closeness: float | None
    """In meaning alone, from 0 to 1; None without vectors."""
    related: bool
    """It shares a term with the query or is near it in meaning, and is not just the best of what there is."""


@dataclass(frozen=True)
class _Query:
    floor: float
    """The embedder's cosine between unrelated texts."""
    vector: Vectors


class MemoryIndex:
    """The embedder may be absent, down or replaced at any time. Words then do alone, and the vectors catch up."""

    def __init__(self, store: MemoryStore, embedder: Embedder | None, say: Say) -> None:
        self._store, self._say = store, say
        self._vectors = VectorIndex(store.db, embedder, say, MEMORIES) if embedder else None
        self._table = np.zeros((len(RANKING_FIGURES), 1))
        self._revision = 0
        self._warned = False

    def catch_up(self, limit: int | None = BATCH) -> bool:
        """Embeds the newest `limit` memories that lack a vector, or all. False if no embedder answers."""
        if self._vectors is None:
            return False
        try:
            self._vectors.embed_missing(limit)
        except AgentError as error:
            self._warn(error)
            return False
        return True

    def rank(self, text: str, limit: int, *, patient: bool = False) -> list[Hit]:
        """The best first. A `patient` search embeds all that lacks a vector, others one batch, so no chat stalls."""
        query = self._query(text) if self.catch_up(None if patient else BATCH) else None
        wanted = list(dict.fromkeys(stems([text[:MAX_CHARS]])[0]))[:_MAX_TERMS]
        with self._store.db.lock:
            self._refresh()
            numbers = np.flatnonzero(self._table[0])
            if not len(numbers):
                return []
            _, length, created, touched, loaded, referenced, asks, half_life = self._table.take(numbers, axis=1)
            counts, opens = self._occurrences(wanted, numbers)
            by_words = bm25(counts, length)
            by_meaning, embedded = self._closeness(query, numbers)
            scores = _OWN_WORDS * by_words + by_meaning
            scores += _from_neighbours(counts, length, by_meaning, asks * (by_words + by_meaning), created)
            # A memory that opens with a word of the query is about it. One far briefer than the rest says little.
            scores *= (1 + _SUBJECT * opens) * np.clip((length / max(1, length.mean())) ** 0.3, _BRIEF, 1)
            found, related = (by_words > 0) | embedded, (by_words > 0) | (by_meaning >= _RELATED)
            days = (self._store.clock.now() - touched) / DAY
            scores *= effectiveness(loaded, referenced) * freshness(days, half_life)
            places = np.flatnonzero(found)[::-1]  # of equals, the newer first
            if len(places) > limit:
                places = places[scores[places] >= np.partition(scores[places], -limit)[-limit]]
            best = places[np.argsort(-scores[places], kind="stable")[:limit]]
            memories = [self._store.numbered(int(number)) for number in numbers[best]]
        return [
            Hit(memory, float(scores[i]), float(by_meaning[i]) if embedded[i] else None, bool(related[i]))
            for memory, i in zip(memories, best, strict=True)
        ]

    def _query(self, text: str) -> _Query | None:
        if self._vectors is None:
            return None
        embedder = self._vectors.embedder
        try:
            return _Query(embedder.floor, embedder.embed([text[:_QUERY_CHARS]], query=True)[0])
        except AgentError as error:
            self._warn(error)
            return None

    def _warn(self, error: AgentError) -> None:
        if not self._warned:
            self._say(f"Recall goes by words alone for now. {error}")
        self._warned = True

    def _closeness(self, query: _Query | None, numbers: NDArray[np.intp]) -> tuple[Scores, NDArray[np.bool_]]:
        """From 0 for an unrelated text to 1 for the same one, under any embedder; and which memories have a vector."""
        if query is None or self._vectors is None:
            return np.zeros(len(numbers)), np.zeros(len(numbers), np.bool_)
        cosines = self._vectors.cosines(query.vector, self._table.shape[1])[numbers]
        embedded = ~np.isnan(cosines)
        # Some embedders put a question further from any statement than statements are from each other.
        floor = min(query.floor, cosines[embedded].mean() if embedded.any() else 1)
        return np.fmax(cosines - floor, 0) / (1 - floor), embedded

    def _occurrences(self, wanted: list[str], numbers: NDArray[np.intp]) -> tuple[list[Scores], Scores]:
        """How often each memory holds each term, and whether it opens with one."""
        counts, opens = [], np.zeros(size := self._table.shape[1])
        for stem in wanted:
            listed = self._store.occurrences(stem, size)
            places = np.fromstring(listed, np.int64, sep=",") if listed else np.empty(0, np.int64)
            counts.append(np.bincount(np.abs(places), minlength=size)[numbers].astype(np.float64))
            opens[-places[places < 0]] = 1
        return counts, opens[numbers]

    def _refresh(self) -> None:
        rows = np.array(self._store.figures_since(self._revision))
        if len(rows):
            numbers = rows[:, 1].astype(np.int64)
            self._table = np.pad(self._table, ((0, 0), (0, max(0, numbers.max() + 1 - self._table.shape[1]))))
            self._table[:, numbers] = rows[:, 2:].T
            self._revision = int(rows[:, 0].max())


def effectiveness(loaded: Scores, referenced: Scores) -> Scores:
    """From 1 for what is new or always referenced, towards 0.5 for what is loaded in vain."""
    return 0.5 + 0.5 * (referenced + 2) / (loaded + 2)


def freshness(days: Scores, half_life: Scores) -> Scores:
    """What can fade halves with each half-life. The rest stays, so an old exact match can still be found."""
    return _FADED + (1 - _FADED) * np.exp2(-np.maximum(days, 0) / half_life)


def _moved(values: Scores, step: int) -> Scores:
    """Each place gets the value from `step` places before it."""
    moved = np.roll(values, step)
    moved[slice(step) if step > 0 else slice(step, None)] = 0
    return moved


def _from_neighbours(counts: list[Scores], length: Scores, meaning: Scores, asked: Scores, created: Scores) -> Scores:
    """What is told in one sitting belongs together: "It is on Friday" is found by the words of the memory before it.
    So a memory is also matched as part of its passage, and one that follows a question shares the question's score."""
    linked = {step: np.abs(created - _moved(created, step)) <= _SITTING for step in _AROUND}

    def widened(values: Scores) -> Scores:
        held, wide = np.flatnonzero(values > 0), values.copy()
        for step, share in _AROUND.items():
            places = held[(held + step >= 0) & (held + step < len(values))]
            wide[places + step] += share * linked[step][places + step] * values[places]
        return wide

    nearest: Scores = np.max([meaning, *(linked[step] * _moved(meaning, step) for step in _AROUND)], axis=0)
    passage = _PASSAGE_WORDS * bm25(map(widened, counts), widened(length)) + _PASSAGE_MEANING * nearest
    return passage + _ANSWER * np.where(linked[1], _moved(asked, 1), 0)
