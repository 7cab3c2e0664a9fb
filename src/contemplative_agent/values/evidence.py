"""The evidence that a proposal carries: its keys and their types. A program may add keys of its own."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, NotRequired, cast

from pydantic import ConfigDict, SkipValidation, TypeAdapter, ValidationError, with_config
from pydantic_core import to_json
from typing_extensions import TypedDict  # pydantic cannot read the standard one before Python 3.12

from contemplative_agent.home.errors import UsageError


class CitedPattern(TypedDict):
    id: str
    text: str
    state: NotRequired[str]
    """live, closed or quarantined."""


class CitedMark(TypedDict):
    id: str
    """Of the text that the owner marked, rejected or edited."""
    key: str
    label: str
    """good, bad, rejected or edited."""
    reason: str
    """For an edit, what it changed."""
    authors: list[str]
    """Whom the text answered, if the model was shown any of it."""


class NearestValue(TypedDict):
    standing: str
    """adopted, waiting or rejected; or the path of the file that holds it."""
    text: str


class Thought(TypedDict):
    wording: str
    """The start of what the model wrote after it."""
    trace: str


Unit = Literal[
    "words", "sentences", "paragraphs", "questions", "exclamation marks", "emoji", "hashtags", "capital letters"
]
TrialVerdict = Literal["works", "no_effect", "followed_already", "vague", "untried"]


class Criterion(TypedDict):
    """The yes-or-no question about a text that a skill or rule comes with."""

    question: str
    wanted: Literal["yes", "no"]
    unit: NotRequired[Unit]
    """With `most`, for a question that is answered by counting."""
    most: NotRequired[int]


class TrialAnswer(TypedDict):
    text: str
    margin: float
    """Above 0 if the text meets the criterion."""


class TrialPair(TypedDict):
    kind: str
    """A probe or an episode."""
    name: str
    authors: list[str]
    text: str
    before: TrialAnswer
    after: TrialAnswer | None
    """None if the trial stopped before it."""


class FailedWording(TypedDict):
    instruction: str
    verdict: TrialVerdict


class TrialResult(TypedDict):
    verdict: TrialVerdict
    problem: str
    """Why it is untried, or why a part was left out."""
    criterion: Criterion | None
    pairs: list[TrialPair]
    earlier: list[FailedWording]
    """What it was revised from, oldest first."""
    exam: dict[str, Any] | None


@with_config(ConfigDict(extra="allow"))
class Evidence(TypedDict, total=False):
    why: str | None
    patterns: list[CitedPattern]
    shown: int
    """How many of the patterns the model saw."""
    episodes: list[str]
    skills: list[str]
    """The paths of the skills that a rule was drawn from."""
    owner_marks: list[CitedMark]
    nearest: NearestValue | None
    trial: TrialResult
    thin_support: list[str]
    """Warnings about parts that rest on too few days or authors."""
    edit_warnings: list[str]
    """About edits that the model reads as repeats, or as not following from their patterns."""
    doubts: list[str]
    """Reason codes, where the model reads its own wording as a refusal, planning or a remark on the task."""
    thinking_traces: list[Thought]

    # Nothing depends on the form of these, so a program that uses the same names for its own is not refused.
    days: SkipValidation[int]
    authors: SkipValidation[list[str]]
    model: SkipValidation[str]
    snapshot: SkipValidation[str | None]
    echo: object
    """The habits of wording that a rule is meant to break."""
    origin: SkipValidation[str]
    """How the assistant came by a skill."""
    staged_by: SkipValidation[str]
    """This and the rest come with proposals taken over from 2.x."""
    held: SkipValidation[bool]
    source_ids: SkipValidation[list[str]]
    name: SkipValidation[str]
    description: SkipValidation[str]


def checked(evidence: Mapping[str, Any]) -> Evidence:
    """For staging. A pattern may be cited by its id alone, and any other misfit is refused."""
    whole = _with_whole_patterns(evidence)
    for key, problem in _misfits(whole).items():
        raise UsageError(f"The proposal's evidence has an unusable {key}: {problem}.", "Correct it, or rename the key.")
    return cast(Evidence, whole)


def mended(evidence: Mapping[str, Any]) -> Evidence:
    """For a stored proposal, which may never have been checked. A misfit is kept as `unchecked_KEY`."""
    whole = _with_whole_patterns(evidence)
    for key in _misfits(whole):
        whole[f"unchecked_{key}"] = whole.pop(key)
    return cast(Evidence, whole)


def _with_whole_patterns(evidence: Mapping[str, Any]) -> dict[str, Any]:
    whole = dict(evidence)
    if isinstance(cited := whole.get("patterns"), list | tuple):
        whole["patterns"] = [_whole_pattern(pattern) for pattern in cited]
    return whole


def _whole_pattern(pattern: object) -> object:
    if isinstance(pattern, str):
        return {"id": pattern, "text": ""}
    if isinstance(pattern, dict) and "text" not in pattern:
        return pattern | {"text": ""}
    return pattern


def _misfits(evidence: dict[str, Any]) -> dict[str, str]:
    """What is wrong with each key, judged on the JSON that is stored."""
    try:
        _adapter().validate_json(to_json(evidence), strict=True)
    except ValidationError as error:
        return {str(problem["loc"][0]): problem["msg"].lower() for problem in error.errors()}
    return {}


@cache
def _adapter() -> TypeAdapter[Evidence]:
    return TypeAdapter(Evidence)
