"""The pattern store: observations with their lineage. A pattern is closed or quarantined, never rewritten."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from contemplative_agent.home.database import Database
from contemplative_agent.home.text import words

LIVE = "valid_until IS NULL AND quarantine IS NULL"


@dataclass(frozen=True)
class Source:
    """An episode behind a pattern, with one of the authors that the agent was answering in it."""

    episode: str
    author: str
    thread: str
    at: float


@dataclass(frozen=True)
class Pattern:
    id: str
    text: str
    model: str
    prompt: str
    valid_from: float
    valid_until: float | None = None
    superseded_by: str | None = None


_FIELDS = "id, text, model, prompt, valid_from, valid_until, superseded_by"


def is_unspaced(character: str) -> bool:
    """Whether `words` cuts this character's script into pairs."""
    return not character.isascii() and len(words(character * 3)) > 1


def indexed_words(text: str) -> str:
    """The words, then each character that ends a pair and begins none, so that a prefix query finds any character."""
    found = words(text)
    pairs = ((word, after) for word, after in pairwise([*found, ""]) if len(word) == 2 and is_unspaced(word[1]))
    return " ".join(found + [word[1] for word, after in pairs if not after.startswith(word[1])])


class PatternStore:
    """Outside the store a pattern goes by its id. Its `number` is its row, which vectors and words share."""

    def __init__(self, db: Database) -> None:
        self.db = db

    def live_count(self) -> int:
        return int(self.db.value(f"SELECT count(*) FROM patterns WHERE {LIVE}"))

    def live_numbers(self) -> list[int]:
        return self.db.column(f"SELECT number FROM patterns INDEXED BY patterns_live WHERE {LIVE} ORDER BY number")

    def has(self, pattern_id: str) -> bool:
        return bool(self.db.value("SELECT 1 FROM patterns WHERE id = ?", pattern_id))

    def quarantined(self) -> set[str]:
        return set(self.db.column("SELECT id FROM patterns WHERE quarantine IS NOT NULL"))

    def live_id(self, number: int) -> str | None:
        """The id of the pattern in this row, unless it is closed or quarantined."""
        found: str | None = self.db.value(f"SELECT id FROM patterns WHERE number = ? AND {LIVE}", number)
        return found

    def add(self, pattern: Pattern, sources: Iterable[Source], legacy: Mapping[str, object] | None = None) -> int:
        with self.db.transaction():
            number: int = (
                self.db.run(
                    f"INSERT INTO patterns ({_FIELDS}, legacy) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    *vars(pattern).values(),
                    None if legacy is None else json.dumps(legacy),
                ).lastrowid
                or 0
            )
            self.db.run("INSERT INTO pattern_words (rowid, words) VALUES (?, ?)", number, indexed_words(pattern.text))
            self.reinforce(pattern.id, sources, repeat=False)
        return number

    def reinforce(self, pattern_id: str, sources: Iterable[Source], *, repeat: bool = True) -> None:
        """A `repeat` supports the pattern, but its wording came from elsewhere."""
        rows = [(pattern_id, *vars(source).values(), repeat) for source in sources]
        self.db.connection.executemany("INSERT OR IGNORE INTO pattern_sources VALUES (?, ?, ?, ?, ?, ?, 0)", rows)

    def supersede(self, old_id: str, new: Pattern) -> None:
        self.db.run(
            "UPDATE patterns SET valid_until = ?, superseded_by = ? WHERE id = ?",
            new.valid_from,
            new.id,
            old_id,
        )

    def numbered(self, numbers: Sequence[int]) -> list[Pattern]:
        """The patterns in these rows, in the order given."""
        query = f"SELECT {_FIELDS} FROM patterns WHERE number = ?"
        return [Pattern(*self.db.run(query, int(number)).fetchone()) for number in numbers]

    def named(self, pattern_ids: Sequence[str]) -> list[Pattern]:
        return self.numbered([self.db.value("SELECT number FROM patterns WHERE id = ?", name) for name in pattern_ids])

    def newest(self, limit: int) -> list[Pattern]:
        query = f"SELECT {_FIELDS} FROM patterns WHERE {LIVE} ORDER BY number DESC LIMIT ?"
        return [Pattern(*row) for row in self.db.rows(query, limit)]

    def sources(self, pattern_ids: Sequence[str], *, forgotten: bool = False) -> list[Source]:
        """The episodes behind these patterns and all that they superseded; `forgotten` ones only if asked."""
        query = """
            WITH RECURSIVE line (id) AS (
                SELECT value FROM json_each(?)
                UNION SELECT patterns.id FROM patterns JOIN line ON patterns.superseded_by = line.id
            )
            SELECT DISTINCT episode, author, thread, at FROM line JOIN pattern_sources ON pattern = line.id
            WHERE ? OR NOT forgotten ORDER BY at"""
        return [Source(*row) for row in self.db.rows(query, json.dumps(list(pattern_ids)), forgotten)]
