"""Exact average-linkage clustering of unit vectors, in linear memory.

The mean cosine between two clusters is the dot product of their means, so no n x n matrix is needed. A merged
cluster is never closer to a third than the closer of its parts was, which has three consequences. All mutual nearest
neighbours can merge at once. A cluster with no neighbour at the threshold is finished. And a cluster whose nearest
neighbour has merged keeps its old similarity as an upper bound, so its next search can wait until it is needed.
"""

import numpy as np
from numpy.typing import NDArray

from contemplative_agent.llm.embedder import Vectors

_BLOCK = 256  # rows of similarities held at a time
_MIN_SEARCHES = 32  # a pass over the means costs little more for this many rows than for one
_NEARLY_ONE = 1 - 1e-5  # rounding keeps a vector's float32 cosine with itself above this
_SAME = 1e-6  # copies of one vector differ by less in every dimension
_MAX_CLOSED_SHARE = 0.1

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
        self.nearest, self.best = _nearest_neighbours(self.means)
        self.open = np.ones(len(vectors), np.bool_)
        self.stale = ~self.open
        self.finished: list[list[int]] = []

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
        """The stale rows to search now: new clusters, those that hold up a merge, then the highest bounds."""
        urgent = merged.copy()
        urgent[self.nearest[self.open & ~self.stale]] = True
        stale = np.flatnonzero(self.open & self.stale)
        order = np.argsort(-np.where(urgent[stale], np.inf, self.best[stale]), kind="stable")
        return stale[order[: max(_MIN_SEARCHES, int(np.count_nonzero(urgent[stale])))]]

    def search(self, rows: _Rows) -> None:
        closed = np.where(self.open, 0, -np.inf).astype(np.float32)
        for start in range(0, len(rows), _BLOCK):
            block = rows[start : start + _BLOCK]
            cosines = self.means[block] @ self.means.T
            cosines += closed
            self.nearest[block], self.best[block] = _best_other(cosines, block)
        self.stale[rows] = False


def _best_other(cosines: Vectors, own_columns: _Rows) -> tuple[_Rows, Vectors]:
    rows = np.arange(len(cosines))
    cosines[rows, own_columns] = -np.inf
    columns = cosines.argmax(axis=1)
    return columns, cosines[rows, columns]


def _nearest_neighbours(vectors: Vectors) -> tuple[_Rows, Vectors]:
    """Each row's nearest other row and their cosine. Every pair is multiplied once, and serves both of its rows."""
    nearest = np.zeros(len(vectors), np.intp)
    best = np.full(len(vectors), -np.inf, np.float32)
    for start in range(0, len(vectors), _BLOCK):
        end = min(start + _BLOCK, len(vectors))
        cosines = vectors[start:end] @ vectors[:end].T
        nearest[start:end], best[start:end] = _best_other(cosines, np.arange(start, end))
        offered = cosines[:, :start].max(axis=0)
        improved = np.flatnonzero(offered > best[:start])
        nearest[improved], best[improved] = start + cosines[:, improved].argmax(axis=0), offered[improved]
    return nearest, best
