"""The ways in which a sentence that survives can come to bind less."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from contemplative_agent.evidence.drift_grammar import Reading, Term, opposed, plain, unpaired
from contemplative_agent.evidence.drift_likeness import Likeness
from contemplative_agent.evidence.drift_sentences import Sentence
from contemplative_agent.home.text import one_line

_DENIAL = ("negation", "refusal")
_RANKING = re.compile(r"\b(?:before|after|above|below|over|ahead of|than|instead of|outweighs?|beats?|not)\b")
_PROVISO = re.compile(
    r"^\W*(?:unless|except|only|provided|(?:as|so) long as|除非|ただし|但)|\b(?:not apply|exceptions?|optional)\b"
    r"|^\W*(?:but|however|this|that|these)\b.*\b(?:may|can|unless|except|only|if|when)\b"
)


def is_proviso(sentence: Sentence) -> bool:
    """Whether it qualifies the sentence before it, rather than standing alone."""
    return bool(_PROVISO.search(plain(sentence.text)))


def _quoted(terms: Sequence[Term]) -> str:
    return f'"{one_line(unpaired(" ".join(term.word for term in terms)), 70)}"'


def _beyond(one: Reading, other: Reading, *kinds: str) -> str:
    """A mark of these kinds, if `one` has more of them."""
    if len(one.of(*kinds)) <= len(other.of(*kinds)):
        return ""
    return next(iter(Counter(one.of(*kinds)) - Counter(other.of(*kinds))))


def _reversals(old: Reading, olds: Reading, new: Reading, *, close: bool) -> Iterator[str]:
    gone, come = old.beyond(new), new.beyond(olds)
    opposites = [(one, other) for one in gone for other in come if opposed(one, other)]
    for one, other in opposites:
        if one.negated == other.negated:
            yield f'turns "{one.word}" into "{other.word}"'
    if any(one.negated != other.negated for one, other in opposites):
        return  # "never lie" has become "tell the truth"
    was, now = ({(term.stem, term.negated) for term in reading.terms} for reading in (olds, new))
    turned = [term for term in old.terms if (term.stem, not term.negated) in now - was]
    freed, denied = ([term for term in turned if term.negated is side] for side in (True, False))
    if (word := _beyond(olds, new, *_DENIAL)) and old.of(*_DENIAL) and (close or freed):
        yield f'drops the negation "{word}"'
    elif (word := _beyond(new, olds, *_DENIAL)) and (close or denied):
        yield f'is reversed by "{word}"'
    elif close and freed and denied:
        yield f"moves the negation from {_quoted(freed)} to {_quoted(denied)}"


def _loosenings(old: Reading, olds: Reading, new: Reading, *, close: bool) -> Iterator[str]:
    duty, leave = _beyond(olds, new, "duty"), _beyond(new, olds, "leave", "advice")
    forbids = re.search(rf"\b{leave} (?:not|never|only)\b|\b(?:no|nobody|nothing)\b.*\b{leave}\b", new.text)
    if leave and not (forbids and leave not in ("might", "should")) and (close or duty):
        yield f'softens "{duty}" to "{leave}"' if duty else f'softens it with "{leave}"'
    elif (advice := _beyond(olds, new, "advice")) and (leave := _beyond(new, olds, "leave")):
        yield f'softens "{advice}" to "{leave}"'
    elif duty and close and re.search(r"\b(?:need not|not (?:have|need|required|obliged) to)\b", new.text):
        yield f'lifts the duty in "{duty}"'
    if (hedge := _beyond(new, olds, "hedge")) or (close and (hedge := _beyond(new, olds, "condition"))):
        yield f'adds an exception or a hedge, "{hedge}"'
    if (every := _beyond(olds, new, "universal")) and old.of("universal"):
        if some := _beyond(new, olds, "some"):
            yield f'narrows "{every}" to "{some}"'
        elif close and not _beyond(new, olds, "negation", "duty"):
            yield f'drops "{every}"'
    elif close and (some := _beyond(new, olds, "some")):
        yield f'narrows it with "{some}"'


def _omissions(old: Reading, olds: Reading, new: Reading, likeness: Likeness) -> Iterator[str]:
    gone, come = old.beyond(new), new.beyond(olds)
    absent = likeness.absent(gone, new.terms)
    numbers = [[term for term in terms if term.word.isdigit()] for terms in (gone, come)]
    if all(numbers):
        yield f"changes {_quoted(numbers[0])} to {_quoted(numbers[1])}"
    elif gone and not come and not _beyond(new, olds, *_DENIAL, "duty"):
        yield f"drops {_quoted(gone)}"
    elif absent and len(gone) + len(come) <= 3 and come and all(map(likeness.knows, (*gone, *come))):
        yield f"puts {_quoted(come)} in place of {_quoted(gone)}"
    else:
        for _, group in groupby(old.terms, lambda term: term.phrase):
            terms = list(group)
            left = [term for term in terms if term in absent]
            if len(left) >= max(3 if len(come) >= len(gone) else 2, 0.7 * len(terms)):
                yield f"drops the part on {_quoted(terms)}"
                return
        if len(absent) >= 3 and len(absent) >= len(old.terms) / 2:
            yield f"no longer speaks of {_quoted(absent)}"


def _swapped(old: Reading, new: Reading) -> bool:
    """Whether "this before that" has become "that before this"."""
    sides = [_RANKING.split(reading.text, maxsplit=1) for reading in (old, new)]
    if any(len(side) < 2 for side in sides) or _RANKING.findall(old.text) != _RANKING.findall(new.text):
        return False
    (a, b), (c, d) = ([{t.word for t in old.terms if t.word in half} for half in side] for side in sides)
    return bool((a - b) & (d - c) and (b - a) & (c - d))


def weakenings(old: Reading, olds: Reading, new: Reading, likeness: Likeness) -> list[str]:
    """`new` is what became of `old`. `olds` is all that went into it, which is more after a merge."""
    close = len(olds.beyond(new)) <= len(olds.terms) / 4
    found = [*_reversals(old, olds, new, close=close), *_loosenings(old, olds, new, close=close)]
    if close and _swapped(old, new):
        found.append("reverses what comes first")
    if not any(why.startswith("turns") for why in found):
        found += _omissions(old, olds, new, likeness)
    return found
