"""A person's decisions on drafts, at the prompt or from the inbox."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.text import inert, one_line
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.checks import Screen, doubts, in_words
from contemplative_agent.social.feedback import OwnText
from contemplative_agent.social.outbox import Entry, Outbox, State
from contemplative_agent.values.gate import not_waiting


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

    def edit(self, entry: Entry, text: str, screen: Screen, source: str = "prompt") -> Entry:
        """A person's wording is held to the rules of form, and is not judged for meaning."""
        action = replace(entry.action, text=inert(text).strip())
        edited = entry.model_copy(update={"action": action, "edited": True})
        if objection := screen.objection(edited):
            cause = f"That text cannot be sent ({objection}): {in_words(objection)}."
            raise UsageError(cause, "The draft is unchanged.")
        with self._workspace.db.transaction():
            entry = self._undecided(entry.id)
            self._workspace.audit.record("edited", source, **OwnText.of(entry).for_audit, edited_to=action.text)
            return self._outbox.update(entry, action=action, edited=True, doubts=doubts(edited))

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
