"""The queue in which memories, doubts about memories and skills wait for a person."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.text import one_line
from contemplative_agent.home.workspace import new_id
from contemplative_agent.values.gate import Gate
from self_agent.memory.store import MAX_CHARS, VISIBLE, Memory, MemoryStore, checked, key_of

_FORGET = "forget"
WHY = {
    "tool": "it may come from a tool's output",
    "model": "you did not say it in these words",
    "user": "it may be only for now",
    "pasted": "it may be someone else's words",
    "forget": "you may have meant another",
    "conflict": "it may contradict what is known",
    "skill": "a skill always needs your approval",
}


@dataclass(frozen=True)
class ReviewItem:
    id: str
    kind: str
    """A `memory` or `skill` to take on, or a memory to `forget`."""
    zone: str
    text: str
    origin: str
    why: str
    replaces: dict[str, str]
    """The memories, by id, that approving it would supersede or retire."""
    instruction: bool = False


class ReviewQueue:
    def __init__(self, store: MemoryStore, gate: Gate) -> None:
        self._store, self._db, self._gate = store, store.db, gate

    def add(
        self, text: str, zone: str, origin: str, why: str, replaces: Sequence[str] = (), *, instruction: bool = False
    ) -> str | None:
        """The id; None if it waits already or was turned down."""
        text, zone, item_id = checked(text), self._store.zone(zone), new_id("q")
        with self._db.transaction():
            if self.state_of(text) in ("waiting", "rejected"):
                return None
            row = (item_id, key_of(text), zone, text, origin, WHY[why], json.dumps(list(replaces)), instruction)
            self._db.run("INSERT INTO candidates VALUES (?, ?, 'waiting', ?, ?, ?, ?, ?, ?)", *row)
            self._store.audit.record("queued", why, cause=item_id, zone=zone, origin=origin, text=digest(text))
        return item_id

    def ask_to_forget(self, memory: Memory, why: str) -> str | None:
        """Each request is a new one, so an earlier refusal does not hold."""
        if self.state_of(text := f"Forget: {memory.text}"[:MAX_CHARS]) == "rejected":
            self.withdraw(text)
        return self.add(text, memory.zone, _FORGET, why, [memory.id])

    def state_of(self, text: str) -> str | None:
        latest = f"SELECT state FROM candidates WHERE key = ? AND {VISIBLE} ORDER BY rowid DESC"
        state: str | None = self._db.value(latest, key_of(text), self._store.project_zone)
        return state

    def withdraw(self, text: str) -> None:
        """The same text was saved by another way."""
        update = f"UPDATE candidates SET state = 'withdrawn' WHERE state != 'approved' AND key = ? AND {VISIBLE}"
        self._db.run(update, key_of(text), self._store.project_zone)

    def waiting(self) -> list[ReviewItem]:
        query = f"SELECT * FROM candidates WHERE state = 'waiting' AND {VISIBLE} ORDER BY rowid"
        items = []
        for row in self._db.rows(query, self._store.project_zone):
            chains = map(self._store.history, json.loads(row["replaces"]))  # it may have been superseded since
            old = {memory.id: memory.text for chain in chains for memory in chain if memory.ended_at is None}
            kind = _FORGET if row["origin"] == _FORGET else "memory"
            saved = {memory.id for memory in self._store.holding(row["text"])}
            old = {memory_id: text for memory_id, text in old.items() if memory_id not in saved}
            if kind == _FORGET:  # only the memory that was asked about, and not what has replaced it since
                old = {memory_id: text for memory_id, text in old.items() if memory_id in row["replaces"]}
            if old or not (saved or kind == _FORGET):  # else it has been settled by another way
                about = row["zone"], row["text"], row["origin"], row["why"]
                items.append(ReviewItem(row["id"], kind, *about, old, bool(row["instruction"])))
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
            if item.kind == _FORGET:
                [memory_id] = item.replaces
                return memory_id if keep_both else self._store.retire(memory_id, source).id
            old = [] if keep_both else [*item.replaces]
            zone = next((memory.zone for memory in self._store.holding(item.text)), item.zone)
            return self._store.add(item.text, zone, item.origin, source, old, instruction=item.instruction).id

    def reject(self, item_id: str, source: str) -> None:
        if (item := self.get(item_id)).kind == "skill":
            self._gate.reject(item.id, source)
            return
        with self._db.transaction():
            self._close(item, "rejected", source)
            for memory in self._store.holding(item.text):  # kept beside what it may contradict, until now
                self._store.retire(memory.id, source)

    def _close(self, item: ReviewItem, state: str, source: str) -> None:
        with self._db.transaction():
            self._db.run("UPDATE candidates SET state = ? WHERE id = ?", state, item.id)
            self._store.audit.record(state, source, cause=item.id)
