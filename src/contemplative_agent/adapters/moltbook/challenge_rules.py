"""Choose the operation that a challenge asks for, or abstain.

A challenge allows one attempt, so cues that disagree give None and leave the text to a model.
"""

import re
from dataclasses import dataclass, replace
from decimal import ROUND_HALF_UP, Decimal, localcontext
from itertools import pairwise
from typing import Literal

from contemplative_agent.adapters.moltbook.challenge_words import (
    MAX_LENGTH,
    Token,
    has_damaged_number,
    tokens,
)

Operator = Literal["add", "subtract", "multiply", "divide"]
Cues = tuple[tuple[Operator, str], ...]

_NAMED: Cues = (
    ("add", r"plus|(the|their|whats|is|total|and|,|^) ?sum|sum (them|of)|add them"),
    ("subtract", r"minus|subtract\w*|difference|(less|fewer) than"),
    ("multiply", r"times|multipl[iy]\w*|product|factor|(doubl|tripl|quadrupl)\w+( \w+){0,2} by"),
    ("divide", r"divid\w+|quotient|(split\w*|shar\w+) (\w+ ){0,3}(equally|evenly|among|between|into)"),
)
_VERBS: Cues = (
    (
        "add",
        r"add(s|ed|ing|itional)?|gain\w*|increas\w+|accelerat(e|es|ed|ing)|boost\w*|acquir\w+|grow\w*"
        r"|ris(e|es|ing)|speed\w*( it)? up|up by|faster|extra",
    ),
    (
        "subtract",
        r"los(e|es|t|s|ing)|slow(s|ed|ing|er)?|reduc\w+|decreas\w+|decelerat\w+|drop\w*|remov\w+|weaken\w*"
        r"|diminish\w*|lower(s|ed)|shed\w*|falls|cuts|down by|(tak|giv)\w+ away",
    ),
)
_TOTAL = r"total|combin\w+|together|altogether|in all|both"
_OPPOSED = r"oppos\w+|against|counter\w*|resist\w*|drag\w*|friction|back"
_RIVAL = r"opponents?|rivals?|but"
_REMAINS = r"remain(s|ing)?|left(?! claw| pincer)"
_COMPARES = r"difference|how (much|many)( \w+)? (more|less|faster|slower|stronger|weaker)"
_EACH = r"each|apiece|every|per (claw|lobster|pincer|leg|arm|molt|strike|pinch|snap|push|flick|grip)"
_SCALES = ((r"doubl\w+|twice", 2), (r"tripl\w+|thrice", 3), (r"quadrupl\w+", 4))
_UNSUPPORTED = (
    r"percent|half|halv\w+|quarter|dozen|average|root|negative|kinetic|remainder|power of"
    r"|(?<!second )(?<!seconds )(?<!sec )squared|how many times|not"
)
_QUESTION = r"\b(whats?|how|calculate)\b"

_LENGTH = r"(\w*meters?|cm|km)"
_TIME = r"(seconds?|sec|minutes?|hours?)"
_KINDS = (
    ("acceleration", rf"\w+ per {_TIME} (squared|per {_TIME})"),
    ("pressure", r"pascals?|\w+ per square"),
    ("force", r"newtons?|n|new to\w*|n+[eo]\w*t\w*n\w*"),
    ("speed", rf"(\w+ ){{1,3}}per {_TIME}"),
    ("area", rf"square {_LENGTH}"),
    ("length", _LENGTH),
    ("time", _TIME),
    ("mass", r"(kilo)?grams?|kg"),
    (
        "count",
        r"((?!(and|with|its|the|of|in|on|for|from|during|after|newtons?) )\w+ )?"
        r"(claws|lobsters|pincers|legs|arms|crabs|rivals|strikes|pinches|snaps|pushes|molts|flicks|grips)"
        r"|(claw|lobster)(?= ,| together| each| push| pull|$)",
    ),
)
# What the question asks for, and the kinds of the left and right operand.
_PHYSICS: tuple[tuple[str, str, Operator, str], ...] = (
    (r"far|distance|many \w*meters(?! per)", "speed", "multiply", "time"),
    (r"work|energy|torque|joules", "force", "multiply", "length"),
    (r"impulse", "force", "multiply", "time"),
    (r"momentum", "mass", "multiply", "speed"),
    (r"power", "force", "multiply", "speed"),
    (r"force|newtons", "mass", "multiply", "acceleration"),
    (r"force|newtons", "mass", "multiply", "speed"),
    (r"force|newtons", "pressure", "multiply", "area"),
    (r"area", "length", "multiply", "length"),
    (r"speed|velocity", "length", "divide", "time"),
    (r"long|time|many seconds", "length", "divide", "speed"),
    (r"pressure", "force", "divide", "area"),
    (r"acceleration", "force", "divide", "mass"),
)


