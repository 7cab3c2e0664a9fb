"""The vectors of live patterns: stored with their embedder's identity, and loaded as one matrix."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from contemplative_agent.home.database import Database
from contemplative_agent.home.workspace import Say
from contemplative_agent.llm.embedder import BATCH, Embedder, Vectors
from contemplative_agent.memory.patterns import LIVE

_LIVE_NUMBERS = f"SELECT number FROM patterns INDEXED BY patterns_live WHERE {LIVE}"
_CHUNK = 4 * BATCH


@dataclass(frozen=True)
class Matrix:
    """Row i of `vectors` belongs to the pattern whose number is `numbers[i]`."""

    numbers: NDArray[np.int64]
    vectors: Vectors

    def __len__(self) -> int:
        return len(self.numbers)


def store_vector(db: Database, number: int, embedder: str, vector: Vectors) -> None:
    db.run(
        "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", number, embedder, np.asarray(vector, np.float32).tobytes()
    )


def embed_missing(db: Database, embedder: Embedder, say: Say) -> int:
    """Give every live pattern a vector from this embedder. Commits as it goes, so a rerun carries on."""
    stale = db.column(f"{_LIVE_NUMBERS} EXCEPT SELECT number FROM vectors WHERE embedder = ?", embedder.identity)
    for start in range(0, len(stale), _CHUNK):
        say(f"Embedding patterns with {embedder.identity}: {start:,} of {len(stale):,}")
        numbers = stale[start : start + _CHUNK]
        vectors = embedder.embed([db.value("SELECT text FROM patterns WHERE number = ?", n) for n in numbers])
        with db.transaction():
            for number, vector in zip(numbers, vectors, strict=True):
                store_vector(db, number, embedder.identity, vector)
    return len(stale)


def live_matrix(db: Database, embedder: Embedder, say: Say) -> Matrix:
    embed_missing(db, embedder, say)
    # One statement gives the rows and their count, so another process's commit cannot come between the two.
    query = f"""
        SELECT number, vector, (SELECT count(*) FROM ({_LIVE_NUMBERS})) FROM vectors
        WHERE +embedder = ? AND number IN ({_LIVE_NUMBERS}) ORDER BY number"""
    numbers: list[int] = []
    vectors = np.empty((0, 0), np.float32)
    for row, (number, blob, count) in enumerate(db.run(query, embedder.identity)):
        if not row:
            vectors = np.empty((count, len(blob) // vectors.itemsize), np.float32)
            memory = vectors.data.cast("B")
        memory[row * len(blob) : (row + 1) * len(blob)] = blob
        numbers.append(number)
    return Matrix(np.array(numbers, np.int64), vectors[: len(numbers)])
