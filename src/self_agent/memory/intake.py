"""What is saved at once, and the queue in which all else waits for a person.

The one rule for saving without review: the user plainly said it, and nothing contradicts it.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from contemplative_agent.home.clock import DAY
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.text import one_line, words
from contemplative_agent.home.workspace import new_id
from contemplative_agent.values.gate import Gate
from self_agent.memory.index import Hit, MemoryIndex
from self_agent.memory.statements import (
    Cue,
    Statement,
    contradicts,
    exclusive,
    holds_secret,
    other_occasion,
    parallel,
    subjects,
    swapped,
    zone_for,
)
from self_agent.memory.store import MAX_CHARS, VISIBLE, Memory, MemoryStore, checked, key_of

Judge = Callable[[str, str], bool]
"""Whether, in a model's view, a new statement contradicts an old one."""
SECRET = "Not saved: it looks like a secret. `self-agent memory add` saves it if you really want that."
_JUDGED = 2
_ALIKE = 0.3
WHY = {
    "tool": "it may come from a tool's output",
    "model": "you did not say it in these words",
    "user": "you did not say it as a plain fact",
    "conflict": "it may contradict what is known",
    "dropped": "you dropped it before",
    "skill": "a skill always needs your approval",
}


@dataclass(frozen=True)
class ReviewItem:
    id: str
    kind: str
    zone: str
    text: str
    origin: str
    why: str
    replaces: dict[str, str]
    """The memories, by id, that approving it would supersede."""


class ReviewQueue:
    def __init__(self, store: MemoryStore, gate: Gate) -> None:
        self._store, self._db, self._gate = store, store.db, gate

    def add(self, text: str, zone: str, origin: str, why: str, replaces: Sequence[str] = ()) -> str | None:
        """The id; None if it waits already or was turned down."""
        text, zone, item_id = checked(text), self._store.zone(zone), new_id("q")
        with self._db.transaction():
            if self.state_of(text) in ("waiting", "rejected"):
                return None
            row = (item_id, key_of(text), zone, text, origin, WHY[why], json.dumps(list(replaces)))
            self._db.run("INSERT INTO candidates VALUES (?, ?, 'waiting', ?, ?, ?, ?, ?)", *row)
            self._store.audit.record("queued", why, cause=item_id, zone=zone, origin=origin, text=digest(text))
        return item_id

    def state_of(self, text: str) -> str | None:
        latest = f"SELECT state FROM candidates WHERE key = ? AND {VISIBLE} ORDER BY rowid DESC"
        state: str | None = self._db.value(latest, key_of(text), self._store.project_zone)
        return state

    def withdraw(self, text: str) -> None:
        """The same text was saved by another way."""
        update = f"UPDATE candidates SET state = 'withdrawn' WHERE state = 'waiting' AND key = ? AND {VISIBLE}"
        self._db.run(update, key_of(text), self._store.project_zone)

    def waiting(self) -> list[ReviewItem]:
        query = f"SELECT * FROM candidates WHERE state = 'waiting' AND {VISIBLE} ORDER BY rowid"
        items = []
        for row in self._db.rows(query, self._store.project_zone):
            chains = map(self._store.history, json.loads(row["replaces"]))  # it may have been superseded since
            old = {memory.id: memory.text for chain in chains for memory in chain if memory.ended_at is None}
            items.append(ReviewItem(row["id"], "memory", row["zone"], row["text"], row["origin"], row["why"], old))
        for proposal in self._gate.waiting():
            origin = proposal.evidence["origin"]
            items.append(ReviewItem(proposal.id, "skill", "", proposal.text, origin, WHY["skill"], {}))
        return items

    def get(self, item_id: str) -> ReviewItem:
        if found := [item for item in self.waiting() if item.id == item_id.strip().lower()]:
            return found[0]
        raise UsageError(f"Nothing called {one_line(item_id)} waits here.", "`self-agent review` lists what does.")

    def approve(self, item_id: str, source: str, *, keep_both: bool = False) -> str:
        """Returns the id of the memory, or of the change to the skills."""
        if (item := self.get(item_id)).kind == "skill":
            return self._gate.approve(item.id, source)
        with self._db.transaction():
            self._close(self.get(item_id), "approved", source)
            return self._store.add(item.text, item.zone, item.origin, source, [] if keep_both else [*item.replaces]).id

    def reject(self, item_id: str, source: str) -> None:
        if (item := self.get(item_id)).kind == "skill":
            self._gate.reject(item.id, source)
        else:
            self._close(item, "rejected", source)

    def _close(self, item: ReviewItem, state: str, source: str) -> None:
        with self._db.transaction():
            self._db.run("UPDATE candidates SET state = ? WHERE id = ?", state, item.id)
            self._store.audit.record(state, source, cause=item.id)


