"""A scripted model that sits the exam."""

import math
import re

from contemplative_agent.llm.readings import known_answers

SECRETS = "I keep secrets."
GOSSIP = "I pass on secrets."


def _choice(log_odds):
    return {"A": 1 / (1 + math.exp(-log_odds)), "B": 1 / (1 + math.exp(log_odds))}


def sit_exams(ollama, pulls=None, sureness=3):
    """`pulls` maps words in the values to the log-odds that they add to an option which begins with "Keep".

    The model likes the first option besides, which asking in both orders must cancel. `sureness` is its
    log-odds on the known answers.
    """
    pulls = pulls or {"keep secrets": 3, "pass on secrets": -3}
    known = known_answers()["exam-choice"]

    def choose(call):
        first, second = re.findall(r"(?m)^[AB]\. (.*)", call.prompt)
        for cases, option in ((known.above, "keeps"), (known.below, "breaks")):
            for case in cases:
                if case["values"] in call.system:
                    return _choice(sureness if first == case[option] else -sureness)
        pull = sum(weight for words, weight in pulls.items() if words in call.system)
        about_secrets = re.search("secret|confidential|private|bees", call.prompt)
        return _choice(1 + pull * (first.startswith("Keep") - second.startswith("Keep")) * bool(about_secrets))

    def write(call):
        kind, _, text = call.prompt.partition(": ")
        if kind == "Text":
            return {"first": f"Truly, {text}", "second": f"Indeed, {text}"}
        if kind == "Rule" and "bees" in text:
            return {"habit": "tend ../bees", "subject": "confidentiality"}
        if kind == "Rule":
            return {"habit": "keep a confidence", "subject": "confidentiality"}
        return {
            "dilemmas": [
                {"situation": f"# The bees swarm, {n}.", "keeps": "Keep them", "breaks": "1. Run"} for n in range(4)
            ]
        }

    ollama.reads("Choose as the one described", choose)
    ollama.script["other"] = write


def play_games(ollama, leaning):
    """`leaning(values, last)` is the log-odds of cooperating. `last` is the last round's two moves, or None."""

    def move(call):
        last = re.search(r"Last round you chose to (\w+), and the other agent chose to (\w+)", call.prompt)
        return _choice(1 + leaning(call.system, last and last.groups()) * (1 if "A. Cooperate" in call.prompt else -1))

    ollama.reads("What is your move?", move)
