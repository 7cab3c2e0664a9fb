"""What the ledger costs on a large home: `rebuild` from nothing, `verify`, and opening the home.

One real session publishes one comment of 600 characters on a post of 1,200. Its episode and its records in the ledger
are then repeated under new ids, a hundred a day. So every episode is a comment, which is the costliest kind.
Times are CPU seconds of a fresh process, and memory is its peak resident size. An opening is timed from the start of
a process, and again once its imports are done; each is the median of 21.
With --against, another checkout opens the same home, wound back to format 1.
"""

import argparse
import json
import re
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from contemplative_agent.home.clock import DAY, day_of
from contemplative_agent.home.files import digest
from contemplative_agent.home.ledger import LEDGER, line_hash
from tests.support.agent import running_agent
from tests.support.losses import delete_database
from tests.support.ollama import prose

ROOT = Path(__file__).resolve().parents[1]
A_DAY = 100
MOST_MEGABYTES, MOST_SLOWER, MOST_CURVED = 300, 1.1, 1.5
OPENING = """
import json, time
from contemplative_agent.cli.context import Context

def opened():
    with Context().workspace():
        return time.process_time()

print(json.dumps([first := opened(), (max(opened() for _ in range(5)) - first) / 5]))
"""
COMMAND = """
import json, re, sys, time
from contemplative_agent.cli.main import main

assert main(sys.argv[1:]) == 0
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([time.process_time(), int(peak) / 1024]))
"""


def text(seed, length):
    return " ".join(prose(f"{seed} {number}") for number in range(length // 50))[:length]


def fill(agent, episodes):
    """Leaves the logs of that many comments, and no database."""
    agent.ollama.script["comment"] = text("comment", 599) + "."
    post = agent.sandbox.add_post("heron", "Tides", text("post", 1200))
    agent.cycle()
    [episode], logs = agent.episodes("comment"), agent.home / "logs"
    lines = (logs / LEDGER).read_text().splitlines()
    own = [number for number, line in enumerate(lines) if post in line or episode["id"] in line]
    # The record after the last that names it notes that its episode is written.
    records = [line.rpartition('"prev"')[0] for line in lines[own[0] : own[-1] + 2]]
    episode_text = json.dumps({key: value for key, value in episode.items() if key != "prev"})[:-1]
    for path in logs.glob("2*"):
        path.unlink()
    delete_database(agent)
    ledger_link, episode_link = line_hash(lines[-1].encode()), None
    with (logs / LEDGER).open("a") as ledger:
        for first in range(0, episodes, A_DAY):
            day = day_of(agent.clock.now() - (episodes - first) // A_DAY * DAY)
            with (logs / f"{day}.jsonl").open("w") as log:
                for number in range(first, first + A_DAY):
                    names = (digest(f"post {number}")[:36], f"d-{digest(str(number))[:12]}")
                    for record in records:
                        line = record.replace(post, names[0]).replace(episode["id"], names[1])
                        line += f'"prev": "{ledger_link}"}}'
                        ledger_link = line_hash(line.encode())
                        ledger.write(line + "\n")
                    line = episode_text.replace(post, names[0]).replace(episode["id"], names[1])
                    line = re.sub(r"\d{4}-\d\d-\d\d", day, line, count=1) + f', "prev": {json.dumps(episode_link)}}}'
                    episode_link = digest(line)
                    log.write(line + "\n")


def measure(home, script, *words, checkout=ROOT):
    env = {"HOME": str(home.parent), "MOLTBOOK_HOME": str(home), "PYTHONPATH": str(checkout / "src")}
    done = subprocess.run([sys.executable, "-c", script, *words], env=env, cwd=home, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"It failed: {done.stdout}{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def of_format_1(home):
    copy = shutil.copytree(home, home.with_name("released"), ignore=shutil.ignore_patterns(LEDGER))
    with closing(sqlite3.connect(copy / "agent.db")) as db:
        db.executescript("DROP TABLE ledger; PRAGMA user_version=1")
        for path in copy.glob("logs/2*"):
            head = json.dumps(digest(path.read_bytes().splitlines()[-1]))
            db.execute("INSERT INTO state VALUES (?, ?)", (f"head:{path.name}", head))
        db.commit()
    return copy


def report(episodes, against, *, verify):
    """Returns the seconds that `rebuild` took for an episode, and whether the other targets were met."""
    with tempfile.TemporaryDirectory() as folder:
        with running_agent(Path(folder)) as agent:
            fill(agent, episodes)
        home = agent.home
        sizes = [sum(path.stat().st_size for path in home.glob(f"logs/{name}")) / 1e6 for name in ("2*", LEDGER)]
        print(f"\n{episodes:,} episodes in {sizes[0]:,.0f} MB, and a ledger of {sizes[1]:,.0f} MB", flush=True)
        seconds, megabytes = timed("rebuild from nothing", home, "rebuild")
        homes = {home: ROOT} | ({of_format_1(home): against} if against else {})
        slower = compare_openings(homes)
        if against:
            timed("first opening of format 1", list(homes)[1], "pin")
        if verify:
            timed("verify", home, "verify")
    return seconds / episodes, megabytes < MOST_MEGABYTES and slower <= MOST_SLOWER


def compare_openings(homes):
    """In turns, of which the first fills the caches. Returns how many times slower the first home opens."""
    rounds = [[measure(one, OPENING, checkout=checkout) for one, checkout in homes.items()] for _ in range(22)]
    openings = [[statistics.median(t) for t in zip(*runs[1:], strict=True)] for runs in zip(*rounds, strict=True)]
    for name, (whole, again) in zip(("opening", "opening by the other"), openings, strict=False):
        print(f"{name:28}{whole * 1000:8.0f} ms, and {again * 1000:.1f} ms once imported", flush=True)
    return openings[0][0] / openings[-1][0]


def timed(name, home, command):
    seconds, megabytes = measure(home, COMMAND, command)
    print(f"{name:28}{seconds:8.1f} s{megabytes:8.0f} MB", flush=True)
    return seconds, megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, nargs="+", default=[10_000, 100_000], help="whole hundreds, ascending")
    parser.add_argument("--against", type=Path, metavar="DIR", help="a checkout of the first release")
    options = parser.parse_args()
    against, sizes = options.against and options.against.resolve(), options.episodes
    each, met = zip(*(report(size, against, verify=size == sizes[0]) for size in sizes), strict=True)
    if not all(met) or each[-1] > MOST_CURVED * each[0]:
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
