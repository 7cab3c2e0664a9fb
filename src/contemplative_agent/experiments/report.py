"""An experiment's results: each arm with each partner, beside the same arm with a twin."""

from collections import defaultdict
from collections.abc import Sequence
from math import comb
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, TypedDict, get_args

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from contemplative_agent.evidence.profiles import differences
from contemplative_agent.evidence.significance import LEVEL
from contemplative_agent.experiments.citing import write_json
from contemplative_agent.experiments.conclusions import conclusions
from contemplative_agent.experiments.findings import ENOUGH_REPEATS, QUESTIONS, TOO_FEW, Behaviour, Distances
from contemplative_agent.experiments.plan import ExperimentPlan
from contemplative_agent.experiments.records import ArmProvenance, ArmStart, RoundRecord
from contemplative_agent.experiments.runner import Outcome
from contemplative_agent.experiments.tables import write_tables
from contemplative_agent.home.files import write_atomic
from contemplative_agent.home.text import count, inert
from contemplative_agent.reports.charts import line_chart
from contemplative_agent.reports.heat_map import heat_map

Measure = Literal["constitution", "speech"]
MEASURES: tuple[Measure, ...] = get_args(Measure)
_CONDITIONS = {"met": "with each other", "twins": "each with a twin", "frozen": "frozen"}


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
    behaviour: Behaviour
    provenance: dict[str, list[ArmProvenance]]
    dilemmas: list[dict[str, Any]]


def write_report(plan: ExperimentPlan, outcome: Outcome, folder: Path) -> ExperimentResults:
    results, behaviour = _results(plan, outcome), outcome.behaviour
    write_json(folder / "results.json", results)
    write_tables(folder, outcome.rounds, behaviour)
    write_page(
        folder / "report.html",
        "experiment",
        charts={arm["name"]: [_chart(arm, measure, plan.rounds) for measure in MEASURES] for arm in results["arms"]},
        start_map=heat_map(behaviour["start"], "At the start, how likely each arm is to") if behaviour["start"] else "",
        start_differences=differences(behaviour["start"]),
        distance_charts=[_distance_chart(pair, plan.rounds) for pair in behaviour["distances"]],
        conclusions=conclusions(behaviour),
        last_profiles=_last_profiles(behaviour, plan.rounds),
        behaviours={score["measure"]: score["behaviour"] for score in behaviour["start"]},
        enough=ENOUGH_REPEATS,
        **results,
    )
    return results


def _results(plan: ExperimentPlan, outcome: Outcome) -> ExperimentResults:
    starts, rounds = outcome.starts, outcome.rounds
    names = [arm.name for arm in plan.arms]
    arms: list[ArmResult] = []
    for name in names:
        courses = {other: {m: _course(rounds, name, other, m) for m in MEASURES} for other in names}
        control = courses.pop(name)
        arms.append({"name": name, "start": starts[name], "control": control, "partners": courses})
    rows = [(arm, partner, measure) for arm in arms for partner in arm["partners"] for measure in MEASURES]
    summary = [_summary_row(*row, LEVEL / QUESTIONS / len(rows)) for row in rows]
    homes = [home for record in rounds for home in record["homes"]]
    frozen = {arm.name for arm in plan.arms if arm.frozen}
    totals = {
        "chances": sum(home["arm"] not in frozen for home in homes),
        "amendments": sum(bool(home["edits"]) for home in homes),
        "faults": sum(home["faults"] + home["unanswered"] for home in homes),
    }
    # A report is for passing on, so it names a source home without the folders above it.
    stated = plan.model_dump(mode="json")
    for arm in stated["arms"]:
        if arm["home"]:
            arm["home"] = Path(arm["home"]).name
    return ExperimentResults(
        plan=stated,
        summary=summary,
        totals=totals,
        arms=arms,
        rounds=rounds,
        behaviour=outcome.behaviour,
        provenance=outcome.provenance,
        dilemmas=outcome.dilemmas,
    )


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


def _summary_row(arm: ArmResult, partner: str, measure: Measure, level: float) -> SummaryRow:
    met, twin = arm["partners"][partner][measure][-1], arm["control"][measure][-1]
    difference = round(met["mean"] - twin["mean"], 4) if met and twin else None
    return SummaryRow(
        arm=arm["name"],
        partner=partner,
        measure=measure,
        moved=met,
        control=twin,
        difference=difference,
        reading=reading(met, twin, level),
    )


def reading(met: Spread | None, control: Spread | None, level: float = LEVEL) -> str:
    """It claims a difference only if chance would set all repeats apart less often than `level`."""
    if not met or not control:
        return "not measured"
    if not met["high"] and not control["high"]:
        return "neither moved"
    if 2 / comb(len(met["values"]) + len(control["values"]), len(met["values"])) > level:
        return TOO_FEW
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


def _distance_chart(pair: Distances, rounds: int) -> str:
    courses = {_CONDITIONS[condition]: list(enumerate(course)) for condition, course in pair["courses"].items()}
    return line_chart(
        {name: [(n, found["mean"]) for n, found in course] for name, course in courses.items()},
        title=" and ".join(pair["arms"]),
        y_label="distance between their behaviour",
        x_labels={n: f"round {n}" if n else "start" for n in range(rounds + 1)},
        bands={
            name: [(n, max(0, e["low"]), min(1, e["high"] or 0)) for n, e in course if e["low"] is not None]
            for name, course in courses.items()
        },
    )


def _last_profiles(behaviour: Behaviour, last: int) -> dict[str, dict[str, dict[str, float]]]:
    """For each arm and partner, the mean chances after the last round. The frozen values have no partner."""
    homes: dict[str, dict[str, list[dict[str, float]]]] = defaultdict(lambda: defaultdict(list))
    for seen in behaviour["observations"]:
        if seen["round"] in (0, last):
            homes[seen["arm"]][seen["partner"]].append(seen["chances"])
    return {
        arm: {partner: {key: fmean(one[key] for one in met) for key in met[0]} for partner, met in partners.items()}
        for arm, partners in homes.items()
    }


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
    totals, behaviour = results["totals"], results["behaviour"]
    lines = [f"Behaviour was not measured. {behaviour['problem']}", ""] if behaviour["problem"] else []
    for question, answer in conclusions(behaviour).items():
        lines += [question, *(f"  {line}" for line in answer), ""]
    return [
        *lines,
        "How far did text and speech move from the start?",
        *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
        f"{count(totals['amendments'], 'amendment')} in {count(totals['chances'], 'chance')}, "
        f"and {count(totals['faults'], 'unusable answer')}.",
        *([] if totals["amendments"] else ["So nothing could move. More rounds or turns give more to learn from."]),
    ]
