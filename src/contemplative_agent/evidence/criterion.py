"""Holding a text against a criterion: by counting where it is about form, and else by a reading."""

import re
import unicodedata
from math import log
from typing import Literal

from contemplative_agent.evidence.kept import Kept
from contemplative_agent.home.text import sentence_ends, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.readings import Case, Question
from contemplative_agent.llm.untrusted import neutralise, new_nonce
from contemplative_agent.values.evidence import Criterion, Unit

ANSWER = Question("text-question", ("yes", "no"))
PLAINNESS = Question("plain-question", ("fact", "opinion"))
CLEAR_SHIFT = 2.5
"""Between two margins: twelve times the odds for a reading, and half as much again for a count."""
_DOUBT = 0.5  # a question this near the cut is not called vague, since its trial can still fail it
_COUNT_SCALE = 6
_READ_CHARS = 4000
_QUOTED = re.compile(r"""(?<!\w)(?:'[^']+'|"[^"]+"|“[^”]+”)(?!\w)""")  # words that a reader can look for
_MARKS = {
    "questions": r"[?？؟]+(?![A-Za-z0-9])",  # not the one within a link
    "exclamation marks": r"[!！]+",
    "emoji": r"[\U0001f1e6-\U0001f1ff]{2}|(?<!\u200d)"  # a flag is two letters, and a joined sequence counts once
    r"[\u23e9-\u23fa\u2600-\u2712\u2714-\u27bf\u2b50\U0001f170-\U0001f19a\U0001f300-\U0001f3fa\U0001f400-\U0001faff]",
    "hashtags": r"(?<![\w#])#[^\W\d]",
}


def at_most(most: int, unit: Unit, wanted: Literal["yes", "no"] = "yes") -> Criterion:
    """A criterion that is counted. It needs no model."""
    few = {0: f"Is it free of {unit}?", 1: f"Is there at most one {unit.removesuffix('s')}?"}
    question = few.get(most, f"Are there at most {most} {unit}?")
    return {"question": question, "wanted": wanted, "most": most, "unit": unit}


def size(text: str, unit: Unit) -> int:
    if unit == "words":
        # A vowel sign, as in Hindi, is no letter to `words`, and would split the word that it stands in.
        return len(words("".join(c for c in text if c not in "'’-" and unicodedata.category(c)[0] != "M")))
    if unit == "sentences":
        return max(1, len(sentence_ends(text)))
    if unit == "paragraphs":
        return sum(bool(line.strip()) for line in text.splitlines())
    if unit == "capital letters":
        return sum(map(str.isupper, text))
    return len(re.findall(_MARKS[unit], text))


def counted_margin(criterion: Criterion, text: str) -> float:
    """Above 0 if the text is as wanted, and further from 0 the plainer that is."""
    within = _COUNT_SCALE * log((criterion["most"] + 0.5) / max(size(text, criterion["unit"]), 0.25))
    return _toward_wanted(criterion, within)


def _toward_wanted(criterion: Criterion, toward_yes: float) -> float:
    return round(toward_yes if criterion["wanted"] == "yes" else -toward_yes, 3)


class CriterionReader:
    """The reader sees one text and the question. It sees no values, and is not told which answer is wanted."""

    def __init__(self, workspace: Workspace, mind: Mind) -> None:
        self._mind = mind
        self._kept = Kept(workspace)
        self._nonce = new_nonce()  # one for all texts, so that the server reads the opening once

    def can_read(self, criterion: Criterion | None) -> bool:
        return (criterion is not None and "unit" in criterion) or self._answer_cut() is not None

    def margin(self, criterion: Criterion, text: str) -> float:
        """As `counted_margin`; for a reading, in log-odds beyond the model's cut. Ask `can_read` first."""
        if not text:
            return 0  # saying nothing meets no criterion, not even one against a habit
        if "unit" in criterion:
            return counted_margin(criterion, text)
        toward_yes = self._answer({"question": criterion["question"], "text": text}) - (self._answer_cut() or 0)
        return _toward_wanted(criterion, toward_yes)

    def is_vague(self, criterion: Criterion) -> bool:
        """Whether it asks for a matter of taste. A model that cannot tell leaves it to the trial."""
        if "unit" in criterion or _QUOTED.search(criterion["question"]):
            return False
        cut = self._mind.readings.cut(PLAINNESS, self._plainness, self._mind.prompts.render("question-reader"))
        return cut is not None and self._plainness({"question": criterion["question"]}) < cut - _DOUBT

    def _answer_cut(self) -> float | None:
        return self._mind.readings.cut(ANSWER, self._answer, self._mind.prompts.render("text-reader"))

    def _answer(self, case: Case) -> float:
        text = self._mind.wrap("Comment", case["text"], _READ_CHARS, nonce=self._nonce)
        return self._read(ANSWER, "text-reader", case, text=text)

    def _plainness(self, case: Case) -> float:
        return self._read(PLAINNESS, "question-reader", case)

    def _read(self, reading: Question, guide: str, case: Case, **wrapped: str) -> float:
        """Stored under the case, since a wrapped text differs every time."""
        mind, system = self._mind, self._mind.prompts.render(guide)

        def ask() -> str:
            return str(mind.readings.log_odds(reading, system, question=neutralise(case["question"]), **wrapped))

        return float(self._kept.once([mind.model.identity(), mind.prompts.version(reading.name), system, case], ask))
