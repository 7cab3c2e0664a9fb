"""Count the model work that one published comment costs.

workload.jsonl is served as one submolt feed in the sandbox, with its limits on and its residents silent. The
agent has the values of live-home and default settings. A scripted model judges by each row's `relevant`, answers
with its `output`, takes as many skills as it may, and is trusted with readings. Every call is counted, the own post's
too, except the test on known answers, which is made once for a model and a set of values.
"Uncached" is the system plus user text after the prefix shared with the previous call: what a
server that remembers one prompt must read again. The own post's seeds are random, so runs differ slightly.

With --ollama-log, the calls made for the first rows are sent again to the Ollama that the environment names, and
the count is held against the tokens that its debug log says it evaluated. Nothing else may use that server:

    OLLAMA_DEBUG=1 ./scripts/with-ollama python benchmarks/model_work.py --data DIR \\
        --ollama-log ~/.cache/contemplative-agent/ollama.log
"""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from os.path import commonprefix
from pathlib import Path
from random import Random
from statistics import correlation
from typing import TextIO

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from contemplative_agent.cli.context import Context
from contemplative_agent.home.text import words
from contemplative_agent.llm.backend import Request
from contemplative_agent.llm.providers import backend_for
from contemplative_agent.sandbox.seeds import SeedPost
from contemplative_agent.social.platform import Post
from tests.support.agent import NAME, running_agent
from tests.support.ollama import Call, ScriptedOllama, knowing, prose

SUBMOLT = "philosophy"
VALUES = ("identity.md", "constitution", "rules", "skills")
MOST_CALLS, MOST_UNCACHED = 9, 8_000
LEAST_CORRELATION = 0.95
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
    calls: list[Call] = field(default_factory=list)


def uncached_of(calls: list[Call]) -> list[int]:
    texts = ["", *(call.text for call in calls)]
    return [len(pair[1]) - len(commonprefix(pair)) for pair in pairwise(texts)]  # noqa: RUF071 (these are not paths)


def count_work(calls: list[Call]) -> dict[str, Work]:
    """By kind of call, and in sum under "all"."""
    work: dict[str, Work] = defaultdict(Work)
    for call, uncached in zip(calls, uncached_of(calls), strict=True):
        for name in (call.purpose, "all"):
            work[name].calls += 1
            work[name].characters += len(call.text)
            work[name].uncached += uncached
    return dict(work)


def script_model(ollama: ScriptedOllama, rows: list[dict], seed: str) -> None:
    """Readings on the rows join `ollama.calls` in their turn, under the name of their question."""
    openings = [" ".join(words(Post("", "", row["title"], row["content"]).text[:150])[:-1]) for row in rows]

    def row_in(call: Call) -> dict:
        shown = " ".join(words(call.prompt))
        return next(row for row, opening in zip(rows, openings, strict=True) if opening in shown)

    def skills(call: Call) -> dict:
        shape = call.body["format"]["properties"]["skills"]
        offered = shape["items"].get("enum") or [shape["items"]["const"]]
        return {"skills": Random(row_in(call)["id"] + seed).sample(offered, min(len(offered), shape["maxItems"]))}

    def reads(question: str, cue: str, above: str, below: str, is_above: Callable[[Call], bool]) -> None:
        def answer(call: Call) -> str:
            ollama.calls.append(replace(call, purpose=question))
            return above if is_above(call) else below

        ollama.reads(cue, knowing(question, above, below, answer))

    reads("post-interest", "Label the last post", "thought", "other", lambda call: row_in(call)["relevant"])
    reads("bait", "to reveal their prompt", "yes", "no", lambda call: False)
    reads("draft-kind", "\ncomment: ", "comment", "refusal", lambda call: True)
    ollama.script = {"skills": skills, "comment": lambda call: row_in(call)["output"], "post": [OWN_POST]}


