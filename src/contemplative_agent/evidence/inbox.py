"""Drafts and proposals in the one shape in which a person, or a program, looks at them."""

from dataclasses import dataclass, replace
from difflib import unified_diff
from typing import Any

from contemplative_agent.evidence.diff import word_diff
from contemplative_agent.home.files import digest
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.budget import estimate_tokens
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.social.drafts import Drafts, title_of
from contemplative_agent.social.outbox import Entry, Outbox
from contemplative_agent.values.gate import Gate, not_waiting
from contemplative_agent.values.proposal import Edit, Proposal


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


def draft_item(entry: Entry) -> Item:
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
    }
    return Item(entry.id, "draft", title_of(entry), entry.state, action.text, "", evidence, digest(action.text)[:16])


def _diff(edit: Edit) -> str:
    before, after = edit.before.splitlines(), edit.after.splitlines()
    return "\n".join(unified_diff(before, after, f"{edit.path} (now)", f"{edit.path} (proposed)", lineterm=""))


def proposal_item(proposal: Proposal, gate: Gate) -> Item:
    """With the evidence that costs nothing to gather. `explained` adds the rest."""
    waits = proposal.state == "waiting"
    evidence = proposal.evidence | {
        "clauses": [
            {"number": number, "path": edit.path, "old": edit.old, "new": edit.new, "patterns": list(edit.patterns)}
            for number, edit in enumerate(() if proposal.unedited else proposal.clauses, 1)
        ],
        "refused": list(proposal.refused),
        "files": [edit.path for edit in proposal.edits],
        "added_tokens": sum(estimate_tokens(e.text or "") - estimate_tokens(e.before) for e in proposal.edits),
        "changed_since": gate.changed_since(proposal) if waits else [],
        "words": [{"path": edit.path, "spans": word_diff(edit.before, edit.after)} for edit in proposal.edits],
        "pinned": gate.pins.touched(proposal.edits) if waits else [],
        "held": waits and proposal.held,
        "reason": proposal.reason,
    }
    diff = "\n".join(map(_diff, proposal.edits))
    return Item(
        proposal.id, proposal.kind, proposal.title, proposal.state, proposal.text, diff, evidence, proposal.digest
    )


def explained(workspace: Workspace, proposal: Proposal, embedder: Embedder | None = None) -> Item:
    from contemplative_agent.evidence.dossier import dossier  # listing the inbox should not pay for these imports

    item = proposal_item(proposal, Gate(workspace))
    return replace(item, evidence=item.evidence | dossier(workspace, proposal, embedder))


def waiting_items(workspace: Workspace) -> list[Item]:
    gate = Gate(workspace)
    return [*(proposal_item(p, gate) for p in gate.waiting()), *map(draft_item, Drafts(workspace).waiting())]


def queued_items(workspace: Workspace) -> list[Item]:
    """The drafts that the next run sends."""
    return [draft_item(entry) for entry in Drafts(workspace).queued()]


def find_item(workspace: Workspace, item_id: str, embedder: Embedder | None = None, *, brief: bool = False) -> Item:
    """Also one that has been decided."""
    gate, item_id = Gate(workspace), item_id.strip().lower()
    if proposal := gate.find(item_id):
        return proposal_item(proposal, gate) if brief else explained(workspace, proposal, embedder)
    if entry := Outbox(workspace).find(item_id):
        return draft_item(entry)
    raise not_waiting(item_id, None)
