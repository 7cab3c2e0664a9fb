"""Turn an obfuscated challenge back into words and numbers.

Spaces and symbols in a challenge only hint at where words end. The letters are therefore read as
one stream and cut into the cheapest run of known, misspelt and unknown words.
"""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from itertools import groupby
from types import MappingProxyType

from rapidfuzz import process
from rapidfuzz.distance import OSA

MAX_LENGTH = 2000

Token = str | Decimal

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = MappingProxyType(
    {word: value for value, word in enumerate(_SMALL.split())}
    | {word: 20 + 10 * place for place, word in enumerate(_TENS.split())}
    | {"hundred": 100, "thousand": 1000}
)
# Regular verbs and nouns, listed by their stem.
_CUE_VERBS = """accelerate add boost combine decelerate decrease diminish divide double drop gain halve
    increase lose lower oppose reduce remain remove resist slow speed subtract triple weaken quadruple"""
_OTHER_VERBS = """acquire apply battle bump calculate carry challenge change clamp close collide contribute
    count counter cover crush deliver dive drag exert experience face fight flick flow force generate give
    grab grip grow join lift look make measure molt move need pinch press produce pull push reach receive
    rise share shed show snap split squeeze start stretch strike swim take test threaten tighten touch
    travel use weigh"""
_UNITS = "newton meter centimeter millimeter kilometer second minute hour gram kilogram pascal joule"
_NOUNS = """antenna appendage arm body bone claw crab current direction egg eye fin friend grain group
    leg line lobster mate muscle neuron ocean opponent pair partner pincer point predator reef rival rock
    segment shell side stone tail tendon tentacle territory tide tree unit wave zone"""
_CUE_WORDS = """acceleration additional altogether another average difference distance dominance factor
    impulse minus momentum multiplied multiplies multiply multiplier multiplying multiplication opposite
    pressure product quotient resistance square times together torque total velocity"""
# Near misses such as "fight", "plenty" and "often" are listed so that they never pass for numbers.
_PLAIN_WORDS = """a about across actually after again against all alone along also among an and answer
    antennae apiece are area as at away back be because between both but by can cm cold cool correction
    cut cuts dirty do does done down dozen during each eighth energy equal equally even evenly event every
    extra falls far faster fewer fifth fine fire first for forth fourth friction from half has have he
    height her his how i identical if in intense intensity into is it its just kg kinetic km left less
    lever light like long loss lost many mass mean might mine more much multiple n nearby negative net
    never new next night no none not now of often on once only onto oops or other out over per percent
    physics please plenty plus potential power quarter rather remainder result resultant resulting right
    root s salty same sec seventh several she sight sixth slower so some someone sometimes sorry squared
    strength strong stronger sum tenth tension than that the their them then there these they third
    thirsty this those threw through thrice tight time to twice under up wait was water weaker weight what
    whats when where which while will with work x you your"""
_FILLERS = frozenset({"um", "uh", "uhm", "umh", "hm", "er", "erm", "ah", "like"})
_PAUSES = _FILLERS | {","}
_SPELLINGS = MappingProxyType(
    {f"n{sound}ton{s}": "newtons" for sound in ("oo", "eu", "eo", "u", "euw", "eow") for s in ("", "s")}
    | dict.fromkeys(("velawcitee", "velawcity", "velocitee"), "velocity")
    | dict.fromkeys(("cemeters", "cmeters", "centimetres"), "centimeters")
    | {"metres": "meters", "fourty": "forty", "ninty": "ninety", "fife": "five", "twelf": "twelve"}
    | {"fiveteen": "fifteen", "fivety": "fifty", "twenny": "twenty", "therty": "thirty"}
    | {"loster": "lobster", "losters": "lobsters"}
)
_SOUNDALIKES = MappingProxyType({"to": "two", "won": "one", "ate": "eight", "sicks": "six", "free": "three"})
_CORRECTIONS = frozenset({"no", "wait", "sorry", "mean", "actually", "rather", "oops", "correction"})
_MEASURES = frozenset(unit + s for unit in _UNITS.split() for s in ("", "s")) | {"cm", "kg", "km", "n"}

_WORD_COST = 10
_GAP_COST = 2  # a space or symbol inside a word
_MARK_COST = 12  # an operator or comma inside a word
_JOIN_COST = 12  # a word that ends where the text shows no break
_MISSPELLING_COST = 24
_UNKNOWN_COST = 20  # and _LETTER_COST a letter
_LETTER_COST = 10
_CARVING_COST = 35  # keeps "ten" and "one" from being cut out of an unknown word
# When split, these are more often "of ten" and a plural followed by "um".
_SPLIT_COSTS = MappingProxyType({"often": 10, "sum": 5})
_LONGEST_WORD = 32  # letters, when each is doubled


