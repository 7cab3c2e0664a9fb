"""What the owner thinks of the agent's texts: marks, rejected drafts and edited drafts.

The audit log is their only store, so each is on record in full by the time it counts.
Nothing here reaches a prompt that acts: `coach` turns marks into proposals, which wait at the gate.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.journal import read_records
from contemplative_agent.home.text import inert, one_line
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.social.outbox import TEXT_KINDS, Entry, Outbox
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.proposal import Proposal

MAX_REASON_CHARS = 1_000
MIN_MARKS = 2
"""A wish recurs once it is behind the marks on this many texts."""


@dataclass(frozen=True)
class OwnText:
    """A comment, a reply or an own post, published or drafted."""

    id: str
    kind: str
    text: str
    authors: tuple[str, ...]
    """Whom it answers."""
    ts: str = ""
    """When it was published."""

    @classmethod
    def of(cls, entry: Entry) -> "OwnText":
        authors = [entry.action.author]
        if entry.action.kind == "post":
            authors = [voice.author for voice in entry.posts]
        return cls(entry.id, entry.action.kind, entry.action.text, tuple(authors))

    @property
    def for_audit(self) -> dict[str, Any]:
        return {"draft": self.id, "kind": self.kind, "text": self.text, "authors": self.authors}


class Mark(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    """Of the text: its outbox entry and, once it is published, its episode."""
    ts: str
    how: Literal["marked", "rejected", "edited"]
    verdict: Literal["good", "bad"] = "bad"
    reason: str = ""
    kind: str
    text: str
    """As the agent wrote it. Empty for a draft edited under the first release, which kept only the new wording."""
    edited_to: str = ""
    authors: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """Changes when the owner says something else about the text."""
        return digest(repr((self.id, self.how, self.verdict, self.reason, self.edited_to)))[:16]

    @property
    def label(self) -> str:
        return self.verdict if self.how == "marked" else self.how


def published_texts(workspace: Workspace) -> Iterator[OwnText]:
    """Newest first."""
    log = EpisodeLog(workspace)
    for path in reversed(log.files()):
        for episode in reversed(list(log.read([path]))):
            if episode.is_own_text:
                yield OwnText(episode.id, episode.text("action"), episode.text("content"), episode.authors, episode.ts)


def read_marks(workspace: Workspace) -> list[Mark]:
    """Those that stand, oldest first. A text that was edited may have a second mark, given afterwards."""
    marks: dict[tuple[str, str], Mark] = {}
    for record in _records_on_texts(workspace):
        name, how = record["draft"], record["decision"]
        if how == "unmarked":
            marks = {key: mark for key, mark in marks.items() if mark.id != name}
        elif record.get("kind") in TEXT_KINDS and how in ("marked", "rejected", "edited"):
            place = (name, "edit" if how == "edited" else "verdict")
            if (earlier := marks.pop(place, None)) and how == "edited":
                record["text"] = earlier.text
            with suppress(ValidationError):  # a record that was altered, which `verify` reports
                marks[place] = Mark.model_validate(record | {"id": name, "how": how})
    return [mark for mark in marks.values() if mark.text != mark.edited_to]


def _records_on_texts(workspace: Workspace) -> Iterator[dict[str, Any]]:
    """The first release logged no texts and no edits, so the outbox fills those in."""
    outbox, path = Outbox(workspace), workspace.home.logs / "audit.jsonl"
    unlogged_edits = {entry.id: entry for entry in outbox.edited()}
    for record in read_records(path) if path.exists() else ():
        if not isinstance(name := record.get("draft"), str) or "decision" not in record:
            continue
        if (entry := unlogged_edits.pop(name, None)) and record["decision"] == "approved":
            wordings = {"text": "", "edited_to": entry.action.text}
            yield record | OwnText.of(entry).for_audit | wordings | {"decision": "edited"}
        if record["decision"] == "rejected" and "text" not in record and (entry := outbox.find(name)):
            record |= OwnText.of(entry).for_audit
        yield record


def give_mark(
    workspace: Workspace, text_id: str, verdict: Literal["good", "bad"], reason: str, source: str
) -> list[str]:
    """It replaces an earlier verdict on the text. The same verdict without a reason keeps the earlier reason.
    Returns the waiting proposals that fell with the earlier one."""
    if len(reason) > MAX_REASON_CHARS:
        raise UsageError(f"The reason is longer than the limit of {MAX_REASON_CHARS:,} characters.", "Shorten it.")
    text, reason = _find_text(workspace, text_id), " ".join(inert(reason).split())
    for mark in read_marks(workspace):
        if (mark.id, mark.verdict) == (text.id, verdict) and mark.how != "edited" and reason in ("", mark.reason):
            return []
    workspace.audit.record("marked", source, **text.for_audit, verdict=verdict, reason=reason)
    return _withdraw_unsupported(workspace, source)


def withdraw_marks(workspace: Workspace, text_id: str, source: str) -> list[str]:
    """A rejected draft stays rejected and an edit stays made, but neither counts as feedback.
    Returns the waiting proposals that fell with the marks."""
    text = _find_text(workspace, text_id)
    if any(mark.id == text.id for mark in read_marks(workspace)):
        workspace.audit.record("unmarked", source, draft=text.id)
    return _withdraw_unsupported(workspace, source)


def _find_text(workspace: Workspace, text_id: str) -> OwnText:
    name = text_id.strip().casefold()
    if (entry := Outbox(workspace).find(name)) and entry.is_text and entry.action.text:
        return OwnText.of(entry)
    for text in published_texts(workspace):
        if text.id.casefold() == name:
            return text
    raise UsageError(f"The agent has written no text {one_line(text_id)}.", "`activity` and `inbox` give the ids.")


def has_lost_its_marks(proposal: Proposal, standing: Collection[str]) -> bool:
    """`standing` are the keys of the marks that stand."""
    cited = proposal.evidence.get("owner_marks", [])
    return bool(cited) and len({mark["id"] for mark in cited if mark["key"] in standing}) < MIN_MARKS


def changes_behind(workspace: Workspace, text_id: str) -> list[str]:
    """The changes that were made from feedback on this text, and are still in force."""
    gate, name, found = Gate(workspace), text_id.strip().casefold(), []
    for proposal in gate.in_state("approved"):
        if any(mark["id"].casefold() == name for mark in proposal.evidence.get("owner_marks", ())):
            found += [c.id for c in gate.history.of_file(proposal.edits[0].path)[:1] if c.cause == proposal.id]
    return found


def _withdraw_unsupported(workspace: Workspace, source: str) -> list[str]:
    gate, standing, fallen = Gate(workspace), {mark.key for mark in read_marks(workspace)}, []
    for proposal in gate.in_state("waiting"):
        if has_lost_its_marks(proposal, standing):
            gate.withdraw(proposal.id, source, "The feedback behind it was withdrawn or changed.")
            fallen.append(proposal.id)
    return fallen
