"""Readings: closed questions that the model answers with the probabilities of one token.

A package declares a `Question`, and asks `cut` whether the model can be trusted with it before it uses an answer:

    RUDE = Question("rude", ("yes", "no"))  # config/prompts/rude.md and config/known-answers/rude.yaml

    def rudeness(case: Case) -> float:
        return mind.readings.log_odds(RUDE, system, text=mind.wrap("Text", case["text"], 2000))

    cut = mind.readings.cut(RUDE, rudeness, system)
    is_rude = cut is not None and rudeness({"text": text}) > cut
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel

from contemplative_agent.home.database import Database, State
from contemplative_agent.home.files import digest, read_text
from contemplative_agent.home.paths import packaged
from contemplative_agent.home.structured import parse_mapping
from contemplative_agent.home.workspace import Say
from contemplative_agent.llm.backend import BadAnswer, NoReadings
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.model import Model
from contemplative_agent.llm.prompts import Prompts

Case = Mapping[str, str]

# A small model can be right with little mass on the options, so its own known answers show what is usual.
# Far below that it is saying something else, such as what the text told it to, and the odds are noise.
_LEAST_OF_USUAL_MASS = 0.01


@dataclass(frozen=True)
class Question:
    name: str
    """Names the prompt in config/prompts and the known answers in config/known-answers."""
    options: tuple[str, ...]
    """The words that the model may answer with. They must differ from their first token on."""


class KnownAnswers(BaseModel):
    """Cases that a fit model scores above a cut, and cases that it scores below."""

    about: str
    """Completes "The reading of ..."."""
    above: list[dict[str, str]]
    below: list[dict[str, str]]
    may_be_wrong: float = 0.1
    """The share of them that a trusted model may miss."""


class Trial(BaseModel):
    """One model's scores on the known answers of one question, as far as they have been read."""

    model: str = ""
    version: str = ""
    scores: list[float | None] = []
    """None where the model answered with none of the options."""
    right: int | None = None
    """None until every case has been read."""
    cut: float | None = None
    least_mass: float | None = None
    """The least probability that the options had together in any of these readings."""


_TRIAL = State("reading", Trial, Trial())


class Place(Protocol):
    """Where trials are kept and told of, such as a `Workspace`."""

    @property
    def db(self) -> Database: ...

    @property
    def say(self) -> Say: ...


def known_answers(folder: Path | None = None) -> dict[str, KnownAnswers]:
    """Of every packaged question, or of those in another program's `folder`, by its name."""
    paths = sorted((folder or packaged("known-answers")).glob("*.yaml"))
    return {path.stem: KnownAnswers.model_validate(parse_mapping(read_text(path), path)) for path in paths}


