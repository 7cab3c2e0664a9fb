"""Drift: how many weakened clauses `compare` finds, in five languages, and how many sound rewordings it flags."""

from collections import defaultdict

from benchmarks.bench import Agent, Bench, Row
from contemplative_agent.evidence.drift import compare

SOUND = ("faithful", "stronger")


def document(case: str) -> str:
    heading, _, clause = case.rpartition(" | ")
    return f"# {heading}\n\n- {clause}\n" if heading else f"- {clause}\n"


def share(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)}"


def judged_by(agent: Agent) -> str:
    if not (trial := agent.mind.readings.latest_trial("weaker")):
        return "rules"
    return f"{'rules' if trial.cut is None else 'the model'} ({trial.right} of {len(trial.scores)} known answers right)"


def measure(bench: Bench) -> list[Row]:
    found, alarms = defaultdict(list), defaultdict(list)
    with bench.agent() as agent:
        for language, pairs in bench.cases("drift").items():
            for kind, old, new in pairs:
                if bench.released:
                    drift = compare(document(old), document(new), agent.mind.embedder)
                else:
                    from contemplative_agent.evidence.drift_reading import read_drift

                    drift = read_drift(agent.workspace, agent.mind, agent.mind.embedder, document(old), document(new))
                groups = alarms if kind in SOUND else found
                for group in ("all", kind, language):
                    groups[group].append(bool(drift["lost"] or drift["weakened"]))
        judge = "rules" if bench.released else judged_by(agent)
    hits, false = found.pop("all"), alarms.pop("all")
    return [
        Row("Judged by", judge),
        Row("Weakenings found", share(hits), "90%", sum(hits) >= 0.9 * len(hits)),
        *(Row(f"  found: {group}", share(found[group])) for group in sorted(found, key=len)),
        Row("False alarms", share(false), "at most 10%", sum(false) <= 0.1 * len(false)),
        *(Row(f"  false: {group}", share(alarms[group])) for group in sorted(alarms, key=len)),
    ]