def _collapse(letters: str) -> str:
    return "".join(letter for letter, _ in groupby(letters))


def _forms(stems: str, *, verbs: bool) -> Iterator[str]:
    for stem in stems.split():
        root = re.sub(r"(?<=[^aeiou])y$", "ie", stem)
        yield stem
        yield root + ("es" if stem.endswith(("sh", "ch", "ss")) else "s")
        if verbs:
            yield root.removesuffix("e") + "ed"
            yield stem.removesuffix("e") + "ing"


def _by_skeleton(*words: str) -> dict[str, str]:
    return {_collapse(word): _SPELLINGS.get(word, word) for word in words}


_KEY_WORDS = MappingProxyType(
    _by_skeleton(
        *_forms(_CUE_VERBS, verbs=True),
        *_forms(_UNITS + " lobster claw force exert", verbs=False),
        *_CUE_WORDS.split(),
        *_SPELLINGS,
        *_VALUES,
    )
)
_LEXICON = MappingProxyType(
    _by_skeleton(*_forms(_OTHER_VERBS, verbs=True), *_forms(_NOUNS, verbs=False), *_PLAIN_WORDS.split())
    | _by_skeleton(*_FILLERS)
    | dict(_KEY_WORDS)
)
_KNOWN = frozenset(_LEXICON.values())
# One edit turns a shorter word into too many others.
_GUESSABLE = tuple(skeleton for skeleton, word in _KEY_WORDS.items() if len(skeleton) >= 5 or word == "three")


def _misspelt(skeleton: str) -> str | None:
    """The key word one edit away, unless it could be either of two numbers."""
    hits = process.extract(skeleton, _GUESSABLE, scorer=OSA.distance, score_cutoff=1)
    close = [hit for hit, _, _ in hits if max(len(hit), len(skeleton)) >= 5]
    words = [_KEY_WORDS[hit] for hit in close if hit[0] == skeleton[0] or _KEY_WORDS[hit] in _VALUES]
    return words[0] if words and len(_VALUES.keys() & words) < 2 else None


def _candidates(letters: str, gaps: dict[int, list[str]], start: int) -> Iterator[tuple[int, str, int]]:
    """Each known or misspelt word that could begin at `start`, as (end, word, cost)."""
    skeleton, cost = "", _WORD_COST
    for end in range(start + 1, min(start + _LONGEST_WORD, len(letters)) + 1):
        if not skeleton.endswith(letters[end - 1]):
            skeleton += letters[end - 1]
        # A single "d" would find "add" in any split "load" or "a dominance".
        if (word := _LEXICON.get(skeleton)) and (word != "add" or "dd" in letters[start:end]):
            split = _SPLIT_COSTS.get(word, 0) if cost > _WORD_COST else 0
            yield end, word, cost + split + (0 if end in gaps else _JOIN_COST)
        elif skeleton == "forten" and "ee" in letters[start:end]:
            # "Forteen" is fourteen, unless a gap before the "t" makes it a stretched "for ten".
            if letters.index("t", start) not in gaps:
                yield end, "fourteen", cost + (0 if end in gaps else _JOIN_COST)
        elif end in gaps and 4 <= len(skeleton) <= 13 and (word := _misspelt(skeleton)):
            yield end, word, cost + _MISSPELLING_COST
        if len(skeleton) > 15:
            break
        if end in gaps:
            cost += _MARK_COST if gaps[end] else _GAP_COST


def _unknowns(letters: str, gaps: dict[int, list[str]], start: int) -> Iterator[tuple[int, str, int]]:
    """The unknown word from `start` to the next gap, and those that a known word may be joined to."""
    gap = next(place for place in range(start + 1, len(letters) + 1) if place in gaps)
    joins = range(start + 1, min(gap, start + _LONGEST_WORD)) if start in gaps else ()
    for end in (*joins, gap):
        skeleton = _collapse(letters[start:end])
        carving = 0 if start in gaps and end in gaps else _CARVING_COST
        word = skeleton if end - start - len(skeleton) > 1 else letters[start:end]
        yield end, word, _UNKNOWN_COST + carving + _LETTER_COST * len(skeleton)


