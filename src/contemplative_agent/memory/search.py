"""Searching by words and by meaning: the sum of the z-scores of BM25 and of cosine."""

import re
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from contemplative_agent.home.text import inert, words
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.memory.patterns import PatternStore, is_unspaced
from contemplative_agent.memory.vectors import Matrix
from contemplative_agent.memory.views import Match

Scores = NDArray[np.float64]

TOKENIZER = "tokenize='porter unicode61 remove_diacritics 2'"
_K1, _B = 1.2, 0.75
_COMMON = """a about after again all also am an and any are as at be because been before being both but by can could d
    did do does doing done for from had has have having he her here hers him his how i if in into is it its just ll m me
    my myself of on or our ours please re s she should so some such t than that the their them then there these they
    this those to too us ve very was we were what when where which while who whom whose why will with would you your
    的 了 是 我 你 他 她 它 们 吗 呢 吧 啊 什 么 在 有 和 这 那 个 一 不 很 请
    我的 我们 什么 怎么 一个 是什 の は を に が"""
COMMON_WORDS = frozenset(_COMMON.split())


def terms(text: str) -> list[str]:
    """The words that say something, and in a script without spaces each character too, since one can be a word."""
    found = words(text)
    characters = dict.fromkeys(c for word in found if len(word) == 2 and is_unspaced(word[0]) for c in word)
    return [term for term in (*found, *characters) if term not in COMMON_WORDS]


def stems(texts: Sequence[str]) -> list[list[str]]:
    """The terms of each text, as a full-text table with `TOKENIZER` holds them."""
    found: list[list[str]] = [[] for _ in texts]
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE texts USING fts5 (terms, content='', {TOKENIZER})")
        db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab (texts, instance)")
        db.executemany("INSERT INTO texts (rowid, terms) VALUES (?, ?)", enumerate(" ".join(terms(t)) for t in texts))
        for number, stem in db.execute("SELECT doc, term FROM stems ORDER BY doc, offset"):
            found[number].append(stem)
    return found


def bm25(counts: Iterable[Scores], lengths: Scores) -> Scores:
    """`counts` has, for each term of a query, how often each text holds it. Any match scores above 0, and a text of
    average length with every term once scores 1, so scores compare across queries and sizes of store."""
    scores, whole = np.zeros(len(lengths)), 0.0
    damping = _K1 * (1 - _B + _B * lengths / max(1.0, lengths.sum() / max(1, len(lengths))))
    for count in counts:
        held = np.flatnonzero(count > 0)
        rarity = np.log((len(lengths) + 1) / (max(1, len(held)) + 0.5))
        scores[held] += rarity * (_K1 + 1) / (1 + damping[held] / count[held])
        whole += rarity
    return scores / whole if whole > 0 else scores


def z_scores(values: Scores) -> Scores:
    """All 0 when the values differ by no more than rounding."""
    if not len(values) or values.std() <= 1e-6 * np.abs(values).max():
        return np.zeros_like(values)
    return (values - float(values.mean())) / float(values.std())


_RARE_COUNT = 3  # a phrase is rare in at most this many patterns, or in at most this share of them
_RARE_SHARE = 0.01
_NEAR = 0.6  # on the embedder's reference scale, where texts on unrelated subjects score 0.55


def search(
    text: str, store: PatternStore, live: Matrix | None, embedder: Embedder | None, limit: int, *, related: bool = False
) -> list[Match]:
    """The best matches first. Without `live` or `embedder`, only patterns that share a word with `text`.

    When few patterns hold the whole of `text` word for word, they lead, whatever the embedder makes of them.
    With `related`, those are left out that neither share a telling word with it nor come near it in meaning.
    """
    text = inert(text).strip()
    numbers = np.array(store.live_numbers(), np.int64)
    if not text or not len(numbers) or limit < 1:
        return []
    terms = [_term(word) for word in words(text)]
    by_words = _bm25(" OR ".join(dict.fromkeys(terms)), store, numbers)
    scores, found = z_scores(by_words), by_words > 0
    if related:
        found = _bm25(" OR ".join(map(_term, _telling(text))), store, numbers) > 0
    if live is not None and embedder is not None and len(live):
        cosines = live.vectors @ embedder.embed([text], query=True)[0]
        _, here, there = np.intersect1d(numbers, live.numbers, assume_unique=True, return_indices=True)
        scores[here] += z_scores(cosines[there].astype(np.float64))
        found[here] |= cosines[there] >= (embedder.cosine_for(_NEAR) if related else -np.inf)
    exact = _bm25(" + ".join(terms), store, numbers) > 0
    if exact.any() and not exact.all() and exact.sum() <= max(_RARE_COUNT, _RARE_SHARE * len(numbers)):
        scores[exact] += max(0, scores[~exact].max() + 1 - scores[exact].min())
    order = np.argsort(-scores, kind="stable")
    best = order[found[order]][:limit]
    patterns = store.numbered(numbers[best].tolist())
    return [Match(pattern, float(score)) for pattern, score in zip(patterns, scores[best], strict=True)]


def _telling(query: str) -> list[str]:
    """Its words without the common ones, unless it has no others."""
    found = list(dict.fromkeys(words(query)))
    return [word for word in found if word not in COMMON_WORDS] or found


def with_hits(text: str, query: str) -> list[tuple[str, bool]]:
    """`text` in pieces, each with whether it is a word of the query, in any of its forms."""
    asked = _telling(query)
    unspaced = [re.escape(word) for word in asked if is_unspaced(word[0])]
    pieces = re.split(f"({'|'.join(unspaced)})", text) if unspaced else [text]
    pieces = [part for piece in pieces for part in re.split(r"([^\W_]+)", piece) if part]
    wanted, *forms = stems([" ".join(word for word in asked if not is_unspaced(word[0])), *pieces])
    marked = [
        (piece, piece.casefold() in asked or bool({*wanted} & {*own})) for piece, own in zip(pieces, forms, strict=True)
    ]
    return [("".join(piece for piece, _ in run), hit) for hit, run in groupby(marked, key=lambda pair: pair[1])]


def _term(word: str) -> str:
    """Quoted, so that FTS5 reads no operator in it. A lone character stands for every pair that it begins."""
    return f'"{word}"*' if len(word) == 1 and is_unspaced(word) else f'"{word}"'


def _bm25(expression: str, store: PatternStore, numbers: NDArray[np.int64]) -> Scores:
    """A score for each of `numbers`: positive for a match, else 0."""
    matched = store.word_scores(expression) if expression else {}
    return np.array([matched.get(number, 0.0) for number in numbers.tolist()])
