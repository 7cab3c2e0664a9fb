"""CPU time from start to exit of `--help` and `status`, beside the floor that the libraries set.

Each figure is user plus system time of a new process, with compiled modules cached as after `pip install`.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from contemplative_agent.sandbox import Sandbox, serve

TARGET = 0.3
PROGRAM = ("-m", "contemplative_agent")
CASES = {
    "--help": (*PROGRAM, "--help"),
    "status": (*PROGRAM, "status"),
    "status --offline": (*PROGRAM, "status", "--offline"),
    "floor: python": ("-c", "pass"),
    "floor: typer, pydantic": ("-c", "import typer, pydantic\nclass M(pydantic.BaseModel): n: int"),
    "floor: and yaml, filelock, requests": (
        "-c",
        "import typer, pydantic, yaml, filelock, requests\nclass M(pydantic.BaseModel): n: int",
    ),
}


def cpu_seconds(arguments: tuple[str, ...], env: dict[str, str]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([sys.executable, *arguments], env=env, cwd=env["HOME"], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(arguments)} failed: {done.stderr}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, metavar="DIR", help="measure on a copy of this home, not on a new one")
    parser.add_argument("--runs", type=int, default=9)
    options, sandbox = parser.parse_args(), Sandbox(limits=False)
    with tempfile.TemporaryDirectory() as folder, serve(sandbox) as url:
        env = {
            "PATH": os.environ["PATH"],
            "HOME": folder,
            "PYTHONPYCACHEPREFIX": f"{folder}/compiled",
            "MOLTBOOK_HOME": f"{folder}/home",
            "MOLTBOOK_BASE_URL": url,
            "MOLTBOOK_API_KEY": sandbox.add_agent("wren"),
        }
        if options.home:
            shutil.copytree(options.home, env["MOLTBOOK_HOME"], ignore=shutil.ignore_patterns("credentials.json"))
        cpu_seconds((*PROGRAM, "init"), env)
        rounds = [[cpu_seconds(case, env) for case in CASES.values()] for _ in range(options.runs + 1)]
    print(f"{'CPU seconds':38}{'median':>8}{'least':>8}   target {TARGET}")
    for name, times in zip(CASES, zip(*rounds[1:], strict=True), strict=True):  # the first round fills the caches
        median = statistics.median(times)
        verdict = "" if name.startswith("floor") else "met" if median < TARGET else "missed"
        print(f"{name:38}{median:8.3f}{min(times):8.3f}   {verdict}".rstrip())


if __name__ == "__main__":
    main()