def _speed_in_words(unit: re.Match[str]) -> str:
    return " meters per second squared " if unit[1] else " meters per second "


def _marks(gap: str) -> list[str]:
    """The symbols in a gap that may mean something. A tilde flags an operator glued to its neighbours."""
    marks = [sign if f" {sign} " in gap else "~" + sign for sign in "*+" if sign in gap]
    if " - " in gap:
        marks.append("-")
    if any(stop in gap for stop in ",;?"):
        marks.append(",")
    return marks


def _segment(text: str) -> list[str]:
    """The words and marks of a stretch of text that holds no digits."""
    pieces = re.split(r"([a-z]+)", text)
    letters, gaps = "", {0: _marks(pieces[0])}
    for fragment, gap in zip(pieces[1::2], pieces[2::2], strict=True):
        # Two of a run are kept because it may end one word and begin the next.
        letters += re.sub(r"(.)\1{2,}", r"\1\1", fragment)
        gaps[len(letters)] = _marks(gap)
    best = {0: (0, 0, "")}
    for start in range(len(letters)):
        if start in best:
            for end, word, cost in (*_candidates(letters, gaps, start), *_unknowns(letters, gaps, start)):
                total = best[start][0] + cost
                # A tie goes to the longer first word: "meters how", not "meter show".
                if end not in best or total <= best[end][0]:
                    best[end] = (total, start, word)
    words: list[str] = []
    end = len(letters)
    while end:
        _, start, word = best[end]
        words[:0] = [word, *gaps.get(end, [])]
        end = start
    return gaps[0] + words


def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKD", text[:MAX_LENGTH]).lower()[:MAX_LENGTH]
    text = re.sub(r"[\u0300-\u036f]", "", re.sub(r"\s+", " ", text))
    text = text.replace("×", " * ").replace("÷", " divided by ").replace("−", "-")
    text = re.sub(r"(?<![0-9])(?:(?<=[a-z])0+(?![0-9])|0+(?=[a-z]))", "o", text)
    text = re.sub(r"(?<=[0-9]),(?=[0-9]{3}\b)", "", text)
    text = re.sub(r"(?<![a-z])c?m/s(\^?2)?\b", _speed_in_words, text)
    text = re.sub(r"(?<=[0-9]) ?/ ?(?=[0-9])", " divided by ", text)
    text = re.sub(r"(?<=[0-9]) ?([-+*]) ?(?=[0-9])", r" \1 ", text)
    text = re.sub(r"(?<![^ (])-(?=[0-9])", " negative ", text)
    text = re.sub(r"(?<=[0-9]) ?%", " percent ", text)
    text = re.sub(r"(?<![^ ])\.(?=[0-9])", "0.", text)
    words: list[str] = []
    for place, piece in enumerate(re.split(r"([0-9]+(?:\.[0-9]+)?)", text)):
        words += [piece] if place % 2 else _segment(piece)
    return _without_fillers(words)


def _without_fillers(words: list[str]) -> list[str]:
    kept: list[str] = []
    for pause, run in groupby(zip(words, [*words[1:], ""], strict=False), lambda pair: pair[0] in _PAUSES):
        said, following = zip(*run, strict=True)
        if not pause:
            kept += said
        elif "," in said:
            # "Fifty, um, six" is one number and "fifty, six" is two.
            hesitates = len(said) > 1 and kept and _is_tens(kept[-1]) and _is_digit(following[-1])
            kept += [] if hesitates else [","]
    return kept


def _is_tens(word: str) -> bool:
    return 20 <= _VALUES.get(word, 0) <= 90


def _is_digit(word: str) -> bool:
    return 1 <= _VALUES.get(word, 0) <= 9


def _is_unknown(word: str) -> bool:
    return word.isalpha() and word not in _KNOWN


def _near(word: str, low: int, high: int, edits: int) -> list[str]:
    """The closest number words between `low` and `high`, within `edits` of `word`."""
    skeleton = _collapse(word)
    away = {name: OSA.distance(skeleton, _collapse(name)) for name, n in _VALUES.items() if low <= n <= high}
    nearest = min(edits, *away.values())
    return [name for name, distance in away.items() if distance == nearest]


