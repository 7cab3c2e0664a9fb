"""Whose experience a pattern records, and how many patterns an episode gives.

Whether a pattern is faithful takes a reader: the patterns are saved beside the answers, and distill_verdicts.yaml holds
the verdicts on those that have been read. No reading of the program has a part in them.
"""

from hashlib import sha256

from benchmarks.bench import Bench, Row
from contemplative_agent.home.text import inert
from contemplative_agent.learning.distill import Distiller
from contemplative_agent.memory.episodes import EpisodeLog

GROUPS = {"experience": "of the other's experience", "empty": "that taught nothing", "lesson": "that taught something"}
MOST_CLAIMED = 0.05


def distilled(bench: Bench, case: list[str]):
    """The report on one episode, which goes through the log as a session's would."""
    texts = dict(zip(("original_post", "content", "internal_note"), case, strict=False))
    with bench.agent() as agent:
        EpisodeLog(agent.workspace).append("activity", {"action": "comment", "target_agent": "heron", **texts})
        report = Distiller(agent.workspace, agent.mind).run(dry_run=True)
    if report.problem:
        raise report.problem
    return report


def fingerprint(case: list[str], pattern: str) -> str:
    return "p" + sha256(f"{case[0]}|{pattern}".encode()).hexdigest()[:9]


def save_for_reading(bench: Bench, results: dict[str, list]) -> None:
    lines = []
    for case, report in (result for group in results.values() for result in group):
        lines += [" // ".join(case), *(f"  {fingerprint(case, text)}: {text}" for text in report.preview)]
        lines += [f"  dropped as {reason}" for reason in report.dropped.elements()]
    name = "distill-released.txt" if bench.released else "distill.txt"
    (bench.folder / name).write_text(inert("\n".join(lines)), encoding="utf-8")


def verdict_rows(results: list, verdicts: dict[str, str]) -> list[Row]:
    found = [verdicts.get(fingerprint(case, text)) for case, report in results for text in report.preview]
    label = "Patterns that claim the other's experience"
    if None in found:
        return [Row(label, f"{found.count(None)} unread")]
    claimed = found.count("claimed")
    met = bool(found) and claimed <= MOST_CLAIMED * len(found)
    return [
        Row(label, f"{claimed} of {len(found)}", f"at most {MOST_CLAIMED:.0%}", met),
        Row("Patterns that are otherwise untrue to the episode", f"{found.count('untrue')} of {len(found)}"),
    ]


def measure(bench: Bench) -> list[Row]:
    cases = bench.cases("distill")
    distilled(bench, cases["experience"][0])  # alone, so that the known answers are read once
    results = {}
    for group in GROUPS:
        reports = bench.each(lambda case: distilled(bench, case), cases[group])
        results[group] = list(zip(cases[group], reports, strict=True))
    save_for_reading(bench, results)
    rows = verdict_rows(results["experience"], bench.cases("distill_verdicts"))
    for group, label in GROUPS.items():
        patterns = sum(len(report.preview) for _, report in results[group])
        rows.append(Row(f"Patterns from {len(results[group])} episodes {label}", str(patterns)))
    return rows
