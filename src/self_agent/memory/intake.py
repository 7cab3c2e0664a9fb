"""The one rule for saving without a person: the user plainly said it, and nothing contradicts it."""

from collections.abc import Callable, Sequence

from contemplative_agent.home.clock import DAY
from contemplative_agent.home.text import one_line, words
from self_agent.memory.index import Hit, Index
from self_agent.memory.review import WHY, Queue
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
from self_agent.memory.store import MAX_CHARS, Memory, Store, key_of

Judge = Callable[[str, str], bool]
"""Whether, in a model's view, a new statement contradicts an old one."""

SECRET = "Not saved: it looks like a secret. `self-agent memory add` saves it if you really want that."
_JUDGED = 2
_ALIKE = 0.3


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


class Intake:
    """Its methods return a notice for the user, which is empty when there is nothing new."""

    def __init__(self, store: Store, index: Index, queue: Queue) -> None:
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
            kin = [memory for memory in others if parallel(text, memory.text)]
            alike = [m for m in kin if (near.get(m) or 0) >= _ALIKE or _mostly(about, m.text)]
            # With nothing else to go by, it means what was said last, unless the embedder sees no likeness at all.
            last = [m for m in kin if (m == newest[0] or len(kin) == 1) and near.get(m) != 0]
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
        return (alike or swapped(said.text, old.text) or (firm and same_start)) if said.retracts else alike and firm

    def _wait(self, text: str, zone: str, origin: str, why: str, old: Sequence[Memory]) -> str:
        if not (item := self._queue.add(text, zone, origin, why, [memory.id for memory in old])):
            return ""
        return f"Waiting for your review as {item}, since {WHY[why]}: {one_line(text, 200)}"
