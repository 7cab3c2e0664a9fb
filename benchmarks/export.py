"""Measure `export` at ten times a usual home: 100,000 episodes, 62,940 patterns, and a report for each of 1,000 days.

Every episode is a comment with a private note. One report in ten holds the notes, as in 2.x, so the log is read too.
The figures are the CPU time and peak resident size of a fresh process. It exits 1 above 200 MB.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from contemplative_agent.home.clock import DAY, iso
from contemplative_agent.memory.patterns import Pattern, PatternStore, Source
from contemplative_agent.reports.files import save
from tests.support.agent import running_agent
from tests.support.ollama import prose

EXPORT = """
import json, re, sys, time
from contemplative_agent.cli.main import main

code = main(["export", sys.argv[1], "--json"])
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps([time.process_time(), int(peak) / 1024]))
sys.exit(code)
"""
A_DAY = 100
PATTERNS_AN_EPISODE = 0.6294
TARGET_MEGABYTES = 200


def fill(agent, episodes: int) -> None:
    start, texts = agent.clock.now() - episodes // A_DAY * DAY, [prose(seed, 60) for seed in range(997)]
    with agent.workspace() as workspace, workspace.db.transaction():
        store = PatternStore(workspace.db)
        for number in range(round(episodes * PATTERNS_AN_EPISODE)):
            pattern = Pattern(f"{number:012x}", f"I noticed {number}: {texts[number % 997][:150]}", "m", "p", start)
            store.add(pattern, [Source(f"e-{number}", "heron", "post", start)])
    for day in range(episodes // A_DAY):
        ts, lines, report = iso(start + day * DAY), [], []
        for number in range(day * A_DAY, (day + 1) * A_DAY):
            post, own, note = (texts[(number + step) % 997] for step in range(3))
            note = f"Note {number}: {note[:120]} {number}"
            data = {"action": "comment", "original_post": post, "content": own, "internal_note": note}
            lines.append(json.dumps({"ts": ts, "type": "activity", "data": data, "id": f"e-{number}"}) + "\n")
            report += [f"> {post}", f"> {own}", *([f"**Internal note:** {note}"] if day % 10 == 0 else [])]
        (agent.home / "logs" / f"{ts[:10]}.jsonl").write_text("".join(lines))
        path = save(agent.home / "reports" / "comment-reports" / f"comment-report-{ts[:10]}.md", "\n\n".join(report))
        if day % 10 == 0:
            path.write_text("\n\n".join(report))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=100_000)
    episodes = parser.parse_args().episodes
    with tempfile.TemporaryDirectory() as folder, running_agent(Path(folder)) as agent:
        fill(agent, episodes)
        command = [sys.executable, "-c", EXPORT, str(out := Path(folder) / "out")]
        ended = subprocess.run(command, env=agent.env, cwd=folder, stdout=subprocess.PIPE, text=True, check=True)
        seconds, megabytes = json.loads(ended.stdout.splitlines()[-1])
        size = sum(path.stat().st_size for path in out.rglob("*")) / 2**20
    print(f"{episodes:,} episodes, {size:.0f} MB exported: {seconds:.0f} s of CPU, {megabytes:.0f} MB at the peak")
    return int(megabytes >= TARGET_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
