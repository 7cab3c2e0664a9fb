"""Which new sentence continues which old one: by shared words and, given an embedder, by meaning."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

from contemplative_agent.evidence.drift_grammar import plain
from contemplative_agent.evidence.drift_sentences import Sentence
from contemplative_agent.llm.embedder import Embedder, Vectors

_SAME_SUBJECT = 0.3
_SAME_PLACE = 0.12  # is enough within two clauses that belong together
_MORE_OF_IT = 0.45
_MOST_PARTNERS = 30
_MOST_HOLDERS = 200  # a word that more changed sentences hold tells none of them apart


def is_latin(text: str) -> bool:
    """Many embedders read Latin script only, and find any two texts in another one alike."""
    return 2 * len(re.findall(r"[^\W\x00-\u024f\u1e00-\u1eff]", text)) <= len(re.findall(r"\w", text))


class Likeness:
    """Scores run from 0, this embedder's own score for unrelated texts, to 1. What it cannot read scores 0."""

    def __init__(self, embedder: Embedder | None) -> None:
        self._embedder = embedder
        self._vectors: dict[str, Vectors] = {}

    def reads(self, text: str) -> bool:
        return bool(self._embedder) and is_latin(text)

    def learn(self, texts: Iterable[str]) -> None:
        if self._embedder and (wanted := sorted(filter(self.reads, set(texts) - self._vectors.keys()))):
            self._vectors.update(zip(wanted, self._embedder.remembered(wanted), strict=True))

    def of(self, one: str, other: str) -> float:
        """Both must have been learned."""
        if not self._embedder or one not in self._vectors or other not in self._vectors:
            return 0
        return (float(self._vectors[one] @ self._vectors[other]) - self._embedder.floor) / (1 - self._embedder.floor)

    def best(self, text: str, others: Collection[str]) -> float:
        self.learn([text, *others])
        return max((self.of(text, other) for other in others), default=0)


def _shared(one: set[str], other: set[str]) -> float:
    """A single word in common is no evidence, unless there is hardly another."""
    common = len(one & other)
    return 2 * common / (len(one) + len(other)) if common > 1 or len(one | other) <= 3 else 0


def link(
    old: Sequence[Sentence], new: Sequence[Sentence], likeness: Likeness, kin: set[tuple[int, int]]
) -> dict[tuple[Sentence, Sentence], float]:
    """`kin` holds the pairs of clauses that share an unchanged sentence. The likest sentences pair off first."""
    if not (old and new):
        return {}
    stems = {s: s.reading.stems or set(s.key) for s in (*old, *new)}
    texts = {s: plain(s.text).strip('"“” ') for s in stems}
    around: dict[Sentence, str] = {}
    for clause in (list(group) for side in (old, new) for _, group in groupby(side, lambda s: s.clause)):
        around |= dict.fromkeys(clause, " ".join(texts[s] for s in clause))
    likeness.learn([*texts.values(), *around.values()])
    scores, ranks = {}, {}
    holding = defaultdict(list)
    for sentence in new:
        for stem in stems[sentence]:
            holding[stem].append(sentence)
    for one in old:
        telling = (holding[stem] for stem in sorted(stems[one]) if len(holding[stem]) <= _MOST_HOLDERS)
        sharing = Counter(other for holders in telling for other in holders)
        for other in new if likeness.reads(one.text) else dict(sharing.most_common(_MOST_PARTNERS)):
            meaning, context = likeness.of(texts[one], texts[other]), likeness.of(around[one], around[other])
            score = max(shared := _shared(stems[one], stems[other]), meaning)
            rank = max(score, context) if score >= _SAME_PLACE else score
            if score >= _SAME_PLACE or stems[one] <= stems[other] or stems[other] <= stems[one]:
                scores[one, other], ranks[one, other] = score, (rank, 2 * shared + meaning + context)
    links = {}
    kin = set(kin)
    partners: dict[Sentence, list[Sentence]] = defaultdict(list)

    def has_room(taken: Sentence, free: Sentence) -> bool:
        """A sentence that was split or merged gets a further partner, for words that are still unaccounted for."""
        claimed = {stem for partner in partners[taken] for stem in stems[partner]}
        spare, wanted = stems[taken] - claimed, stems[free] - claimed or stems[free]
        if len(wanted & spare) >= len(wanted) / 2 or (stems[free] <= stems[taken] & claimed and not free.reading.marks):
            return True
        size = sum(len(stems[s]) for s in (free, *partners[taken]))
        return size <= 1.4 * len(stems[taken]) and likeness.of(texts[taken], texts[free]) >= _MORE_OF_IT

    ranked = sorted(scores, key=lambda pair: -ranks[pair][1])
    for last_round in (False, True):
        for one, other in ranked:
            if partners[one] or partners[other]:
                taken, free = (one, other) if partners[one] else (other, one)
                fits = (
                    last_round
                    and not partners[free]
                    and len(partners[taken]) < _MOST_PARTNERS
                    and has_room(taken, free)
                )
            elif last_round:
                fits = (one.clause, other.clause) in kin or (
                    len(stems[one] & stems[other]) > 1 and scores[one, other] > 0.25
                )
            else:
                fits = ranks[one, other][0] >= _SAME_SUBJECT
            if fits:
                links[one, other] = scores[one, other]
                kin.add((one.clause, other.clause))
                partners[one].append(other)
                partners[other].append(one)
    return links