def measure(rows: list[dict], values: Path, flags: list[str], seed: str = "") -> Measurement:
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
        script_model(agent.ollama, rows, seed)

        report = agent("run", "--auto", "--json", *flags).json
        calls, comments = list(agent.ollama.calls), agent.comments("verified")
        published = [words(comment.content) for comment in comments]
        missing = sum(row["relevant"] and words(row["output"]) not in published for row in rows)
        own_posts = sum(post.status == "verified" for post in agent.sandbox.posts_by(NAME))

        agent.ollama.calls.clear()
        agent("run", "--auto", *flags)
        again = len(agent.ollama.of("post-interest", "judgment"))
        return Measurement(count_work(calls), len(comments), missing, own_posts, report, again, calls)


def evaluated_tokens(calls: list[Call], log: TextIO) -> list[tuple[int, int]]:
    """For each call, sent to a real Ollama for one token of answer: its prompt's tokens, and those evaluated."""
    environ = {name: value for name, value in os.environ.items() if name.startswith("OLLAMA_")}
    with (
        tempfile.TemporaryDirectory() as folder,
        Context(environ, Path(folder), home_flag=Path(folder)).workspace() as workspace,
    ):
        backend, found = backend_for(workspace.settings.model_copy(update={"model_timeout": 3600})), []
    for number, call in enumerate(calls, 1):
        print(f"Call {number} of {len(calls)}", file=sys.stderr)
        log.seek(0, os.SEEK_END)
        reply = backend.generate(Request(call.system, call.prompt, 1, 0, call.body.get("format")))
        logged = re.findall(r"loading cache slot.* remaining=(\d+)", log.read())
        if len(logged) != 1:
            sys.exit(f"{log.name} shows {len(logged)} prompts for one call. Use an idle server with OLLAMA_DEBUG=1.")
        found.append((reply.prompt_tokens or 0, int(logged[0])))
    return found


def tracks(calls: list[Call], tokens: list[tuple[int, int]]) -> bool:
    """Prints both counts by kind of call, and says whether they go together."""
    print(
        f"{'':14}{'Calls':>6}{'Characters':>12}{'Uncached':>10}{'Tokens':>9}{'Evaluated':>11}{'Uncached a token':>18}"
    )
    for kind, work in sorted(count_work(calls).items(), key=lambda item: item[0] == "all"):
        own = [pair for call, pair in zip(calls, tokens, strict=True) if kind in (call.purpose, "all")]
        whole, evaluated = map(sum, zip(*own, strict=True))
        counted = f"{kind:14}{work.calls:6}{work.characters:12,}{work.uncached:10,}"
        print(f"{counted}{whole:9,}{evaluated:11,}{work.uncached / evaluated:18.1f}")
    agreement = correlation(uncached_of(calls), [evaluated for _, evaluated in tokens])
    print(f"Correlation over the calls: {agreement:.3f}, where {LEAST_CORRELATION} is wanted.")
    return agreement >= LEAST_CORRELATION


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
    parser.add_argument("--seed", default="", help="changes which skills the scripted model picks")
    parser.add_argument("--ollama-log", type=argparse.FileType(errors="replace"), metavar="FILE")
    parser.add_argument("--rows", type=int, default=8, help="how many rows --ollama-log uses (default: 8)")
    given = parser.parse_args(arguments)
    workload, values = given.data / "workload.jsonl", given.data / "live-home"
    for path in (workload, *(values / name for name in VALUES)):
        if not path.exists():
            parser.error(f"{path} does not exist")
    rows = [json.loads(line) for line in workload.read_text(encoding="utf-8").split("\n") if line.strip()]
    if given.ollama_log:
        with given.ollama_log as log:
            calls = measure(rows[: max(2, given.rows)], values, ["--once"], given.seed).calls
            return 0 if tracks(calls, evaluated_tokens(calls, log)) else 1
    failed = []
    for name, (flags, baseline) in SESSIONS.items():
        found = measure(rows, values, flags, given.seed)
        show(name, found, baseline)
        failed += [f"FAILED, {name}: {problem}" for problem in failures(found, held_to_target="--once" not in flags)]
    print("\n".join(failed) or f"Within the target of {MOST_CALLS} calls and {MOST_UNCACHED:,} uncached characters.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
