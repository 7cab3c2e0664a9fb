"""Which changes a value file's present text stems from, and so which patterns it rests on."""

from collections.abc import Callable
from dataclasses import dataclass

from contemplative_agent.values.gate import Gate
from contemplative_agent.values.history import Change
from contemplative_agent.values.proposal import Proposal


@dataclass(frozen=True)
class Step:
    change: Change
    proposal: Proposal | None


def steps_behind(gate: Gate, path: str, until: float = float("inf")) -> list[Step]:
    """Newest first. A change that was taken back is left out, and so is all before a wholly new identity."""
    steps: list[Step] = []
    for change in gate.history.of_file(path):
        if change.at > until or (steps and change.after[path] != _made_from(steps[-1].change, path)):
            continue
        steps.append(step := Step(change, gate.find(change.cause)))
        if _made_from(change, path) is None or (step.proposal and step.proposal.kind == "identity"):
            break
    return steps


def _made_from(change: Change, path: str) -> bytes | None:
    """A revert brings back an earlier text, whose origins are then its own."""
    return change.after[path] if change.cause.startswith("revert ") else change.before[path]


def patterns_behind(gate: Gate, proposal: Proposal) -> list[str]:
    """A rule cites skills, so it rests on what they rested on when it was proposed."""
    found = proposal.cited
    for skill in proposal.evidence.get("skills", ()):
        steps = steps_behind(gate, skill, proposal.created_at)
        found += [pattern for step in steps if step.proposal for pattern in step.proposal.cited]
    return list(dict.fromkeys(found))


def values_resting_on(gate: Gate, tainted: Callable[[list[str]], object]) -> list[str]:
    """`tainted` is asked about the patterns behind each approval that a file's text stems from."""
    return [
        path
        for path in gate.history.files()
        if any(tainted(patterns_behind(gate, step.proposal)) for step in steps_behind(gate, path) if step.proposal)
    ]
