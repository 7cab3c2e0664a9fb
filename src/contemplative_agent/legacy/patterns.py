"""`knowledge.json` into the pattern store, with ids, validity windows and lineage."""

import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from contemplative_agent.home.clock import day_of, parse_time
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.files import digest
from contemplative_agent.home.text import count
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.legacy.parts import (
    LAST_DISTILL,
    PartResult,
    is_distillable,
    mark_distilled,
    text_of,
    texts_of,
    without_keys,
)
from contemplative_agent.memory.distilled import RESUME_FROM, move_back
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.memory.forgotten import Forgotten
from contemplative_agent.memory.patterns import Pattern, PatternStore, Source

MAX_ROWS = 250_000
MAX_ROW_CHARS = 1 << 20
_CURE = "None of it was imported. Mend it or restore a good copy, and it is imported by the next command."
_SPACE = re.compile(r"\s*")
Row = dict[str, Any]
_DECODER = json.JSONDecoder(parse_constant=lambda name: None)


def import_patterns(workspace: Workspace) -> PartResult:
    """Everything is read before the one transaction, so that a running session is not kept waiting."""
    db, path = workspace.db, workspace.home.root / "knowledge.json"
    workspace.say(f"Reading {path}")
    elements = read_rows(path)
    rows, store = _identified(elements), PatternStore(db)
    patterns = [_pattern(name, row) for name, row in rows.items()]
    last = max(_last_distill(rows, workspace.clock.now()), LAST_DISTILL.get(db))
    logged, done = _search_log(workspace, {name for row in rows.values() for name in _cited(row)}, last)
    with db.transaction():
        for pattern in patterns:
            row = rows[pattern.id]
            if not store.has(pattern.id):
                store.add(pattern, _sources(pattern, row, logged), {k: v for k, v in row.items() if k != "pattern"})
            elif pattern.valid_until is not None:
                store.close(pattern.id, pattern.valid_until)
        Forgotten(db).settle()
        mark_distilled(workspace, done)
        if last > LAST_DISTILL.get(db):  # our distill catches up from where 2.x's stopped
            move_back(db, RESUME_FROM, day_of(last))
        LAST_DISTILL.put(db, last)
    live = sum(pattern.valid_until is None for pattern in patterns)
    traced = sum(any(name in logged for name in _cited(row)) for row in rows.values())
    result = PartResult({"patterns": len(rows), "live": live, "traced": traced, "distilled": len(done)})
    if blank := len(elements) - len(rows):
        result.left.append(f"{path}: {count(blank, 'row')} without a text in `pattern`. Add one to import the row.")
    if redacted := sum(pattern.text != text_of(rows[pattern.id]["pattern"]) for pattern in patterns):
        cure = "The file still holds it, so replace any key that is real."
        result.left.append(f"{path}: text shaped like a key became [redacted] in {count(redacted, 'pattern')}. {cure}")
    return result


