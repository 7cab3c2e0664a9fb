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
    """Keeps its own picture of the live patterns, so only one may work on a store at a time."""

    def __init__(self, store: PatternStore, embedder: Embedder, live: Matrix) -> None:
        self._store = store
        self._embedder = embedder.identity
        self._repeat, self._variant = embedder.cosine_for(REPEAT), embedder.cosine_for(VARIANT)
        self._loaded = live.vectors
        self._added: list[Vectors] = []
        self._numbers: list[int] = live.numbers.tolist()
        self._closed: list[int] = []

    def file(self, batch: Sequence[tuple[Pattern, Sequence[Source]]], vectors: Vectors) -> list[Filed]:
        if not batch:
            return []
        to_loaded = vectors @ self._loaded.T if len(self._loaded) else np.empty((len(batch), 0), np.float32)
        with self._store.db.transaction():
            return [
                self._file_one(pattern, sources, vector, cosines)
                for (pattern, sources), vector, cosines in zip(batch, vectors, to_loaded, strict=True)
            ]

    def _file_one(self, pattern: Pattern, sources: Sequence[Source], vector: Vectors, cosines: Vectors) -> Filed:
        if self._added:
            cosines = np.concatenate([cosines, np.array(self._added) @ vector])
        cosines[self._closed] = -1
        nearest = int(cosines.argmax()) if len(cosines) else None
        outcome: Filed = "added"
        if nearest is not None and cosines[nearest] >= self._variant:
            [old] = self._store.numbered([self._numbers[nearest]])
            if cosines[nearest] >= self._repeat:
                self._store.reinforce(old.id, sources)
                return "reinforced"
            self._store.supersede(old.id, pattern)
            self._closed.append(nearest)
            outcome = "superseded"
        number = self._store.add(pattern, sources)
        store_vector(self._store.db, number, self._embedder, vector)
        self._numbers.append(number)
        self._added.append(vector)
        return outcome