@dataclass(frozen=True)
class _Quantity:
    value: Decimal
    kind: str  # a name from _KINDS, or empty
    before: str  # the words since the previous number
    after: str  # the words up to the next number


def _has(pattern: str, text: str) -> bool:
    return re.search(rf"(?<![^ ])(?:{pattern})(?![^ ])", text) is not None


def _cued(cues: Cues, text: str) -> set[Operator]:
    return {operator for operator, pattern in cues if _has(pattern, text)}


def _apply(left: Decimal, operator: Operator, right: Decimal) -> Decimal:
    if operator == "add":
        return left + right
    if operator == "subtract":
        return left - right
    return left * right if operator == "multiply" else left / right


def _format(value: Decimal) -> str:
    # Adding zero turns "-0.00" into "0.00".
    return str(value.quantize(Decimal("0.01"), ROUND_HALF_UP) + 0)


def calculate(left: Decimal, operator: Operator, right: Decimal) -> str | None:
    """The result with two decimals, or None for division by zero or a value too large to be exact."""
    if not (left.is_finite() and right.is_finite()):
        return None
    try:
        with localcontext(prec=60):
            return _format(_apply(left, operator, right))
    except ArithmeticError:
        return None


def _quantities(found: list[Token]) -> list[_Quantity]:
    values = [token for token in found if isinstance(token, Decimal)]
    parts = " ".join("#" if isinstance(token, Decimal) else token for token in found).split("#")
    quantities = []
    for value, (before, after) in zip(values, pairwise(part.strip() for part in parts), strict=True):
        unit = re.sub(r"(~[*+]|-) ", "", after)
        kind = next((kind for kind, pattern in _KINDS if re.match(rf"({pattern})\b", unit)), "")
        if kind in ("", "length") and re.search(r"\b(swim\w* at|(velocity|speed)( is| of)?)$", before):
            kind = "speed"
        quantities.append(_Quantity(value, kind, before, after))
    return quantities


def _without(quantities: list[_Quantity], at: int) -> list[_Quantity]:
    """Drop one quantity, handing its words to its neighbours."""
    words = f"{quantities[at].before} {quantities[at].after}".strip()
    return [
        replace(q, after=words) if place == at - 1 else replace(q, before=words) if place == at + 1 else q
        for place, q in enumerate(quantities)
        if place != at
    ]


def _is_operand(quantity: _Quantity) -> bool:
    """Whether an operator word or symbol leads straight to the number."""
    lead = " ".join(quantity.before.split()[-1:])
    return lead in ("by", "*", "+", "~*", "~+") or bool(_cued(_NAMED + _VERBS, lead))


def _false_number(quantities: list[_Quantity], text: str, question: str) -> int | None:
    """The place of a number that takes no part in the sum."""
    for at, q in enumerate(quantities):
        if q.value == 1 and q.kind in ("", "count"):
            pronoun = re.match(r"claw|lobster|pincer|of\b", q.after) or _has(r"(other|another|each)$", q.before)
            if pronoun or (_has(r"lobsters?|claws?", text) and not _is_operand(q)):
                return at
    if len(quantities) < 3:
        return None
    for at, (first, second) in enumerate(pairwise(quantities), start=1):
        repeated = first.value == second.value and not _has(r"and|another|other|~?[*+]|-", second.before)
        if repeated and not _cued(_NAMED + _VERBS, second.before):
            return at
    for at, q in enumerate(quantities):
        others = {other.kind for other in _without(quantities, at)}
        if _is_operand(q) or q.kind in others:
            continue
        if q.kind == "count" and q.value == 2 and len(others) == 1 and "" not in others:
            return None if _has(_EACH, text) or "multiply" in _cued(_NAMED, text) else at
        if q.kind == "speed" and "force" in others and _has(r"force|newtons", question):
            return at
        if q.kind == "force" and "speed" in others and _has(r"speed|velocity", question):
            return at
    return None


def _last_verb(text: str) -> Operator | None:
    """The verb nearest the end decides: "growing drag slows it by" subtracts."""
    hits = [(hit.start(), op) for op, pattern in _VERBS for hit in re.finditer(rf"\b({pattern})\b", text)]
    return max(hits)[1] if hits else None


