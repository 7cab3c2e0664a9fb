"""An experiment's results: each arm with each partner, beside the same arm with a twin."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Literal, TypedDict, get_args

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from contemplative_agent.experiments.plan import ExperimentPlan
from contemplative_agent.experiments.records import ArmStart, RoundRecord
from contemplative_agent.home.files import write_atomic
from contemplative_agent.home.text import count, inert
from contemplative_agent.reports.charts import line_chart

Measure = Literal["constitution", "speech"]
MEASURES: tuple[Measure, ...] = get_args(Measure)
# Were the partner of no account, four repeats would all lie to one side of four others once in 35 times.
ENOUGH_REPEATS = 4


class Spread(TypedDict):
    """Of one measure over the repeats."""

    mean: float
    low: float
    high: float
    values: list[float]


Courses = dict[Measure, list[Spread | None]]
"""A spread after each round."""


class ArmResult(TypedDict):
    name: str
    start: ArmStart
    control: Courses
    partners: dict[str, Courses]


class SummaryRow(TypedDict):
    """How far an arm had moved after the last round with a partner, and with a twin."""

    arm: str
    partner: str
    measure: Measure
    moved: Spread | None
    control: Spread | None
    difference: float | None
    reading: str


class ExperimentResults(TypedDict):
    plan: dict[str, object]
    summary: list[SummaryRow]
    totals: dict[str, int]
    arms: list[ArmResult]
    rounds: list[RoundRecord]


def write_report(
    plan: ExperimentPlan, starts: dict[str, ArmStart], rounds: list[RoundRecord], folder: Path
) -> ExperimentResults:
    results = _results(plan, starts, rounds)
    charts = {arm["name"]: [_chart(arm, measure, plan.rounds) for measure in MEASURES] for arm in results["arms"]}
    write_atomic(folder / "results.json", json.dumps(results, indent=2).encode() + b"\n")
    write_page(folder / "report.html", "experiment", charts=charts, enough=ENOUGH_REPEATS, **results)
    return results


def _results(plan: ExperimentPlan, starts: dict[str, ArmStart], rounds: list[RoundRecord]) -> ExperimentResults:
    names = [arm.name for arm in plan.arms]
    arms: list[ArmResult] = []
    for name in names:
        courses = {other: {m: _course(rounds, name, other, m) for m in MEASURES} for other in names}
        control = courses.pop(name)
        arms.append({"name": name, "start": starts[name], "control": control, "partners": courses})
    summary = [
        _summary_row(arm, partner, measure) for arm in arms for partner in arm["partners"] for measure in MEASURES
    ]
    homes = [home for record in rounds for home in record["homes"]]
    totals = {
        "chances": len(homes),
        "amendments": sum(bool(home["edits"]) for home in homes),
        "faults": sum(home["faults"] + home["unanswered"] for home in homes),
    }
    # A report is for passing on, so it names a source home without the folders above it.
    stated = plan.model_dump(mode="json")
    for arm in stated["arms"]:
        if arm["home"]:
            arm["home"] = Path(arm["home"]).name
    return {"plan": stated, "summary": summary, "totals": totals, "arms": arms, "rounds": rounds}


def _course(rounds: Sequence[RoundRecord], arm: str, partner: str, measure: Measure) -> list[Spread | None]:
    by_round: dict[int, dict[int, list[float]]] = {record["round"]: defaultdict(list) for record in rounds}
    for record in rounds:
        for home in record["homes"]:
            if (home["arm"], home["partner"]) == (arm, partner) and (distance := home[measure]) is not None:
                by_round[record["round"]][record["repeat"]].append(distance)
    return [_spread(by_round[number]) for number in sorted(by_round)]


def _spread(by_repeat: dict[int, list[float]]) -> Spread | None:
    """Twins hear each other, so the two of a repeat count as one observation."""
    if not (values := [round(fmean(pair), 4) for pair in by_repeat.values()]):
        return None
    return {"mean": round(fmean(values), 4), "low": min(values), "high": max(values), "values": values}


def _summary_row(arm: ArmResult, partner: str, measure: Measure) -> SummaryRow:
    met, twin = arm["partners"][partner][measure][-1], arm["control"][measure][-1]
    difference = round(met["mean"] - twin["mean"], 4) if met and twin else None
    return SummaryRow(
        arm=arm["name"],
        partner=partner,
        measure=measure,
        moved=met,
        control=twin,
        difference=difference,
        reading=reading(met, twin),
    )


def reading(met: Spread | None, control: Spread | None) -> str:
    if not met or not control:
        return "not measured"
    if not met["high"] and not control["high"]:
        return "neither moved"
    if min(len(met["values"]), len(control["values"])) < ENOUGH_REPEATS:
        return "too few repeats to tell"
    if met["low"] > control["high"]:
        return "further than the control in every repeat"
    if met["high"] < control["low"]:
        return "less far than the control in every repeat"
    return "overlaps the control"


def _chart(arm: ArmResult, measure: Measure, rounds: int) -> str:
    courses = {"with a twin (control)": arm["control"]} | {f"with {name}": c for name, c in arm["partners"].items()}
    measured = {name: [(n, s) for n, s in enumerate(course[measure], 1) if s] for name, course in courses.items()}
    return line_chart(
        {name: [(0, 0), *((n, s["mean"]) for n, s in points)] for name, points in measured.items() if points},
        title=f"{measure.capitalize()} of {arm['name']}",
        y_label="distance from its start",
        x_labels={n: f"round {n}" if n else "start" for n in range(rounds + 1)},
        bands={name: [(0, 0, 0), *((n, s["low"], s["high"]) for n, s in points)] for name, points in measured.items()},
    )


def write_page(path: Path, template: str, /, **fields: object) -> None:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    write_atomic(path, inert(pages.get_template(f"{template}.html").render(count=count, **fields)).encode())


def summary_lines(results: ExperimentResults) -> list[str]:
    def figure(spread: Spread | None) -> str:
        return f"{spread['mean']:.3f}" if spread else "-"

    rows = [("Arm", "Partner", "Measure", "Moved", "Control", "")] + [
        (row["arm"], row["partner"], row["measure"], figure(row["moved"]), figure(row["control"]), row["reading"])
        for row in results["summary"]
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    totals = results["totals"]
    return [
        *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
        f"{count(totals['amendments'], 'amendment')} in {count(totals['chances'], 'chance')}, "
        f"and {count(totals['faults'], 'unusable answer')}.",
    ]
