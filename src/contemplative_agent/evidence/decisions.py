"""What the owner decided and why, and what became of each draft, proposal and change, in words for both faces."""

from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

from contemplative_agent.evidence.wording import origin_of_change
from contemplative_agent.home.clock import iso, parse_time
from contemplative_agent.home.journal import read_records
from contemplative_agent.home.text import one_line
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.checks import in_words
from contemplative_agent.social.outbox import UNSETTLED, Entry, Outbox
from contemplative_agent.social.review import title_of
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.history import Change, reverted_by
from contemplative_agent.values.proposal import Proposal

_MOST_UNSENT = 5000
_CAUSES = {
    "restored": "it may have gone out before the home was restored",
    "forked": "it belongs to the home that this one was forked from",
    "closed": "the post was locked or marked as spam",
    "already_answered": "the agent has answered there already",
    "refused": "the platform refused it",
    "gone": "what it answers was deleted",
    "suspended": "the account was suspended",
    "already_existed": "the platform already had this text",
    "never_appeared": "it never appeared on the platform",
    "outcome_unknown": "the platform gave no clear answer",
    "unconfirmed": "the platform stored it, and does not say that it is visible",
    "no_challenge": "the platform held it back, and sent no challenge to answer",
    "challenge_lost": "its challenge was lost on the way",
    "challenge_expired": "its challenge expired",
    "challenge_unsolved": "its challenge could not be read",
    "challenge_failed": "the answer to its challenge was refused",
}
# The keys under which an audit record may name its subject.
_SUBJECTS = ("clause", "name", "author", "topic", "text", "path", "home")


class Decided(TypedDict):
    ts: str
    decision: str
    id: str
    """Of the draft, proposal or change, if it is about one that the home still has."""
    title: str
    reason: str
    outcome: str
    """What has become of it since, or why it was not sent."""
    source: str


def standing_of(entry: Entry) -> str:
    """Where a draft stands, with the cause."""
    if entry.state == "ready" and entry.approved_at:
        return "Approved. The next run sends it."
    if entry.state == "ready":
        return "Cleared by a session, and not by you. A run whose level would have held it asks you first."
    if entry.state in UNSETTLED:
        return "It was sent, and is not known to have arrived. The next run looks for it."
    if entry.state == "rejected":
        return f"Rejected: {entry.reason}" if entry.reason else "Rejected."
    if entry.reason == "stale":
        return f"Expired: {'no run sent it' if entry.approved_at else 'it was not approved and sent'} in time."
    if entry.state in ("failed", "blocked", "expired"):
        return f"{entry.state.capitalize()}: {_CAUSES.get(entry.reason) or in_words(entry.reason).replace('_', ' ')}."
    return {"drafting": "It is still being written.", "waiting": "It waits for you."}.get(entry.state, "Published.")


def ended_at(entry: Entry, outbox: Outbox) -> float:
    """For a draft that was not published: as near to its end as is on record."""
    return outbox.deadline(entry) if entry.reason == "stale" else entry.sent_at or entry.approved_at or entry.created_at


def standing_of_proposal(proposal: Proposal, gate: Gate) -> str:
    if proposal.state != "approved":
        verdict = "On hold" if proposal.held and proposal.state == "waiting" else proposal.state.capitalize()
        return f"{verdict}: {proposal.reason}" if proposal.reason else f"{verdict}."
    reason = f" Why not the rest: {proposal.reason}" if proposal.refused else f" {proposal.reason}"
    undone = ", and later taken back" if gate.history.caused_by(proposal.id) in gate.history.taken_back() else ""
    return f"{_approval(proposal)}{undone}.{reason if proposal.reason else ''}"


def _approval(proposal: Proposal) -> str:
    numbers = ", ".join(map(str, proposal.refused))
    part = f" without {'edits' if len(proposal.refused) > 1 else 'edit'} {numbers}" if numbers else ""
    return f"Approved{part}{' in your wording' if proposal.unedited else ''}"


def title_of_change(change: Change, gate: Gate) -> str:
    """A revert names what it undid, or what it brought back."""
    reverts = 0
    while change.reverts:
        change, reverts = gate.history.get(change.reverts), reverts + 1
    if proposal := gate.find(change.cause):
        title = proposal.title
    elif change.renames:
        title = ", ".join(f"Renamed {old} to {new}" for new, old in change.renames.items())
    else:
        title = origin_of_change(change.source, change.cause) or change.cause or "Changed"
    return f"{'Took back' if reverts % 2 else 'Restored'}: {title}" if reverts else title


def decisions(workspace: Workspace) -> Iterator[Decided]:
    """Newest first, from the audit log, together with the drafts that ended unsent without a decision."""
    gate, outbox, log = Gate(workspace), Outbox(workspace), workspace.home.logs / "audit.jsonl"
    events: list[tuple[float, Entry | dict[str, Any]]] = [
        (parse_time(record.get("ts")) or 0, record)
        for record in (read_records(log) if log.exists() else ())
        if record.get("decision") not in (None, "staged") and record.get("source") != "init"
    ]
    events += [(ended_at(entry, outbox), entry) for entry in reversed(outbox.not_sent(_MOST_UNSENT))]
    undone = gate.history.taken_back()
    events.sort(key=lambda pair: pair[0])
    for at, event in reversed(events):
        row = Decided(ts=iso(at), decision="not sent", id="", title="", reason="", outcome="", source="")
        if isinstance(event, Entry):
            yield row | {"id": event.id, "title": title_of(event), "outcome": standing_of(event)}
        else:
            yield _described(row, event, gate, outbox, undone)


def _described(
    row: Decided, record: Mapping[str, Any], gate: Gate, outbox: Outbox, undone: Mapping[str, str]
) -> Decided:
    """A record may be from 2.x or altered by hand, so no key is relied on."""
    text = {key: value for key, value in record.items() if isinstance(value, str)}
    decision, change = text.get("decision", ""), text.get("change", "")
    detail = text.get("kind" if decision in ("muted", "unmuted") else "verdict", "")
    row["decision"] = f"{decision} {detail}".strip()
    row["reason"], row["source"] = text.get("reason", ""), text.get("source", "")
    row["title"] = one_line(next((text[key] for key in _SUBJECTS if text.get(key)), text.get("cause", "")), 120)
    if entry := outbox.find(text.get("draft", "")):
        row |= {"id": entry.id, "title": title_of(entry)}
        row["outcome"] = standing_of(entry) if decision == "approved" and entry.approved_at else ""
    elif proposal := gate.find(text.get("cause", "")):
        row |= {"id": proposal.id, "title": proposal.title}
        if decision == "approved" and (proposal.is_altered or change in undone):
            row |= {"reason": "", "outcome": standing_of_proposal(proposal, gate)}
    elif reverted_by(text.get("cause", "")) and gate.history.has(change):
        row |= {"id": change, "decision": "reverted", "title": title_of_change(gate.history.get(change), gate)}
    return row
