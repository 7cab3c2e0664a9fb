"""A person's decisions on drafts, at the prompt or from the inbox."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.text import one_line, split_sentences
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.checks import Screen, doubts, in_words
from contemplative_agent.social.feedback import OwnText
from contemplative_agent.social.outbox import Entry, Outbox, State
from contemplative_agent.values.gate import not_waiting

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_UNCHANGED = "The draft is unchanged."


@dataclass(frozen=True)
class Decision:
    choice: Literal["send", "edit", "reject", "later"]
    text: str = ""
    """The new text, or the reason for rejecting."""


Reviewer = Callable[[Entry], Decision]


def title_of(entry: Entry) -> str:
    action = entry.action
    post = one_line(entry.posts[0].text.partition("\n")[0], 50) if entry.posts else ""
    author = action.author or "someone"
    return {
        "comment": f"Comment on {author}: {post}",
        "reply": f"Reply to {author}: {one_line(entry.thread[-1].text, 50) if entry.thread else ''}",
        "post": f"Post in {action.community}: {action.title}",
        "upvote": f"Upvote {author}: {post}",
    }.get(action.kind, f"{action.kind.capitalize()} {author}")


def reworded(entry: Entry, text: str, screen: Screen, title: str | None = None) -> Entry:
    """A person's wording loses only the white space around it. It is held to the rules of form, and not of meaning."""
    action = replace(entry.action, text=text.replace("\r\n", "\n").strip())
    if not entry.is_text or (title is not None and action.kind != "post"):
        raise UsageError(f"{entry.id} has no {'title' if entry.is_text else 'text'} to edit.", _UNCHANGED)
    if title is not None:
        if len(title.strip().splitlines()) != 1:
            raise UsageError("A post needs a title of one line.", _UNCHANGED)
        action = replace(action, title=title.strip())
    if code := _CONTROL.search(action.title + action.text):
        raise UsageError(f"That text cannot be sent: it holds the control code U+{ord(code[0]):04X}.", _UNCHANGED)
    edited = entry.model_copy(update={"action": action, "edited": True})
    if objection := screen.objection(edited):
        parts = (part for line in (action.title, *action.text.splitlines()) for part in split_sentences(line))
        at_fault = "" if objection == "secret" else next((p for p in parts if screen.flaw(p) == objection), "")
        where = f', in "{one_line(at_fault, 200)}"' if at_fault else ""
        raise UsageError(f"That text cannot be sent ({objection}): {in_words(objection)}{where}.", _UNCHANGED)
    return edited.model_copy(update={"doubts": doubts(edited)})


class Drafts:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._outbox = Outbox(workspace)

    def waiting(self) -> list[Entry]:
        self._outbox.expire()
        return self._outbox.in_state("waiting")

    def queued(self) -> list[Entry]:
        return self._outbox.in_state("ready")

    def approve(self, entry_id: str, source: str) -> Entry:
        """The next session sends it. One that a session cleared by itself then passes every level of autonomy."""
        entry = self._outbox.find(entry_id)
        states: tuple[State, ...] = ("waiting",) if entry and entry.approved_at else ("waiting", "ready")
        return self._decide(
            entry_id, "approved", source, states, state="ready", approved_at=self._workspace.clock.now()
        )

    def reopen(self, entry_id: str, source: str) -> Entry:
        """Take a queued draft back into the inbox, where it can be edited."""
        if (entry := self._outbox.find(entry_id)) and entry.state == "waiting":
            raise UsageError(f"{entry_id} is not queued: it waits in the inbox.", "Nothing was changed.")
        changes = {"state": "waiting", "approved_at": None, "reopened_at": self._workspace.clock.now()}
        return self._decide(entry_id, "reopened", source, ("ready",), **changes)

    def reject(self, entry_id: str, source: str, reason: str = "") -> Entry:
        """Also takes back a draft that is cleared but not yet sent."""
        return self._decide(entry_id, "rejected", source, ("waiting", "ready"), state="rejected", reason=reason)

    def edit(self, entry: Entry, text: str, screen: Screen, source: str = "prompt", title: str | None = None) -> Entry:
        """`title` is for an own post."""
        edited = reworded(entry, text, screen, title)
        action = edited.action
        with self._workspace.db.transaction():
            entry = self._undecided(entry.id)
            wording = {"edited_to": action.text} | ({"title_to": action.title} if action.title else {})
            self._workspace.audit.record("edited", source, **OwnText.of(entry).for_audit, **wording)
            return self._outbox.update(entry, action=action, edited=True, doubts=edited.doubts)

    def approve_as(
        self, entry_id: str, source: str, screen: Screen, text: str | None = None, title: str | None = None
    ) -> Entry:
        """Approve it in a person's wording. A refused approval leaves no edit behind."""
        self._outbox.expire()
        with self._workspace.db.transaction():
            entry = self._undecided(entry_id)
            text = entry.action.text if text is None else text
            if text != entry.action.text or title not in (None, entry.action.title):
                self.edit(entry, text, screen, source, title)
            return self.approve(entry_id, source)

    def review(self, entry: Entry, reviewer: Reviewer, screen: Screen) -> Entry:
        """Ask until there is a decision. An edited draft is shown again."""
        while True:
            decision = reviewer(entry)
            try:
                if decision.choice == "send":
                    return self.approve(entry.id, "prompt")
                if decision.choice == "reject":
                    return self.reject(entry.id, "prompt", decision.text)
                if decision.choice == "later":
                    return entry
                entry = self.edit(entry, decision.text, screen)
            except UsageError as error:
                self._workspace.say(str(error))
                entry = self._outbox.find(entry.id) or entry
                if entry.state != "waiting":
                    return entry

    def _undecided(self, entry_id: str, states: tuple[State, ...] = ("waiting",)) -> Entry:
        entry = self._outbox.find(entry_id)
        if entry is None or entry.state not in states:
            raise not_waiting(entry_id, entry.state if entry else None)
        return entry

    def _decide(self, entry_id: str, decision: str, source: str, states: tuple[State, ...], **changes: object) -> Entry:
        self._outbox.expire()
        with self._workspace.db.transaction():
            entry = self._outbox.update(self._undecided(entry_id, states), **changes)
            details = {"draft": entry.id, "hash": digest(entry.action.text), "reason": entry.reason}
            if decision == "rejected":
                details |= OwnText.of(entry).for_audit
            self._workspace.audit.record(decision, source, **details)
        return entry
