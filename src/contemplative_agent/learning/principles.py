"""Two readings of a principle: whether an experience bears on it, and whether another asks for the same."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from contemplative_agent.home.text import one_line
from contemplative_agent.learning.pipeline import PipelineRun
from contemplative_agent.learning.support import waits_for_support
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.readings import Case, Question
from contemplative_agent.llm.untrusted import new_nonce
from contemplative_agent.memory.patterns import Pattern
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

    def checked(self, subject: str, edit: ClauseEdit, said: Sequence[str]) -> ClauseEdit | None:
        """The edit with the citations that bear on it. None, with a remark, if too few do or it repeats `said`."""
        run, wording = self._run, one_line(edit.new, _READ_CHARS)
        if not edit.old and (old := self.repeated(edit.new, said)):
            run.skip(subject, "restates", f'"{wording}" only repeats "{one_line(old, 120)}"')
        elif not (cited := self.evidence(edit.new, run.store.named(edit.patterns))):
            run.skip(subject, "unsupported", f'"{wording}" is not in the patterns that it cites.')
        elif not waits_for_support(run, subject, cited):
            return edit.model_copy(update={"patterns": tuple(pattern.id for pattern in cited)})
        return None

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

    def evidence(self, new: str, cited: Sequence[Pattern]) -> list[Pattern]:
        """Without those that the model finds to be about another matter."""
        return [pattern for pattern in cited if self._answer(BEARS, new, pattern.text) is not False]

    def fields(self, question: Question, case: Case) -> Case:
        text = self._run.mind.wrap(_LABELS[question], case["text"], _READ_CHARS, nonce=self._nonce)
        return {"clause": case["clause"], "text": text}

    def _answer(self, question: Question, clause: str, text: str) -> bool | None:
        with suppress(BadAnswer):
            return self.holds(question, {"clause": clause, "text": text})
        return None

    def _score(self, question: Question, case: Case) -> float:
        return self._run.mind.readings.log_odds(question, self.system, **self.fields(question, case))
