"""The assistant's memories, in `memory.db`. A memory is superseded or retired, never rewritten or removed."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace

from contemplative_agent.home.clock import Clock
from contemplative_agent.home.database import Database
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.logs import AuditLog
from contemplative_agent.home.text import inert, one_line, words
from contemplative_agent.home.workspace import new_id
from contemplative_agent.memory.search import TOKENIZER, terms
from contemplative_agent.memory.vectors import TextTable

MAX_CHARS = 4000
HALF_LIFE_DAYS = {"core": float("inf"), "work": 90.0, "project": 120.0, "episode": 14.0, "general": 180.0}

# Every change to a row raises its `revision` above all others, so an open index reads only what has changed.
MIGRATIONS = (
    f"""
CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE memories (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, zone TEXT NOT NULL, text TEXT NOT NULL, key TEXT NOT NULL,
    length INTEGER NOT NULL, origin TEXT NOT NULL, created_at REAL NOT NULL, referenced_at REAL NOT NULL,
    loaded INTEGER NOT NULL DEFAULT 0, referenced INTEGER NOT NULL DEFAULT 0, ended_at REAL,
    superseded_by TEXT REFERENCES memories (id), revision INTEGER NOT NULL
);
CREATE INDEX memories_by_zone ON memories (zone);
CREATE INDEX memories_by_key ON memories (key);
CREATE INDEX memories_by_revision ON memories (revision);
CREATE INDEX memories_by_successor ON memories (superseded_by) WHERE superseded_by IS NOT NULL;
CREATE VIRTUAL TABLE memory_terms USING fts5 (terms, content='', {TOKENIZER});
CREATE VIRTUAL TABLE memory_stems USING fts5vocab (memory_terms, instance);
CREATE TABLE vectors (
    serial INTEGER PRIMARY KEY AUTOINCREMENT, number INTEGER NOT NULL UNIQUE REFERENCES memories (number),
    embedder TEXT NOT NULL, vector BLOB NOT NULL
);
CREATE TABLE candidates (
    id TEXT PRIMARY KEY, key TEXT NOT NULL, state TEXT NOT NULL, zone TEXT NOT NULL, text TEXT NOT NULL,
    origin TEXT NOT NULL, why TEXT NOT NULL, replaces TEXT NOT NULL
);
CREATE TABLE skill_use (name TEXT PRIMARY KEY, loaded INTEGER NOT NULL, referenced INTEGER NOT NULL)
""",
    """
