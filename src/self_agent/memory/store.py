"""The assistant's memories, in `memory.db`. A memory is superseded or retired, never rewritten or removed."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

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
)
VISIBLE = "(zone NOT LIKE 'project:%' OR zone = ?)"
MEMORIES = TextTable("memories", "SELECT number FROM memories WHERE ended_at IS NULL")
_HALF_LIFE = " ".join(f"WHEN zone LIKE '{zone}%' THEN {min(days, 1e99)}" for zone, days in HALF_LIFE_DAYS.items())
RANKING_FIGURES = (
    f"ended_at IS NULL AND {VISIBLE}",
    *("length", "created_at", "referenced_at", "loaded", "referenced"),
    "instr(text, '?') OR instr(text, '？')",
    f"CASE {_HALF_LIFE} END",
)
_NEXT_REVISION = "(SELECT coalesce(max(revision), 0) + 1 FROM memories)"


@dataclass(frozen=True)
class Memory:
    id: str
    zone: str
    text: str
    origin: str
    """Whose words: user, model or tool."""
    created_at: float
    referenced_at: float
    loaded: int
    referenced: int
    ended_at: float | None
    superseded_by: str | None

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
        return [Memory(*row) for row in self.db.rows(f"SELECT {_FIELDS} FROM memories WHERE {condition}", *parameters)]

    def _visible(self, condition: str, *parameters: object) -> list[Memory]:
        return self._where(f"{VISIBLE} AND {condition}", self.project_zone, *parameters)

    def active(self, zone: str | None = None) -> list[Memory]:
        """Oldest first. A zone that is asked for by name may be another project's."""
        if zone:
            return self._where("zone = ? AND ended_at IS NULL ORDER BY number", self.zone(zone))
        return self._visible("ended_at IS NULL ORDER BY number")

    def all(self) -> list[Memory]:
        """Oldest first, with those superseded and retired."""
        return self._visible("1 ORDER BY number")

    def newest_core(self, limit: int) -> list[Memory]:
        return self._visible("zone = 'core' AND ended_at IS NULL ORDER BY number DESC LIMIT ?", limit)

    def newest_besides(self, text: str, limit: int) -> list[Memory]:
        return self._visible("ended_at IS NULL AND key != ? ORDER BY number DESC LIMIT ?", key_of(text), limit)

    def most_used(self, limit: int) -> list[Memory]:
        """The core zone comes first."""
        return self._visible("ended_at IS NULL ORDER BY zone != 'core', referenced DESC, number DESC LIMIT ?", limit)

    def with_text(self, text: str) -> list[Memory]:
        """In any state. The one that ended last comes first."""
        return self._visible("key = ? ORDER BY ended_at DESC", key_of(text))

    def numbered(self, number: int) -> Memory:
        return self._where("number = ?", number)[0]

    def is_empty(self) -> bool:
        return not self.db.value("SELECT 1 FROM memories")

    def counts(self) -> list[int]:
        """How many memories are visible here, and how many of those have ended."""
        query = f"SELECT count(*), count(ended_at) FROM memories WHERE {VISIBLE}"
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

    def add(self, text: str, zone: str, origin: str, source: str, replaces: Sequence[str] = ()) -> Memory:
        """A text that the zone already holds gives the memory that holds it."""
        text, zone, now = checked(text), self.zone(zone), self.clock.now()
        with self.db.transaction():
            old = [self.standing(memory_id).id for memory_id in replaces]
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
            for memory_id in old:
                self._update(memory_id, "ended_at = ?, superseded_by = ?", now, same[0].id)
                self.audit.record("superseded", source, memory=memory_id, by=same[0].id)
        return same[0]

    def retire(self, memory_id: str, source: str) -> Memory:
        with self.db.transaction():
            memory = self.standing(memory_id)
            self._update(memory.id, "ended_at = ?", self.clock.now())
            self.audit.record("retired", source, memory=memory.id)
        return self.get(memory.id)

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
