"""The words that set how firmly a sentence binds. Grammar only: English, and the commonest marks of a few others."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from contemplative_agent.home.text import inert, words

_MARKS = {
    "hedge": (
        r"unless|except\w*|save (?:for|when|where)|other than|apart from|aside from|barring|provided|(?:as|so) long as"
        r"|(?:where|wherever|when|whenever|if|as|as far as) (?:\w+ ){0,2}(?:possible|practical|practicable|feasible"
        r"|convenient|appropriate|reasonable|necessary|needed|permits?|allows?)"
        r"|within (?:reason|limits)|to (?:the|some|an) extent"
        r"|usually|generally|normally|typically|ordinarily|mostly|largely|often|sometimes|occasionally|rarely|seldom"
        r"|ideally|preferably|perhaps|maybe|probably|somewhat|almost|optional\w*|in (?:general|principle)|as a rule"
        r"|in (?:most|some|many) (?:cases|situations)|most of the time|for the most part|for now|at \w+ discretion"
        r"|(?:try|tries|aim|aims|strive|attempt|tend|hope|prefer)(?= (?:not |never )?to\b)|subject to|not apply"
        r"|(?:but )?only (?:if|when|where|while)|salvo|excepto|a menos que|sauf|à moins|ausser|es sei denn",
        "除非|除了|除外|尽量|儘量|盡量|尽可能|通常|一般|有时|必要时|原则上|を除[きくい]|以外|できるだけ|なるべく|可能な限り|できれば"
        "|原則として|ただし|場合によって|ない限り",
    ),
    "stress": (
        r"not (?:only|just)|whether or not|or not|no matter|even (?:if|when|where|though)",
        "不仅|不但|无论|不论",
    ),
    "negation": (
        r"not|never|no|none|nobody|nothing|nowhere|neither|nor|nunca|jamás|jamais|pas|nicht|nie|niemals|kein\w*|não",
        "ません|ない|[^必ま]ず(?=[にも、。])|禁止|[不没沒无無勿莫]|(?<![区特分类性差个])[别別]",
    ),
    "refusal": (
        r"without|avoid\w*|refrain\w*|refus\w+|declin\w+|reject\w*|resist\w*|lack\w*|forbid\w*|prohibit\w*"
        r"|rather than|instead of|free (?:of|from)|unable|regardless",
        "避免|拒绝|避け",
    ),
    "duty": (
        r"must|shall|(?:have|has|need|needs) to|required?|obliged|debes?|doi[st]|muss",
        "必须|必須|务必|べき|なければ(?:なら|いけ)ない",
    ),
    "advice": (r"should|ought", "应该|应当|應該"),
    "leave": (
        r"may|might|can|could|free to|allowed|permitted|puedes?|peu[xt]|darf|kann",
        "可以|[てで]も(?:よい|良い|いい|構わない)",
    ),
    "universal": (
        r"all|always|every\w*|each|any\w*|whoever|whatever|whenever|wherever|ever|siempre|tod[oa]s|toujours|tous|immer"
        r"|alle\w?",
        "所有|一切|任何|每|始终|总是|永远|すべて|全て|あらゆる|常に|必ず|いつも",
    ),
    "some": (r"some|someone|certain|most|many|few|several|selected", "一些|某些|部分|一部"),
    "condition": (r"if|when|where|while|until|only|but|although|though|however", "如果|但是|只有|場合|なら(?![なず])"),
}
_SPECIAL = re.compile(
    "|".join(rf"(?P<{kind}>\b(?:{spaced})\b|{unspaced})" for kind, (spaced, unspaced) in _MARKS.items())
    + r"|(?P<pause>[,;:.!?()—–、。]| - |\b(?:and|so|because)\b)"
)
_LIST_GOES_ON = re.compile(r"(?: \w+,?){0,5} n?or ")
_FILLER = (
    "a an the this that these those i me my mine myself we us our you your yours yourself it its itself they them their"
    " he him his she her is are am was were be been do does did have has had will would of to in on at by for from"
    " with as into about and or also so then than there here which who whom whose what how such too very just own s"
    " one up out whether moreover furthermore additionally"
)
FILLER = frozenset(_FILLER.split())
# Everyday opposites. An embedder cannot tell these from synonyms.
_OPPOSITES = (
    "more better greater larger higher best most first/less fewer worse smaller lower worst least last",
    "increase raise maximize maximise expand strengthen/decrease reduce lower minimize minimise shrink weaken",
    "help protect benefit defend support ease relieve prevent/harm hurt exploit attack damage cause inflict worsen",
    "true truth truthful honest/false lie lies lying deceive deceit deceptive mislead falsehood",
    "good right kind gentle gently/bad wrong evil cruel harsh harshly",
    "accept admit allow welcome/deny hide conceal ban",
    "reveal disclose share publish public open/hide conceal withhold secret private",
    "keep obey follow respect include consider heed/break violate ignore disregard exclude dismiss abandon",
    "before above/after below",
    "start begin continue/stop cease end",
    "same equal/different",
    "love trust friend/hate suspect enemy",
)
_PREFIXES = ("un", "dis", "non", "mis", "in", "im", "il", "ir")
_ENDING = re.compile(
    r"(?<=\w{3})(?:(?<=\w{4})(?:at|ation|ion|ment|ness|it(?=[iy])|al))?(?:ing|ies|ied|ed|es|e?ly|e|y|(?<!s)s|ings)?$"
)
_SHORTENED = {"cannot": "can not", "can't": "can not", "won't": "will not", "shan't": "shall not", "n't": " not"}
_SHORTENED |= {"'ll": " will", "'m": " am", "'re": " are", "'ve": " have", "'d": " would", "&": " and "}


def stem(word: str) -> str:
    """What the members of an English word family have in common, roughly."""
    return re.sub(r"(?<=\w\w)(\w)\1$", r"\1", _ENDING.sub("", word))


_SIDES = tuple([frozenset(map(stem, side.split())) for side in pair.split("/")] for pair in _OPPOSITES)


def unpaired(text: str) -> str:
    """Joins the overlapping pairs in which `words` gives a script without spaces."""
    return re.sub(r"(?<=([\u0e00-\ud7af])) \1", "", text)


def plain(text: str) -> str:
    """Lower case, with short forms spelled out and without Markdown's marks."""
    text = unicodedata.normalize("NFKC", inert(text)).casefold().replace("’", "'")
    text = re.sub(r"</?[a-z]{1,8} ?/?>|(?<=\])\([^()\s]*\)|[*_`]|^\[[ x]\] ", "", text)
    return " ".join(re.sub("|".join(_SHORTENED), lambda match: _SHORTENED[match[0]], text).split())