ALTER TABLE memories ADD COLUMN instruction INTEGER NOT NULL DEFAULT 0;
ALTER TABLE candidates ADD COLUMN instruction INTEGER NOT NULL DEFAULT 0;
CREATE INDEX memories_that_instruct ON memories (number) WHERE instruction;
CREATE TABLE projects (name TEXT PRIMARY KEY, folder TEXT NOT NULL UNIQUE);
CREATE TABLE heard (key TEXT PRIMARY KEY, at REAL NOT NULL, read INTEGER NOT NULL);
CREATE TABLE summaries (
    conversation TEXT PRIMARY KEY, project TEXT NOT NULL, memory TEXT NOT NULL, messages INTEGER NOT NULL
);
CREATE TABLE undo (
    change INTEGER NOT NULL, project TEXT NOT NULL, memory TEXT NOT NULL, zone TEXT NOT NULL, ended_at REAL,
    superseded_by TEXT, PRIMARY KEY (change, memory)
)
""",
)
SUMMARY = "summary"
"""The origin of the memory that a conversation leaves."""
VISIBLE = "(zone NOT LIKE 'project:%' OR zone = ?)"
MEMORIES = TextTable("memories", "SELECT number FROM memories WHERE ended_at IS NULL")
_HALF_LIFE = " ".join(f"WHEN zone LIKE '{zone}%' THEN {min(days, 1e99)}" for zone, days in HALF_LIFE_DAYS.items())
RANKING_FIGURES = (
    f"ended_at IS NULL AND {VISIBLE}",
    *("length", "created_at", "referenced_at", "loaded", "referenced"),
    "instr(text, '?') OR instr(text, '？')",
    f"CASE {_HALF_LIFE} END",
)
_TOLD = f"ended_at IS NULL AND origin != '{SUMMARY}'"
_NEXT_REVISION = "(SELECT coalesce(max(revision), 0) + 1 FROM memories)"


@dataclass(frozen=True)
class Memory:
    id: str
    zone: str
    text: str
    origin: str
    """Whose words: user, model, tool or summary."""
    created_at: float
    referenced_at: float
    loaded: int
    referenced: int
    ended_at: float | None
    superseded_by: str | None
    instruction: bool = False
    """It is put before the model on every turn, as something to follow."""

    @property
    def state(self) -> str:
        if self.superseded_by:
            return "superseded"
        return "active" if self.ended_at is None else "retired"


_FIELDS = ", ".join(field.name for field in fields(Memory))


def key_of(text: str) -> str:
    """The same for texts that differ only in case, spacing and the punctuation between words."""
    return digest(" ".join(word.strip(".,;:!?。，！？\"'") for word in text.casefold().split()))[:32]


def checked(text: str) -> str:
    if len(text) > MAX_CHARS:
        raise UsageError(f"A memory holds at most {MAX_CHARS:,} characters, and this has {len(text):,}.", "Split it.")
    if not words(text := inert(text).strip()):
        raise UsageError("There are no words to remember.", "Give the memory as a sentence.")
    return text


def held_in(db: Database, zone: str) -> int:
    return int(db.value("SELECT count(*) FROM memories WHERE zone = ? AND ended_at IS NULL", zone))


class MemoryStore:
    def __init__(self, db: Database, clock: Clock, audit: AuditLog, project: str) -> None:
        self.db, self.clock, self.audit = db, clock, audit
        self.project_zone = f"project:{one_line(project, 255)}"

    def zone(self, name: str) -> str:
        """`project` alone means the present one."""
        kind, _, project = (part.strip() for part in one_line(name, 263).partition(":"))
        if kind.lower() == "project":
            return f"project:{project}" if project else self.project_zone
        if project or kind.lower() not in HALF_LIFE_DAYS:
            raise UsageError(
                f"There is no zone {one_line(name)}.", "Use core, work, project[:NAME], episode or general."
            )
        return kind.lower()

    def _where(self, condition: str, *parameters: object) -> list[Memory]:
        rows = self.db.rows(f"SELECT {_FIELDS} FROM memories WHERE {condition}", *parameters)
        return [replace(Memory(*row), instruction=bool(row["instruction"])) for row in rows]

    def _visible(self, condition: str, *parameters: object) -> list[Memory]:
        return self._where(f"{VISIBLE} AND {condition}", self.project_zone, *parameters)

    def active(self, zone: str | None = None) -> list[Memory]:
        """Oldest first. A zone that is asked for by name may be another project's."""
        if zone:
            return self._where("zone = ? AND ended_at IS NULL ORDER BY number", self.zone(zone))
        return self._visible("ended_at IS NULL ORDER BY number")

    def project_zones(self) -> list[str]:
        return self.db.column("SELECT DISTINCT zone FROM memories WHERE zone LIKE 'project:%' AND ended_at IS NULL")

    def all(self) -> list[Memory]:
        """Oldest first, with those superseded and retired."""
        return self._visible("1 ORDER BY number")

    def newest_core(self, limit: int) -> list[Memory]:
        return self._visible("zone = 'core' AND ended_at IS NULL ORDER BY number DESC LIMIT ?", limit)

    def instructions(self) -> list[Memory]:
        """Newest first."""
        return self._visible("instruction AND ended_at IS NULL ORDER BY number DESC")

    def newest_besides(self, text: str, limit: int) -> list[Memory]:
        return self._visible(f"{_TOLD} AND key != ? ORDER BY number DESC LIMIT ?", key_of(text), limit)

    def most_used(self, limit: int) -> list[Memory]:
        """The core zone comes first."""
        return self._visible(f"{_TOLD} ORDER BY zone != 'core', referenced DESC, number DESC LIMIT ?", limit)

    def with_text(self, text: str) -> list[Memory]:
        """In any state. The one that ended last comes first."""
        return self._visible("key = ? ORDER BY ended_at DESC", key_of(text))

    def holding(self, text: str) -> list[Memory]:
        return [memory for memory in self.with_text(text) if memory.ended_at is None]

    def numbered(self, number: int) -> Memory:
        return self._where("number = ?", number)[0]

    def is_empty(self) -> bool:
        return not self.db.value("SELECT 1 FROM memories")

    def counts(self) -> list[int]:
        """How many memories are visible here, and how many of those have ended. Summaries do not count."""
        query = f"SELECT count(*), count(ended_at) FROM memories WHERE {VISIBLE} AND origin != '{SUMMARY}'"
        return list(self.db.rows(query, self.project_zone)[0])

    def figures_since(self, revision: int) -> list[tuple[float, ...]]:
        """The revision, the number and the `RANKING_FIGURES` of each memory that has changed."""
        query = f"SELECT revision, number, {', '.join(RANKING_FIGURES)} FROM memories WHERE revision > ?"
        return [tuple(row) for row in self.db.rows(query, self.project_zone, revision)]

    def occurrences(self, stem: str, below: int) -> str:
        """A memory's number for each use of `stem`, negative where it is the first term. One string reads fastest."""
        query = "SELECT group_concat(iif(offset, doc, -doc)) FROM memory_stems WHERE term = ? AND doc < ?"
        return self.db.value(query, stem, below) or ""

    def get(self, memory_id: str) -> Memory:
        if not (found := self._visible("id = ?", one_line(memory_id).strip("[]").lower())):
            raise UsageError(f"There is no memory {one_line(memory_id)} here.", "`self-agent memory list` shows them.")
        return found[0]

    def standing(self, memory_id: str) -> Memory:
        if (memory := self.get(memory_id)).ended_at is not None:
            raise UsageError(f"{memory.id} is already {memory.state}.", f"See `self-agent memory history {memory.id}`.")
        return memory

    def add(
        self, text: str, zone: str, origin: str, source: str, replaces: Sequence[str] = (), *, instruction: bool = False
    ) -> Memory:
        """A text that the zone already holds gives the memory that holds it."""
        text, zone, now = checked(text), self.zone(zone), self.clock.now()
        with self.db.transaction():
            before = [self.standing(memory_id) for memory_id in dict.fromkeys(replaces)]
            old = [memory.id for memory in before]
            same = self._where("key = ? AND zone = ? AND ended_at IS NULL", key_of(text), zone)
            if not (same := [memory for memory in same if memory.id not in old]):
                memory_id, found = new_id("m"), terms(text)
                number = self.db.run(
                    "INSERT INTO memories (id, zone, text, key, length, origin, created_at, referenced_at, revision) "
                    f"VALUES (?, ?, ?, ?, ?, ?, ?, ?, {_NEXT_REVISION})",
                    *(memory_id, zone, text, key_of(text), len(found), origin, now, now),
                ).lastrowid
                self.db.run("INSERT INTO memory_terms (rowid, terms) VALUES (?, ?)", number, " ".join(found))
                self.audit.record("saved", source, memory=memory_id, zone=zone, origin=origin, text=digest(text))
                same = self._where("id = ?", memory_id)
                before.append(replace(same[0], ended_at=now))
            if instruction:
                self.set_instruction(same[0].id, True)
            for memory_id in old:
                self._update(memory_id, "ended_at = ?, superseded_by = ?", now, same[0].id)
                self.audit.record("superseded", source, memory=memory_id, by=same[0].id)
            if origin != SUMMARY:
                self._keep_for_undo(before)
        return self.named([same[0].id])[0]

    def retire(self, memory_id: str, source: str) -> Memory:
        with self.db.transaction():
            memory = self.standing(memory_id)
            self._update(memory.id, "ended_at = ?", self.clock.now())
            self.audit.record("retired", source, memory=memory.id)
            self._keep_for_undo([memory])
        return self.get(memory.id)

    def move(self, memories: Sequence[Memory], zone: str, source: str) -> list[Memory]:
        zone = self.zone(zone)
        with self.db.transaction():
            for memory in (moved := [memory for memory in memories if memory.zone != zone]):
                self._update(memory.id, "zone = ?", zone)
                self.audit.record("moved", source, memory=memory.id, zone=zone)
            self._keep_for_undo(moved)
        return self.named(memory.id for memory in memories)

    def set_instruction(self, memory_id: str, instruction: bool) -> None:
        self._update(memory_id, "instruction = ?", instruction)

    def undo(self, memory_id: str, source: str) -> list[Memory]:
        """Takes back the latest change that was made in this project, or the latest to one memory. A memory that has
        ended is brought back, and what replaced it stays. Returns the memories that changed."""
        with self.db.transaction():
            memory = self.get(memory_id) if memory_id else None
            if memory and memory.ended_at is not None:
                self._keep_for_undo([memory])
                states = [(memory.id, memory.zone, None, None)]
            else:
                column, value = ("memory", memory.id) if memory else ("project", self.project_zone)
                change = self.db.value(f"SELECT max(change) FROM undo WHERE {column} = ?", value)
                query = "SELECT memory, zone, ended_at, superseded_by FROM undo WHERE change = ?"
                if not (states := [tuple(row) for row in self.db.rows(query, change)]):
                    raise UsageError("There is no change to take back.", "`self-agent memory delete ID` retires one.")
                self.db.run("DELETE FROM undo WHERE change = ?", change)
            for changed, *state in states:
                self._update(changed, "zone = ?, ended_at = ?, superseded_by = ?", *state)
                self.audit.record("undone", source, memory=changed)
        return self.named(state[0] for state in states)

    def _keep_for_undo(self, before: Sequence[Memory]) -> None:
        change = self.db.value("SELECT coalesce(max(change), 0) + 1 FROM undo")
        for memory in before:
            row = (change, self.project_zone, memory.id, memory.zone, memory.ended_at, memory.superseded_by)
            self.db.run("INSERT INTO undo VALUES (?, ?, ?, ?, ?, ?)", *row)

    def history(self, memory_id: str) -> list[Memory]:
        """The chain that a memory is part of, oldest first, as far as it is visible here."""
        chain = """
            WITH RECURSIVE chain (id) AS (
                SELECT ? UNION SELECT iif(m.id = chain.id, m.superseded_by, m.id)
                FROM chain JOIN memories m ON m.id = chain.id OR m.superseded_by = chain.id
            ) SELECT id FROM chain"""
        return self._visible(f"id IN ({chain}) ORDER BY number", memory_id)

    def named(self, ids: Iterable[str]) -> list[Memory]:
        return self._where("id IN (SELECT value FROM json_each(?)) ORDER BY number", json.dumps(list(ids)))

    def count_use(self, memory_id: str, referenced: bool) -> None:
        changes = "loaded = loaded + 1, referenced = referenced + ?, referenced_at = coalesce(?, referenced_at)"
        self._update(memory_id, changes, referenced, self.clock.now() if referenced else None)

    def _update(self, memory_id: str, changes: str, *parameters: object) -> None:
        self.db.run(f"UPDATE memories SET {changes}, revision = {_NEXT_REVISION} WHERE id = ?", *parameters, memory_id)