def read_rows(path: Path) -> list[Row]:
    rows = list(islice(each_row(path), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise AgentError(f"{path} has more rows than the limit of {MAX_ROWS:,}.", "Import it in parts.")
    return rows


def each_row(path: Path) -> Iterator[Row]:
    """Every element without its vector. One that is not an object becomes the `pattern` of a row."""
    with path.open("rb") as file:
        cursor = _JsonCursor(io.TextIOWrapper(file, json.detect_encoding(file.peek(200))))
        try:
            for element in _elements(cursor):
                row = element if isinstance(element, dict) else {"pattern": element}
                row.pop("embedding", None)
                yield row
        except UnicodeDecodeError as error:
            raise AgentError(f"{path} is not UTF-8 or UTF-16.", _CURE) from error
        except (ValueError, RecursionError) as error:
            raise AgentError(f"{path} is corrupt at line {cursor.line:,}: {error}.", _CURE) from error


def _elements(cursor: "_JsonCursor") -> Iterator[Any]:
    if not cursor.take("["):
        raise ValueError("it is not a JSON list")
    if not cursor.take("]"):
        yield cursor.value()
        while cursor.take(","):
            yield cursor.value()
        if not cursor.take("]"):
            raise ValueError("the list breaks off")
    if cursor.peek():
        raise ValueError("text follows the end of the list")


class _JsonCursor:
    """A position in a file, with enough text in hand for one row.

    Each row is left to `json`, because streaming parsers refuse the NaN that Python, and so 2.x, writes.
    """

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self._at = 0
        self._lines_passed = 0

    @property
    def line(self) -> int:
        return self._lines_passed + self._text.count("\n", 0, self._at) + 1

    def peek(self) -> str:
        """The next character that is not a space; empty at the end."""
        while True:
            if len(self._text) - self._at < MAX_ROW_CHARS and (more := self._file.read(2 * MAX_ROW_CHARS)):
                self._lines_passed = self.line - 1
                self._text, self._at = self._text[self._at :] + more, 0
            space = _SPACE.match(self._text, self._at)
            if space is None or space.end() == self._at:
                return self._text[self._at : self._at + 1]
            self._at = space.end()

    def take(self, mark: str) -> bool:
        if self.peek() != mark:
            return False
        self._at += 1
        return True

    def value(self) -> Any:
        self.peek()
        try:
            value, self._at = _DECODER.raw_decode(self._text, self._at)
        except json.JSONDecodeError as error:
            too_long = len(self._text) - self._at >= MAX_ROW_CHARS and (
                error.pos - self._at > MAX_ROW_CHARS - 100 or error.msg.startswith("Unterminated")
            )
            self._at = error.pos
            problem = f"a row is over {MAX_ROW_CHARS:,} characters long" if too_long else error.msg.removesuffix(" at")
            raise ValueError(problem) from error
        return value


def _identified(rows: list[Row]) -> dict[str, Row]:
    """By 2.x's id, or the id that `patterns export` noted. A row that repeats an id gets a suffix."""
    seen: Counter[str] = Counter()
    by_id = {}
    for row in rows:
        if (text := text_of(row.get("pattern"))).strip():
            computed = digest(f"{row.get('distilled', 'unknown')}|{text}")[:12]
            name = text_of(_provenance(row).get("exported_id")) or computed
            seen[name] += 1
            by_id[name if seen[name] == 1 else f"{name}-{seen[name]}"] = row
    return by_id


def _pattern(name: str, row: Row) -> Pattern:
    provenance = _provenance(row)
    start = parse_time(row.get("valid_from")) or parse_time(row.get("distilled")) or _source_time(row) or 0.0
    end = (parse_time(row["valid_until"]) or start) if row.get("valid_until") else None
    model, prompt = text_of(provenance.get("model")) or "2.x", text_of(provenance.get("pipeline_version"))
    successor = text_of(provenance.get("superseded_by")) or None
    return Pattern(name, without_keys(text_of(row["pattern"])), model, prompt, start, end, successor)


def _last_distill(rows: Mapping[str, Row], now: float) -> float:
    times = (parse_time(row.get("distilled")) for row in rows.values() if "exported_id" not in _provenance(row))
    return max((time for time in times if time and time <= now), default=0.0)


def _search_log(workspace: Workspace, cited: set[str], last: float) -> tuple[dict[str, list[Source]], list[str]]:
    """The cited episodes by the name they are cited under, and the ids of all that 2.x has distilled."""
    logged: dict[str, list[Source]] = defaultdict(list)
    done = []
    log = EpisodeLog(workspace)
    for episode in log.read(log.files()):
        names = cited & {episode.ts, episode.id}
        authors = episode.data.get("seed_authors")
        if not isinstance(authors, list) or not authors:
            authors = [episode.text("target_agent") or episode.text("agent_name")]
        thread = text_of(episode.text("post_id"))
        for name in names:
            logged[name] += [Source(episode.id, text_of(author), thread, episode.at) for author in authors]
        if is_distillable(episode) and (names or (not episode.native and episode.at <= last)):
            done.append(episode.id)
    return logged, done


def _sources(pattern: Pattern, row: Row, logged: Mapping[str, list[Source]]) -> list[Source]:
    """An episode that the log lacks keeps its 2.x id, which is its time."""
    day = _source_time(row) or pattern.valid_from
    cited = (logged.get(name) or [Source(name, "", "", parse_time(name) or day)] for name in _cited(row))
    return [source for sources in cited for source in sources] or [Source("", "", "", day)]


def _provenance(row: Row) -> Row:
    provenance = row.get("provenance")
    return provenance if isinstance(provenance, dict) else {}


def _cited(row: Row) -> list[str]:
    return texts_of(_provenance(row).get("source_episode_ids"))


def _source_time(row: Row) -> float | None:
    """`source` is a date or FIRST~LAST."""
    return parse_time(text_of(row.get("source")).rpartition("~")[2])
