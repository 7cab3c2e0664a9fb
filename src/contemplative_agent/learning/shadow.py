"""`shadow-constitution`: the clauses that the patterns alone would support, beside those that the agent has.

The writer sees no value, and its themes come from clustering, since the view constitutional is seeded with the
present text. Nothing is proposed.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, create_model

from contemplative_agent.home.text import count, words
from contemplative_agent.learning.insight import MIN_SUPPORT, Theme, find_themes
from contemplative_agent.learning.pipeline import PipelineRun
from contemplative_agent.learning.principles import BEARS, SAME, PrincipleReader
from contemplative_agent.learning.wording import one_of, sentences, tidy, usable
from contemplative_agent.llm.backend import BadAnswer, NoReadings
from contemplative_agent.llm.budget import Prompt
from contemplative_agent.llm.readings import Case, Question
from contemplative_agent.memory.patterns import Pattern
from contemplative_agent.values.clauses import split_clauses
from contemplative_agent.values.evidence import CitedPattern

_SHOWN = 5
_PATTERNS_READ = 3  # for each present clause, the nearest so many
_CLAUSE_CHARS, _ANSWER_TOKENS = 300, 200

Verdict = Literal["echoed", "touched", "untouched", "unknown"]


@dataclass(frozen=True)
class ShadowClause:
    text: str
    patterns: list[CitedPattern]
    theme_size: int
    days: int


@dataclass(frozen=True)
class PresentClause:
    text: str
    path: str
    verdict: Verdict
    pattern: CitedPattern
    """One that bears on it, or else the nearest."""
    echo: int | None = None
    """The number of the shadow clause that asks for the same."""


@dataclass(frozen=True)
class Shadow:
    patterns: int
    themes: int
    shadow: list[ShadowClause]
    present: list[PresentClause]
    unchecked: bool = False
    """Whether the model gave its verdicts in writing, for want of readings, and so was never tested on them."""


def write_shadow(run: PipelineRun, limit: int) -> Shadow:
    if not run.has_patterns():
        return Shadow(0, 0, [], [])
    run.mind.check()
    run.say(f"Clustering {count(len(run.live), 'pattern')}")
    themes = find_themes(run.store, run.live, run.mind.embedder, ())
    if not themes:
        run.remarks.append(f"No theme has been observed {MIN_SUPPORT} times yet, so there is no clause to write.")
    clauses: list[ShadowClause] = []
    for number, theme in enumerate(themes[:limit], 1):
        run.say(f"Theme {number} ({count(len(theme.patterns), 'pattern')}): writing a clause")
        try:
            clause = _write(run, theme)
        except BadAnswer as error:
            run.fault(f"Theme {number}", error)
            continue
        if any(words(clause.text) == words(earlier.text) for earlier in clauses):
            run.skip(f"Theme {number}", "restates", "its clause repeats an earlier one.")
        else:
            clauses.append(clause)
    if clauses:
        run.failure = None
    return Shadow(len(run.store.live_without_noise()), len(themes), clauses, [])


def _write(run: PipelineRun, theme: Theme) -> ShadowClause:
    def build(size: int) -> Prompt:
        lines = [f"{number}. {pattern.text}" for number, pattern in enumerate(theme.patterns[:size], 1)]
        return run.prompt("shadow-clause", patterns=run.listing("Observations", lines))

    size, prompt = run.fitting(min(_SHOWN, len(theme.patterns)), build, _ANSWER_TOKENS)
    number: Any = one_of(range(1, size + 1))
    cites = (list[number], Field(min_length=1, max_length=_SHOWN))
    shape = create_model("Clause", clause=(str, sentences(_CLAUSE_CHARS)), cites=cites)

    def make() -> str:
        return run.mind.model.structured("shadow-clause", [prompt], shape, max_tokens=_ANSWER_TOKENS).model_dump_json()

    about = [pattern.id for pattern in theme.patterns[:size]]
    answer = shape.model_validate_json(run.saved_answer("shadow-clause", about, make)).model_dump()
    if not usable(text := tidy(answer["clause"], _CLAUSE_CHARS).lstrip("#-*+> ")):
        raise BadAnswer("The model's clause was not usable.", "Use a more capable model.")
    cited = [_cited(theme.patterns[number - 1]) for number in sorted(set(answer["cites"]))]
    return ShadowClause(text, cited, len(theme.patterns), theme.days)


def _cited(pattern: Pattern) -> CitedPattern:
    return {"id": pattern.id, "text": pattern.text}


def compare_shadow(run: PipelineRun, shadow: Shadow) -> Shadow:
    """Each present clause is held against all the patterns, so one that no theme leads to can still be touched."""
    if not shadow.patterns or run.failure:
        return shadow
    clauses = [(d.path, clause.in_context()) for d in run.values.constitution for clause in split_clauses(d.body)]
    if not clauses:
        run.remarks.append("The constitution has no clause to compare.")
    judge, present = _Judge(run), []
    real = np.flatnonzero(np.isin(run.live.numbers, list(run.store.live_without_noise().values())))
    written = [clause.text for clause in shadow.shadow]
    for number, (path, text) in enumerate(clauses, 1):
        run.say(f"Clause {number} of {len(clauses)}: looking for it in the patterns")
        [vector] = run.mind.embedder.remembered([text])
        rows = real[np.argsort(-(run.live.vectors @ vector)[real], kind="stable")[:_PATTERNS_READ]]
        near = run.store.numbered(run.live.numbers[rows].tolist())
        found, all_read = judge.first(BEARS, text, [pattern.text for pattern in near])
        if found is None:
            present.append(PresentClause(text, path, "untouched" if all_read else "unknown", _cited(near[0])))
            continue
        likeliest = judge.nearest(text, written)
        same, _ = judge.first(SAME, text, likeliest)
        echo = None if same is None else written.index(likeliest[same]) + 1
        present.append(PresentClause(text, path, "echoed" if echo else "touched", _cited(near[found]), echo))
    return replace(shadow, present=present, unchecked=judge.unchecked)


class _Answer(BaseModel):
    answer: Literal["yes", "no"]


class _Judge(PrincipleReader):
    """Where the backend gives no readings, it takes the model's written answer."""

    unchecked = False

    def first(self, question: Question, clause: str, texts: Sequence[str]) -> tuple[int | None, bool]:
        """The place of the first text for which the answer is yes, and whether each before it got an answer."""
        all_read = True
        for place, text in enumerate(texts):
            try:
                if self._verdict(question, {"clause": clause, "text": text}):
                    return place, all_read
            except BadAnswer:
                all_read = False
        return None, all_read

    def _verdict(self, question: Question, case: Case) -> bool:
        run = self._run
        if (read := self.holds(question, case)) is not None:
            return read
        with suppress(NoReadings):
            trial = run.mind.readings.latest_trial(question.name)
            if trial and trial.cut is None:
                raise BadAnswer("The model failed the known answers.")
        self.unchecked = True
        return run.saved_answer(question.name, [case, "written"], partial(self._written, question, case)) == "yes"

    def _written(self, question: Question, case: Case) -> str:
        mind = self._run.mind
        prompt = Prompt(self.system, mind.prompts.render(question.name, **self.fields(question, case)))
        return mind.model.structured(question.name, [prompt], _Answer, max_tokens=20).answer
