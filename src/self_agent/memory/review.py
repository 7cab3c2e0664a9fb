"""The review queue: memories and skills that wait for a person."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.text import one_line
from contemplative_agent.home.workspace import new_id
from contemplative_agent.values.gate import Gate
from self_agent.memory.store import VISIBLE, Store, checked, key_of

WHY = {
    "tool": "it may come from a tool's output",
    "model": "you did not say it in these words",
    "user": "you did not say it as a plain fact",
    "conflict": "it may contradict what is known",
    "dropped": "you dropped it before",
    "skill": "a skill always needs your approval",
}


@dataclass(frozen=True)
class Item:
    id: str
    kind: str
    zone: str
    text: str
    origin: str
    why: str
    replaces: dict[str, str]
    """The memories, by id, that approving it would supersede."""


class Queue:
    def __init__(self, store: Store, gate: Gate) -> None:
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

    def waiting(self) -> list[Item]:
        query = f"SELECT * FROM candidates WHERE state = 'waiting' AND {VISIBLE} ORDER BY rowid"
        items = []
        for row in self._db.rows(query, self._store.project_zone):
            chains = map(self._store.history, json.loads(row["replaces"]))  # it may have been superseded since
            old = {memory.id: memory.text for chain in chains for memory in chain if memory.ended_at is None}
            items.append(Item(row["id"], "memory", row["zone"], row["text"], row["origin"], row["why"], old))
        for proposal in self._gate.waiting():
            origin = proposal.evidence["origin"]
            items.append(Item(proposal.id, "skill", "", proposal.text, origin, WHY["skill"], {}))
        return items

    def get(self, item_id: str) -> Item:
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

    def _close(self, item: Item, state: str, source: str) -> None:
        with self._db.transaction():
            self._db.run("UPDATE candidates SET state = ? WHERE id = ?", state, item.id)
            self._store.audit.record(state, source, cause=item.id)
