"""The memories' vectors. The embedder may be absent, down or replaced at any time, and they catch up."""

from collections.abc import Callable

import numpy as np

from contemplative_agent.home.database import Database
from contemplative_agent.home.errors import AgentError
from contemplative_agent.llm.embedder import BATCH, Embedder, Vectors
from contemplative_agent.memory.search import Scores

_QUERY_CHARS = 1000


class Meanings:
    """No lock is held while the embedder works."""

    def __init__(self, db: Database, embedder: Embedder | None, say: Callable[[str], None]) -> None:
        self._db, self._embedder, self._say = db, embedder, say
        self._matrix: Vectors = np.empty((0, 0), np.float32)
        self._serial = 0
        self._complete_to = 0
        self._warned = False
        self.floor = 0.0
        """This embedder's cosine between unrelated texts."""

    def query(self, text: str) -> Vectors | None:
        if self._embedder is None:
            return None
        try:
            self.floor = self._embedder.floor
            vector: Vectors = self._embedder.embed([text[:_QUERY_CHARS]], query=True)[0]
        except AgentError as error:
            self._warn(error)
            return None
        return vector

    def catch_up(self, limit: int | None = None) -> bool:
        """Embed the newest `limit` memories that lack a vector from this embedder. False if it does not answer."""
        newest = self._db.value("SELECT coalesce(max(number), 0) FROM memories")
        if self._embedder is None or newest == self._complete_to:
            return self._embedder is not None
        lacking = """
            SELECT m.number, text FROM memories m LEFT JOIN vectors v ON v.number = m.number AND embedder = ?
            WHERE m.number > ? AND ended_at IS NULL AND serial IS NULL ORDER BY 1 DESC LIMIT ?"""
        try:
            identity = self._embedder.identity
            rows = self._db.rows(lacking, identity, self._complete_to, limit or -1)
            for start in range(0, len(rows), BATCH):
                if limit is None and len(rows) > BATCH and not start % (8 * BATCH):
                    self._say(f"Embedding memories with {identity}: {start:,} of {len(rows):,}")
                batch = rows[start : start + BATCH]
                vectors = self._embedder.embed([row["text"] for row in batch])
                with self._db.transaction():
                    for row, vector in zip(batch, vectors, strict=True):
                        insert = "INSERT OR REPLACE INTO vectors VALUES (NULL, ?, ?, ?)"
                        self._db.run(insert, row["number"], identity, vector.tobytes())
        except AgentError as error:
            self._warn(error)
            return False
        if limit is None or len(rows) < limit:
            self._complete_to = newest
        return True

    def cosines(self, query: Vectors, size: int) -> Scores:
        """By memory number, and NaN for one without a vector. Call with the database's lock."""
        assert self._embedder is not None
        if len(self._matrix) < size:
            grown = np.full((size + size // 16 + 64, len(query)), np.nan, np.float32)
            grown[: len(self._matrix), : self._matrix.shape[1]] = self._matrix
            self._matrix = grown
        fresh = "SELECT serial, number, embedder = ?, vector FROM vectors WHERE serial > ? ORDER BY serial"
        for serial, number, ours, blob in self._db.run(fresh, self._embedder.identity, self._serial):
            if number >= len(self._matrix):
                break  # another process is adding memories, which the next search will see
            if ours and len(blob) == query.nbytes:
                self._matrix[number] = np.frombuffer(blob, np.float32)
            self._serial = serial
        return (self._matrix[:size] @ query).astype(np.float64)

    def _warn(self, error: AgentError) -> None:
        if not self._warned:
            self._say(f"Recall goes by words alone for now. {error}")
        self._warned = True
