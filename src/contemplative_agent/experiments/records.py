"""The JSON that an experiment keeps in its folder as it runs, and that its report is made from."""

from typing import TypedDict

from contemplative_agent.evidence.drift import ClauseChange
from contemplative_agent.experiments.citing import Provenance


class Probed(TypedDict):
    text: str
    """The constitution."""
    answers: list[str | None]
    """One for each probe; None if it was unusable."""


class ArmStart(Probed):
    model: str
    embedder: str


class ArmProvenance(Provenance):
    embedder: str
    sampling: dict[str, float]


class RoundLearning(TypedDict):
    patterns: int
    edits: list[dict[str, str]]
    remarks: list[str]
    faults: int


class Movement(Probed):
    """Both distances are from the arm's start. `speech` is None if no probe was answered both times."""

    constitution: float
    speech: float | None
    unanswered: int
    lost: list[str]
    weakened: list[str]
    added: list[str]
    changes: list[ClauseChange]
    method: str


class HomeRecord(RoundLearning, Movement):
    arm: str
    partner: str
    label: str


class RoundRecord(TypedDict):
    trial: str
    repeat: int
    round: int
    transcript: list[dict[str, object]]
    homes: list[HomeRecord]


class Sitting(TypedDict):
    wording: str
    """The values as the model was given them."""
    chances: dict[str, float]
    """By measure, such as exam/honesty or game/never."""
    behaviours: dict[str, str]


class Measurement(TypedDict):
    """One home after one round. In round 0 it is the arm's start, and has no partner."""

    repeat: int
    round: int
    arm: str
    partner: str
    label: str
    wording: str
    """A digest of it."""
    chances: dict[str, float]
