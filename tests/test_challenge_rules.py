"""The rule-based solver, on invented challenges and on seeded obfuscations of them."""

import random
from decimal import Decimal

import pytest

from contemplative_agent.adapters.moltbook.challenge_rules import calculate, solve_by_rules
from contemplative_agent.adapters.moltbook.challenge_words import numbers_in, readable

SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
TENS = "twenty thirty forty fifty sixty"

ADDING = (
    "a lobster pinches with {a} newtons and gains {b} newtons after lunch, what is the force now?",
    "one claw presses with {a} newtons and the other claw with {b} newtons, how much in total?",
    "a lobster drifts at {a} meters per second and speeds up by {b}, how fast is it going?",
    "in a fight its antenna pushes {a} newtons plus {b} newtons, what is the force?",
    "a lobster crawls at {a} centimeters per second and grips with {b} newtons, give the sum",
    "a lobster has a grip of {a} newtons + {b} newtons, what is it?",
    "a lobster swims at nine meters per second, its left claw has {a} newtons and its right claw has"
    " {b} newtons, what is the total force?",
    "a lobster has two claws, one exerts {a} newtons and the other {b} newtons, what is the total?",
)
SUBTRACTING = (
    "a lobster glides at {a} meters per second but kelp slows it by {b}, what is its new speed?",
    "a tired claw has {a} newtons and loses {b} newtons, how much total force remains?",
    "a lobster shoves with {a} newtons and its opponent answers with {b} newtons, what is the net force?",
    "a claw holds {a} newtons - {b} newtons, what is the force?",
    "one lobster pulls {a} newtons and another pulls {b} newtons, how much stronger is the first?",
)
MULTIPLYING = (
    "a claw grips with {a} newtons and molting multiplies it by {b}, what is the total force?",
    "a grip of {a} newtons increases by a factor of {b}, what is the force?",
    "a claw grips with {a} newtons * {b}, what is the total?",
    "{b} lobsters each pull with {a} newtons, what is the total force?",
    "a lobster glides at {a} meters per second for {b} seconds, what distance does it cover?",
    "a lobster drags a rock with {a} newtons over {b} meters, how much work is done?",
    "a claw presses with {a} newtons for {b} seconds, what is the impulse?",
    "a lobster of {a} kilograms moves at {b} meters per second, what is its momentum?",
    "a lobster of {a} kilograms accelerates at {b} meters per second squared, what is the force?",
    "water presses at {a} pascals on {b} square meters of shell, what is the force?",
)
DIVIDING = (
    "a force of {a} newtons is divided by {b}, what is the result?",
    "a load of {a} newtons is shared equally among {b} lobsters, how much does each carry?",
    "a lobster covers {a} meters in {b} seconds, what is its speed?",
)
STORIES = (
    [(story, "add") for story in ADDING]
    + [(story, "subtract") for story in SUBTRACTING]
    + [(story, "multiply") for story in MULTIPLYING]
    + [(story, "divide") for story in DIVIDING]
)


def spell(number):
    if number < 20:
        return SMALL.split()[number]
    tens = TENS.split()[number // 10 - 2]
    return f"{tens} {spell(number % 10)}" if number % 10 else tens


def garble(word, rng):
    if word == "newtons":
        word = rng.choice(["newtons", "nootons", "neutons", "newtonz"])
    if len(word) > 5 and rng.random() < 0.04:
        at = rng.randrange(1, len(word))
        word = word[:at] + rng.choice(["", "q", "h" + word[at]]) + word[at + 1 :]
    stretch = rng.choice([0, 0, 0.2, 1])
    letters = []
    for letter in word:
        if letter == "o" and len(word) > 3 and rng.random() < 0.02:
            letters.append("0")
            continue
        letters.append(letter * (rng.choice([2, 2, 3]) if rng.random() < stretch else 1))
        if rng.random() < 0.08:
            letters.append(rng.choice(" /^-.]"))
    return "".join(letters)


def obfuscate(text, rng):
    pieces = ["a] "]
    for word in text.split():
        if word in "*+-":
            pieces.append(f" {word} ")
            continue
        bare = word.rstrip(",?")
        if bare in TENS.split() and rng.random() < 0.1:
            pieces.append(garble(bare, rng) + " ")
        pieces.append(garble(bare, rng) + word[len(bare) :])
        pieces.append(rng.choice([" "] * 12 + ["", "] ", "^ ", "/ ", "- ", " ~ ", " {", "| ", " um "]))
    pieces.append(rng.choice(["", " hmm", " umm lxobqst errr"]))
    return "".join(rng.choice([letter, letter.upper()]) for letter in "".join(pieces))


def obfuscated_cases(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        story, operator = rng.choice(STORIES)
        a, b = rng.randint(20, 60), rng.randint(2, 19)
        text = obfuscate(story.format(a=spell(a), b=spell(b)), rng)
        yield text, calculate(Decimal(a), operator, Decimal(b))


@pytest.mark.parametrize(("story", "operator"), STORIES)
def test_each_cue_picks_its_operation(story, operator):
    expected = {"add": "54.00", "subtract": "42.00", "multiply": "288.00", "divide": "8.00"}[operator]
    assert solve_by_rules(story.format(a="forty eight", b="six")) == expected
    assert solve_by_rules(story.format(a="48", b="6")) == expected


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("what is twelve divided by four", "3.00"),
        ("12 + 7", "19.00"),
        ("12-7", "5.00"),
        ("7 - 12", "-5.00"),
        ("what is 10 / 4?", "2.50"),
        ("6 x 7", "42.00"),
        ("6 × 7", "42.00"),
        ("1,200 + 0.5", "1200.50"),
        ("twenty * three", "60.00"),
        ("seven times seven", "49.00"),
        ("subtract five from twenty", "15.00"),
        ("add nine and four", "13.00"),
        ("what is nine plus one", "10.00"),
        ("the difference between four and thirty", "26.00"),
        ("a claw has twenty newtons and the other has twenty newtons, total?", "40.00"),
        ("a claw has twelve point five newtons and is doubled by two, what now?", "25.00"),
        ("a claw has nineteen newtons and the force triples, what is it now?", "57.00"),
        ("a grip of forty newtons is reduced by a factor of five, what is left?", "8.00"),
        ("a claw has forty newtons, gains six newtons and then loses nine, what remains?", "37.00"),
        ("claws pull ten newtons, eleven newtons and twelve newtons, what is the total?", "33.00"),
        ("a force of ten newtons gains two, what is it now?", "12.00"),
        ("a lobster weighs nine kilograms and gains two, what is its mass?", "11.00"),
        ("a claw has nine newtons and gains four, so what is nine plus four?", "13.00"),
        ("a lobster swims at nine, a current pushes against it at two, what is the new speed?", "7.00"),
        ("a claw has nine newton s um and there are two claws, what is the total force?", "18.00"),
        ("a claw has nine newtonss * sseven, total?", "63.00"),
        ("four times five plus three", "23.00"),
        ("a claw has thirty newtons, no wait, forty newtons and gains two, total?", "42.00"),
        ("a claw has forty* one newtons and gains two, total?", "43.00"),
        ("a claw* has forty newtons and+ then loses two, what now?", "38.00"),
        ("a claw has forty newtons - and the other has two newtons, total?", "42.00"),
    ],
)
def test_solves(text, answer):
    assert solve_by_rules(text) == answer


