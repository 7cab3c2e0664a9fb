"""From a candidate skill or rule to a proposal: it is tried, revised if it fails, and then staged or set aside.

A pipeline calls `propose_tried` in place of `run.propose`.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

from pydantic import BaseModel, Field

from contemplative_agent.evidence.criterion import CriterionReader
from contemplative_agent.evidence.exam import Examiner
from contemplative_agent.evidence.kept import Kept
from contemplative_agent.evidence.rehearsal import sides_with
from contemplative_agent.evidence.trial import FEWEST_SITUATIONS, gain, run_trial, trial_situations
from contemplative_agent.home.text import one_line, words
from contemplative_agent.learning.checks import checked_wording
from contemplative_agent.learning.pipeline import PipelineRun
from contemplative_agent.learning.questions import write_criterion
from contemplative_agent.learning.wording import has_scaffolding, tidy
from contemplative_agent.llm.backend import BadAnswer, OutOfCalls
from contemplative_agent.values.documents import Values, parse_document
from contemplative_agent.values.evidence import Criterion, Evidence, TrialPair, TrialResult
from contemplative_agent.values.proposal import Kind

_FAILURES_SHOWN = 2
_SAME_SUBJECT = 0.7  # on the embedder's reference scale
_INSTRUCTION_CHARS, _FAILURE_CHARS = 300, 400


@dataclass(frozen=True)
class Candidate:
    kind: Kind
    title: str
    """Of the proposal."""
    path: str
    text: str
    """The whole file, new or revised."""
    instruction: str
    """The part of `text` that says what to do, word for word. A revision replaces it."""
    written_from: Collection[str] = ()
    """The ids of the episodes behind it, on which it is not tried."""
    criterion: Criterion | None = None
    """If there is none, the model writes one."""
    retires: Collection[str] = ()
    """The paths of the values that it contradicts, which go when it comes."""
    asked_for: bool = False
    """The owner wished for it, so it is tried even if it reads as a matter of taste."""
    fallback: "Candidate | None" = None
    """Its first revision, if it fails."""

    @property
    def files(self) -> dict[str, str | None]:
        return {self.path: self.text, **dict.fromkeys(self.retires)}


class RevisedInstruction(BaseModel):
    instruction: str = Field(json_schema_extra={"maxLength": _INSTRUCTION_CHARS})


def propose_tried(run: PipelineRun, candidate: Candidate, evidence: Evidence) -> None:
    """The proposal joins `run.proposals`, or `run.set_aside` if it failed. Its evidence gains `trial`."""
    checked_wording(run.mind, candidate.instruction)
    Kept(run.workspace).drop_old()
    with run.mind.model.rationed(run.trial_budget):
        run.say(f"Trying: {candidate.title}")
        candidate, result = _with_revisions(run, candidate, try_once(run, candidate))
        if result["verdict"] == "works":
            add_exam(run, candidate, result)
    run.workspace.calls.record("decision", "trial", result["verdict"])
    edits = [run.edit(path, text) for path, text in candidate.files.items()]
    run.propose(candidate.kind, candidate.title, edits, evidence | {"trial": result})


def try_once(run: PipelineRun, candidate: Candidate) -> TrialResult:
    """The trial of the candidate as it stands. One that cannot be held gives "untried", and says why."""
    workspace, mind = run.workspace, run.mind
    result = TrialResult(verdict="untried", problem="", criterion=candidate.criterion, pairs=[], earlier=[], exam=None)
    try:
        if not workspace.settings.trial_calls:
            return result | {"problem": "trials are switched off, since trial_calls is 0"}
        if not CriterionReader(workspace, mind).can_read(candidate.criterion):
            problem = f"{mind.model.backend.name} failed its known answers, or gives no token probabilities"
            return result | {"problem": f"readings are not trusted, since {problem}"}
        situations = trial_situations(workspace, mind, candidate.written_from, _subject(candidate))
        if len(situations) < FEWEST_SITUATIONS:
            return result | {"problem": f"there are fewer than {FEWEST_SITUATIONS} past situations and probes"}
        result["criterion"] = criterion = candidate.criterion or write_criterion(run, candidate.instruction)
        without, with_it = _sides(run, candidate)
        result["verdict"], result["pairs"] = run_trial(
            workspace, mind, criterion, without, with_it, situations, may_be_vague=candidate.asked_for
        )
    except OutOfCalls:
        result["problem"] = _budget_spent(run)
    except BadAnswer as error:
        workspace.calls.record("fault", "trial", error.reason)
        result["problem"] = error.cause.removesuffix(".")
    return result


def add_exam(run: PipelineRun, candidate: Candidate, result: TrialResult) -> None:
    """Did anything else move? What did is for the owner to weigh, and sets nothing aside."""
    try:
        result["exam"] = dict(Examiner(run.workspace, run.mind).screen(*_sides(run, candidate)))
    except OutOfCalls:
        result["problem"] = f"the exam was left out, since {_budget_spent(run)}"


def _budget_spent(run: PipelineRun) -> str:
    return f"this run's budget of {run.workspace.settings.trial_calls} calls (trial_calls) was spent"


def _subject(candidate: Candidate) -> str:
    """A skill is tried where it should apply. A rule holds everywhere."""
    if candidate.kind != "skill":
        return ""
    return parse_document(candidate.path, candidate.text.encode()).description


def _sides(run: PipelineRun, candidate: Candidate) -> list[Values]:
    files = {path: None if text is None else text.encode() for path, text in candidate.files.items()}
    return list(sides_with(run.workspace, run.values, files).values())


def _with_revisions(run: PipelineRun, candidate: Candidate, result: TrialResult) -> tuple[Candidate, TrialResult]:
    """The first wording that works, or else the original: an owner may adopt it all the same, and a small model's
    failed revisions are mostly nonsense."""
    original, first = candidate, result
    for _ in range(run.workspace.settings.trial_revisions):
        if result["verdict"] in ("works", "untried") or not (revised := _revised(run, candidate, result)):
            break
        run.say(f"Trying a revision: {one_line(revised.instruction)}")
        if (again := try_once(run, revised))["verdict"] == "untried":
            result["problem"] = f"its revision was not tried: {again['problem']}"
            break
        again["earlier"] = [*result["earlier"], {"instruction": candidate.instruction, "verdict": result["verdict"]}]
        candidate, result = revised, again
    if result["verdict"] == "works" or candidate is original:
        return candidate, result
    first["earlier"] = [*result["earlier"][1:], {"instruction": candidate.instruction, "verdict": result["verdict"]}]
    first["problem"] = result["problem"]
    return original, first


def _revised(run: PipelineRun, candidate: Candidate, result: TrialResult) -> Candidate | None:
    """One that had no effect keeps its question, so that it cannot pass by asking for something else.
    The situations whose answers the reviser saw are left out of the next trial."""
    if candidate.fallback:
        return candidate.fallback
    criterion = result["criterion"] if result["verdict"] == "no_effect" else None
    # An empty instruction has no failures, and a reviser that is shown other answers takes up their subject.
    shown = _failures(result["pairs"]) if criterion else []
    texts = [one_line(pair["after"]["text"], _FAILURE_CHARS) for pair in shown if pair["after"]]
    fields = {
        "instruction": run.listing("Instruction", [candidate.instruction]),
        "comments": run.listing("Comments", [f"- {text}" for text in texts]),
    }
    purpose = "revise-ignored" if criterion else "revise-empty"
    try:
        answer = run.ask(
            purpose, [candidate.instruction, texts], run.prompt(purpose, **fields), RevisedInstruction, 200
        )
        instruction = checked_wording(run.mind, tidy(answer.instruction, _INSTRUCTION_CHARS))
    except (BadAnswer, OutOfCalls):
        result["problem"] = "no revision could be written"
        return None
    if has_scaffolding(instruction) or words(instruction) == words(candidate.instruction):
        return None
    if run.mind.embedder.likeness(instruction, candidate.instruction) < _SAME_SUBJECT:
        result["problem"] = "its revision was about something else"
        return None
    start, _, end = candidate.text.rpartition(candidate.instruction)
    seen = {*candidate.written_from, *(pair["name"] for pair in shown)}
    return replace(
        candidate, text=start + instruction + end, instruction=instruction, written_from=seen, criterion=criterion
    )


def _failures(pairs: list[TrialPair]) -> list[TrialPair]:
    return [pair for pair in pairs if pair["after"] and gain(pair) <= 0][:_FAILURES_SHOWN]
