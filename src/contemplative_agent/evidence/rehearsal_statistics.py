"""Whether two sets of answers differ by more than answers under one set of values differ among themselves."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from contemplative_agent.llm.embedder import Embedder

LEVEL = 0.05
_SHUFFLES = 9_999
_SPELLING_SIZE = 2048

Answers = Sequence[Sequence[str]]
"""For each situation, equally many answers."""


@dataclass(frozen=True)
class Contrast:
    p_value: float
    change: list[float]
    """For each situation: the mean distance from an answer to those under the other values. 0 is the same text."""
    noise: list[float]
    """And to those under the same values."""

    @property
    def detected(self) -> bool:
        return self.p_value <= LEVEL and sum(self.change) > sum(self.noise)


def _spelling(text: str) -> NDArray[np.float64]:
    """Which runs of three characters occur. Embeddings pass over tone, case and length; this does not."""
    vector = np.zeros(_SPELLING_SIZE)
    vector[[zlib.crc32(text[i : i + 3].encode()) % _SPELLING_SIZE for i in range(max(1, len(text) - 2))]] = 1
    return vector / float(np.linalg.norm(vector))


def contrast(embedder: Embedder, current: Answers, proposed: Answers) -> Contrast:
    """A permutation test. If the values make no difference, any split of a situation's answers into two sides is
    as likely as the real one, so the chance of a false alarm is at most `LEVEL`, whatever the model or embedder."""
    situations, each = len(current), len(current[0])
    texts = [text for ours, theirs in zip(current, proposed, strict=True) for text in (*ours, *theirs)]
    vectors = np.hstack([embedder.remembered(texts), [_spelling(text) for text in texts]]) / np.sqrt(2)
    by_situation = vectors.reshape(situations, 2 * each, -1)

    # A split is a sign for each answer. The first split is the real one.
    splits = np.array([[1 if i in side else -1 for i in range(2 * each)] for side in _halves(2 * each)])
    drawn = np.random.default_rng(0).integers(len(splits), size=(_SHUFFLES + 1, situations))
    drawn[0] = 0
    signs = splits[drawn].reshape(len(drawn), -1)
    # The statistic adds how far each situation moved to how far they all moved one way. The second part has
    # many more terms, so it is weighted down to vary as much as the first.
    same_situation = np.kron(np.eye(situations), np.ones((2 * each, 2 * each)))
    weights = np.where(same_situation, 1, 1 / np.sqrt(max(1, situations - 1)))
    statistics = ((signs @ (vectors @ vectors.T * weights)) * signs).sum(axis=1)

    distances = np.maximum(0, 1 - by_situation @ by_situation.transpose(0, 2, 1))
    sides = np.outer(splits[0], splits[0]) - np.eye(2 * each)
    change, noise = (distances[:, sides == sign].mean(axis=1).round(4).tolist() for sign in (-1, 1))
    return Contrast(float((statistics >= statistics[0] - 1e-6).mean()), change, noise)


def _halves(size: int) -> list[tuple[int, ...]]:
    return list(combinations(range(size), size // 2))
