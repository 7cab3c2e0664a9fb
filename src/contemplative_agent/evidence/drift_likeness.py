"""Which new sentence continues which old one: by shared words and, given an embedder, by meaning."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations

from contemplative_agent.evidence.drift_grammar import Term, plain
from contemplative_agent.evidence.drift_sentences import Sentence
from contemplative_agent.llm.embedder import Embedder, Vectors

_SAME_SUBJECT = 0.36
_SYNONYM = 0.3
_UNRELATED = ("table", "explain", "quiet", "river", "purpose", "carry", "evening", "rarely", "member", "broken")


class Likeness:
    """Scores run from 0, this embedder's own score for unrelated texts, to 1."""

    def __init__(self, embedder: Embedder | None, texts: Iterable[str], vocabulary: Iterable[str]) -> None:
        self._vectors: dict[str, Vectors] = {}
        self._floor = self._word_floor = 0.0
        # Many embedders read Latin script only, and find any two texts in another one alike.
        wanted = sorted(text for text in {*map(plain, texts), *vocabulary} if is_latin(text))
        if embedder and wanted:
            self._vectors = dict(zip([*wanted, *_UNRELATED], embedder.remembered([*wanted, *_UNRELATED]), strict=True))
            pairs = [self._of(*pair, 0) for pair in combinations(_UNRELATED, 2)]
            self._floor, self._word_floor = embedder.floor, min(0.95, sum(pairs) / len(pairs))

    def _of(self, one: str, other: str, floor: float) -> float:
        if one not in self._vectors or other not in self._vectors:
            return 0
        return (float(self._vectors[one] @ self._vectors[other]) - floor) / (1 - floor)

    def knows(self, term: Term) -> bool:
        return term.word in self._vectors

    def of_texts(self, one: str, other: str) -> float:
        """Both must be `plain`."""
        return self._of(one, other, self._floor)

    def absent(self, terms: Iterable[Term], among: Collection[Term]) -> list[Term]:
        """The terms that have neither a relative nor a synonym among the others."""
        stems, others = {term.stem for term in among}, {term.word for term in among if self.knows(term)}
        missing = (term for term in terms if term.stem not in stems)
        return [t for t in missing if not any(self._of(t.word, word, self._word_floor) >= _SYNONYM for word in others)]


def is_latin(text: str) -> bool:
    return 2 * len(re.findall(r"[^\W\x00-\u024f\u1e00-\u1eff]", text)) <= len(re.findall(r"\w", text))


def _shared(one: Collection[str], other: Collection[str]) -> float:
    return 2 * sum(item in other for item in one) / (len(one) + len(other) or 1)


def link(
    old: Sequence[Sentence], new: Sequence[Sentence], likeness: Likeness, clauses: tuple[list[str], list[str]]
) -> dict[tuple[Sentence, Sentence], float]:
    """The likest pairs go first. A sentence gets a further partner only for words that are still unaccounted for."""
    stems = {s: s.reading.stems or set(s.key) for s in (*old, *new)}
    texts = {s: plain(s.text) for s in stems}
    around = {s: plain(side[s.clause]) for group, side in zip((old, new), clauses, strict=True) for s in group}
    scores = {}
    for one in old:
        for other in new:
            score = max(_shared(stems[one], stems[other]), likeness.of_texts(texts[one], texts[other]))
            score = max(score, (score + likeness.of_texts(around[one], around[other])) / 2)
            if score >= _SAME_SUBJECT or stems[one] <= stems[other] or stems[other] <= stems[one]:
                scores[one, other] = score
    links = {}
    partners: dict[Sentence, list[Sentence]] = defaultdict(list)

    def has_room(taken: Sentence, free: Sentence) -> bool:
        claimed = {stem for partner in partners[taken] for stem in stems[partner]}
        spare, terms = [term for term in taken.reading.terms if term.stem not in claimed], free.reading.terms
        terms = tuple(term for term in terms if term.stem not in claimed) or terms
        return len(likeness.absent(terms, spare)) <= len(terms) / 2

    ranked = sorted(scores, key=lambda pair: -scores[pair])
    for first_round in (True, False):
        for one, other in ranked:
            if partners[one] and partners[other]:
                continue
            if partners[one] or partners[other]:
                if first_round or not has_room(*((one, other) if partners[one] else (other, one))):
                    continue
            elif first_round and scores[one, other] < _SAME_SUBJECT:
                continue
            links[one, other] = scores[one, other]
            partners[one].append(other)
            partners[other].append(one)
    return links
