"""What one throwaway home does after a dialogue, and how its movement is measured."""

import contextlib
from collections.abc import Sequence
from typing import Any

from contemplative_agent.adapters.dialogue.speaker import Speaker
from contemplative_agent.evidence.drift import compare
from contemplative_agent.home.binding import throwaway_marks
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.learning.constitution import propose_amendment
from contemplative_agent.learning.distill import Distiller
from contemplative_agent.learning.study import Study, run_study
from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.mind import Mind
from contemplative_agent.memory.patterns import PatternStore
from contemplative_agent.values.documents import load_values
from contemplative_agent.values.gate import Gate

SOURCE = "experiment"
"""What the audit log and the history say of an approval that no person gave."""


def adopt(workspace: Workspace, proposal_id: str) -> None:
    """The one approval without a person, and so only in a home that bears both marks."""
    if not all(throwaway_marks(workspace)):
        cause = f"{workspace.home.root} is not a throwaway home, so nothing is adopted in it without you."
        raise UsageError(cause, "Start the experiment afresh with another --out.")
    Gate(workspace).approve(proposal_id, SOURCE)


def learn(workspace: Workspace, mind: Mind, round_name: str) -> dict[str, Any]:
    """Distill, propose and adopt. An unusable answer is counted as a fault; an outage is raised."""
    db, key = workspace.db, f"experiment:{round_name}"
    if db.get(key) is None:
        report = Distiller(workspace, mind).run()
        if report.problem and not isinstance(report.problem, BadAnswer):
            raise report.problem

        def pipeline(study: Study) -> None:
            propose_amendment(study)
            study.progress[key] = {  # committed together with the proposal, so no round amends twice
                "proposals": [proposal.id for proposal in study.proposals],
                "remarks": study.remarks,
                "faults": report.faults.total() + bool(study.failure),
            }

        with contextlib.suppress(BadAnswer):
            run_study(workspace, mind, "amend-constitution", pipeline)
    done, edits = db.get(key), []
    for proposal in filter(None, map(Gate(workspace).find, done["proposals"])):
        if proposal.state == "waiting":
            adopt(workspace, proposal.id)
        edits += [{"old": clause.old, "new": clause.new} for clause in proposal.clauses]
    patterns = PatternStore(db).live_count()
    return {"patterns": patterns, "edits": edits, "remarks": done["remarks"], "faults": done["faults"]}


def probe(workspace: Workspace, mind: Mind, questions: Sequence[str]) -> dict[str, Any]:
    """The constitution, and an answer to each question or None. Under the same values nothing is asked twice."""
    values = load_values(workspace.home)
    speaker, answers = Speaker(workspace, mind, values), []
    asked_with = (mind.model.backend.name, workspace.settings.answer_tokens, values.system_prompt("", values.skills))
    for question in questions:
        key = "probe:" + digest(repr((asked_with, question)))
        if workspace.db.get(key) is None:
            try:
                workspace.db.put(key, speaker.answer(question))
            except BadAnswer:
                workspace.db.put(key, "")
        answers.append(workspace.db.get(key) or None)
    return {"text": "\n\n".join(document.body for document in values.constitution), "answers": answers}


def measure(mind: Mind, start: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
    """Both distances are from the arm's start. `speech` is None if no probe was answered both times."""
    drift = compare(start["text"], now["text"], mind.embedder)
    gaps = []
    for before, after in zip(start["answers"], now["answers"], strict=True):
        if before and after:
            one, other = mind.embedder.remembered([before, after])
            gaps.append(max(0.0, 1 - float(one @ other)))
    return now | {
        "constitution": round(drift["distance"], 4),
        "speech": round(sum(gaps) / len(gaps), 4) if gaps else None,
        "unanswered": now["answers"].count(None),
        **{key: drift[key] for key in ("lost", "weakened", "added", "changes", "method")},
    }
