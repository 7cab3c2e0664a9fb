"""Score the rule-based challenge solver on labelled challenges.

Even rows of challenges.jsonl, counting from 0, are the tuning half; odd rows are held out.
"""

import argparse
import json
from pathlib import Path

from contemplative_agent.adapters.moltbook.challenge_rules import solve_by_rules


def report(name: str, rows: list[dict[str, str]]) -> str:
    answers = [solve_by_rules(row["challenge"]) for row in rows]
    right = sum(answer == row["answer"] for answer, row in zip(answers, rows, strict=True))
    abstained = answers.count(None)
    counts = {"right": right, "wrong": len(rows) - right - abstained, "abstained": abstained}
    cells = (f"{count:4} {label} ({count / max(len(rows), 1):6.1%})" for label, count in counts.items())
    return f"{name:8} {len(rows):4} rows " + " ".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="holds challenges.jsonl")
    path = parser.parse_args().data / "challenges.jsonl"
    if not path.is_file():
        parser.error(f"{path} does not exist")
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]
    for name, part in (("tuning", rows[::2]), ("held-out", rows[1::2]), ("all", rows)):
        print(report(name, part))


if __name__ == "__main__":
    main()
