"""The one rule for saving without a person: the user plainly said it, and nothing contradicts it."""

from collections.abc import Callable, Sequence

from contemplative_agent.home.clock import DAY
from contemplative_agent.home.text import one_line
from self_agent.memory.index import Index
from self_agent.memory.review import WHY, Queue
from self_agent.memory.statements import Statement, contradicts, holds_secret, subjects, zone_for
from self_agent.memory.store import MAX_CHARS, Memory, Store, key_of
from self_agent.memory.vectors import Meanings

Judge = Callable[[str, str], bool]
"""Whether, in a model's view, a new statement contradicts an old one."""

SECRET = "Not saved: it looks like a secret. `self-agent memory add` saves it if you really want that."
_JUDGED = 2
_ABOUT_THE_USER = "user users prefers likes wants says said"


def said_in(text: str, said: Sequence[Statement]) -> Statement | None:
    """The user's sentence that `text` repeats or rewords without adding to it. The latest one wins."""
    wanted = subjects(text) - subjects(_ABOUT_THE_USER)
    for statement in reversed(said):
        shared = wanted & (own := subjects(statement.text))
        if shared and len(shared) >= 0.75 * len(wanted) and len(shared) >= 0.3 * len(own):
            return statement
    return None


class Intake:
    """Its methods return a notice for the user, which is empty when there is nothing new."""

    def __init__(self, store: Store, index: Index, meanings: Meanings, queue: Queue) -> None:
        self._store, self._index, self._meanings, self._queue = store, index, meanings, queue

    def known(self, text: str) -> list[Memory]:
        return self._store.visible("key = ? AND ended_at IS NULL", key_of(text))

    def nearby(self, text: str) -> list[Memory]:
        """Those on the same subject, best first."""
        vector = self._meanings.query(text) if self._meanings.catch_up(32) else None
        return [hit.memory for hit in self._index.rank(text, vector, 12) if hit.related]

    def conflicts(self, text: str, judge: Judge | None = None) -> list[Memory]:
        near = self.nearby(text)
        core = self._store.visible("zone = 'core' AND ended_at IS NULL ORDER BY number DESC LIMIT 50")
        others = [memory for memory in dict.fromkeys(near + core) if key_of(memory.text) != key_of(text)]
        found = [memory for memory in others if contradicts(text, memory.text)]
        return found or [memory for memory in near[:_JUDGED] if judge and memory in others and judge(text, memory.text)]

    def stated(self, statement: Statement, source: str, zone: str = "", judge: Judge | None = None) -> str:
        """A plain statement, saved in the user's own words. A correction supersedes what it corrects."""
        text = statement.text
        if holds_secret(text):
            return SECRET
        if len(text) > MAX_CHARS:
            return f"Not saved: a memory holds at most {MAX_CHARS:,} characters."
        if self.known(text) or not subjects(text):
            return ""
        zone, fresh = self._store.zone(zone or zone_for(text)), source == "heard"
        if not fresh and self._queue.state_of(text) in ("waiting", "rejected"):
            return ""
        if not fresh and (ended := self._store.visible("key = ? ORDER BY ended_at DESC", key_of(text))):
            # Reflection reads old turns again, and they must not bring back what a later turn corrected.
            recent = self._store.clock.now() - (ended[0].ended_at or 0) < DAY
            return "" if recent else self._wait(text, zone, "user", "dropped", self.conflicts(text))
        old = self.conflicts(text, judge)
        if old and not (statement.corrects and all(self._same_scope(zone, memory) for memory in old)):
            return self._wait(text, zone, "user", "conflict", old)
        with self._store.db.transaction():
            old = [memory for memory in self._store.named(m.id for m in old) if memory.ended_at is None]
            saved = self._store.add(text, old[0].zone if old else zone, "user", source, [m.id for m in old])
            self._queue.withdraw(text)
        replaced = "".join(f" It replaces: {one_line(memory.text, 200)}" for memory in old)
        return f"Remembered ({saved.zone}): {one_line(text, 200).rstrip('.')}.{replaced}"

    def inferred(self, text: str, zone: str, origin: str) -> str:
        """What the model or a tool put into words."""
        if holds_secret(text):
            return SECRET
        if self._store.visible("key = ?", key_of(text)) or not (about := subjects(text) - subjects(_ABOUT_THE_USER)):
            return ""
        old = self.conflicts(text)
        if not old and any(about <= subjects(memory.text) for memory in self.nearby(text)):
            return ""
        return self._wait(text, zone, origin, origin, old)

    def _same_scope(self, zone: str, old: Memory) -> bool:
        """What holds in one project does not overrule what holds everywhere."""
        return not zone.startswith("project:") or old.zone == zone

    def _wait(self, text: str, zone: str, origin: str, why: str, old: Sequence[Memory]) -> str:
        if not (item := self._queue.add(text, zone, origin, why, [memory.id for memory in old])):
            return ""
        return f"Waiting for your review as {item}, since {WHY[why]}: {one_line(text, 200)}"
