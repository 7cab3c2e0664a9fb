"""Kill each command that writes, with SIGKILL at random points, and check the home and the server.

A point is the moment before or after a database write, a file write or a network send or receive. Half of the kills
land exactly there. The others are sent from outside at that moment, and land wherever the command has got to.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.kills import SCENES, trial

SHARES = {"run": 0.2} | {scene: 0.1 for scene in SCENES if scene != "run"}


def attempt(scene, *arguments, **how):
    with tempfile.TemporaryDirectory() as folder:
        return trial(Path(folder) / "trial", scene, *arguments, **how)


def kill(scene, kills, rng, *, outbox=True):
    """A command that ended before the kill arrived does not count."""
    points, landed, failures = attempt(scene), 0, []
    while landed < kills:
        point = rng.randint(1, points)
        try:
            landed += attempt(scene, point, exact=landed % 2 == 0, outbox=outbox)
        except AssertionError as error:
            landed += 1
            failures.append(f"point {point}: {str(error).splitlines()[0][:100]}")
    print(f"{scene + ('' if outbox else ', outbox off'):18}{points:8}{landed:8}{len(failures):10}", flush=True)
    for failure in failures[: 10 if outbox else 2]:
        print(f"    {failure}")
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=SCENES, help="these commands, and no control")
    options = parser.parse_args()
    rng = Random(options.seed)
    print(f"{'':18}{'points':>8}{'kills':>8}{'failures':>10}")
    if options.only:
        return min(1, sum(len(kill(scene, options.kills // len(options.only), rng)) for scene in options.only))
    failures = [kill(scene, round(share * options.kills), rng) for scene, share in SHARES.items()]
    control = [failure for failure in kill("run", 40, rng, outbox=False) if "again" in failure or "twice" in failure]
    return 1 if any(failures) or not control else 0


if __name__ == "__main__":
    sys.exit(main())
