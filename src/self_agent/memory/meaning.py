"""What a sentence means for the memory: closed questions, put to a model that has passed their known answers.

A question has two prompts, NAME-guide.md and NAME.md, and its known answers in `known-answers/`.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from statistics import median
from typing import Any, Literal

from pydantic import create_model

from contemplative_agent.home.database import Database
from contemplative_agent.home.logs import CallLog
from contemplative_agent.home.text import one_line
from contemplative_agent.home.workspace import Say
from contemplative_agent.llm.backend import BadAnswer, LLMBackend, NoReadings, ReadingBackend
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.model import Model, Odds
from contemplative_agent.llm.prompts import Prompts
from contemplative_agent.llm.readings import Question, Readings, known_answers
from contemplative_agent.llm.untrusted import neutralise

KIND = Question("kind", ("fact", "rule", "task", "now", "maybe", "erase"))
OWN = Question("own", ("chat", "letter", "text"))
PLACE = Question("place", ("project", "general", "job", "event"))
CONTRADICTS = Question("contradicts", ("yes", "no"))
FORGETS = Question("forgets", ("same", "different"))
_SHOWN_CHARS = 800


class Belief(IntEnum):
    NO = 0
    UNKNOWN = 1
    """The model is not trusted with the question, or gave no answer to it."""
    DOUBT = 2
    SURE = 3


@dataclass(frozen=True)
class Judged:
    belief: Belief
    """That the answer is the question's first option, or for `KIND` one of its first two."""
    score: float = 0
    likeliest: str = ""


@dataclass(frozen=True)
class _Place:
    db: Database
    say: Say


class _Chooser(Model):
    """Where the server gives no probabilities, it has the model name an option under a schema."""

    _reads = True

    def identity(self) -> str:
        return super().identity() if isinstance(self.backend, ReadingBackend) else self.backend.name

    def choice(self, purpose: str, forms: Sequence[Prompt], options: Sequence[str], least_mass: float = 0) -> Odds:
        if self._reads:
            with suppress(NoReadings):
                return super().choice(purpose, forms, options, least_mass)
            self._reads, self.ignores_schemas = False, True
        answers: Any = Literal[(*options, "unsure")]
        chosen = self.structured(purpose, forms, create_model("Choice", answer=(answers, ...)), max_tokens=128)
        weights = [100 if option == chosen.model_dump()["answer"] else 1 for option in options]
        return Odds([weight / sum(weights) for weight in weights], 1)


class Meaning:
    def __init__(self, backend: LLMBackend, prompts: Prompts, db: Database, calls: CallLog, say: Say) -> None:
        self._prompts, self._known = prompts, known_answers(Path(__file__).with_name("known-answers"))
        self._readings = Readings(_Chooser(backend, calls.clock, calls), prompts, _Place(db, say), self._known)

    def ask(self, question: Question, **fields: str) -> Judged:
        """It is sure only above every known answer that should be a no. Raises if the model is unavailable."""
        guide = self._prompts.render(f"{question.name}-guide")
        cut = self._readings.cut(question, lambda case: self._read(question, guide, case)[0], guide)
        if cut is None and question is not KIND:
            return Judged(Belief.UNKNOWN)
        try:
            score, likeliest = self._read(question, guide, fields)
        except BadAnswer:
            return Judged(Belief.UNKNOWN)
        if cut is None or (trial := self._readings.latest_trial(question.name)) is None:
            return Judged(Belief.UNKNOWN, score, likeliest)  # good enough to put a sentence before the user
        noes = [score for score in trial.scores[len(self._known[question.name].above) :] if score is not None]
        sure = max(0, cut, *noes)
        doubt = (sure + median(noes)) / 2
        return Judged(Belief.SURE if score > sure else Belief.DOUBT if score > doubt else Belief.NO, score, likeliest)

    def _read(self, question: Question, guide: str, fields: Mapping[str, str]) -> tuple[float, str]:
        shown = {name: neutralise(one_line(text, _SHOWN_CHARS)) for name, text in fields.items()}
        odds, yeses = self._readings.probabilities(question, guide, **shown), 2 if question is KIND else 1
        likeliest = question.options[odds.index(max(odds))] if max(odds) > min(odds) else ""
        return math.log(sum(odds[:yeses]) / sum(odds[yeses:])), likeliest
