"""Themes: clusters of patterns, with siblings merged, ranked by how widely they were observed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from contemplative_agent.home.clock import DAY, day_of
from contemplative_agent.llm.embedder import Embedder, Vectors
from contemplative_agent.memory.clustering import cluster
from contemplative_agent.memory.patterns import LIVE, Pattern, PatternStore, Source
from contemplative_agent.memory.vectors import Matrix

CLUSTER = 0.70  # on the embedder's reference scale
SIBLING = 0.70  # between two clusters' directions from the centre of the pool, which needs no calibration
MIN_SUPPORT = 3  # patterns, or episodes behind them
_HALF_LIFE = 60 * DAY


@dataclass(frozen=True)
class Theme:
    patterns: tuple[Pattern, ...]
    """The most typical first."""
    days: int
    support: float


def _support(sources: Sequence[Source], newest: float) -> float:
    """(1 + distinct days) x (1 + distinct authors), each fading with age. So ten observations from one afternoon
    count for less than three from three weeks, and a habit long given up for less than a present one."""
    weights = [(source, 0.5 ** ((newest - source.at) / _HALF_LIFE)) for source in sources]  # oldest first
    days = {day_of(source.at): weight for source, weight in weights}
    authors = {source.author.casefold(): weight for source, weight in weights if source.author}
    return float((1 + sum(days.values())) * (1 + sum(authors.values())))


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
    themes, newest = [], store.db.value("SELECT max(at) FROM pattern_sources")
    for group in _merge_siblings(cluster(vectors, embedder.cosine_for(CLUSTER)), vectors, live.vectors.mean(axis=0)):
        patterns = store.numbered(numbers[by_typicality(group, vectors)].tolist())
        sources = store.sources([pattern.id for pattern in patterns])
        episodes = {source.episode for source in sources}
        one_episode = len(episodes) == 1 and "" not in episodes  # 2.x's oldest patterns name none
        if max(len(patterns), len(episodes)) >= MIN_SUPPORT and not one_episode:
            days = len({day_of(source.at) for source in sources})
            themes.append(Theme(tuple(patterns), days, _support(sources, newest)))
    return sorted(themes, key=lambda theme: (round(theme.support, 2), len(theme.patterns)), reverse=True)
