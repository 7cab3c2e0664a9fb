"""Exact average-linkage clustering of unit vectors, in linear memory.

The mean cosine between two clusters is the dot product of their means, so no n x n matrix is needed. A merged
cluster is never closer to a third than the closer of its parts was, which has three consequences. All mutual nearest
neighbours can merge at once. A cluster with no neighbour at the threshold is finished. And a cluster whose nearest
neighbour has merged keeps its old similarity as an upper bound, so its next search can wait until it is needed.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from contemplative_agent.llm.embedder import Vectors

_TILE_ROWS = 512
_TILE_COLUMNS = 2048
_MIN_SEARCHES = 32  # a pass over the means costs little more for this many rows than for one
_ROWS_PER_SEARCH = 32  # when a round searches for more of the rows, the next merges spoil more of the answers
_NEARLY_ONE = 1 - 1e-5  # rounding keeps a vector's float32 cosine with itself above this
_SAME = 1e-6  # copies of one vector differ by less in every dimension
_MAX_CLOSED_SHARE = 0.07

_Rows = NDArray[np.intp]


def cluster(vectors: Vectors, threshold: float) -> list[list[int]]:
    """Merge clusters while their mean pairwise cosine is at least `threshold`.

    Returns the row numbers of each cluster in ascending order, largest cluster first. Every row is in one.
    """
    forest = _Forest(vectors)
    while forest.close_below(min(threshold, _NEARLY_ONE)):
        forest.search(forest.due(merged=forest.merge_mutual()))
    return sorted((sorted(rows) for rows in forest.finished), key=lambda rows: (-len(rows), rows[0]))


class _Forest:
    """One row for each cluster. Where `stale` is set, `nearest` is unknown and `best` is an upper bound."""

    def __init__(self, vectors: Vectors) -> None:
        self.means = np.array(vectors, np.float32, order="C")
        self.members = [[row] for row in range(len(vectors))]
        self.nearest = np.zeros(len(vectors), np.intp)
        self.best = np.full(len(vectors), -np.inf, np.float32)
        self.open = np.ones(len(vectors), np.bool_)
        self.stale = ~self.open
        self.finished: list[list[int]] = []
        self._search_all()

    def close_below(self, threshold: float) -> bool:
        """Set aside the clusters that can merge no more, and say whether any others are left."""
        done = np.flatnonzero(self.open & ~(self.best >= np.float32(threshold)))
        self.finished += [self.members[row] for row in done]
        self.open[done] = False
        self.stale |= ~self.open[self.nearest]
        if np.count_nonzero(~self.open) > _MAX_CLOSED_SHARE * len(self.open):
            self._drop_closed_rows()
        return bool(self.open.any())

    def _drop_closed_rows(self) -> None:
        kept = np.flatnonzero(self.open)
        self.nearest = np.maximum(np.cumsum(self.open) - 1, 0)[self.nearest[kept]]
        self.members = [self.members[row] for row in kept]
        self.means, self.best = self.means[kept], self.best[kept]
        self.open, self.stale = self.open[kept], self.stale[kept]

    def merge_mutual(self) -> NDArray[np.bool_]:
        """Merge each cluster into its nearest neighbour if that has none nearer. Returns which rows have grown."""
        grown = np.zeros_like(self.open)
        # Copies of one vector all point at the same row. They join it in one round, not in one round each.
        fresh = self.open & ~self.stale
        copy = fresh & (self.best >= _NEARLY_ONE)
        copy[copy] = np.abs(self.means[copy] - self.means[self.nearest[copy]]).max(axis=1) < _SAME
        for row in np.flatnonzero(copy | (fresh & (self.best >= self.best[self.nearest]))):
            other = self.nearest[row]
            if copy[row] and not self.open[other]:
                other = self.nearest[other]  # the row that it has just joined
            if self.open[other] and not grown[row] and (copy[row] or not grown[other]):
                share = len(self.members[row]) / (len(self.members[row]) + len(self.members[other]))
                self.means[other] += share * (self.means[row] - self.means[other])
                self.members[other] += self.members[row]
                self.open[row], grown[other] = False, True
        self.stale |= grown | grown[self.nearest] | ~self.open[self.nearest]
        return grown

    def due(self, merged: NDArray[np.bool_]) -> _Rows:
        """The stale rows to search now: first new clusters and those that hold up a merge, highest bounds first."""
        urgent = merged.copy()
        urgent[self.nearest[self.open & ~self.stale]] = True
        stale = np.flatnonzero(self.open & self.stale)
        order = np.lexsort((-self.best[stale], ~urgent[stale]))
        return stale[order[: min(_TILE_ROWS, max(_MIN_SEARCHES, len(self.open) // _ROWS_PER_SEARCH))]]

    def search(self, rows: _Rows) -> None:
        closed = np.where(self.open, 0, -np.inf).astype(np.float32)
        self.best[rows], self.stale[rows] = -np.inf, False
        for columns, cosines in self._tiles(rows, len(self.means)):
            cosines += closed[columns]
            self._offer(rows, columns, cosines)

    def _search_all(self) -> None:
        """Each pair is multiplied once, and serves both of its rows."""
        for start in range(0, len(self.means), _TILE_ROWS):
            end = min(start + _TILE_ROWS, len(self.means))
            rows = np.arange(start, end)
            for columns, cosines in self._tiles(rows, end):
                self._offer(rows, columns, cosines)
                improved = cosines.max(axis=0) > self.best[columns]
                self._offer(columns[improved], rows, cosines[:, improved].T)

    def _tiles(self, rows: _Rows, end: int) -> Iterator[tuple[_Rows, Vectors]]:
        """The cosines of these rows with the other rows before `end`, in pieces that fit the processor's cache."""
        means = self.means[rows]
        for start in range(0, end, _TILE_COLUMNS):
            stop = min(start + _TILE_COLUMNS, end)
            cosines = means @ self.means[start:stop].T
            own = np.flatnonzero((rows >= start) & (rows < stop))
            cosines[own, rows[own] - start] = -np.inf
            yield np.arange(start, stop), cosines

    def _offer(self, rows: _Rows, columns: _Rows, cosines: Vectors) -> None:
        """Give each row its best of these columns, unless it has one as good."""
        top = cosines.argmax(axis=1)
        offered = cosines[np.arange(len(rows)), top]
        better = offered > self.best[rows]
        self.nearest[rows[better]], self.best[rows[better]] = columns[top[better]], offered[better]
