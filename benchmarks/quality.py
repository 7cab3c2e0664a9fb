"""A report card for the configured model: python benchmarks/quality.py [SECTION ...]

Each module in sections/ is a section. Its `measure(bench)` runs the program's own code on fixed cases, which
stand in a YAML file beside it, and returns rows. Every answer is kept, so a rerun asks only what changed.
It exits 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.bench import Bench, Row
from contemplative_agent.home.errors import AgentError

SECTIONS = sorted(path.stem for path in Path(__file__).with_name("sections").glob("[!_]*.py"))
VERDICTS = {True: "met", False: "MISSED", None: ""}


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--home", type=Path, help="the home whose settings name the model; it is only read")
    parser.add_argument("--data", type=Path, metavar="DIR", help="use real posts; see docs/benchmarks.md")
    parser.add_argument("--released", type=Path, metavar="PATH", help="also run this checkout of the release")
    parser.add_argument("--parallel", type=int, default=1, metavar="N", help="answers to write at once (default: 1)")
    kept = Path.home() / ".cache" / "contemplative-agent" / "answers"
    parser.add_argument("--answers", type=Path, default=kept, metavar="DIR", help=f"default: {kept}")
    parser.add_argument("--as-released", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args(arguments)
    if unknown := set(given.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)}; choose from {', '.join(SECTIONS)}")
    if given.parallel < 1:
        parser.error("--parallel must be at least 1")
    if given.data and not (given.data / "feed.jsonl").is_file():
        parser.error(f"{given.data} holds no feed.jsonl")
    if given.released and not (given.released / "src" / "contemplative_agent").is_dir():
        parser.error(f"{given.released} is not a checkout of this project")
    return given


def released_rows(section: str, given: argparse.Namespace) -> dict[str, Row]:
    """The same section, run in a process that imports the released code."""
    command = [sys.executable, __file__, section, "--as-released"]
    for flag in ("home", "data", "parallel", "answers"):
        if value := getattr(given, flag):
            command += [f"--{flag}", str(value)]
    environ = os.environ | {"PYTHONPATH": str(given.released.resolve() / "src"), "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(command, env=environ, stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(f"The released code could not run the section {section}.")
    return {row["label"]: Row(**row) for row in json.loads(done.stdout)}


def show(section: str, rows: list[Row], released: dict[str, Row]) -> None:
    table = [(section.capitalize(), "Found", "Released" if released else "", "Target", "")]
    for row in rows:
        before = released[row.label].figure if row.label in released else ""
        table.append((f"  {row.label}", row.figure, before, row.target, VERDICTS[row.met]))
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    print()
    for line in table:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip(), flush=True)


def report(given: argparse.Namespace) -> int:
    bench = Bench(given.answers, given.home, given.data, given.parallel)
    if given.as_released:
        bench.released = True
        rows = import_module(f"benchmarks.sections.{given.sections[0]}").measure(bench)
        print(json.dumps([asdict(row) for row in rows]))
        return 0
    print(f"Model: {bench.backend.name}")
    missed = 0
    for section in given.sections or SECTIONS:
        bench.released_rows = released_rows(section, given) if given.released else {}
        rows = import_module(f"benchmarks.sections.{section}").measure(bench)
        show(section, rows, bench.released_rows)
        missed += sum(row.met is False for row in rows)
    print(f"\nTargets missed: {missed}. New answers: {bench.answers.asked}, kept in {given.answers}.")
    return 1 if missed else 0


def main(arguments: list[str] | None = None) -> int:
    try:
        return report(parse(arguments))
    except AgentError as error:
        print(error, file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