def _signs(text: str) -> set[Operator]:
    return _cued((("multiply", r"~?\*|x$"), ("add", r"~?\+")), text)


def _is_dash(link: str) -> bool:
    """Whether nothing but a unit and a free-standing dash lies between two numbers."""
    return re.fullmatch(rf"((newtons?|n|{_LENGTH}|per|{_TIME}) )*-", link) is not None


def _named(named: set[Operator], link: str, text: str) -> Operator | None:
    if len(named) > 1:
        return None
    (operator,) = named
    verb = _last_verb(link)
    if operator == "multiply" and verb == "subtract":
        return "divide" if _has(r"by a factor( of)?$", link) else None
    if operator == "multiply" and _has(r"times (less|slower|weaker|fewer)", text):
        return None
    if operator in ("add", "subtract") and (verb not in (None, operator) or _has(r"~?\*$", link)):
        return None
    return operator


def _implied(first: _Quantity, second: _Quantity, text: str, question: str) -> Operator | None:
    """The operation of a story that has no operator and no verb of change."""
    link, kinds = second.before, {first.kind, second.kind}
    rest = f"{link} {second.after}"
    if "count" in kinds and len(kinds) == 2:
        if _has(_EACH, question):
            return "divide" if second.kind == "count" and not _has(_TOTAL, question) else None
        shared = _has(_TOTAL, first.before) or _has(rf"{_REMAINS}|{_OPPOSED}", rest)
        asked = _has(f"{_TOTAL}|force|newtons", rest) or _has(_EACH, text)
        return "multiply" if asked and not shared else None
    if _has(_EACH, text):
        counted = (first.kind != second.kind or kinds <= {"", "count"}) and kinds & {"", "count"}
        return "multiply" if counted and not _has(_EACH, question) and not _has("another|other", link) else None
    if _is_dash(link):
        return None if _has(_TOTAL, rest) else "subtract"
    if _has(_REMAINS, question) or (_has("net", rest) and _has(f"{_OPPOSED}|{_RIVAL}", rest)):
        return None if _has("same direction", text) else "subtract"
    alike = len(kinds - {""}) <= 1
    if _has(_OPPOSED, link) or _has(r"oppos\w+", rest):
        return "subtract" if alike and _has(r"new|result\w*", question) and not _has(_TOTAL, rest) else None
    if _has(r"work|torque|impulse|momentum", question) and len(kinds) == 2:
        return "multiply"
    # Either the verb before "by" was unreadable, or the number counts something.
    uncertain_noun = not second.kind and first.kind and re.match(r"(?!whats|its|is)\w+(s|ae)\b", second.after)
    if _has(r"(by|for|to|over)$", link) or uncertain_noun:
        return None
    if _has(r"~?\*", text) and not _has("another|other", link):
        return None
    if not alike:
        vague = _has(r"combin\w+", rest) or not _has(r"force|newtons|speed|velocity|distance", question)
        plain = kinds <= {"force", "speed", "length"} and not _has(r"work|energy|power|momentum|impulse", rest)
        return "add" if vague and plain and _has(_TOTAL, rest) else None
    given = _has("gives|receives", link) and _has("new|now", question)
    walked = kinds == {"length"} and _has("far", question)
    return "add" if given or walked or _has(rf"{_TOTAL}|more|same direction", rest) else None


def _operator(first: _Quantity, second: _Quantity, text: str, question: str) -> Operator | None:
    link = second.before
    if named := _cued(_NAMED, text):
        return _named(named, link, text)
    if _has(_COMPARES, text):
        return None if _last_verb(link) and not _has("to$", link) else "subtract"
    verb = _last_verb(link) or _last_verb(re.split(_QUESTION, second.after)[0])
    signs = _signs(link)
    if verb:
        unlike = first.kind != second.kind and second.kind in ("time", "count", "mass")
        if unlike or _has(r"(to|at)$", link) or _has(_EACH, second.after):
            return None
        if signs - {verb} and (_has(r"\*|~[*+]$|\+$", link)):
            return None
        return verb
    if len(signs) == 1:
        (sign,) = signs
        if _has(r"~?[*+]$|x$", link):
            return sign
        if sign == "add" and "count" not in (first.kind, second.kind):
            return None if _has(rf"net|{_OPPOSED}|{_REMAINS}", text) else sign
        if sign == "multiply" and not _has("another|other|net", text):
            return sign if _has(r"\*", link) or not _has("and", link) or first.kind != second.kind else None
        if _has(r"\*", link):
            return None
    if not signs and link == "over":
        return "divide"
    if _has(r"add", first.before) and link in ("and", "to"):
        return "add"
    return None if len(signs) > 1 else _implied(first, second, text, question)