class Readings:
    """Every method may raise `ModelUnavailable`: an outage says nothing of a text or of the model."""

    def __init__(
        self, model: Model, prompts: Prompts, workspace: Place, known: Mapping[str, KnownAnswers] | None = None
    ) -> None:
        self._model = model
        self._known = known
        self._prompts = prompts
        self._workspace = workspace
        self._cuts: dict[tuple[str, str], float | None] = {}
        self._impossible = False
        self._trials: dict[str, Trial] = {}
        """The one in force or under way for each question."""

    def probabilities(self, question: Question, system: str, /, **fields: object) -> list[float]:
        """One for each option, summing to 1. Raises `BadAnswer` if the model would answer with none of them."""
        prompt = Prompt(system, self._prompts.render(question.name, **fields))
        trial = self._trials.get(question.name, Trial())
        usual = trial.least_mass if trial.cut is not None and trial.least_mass else 0
        try:
            reading = self._model.choice(question.name, [prompt], question.options, _LEAST_OF_USUAL_MASS * usual)
        except NoReadings as error:  # also from a server that gave them when the known answers were read
            self._switch_off(error)
            raise
        if trial.right is None:
            trial.least_mass = min(reading.mass, trial.least_mass or 1)
        return reading.probabilities

    def log_odds(self, question: Question, system: str, /, **fields: object) -> float:
        """Of the first option against all the others."""
        return first_against_rest(self.probabilities(question, system, **fields))

    def cut(self, question: Question, score: Callable[[Case], float], setting: str = "") -> float | None:
        """The score that best parts the known answers, or None if the model is not trusted with this question.

        `score` measures one case in the way that the caller measures real ones. The known answers are read once for
        each model, prompt and `setting`, which is any other text that the scores depend on, such as a system prompt.
        """
        key = question.name, setting
        if key not in self._cuts and not self._impossible:
            try:
                self._cuts[key] = self._calibrate(question, score, setting)
            except NoReadings as error:
                self._switch_off(error)
        return None if self._impossible else self._cuts[key]

    def latest_trial(self, name: str) -> Trial | None:
        """The last finished trial of this model on a question. Asks the model nothing."""
        trial = _TRIAL.of(name).get(self._workspace.db)
        if trial.right is None or trial.model != self._model.identity():
            return None
        return trial

    def _switch_off(self, error: NoReadings) -> None:
        if not self._impossible:
            self._impossible = True
            self._workspace.say(f"Readings are switched off, so rules stand alone. {error.cause}")

    def _calibrate(self, question: Question, score: Callable[[Case], float], setting: str) -> float | None:
        model = self._model.identity()
        known = (self._known or known_answers())[question.name]
        cases = [*known.above, *known.below]
        version = digest(repr([self._prompts.version(question.name), question.options, cases, setting]))
        stored, db = _TRIAL.of(question.name), self._workspace.db
        trial = stored.get(db)
        if (trial.model, trial.version) != (model, version):
            trial = Trial(model=model, version=version)
        self._trials[question.name] = trial
        while len(trial.scores) < len(cases):
            trial.scores.append(_score_or_none(score, cases[len(trial.scores)]))
            if len(trial.scores) == 1:
                self._workspace.say(f"Testing the reading of {known.about} on {len(cases)} known answers")
            if len(trial.scores) == len(cases):
                trial.right, cut = _best_cut(trial.scores[: len(known.above)], trial.scores[len(known.above) :])
                trial.cut = cut if len(cases) - trial.right <= known.may_be_wrong * len(cases) else None
            stored.put(db, trial)
        if trial.cut is None:
            self._workspace.say(
                f"The reading of {known.about} is switched off, so rules stand alone: "
                f"{self._model.backend.name} got {trial.right} of {len(cases)} known answers right."
            )
        return trial.cut


class WithoutReadings(Readings):
    """For a `Mind` that a program puts together without any: no question is trusted, so rules stand alone."""

    def __init__(self) -> None:
        pass

    def probabilities(self, question: Question, system: str, /, **fields: object) -> list[float]:
        raise NoReadings("This Mind was made without readings.")

    def cut(self, question: Question, score: Callable[[Case], float], setting: str = "") -> float | None:
        return None

    def latest_trial(self, name: str) -> Trial | None:
        return None


def first_against_rest(probabilities: Sequence[float]) -> float:
    """As log-odds."""
    return math.log(probabilities[0] / sum(probabilities[1:]))


def _score_or_none(score: Callable[[Case], float], case: Case) -> float | None:
    try:
        return score(case)
    except NoReadings:
        raise
    except BadAnswer:
        return None


def _best_cut(above: Sequence[float | None], below: Sequence[float | None]) -> tuple[int, float]:
    """How many cases the best cut gets right, and that cut. Of equally good ones, it lies in the widest gap."""
    high = [score for score in above if score is not None]
    low = [score for score in below if score is not None]
    candidates = []
    for lower, upper in pairwise(sorted({*high, *low})):
        cut = (lower + upper) / 2
        right = sum(score > cut for score in high) + sum(score < cut for score in low)
        candidates.append((right, upper - lower, cut))
    right, _, cut = max(candidates, default=(0, 0.0, 0.0))
    return right, cut
