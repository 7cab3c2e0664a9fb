"""The pattern store: the tables `patterns`, `pattern_sources` and `pattern_words`.

A pattern is an observation with the episodes behind it. It is closed or quarantined, never rewritten.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from contemplative_agent.home.database import Database
from contemplative_agent.home.text import words

LIVE = "valid_until IS NULL AND quarantine IS NULL"
LIVE_NUMBERS = f"SELECT number FROM patterns INDEXED BY patterns_live WHERE {LIVE}"
_FIELDS = "id, text, model, prompt, valid_from, valid_until, superseded_by"
_LISTED = "IN (SELECT value FROM json_each(?))"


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


class PatternStore:
    """Outside the store a pattern goes by its id. Its `number` is its row, which vectors and words share."""

    def __init__(self, db: Database) -> None:
        self.db = db

    # Writing

    def add(self, pattern: Pattern, sources: Iterable[Source], legacy: Mapping[str, object] | None = None) -> int:
        """Returns its number. `legacy` is the rest of its row in a 2.x `knowledge.json`."""
        insert = f"INSERT INTO patterns ({_FIELDS}, legacy) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        with self.db.transaction():
            cursor = self.db.run(insert, *vars(pattern).values(), None if legacy is None else json.dumps(legacy))
            number = cursor.lastrowid or 0
            self.db.run("INSERT INTO pattern_words (rowid, words) VALUES (?, ?)", number, _indexed_words(pattern.text))
            self.reinforce(pattern.id, sources, repeat=False)
        return number

    def reinforce(self, pattern_id: str, sources: Iterable[Source], *, repeat: bool = True) -> None:
        """A `repeat` supports the pattern, but its wording came from elsewhere."""
        rows = [(pattern_id, *vars(source).values(), repeat) for source in sources]
        self.db.connection.executemany("INSERT OR IGNORE INTO pattern_sources VALUES (?, ?, ?, ?, ?, ?, 0)", rows)

    def supersede(self, old_id: str, new: Pattern) -> None:
        self.close(old_id, new.valid_from, new.id)

    def close(self, pattern_id: str, at: float | None, successor: str | None = None) -> None:
        """One that is closed already stays as it is."""
        update = "UPDATE patterns SET valid_until = ?, superseded_by = coalesce(?, superseded_by)"
        self.db.run(f"{update} WHERE id = ? AND valid_until IS NULL", at, successor, pattern_id)

    def reopen(self, pattern_id: str) -> None:
        self.db.run("UPDATE patterns SET valid_until = NULL, superseded_by = NULL WHERE id = ?", pattern_id)

    def quarantine(self, forgetting: str, pattern_ids: Iterable[str], source_rows: Sequence[int]) -> None:
        self.db.run(f"UPDATE pattern_sources SET forgotten = 1 WHERE rowid {_LISTED}", json.dumps(source_rows))
        self.db.run(f"UPDATE patterns SET quarantine = ? WHERE id {_LISTED}", forgetting, json.dumps(list(pattern_ids)))

    def lift_quarantine(self) -> None:
        self.db.run("UPDATE patterns SET quarantine = NULL WHERE quarantine IS NOT NULL")
        self.db.run("UPDATE pattern_sources SET forgotten = 0 WHERE forgotten")

    # Reading patterns

    def _select(self, condition: str, *parameters: object) -> list[Pattern]:
        return [Pattern(*row) for row in self.db.rows(f"SELECT {_FIELDS} FROM patterns WHERE {condition}", *parameters)]

    def numbered(self, numbers: Sequence[int]) -> list[Pattern]:
        """The patterns in these rows, in the order given."""
        return [self._select("number = ?", int(number))[0] for number in numbers]

    def named(self, pattern_ids: Iterable[str]) -> list[Pattern]:
        """Those of these ids that exist, in the order given."""
        return [pattern for name in pattern_ids for pattern in self._select("id = ?", name)]

    def has(self, pattern_id: str) -> bool:
        return bool(self._select("id = ?", pattern_id))

    def newest(self, limit: int) -> list[Pattern]:
        return self._select(f"{LIVE} ORDER BY number DESC LIMIT ?", limit)

    def predecessors(self, pattern_id: str) -> list[Pattern]:
        return self._select("superseded_by = ?", pattern_id)

    def live_count(self) -> int:
        return int(self.db.value(f"SELECT count(*) FROM patterns WHERE {LIVE}"))

    def live_numbers(self) -> list[int]:
        return self.db.column(f"{LIVE_NUMBERS} ORDER BY number")

    def live_numbers_since(self, start: float) -> list[int]:
        return self.db.column(f"SELECT number FROM patterns WHERE {LIVE} AND valid_from >= ?", start)

    def live_id(self, number: int) -> str | None:
        """The id of the pattern in this row, unless it is closed or quarantined."""
        return next((pattern.id for pattern in self._select(f"number = ? AND {LIVE}", number)), None)

    def live_without_noise(self) -> dict[str, int]:
        """The number of each live pattern that 2.x did not flag as noise, by id."""
        condition = f"{LIVE} AND NOT coalesce(json_extract(legacy, '$.gated'), 0)"
        return dict(self.db.run(f"SELECT id, number FROM patterns WHERE {condition}"))

    def quarantined(self) -> set[str]:
        return set(self.db.column("SELECT id FROM patterns WHERE quarantine IS NOT NULL"))

    def texts(self) -> Iterator[str]:
        return (text for (text,) in self.db.run("SELECT text FROM patterns"))

    def exportable(self) -> Iterator[tuple[Pattern, dict[str, Any] | None]]:
        """All that are not quarantined, each with the `legacy` that it was added with."""
        query = f"SELECT {_FIELDS}, legacy FROM patterns WHERE quarantine IS NULL ORDER BY number"
        for *fields, legacy in self.db.run(query):
            yield Pattern(*fields), None if legacy is None else json.loads(legacy)

    def word_scores(self, expression: str) -> dict[int, float]:
        """The BM25 score of each pattern that matches an FTS5 expression, by number."""
        query = "SELECT rowid, -bm25(pattern_words) FROM pattern_words WHERE pattern_words MATCH ?"
        return dict(self.db.run(query, expression))

    # Reading their sources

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

    def own_episodes(self, pattern_id: str) -> list[tuple[str, float]]:
        """With their times, and without those of the patterns that it superseded."""
        query = "SELECT DISTINCT episode, at FROM pattern_sources WHERE pattern = ? ORDER BY at"
        return [tuple(row) for row in self.db.rows(query, pattern_id)]

    def source_rows(self) -> list[sqlite3.Row]:
        return self.db.rows("SELECT rowid, pattern, episode, author, repeat FROM pattern_sources")

    def learned_from(self, episode: str) -> list[str]:
        return self.db.column("SELECT DISTINCT pattern FROM pattern_sources WHERE episode = ?", episode)

    def authors(self) -> list[str]:
        return self.db.column("SELECT DISTINCT author FROM pattern_sources")

    def latest_source_time(self) -> float:
        return float(self.db.value("SELECT coalesce(max(at), 0) FROM pattern_sources"))

    def grounding(self) -> dict[str, Any]:
        """How many live patterns can be traced, were observed again, and rest on more than one author."""
        joined = f"FROM patterns JOIN pattern_sources ON pattern = id WHERE {LIVE}"
        rows = self.db.rows(
            f"SELECT count(DISTINCT nullif(episode, '')), count(DISTINCT nullif(author, '')) {joined} GROUP BY id"
        )
        top = self.db.rows(
            f"SELECT author, count(DISTINCT id) {joined} AND author != '' GROUP BY 1 ORDER BY 2 DESC LIMIT 1"
        )
        return {
            "with_episode": sum(episodes >= 1 for episodes, _ in rows),
            "repeated": sum(episodes >= 2 for episodes, _ in rows),
            "several_authors": sum(authors >= 2 for _, authors in rows),
            "top_author": {"name": top[0][0], "patterns": top[0][1]} if top else None,
        }

    # Snapshots

    def mark(self) -> tuple[int, int, list[int], list[int]]:
        """The arguments with which `wind_back` returns a copy of the store to this moment."""
        return (
            self.db.value("SELECT coalesce(max(number), 0) FROM patterns"),
            self.db.value("SELECT coalesce(max(rowid), 0) FROM pattern_sources"),
            self.db.column(f"SELECT number FROM patterns WHERE NOT ({LIVE})"),
            self.db.column("SELECT rowid FROM pattern_sources WHERE forgotten"),
        )

    def wind_back(self, last_pattern: int, last_source: int, not_live: list[int], forgotten: list[int]) -> None:
        self.db.run("UPDATE patterns SET quarantine = 'not live then'")
        revive = "UPDATE patterns SET quarantine = NULL, valid_until = NULL, superseded_by = NULL"
        self.db.run(f"{revive} WHERE number <= ? AND number NOT {_LISTED}", last_pattern, json.dumps(not_live))
        self.db.run(f"UPDATE pattern_sources SET forgotten = rowid {_LISTED}", json.dumps(forgotten))
        self.db.run("DELETE FROM pattern_sources WHERE rowid > ?", last_source)


def rebuild_word_index(connection: sqlite3.Connection) -> None:
    """For a copy of the database in which the texts of patterns were changed."""
    connection.create_function("words_of", 1, _indexed_words)
    connection.execute("INSERT INTO pattern_words (pattern_words) VALUES ('delete-all')")
    connection.execute("INSERT INTO pattern_words (rowid, words) SELECT number, words_of(text) FROM patterns")


def _indexed_words(text: str) -> str:
    """The words, then each character that ends a pair and begins none, so that a prefix query finds any character."""
    found = words(text)
    pairs = ((word, after) for word, after in pairwise([*found, ""]) if len(word) == 2 and is_unspaced(word[1]))
    return " ".join(found + [word[1] for word, after in pairs if not after.startswith(word[1])])


def is_unspaced(character: str) -> bool:
    """Whether `words` cuts this character's script into pairs."""
    return not character.isascii() and len(words(character * 3)) > 1
