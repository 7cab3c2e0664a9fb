"""The vectors of a table's texts, such as the patterns or the assistant's memories: made, stored and compared."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from contemplative_agent.home.database import Database
from contemplative_agent.home.workspace import Say
from contemplative_agent.llm.embedder import BATCH, Embedder, Vectors
from contemplative_agent.memory.patterns import LIVE_NUMBERS

_CHUNK = 4 * BATCH


@dataclass(frozen=True)
class TextTable:
    """A table with the columns `number`, `id` and `text`, in a database that has a table `vectors` for it."""

    name: str
    live_numbers: str
    """A query that ends in a WHERE clause, for the rows that need a vector."""


PATTERNS = TextTable("patterns", LIVE_NUMBERS)


@dataclass(frozen=True)
class Matrix:
    """Row i of `vectors` belongs to the text whose number is `numbers[i]`."""

    numbers: NDArray[np.int64]
    vectors: Vectors

    def __len__(self) -> int:
        return len(self.numbers)


class VectorIndex:
    """Each vector is stored with its embedder's identity, so another embedder finds all of them missing.

    No lock is held while the embedder works.
    """

    def __init__(self, db: Database, embedder: Embedder, say: Say, table: TextTable = PATTERNS) -> None:
        self.embedder = embedder
        self._db, self._say, self._table = db, say, table
        self._complete_to = 0
        self._by_number: Vectors = np.empty((0, 0), np.float32)
        self._read_to = 0

    def missing(self) -> list[int]:
        """The live rows without a vector, oldest first. Rows that this index has seen complete are not read again."""
        self._drop_outdated()
        query = f"""
            {self._table.live_numbers} AND number > ?
            EXCEPT SELECT number FROM vectors WHERE number > ? AND embedder = ? ORDER BY 1"""
        return self._db.column(query, self._complete_to, self._complete_to, self.embedder.identity)

    def _drop_outdated(self) -> None:
        identity = self.embedder.identity
        oldest = self._db.value("SELECT vector FROM vectors WHERE embedder = ? ORDER BY rowid LIMIT 1", identity)
        if oldest is not None and self.embedder.outdated(oldest):
            self._say(f"{identity} now gives vectors of another dimension, so the {self._table.name} need new ones.")
            self._db.run("DELETE FROM vectors WHERE embedder = ?", identity)
            self._complete_to = self._read_to = 0
            self._by_number = np.empty((0, 0), np.float32)

    def embed_missing(self, limit: int | None = None) -> int:
        """Embeds all that is missing, or quietly the newest `limit`. Commits as it goes, so a rerun carries on."""
        table = self._table.name
        newest = self._db.value(f"SELECT coalesce(max(number), 0) FROM {table}")
        missing = self.missing()
        due = missing if limit is None else missing[-limit:]
        for start in range(0, len(due), _CHUNK):
            if limit is None:
                self._say(f"Embedding {table} with {self.embedder.identity}: {start:,} of {len(due):,}")
            numbers = due[start : start + _CHUNK]
            texts = [self._db.value(f"SELECT text FROM {table} WHERE number = ?", number) for number in numbers]
            vectors = self.embedder.embed(texts)
            with self._db.transaction():
                for number, vector in zip(numbers, vectors, strict=True):
                    store_vector(self._db, number, self.embedder.identity, vector)
            for number in np.array(numbers)[~vectors.any(axis=1)].tolist():
                name = self._db.value(f"SELECT id FROM {table} WHERE number = ?", number)
                self._say(f"That leaves {name} without a vector. It is found by its words, and tried again next time.")
        if len(due) == len(missing):
            self._complete_to = newest
        return len(due)

    def matrix(self) -> Matrix:
        """The vectors of the live rows, read afresh."""
        live = self._table.live_numbers
        # One statement gives the rows and their count, so another process's commit cannot come between the two.
        query = f"""
            SELECT number, vector, (SELECT count(*) FROM ({live})) FROM vectors
            WHERE +embedder = ? AND number IN ({live}) ORDER BY number"""
        numbers: list[int] = []
        vectors = np.empty((0, 0), np.float32)
        for row, (number, blob, count) in enumerate(self._db.run(query, self.embedder.identity)):
            if not row:
                vectors = np.empty((count, len(blob) // vectors.itemsize), np.float32)
                memory = vectors.data.cast("B")
            memory[row * len(blob) : (row + 1) * len(blob)] = blob
            numbers.append(number)
        return Matrix(np.array(numbers, np.int64), vectors[: len(numbers)])

    def cosines(self, query: Vectors, size: int) -> NDArray[np.float64]:
        """For each number below `size`, and NaN where there is no vector.

        For a process that searches again and again: it reads only the vectors whose rowid is new to it.
        """
        with self._db.lock:
            if len(self._by_number) < size:
                grown = np.full((size + size // 16 + 64, len(query)), np.nan, np.float32)
                grown[: len(self._by_number), : self._by_number.shape[1]] = self._by_number
                self._by_number = grown
            fresh = "SELECT rowid, number, embedder = ?, vector FROM vectors WHERE rowid > ? ORDER BY rowid"
            for rowid, number, ours, blob in self._db.run(fresh, self.embedder.identity, self._read_to):
                if number >= len(self._by_number):
                    break  # another process is adding rows, which the next search will see
                if ours and len(blob) == query.nbytes:
                    self._by_number[number] = np.frombuffer(blob, np.float32)
                self._read_to = rowid
            return (self._by_number[:size] @ query).astype(np.float64)


def store_vector(db: Database, number: int, embedder: str, vector: Vectors) -> None:
    """Zeros, which stand for a text that the embedder cannot take, are not stored."""
    if not np.any(vector):
        return
    blob = np.asarray(vector, np.float32).tobytes()
    db.run("INSERT OR REPLACE INTO vectors (number, embedder, vector) VALUES (?, ?, ?)", number, embedder, blob)


def live_matrix(db: Database, embedder: Embedder, say: Say) -> Matrix:
    """The vectors of all live patterns, after making those that are missing."""
    index = VectorIndex(db, embedder, say)
    index.embed_missing()
    return index.matrix()
