"""Searching live patterns by words and by meaning: the sum of the z-scores of BM25 and of cosine."""

import numpy as np
from numpy.typing import NDArray

from contemplative_agent.home.text import inert, words
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.memory.patterns import PatternStore, is_unspaced
from contemplative_agent.memory.ranking import Scores, z_scores
from contemplative_agent.memory.vectors import Matrix
from contemplative_agent.memory.views import Match

_RARE_COUNT = 3  # a phrase is rare in at most this many patterns, or in at most this share of them
_RARE_SHARE = 0.01


def search(text: str, store: PatternStore, live: Matrix | None, embedder: Embedder | None, limit: int) -> list[Match]:
    """The best matches first. Without `live` or `embedder`, only patterns that share a word with `text`.

    When few patterns hold the whole of `text` word for word, they lead, whatever the embedder makes of them.
    """
    text = inert(text).strip()
    numbers = np.array(store.live_numbers(), np.int64)
    if not text or not len(numbers) or limit < 1:
        return []
    terms = [_term(word) for word in words(text)]
    by_words = _bm25(" OR ".join(dict.fromkeys(terms)), store, numbers)
    scores, found = z_scores(by_words), by_words > 0
    if live is not None and embedder is not None and len(live):
        cosines = live.vectors @ embedder.embed([text], query=True)[0]
        _, here, there = np.intersect1d(numbers, live.numbers, assume_unique=True, return_indices=True)
        scores[here] += z_scores(cosines[there].astype(np.float64))
        found[here] = True
    exact = _bm25(" + ".join(terms), store, numbers) > 0
    if exact.any() and not exact.all() and exact.sum() <= max(_RARE_COUNT, _RARE_SHARE * len(numbers)):
        scores[exact] += max(0, scores[~exact].max() + 1 - scores[exact].min())
    order = np.argsort(-scores, kind="stable")
    best = order[found[order]][:limit]
    patterns = store.numbered(numbers[best].tolist())
    return [Match(pattern, float(score)) for pattern, score in zip(patterns, scores[best], strict=True)]


def _term(word: str) -> str:
    """Quoted, so that FTS5 reads no operator in it. A lone character stands for every pair that it begins."""
    return f'"{word}"*' if len(word) == 1 and is_unspaced(word) else f'"{word}"'


def _bm25(expression: str, store: PatternStore, numbers: NDArray[np.int64]) -> Scores:
    """A score for each of `numbers`: positive for a match, else 0."""
    query = "SELECT rowid, -bm25(pattern_words) FROM pattern_words WHERE pattern_words MATCH ?"
    matched = dict(store.db.run(query, expression)) if expression else {}
    return np.array([matched.get(number, 0.0) for number in numbers.tolist()])