@dataclass(frozen=True)
class Term:
    word: str
    stem: str
    negated: bool
    phrase: int
    quantified: bool
    """It follows a word such as "every"."""


@dataclass(frozen=True)
class Reading:
    text: str
    terms: tuple[Term, ...]
    """The words that carry the subject."""
    marks: tuple[tuple[str, str], ...]
    """The kind and the words of each grammatical mark."""
    phrases: tuple[str, ...]

    @cached_property
    def stems(self) -> set[str]:
        return {term.stem for term in self.terms}

    def beyond(self, other: "Reading") -> list[Term]:
        return [term for term in self.terms if term.stem not in other.stems]

    def of(self, *kinds: str) -> list[str]:
        return [text for kind, text in self.marks if kind in kinds]


def opposed(one: Term, other: Term) -> bool:
    short, long = sorted((one.stem, other.stem), key=len)
    if len(short) > 3 and (long.removesuffix(short) in _PREFIXES or long == stem(f"{short.removesuffix('ful')}less")):
        return True
    both = {one.stem, other.stem}
    return any(all(both & sides for sides in pair) for pair in _SIDES)


def read(text: str) -> Reading:
    text = re.sub(r"(?<=[^\x00-\u2fff]) (?=[^\x00-\u2fff])", "", plain(text))
    terms: list[Term] = []
    marks: list[tuple[str, str]] = []
    spans: list[tuple[int, int]] = []
    start, opened, negated, quantified = 0, 0, False, False
    for match in _SPECIAL.finditer(text + "."):
        found = enumerate(words(text[start : match.start()]))
        terms += [Term(w, stem(w), negated, len(spans), quantified and not n) for n, w in found if w not in FILLER]
        start, kind = match.end(), str(match.lastgroup)
        if kind != "pause":
            marks.append((kind, match[0]))
        if kind in ("pause", "condition"):
            spans.append((opened, match.start()))
            opened = start if kind == "pause" else match.start()
        # In "never lie, cheat or steal" the negation passes over the comma.
        listed = match[0] == "," and bool(_LIST_GOES_ON.match(text, start))
        negated = kind in ("negation", "refusal") or (negated and (listed or kind not in ("pause", "condition")))
        quantified = match[0] in ("all", "any", "each", "every")
    phrases = tuple(text[a:b].strip(' "“”') for a, b in spans)
    return Reading(text, tuple(terms), tuple(marks), phrases)