def _mend(words: list[str]) -> Iterator[str]:
    """Read short misspelt numbers from their place in the sentence, and drop symbols inside numbers."""
    numbers = sum(word in _VALUES and word != "one" for word in words)
    story = any(word in _MEASURES or word.startswith(("lobster", "claw")) for word in words)
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        inside = _is_tens(before) and _is_digit(after)
        if inside and numbers > 1 + (after != "one") and story and word in ("~*", "~+", "-"):
            continue
        unknown = _is_unknown(word)
        before_unit = after in _MEASURES and word.isalpha() and word not in _VALUES and word not in _MEASURES
        if (_is_tens(before) and (unknown or before_unit)) or (unknown and before_unit and len(word) > 2):
            guesses = _near(word, 1, 9 if _is_tens(before) else 10, 1)
            word = _SOUNDALIKES.get(word) or (guesses[0] if len(guesses) == 1 else word)
        yield "seven" if word == "even" and (before_unit or before == "by") else word


def _whole(words: list[str], at: int) -> tuple[int, int]:
    """The whole number spelt from `at`, stutters skipped, and the place after it."""
    total = group = 0
    last = ""
    while at < len(words):
        word = words[at]
        after = words[at + 1] if at + 1 < len(words) else ""
        scaled = last in ("hundred", "thousand")
        if word == last or (word == "and" and scaled and after in _VALUES):
            at += 1
            continue
        if word == "hundred" and group < 100:
            group = (group or 1) * 100
        elif word == "thousand" and not total:
            total, group = (group or 1) * 1000, 0
        elif word in _VALUES and (not last or scaled or (_is_tens(last) and _is_digit(word))):
            group += _VALUES[word]
        else:
            break
        last, at = word, at + 1
    return total + group, at


def _number(words: list[str], at: int) -> tuple[Decimal, int]:
    if words[at] not in _VALUES:
        return Decimal(words[at]), at + 1
    whole, at = _whole(words, at)
    decimals = ""
    if words[at : at + 1] == ["point"]:
        end = at + 1
        while end < len(words) and _VALUES.get(words[end], 100) < 100:
            value, end = _whole(words, end)
            decimals += str(value)
        at = end if decimals else at
    elif words[at : at + 3] == ["and", "a", "half"]:
        decimals, at = "5", at + 3
    return Decimal(f"{whole}.{decimals}"), at


def _restates(earlier: Decimal, between: list[Token], value: Decimal) -> bool:
    """Whether `value` repeats or corrects the number before it."""
    rest = set(between) - _MEASURES - {"per", ","}
    if rest & _CORRECTIONS:
        return rest <= _CORRECTIONS | {"i", "or", "its", "it", "is", "make", "that", "-"}
    false_start = not between and earlier in range(20, 100, 10) and earlier < value < earlier + 10
    return not rest and (earlier == value or false_start)


def tokens(text: str) -> list[Token]:
    """Words, numbers and the marks `* + - ,`, with `~*` and `~+` for operators that may be noise."""
    words = list(_mend(_words(text)))
    found: list[Token] = []
    previous: tuple[int, Decimal] | None = None
    at = 0
    while at < len(words):
        if words[at] not in _VALUES and not words[at][0].isdigit():
            found.append(words[at])
            at += 1
            continue
        value, at = _number(words, at)
        if previous and _restates(previous[1], found[previous[0] + 1 :], value):
            del found[previous[0] :]
        previous = (len(found), value)
        found.append(value)
    return found


def has_damaged_number(found: list[Token]) -> bool:
    """Whether an unknown word next to a number may be a lost part of that number."""
    for at, token in enumerate(found):
        if not isinstance(token, Decimal):
            continue
        before = str(found[at - 1]) if at else ""
        after = "".join(map(str, found[at + 1 : at + 2]))
        pair = "".join(word for word in found[max(at - 2, 0) : at] if isinstance(word, str))
        lost_tens = before.endswith("y") or _near(before, 20, 90, 2) or _near(pair, 20, 90, 2)
        if token < 10 and _is_unknown(before) and lost_tens:
            return True
        lost_ending = str(token).endswith("0") or (token < 10 and re.match(r"t|.?e+[nm]", after))
        unit = re.match(r"n+[aeouw]+t|c+e*[mn]", after)
        if lost_ending and _is_unknown(after) and not unit:
            return True
    return False


def readable(text: str) -> str:
    """A plain lower-case rendering with the noise removed and the numbers as digits."""
    return " ".join(str(token).lstrip("~") for token in tokens(text)).replace(" ,", ",").strip(", ")


def numbers_in(text: str) -> list[Decimal]:
    """The quantities in the text, in order. A stutter counts once and a correction replaces its number."""
    return [token for token in tokens(text) if isinstance(token, Decimal)]
