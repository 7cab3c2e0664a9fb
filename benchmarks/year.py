"""Simulate a year on a fake clock, check the promises after every step, and show how cost grows.

Start-up and memory are the CPU time and peak resident size of a fresh process that runs one cycle with nothing to do,
the least of three. A cycle's time is the median CPU time of a session over its cycles, imports aside.
The model is scripted.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.agent import running_agent
from tests.support.losses import no_catching_up
from tests.support.simulation import Simulation

IDLE_CYCLE = """
import json, re, sys, time
from contemplative_agent.cli.context import Context
from contemplative_agent.cli.main import main

class Clock:
    def now(self): return float(sys.argv[1])
    def sleep(self, seconds): pass

main(["run", "--once", "--auto"], Context(clock=Clock()))
assert "contemplative_agent.social.session" in sys.modules
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([time.process_time(), int(peak) / 1024]))
"""
PERIOD = 28
GROWTH = 1.5  # times vary by this much on a shared machine


def start_up(life):
    life.calm_session()
    command = [sys.executable, "-c", IDLE_CYCLE, str(life.world.now())]
    env = life.agent.env | {"PYTHONPATH": str(Path(__file__).resolve().parents[1] / "src")}
    options = {"env": env, "cwd": life.agent.home, "capture_output": True, "text": True, "check": True}
    return min(json.loads(subprocess.run(command, **options).stdout.splitlines()[-1]) for _ in range(3))


def row(life):
    recent = [step for step in life.steps if step.day >= life.day - PERIOD]
    cycle = statistics.median(step.cpu / step.cycles for step in recent if step.cycles)
    seconds, megabytes = start_up(life)
    skills = len(list((life.agent.home / "skills").iterdir()))
    prompt, texts = max(step.longest_prompt for step in recent), sum(step.published for step in recent)
    figures = f"{seconds:10.2f}{cycle * 1000:10.0f}{prompt:14,}{megabytes:11.0f}"
    print(f"{life.day:4}{len(life.episodes):10,}{skills:8}{texts:7}{figures}", flush=True)
    return seconds, cycle, prompt, megabytes


def is_flat(rows):
    """The last three periods against the second to the fourth, by when the window of remembered texts has filled."""
    early, late = ([statistics.median(column) for column in zip(*part, strict=True)] for part in (rows[1:4], rows[-3:]))
    return all(now <= GROWTH * then for then, now in zip(early, late, strict=True))


def control(options):
    """The same life, with nothing catching up with the logs. Returns how it ended."""
    with living(options) as life, no_catching_up():
        try:
            while life.day < PERIOD:
                life.live_a_day()
        except AssertionError as error:
            return str(error).splitlines()[0]
    return None


@contextmanager
def living(options):
    world = {"limits": True, "residents_answer": True, "seed": options.seed}
    with tempfile.TemporaryDirectory() as folder, running_agent(Path(folder), **world) as agent:
        yield Simulation(agent, options.seed, options.trouble, options.sessions)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trouble", type=float, default=0.25, help="the share of steps with a mishap")
    parser.add_argument("--sessions", type=int, default=4, help="a day")
    options, rows = parser.parse_args(), []
    with living(options) as life:
        print(" day  episodes  skills  texts   start s  cycle ms  prompt chars  memory MB")
        while life.day < options.days:
            life.live_a_day()
            if life.day % PERIOD == 0:
                rows.append(row(life))
        life.settle()
    print(f"The promises held after each of {len(life.steps):,} steps, through {life.struck.total()} mishaps:")
    print(", ".join(f"{name} {number}" for name, number in life.struck.most_common()))
    print(f"Times that it stopped writing until a person ran `resume`: {life.resumed}")
    if not (failure := control(options)):
        sys.exit("The control, in which the database does not catch up with the logs, broke no promise.")
    print(f"The control, in which the database does not catch up with the logs, failed: {failure}")
    if len(rows) > 6 and not is_flat(rows):
        sys.exit(f"A cost grew more than {GROWTH} times.")


if __name__ == "__main__":
    main()
