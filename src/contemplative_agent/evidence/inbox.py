"""Drafts and proposals in the one shape in which a person, or a program, looks at them."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from difflib import unified_diff
from functools import partial
from typing import Any, TypedDict, cast

from contemplative_agent.evidence.decisions import ended_at, standing_of, standing_of_proposal
from contemplative_agent.evidence.diff import readable, word_diff
from contemplative_agent.evidence.drift import Drift
from contemplative_agent.evidence.drift_reading import Contradiction, contradictions, read_drift
from contemplative_agent.evidence.exam import Exam, stored_exam
from contemplative_agent.evidence.lineage import Lineage, described, lineage
from contemplative_agent.evidence.rehearsal import Rehearsal, sides_of, stored_rehearsal
from contemplative_agent.evidence.trial import stored_trial
from contemplative_agent.home.clock import DAY, iso
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.structured import split_front_matter
from contemplative_agent.home.text import one_line, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import ModelError
from contemplative_agent.llm.budget import estimate_tokens
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.llm.mind import Mind
from contemplative_agent.memory.forgotten import Forgotten
from contemplative_agent.memory.patterns import PatternStore
from contemplative_agent.social.outbox import UNSENT, UNSETTLED, Entry, Outbox
from contemplative_agent.social.review import Drafts, title_of
from contemplative_agent.values.clauses import ClauseEdit, clauses_of, split_clauses
from contemplative_agent.values.documents import Values
from contemplative_agent.values.evidence import CitedPattern, NearestValue, TrialResult
from contemplative_agent.values.existing import ExistingValue, nearest, summary_of
from contemplative_agent.values.gate import Gate, not_waiting
from contemplative_agent.values.origins import patterns_behind
from contemplative_agent.values.proposal import Edit, Proposal

UNSENT_DAYS = 14  # for which the inbox names a draft that did not go out, so that a weekly visit misses none
_MOST_UNSENT = 1000


@dataclass(frozen=True)
class Item:
    id: str
    kind: str
    title: str
    state: str
    text: str
    diff: str
    evidence: dict[str, Any]
    digest: str
    """An approval that names this is refused if the text is no longer the one shown."""


class DriftAgainst(TypedDict):
    current: Drift
    founding: Drift | None


class Dossier(TypedDict):
    """The evidence for a proposal that takes work to gather."""

    patterns: list[CitedPattern]
    nearest: NearestValue | None
    lineage: Lineage
    drift: DriftAgainst
    contradicts: list[Contradiction] | None
    """None if there are pins and no model has read the new clauses against them."""
    exam: Exam | None
    rehearsal: Rehearsal | None


def waiting_items(workspace: Workspace) -> list[Item]:
    gate = Gate(workspace)
    drafts = [draft_item(entry, Outbox(workspace)) for entry in Drafts(workspace).waiting()]
    return [*(proposal_item(proposal, gate) for proposal in gate.waiting()), *drafts]


def set_aside_items(workspace: Workspace) -> list[Item]:
    """The proposals that failed their trial, newest first."""
    gate = Gate(workspace)
    return [proposal_item(proposal, gate) for proposal in reversed(gate.set_aside())]


def queued_items(workspace: Workspace) -> list[Item]:
    """The drafts that are cleared to be sent, by a person or by a session."""
    return [draft_item(entry, Outbox(workspace)) for entry in Drafts(workspace).queued()]


def unsent_items(workspace: Workspace) -> list[Item]:
    """The drafts that lately left the inbox or the queue and are not known to be published, newest first."""
    outbox, since = Outbox(workspace), workspace.clock.now() - UNSENT_DAYS * DAY
    ended = [e for e in outbox.not_sent(_MOST_UNSENT) if e.approved_at or e.sent_at or e.state == "expired"]
    entries = sorted([*outbox.in_state(*UNSETTLED), *ended], key=lambda entry: -ended_at(entry, outbox))
    return [draft_item(entry, outbox) for entry in entries if ended_at(entry, outbox) > since]


def find_item(
    workspace: Workspace,
    item_id: str,
    embedder: Embedder | None = None,
    *,
    brief: bool = False,
    mind: Mind | None = None,
) -> Item:
    """Also one that has been decided. With `mind` the model reads the changed clauses; else it is asked nothing."""
    gate, item_id = Gate(workspace), item_id.strip().lower()
    if proposal := gate.find(item_id):
        return proposal_item(proposal, gate) if brief else explained(workspace, proposal, embedder, mind)
    if entry := Outbox(workspace).find(item_id):
        return draft_item(entry, Outbox(workspace))
    raise not_waiting(item_id, None)


def draft_item(entry: Entry, outbox: Outbox | None = None) -> Item:
    """With `outbox`, it says when the draft expires."""
    action = entry.action
    evidence = {
        "action": action.kind,
        "post_id": action.post_id,
        "answers": [{"author": voice.author, "text": voice.text} for voice in (*entry.posts, *entry.thread)],
        "post_title": action.title,
        "relevance": entry.relevance,
        "note": entry.note,
        "skills": list(entry.skills or ()),
        "doubts": list(entry.doubts),
        "written": iso(entry.created_at),
        "expires": iso(outbox.deadline(entry)) if outbox and entry.state in UNSENT else None,
        "approved": entry.approved_at is not None,
        "standing": standing_of(entry),
    }
    seen = digest(f"{action.title}\n{action.text}" if action.title else action.text)[:16]
    return Item(entry.id, "draft", title_of(entry), entry.state, action.text, "", evidence, seen)


def _under(proposal: Proposal, part: ClauseEdit) -> list[str]:
    """The headings and the lead-in above an edited clause, which decide what it says."""
    if not (edit := next((edit for edit in proposal.edits if edit.path == part.path), None)):
        return []
    line, clauses = " ".join((part.old or part.new).split()), split_clauses(edit.before if part.old else edit.after)
    alike = sorted((clause for clause in clauses if clause.line == line), key=lambda c: abs(c.start - part.start))
    return list(alike[0].context) if alike else []


def _diff(edit: Edit) -> str:
    before, after = edit.before.splitlines(), edit.after.splitlines()
    return "\n".join(unified_diff(before, after, f"{edit.path} (now)", f"{edit.path} (proposed)", lineterm=""))


def proposal_item(proposal: Proposal, gate: Gate) -> Item:
    """With the evidence that costs nothing to gather. `explained` adds the rest."""
    waits = proposal.state == "waiting"
    evidence = {
        **proposal.evidence,
        "clauses": [
            {"number": number, "path": edit.path, "old": edit.old, "new": edit.new, "patterns": list(edit.patterns)}
            | {"under": _under(proposal, edit)}
            for number, edit in enumerate(() if proposal.unedited else proposal.clauses, 1)
        ],
        "refused": list(proposal.refused),
        "files": [edit.path for edit in proposal.edits],
        "added_tokens": sum(estimate_tokens(e.text or "") - estimate_tokens(e.before) for e in proposal.edits),
        "changed_since": gate.changed_since(proposal) if waits else [],
        "words": [{"path": edit.path, "spans": word_diff(edit.before, edit.after)} for edit in proposal.edits],
        "pinned": gate.pins.touched(proposal.edits) if waits else [],
        "held": waits and proposal.held,
        "set_aside": waits and proposal.set_aside,
        "reason": proposal.reason,
        "standing": standing_of_proposal(proposal, gate),
    }
    diff = "\n".join(map(_diff, proposal.edits))
    return Item(
        proposal.id, proposal.kind, proposal.title, proposal.state, proposal.text, diff, evidence, proposal.digest
    )


def explained(
    workspace: Workspace, proposal: Proposal, embedder: Embedder | None = None, mind: Mind | None = None
) -> Item:
    item = proposal_item(proposal, Gate(workspace))
    evidence = {**item.evidence, **dossier(workspace, proposal, embedder, mind)}
    if trial := stored_trial(workspace, proposal):
        evidence["trial"] = _without_forgotten(workspace, trial)
    else:
        evidence.pop("trial", None)
    evidence["set_aside"] &= not proposal.is_altered
    return replace(item, evidence=evidence)


def _without_forgotten(workspace: Workspace, trial: TrialResult) -> TrialResult:
    """A situation from a forgotten source still counts, but its texts are not shown."""
    shown, forgotten = deepcopy(trial), Forgotten(workspace.db)
    for pair in shown["pairs"]:
        if forgotten.covers(pair["name"], pair["authors"]):
            pair["text"] = "(from a source that was forgotten)"
            for answer in filter(None, (pair["before"], pair["after"])):
                answer["text"] = pair["text"]
    return shown


def dossier(workspace: Workspace, proposal: Proposal, embedder: Embedder | None, mind: Mind | None = None) -> Dossier:
    gate = Gate(workspace)
    before, after = ("\n\n".join(getattr(edit, side) for edit in proposal.edits) for side in ("before", "after"))
    cited = patterns_behind(gate, proposal)
    files = {path: readable(data) for path, data in gate.history.files().items()}
    patterns = proposal.evidence.get("patterns", [])
    if not (patterns and all(pattern["text"] for pattern in patterns)):
        stored = {pattern["id"]: pattern for pattern in described(PatternStore(workspace.db), cited)}
        patterns = [stored.get(pattern["id"], pattern) for pattern in patterns] or list(stored.values())
    if proposal.refused:
        patterns = [pattern for pattern in patterns if pattern["id"] in cited]
    origin = lineage(workspace, cited, after, before)
    origin["warnings"] += proposal.evidence.get("thin_support", []) + proposal.evidence.get("edit_warnings", [])
    return {
        "patterns": patterns,
        "nearest": proposal.evidence.get("nearest") or _nearest(files, proposal, embedder),
        "lineage": origin,
        "drift": _drift(gate, files, proposal, partial(read_drift, workspace, mind, embedder)),
        "contradicts": contradictions(workspace, mind, gate.pins.held(), before, after),
        "exam": _stored_exam(workspace, proposal) or _exam_in_trial(workspace, proposal),
        "rehearsal": stored_rehearsal(workspace, proposal),
    }


def _stored_exam(workspace: Workspace, proposal: Proposal) -> Exam | None:
    """None while a value file cannot be read, since the proposal may be the one that retires it."""
    try:
        return stored_exam(workspace, *sides_of(workspace, proposal).values())
    except UsageError:
        return None


def _exam_in_trial(workspace: Workspace, proposal: Proposal) -> Exam | None:
    trial = stored_trial(workspace, proposal)
    return cast(Exam | None, trial["exam"]) if trial else None


def _joined(texts: Mapping[str, str]) -> str:
    return "\n\n".join(split_front_matter("\n".join(texts[path].splitlines()))[1] for path in sorted(texts))


def _drift(
    gate: Gate, files: Mapping[str, str], proposal: Proposal, compare: Callable[[str, str], Drift]
) -> DriftAgainst:
    """A constitution is compared whole, since a clause can move between its files.
    `founding` is None while the current text is still the founding one, or there was none."""
    whole = proposal.kind == "constitution"
    files = {path: text for path, text in files.items() if whole and path.startswith("constitution/")}
    before, after = (
        files | {edit.path: getattr(edit, side) for edit in proposal.edits} for side in ("before", "after")
    )
    prefixes = ["constitution/"] if whole else [edit.path for edit in proposal.edits if edit.base]
    founding = _joined({path: readable(data) for p in prefixes for path, data in gate.history.founding(p).items()})
    moved = founding and words(founding) != words(_joined(before))
    return {
        "current": compare(_joined(before), _joined(after)),
        "founding": compare(founding, _joined(after)) if moved else None,
    }


def _nearest(files: Mapping[str, str], proposal: Proposal, embedder: Embedder | None) -> NearestValue | None:
    """Among the skills and the clauses of the other values, leaving out what the proposal replaces."""
    values = Values(None, (), (), ()).with_files({path: text.encode() for path, text in files.items()})
    own = set() if proposal.clauses else {edit.path for edit in proposal.edits}
    replaced = {" ".join(edit.old.split()) for edit in proposal.clauses}
    known = [ExistingValue("adopted", d.name, text, d.path) for d in values.core for text in clauses_of(d.body)]
    known += [ExistingValue("adopted", d.name, summary_of("skill", d), d.path) for d in values.skills]
    if not (known := [item for item in known if item.path not in own and item.summary not in replaced]):
        return None
    text = " ".join(edit.new for edit in proposal.clauses) or " ".join(e.after or e.before for e in proposal.edits)
    own_words = set(words(text))
    best = max(known, key=lambda k: len(own_words & (found := set(words(k.summary)))) / len(own_words | found | {""}))
    if embedder:
        with suppress(ModelError):
            best = nearest(embedder, text, known)[0][0]
    return {"standing": best.path, "text": one_line(best.summary, 300)}