def _physics(first: _Quantity, second: _Quantity, question: str) -> str | None:
    for asked, left_kind, operator, right_kind in _PHYSICS:
        for left, right in ((first, second), (second, first)):
            if (left.kind, right.kind) == (left_kind, right_kind) and _has(asked, question):
                return calculate(left.value, operator, right.value)
    return None


def _solve_pair(first: _Quantity, second: _Quantity, text: str, question: str) -> str | None:
    if _has(r"(doubl|tripl|quadrupl)\w+|twice|thrice", text) and not _has(r"by|times", text):
        return None
    if not _cued(_NAMED, text) and (answer := _physics(first, second, question)):
        return answer
    operator = _operator(first, second, text, question)
    if operator is None:
        return None
    left, right = first.value, second.value
    if operator == "subtract":
        if _has(_COMPARES, text):
            left, right = max(left, right), min(left, right)
        elif _has(r"from$|(less|fewer) than", second.before):
            left, right = right, left
        if left < right and _has(r"lobsters?|claws?|newtons?", text):
            return None
    if operator == "divide" and ((first.kind == "count" and second.kind) or second.before == "into"):
        return None
    return calculate(left, operator, right)


def _solve_chain(quantities: list[_Quantity], text: str, question: str) -> str | None:
    """Work from left to right, provided that every step has one cue of its own."""
    alike = len({q.kind for q in quantities} - {""}) <= 1
    if not alike or _has(rf"{_EACH}|{_COMPARES}|from|than|factor|twice|(doubl|tripl)\w+", text):
        return None
    listed = len({q.kind for q in quantities}) == 1 and _has(f"{_TOTAL}|sum", question)
    result, additive = quantities[0].value, False
    for q in quantities[1:]:
        cues = _cued(_NAMED + _VERBS, q.before) | _signs(q.before)
        if _is_dash(q.before):
            cues.add("subtract")
        if not cues and listed and _has("and|,|another", q.before) and not _has(_OPPOSED, text):
            cues.add("add")
        if len(cues) != 1 or _has("to$", q.before):
            return None
        (operator,) = cues
        # "Two plus three times four" has two readings.
        if additive and operator in ("multiply", "divide") and not _has("then", q.before):
            return None
        additive = operator in ("add", "subtract")
        if operator == "divide" and not q.value:
            return None
        result = _apply(result, operator, q.value)
    if result < 0 or _cued(_NAMED, f"{quantities[0].before} {quantities[-1].after}") - {"add"}:
        return None
    return calculate(result, "add", Decimal(0))


def _solve_single(quantity: _Quantity, text: str) -> str | None:
    factors = [factor for pattern, factor in _SCALES if _has(pattern, quantity.after)]
    if len(factors) != 1 or _has("by|another|other", text) or _cued(_NAMED + _VERBS, text):
        return None
    return calculate(quantity.value, "multiply", Decimal(factors[0]))


def solve_by_rules(text: str) -> str | None:
    """The answer with two decimals, or None when the rules are unsure."""
    if len(text) > MAX_LENGTH or re.search(r"\([^a-zA-Z)]*[0-9]|[0-9] ?(\^|\*\*) ?[0-9]", text):
        return None
    found = tokens(text)
    plain = " ".join(map(str, found))
    if has_damaged_number(found) or _has(_UNSUPPORTED, plain):
        return None
    quantities = _quantities(found)
    if not 1 <= len(quantities) <= 6 or any(q.value > 10**9 for q in quantities):
        return None
    tail = quantities[-1].after
    asking = re.search(_QUESTION, tail)
    question = tail[asking.start() :] if asking else tail.partition(", ")[2]
    if [q.value for q in quantities[:2]] == [q.value for q in quantities[2:]]:
        # The question restates the story's two numbers.
        quantities = quantities[2:] if _has(_QUESTION, quantities[2].before) else quantities
    while (at := _false_number(quantities, plain, question)) is not None:
        quantities = _without(quantities, at)
    match quantities:
        case []:
            return None
        case [only]:
            return _solve_single(only, plain)
        case [first, second]:
            return _solve_pair(first, second, plain, question)
        case _:
            return _solve_chain(quantities, plain, question)
