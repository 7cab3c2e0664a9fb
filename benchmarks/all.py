"""Run every benchmark in turn: ./scripts/with-ollama .venv-dev/bin/python benchmarks/all.py --data DIR

It takes over an hour, and the timings want a quiet machine. It exits 1 if a benchmark did.
"""

import argparse
import subprocess
import sys
from pathlib import Path

WITH_DATA = ("quality", "model_work", "challenges", "store", "recall")
WITHOUT = ("startup", "rehearsal", "kills", "year", "export", "tasks")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, metavar="DIR", help="the data sets; see docs/benchmarks.md")
    data, failed = parser.parse_args().data, []
    for name in (*WITH_DATA, *WITHOUT):
        print(f"\n==> {name}", flush=True)
        arguments = ["--data", data] if name in WITH_DATA else []
        if subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments]).returncode:
            failed.append(name)
    sys.exit(f"\nFailed, or missed a target: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
