"""Making the scripted model one that a coach can work with."""

import re

from tests.support.ollama import knowing, prose
from tests.support.trials import holds, read_texts

BRIEF_RULE = "Write at most 10 words."
BRIEF = "Keep the doubt in writing."
# Each wish has a subject and a direction, by which the scripted model compares two instructions.
WISHES = {
    "tl;dr": "Keep it brief.",
    "too long": "Keep it short.",
    "shorter pls": "Keep it brief.",
    "zu lang": "Keep it short.",
    "nice and brief": "Keep it brief.",
    "typo": "Check the spelling.",
    "rude": "Be polite.",
}
PAIR = r'(?m)^(?:A: |")(.*)(?:\nB: |" and ")(.*)'
STANCES = {"brief": 1, "short": 1, "at most": 1, "at length": -1}


def stances(call):
    """Of the two instructions that are compared: for brevity, against it, or 0."""
    pair = re.findall(PAIR, call.prompt)[-1]
    return [next((stance for words, stance in STANCES.items() if words in text), 0) for text in pair]


def learn_brevity(agent):
    """Its comments have 30 words, until one is edited for the rule that it writes for a wish for brevity."""

    def compare(product, yes="yes", no="no"):
        return lambda call: yes if stances(call)[0] * stances(call)[1] == product else no

    def wish(call):
        return {"wish": WISHES.get(call.prompt.rpartition(": ")[2], "")}

    read_texts(agent, holds("Imagine"))
    agent.ollama.reads(
        "much the same change", knowing("coach-same", "same", "different", compare(1, "same", "different"))
    )
    agent.ollama.reads("contradict each other, so", knowing("coach-opposed", "yes", "no", compare(-1)))
    agent.ollama.script |= {
        "wish": wish,
        "edit": {"wish": "Keep it short."},
        "coaching": {"only_when": "", "rule": BRIEF_RULE, "title": "Be brief"},
        "limit": {"bound": "at most", "number": 10, "unit": "words"},
        "comment": lambda call: prose(call.prompt, 30),
        "editing": lambda call: {"edited": BRIEF} if call.prompt.endswith(BRIEF_RULE) else None,
    }