@pytest.mark.parametrize(
    "text",
    [
        "",
        "how heavy is a lobster?",
        "one claw has forty newtons, what is the total?",
        "a claw has forty newtons and a tail has six newtons, what is it?",
        "a claw has forty newtons and loses six newtons, what is the sum?",
        "a claw has forty newtons and gains ten percent, what is the total?",
        "a claw has 40 newtons and gains 10% more, what is the total?",
        "a claw has six newtons and loses forty newtons, what remains?",
        "a lobster at forty meters per second slows to six, what is its speed?",
        "a claw has forty zvqk newtons and gains six, what is the total?",
        "a claw has thxrtq two newtons and gains six, what is the total?",
        "a claw has forty newtons and it wins six duels, what is the total?",
        "two plus three times four",
        "2 * (3 + 4)",
        "-5 + 3",
        "twelve divided by zero",
        "9" * 500 + " * 2",
        "12 + 7" + " " * 2000,
    ],
)
def test_abstains(text):
    assert solve_by_rules(text) is None


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("fO r-Ty sE^vE n", ["47"]),
        ("gripssixteennewtons", ["16"]),
        ("hoistsfifty and kelpsixty", ["50", "60"]),
        ("pUsHe sFiFtY oNe", ["51"]),
        ("tThHrReEeE and tthhiirrtteeeenn", ["3", "13"]),
        ("sixleen nootons and fourty fife", ["16", "45"]),
        ("forteen meters for teenn seconds", ["14", "10"]),
        ("f0rty tw0", ["42"]),
        ("fifty for newtons", ["54"]),
        ("fifty, um, six", ["56"]),
        ("fifty fifty six six", ["56"]),
        ("fifty six newtons fifty six newtons", ["56"]),
        ("eleven, i mean twelve", ["12"]),
        ("an an ten na often has plenty of weight in a tentative fight", []),
        ("two hundred and five, a hundred, three thousand sixty", ["205", "100", "3060"]),
        ("nine point five and 2.25", ["9.5", "2.25"]),
    ],
)
def test_numbers_in(text, numbers):
    assert numbers_in(text) == [Decimal(number) for number in numbers]


def test_readable_drops_noise_and_writes_digits():
    text = "A] cRrAaB^ pU lLs fIf/Ty sIiX nOoOtOnS, uMm aNd~ lO-sEs * tEn?"
    assert readable(text) == "a crab pulls 56 newtons, and loses * 10"


@pytest.mark.parametrize(
    ("left", "operator", "right", "answer"),
    [
        ("1.5", "add", "2", "3.50"),
        ("2", "subtract", "5", "-3.00"),
        ("0", "multiply", "-4", "0.00"),
        ("1", "divide", "8", "0.13"),
        ("1", "divide", "0", None),
        ("0", "divide", "0", None),
        ("NaN", "add", "1", None),
    ],
)
def test_calculate(left, operator, right, answer):
    assert calculate(Decimal(left), operator, Decimal(right)) == answer


def test_obfuscated_stories_are_solved_or_declined():
    results = [(solve_by_rules(text), answer) for text, answer in obfuscated_cases(seed=1, count=200)]
    assert sum(got == answer for got, answer in results) >= 190
    assert sum(got not in (answer, None) for got, answer in results) <= 2


def test_word_salad_never_raises():
    rng = random.Random(2)
    words = f"{SMALL} {TENS} {' '.join(ADDING[:2] + DIVIDING)} hundred thousand point no * + - / 0 7 ٣ ² İ \0"
    for _ in range(300):
        text = rng.choice([" ", ""]).join(rng.choices(words.split(), k=rng.randint(0, 12)))
        answer = solve_by_rules(text)
        assert answer is None or Decimal(answer).as_tuple().exponent == -2
        assert readable(text) == readable(text).lower()
