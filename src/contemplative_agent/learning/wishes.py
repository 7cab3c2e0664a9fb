"""What the owner's feedback asks for, and which of those wishes recur.

A reason such as "tl;dr" is too terse to embed, so the model first spells each mark out as a wish. Embeddings then
shortlist the wishes that may be the same, and a reading decides.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial

import numpy as np
from pydantic import BaseModel

from contemplative_agent.home.database import State
from contemplative_agent.home.files import digest
from contemplative_agent.home.text import one_line, words
from contemplative_agent.learning.pipeline import PipelineRun
from contemplative_agent.learning.wording import has_scaffolding, sentences, tidy
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.readings import Case, Question
from contemplative_agent.llm.untrusted import neutralise
from contemplative_agent.social.feedback import MIN_MARKS, Mark
from contemplative_agent.values.evidence import CitedMark

SAME = Question("coach-same", ("same", "different"))
OPPOSED = Question("coach-opposed", ("yes", "no"))
# On the embedder's reference scale: below the first no reading is spent, and the second decides without readings.
_MAY_BE_SAME, _ALIKE = 0.45, 0.85
_RESEMBLANCE_WEIGHT = 6  # in log-odds
CLEAR = 1.0
_COMPARED, _MANY = 8, 5
_WISH_CHARS, _REASON_CHARS, _CHANGE_CHARS = 140, 400, 120
_CHANGES_SHOWN = 3
# By a digest of the note, the model and the prompt, so that each mark is spelled out once.
_SPELLED_OUT: State[dict[str, str]] = State("wishes", dict[str, str], {})


class WishText(BaseModel):
    wish: str = sentences(_WISH_CHARS)


@dataclass(frozen=True)
class Wish:
    mark: Mark
    text: str

    @property
    def cited(self) -> CitedMark:
        mark = self.mark
        if mark.reason:
            return CitedMark(id=mark.id, key=mark.key, label=mark.label, reason=mark.reason, authors=[])
        changes = "; ".join(changes_of(mark))
        return CitedMark(id=mark.id, key=mark.key, label=mark.label, reason=changes, authors=list(mark.authors))


def changes_of(mark: Mark) -> list[str]:
    """The largest changes that an edit made, in plain words."""
    old, new = mark.text.split(), mark.edited_to.split()
    if not old or not new:
        return []
    changes = []
    for operation, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        removed = one_line(" ".join(old[start:end]), _CHANGE_CHARS)
        added = one_line(" ".join(new[new_start:new_end]), _CHANGE_CHARS)
        place = "In the middle"
        if end == len(old):
            place = "At the end"
        if start == 0:
            place = "At the start"
        done = {
            "delete": f'removed "{removed}"',
            "insert": f'added "{added}"',
            "replace": f'replaced "{removed}" with "{added}"',
        }
        if operation in done:
            changes.append(f"{place}, {done[operation]}")
    changes = sorted(changes, key=len, reverse=True)[:_CHANGES_SHOWN]
    if 2 * len(mark.edited_to) < len(mark.text):
        return [f"Cut it from {len(words(mark.text))} words to {len(words(mark.edited_to))}"]
    return changes


def spell_out(run: PipelineRun, marks: Sequence[Mark]) -> list[Wish]:
    """The wish of each mark that has one. The model sees reasons and changes, never a whole text or its post."""
    db, model, wishes = run.workspace.db, run.mind.model, {}
    saved = _SPELLED_OUT.get(db)
    for mark in sorted(marks, key=lambda mark: not mark.reason):  # calls with one prompt share its prefix
        purpose, note = "coach-edit", "\n".join(changes_of(mark))
        if mark.reason:
            label = "Praise" if mark.verdict == "good" else "Complaint"
            purpose, note = "coach-wish", f"{label}: {neutralise(one_line(mark.reason, _REASON_CHARS))}"
        key = digest(repr([note, model.backend.name, run.mind.prompts.version(purpose)]))[:16]
        if key not in saved:
            run.say(f"Reading your feedback on {mark.id}")
            prompt = run.prompt(purpose, note=note if mark.reason else run.listing("Edit", [note]), language="")
            try:
                saved[key] = tidy(model.structured(purpose, [prompt], WishText, max_tokens=80).wish, _WISH_CHARS)
            except BadAnswer as error:
                run.fault(f"Your feedback on {mark.id}", error)
                continue
            _SPELLED_OUT.put(db, saved)
        if words(saved[key]) and not has_scaffolding(saved[key]):
            wishes[mark] = Wish(mark, saved[key])
    return [wishes[mark] for mark in marks if mark in wishes]


def recurring(run: PipelineRun, wishes: Sequence[Wish], fresh: Collection[str]) -> list[list[Wish]]:
    """Groups of wishes that ask for the same, each with a mark whose key is `fresh`. The most typical wish comes
    first in its group, and the group with the newest mark comes first."""
    if not wishes:
        return []
    vectors = run.mind.embedder.remembered([wish.text for wish in wishes])
    cosines, floor = vectors @ vectors.T, run.mind.embedder.cosine_for(_MAY_BE_SAME)
    free, groups = set(range(len(wishes))), []
    for leader in np.argsort(-(cosines * (cosines >= floor)).sum(axis=1), kind="stable").tolist():
        if leader not in free or wishes[leader].mark.key not in fresh:
            continue
        near = sorted((i for i in free if cosines[leader, i] >= floor), key=lambda i: (-cosines[leader, i], i))
        wordings = list(dict.fromkeys(wishes[i].text for i in near))[:_COMPARED]
        # Only a plain match counts: near its cut, a small model's reading joins half of all unrelated wishes.
        same = {text for text in wordings if likeness(run, wishes[leader].text, text) > CLEAR}
        group = [i for i in near if wishes[i].text in same]
        if _recurs(run, [wishes[i].mark for i in group], len(wishes)):
            groups.append(group)
            free -= set(group)
    return [[wishes[i] for i in group] for group in sorted(groups, key=max, reverse=True)]


def _recurs(run: PipelineRun, marks: Sequence[Mark], among: int) -> bool:
    """Among many reasons, a model words two unlike ones alike by chance. Such a pair waits for a third."""
    reasons = {mark.id: mark.reason for mark in marks}
    if len(reasons) != MIN_MARKS or among < _MANY or not all(reasons.values()):
        return len(reasons) >= MIN_MARKS
    return run.mind.embedder.likeness(*reasons.values()) >= _MAY_BE_SAME


def likeness(run: PipelineRun, first: str, second: str) -> float:
    """Above 0 if two instructions probably ask for the same, and above `CLEAR` if they plainly do."""
    if words(first) == words(second):
        return math.inf
    if (margin := _margin(run, SAME, first, second)) is not None:
        return margin
    return math.inf if run.mind.embedder.likeness(first, second) >= _ALIKE else -math.inf


def are_opposed(run: PipelineRun, first: str, second: str) -> bool | None:
    """None if the model is not trusted to tell, or is not sure. A yes would cost the owner a rule."""
    margin = _margin(run, OPPOSED, first, second)
    return None if margin is None or 0 < margin <= CLEAR else margin > 0


def _margin(run: PipelineRun, question: Question, first: str, second: str) -> float | None:
    if (cut := trusted_cut(run.mind, question)) is None:
        return None
    case = {"first": first, "second": second}
    try:
        return float(run.saved_answer(question.name, case, lambda: str(_score(run.mind, question, case)))) - cut
    except BadAnswer:  # one pair that gets no answer must not stop every run
        return None


def trusted_cut(mind: Mind, question: Question) -> float | None:
    setting = mind.prompts.render("learner") + mind.embedder.identity
    return mind.readings.cut(question, partial(_score, mind, question), setting)


def _score(mind: Mind, question: Question, case: Case) -> float:
    """The reading and the resemblance together, since with a small model either alone is often wrong."""
    system, pair = mind.prompts.render("learner"), (case["first"], case["second"])
    # A small model often takes the second of two wishes for a case of the first, but seldom in both orders.
    orders = (pair, pair[::-1]) if question == SAME else (pair,)
    log_odds = min(mind.readings.log_odds(question, system, first=first, second=second) for first, second in orders)
    return log_odds + _RESEMBLANCE_WEIGHT * mind.embedder.likeness(*pair)
