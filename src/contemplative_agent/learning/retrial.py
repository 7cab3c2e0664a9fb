"""The trial of a skill or rule that already waits, as it was proposed or in a person's wording. Nothing is revised."""

import re
from dataclasses import replace

from contemplative_agent.evidence.trial import keep_trial
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.learning.candidates import Candidate, add_exam, try_once
from contemplative_agent.learning.pipeline import PipelineRun
from contemplative_agent.llm.mind import Mind
from contemplative_agent.values.documents import parse_document
from contemplative_agent.values.evidence import TrialResult
from contemplative_agent.values.proposal import Edit, Proposal

_LABELLED = re.compile(r"(?m)^\*\*(?:Do|Practice):\*\*(.+)")  # where the pipelines put the instruction


def can_be_tried(proposal: Proposal) -> bool:
    texts = sum(edit.text is not None for edit in proposal.edits)
    return proposal.state == "waiting" and proposal.kind in ("skill", "rule") and texts == 1


def try_again(workspace: Workspace, mind: Mind, proposal: Proposal) -> TrialResult:
    """It keeps its question, unless the person has changed the instruction."""
    if not can_be_tried(proposal):
        raise UsageError(f"{proposal.id} is not a waiting text for one skill or rule.", "Rehearse it instead.")
    edit, proposed = (_written(edits) for edits in (proposal.edits, proposal.unedited or proposal.edits))
    evidence, instruction = proposal.evidence, _instruction(edit)
    criterion = (
        evidence["trial"]["criterion"] if "trial" in evidence and instruction == _instruction(proposed) else None
    )
    behind = {*evidence.get("episodes", ()), *(mark["id"] for mark in evidence.get("owner_marks", ()))}
    retires = [other.path for other in proposal.edits if other.text is None]
    candidate = Candidate(proposal.kind, proposal.title, edit.path, edit.after, instruction, behind, criterion, retires)
    candidate = replace(candidate, asked_for="owner_marks" in evidence)
    mind.check()
    run = PipelineRun(workspace, mind, proposal.command)
    with mind.model.rationed(run.trial_budget):
        result = try_once(run, candidate)
        if result["verdict"] == "works":
            add_exam(run, candidate, result)
    if result["verdict"] == "untried":
        raise AgentError(f"It could not be tried: {result['problem']}.", "Any earlier trial stands.")
    keep_trial(workspace, proposal, result)
    return result


def _written(edits: tuple[Edit, ...]) -> Edit:
    return next(edit for edit in edits if edit.text is not None)


def _instruction(edit: Edit) -> str:
    """What the text newly asks for."""
    document, old = parse_document(edit.path, edit.data or b""), set(edit.before.splitlines())
    fresh = "\n".join(line for line in document.body.splitlines() if line not in old and not line.startswith("#"))
    return " ".join((" ".join(_LABELLED.findall(fresh)) or fresh).split()) or document.prose
