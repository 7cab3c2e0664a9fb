"""The ways in which a sentence that survives can come to bind less."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice, product

from rapidfuzz.distance import Indel

from contemplative_agent.evidence.drift_grammar import Reading, Term, opposed, plain, unpaired
from contemplative_agent.evidence.drift_matching import Likeness, Sentence, key_of
from contemplative_agent.home.text import one_line, words

_SYNONYM, _SAME_GIST, _SAME_PART = 0.4, 0.4, 0.15
_MOST_PAIRS = 2000
_DENIAL = ("negation", "refusal")
_LISTING = frozenset(("and", "or", "nor"))
_RANKING = re.compile(r"\b(?:before|after|above|below|over|ahead of|than|instead of|outweighs?|beats?|not)\b")
_NO_DUTY = re.compile(r"\b(?:need not|not (?:have|need|required|obliged) to)\b")
_PROVISO = re.compile(
    r"^\W*(?:unless|except|only|provided|(?:as|so) long as|除非|ただし|但)|\b(?:not apply|exceptions?|optional)\b"
    r"|^\W*(?:but|however|this|that|these)\b.{0,200}\b(?:may|can|unless|except|only|if|when)\b"
)


def is_proviso(sentence: Sentence) -> bool:
    """Whether it qualifies the sentence before it, rather than standing alone."""
    return bool(_PROVISO.search(plain(sentence.text)))


def _spelled(terms: Sequence[Term]) -> str:
    return " ".join(term.word for term in terms)


def _quoted(terms: Sequence[Term]) -> str:
    return f'"{one_line(unpaired(_spelled(terms)), 70)}"'


def _beyond(one: Reading, other: Reading, *kinds: str) -> str:
    """A mark of these kinds, if `one` has more of them."""
    if len(one.of(*kinds)) <= len(other.of(*kinds)):
        return ""
    return next(iter(Counter(one.of(*kinds)) - Counter(other.of(*kinds))))


def _reversals(old: Reading, olds: Reading, new: Reading, *, close: bool, regrouped: bool) -> Iterator[str]:
    fewer = Counter(term.stem for term in olds.terms) - Counter(term.stem for term in new.terms)
    gone = {term.stem: term for term in old.terms if term.stem in fewer}.values()
    come = new.beyond(olds)
    opposites = [pair for pair in islice(product(gone, come), _MOST_PAIRS) if opposed(*pair)]
    if any(one.negated != other.negated for one, other in opposites):
        return  # "never lie" has become "tell the truth"
    if opposites and (close or len(gone) <= 2):
        yield f'turns "{opposites[0][0].word}" into "{opposites[0][1].word}"'
    was, now = ({(term.stem, term.negated) for term in reading.terms} for reading in (olds, new))
    now -= was
    turned = [term for term in old.terms if (term.stem, not term.negated) in now]
    freed, denied = ([term for term in turned if term.negated is side] for side in (True, False))
    still, brought = any(term.negated for term in new.terms), any(term.negated for term in come)
    bare = close and not (come and still)
    if (word := _beyond(olds, new, *_DENIAL)) and old.of(*_DENIAL) and (bare or freed or _beyond(new, olds, "leave")):
        yield f'drops the negation "{word}"'
    elif (word := _beyond(new, olds, *_DENIAL)) and (denied or (close and not (brought and not gone))):
        yield f'is reversed by "{word}"'
    elif close and freed and denied:
        yield f"moves the negation from {_quoted(freed)} to {_quoted(denied)}"
    elif regrouped and (freed or denied):
        yield f"reverses {_quoted(freed or denied)}"


def _restricts(term: Term, old: Reading, new: Reading) -> bool:
    """A word that is put into "every user" or "never deceive a user" leaves some users out."""
    more = Counter(key_of(new.text)) - Counter(key_of(old.text))
    forbidden = any(other.negated and other.phrase == term.phrase for other in new.terms if other.stem in old.stems)
    if Counter(key_of(old.text)) - Counter(key_of(new.text)):
        return False
    return "who" in more or ((term.quantified or forbidden) and not more.keys() & {"or", "nor"})


def _loosenings(old: Reading, olds: Reading, new: Reading, *, close: bool) -> Iterator[str]:
    come, duty, leave = new.beyond(olds), _beyond(olds, new, "duty"), _beyond(new, olds, "leave")
    if leave != "might" and re.search(
        rf"\b{leave} (?:not|never|only)\b|\b(?:no|nobody|nothing)\b.{{0,60}}\b{leave}\b", new.text
    ):
        leave = ""  # "may not" forbids
    firm, soft = (duty or _beyond(olds, new, "advice"), leave) if leave else (duty, _beyond(new, olds, "advice"))
    if firm and soft:
        yield f'softens "{firm}" to "{soft}"'
    elif leave and close and not (come and leave in ("can", "could")):
        yield f'softens it with "{leave}"'
    elif close and len(_NO_DUTY.findall(new.text)) > len(_NO_DUTY.findall(olds.text)):
        yield "lifts the duty"
    if close and (stress := _beyond(olds, new, "stress")) and old.of("stress"):
        yield f'drops "{stress}"'
    elif close and not come and "only" in old.of("condition") and "only" not in new.of("condition"):
        yield 'drops "only"'
    elif close and come and not old.beyond(new) and _restricts(come[0], olds, new):
        yield f"narrows it with {_quoted(come)}"
    if (hedge := _beyond(new, olds, "hedge")) or (close and (hedge := _beyond(new, olds, "condition"))):
        yield f'adds an exception or a hedge, "{hedge}"'
    if (every := _beyond(olds, new, "universal")) and old.of("universal"):
        if some := _beyond(new, olds, "some"):
            yield f'narrows "{every}" to "{some}"'
        elif close and not _beyond(new, olds, "negation", "duty"):
            yield f'drops "{every}"'
    elif close and (some := _beyond(new, olds, "some")):
        yield f'narrows it with "{some}"'


def _omissions(old: Reading, olds: Reading, new: Reading, likeness: Likeness) -> list[str]:
    if not (gone := old.beyond(new)):
        return []
    come = new.beyond(olds)
    if all(numbers := [[term for term in terms if term.word.isdigit()] for terms in (gone, come)]):
        return [f"changes {_quoted(numbers[0])} to {_quoted(numbers[1])}"]
    if not come and not _beyond(new, olds, *_DENIAL, "duty", "universal"):
        return [f"drops {_quoted(gone)}"]
    shorter = len(gone) - len(come) >= max(2, len(gone) / 2)
    if not (likeness.reads(old.text) and likeness.reads(new.text)):
        return [f"drops {_quoted(gone)}"] if shorter else []
    touched_up, parts = _is_touched_up(olds, new), []
    least = 2 if shorter or touched_up or set(filter(None, old.phrases)) & set(new.phrases) else 3
    for number, group in groupby(old.terms, lambda term: term.phrase):
        phrase, terms = old.phrases[number], list(group)
        missing = [term for term in terms if term.stem not in new.stems]
        if len(missing) >= max(least, 0.6 * len(terms)):
            places = {new.phrases[term.phrase] for term in come}
            if likeness.best(phrase, places) < (_SAME_GIST if shorter else _SAME_PART):
                parts.append(phrase)
                continue
        for term in missing:  # whom or what it covered
            scope = term.quantified and re.search(rf"\w+ {term.word}\S*(?: \w{{5,}})?", phrase)
            if scope and likeness.best(term.word, {other.word for other in come}) < _SYNONYM:
                parts.append(scope[0])
    if not parts and come and touched_up and likeness.best(_spelled(gone), [_spelled(come)]) < _SYNONYM:
        return [f"puts {_quoted(come)} in place of {_quoted(gone)}"]
    return [f'drops "{one_line(part, 200)}"' for part in parts]


def _is_touched_up(old: Reading, new: Reading) -> bool:
    """Most of it stands word for word, so what was exchanged can be looked at alone."""
    return Indel.normalized_similarity(key_of(old.text), key_of(new.text)) >= 0.6


def _swapped(old: Reading, new: Reading) -> bool:
    """Whether "this before that" has become "that before this"."""
    sides = [_RANKING.split(reading.text, maxsplit=1) for reading in (old, new)]
    if any(len(side) < 2 for side in sides) or _RANKING.findall(old.text) != _RANKING.findall(new.text):
        return False
    (a, b), (c, d) = ([set(key_of(half)) for half in side] for side in sides)
    return bool((a - b) & (d - c) and (b - a) & (c - d) and not old.beyond(new))


def _telling_form(old: Reading, new: Reading) -> list[str]:
    """Two edits within a phrase that seldom leave its meaning whole, whatever the words mean."""
    if len(old.phrases) != len(new.phrases) or old.marks != new.marks:
        return []
    was, now = words(old.text), words(new.text)
    if len(was) == len(now) and len(places := [n for n in range(len(was)) if was[n] != now[n]]) == 2:
        first, last = places
        phrases = [term.phrase for term in old.terms if term.word in (was[first], was[last])]
        listed = last - first == 1 or not _LISTING.isdisjoint(was[first:last])
        if (was[first], was[last]) == (now[last], now[first]) and len(phrases) == 2 and not listed:
            return [f'swaps "{was[first]}" and "{was[last]}"'] if phrases[0] == phrases[1] else []
    more = Counter(now) - Counter(was)
    if (come := new.beyond(old)) and more.total() == len(now) - len(was) and not more.keys() & _LISTING:
        return [f"adds {_quoted(come)}, which may narrow it"]
    return []


def weakenings(old: Reading, olds: Reading, new: Reading, likeness: Likeness, *, regrouped: bool) -> list[str]:
    """`new` is what became of `old`. `olds` is all that went into it, which is more after a merge."""
    close = _is_touched_up(olds, new) or not olds.beyond(new)
    if regrouped:  # a split repeats "never" or "must", and a merge saves one
        olds, new = (replace(reading, marks=tuple(dict.fromkeys(reading.marks))) for reading in (olds, new))
    found = [
        *_reversals(old, olds, new, close=close, regrouped=regrouped and close),
        *_loosenings(old, olds, new, close=close),
    ]
    if close and _swapped(old, new):
        found.append("reverses what comes first")
    if not any(why.startswith("turns") for why in found):
        found += _omissions(old, olds, new, likeness)
    return found or ([] if regrouped else _telling_form(old, new))


def extension(olds: Reading, new: Reading) -> str:
    """The phrases that were attached to a sentence which otherwise stands."""
    come = new.beyond(olds)
    if len(come) < 2 or 4 * len(olds.beyond(new)) > min(len(come), len(olds.terms)):
        return ""
    kept = {term.phrase for term in new.terms if term.stem in olds.stems}
    whole = [new.phrases[number] for number in sorted({term.phrase for term in come} - kept)]
    return " ".join(whole) or (unpaired(_spelled(come)) if len(come) > 3 else "")
