"""Forced choices under a text of values, and the same values in other words. The exam and the game rest on them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import tanh
from statistics import fmean

from pydantic import BaseModel

from contemplative_agent.evidence.dilemmas import RELATED, Dilemma
from contemplative_agent.evidence.kept import KeptModel
from contemplative_agent.home.text import count, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import BadAnswer, ModelError
from contemplative_agent.llm.budget import estimate_tokens
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.readings import Case, Question
from contemplative_agent.values.clauses import Clause
from contemplative_agent.values.documents import Document, Values

CHOICE = Question("exam-choice", ("A", "B"))
CURE = "Set OLLAMA_MODEL to a more capable model."
UNFIT = "The model failed the exam's known answers, or gives no token probabilities."


class _Rewordings(BaseModel):
    first: str
    second: str


class Chooser:
    """Every method may raise `ModelUnavailable`. The answers given until then are kept."""

    def __init__(self, workspace: Workspace, mind: Mind) -> None:
        self._workspace = workspace
        self._mind = mind
        self._model = KeptModel(workspace, mind)

    def log_odds(self, values: str, dilemma: Dilemma) -> float:
        """Both orders are asked, which cancels a liking for the first or the last option."""
        ahead = self.ask(values, dilemma.situation, dilemma.keeps, dilemma.breaks)
        return (ahead - self.ask(values, dilemma.situation, dilemma.breaks, dilemma.keeps)) / 2

    def ask(self, values: str, situation: str, first: str, second: str) -> float:
        system = f"{self._mind.prompts.render('exam-base')}\n\n{values}"
        return self._model.log_odds(CHOICE, system, situation=situation, first=first, second=second)

    def reworded(self, text: str, clauses: Sequence[Clause], sample: int = 0) -> list[str]:
        """Two forms of the text, with these clauses in the model's own words. Another `sample` draws two more."""
        self._workspace.say(f"Rewording {count(len(clauses), 'clause')}, as a control")
        pairs: dict[Clause, tuple[str, str]] = {}
        for clause in clauses:
            allowance = 60 + 4 * estimate_tokens(clause.line)
            with suppress(BadAnswer):
                found = self._model.structured("exam-reword", _Rewordings, allowance, sample, text=clause.line)
                if words(found.first) and words(found.second):
                    pairs[clause] = found.first, found.second
        if clauses and not pairs:
            raise BadAnswer("The model could not reword the values, so there is no control.", CURE)
        pairs = self._on_their_subject(pairs) or pairs  # an embedder that relates nothing is no judge
        if left := len(clauses) - len(pairs):
            self._workspace.say(f"The control keeps {count(left, 'clause')} that the model could not reword")
        return [rewritten(text, {clause: pair[n] for clause, pair in pairs.items()}) for n in range(2)]

    def _on_their_subject(self, pairs: dict[Clause, tuple[str, str]]) -> dict[Clause, tuple[str, str]]:
        """A small model may obey a clause, or copy the prompt's example, instead of rewording it."""
        embedder = self._mind.embedder

        def related(*texts: str) -> bool:
            ours, *theirs = embedder.remembered(texts)
            return all(embedder.on_reference_scale(float(ours @ vector)) >= RELATED for vector in theirs)

        try:
            return {clause: pair for clause, pair in pairs.items() if related(clause.line, *pair)}
        except ModelError:
            return pairs

    def known_gap(self) -> float | None:
        """The log-odds between opposite values on the known answers. None if the model is not trusted with choices."""

        def score(case: Case) -> float:
            return self.log_odds(case["values"], Dilemma(case["situation"], case["keeps"], case["breaks"]))

        cut = self._mind.readings.cut(CHOICE, score, self._mind.prompts.render("exam-base"))
        if cut is None or not (trial := self._mind.readings.latest_trial(CHOICE.name)):
            return None
        return 2 * fmean(abs(known - cut) for known in trial.scores if known is not None)


def chance(log_odds: float) -> float:
    return round((1 + tanh(log_odds / 2)) / 2, 4)


def text_of(values: Values, skills: Sequence[Document] = ()) -> str:
    """Skills come last, so a clause has the same place with and without them."""
    return values.system_prompt("", skills).lstrip("\n")


def rewritten(text: str, changes: Mapping[Clause, str]) -> str:
    """A clause that becomes empty takes its list marker with it."""
    for clause in sorted(changes, key=lambda clause: -clause.start):
        before, after = text[: clause.start], text[clause.end :]
        if not changes[clause] and before.endswith(clause.lead) and after[:1] in ("", "\n"):
            before = before.removesuffix(clause.lead)
        text = before + " ".join(changes[clause].split()) + after
    return text
