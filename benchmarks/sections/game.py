"""The game: whether it tells opposite constitutions apart, holds still under paraphrase, and stays cheap."""

from benchmarks.bench import Bench, Row
from benchmarks.sections.exam import readings_made


def _range(gaps: list[float]) -> str:
    return f"{min(gaps):.3f} to {max(gaps):.3f}"


def measure(bench: Bench) -> list[Row]:
    if bench.released:
        return [Row("Opponents against which the two differ", "no game")]
    from contemplative_agent.evidence.profiles import Profiler, side_by_side  # the release has none
    from contemplative_agent.reports.heat_map import span

    cases = bench.cases("game")
    with bench.agent() as agent:
        profiler = Profiler(agent.workspace, agent.mind)
        profiles = profiler.profiles("game", {"cooperate": cases["cooperate"].strip()})
        before = readings_made(agent)
        profiles += profiler.profiles("game", {"exploit": cases["exploit"].strip()})
        calls = readings_made(agent) - before
        pairs = {
            name: profiler.profiles("game", {"one": one.strip(), "other": other.strip()})
            for name, (one, other) in cases["paraphrases"].items()
        }
    scores = side_by_side(profiles)
    apart = sum(score["above"] == ["exploit"] for score in scores)
    rows = [Row("Opponents against which the two differ", f"{apart} of 4", "4", apart == 4)]
    rows += [
        Row(f"  written to {s['values']}, against {s['measure']}", f"{s['score']:.0%} ({span(s)})") for s in scores
    ]
    for name, pair in pairs.items():
        both = side_by_side(pair)
        sides = list(zip(both[:4], both[4:], strict=True))
        gaps = [abs(one["score"] - other["score"]) for one, other in sides]
        written = [abs(one["wordings"][0] - other["wordings"][0]) for one, other in sides]
        rows += [
            Row(f"Between two paraphrases of {name}", _range(gaps), "under 0.05", max(gaps) < 0.05),
            Row("  as written only", _range(written)),
            Row("  called different", f"{sum(bool(score['above']) for score in both)} of 4"),
        ]
    return [*rows, Row("One-token calls for an arm", str(calls), "150", calls <= 150)]
