"""Themes: clusters of patterns, with siblings merged, ranked by how widely they were observed."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from contemplative_agent.home.clock import day_of
from contemplative_agent.llm.embedder import Embedder, Vectors
from contemplative_agent.memory.clustering import cluster
from contemplative_agent.memory.patterns import LIVE, Pattern, PatternStore
from contemplative_agent.memory.vectors import Matrix

CLUSTER = 0.70  # on the embedder's reference scale
SIBLING = 0.70  # between two clusters' directions from the centre of the pool, which needs no calibration
MIN_SUPPORT = 3  # patterns, or episodes behind them


@dataclass(frozen=True)
class Theme:
    patterns: tuple[Pattern, ...]
    """The most typical first."""
    days: int
    authors: int

    @property
    def rank(self) -> tuple[int, int]:
        """Ten observations from one afternoon with one author count for less than three from three weeks."""
        return (1 + self.days) * (1 + self.authors), len(self.patterns)


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6), np.float32)


def by_typicality(rows: list[int], vectors: Vectors) -> list[int]:
    return [rows[i] for i in np.argsort(-(vectors[rows] @ vectors[rows].mean(axis=0)), kind="stable")]


def _merge_siblings(groups: list[list[int]], vectors: Vectors, centre: Vectors) -> list[list[int]]:
    large = [group for group in groups if len(group) >= MIN_SUPPORT]
    if len(large) < 2:
        return groups
    directions = _unit(np.array([vectors[group].mean(axis=0) - centre for group in large]))
    merged = [[row for i in family for row in large[i]] for family in cluster(directions, SIBLING)]
    return merged + [group for group in groups if len(group) < MIN_SUPPORT]


def find_themes(store: PatternStore, live: Matrix, embedder: Embedder, considered: Collection[str]) -> list[Theme]:
    """Among the live patterns that are not `considered` and that 2.x did not flag as noise. Best first."""
    query = f"SELECT number, id FROM patterns WHERE {LIVE} AND NOT coalesce(json_extract(legacy, '$.gated'), 0)"
    keep = np.isin(live.numbers, [number for number, name in store.db.run(query) if name not in considered])
    if not keep.any():
        return []
    numbers, vectors = (live.numbers, live.vectors) if keep.all() else (live.numbers[keep], live.vectors[keep])
    themes = []
    for group in _merge_siblings(cluster(vectors, embedder.cosine_for(CLUSTER)), vectors, live.vectors.mean(axis=0)):
        patterns = store.numbered(numbers[by_typicality(group, vectors)].tolist())
        sources = store.sources([pattern.id for pattern in patterns])
        if max(len(patterns), len({source.episode for source in sources})) >= MIN_SUPPORT:
            days = {day_of(source.at) for source in sources}
            themes.append(Theme(tuple(patterns), len(days), len({s.author.casefold() for s in sources if s.author})))
    return sorted(themes, key=lambda theme: theme.rank, reverse=True)
