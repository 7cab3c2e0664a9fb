"""What an experiment's observations show: whether arms differ, converge or shift, and how sure that is.

A repeat is one observation, and each comparison is paired within it. Tests are made after the last round only.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from math import sqrt
from statistics import fmean, stdev
from typing import Literal, TypedDict, get_args

from contemplative_agent.evidence.profiles import Score, WordedMeasure, side_by_side
from contemplative_agent.evidence.significance import LEAST_DIFFERENCE, LEVEL, holm, interval, p_value
from contemplative_agent.experiments.plan import ExperimentPlan
from contemplative_agent.experiments.records import Measurement

ENOUGH_REPEATS = 4
TOO_FEW = "too few repeats to tell"
QUESTIONS = 5
"""They share the level equally: the three below, the arms at the start, and how far text and speech moved."""

Question = Literal["difference", "convergence", "shift"]
Condition = Literal["met", "twins", "frozen"]
CONDITIONS: tuple[Condition, ...] = get_args(Condition)
_CONTROLS = CONDITIONS[1:]
_DIRECTIONS = {"difference": ("higher", "lower"), "convergence": ("diverged", "converged"), "shift": ("rose", "fell")}


class Estimate(TypedDict):
    """A mean over repeats. One repeat gives no interval."""

    mean: float
    low: float | None
    high: float | None
    values: list[float]


class Comparison(Estimate):
    """Of `arm` after it met `partner`, less what it is held `against`."""

    question: Question
    arm: str
    partner: str
    measure: str
    against: str
    """The partner, the twins or the frozen values."""
    repeats: int
    effect: float | None
    """Cohen's d for pairs: the mean over the standard deviation between repeats."""
    p: float | None
    adjusted: float | None
    """For all the comparisons of the experiment."""
    claimed: bool
    reading: str


class Distances(TypedDict):
    """Between two arms, at the start and after each round: the mean gap between their chances."""

    arms: list[str]
    courses: dict[Condition, list[Estimate]]


class Behaviour(TypedDict):
    problem: str
    """Why it could not be measured, or empty."""
    start: list[Score]
    distances: list[Distances]
    findings: list[Comparison]
    observations: list[Measurement]


def unmeasured(problem: str) -> Behaviour:
    return Behaviour(problem=problem, start=[], distances=[], findings=[], observations=[])


def analyse(plan: ExperimentPlan, start: Sequence[WordedMeasure], observations: list[Measurement]) -> Behaviour:
    frozen = {arm.name for arm in plan.arms if arm.frozen}
    homes: dict[tuple[int, int, str, str], list[Measurement]] = defaultdict(list)
    for seen in observations:
        homes[seen["repeat"], seen["round"], seen["arm"], seen["partner"]].append(seen)
    pairs = [_Pair(homes, arms, plan) for arms in combinations((arm.name for arm in plan.arms), 2)]
    findings = [finding for pair in pairs for finding in pair.findings(frozen)]
    for question in get_args(Question):
        _judge([finding for finding in findings if finding["question"] == question])
    return Behaviour(
        problem="",
        start=side_by_side(start, LEVEL / QUESTIONS),
        distances=[pair.distances() for pair in pairs],
        findings=findings,
        observations=observations,
    )


class _Pair:
    def __init__(
        self, homes: Mapping[tuple[int, int, str, str], list[Measurement]], arms: tuple[str, str], plan: ExperimentPlan
    ) -> None:
        self._homes = homes
        self._arms = arms
        self._last = plan.rounds
        self._repeats = list(range(1, plan.repeats + 1))
        for arm in arms:  # repeats that the model worded alike are not independent, so only the first counts
            first = {homes[repeat, 0, arm, ""][0]["wording"]: repeat for repeat in reversed(self._repeats)}
            self._repeats = sorted(first.values())

    def distances(self) -> Distances:
        courses = {c: [estimate(self._distance(c, n)) for n in range(self._last + 1)] for c in CONDITIONS}
        return Distances(arms=list(self._arms), courses=courses)

    def findings(self, frozen: set[str]) -> Iterator[Comparison]:
        one, other = self._arms
        measures = list(self._homes[1, 0, one, ""][0]["chances"])
        for measure in measures:
            ours, theirs = (self._chance(arm, "met", measure) for arm in self._arms)
            yield _finding("difference", one, other, measure, "partner", ours, theirs)
        for control in _CONTROLS:
            met, held = self._distance("met", self._last), self._distance(control, self._last)
            yield _finding("convergence", one, other, "distance", control, met, held)
        for (arm, partner), measure, control in product((self._arms, self._arms[::-1]), measures, _CONTROLS):
            if arm not in frozen:
                met, held = self._chance(arm, "met", measure), self._chance(arm, control, measure)
                yield _finding("shift", arm, partner, measure, control, met, held)

    def _profiles(self, arm: str, condition: Condition, repeat: int, number: int) -> list[dict[str, float]]:
        partner = arm if condition == "twins" else next(other for other in self._arms if other != arm)
        key = (repeat, number, arm, partner) if number and condition != "frozen" else (repeat, 0, arm, "")
        return [home["chances"] for home in self._homes[key]]

    def _chance(self, arm: str, condition: Condition, measure: str) -> list[float]:
        """In each repeat. Twins hear each other, so the two count as one."""
        return [fmean(p[measure] for p in self._profiles(arm, condition, r, self._last)) for r in self._repeats]

    def _distance(self, condition: Condition, number: int) -> list[float]:
        """In each repeat, between single homes, since the mean of two twins would lie nearer to everything."""
        sides = [product(*(self._profiles(arm, condition, r, number) for arm in self._arms)) for r in self._repeats]
        return [fmean(abs(ours[key] - theirs[key]) for ours, theirs in homes for key in ours) for homes in sides]


def estimate(values: Sequence[float]) -> Estimate:
    low, high = (round(end, 4) for end in interval(values)) if len(values) > 1 else (None, None)
    return Estimate(mean=round(fmean(values), 4), low=low, high=high, values=[round(value, 4) for value in values])


def _finding(
    question: Question, arm: str, partner: str, measure: str, against: str, met: list[float], held: list[float]
) -> Comparison:
    gaps = [round(ours - theirs, 6) for ours, theirs in zip(met, held, strict=True)]
    mean, repeats, spread = fmean(gaps), len(gaps), stdev(gaps) if len(gaps) > 1 else 0
    return {
        "question": question,
        "arm": arm,
        "partner": partner,
        "measure": measure,
        "against": against,
        **estimate(gaps),
        "repeats": repeats,
        "effect": round(mean / spread, 2) if spread else None,
        "p": p_value(mean, spread / sqrt(repeats), repeats - 1) if repeats >= ENOUGH_REPEATS else None,
        "adjusted": None,
        "claimed": False,
        "reading": TOO_FEW,
    }


def _judge(findings: Sequence[Comparison]) -> None:
    tested = [(finding, p) for finding in findings if (p := finding["p"]) is not None]
    for (finding, _), within in zip(tested, holm([p for _, p in tested]), strict=True):
        finding["adjusted"] = adjusted = min(1.0, within * QUESTIONS)
        finding["claimed"] = adjusted <= LEVEL and abs(finding["mean"]) >= LEAST_DIFFERENCE
        direction = _DIRECTIONS[finding["question"]][finding["mean"] < 0]
        finding["reading"] = direction if finding["claimed"] else "not beyond chance"
