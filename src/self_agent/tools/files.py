"""`read`, `write` and `edit`. A changed file keeps its encoding, line ends and mode."""

import difflib
import os
import re
import stat
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field

from contemplative_agent.home.files import exact_codec, read_bytes, write_atomic
from contemplative_agent.home.text import count
from self_agent.tools.base import Action, Arguments, Place, Tool, ToolError, tool

MAX_FILE_BYTES = 10 << 20
UNCHANGED = "already has this text; nothing changed."
_LINE_END = r"\r\n|\r(?!\n)|(?<!\r)\n"


@dataclass(frozen=True)
class TextFile:
    text: str = ""
    """With its own line ends. Bytes that are not UTF-8 are carried as surrogates."""
    codec: str = "utf-8"
    mark: str = ""

    @classmethod
    def of(cls, data: bytes) -> Self:
        codec = exact_codec(data)
        try:
            text = data.decode(codec, "surrogateescape")
        except UnicodeError:
            text = "\0"
        if "\0" in text:
            raise ToolError("This is not a text file.")
        return cls(text.removeprefix("\ufeff"), codec, "\ufeff" * text.startswith("\ufeff"))

    def in_style(self, text: str) -> str:
        """`text` with the line ends that this file mostly has."""
        ends = re.findall(_LINE_END, self.text[:100_000])
        if not text.isascii() and re.search("[\udc80-\udcff]", self.text):
            raise ToolError("The file is in an older encoding than UTF-8, so only ASCII can be added safely.")
        return re.sub(_LINE_END, max(("\n", "\r\n", "\r"), key=ends.count), text) if ends else text

    def encode(self, text: str) -> bytes:
        return (self.mark + text).encode(self.codec, "surrogateescape")


def _lines(text: str) -> list[str]:
    lines = re.split(_LINE_END, text)
    return lines if lines[-1] else lines[:-1]


def _contents(path: Path) -> bytes | None:
    if path.exists() and not path.is_file():
        raise ToolError(f"{path.name} is not a plain file.", "Use glob to list a folder.")
    return read_bytes(path, MAX_FILE_BYTES) if path.exists() else None


def _missing(path: str) -> ToolError:
    return ToolError(f"There is no file {path}.", "Paths start at the working folder; glob lists it.")


class Read(Arguments):
    """Read a file."""

    path: str
    offset: Annotated[int, Field(ge=1, description="first line")] = 1
    limit: Annotated[int, Field(ge=1)] = 2000


def _read(place: Place, given: Read) -> Action:
    def run() -> str:
        if (data := _contents(path)) is None:
            raise _missing(given.path)
        lines = _lines(re.sub("[\udc80-\udcff]", "\ufffd", TextFile.of(data).text))
        first, room = given.offset, place.limit - 100
        shown: list[str] = []
        for line in lines[first - 1 : first - 1 + given.limit]:
            if (room := room - len(line) - 1) < 0 and shown:
                break
            shown.append(line)
        if not shown:
            return f"(the file has {count(len(lines), 'line')})"
        last = first + len(shown) - 1
        more = f"\n[Lines {first}-{last} of {len(lines)}. Go on with offset {last + 1}.]" if last < len(lines) else ""
        return "\n".join(shown) + more

    path = place.locate(given.path)
    return place.reading(given.path, run)


def _change(place: Place, name: str, before: bytes | None, file: TextFile, text: str) -> Action:
    path, after = place.locate(name, writing=True), file.encode(text)
    label = place.label(path)
    if after == before:
        return place.reading(name, lambda: f"{label} {UNCHANGED}")
    if before is not None and not os.access(path, os.W_OK):
        raise ToolError(f"{label} is read-only.")
    diff = list(difflib.unified_diff(_lines(file.text), _lines(text), lineterm=""))[2:]

    def run() -> str:
        if place.locate(name, writing=True) != path or _contents(path) != before:
            raise ToolError(f"{label} changed in the meantime, so it was left alone.", "Read it again.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()  # a new file gets the user's usual mode
        mode = stat.S_IMODE(path.stat().st_mode)
        write_atomic(path, after)
        path.chmod(mode)
        added, removed = (sum(line.startswith(sign) for line in diff) for sign in "+-")
        return f"{'Created' if before is None else 'Changed'} {label} (+{added} -{removed})."

    unusual = not place.holds(path) or ".git" in map(str.lower, path.parts)
    asks = "It creates a file." if before is None else "It changes a file."
    asks += " The file is outside the working folder, or git's own." * unusual
    return Action(label, run, asks, "\n".join(diff), place.names(place.given(name)), unusual)


class Write(Arguments):
    """Create or overwrite a file."""

    path: str
    content: str


def _write(place: Place, given: Write) -> Action:
    before = _contents(place.locate(given.path, writing=True))
    file = TextFile.of(before or b"")
    return _change(place, given.path, before, file, file.in_style(given.content))


class Edit(Arguments):
    """Replace exact text in a file."""

    path: str
    old_string: Annotated[str, Field(min_length=1)]
    new_string: str
    replace_all: bool = False


def _edit(place: Place, given: Edit) -> Action:
    path = place.locate(given.path, writing=True)
    if place.unreadable(place.names(place.given(given.path))):
        raise ToolError(f"A deny rule covers reading {given.path}.")
    if (before := _contents(path)) is None:
        raise _missing(given.path)
    file = TextFile.of(before)
    old = f"(?:{_LINE_END})".join(map(re.escape, re.split(_LINE_END, given.old_string)))
    new = file.in_style(given.new_string)
    text, found = re.subn(old, lambda _: new, file.text)
    if found == 1 or (found and given.replace_all):
        return _change(place, given.path, before, file, text)

    def explain() -> str:
        if found:
            raise ToolError(f"old_string occurs {found} times.", "Include more text around it, or set replace_all.")
        wanted = given.old_string.strip().partition("\n")[0][:200]
        lines = dict.fromkeys(line[:200] for line in _lines(file.text)[:5000])
        nearest = "\n".join(difflib.get_close_matches(wanted, lines, n=3, cutoff=0.4))
        cure = f"Copy the text exactly. The nearest lines are:\n{nearest}" if nearest else "Read the file first."
        raise ToolError(f"old_string is not in {place.label(path)}.", cure)

    return place.reading(given.path, explain)  # even a miss tells of the file's text


def file_tools(place: Place) -> list[Tool]:
    return [
        tool("read", Read, partial(_read, place), parallel=True),
        tool("write", Write, partial(_write, place), outside=False),
        tool("edit", Edit, partial(_edit, place)),
    ]
