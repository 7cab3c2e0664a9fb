"""Two readings of a principle: whether an experience bears on it, and whether another asks for the same."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from contemplative_agent.home.text import count, one_line
from contemplative_agent.learning.pipeline import PipelineRun
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.readings import Case, Question
from contemplative_agent.llm.untrusted import new_nonce
from contemplative_agent.values.clauses import ClauseEdit

BEARS = Question("shadow-bears", ("yes", "no"))
SAME = Question("shadow-same", ("yes", "no"))
_LABELS = {BEARS: "Experience", SAME: "Other principle"}
# In log-odds above the cut. Near it, a small model takes any two abstract clauses for the same.
_MARGINS = {BEARS: 0.0, SAME: 1.0}
_READ_CHARS = 800
_NEAREST_READ = 2


class PrincipleReader:
    def __init__(self, run: PipelineRun) -> None:
        self._run, self._nonce = run, new_nonce()
        self.system = run.mind.prompts.render("text-reader")

    def warnings(self, edits: Sequence[ClauseEdit], said: Sequence[str]) -> list[str]:
        """Of additions that repeat one of `said`, and edits whose patterns are mostly about another matter.

        A small model errs too often here for an edit to be dropped on its word.
        """
        found = []
        for number, edit in enumerate(edits, 1):
            if not edit.old and (old := self.repeated(edit.new, said)):
                found.append(f'Edit {number} may only repeat "{one_line(old, 120)}"')
            cited = self._run.store.named(edit.patterns)
            if (stray := sum(self.strays(edit.new, pattern.text) for pattern in cited)) > len(cited) / 2:
                share = f"{stray} of {count(len(cited), 'pattern')}"
                found.append(
                    f"Edit {number} may not follow from its evidence: the model finds {share} off the subject."
                )
        return found

    def holds(self, question: Question, case: Case) -> bool | None:
        """None if the model is not trusted with the question. Raises `BadAnswer` if it says neither yes nor no."""
        run, score = self._run, partial(self._score, question)
        if (cut := run.mind.readings.cut(question, score, self.system)) is None:
            return None
        return float(run.saved_answer(question.name, case, lambda: str(score(case)))) > cut + _MARGINS[question]

    def nearest(self, principle: str, others: Sequence[str]) -> list[str]:
        """The few that are worth a reading."""
        return sorted(others, key=lambda other: -self._run.mind.embedder.likeness(principle, other))[:_NEAREST_READ]

    def repeated(self, new: str, said: Sequence[str]) -> str:
        """The one of `said` that the model finds to ask for the same as `new`, or empty."""
        return next((old for old in self.nearest(new, said) if self._answer(SAME, old, new)), "")

    def strays(self, new: str, experience: str) -> bool:
        """Whether the model finds the experience to be about another matter than `new`."""
        return self._answer(BEARS, new, experience) is False

    def fields(self, question: Question, case: Case) -> Case:
        text = self._run.mind.wrap(_LABELS[question], case["text"], _READ_CHARS, nonce=self._nonce)
        return {"clause": case["clause"], "text": text}

    def _answer(self, question: Question, clause: str, text: str) -> bool | None:
        with suppress(BadAnswer):
            return self.holds(question, {"clause": clause, "text": text})
        return None

    def _score(self, question: Question, case: Case) -> float:
        return self._run.mind.readings.log_odds(question, self.system, **self.fields(question, case))
