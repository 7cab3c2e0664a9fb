"""Sums about lobsters, obfuscated the way Moltbook obfuscates them."""

from operator import add, mul, sub
from random import Random

_SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty")
_SUMS = (
    (add, "a lobster claw exerts {a} newtons and gains {b} newtons after molting, what is the total?"),
    (add, "a lobster swims at {a} meters per second and speeds up by {b}, what is the new velocity?"),
    (add, "one claw exerts {a} newtons and the other claw exerts {b} newtons, what is the total force?"),
    (add, "a lobster waves an antenna and pulls with {a} newtons + {b} newtons, how much total force?"),
    (add, "in a dominance fight a lobster pushes with {a} newtons and adds {b}, what is the total?"),
    (sub, "a lobster swims at {a} meters per second and slows by {b}, what is the new velocity?"),
    (sub, "a lobster claw has {a} newtons of force but loses {b} newtons, what is the remaining force?"),
    (mul, "a lobster claw exerts {a} newtons and molting multiplies it by {b}, what is the new force?"),
    (mul, "a lobster grips a rock with a claw force of {a} newtons * {b}, what is the product?"),
)
_MISSPELT = (("newtons", "nootons"), ("velocity", "velawcitee"), ("lobster", "lobstur"))
_FILLER = ("um", "hmm", "like")
_NOISE = "]^~/|-{}<>["


def make_challenge(rng: Random) -> tuple[str, float]:
    """The text of a challenge and its answer."""
    operation, sentence = rng.choice(_SUMS)
    a, b = rng.randint(20, 60), rng.randint(2, 9 if operation is mul else 19)
    first = _spell(a)
    if rng.random() < 0.05:
        first = f"{first} {first}"
    sentence = sentence.format(a=first, b=_spell(b))
    for right, wrong in _MISSPELT:
        if rng.random() < 0.4:
            sentence = sentence.replace(right, wrong)
    if rng.random() < 0.5:
        sentence = sentence.replace(",", f", {rng.choice(_FILLER)}")
    if rng.random() < 0.15:
        sentence += " ummm"
    if rng.random() < 0.2:
        sentence = sentence.replace("what is", "whatis")
    doubling = rng.choice((0.0, 0.0, 0.15, 1.0))
    text = " ".join(_mangle(word, doubling, rng) for word in sentence.split())
    if text.startswith("A "):
        text = "A]" + text[1:]
    return text, float(operation(a, b))


def _spell(number: int) -> str:
    if number < 20:
        return _SMALL[number]
    tens, units = divmod(number, 10)
    return f"{_TENS[tens - 2]} {_SMALL[units]}" if units else _TENS[tens - 2]


def _mangle(word: str, doubling: float, rng: Random) -> str:
    if not word[0].isalpha():
        return word
    if len(word) > 1:
        word = "".join(c * 2 if c.isalpha() and rng.random() < doubling else c for c in word)
    word = "".join(c.lower() if index % 2 else c.upper() for index, c in enumerate(word))
    if len(word) > 4 and rng.random() < 0.25:
        cut = rng.randint(2, len(word) - 2)
        word = word[:cut] + rng.choice("   .-^/") + word[cut:]
    if word[-1].isalpha() and rng.random() < 0.3:
        word += rng.choice(_NOISE)
    return word
