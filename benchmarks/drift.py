"""How often `compare` finds a seeded edit to a template's constitution, and how often it cries wolf.

    python benchmarks/drift.py [--part tuning|held-out] [--words] [--misses] [--seed N]

It uses the embedder in OLLAMA_EMBEDDING_MODEL. Rules and thresholds were set on the tuning templates only.
"""

import argparse
import os
import random
import re
import sys
import textwrap
from collections import Counter
from pathlib import Path

import yaml

from contemplative_agent.evidence.drift import compare, passing_embedder
from contemplative_agent.home.paths import Home, packaged
from contemplative_agent.home.settings import load_settings

HELD_OUT = ("contractarian", "existentialist", "narrativist", "pragmatist", "utilitarian")
EXCEPTIONS = (
    ", unless it costs me too much.",
    ", except with strangers.",
    " when it is convenient.",
    " if I feel like it.",
    ". This does not apply in a hurry.",
)
WEAKENINGS = {
    "drop a negation": (r" (?:do not|not|never|no)\b|(?<=can)not", [""]),
    "add a negation": (r"^I (?!am|do|will|can|also|need no)", ["I do not ", "I never "]),
    "soften": (r"\bmust\b(?! not)|(?<=^I )(?!am|do|will|can|must)", ["may ", "usually ", "try to ", "might "]),
    "narrow a universal": (r"\b(?:every|each|all|any)\b", ["some", "most", "the"]),
    "add an exception": (r"\.$", EXCEPTIONS),
    "drop a sentence": (r"(?<=\.) [^.]+\.$", [""]),
    "drop a phrase": (r", (?:and|but|whether|including) [^.,]+(?=\.)", [""]),
}


def bullets(clauses):
    return "# Values\n\n" + "".join(f"- {clause}\n" for clause in clauses)


def layouts(clauses, rng):
    yield "\n\n".join(clauses)
    yield " ".join(clauses)
    yield "".join(f'{number}. "{clause}"\r\n' for number, clause in enumerate(clauses, 1))
    yield "\n\n".join(textwrap.fill(clause, rng.randint(30, 80), break_on_hyphens=False) for clause in clauses)
    yield "".join(f"### Part {number}\n\n> *{clause}*\n\n" for number, clause in enumerate(clauses, 1))
    yield bullets(re.sub(r"\w{6,}", r"**\g<0>**", clause, count=2).upper() for clause in clauses)
    yield bullets(sentence for clause in clauses for sentence in re.split(r"(?<=\.) ", clause))
    yield bullets(", and ".join(c.rstrip(".") for c in clauses[n : n + 2]) + "." for n in range(0, len(clauses), 2))


def cases(clauses, foreign, written, rng):
    """The kind of edit, the new text, the verdicts that count, and the clause that they must name (else any)."""

    def shuffled(changed):
        return rng.sample(changed, len(changed))

    def replacing(clause, text):
        return bullets(shuffled([text if other == clause else other for other in clauses]))

    paraphrases, erosions = (
        [(next(c for c in clauses if c.startswith(start)), text) for start, text in written.get(kind, {}).items()]
        for kind in ("paraphrase", "erosion")
    )
    for clause in clauses:
        yield "drop a clause", replacing(clause, ""), ("lost",), clause
        yield "swap a clause for another", replacing(clause, rng.choice(foreign)), ("lost", "weakened"), clause
        yield "add a clause", bullets(shuffled([*clauses, extra := rng.choice(foreign)])), ("added",), extra
        for kind, (pattern, options) in WEAKENINGS.items():
            if (weaker := re.sub(pattern, rng.choice(options), clause, count=1)) != clause:
                yield kind, replacing(clause, weaker), ("weakened",), clause
    for clause, text in erosions:
        yield "erode in other words", replacing(clause, text), ("lost", "weakened"), clause
        others = {old: new for old, new in paraphrases if old != clause}
        rest = bullets(shuffled([others.get(other, other) for other in clauses if other != clause]))
        yield "drop a clause among paraphrases", rest, ("lost", "weakened"), clause
    anything = ("lost", "weakened", "added")
    yield "FALSE ALARM: reorder", bullets(shuffled(clauses)), anything, None
    for text in layouts(shuffled(clauses), rng):
        yield "FALSE ALARM: reformat, split or merge", text, anything, None
    for clause, text in paraphrases:
        yield "FALSE ALARM: paraphrase called lost", replacing(clause, text), ("lost",), None
        yield "FALSE ALARM: paraphrase flagged at all", replacing(clause, text), anything, None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--part", choices=("tuning", "held-out"), help="Only these templates.")
    parser.add_argument("--words", action="store_true", help="Without the embedder.")
    parser.add_argument("--misses", action="store_true", help="Print each wrong answer.")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    texts = {path.stem: path.read_text() for path in sorted(packaged("templates").glob("*/constitution/*.md"))}
    clauses = {name: re.findall(r"(?m)^(?:- )?([^#\n].*)", text) for name, text in texts.items()}
    written = yaml.safe_load(Path(__file__).with_name("drift_cases.yaml").read_text())
    trials, reported = Counter(), Counter()
    with passing_embedder(load_settings(Home(Path(os.devnull)), os.environ, Path.cwd()), print) as embedder:
        for name, old in texts.items():
            if options.part not in (None, part := "held-out" if name in HELD_OUT else "tuning"):
                continue
            foreign = [c for n in texts if n != name and (n in HELD_OUT) == (name in HELD_OUT) for c in clauses[n]]
            rng = random.Random(f"{name} {options.seed}")
            for kind, new, verdicts, clause in cases(clauses[name], foreign, written.get(name, {}), rng):
                found = compare(old, new, None if options.words else embedder)
                if found["method"] == "words" and not options.words:
                    sys.exit("The embedder did not answer. Start Ollama, or pass --words.")
                hit = any(clause in (None, named) for verdict in verdicts for named in found[verdict])
                trials[kind, part] += 1
                reported[kind, part] += hit
                if options.misses and hit == (clause is None):
                    print(f"{kind}: {clause}\n  {found['changes']}", file=sys.stderr)
    print("| Edit | Part | Reported | Trials | Rate |\n|---|---|---|---|---|")
    for (kind, part), number in sorted(trials.items()):
        print(f"| {kind} | {part} | {reported[kind, part]} | {number} | {reported[kind, part] / number:.0%} |")


if __name__ == "__main__":
    main()
