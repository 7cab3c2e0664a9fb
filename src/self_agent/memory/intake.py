"""Saving, replacing and retiring memories, each with its one line of notice, and the commands that need no model."""

from collections.abc import Sequence

from contemplative_agent.home.text import one_line
from self_agent.memory.index import MemoryIndex
from self_agent.memory.review import WHY, ReviewQueue
from self_agent.memory.statements import Statement, holds_secret, subjects
from self_agent.memory.store import MAX_CHARS, SUMMARY, Memory, MemoryStore, key_of

SECRET = "Not saved: it looks like a secret. `self-agent memory add` saves it if you really want that."
_NEAREST, _COMPARED = 5, 8


class Intake:
    """Its methods return a notice for the user, which is empty when there is nothing new."""

    def __init__(self, store: MemoryStore, index: MemoryIndex, queue: ReviewQueue) -> None:
        self.store, self.queue, self._index = store, queue, index

    def heard(self, said: Statement) -> str:
        if holds_secret(said.text) and said.command != "forget":
            return SECRET if said.command else ""
        self.store.db.run("INSERT OR REPLACE INTO heard VALUES (?, ?, 0)", _key(said), self.store.clock.now())
        if said.command == "remember":
            return self._remember(said)
        return self._forget(said) if said.command else ""

    def heard_at(self, text: str) -> float | None:
        """When the user last said it. Reflection comes later, and must not overrule what has happened since."""
        at: float | None = self.store.db.value("SELECT at FROM heard WHERE key = ?", key_of(text))
        return at

    def is_read(self, said: Statement) -> bool:
        return bool(self.store.db.value("SELECT read FROM heard WHERE key = ?", _key(said)))

    def mark_read(self, said: Statement) -> None:
        self.store.db.run("INSERT INTO heard VALUES (?, 0, 1) ON CONFLICT DO UPDATE SET read = 1", _key(said))

    def _remember(self, said: Statement) -> str:
        """It is taken for an instruction, until a trusted model reads it as a fact."""
        if len(said.text) > MAX_CHARS:
            return f"Not saved: a memory holds at most {MAX_CHARS:,} characters."
        zone = "project" if said.names_project else "core"
        if said.introduced:
            return self.wait(said.text, zone, "user", "pasted", instruction=True)
        if known := self.store.holding(said.text):
            self.store.set_instruction(known[0].id, True)
            return f"Already remembered: {one_line(said.text, 200)}"
        return self.keep(said.text, zone, "heard", instruction=True)

    def _forget(self, said: Statement) -> str:
        found, sure = named_by(said, self.store.holding(said.text) or self.nearby(said.text))
        if sure:
            self.mark_read(said)
            return self.retire(found[0], "heard")
        return "\n".join(filter(None, map(self.ask_to_forget, found[:3])))

    def nearby(self, text: str) -> list[Memory]:
        """The memories that a sentence may bear on: the best matches, then the newest."""
        ranked = [hit.memory for hit in self._index.rank(text, 8 * _NEAREST) if hit.related]
        ranked = [m for m in ranked if m.origin != SUMMARY and key_of(m.text) != key_of(text)]
        return list(dict.fromkeys(ranked[:_NEAREST] + self.store.newest_besides(text, _COMPARED)))[:_COMPARED]

    def keep(self, text: str, zone: str, source: str, old: Sequence[Memory] = (), *, instruction: bool) -> str:
        with self.store.db.transaction():
            old = [memory for memory in self.store.named(m.id for m in old) if memory.ended_at is None]
            saved = self.store.add(text, zone, "user", source, [m.id for m in old], instruction=instruction)
            self.queue.withdraw(text)
        self._index.catch_up()
        replaced = "".join(f" (in place of: {one_line(memory.text, 200)})" for memory in old)
        return f"Remembered in {saved.zone}: {one_line(text, 200)}{replaced}{_undo(saved)}"

    def move(self, memory: Memory, zone: str) -> str:
        [moved] = self.store.move([memory], zone, "reflection")
        return "" if moved.zone == memory.zone else f"Moved to {moved.zone}: {one_line(memory.text, 200)}{_undo(moved)}"

    def retire(self, memory: Memory, source: str) -> str:
        self.store.retire(memory.id, source)
        return f"Forgotten: {one_line(memory.text, 200)}{_undo(memory)}"

    def ask_to_forget(self, memory: Memory, why: str = "forget") -> str:
        item = self.queue.ask_to_forget(memory, why)
        question = f"Forget this? It stands until you review {item}, since {WHY[why]}"
        return f"{question}: {one_line(memory.text, 200)}" if item else ""

    def wait(
        self, text: str, zone: str, origin: str, why: str, old: Sequence[Memory] = (), *, instruction: bool = False
    ) -> str:
        if not (item := self.queue.add(text, zone, origin, why, [m.id for m in old], instruction=instruction)):
            return ""
        beside = "".join(f" (beside: {one_line(memory.text, 200)})" for memory in old)
        return f"Waiting for your review as {item}, since {WHY[why]}: {one_line(text, 200)}{beside}"

    def inferred(self, text: str, zone: str, origin: str) -> str:
        """What the model wants saved, or found in a tool's output."""
        if holds_secret(text):
            return SECRET
        if self.store.with_text(text) or not (about := subjects(text)):
            return ""
        if any(about <= subjects(memory.text) for memory in self.nearby(text)):
            return ""
        return self.wait(text, zone, origin, origin)


def named_by(request: Statement, memories: Sequence[Memory]) -> tuple[list[Memory], bool]:
    """Those that have all the words of a "forget", and whether that settles it. "Forget the tests" has too few of
    "Always run the tests before a commit"."""
    wanted = subjects(request.text)
    found = [memory for memory in memories if wanted and wanted <= subjects(memory.text)]
    return found, len(found) == 1 and not request.introduced and 2 * len(wanted) >= len(subjects(found[0].text))


def said_in(text: str, said: Sequence[Statement]) -> Statement | None:
    """The user's sentence that `text` repeats or rewords without adding to it. The latest one wins."""
    wanted = subjects(text) - subjects("user")
    for statement in reversed(said):
        shared = wanted & (own := subjects(statement.text))
        if shared and len(shared) >= 0.75 * len(wanted) and len(shared) >= 0.3 * len(own):
            return statement
    return None


def _key(said: Statement) -> str:
    return key_of(said.sentence if said.command == "forget" else said.text)


def _undo(memory: Memory) -> str:
    return f" [memory undo {memory.id}]"
