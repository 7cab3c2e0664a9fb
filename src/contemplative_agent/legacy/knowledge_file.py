"""Reading `knowledge.json` one row at a time, so that its vectors never fill memory."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.files import encoding_of

MAX_ROWS = 250_000
MAX_ROW_CHARS = 1 << 20
_CURE = "None of it was imported. Mend it or restore a good copy, and it is imported by the next command."
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder(parse_constant=lambda name: None)


class _Window:
    """A position in a file, with enough text in hand for one row."""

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
        found = self.peek() == mark
        self._at += found
        return found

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


def _elements(window: _Window) -> Iterator[Any]:
    if not window.take("["):
        raise ValueError("it is not a JSON list")
    if not window.take("]"):
        yield window.value()
        while window.take(","):
            yield window.value()
        if not window.take("]"):
            raise ValueError("the list breaks off")
    if window.peek():
        raise ValueError("text follows the end of the list")


def read_rows(path: Path) -> list[dict[str, Any]]:
    """Every element without its vector. One that is not an object becomes the `pattern` of a row."""
    rows: list[dict[str, Any]] = []
    with path.open("rb") as file:
        window = _Window(io.TextIOWrapper(file, encoding_of(file.peek(200))))
        try:
            for element in _elements(window):
                row = element if isinstance(element, dict) else {"pattern": element}
                row.pop("embedding", None)
                rows.append(row)
                if len(rows) > MAX_ROWS:
                    raise AgentError(f"{path} has more rows than the limit of {MAX_ROWS:,}.", "Import it in parts.")
        except UnicodeDecodeError as error:
            raise AgentError(f"{path} is not UTF-8 or UTF-16.", _CURE) from error
        except (ValueError, RecursionError) as error:
            raise AgentError(f"{path} is corrupt at line {window.line:,}: {error}.", _CURE) from error
    return rows
