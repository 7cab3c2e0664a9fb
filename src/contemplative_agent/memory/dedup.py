"""Filing new patterns: a repeat reinforces the old one, a close variant supersedes it, the rest are added."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from contemplative_agent.llm.embedder import Embedder, Vectors
from contemplative_agent.memory.patterns import Pattern, PatternStore, Source
from contemplative_agent.memory.vectors import Matrix, store_vector

REPEAT = 0.90  # both on the embedder's reference scale
VARIANT = 0.80

Filed = Literal["added", "reinforced", "superseded"]


class Filer:
    """Keeps its own copy of the vectors, so only one may work on a store at a time, and none after a rollback."""

    def __init__(self, store: PatternStore, embedder: Embedder, live: Matrix) -> None:
        self._store = store
        self._embedder = embedder.identity
        self._repeat, self._variant = embedder.cosine_for(REPEAT), embedder.cosine_for(VARIANT)
        self._loaded = live.vectors
        self._added: list[Vectors] = []
        self._numbers: list[int] = live.numbers.tolist()

    def file(self, batch: Sequence[tuple[Pattern, Sequence[Source]]], vectors: Vectors) -> list[Filed]:
        if not batch:
            return []
        # A column for each stored pattern, then one for each of the batch, moved up to join them when it is stored.
        stored = [part for part in (self._loaded, np.array(self._added)) if len(part)]
        cosines = np.concatenate([vectors @ part.T for part in (*stored, vectors)], axis=1)
        first = len(self._numbers)
        outcomes: list[Filed] = []
        with self._store.db.transaction():
            for (pattern, sources), vector, row in zip(batch, vectors, cosines, strict=True):
                old, cosine = self._nearest_live(row[: len(self._numbers)])
                if old is not None and cosine >= self._repeat:
                    self._store.reinforce(old, sources)
                    outcomes.append("reinforced")
                    continue
                if old is not None:
                    self._store.supersede(old, pattern)
                number = self._store.add(pattern, sources)
                store_vector(self._store.db, number, self._embedder, vector)
                cosines[:, len(self._numbers)] = cosines[:, first + len(outcomes)]
                self._numbers.append(number)
                self._added.append(vector)
                outcomes.append("added" if old is None else "superseded")
        return outcomes

    def _nearest_live(self, cosines: Vectors) -> tuple[str | None, float]:
        """The id of the nearest pattern that is at least a variant. The store says which are still live."""
        close = np.flatnonzero(cosines >= self._variant)
        for column in close[np.argsort(-cosines[close], kind="stable")]:
            if (pattern_id := self._store.live_id(self._numbers[column])) is not None:
                return pattern_id, float(cosines[column])
        return None, 0.0
