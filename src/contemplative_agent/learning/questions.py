"""The criterion for an instruction: its yes-or-no question and the wanted answer, or a limit to count against.

A small model that writes the question and the answer together often reverses one of them. So the question is written
in a call of its own, and the answer that obedience would get is read.
"""

from typing import Literal

from pydantic import BaseModel, Field

from contemplative_agent.evidence.criterion import at_most
from contemplative_agent.evidence.kept import KeptModel
from contemplative_agent.home.text import words
from contemplative_agent.learning.pipeline import PipelineRun
from contemplative_agent.learning.wishes import CLEAR, likeness
from contemplative_agent.learning.wording import has_scaffolding, tidy
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.readings import Case, Question
from contemplative_agent.values.evidence import Criterion, Unit

SETS_LENGTH = Question("sets-length", ("length", "include", "avoid"))
WANTED = Question("wanted-answer", ("yes", "no"))
_LENGTHS = ("words", "sentences", "paragraphs")
_INSTRUCTION_CHARS, _QUESTION_CHARS = 1000, 200
_CURE = "Use a more capable model."


class LengthLimit(BaseModel):
    unit: Literal["other", Unit]
    bound: Literal["at most", "at least"]
    number: int = Field(ge=0, le=9999)


class WrittenQuestion(BaseModel):
    question: str = Field(json_schema_extra={"maxLength": _QUESTION_CHARS})


def write_criterion(run: PipelineRun, instruction: str) -> Criterion:
    """Raises `BadAnswer` if the model gives none that can be trusted."""
    instruction, model = tidy(instruction, _INSTRUCTION_CHARS), KeptModel(run.workspace, run.mind)
    if counted := _counted(run, instruction):
        return counted
    written = model.structured("write-question", WrittenQuestion, 100, instruction=instruction)
    question = tidy(written.question, _QUESTION_CHARS)
    if not words(question) or has_scaffolding(question):
        raise BadAnswer("The model wrote no usable question for it.", _CURE)
    if (wants_yes := _reads_as(run, WANTED, "text-reader", instruction=instruction, question=question)) is None:
        raise BadAnswer("The model could not tell which answer the instruction wants.", _CURE)
    return {"question": question, "wanted": "yes" if wants_yes else "no"}


def _counted(run: PipelineRun, instruction: str) -> Criterion | None:
    """No small model can count or see letter case, so a limit that is missed here fails its trial."""
    try:
        limit = KeptModel(run.workspace, run.mind).structured("write-limit", LengthLimit, 60, instruction=instruction)
    except BadAnswer:
        return None
    if limit.unit == "other" or not _is_meant(run, instruction, limit):
        return None
    if limit.bound == "at most":
        return at_most(limit.number, limit.unit)
    return at_most(limit.number - 1, limit.unit, wanted="no")


def _is_meant(run: PipelineRun, instruction: str, limit: LengthLimit) -> bool:
    """A model that is asked for a limit finds one where there is none, so the limit needs a second sign."""
    if limit.unit not in _LENGTHS:
        # "At most one" is met by a text with none, and "at least one question" by any question at all.
        is_ban = (limit.bound, limit.number) == ("at most", 0)
        is_call = limit.bound == "at least" and limit.number > 0 and limit.unit not in ("questions", "capital letters")
        plainly = f"Use {'no' if is_ban else 'some'} {limit.unit}."
        return (is_ban or is_call) and likeness(run, instruction, plainly) > CLEAR
    quoted = {word.removesuffix("s") for word in words(instruction)}
    return limit.number > 0 and (
        {str(limit.number), limit.unit.removesuffix("s")} <= quoted
        or bool(_reads_as(run, SETS_LENGTH, "instruction-reader", instruction=instruction))
        or likeness(run, instruction, f"Use {limit.bound} {limit.number} {limit.unit}.") > CLEAR
    )


def _reads_as(run: PipelineRun, kind: Question, guide: str, **asked: str) -> bool | None:
    """None if the model is not trusted with this reading, or answers with none of its options."""
    system, model = run.mind.prompts.render(guide), KeptModel(run.workspace, run.mind)

    def score(case: Case) -> float:
        return model.log_odds(kind, system, **case)

    cut = run.mind.readings.cut(kind, score, system)
    try:
        return None if cut is None else score(asked) > cut
    except BadAnswer:
        return None
