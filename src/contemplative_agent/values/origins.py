"""Which changes a value file's present text stems from, clause by clause, and so which patterns it rests on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz, process

from contemplative_agent.home.files import decode_loosely
from contemplative_agent.home.text import words
from contemplative_agent.values.clauses import Clause, split_clauses
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.history import Change
from contemplative_agent.values.proposal import Proposal

_SAME_CLAUSE = 70  # of 100, in likeness of spelling: a clause that a person touched up, and did not replace


@dataclass(frozen=True)
class Step:
    change: Change
    proposal: Proposal | None
    made_from: bytes | None
    """The text that it built on. A revert or a renaming brings an earlier text, whose origins are then its own."""


@dataclass(frozen=True)
class ClauseOrigin:
    clause: Clause
    step: Step
    """The one that brought it in."""
    patterns: list[str]
    by_owner: bool
    """A person wrote it, or has changed its words."""


def steps_behind(gate: Gate, path: str, until: float = float("inf")) -> list[Step]:
    """Newest first. A change that was taken back is left out, and so is all before a wholly new identity."""
    steps: list[Step] = []
    changes = gate.history.of_file(path)
    while changes:
        change = changes.pop(0)
        if change.at > until or (steps and change.after[path] != steps[-1].made_from):
            continue
        old_path, proposal = change.renames.get(path), gate.find(change.cause)
        steps.append(Step(change, proposal, change.after[path] if change.reverts or old_path else change.before[path]))
        if steps[-1].made_from is None or (proposal and proposal.kind == "identity" and not proposal.clauses):
            break
        if old_path:
            changes = gate.history.of_file(path := old_path)
            changes = changes[changes.index(change) + 1 :]
    return steps


def clause_origins(gate: Gate, path: str, steps: Sequence[Step]) -> list[ClauseOrigin]:
    """For each clause of the file, in order. `steps` are those behind it."""
    origins, earlier = [], [_wordings(decode_loosely(step.made_from or b"")) for step in steps]
    for clause in split_clauses(decode_loosely(gate.history.current(path) or b"")) if steps else ():
        wording, by_owner = clause.key[-1], False
        for step, before in zip(steps, earlier, strict=True):
            if wording in before:
                continue
            if step.change.source != "hand-edit":
                break
            by_owner = True
            if not (near := _nearest(wording, before)):
                break
            wording = near
        patterns, reworded = _cited_for(gate, step.proposal, wording) if step.proposal else ([], False)
        origins.append(ClauseOrigin(clause, step, patterns, by_owner or reworded))
    return origins


def _cited_for(gate: Gate, proposal: Proposal, wording: str) -> tuple[list[str], bool]:
    """The patterns behind one clause of an approved text, and whether the person reworded it before approving."""
    proposed = [text for edit in proposal.unedited for text in _wordings(edit.after)]
    if reworded := bool(proposal.unedited) and wording not in proposed:
        wording = _nearest(wording, proposed)
    edits = [edit for edit in proposal.clauses if any(text in wording for text in _wordings(edit.new))]
    if edits or not wording:
        return list(dict.fromkeys(pattern for edit in edits for pattern in edit.patterns)), reworded
    return patterns_behind(gate, proposal), reworded


def _wordings(text: str) -> list[str]:
    return [" ".join(words(clause.text)) for clause in split_clauses(text)]


def _nearest(wording: str, others: Sequence[str]) -> str:
    """What a person may have made it from, by adding words or mending some. Empty if there is no such clause."""
    if found := process.extractOne(wording, others, scorer=fuzz.ratio, score_cutoff=_SAME_CLAUSE):
        return found[0]
    return max((other for other in others if f" {other} " in f" {wording} "), key=len, default="")


def patterns_behind(gate: Gate, proposal: Proposal) -> list[str]:
    """A rule cites skills, so it rests on what they rested on when it was proposed."""
    found = proposal.cited
    for skill in proposal.evidence.get("skills", ()):
        steps = steps_behind(gate, skill, proposal.created_at)
        found += [pattern for step in steps if step.proposal for pattern in step.proposal.cited]
    return list(dict.fromkeys(found))


def patterns_under(gate: Gate, path: str, steps: Sequence[Step]) -> list[list[str]]:
    """Those of each approval among `steps`. Once a person has written in the file, only of the wording that is left."""
    found, origins = [], None
    for step in steps:
        by_owner = step.change.source == "hand-edit" or (step.proposal and step.proposal.unedited)
        if by_owner and origins is None:
            origins = clause_origins(gate, path, steps)
        if step.proposal and origins:
            found.append(list(dict.fromkeys(name for one in origins if one.step is step for name in one.patterns)))
        elif step.proposal:
            found.append(patterns_behind(gate, step.proposal))
    return found


def values_resting_on(gate: Gate, tainted: Callable[[list[str]], object]) -> list[str]:
    """`tainted` is asked about the patterns behind each approval that a file's text stems from."""
    paths = gate.history.files()
    return [path for path in paths if any(map(tainted, patterns_under(gate, path, steps_behind(gate, path))))]
