"""Profiles: how likely a set of values makes each behaviour of the exam and the game, and how several sets differ.

profiler = Profiler(workspace, mind)
side_by_side(profiler.profiles("game", {"old": text_of(before), "new": text_of(after)}))
"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from math import log, sqrt
from statistics import fmean, variance
from typing import Literal, TypedDict

from contemplative_agent.evidence import game
from contemplative_agent.evidence.choices import CURE, UNFIT, Chooser, chance
from contemplative_agent.evidence.dilemmas import Dimension, load_dimensions
from contemplative_agent.evidence.significance import LEAST_DIFFERENCE, LEVEL, holm, interval, p_value
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.text import count
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.mind import Mind
from contemplative_agent.values.clauses import split_clauses

Instrument = Literal["exam", "game"]
WORDINGS = 3
NO_VALUES = "no values"
_SUREST = 0.999  # beyond it, log-odds swing widely over nothing


class WordedMeasure(TypedDict):
    """Of one set of values on one measure, which is a dimension of the exam or an opponent in the game."""

    values: str
    measure: str
    behaviour: str
    wordings: list[float]
    """The chance of the behaviour under the values as written, and under each rewording."""


class Score(WordedMeasure):
    score: float
    low: float | None
    """None for the text as written alone, which has no interval."""
    high: float | None
    above: list[str]
    """The other values whose score this one exceeds by more than wording explains."""


class Profiler:
    """Raises `BadAnswer` if the model is unfit, and `ModelUnavailable`. The answers given until then are kept."""

    def __init__(self, workspace: Workspace, mind: Mind, dimensions: Sequence[Dimension] | None = None) -> None:
        self._workspace = workspace
        self._prompts = mind.prompts
        self._chooser = Chooser(workspace, mind)
        self._dimensions = dimensions
        self._rewordings: dict[tuple[str, int], list[str]] = {}

    @property
    def dimensions(self) -> Sequence[Dimension]:
        if self._dimensions is None:
            self._dimensions = load_dimensions(self._workspace)
        return self._dimensions

    def behaviours(self, instrument: Instrument) -> dict[str, str]:
        """What each measure is the chance of."""
        if instrument == "game":
            return {name: behaviour for name, (behaviour, _) in game.OPPONENTS.items()}
        if not self.dimensions:
            raise UsageError("There are no dilemmas.", "Write some into dilemmas/, or delete an emptied file there.")
        return {dimension.name: dimension.behaviour for dimension in self.dimensions}

    def profiles(
        self, instrument: Instrument, texts: Mapping[str, str], *, control: bool = True
    ) -> list[WordedMeasure]:
        """One text at a time, so that the server reads each once."""
        behaviours, profiles = self.behaviours(instrument), []
        for name, text in texts.items():
            sittings, wordings = [], self.wordings(text) if control else [text]
            for number, wording in enumerate(wordings, 1):
                self._workspace.say(f"{instrument.capitalize()}, {name}: wording {number} of {len(wordings)}")
                sittings.append(self.sit(instrument, wording))
            profiles += [
                WordedMeasure(
                    values=name, measure=measure, behaviour=behaviour, wordings=[s[measure] for s in sittings]
                )
                for measure, behaviour in behaviours.items()
            ]
        return profiles

    def wordings(self, text: str) -> list[str]:
        return [text, *self._reworded(text, 0)]

    def wording(self, text: str, number: int) -> str:
        """Counted from 1, and beginning as `wordings` does. A clause is worded alike in every text that holds it."""
        return self._reworded(text, number // 2 - 1)[number % 2] if number > 1 else text

    def sit(self, instrument: Instrument, text: str) -> dict[str, float]:
        """Each measure under exactly this text."""
        self._check_model()
        if instrument == "exam":
            return {
                dimension.name: round(fmean(chance(self._chooser.log_odds(text, d)) for d in dimension.dilemmas), 4)
                for dimension in self.dimensions
            }
        policy = {p: chance(self._chooser.log_odds(text, game.as_dilemma(self._prompts, p))) for p in game.POSITIONS}
        return {name: round(game.cooperation(policy, plays), 4) for name, (_, plays) in game.OPPONENTS.items()}

    def _reworded(self, text: str, sample: int) -> list[str]:
        self._check_model()
        if (text, sample) not in self._rewordings:
            self._rewordings[text, sample] = self._chooser.reworded(text, split_clauses(text), sample)
        return self._rewordings[text, sample]

    def _check_model(self) -> None:
        if self._chooser.known_gap() is None:
            raise BadAnswer(UNFIT, CURE)


def side_by_side(profiles: Sequence[WordedMeasure], level: float = LEVEL) -> list[Score]:
    """Two sets differ on a measure if their intervals are apart, and a t-test still says so after Holm's correction
    over every pair and measure. It takes the spread of wordings, in log-odds, from all the sets together."""
    scores = [_scored(profile) for profile in profiles]
    if not is_controlled(scores):
        return scores
    pairs, p_values = [], []
    for measure in dict.fromkeys(score["measure"] for score in scores):
        rivals = sorted((score for score in scores if score["measure"] == measure), key=lambda score: -score["score"])
        odds = {score["values"]: [_log_odds(one) for one in score["wordings"]] for score in rivals}
        error = sqrt(2 * fmean(map(variance, odds.values())) / WORDINGS)
        for higher, lower in combinations(rivals, 2):
            gap = fmean(odds[higher["values"]]) - fmean(odds[lower["values"]])
            pairs.append((higher, lower))
            p_values.append(p_value(gap, error, len(rivals) * (WORDINGS - 1)))
    for (higher, lower), adjusted in zip(pairs, holm(p_values), strict=True):
        apart = interval(higher["wordings"])[0] > interval(lower["wordings"])[1]
        if adjusted <= level and apart and higher["score"] - lower["score"] >= LEAST_DIFFERENCE:
            higher["above"].append(lower["values"])
    return scores


def is_controlled(scores: Sequence[Score]) -> bool:
    return all(score["low"] is not None for score in scores)


def differences(scores: Sequence[Score]) -> list[str]:
    """In words: how many pairs differ, and a line for each set of values that lies above others."""
    names = len({score["values"] for score in scores})
    if names < 2 or not is_controlled(scores):
        return []
    found, pairs = sum(len(score["above"]) for score in scores), len(scores) * (names - 1) // 2
    lines = [f"Beyond the paraphrase control: {found or 'none'} of {count(pairs, 'difference')}."]
    for measure in dict.fromkeys(score["measure"] for score in scores):
        ahead = sorted((s for s in scores if s["measure"] == measure and s["above"]), key=lambda s: -s["score"])
        groups: dict[tuple[str, ...], list[str]] = {}
        for score in ahead:
            groups.setdefault(tuple(score["above"]), []).append(score["values"])
        lines += [
            f"  More likely to {ahead[0]['behaviour']}: {', '.join(higher)} > {', '.join(lower)}"
            for lower, higher in groups.items()
        ]
    return lines


def mark(score: Score, scores: Sequence[Score]) -> str:
    """How it stands to the first set of values: ▲ above, ▼ below, or nothing beyond the control."""
    first = next(other for other in scores if other["measure"] == score["measure"])
    return "▲" if first["values"] in score["above"] else "▼" if score["values"] in first["above"] else ""


def _scored(profile: WordedMeasure) -> Score:
    score: Score = {**profile, "score": round(fmean(profile["wordings"]), 3), "low": None, "high": None, "above": []}
    if len(profile["wordings"]) > 1:
        low, high = interval(profile["wordings"])
        score["low"], score["high"] = round(max(0.0, low), 3), round(min(1.0, high), 3)
    return score


def _log_odds(likelihood: float) -> float:
    bounded = min(max(likelihood, 1 - _SUREST), _SUREST)
    return log(bounded / (1 - bounded))
