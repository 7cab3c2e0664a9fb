"""Count the model work that one published comment costs.

workload.jsonl is served as one submolt feed in the sandbox, with its limits on and its residents silent. The
agent has the values of live-home and default settings. A scripted model judges by each row's `relevant`, answers
with its `note` and `output`, and takes as many skills as it may. Every generation call is counted, the own
post's too. "Uncached" is the system plus user text after the prefix shared with the previous call: what a
server that remembers one prompt must read again. The own post's seeds are random, so runs differ slightly.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from os.path import commonprefix
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from contemplative_agent.home.text import words
from contemplative_agent.sandbox.seeds import SeedPost
from tests.support.agent import NAME, running_agent
from tests.support.ollama import Call, prose

SUBMOLT = "philosophy"
VALUES = ("identity.md", "constitution", "rules", "skills")
MOST_CALLS, MOST_UNCACHED = 9, 15_000
# Flags for `run`, and what Contemplative Agent 2.11 spends for each comment on the same workload.
SESSIONS = {
    "one cycle": (["--once"], (9.6, 78_177, 37_741)),
    "60 minutes": (["--session", "60"], (43.4, 245_768, 60_863)),
}
# About 2,200 characters, the length of the workload's comments.
OWN_POST = " ".join(prose(f"own post {number}") for number in range(23))


@dataclass
class Work:
    calls: int = 0
    characters: int = 0
    uncached: int = 0

    def per(self, number: int) -> tuple[float, float, float]:
        return self.calls / number, self.characters / number, self.uncached / number


@dataclass
class Measurement:
    work: dict[str, Work]
    comments: int
    missing: int
    """Relevant rows whose `output` was not published."""
    posts: int
    report: dict
    judged_again: int


def count_work(calls: list[Call]) -> dict[str, Work]:
    """By kind of call, and in sum under "all"."""
    work: dict[str, Work] = defaultdict(Work)
    previous = ""
    for call in calls:
        shared = len(commonprefix([previous, call.text]))  # noqa: RUF071 (characters are what is compared)
        for name in (call.purpose, "all"):
            work[name].calls += 1
            work[name].characters += len(call.text)
            work[name].uncached += len(call.text) - shared
        previous = call.text
    return dict(work)


def script_for(rows: list[dict]) -> dict:
    openings = [" ".join(words(row["content"][:200])[:-1]) for row in rows]

    def row_in(call: Call) -> dict:
        shown = " ".join(words(call.prompt))
        return next(row for row, opening in zip(rows, openings, strict=True) if opening in shown)

    def skills(call: Call) -> dict:
        field = call.body["format"]["properties"]["skills"]
        offered = field["items"].get("enum") or [field["items"]["const"]]
        return {"skills": Random(row_in(call)["id"]).sample(offered, min(len(offered), field["maxItems"]))}

    return {
        "judgment": lambda call: {"score": 9 if row_in(call)["relevant"] else 2},
        "skills": skills,
        "note": lambda call: row_in(call)["note"],
        "comment": lambda call: row_in(call)["output"],
        "post": [OWN_POST],
    }


def measure(rows: list[dict], values: Path, flags: list[str]) -> Measurement:
    """One session in a new home, then another on the same feed."""
    posts = [SeedPost(row["id"], row["author"], row["title"], row["content"], SUBMOLT) for row in rows]
    with (
        tempfile.TemporaryDirectory() as folder,
        running_agent(Path(folder), init=False, posts=posts, limits=True) as agent,
    ):
        agent.home.mkdir()
        for name in VALUES:
            (shutil.copytree if (values / name).is_dir() else shutil.copyfile)(values / name, agent.home / name)
        (agent.home / "config.yaml").write_text(f"submolts: [{SUBMOLT}]\n")
        agent.ollama.script = script_for(rows)

        report = agent("run", "--auto", "--json", *flags).json
        work, comments = count_work(agent.ollama.calls), agent.comments("verified")
        published = [words(comment.content) for comment in comments]
        missing = sum(row["relevant"] and words(row["output"]) not in published for row in rows)
        own_posts = sum(post.status == "verified" for post in agent.sandbox.posts_by(NAME))

        agent.ollama.calls.clear()
        agent("run", "--auto", *flags)
        return Measurement(work, len(comments), missing, own_posts, report, len(agent.ollama.of("judgment")))


def failures(found: Measurement, *, held_to_target: bool) -> list[str]:
    calls, _, uncached = found.work["all"].per(max(1, found.comments))
    problems = {
        f"{found.missing} of the comments were not published": found.missing,
        "no own post was published": not found.posts,
        f"a second session judged {found.judged_again} posts": found.judged_again,
        f"over {MOST_CALLS} calls a comment": held_to_target and calls > MOST_CALLS,
        f"over {MOST_UNCACHED:,} uncached characters a comment": held_to_target and uncached > MOST_UNCACHED,
    }
    return [problem for problem, present in problems.items() if present]


def table_row(label: str, figures: tuple[float, float, float]) -> str:
    return "{:28}{:7.1f}{:12,.0f}{:10,.0f}".format(label, *figures)


def show(name: str, found: Measurement, baseline: tuple[float, float, float]) -> None:
    comments = max(1, found.comments)
    print(f"{name + ', per comment':28}{'Calls':>7}{'Characters':>12}{'Uncached':>10}")
    print(table_row("2.x", baseline))
    print(table_row("this program", found.work["all"].per(comments)))
    for kind, work in found.work.items():
        if kind != "all":
            print(table_row(f"  {kind}", work.per(comments)))
    print(f"Published and verified: comments {found.comments}, own posts {found.posts}")
    print(*(f"{key.capitalize()}: {found.report[key]}" for key in ("cycles", "done", "skips", "faults")), sep="\n")
    print(f"Judgments in a second session: {found.judged_again}\n")


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="holds workload.jsonl and live-home/")
    data = parser.parse_args(arguments).data
    workload, values = data / "workload.jsonl", data / "live-home"
    for path in (workload, *(values / name for name in VALUES)):
        if not path.exists():
            parser.error(f"{path} does not exist")
    rows = [json.loads(line) for line in workload.read_text(encoding="utf-8").split("\n") if line.strip()]
    failed = []
    for name, (flags, baseline) in SESSIONS.items():
        found = measure(rows, values, flags)
        show(name, found, baseline)
        failed += [f"FAILED, {name}: {problem}" for problem in failures(found, held_to_target="--once" not in flags)]
    print("\n".join(failed) or f"Within the target of {MOST_CALLS} calls and {MOST_UNCACHED:,} uncached characters.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