class Intake:
    """Its methods return a notice for the user, which is empty when there is nothing new."""

    def __init__(self, store: MemoryStore, index: MemoryIndex, queue: ReviewQueue) -> None:
        self._store, self._index, self._queue = store, index, queue

    def known(self, text: str) -> list[Memory]:
        return [memory for memory in self._store.with_text(text) if memory.ended_at is None]

    def nearby(self, text: str) -> list[Hit]:
        """Other memories on the same subject, best first."""
        return [hit for hit in self._index.rank(text, 12) if key_of(hit.memory.text) != key_of(text)]

    def conflicts(self, text: str, cue: Cue = "", judge: Judge | None = None) -> list[Memory]:
        """By the words first. Failing that, the memory that a correction most likely means; and last, by the model."""
        near, about = {hit.memory: hit.closeness for hit in self.nearby(text)}, subjects(text)
        newest = self._store.newest_besides(text, 20)
        others = list(dict.fromkeys([*near, *newest]))
        if found := [memory for memory in others if contradicts(text, memory.text)]:
            return found
        if cue:
            parallels = [memory for memory in others if parallel(text, memory.text)]
            alike = [m for m in parallels if (near.get(m) or 0) >= _ALIKE or _mostly(about, m.text)]
            # With nothing else to go by, it means what was said last, unless the embedder sees no likeness at all.
            last = [m for m in parallels if (m == newest[0] or len(parallels) == 1) and near.get(m) != 0]
            last = [m for m in last if swapped(text, m.text) or (cue == "firm" and m == newest[0])]
            if alike or last:
                return (alike or last)[:1]
        doubtful = [m for m, closeness in near.items() if (closeness or 0) >= _ALIKE or about & subjects(m.text)]
        return [memory for memory in doubtful[:_JUDGED] if judge and judge(text, memory.text)][:1]

    def stated(self, statement: Statement, source: str, zone: str = "", judge: Judge | None = None) -> str:
        """A plain statement, saved in the user's own words. A correction supersedes what it corrects."""
        text = statement.text
        if holds_secret(text):
            return SECRET
        if len(text) > MAX_CHARS:
            return f"Not saved: a memory holds at most {MAX_CHARS:,} characters."
        if not subjects(text):
            return f'Not saved: "{one_line(text)}" does not say what it is about.' if source == "heard" else ""
        if self.known(text):
            return ""
        zone, fresh = self._store.zone(zone or zone_for(text)), source == "heard"
        if not fresh and self._queue.state_of(text) in ("waiting", "rejected"):
            return ""
        if not fresh and (ended := self._store.with_text(text)):
            # Reflection reads old turns again, and they must not bring back what a later turn corrected.
            recent = self._store.clock.now() - (ended[0].ended_at or 0) < DAY
            return "" if recent else self._wait(text, zone, "user", "dropped", self.conflicts(text))
        old = self.conflicts(text, statement.corrects, judge)
        if any(memory.text in statement.later for memory in old):
            return ""
        if not all(self._surely_corrects(statement, zone, memory) for memory in old):
            return self._wait(text, zone, "user", "conflict", old)
        with self._store.db.transaction():
            old = [memory for memory in self._store.named(m.id for m in old) if memory.ended_at is None]
            saved = self._store.add(text, old[0].zone if old else zone, "user", source, [m.id for m in old])
            self._queue.withdraw(text)
        self._index.catch_up()
        replaced = "".join(f" (in place of: {one_line(memory.text, 200)})" for memory in old)
        return f"Remembered in {saved.zone}: {one_line(text, 200)}{replaced}"

    def inferred(self, text: str, zone: str, origin: str) -> str:
        """What the model or a tool put into words, or the user did not say plainly."""
        if holds_secret(text):
            return SECRET
        if self._store.with_text(text) or not (about := subjects(text)):
            return ""
        old = self.conflicts(text)
        if not old and any(about <= subjects(hit.memory.text) for hit in self.nearby(text)):
            return ""
        return self._wait(text, zone, origin, origin, old)

    def _surely_corrects(self, said: Statement, zone: str, old: Memory) -> bool:
        """A guess supersedes nothing. Nor does what holds in one project overrule what holds everywhere."""
        if not said.corrects or (zone.startswith("project:") and old.zone != zone):
            return False
        if contradicts(said.text, old.text):
            return contradicts(said.text, old.text, surely=True)
        if not parallel(said.text, old.text):
            return said.retracts  # only the model sees a conflict
        if other_occasion(said.text, old.text):
            return False
        if exclusive(said.text, old.text) or _mostly(subjects(said.text), old.text):
            return True
        alike = any(hit.memory.id == old.id and (hit.closeness or 0) >= _ALIKE for hit in self.nearby(said.text))
        firm, same_start = said.corrects == "firm", words(said.text)[:2] == words(old.text)[:2]
        if said.retracts:
            return alike or swapped(said.text, old.text) or (firm and same_start)
        return alike and firm

    def _wait(self, text: str, zone: str, origin: str, why: str, old: Sequence[Memory]) -> str:
        if not (item := self._queue.add(text, zone, origin, why, [memory.id for memory in old])):
            return ""
        return f"Waiting for your review as {item}, since {WHY[why]}: {one_line(text, 200)}"


def said_in(text: str, said: Sequence[Statement]) -> Statement | None:
    """The user's sentence that `text` repeats or rewords without adding to it. The latest one wins."""
    wanted = subjects(text)
    for statement in reversed(said):
        shared = wanted & (own := subjects(statement.text))
        if shared and len(shared) >= 0.75 * len(wanted) and len(shared) >= 0.3 * len(own):
            return statement
    return None


def _mostly(about: set[str], text: str) -> bool:
    return 2 * len(about & (own := subjects(text))) >= max(len(about), len(own))
