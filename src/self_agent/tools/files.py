"""The file tools: `read`, `write` and `edit`.

A file is changed only as it was last read, and keeps its encoding, line ends and mode.
"""

import difflib
import os
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field

from contemplative_agent.home.files import digest, exact_codec, read_bytes
from contemplative_agent.home.text import count
from self_agent.tools.base import REDACTED, Arguments, Tool, ToolAction, ToolEnvironment, ToolError, rearmed, tool
from self_agent.tools.edits import EditJournal, SeenFile

MAX_FILE_BYTES = 10 << 20
_SHORT_FILE = 2000
_LINE_END = r"\r\n|\r(?!\n)|(?<!\r)\n"
_UNDECODED = re.compile("[\udc80-\udcff]")
_NAME_THE_ENCODING = "Read it again with its encoding, such as gbk, shift_jis or cp1252, or convert it with iconv."


def file_tools(place: ToolEnvironment, edits: EditJournal) -> list[Tool]:
    return [
        tool("read", ReadArguments, partial(_read, place, edits), parallel=True),
        tool("write", WriteArguments, partial(_write, place, edits), outside=False),
        tool("edit", EditArguments, partial(_edit, place, edits)),
    ]


@dataclass(frozen=True)
class TextFile:
    text: str = ""
    """With its own line ends. Bytes that are not UTF-8 are carried as surrogates."""
    codec: str = "utf-8"
    mark: str = ""

    @classmethod
    def of(cls, data: bytes, encoding: str = "") -> Self:
        codec = exact_codec(data)
        if encoding and codec == "utf-8" and not data.startswith("\ufeff".encode()):  # a byte-order mark knows better
            codec = encoding
        try:
            text = data.decode(codec, "surrogateescape")
        except LookupError:
            raise ToolError(f"There is no encoding {encoding}.", _NAME_THE_ENCODING) from None
        except UnicodeError:
            text = "\0"
        if "\0" in text:
            raise ToolError("This is not a text file.")
        mark = "\ufeff" if text.startswith("\ufeff") else ""
        return cls(text.removeprefix(mark), codec, mark)

    def in_style(self, text: str) -> str:
        """`text` with the line ends that this file mostly has."""
        ends = re.findall(_LINE_END, self.text[:100_000])
        if not text.isascii() and _UNDECODED.search(self.text):
            raise ToolError(f"The file is not {self.codec}, so only ASCII can be added safely.", _NAME_THE_ENCODING)
        return re.sub(_LINE_END, max(("\n", "\r\n", "\r"), key=ends.count), text) if ends else text

    def encode(self, text: str) -> bytes:
        try:
            return (self.mark + text).encode(self.codec, "surrogateescape")
        except UnicodeEncodeError as error:
            cause = f"The file's encoding, {self.codec}, has no {error.object[error.start]!a}."
            raise ToolError(cause, "Do without it, or convert the file to UTF-8 with iconv.") from None


def _lines(text: str) -> list[str]:
    lines = re.split(_LINE_END, text)
    return lines if lines[-1] else lines[:-1]


def _contents(path: Path) -> bytes | None:
    if path.exists() and not path.is_file():
        raise ToolError(f"{path.name} is not a plain file.", "Use glob to list a folder.")
    return read_bytes(path, MAX_FILE_BYTES) if path.exists() else None


def _missing(path: str) -> ToolError:
    return ToolError(f"There is no file {path}.", "Paths start at the working folder; glob lists it.")


class ReadArguments(Arguments):
    """Read a file."""

    path: str
    offset: Annotated[int, Field(ge=1, description="first line")] = 1
    limit: Annotated[int, Field(ge=1)] = 2000
    encoding: Annotated[str, Field(max_length=40, description="only if not UTF-8")] = ""


def _read(place: ToolEnvironment, edits: EditJournal, given: ReadArguments) -> ToolAction:
    def run() -> str:
        if (data := _contents(path)) is None:
            raise _missing(given.path)
        known = edits.seen.get(path, SeenFile("", unread_from=1))
        encoding = given.encoding or (known.encoding if known.digest == digest(data) else "")
        file = TextFile.of(data, encoding)
        readable, undecoded = _UNDECODED.subn("\ufffd", file.text)
        lines, first, room = _lines(readable), given.offset, place.limit - 300
        shown: list[str] = []
        for line in lines[first - 1 : first - 1 + given.limit]:
            if (room := room - len(line) - 1) < 0 and shown:
                break
            shown.append(line)
        last = first + len(shown) - 1
        unread = known.unread_from if (known.digest, known.encoding) == (digest(data), encoding) else 1
        if first <= unread and not undecoded and all(len(line) < place.limit - 300 for line in shown):
            unread = max(unread, last + 1) if last < len(lines) else 0
        edits.saw(path, SeenFile(digest(data), encoding, unread))
        if not shown:
            return f"(the file has {count(len(lines), 'line')})"
        garbled = f"[This file is not {file.codec}, so parts are garbled. {_NAME_THE_ENCODING}]\n" if undecoded else ""
        more = f"\n[Lines {first}-{last} of {len(lines)}. Go on with offset {last + 1}.]" if last < len(lines) else ""
        return garbled + "\n".join(shown) + more

    path = place.locate(given.path)
    return place.reading(given.path, run)


def _as_read(edits: EditJournal, path: Path, name: str, data: bytes | None) -> tuple[TextFile, SeenFile]:
    """The file, if the model has read it as it is now."""
    if not data:
        return TextFile(), SeenFile("")
    if (seen := edits.seen.get(path)) is None:
        raise ToolError(f"{name} has not been read, so it was left alone.", "Read it first.")
    if seen.digest != digest(data):
        raise ToolError(f"{name} has changed since it was read, so it was left alone.", "Read it again.")
    return TextFile.of(data, seen.encoding), seen


def _meant(text: str, file: TextFile) -> str:
    """The model's text, with the chat-template tokens that it was shown disarmed as the file has them."""
    return text if rearmed(file.text) != file.text else rearmed(text)


def _unescaped(text: str) -> str:
    """A small model tends to escape its JSON twice, so that a line break arrives as a backslash and an n."""
    return re.sub(r"\\([nt\"\\])", lambda found: {"n": "\n", "t": "\t"}.get(found[1], found[1]), text)


def _change(place: ToolEnvironment, edits: EditJournal, name: str, before: bytes | None, text: str) -> ToolAction:
    path = place.locate(name, writing=True)
    file, seen = _as_read(edits, path, name, before)
    label, after = place.label(path), file.encode(text)
    if text.count(REDACTED) > file.text.count(REDACTED) and any(key in file.text for key in place.keys):
        raise ToolError(f"{REDACTED} stands for a key in {label}, which would be lost.", "Edit the text around it.")
    if after == before:
        return replace(place.reading(name, lambda: f"{label} already has this text; nothing changed."), needless=True)
    if before is not None and not os.access(path, os.W_OK):
        raise ToolError(f"{label} is read-only.")
    diff = list(difflib.unified_diff(_lines(file.text), _lines(text), lineterm=""))[2:]

    def run() -> str:
        if place.locate(name, writing=True) != path or _contents(path) != before:
            raise ToolError(f"{label} changed in the meantime, so it was left alone.", "Read it again.")
        edits.write(path, before, after)
        edits.saw(path, replace(seen, digest=digest(after), unread_from=min(seen.unread_from, 1)))
        added, removed = (sum(line.startswith(sign) for line in diff) for sign in "+-")
        return f"{'Created' if before is None else 'Changed'} {label} (+{added} -{removed})."

    unusual = not place.holds(path) or ".git" in map(str.lower, path.parts)
    asks = "It creates a file." if before is None else "It changes a file."
    if unusual:
        asks += " The file is outside the working folder, or git's own."
    return ToolAction(label, run, asks, "\n".join(diff), place.names(place.given(name)), unusual)


class WriteArguments(Arguments):
    """Create or overwrite a file."""

    path: str
    content: str


def _write(place: ToolEnvironment, edits: EditJournal, given: WriteArguments) -> ToolAction:
    before = _contents(path := place.locate(given.path, writing=True))
    file, seen = _as_read(edits, path, given.path, before)
    if seen.unread_from:
        cause = f"{given.path} has not been read whole and ungarbled, so it was left alone."
        raise ToolError(cause, f"Use edit, or read on from line {seen.unread_from}.")
    return _change(place, edits, given.path, before, file.in_style(_meant(given.content, file)))


class EditArguments(Arguments):
    """Replace exact text in a file."""

    path: str
    old_string: Annotated[str, Field(min_length=1, description="text that the file has now")]
    new_string: Annotated[str, Field(description="what takes its place")]
    replace_all: bool = False


def _edit(place: ToolEnvironment, edits: EditJournal, given: EditArguments) -> ToolAction:
    path = place.locate(given.path, writing=True)
    if place.unreadable(place.names(place.given(given.path))):
        raise ToolError(f"A deny rule covers reading {given.path}.")
    if (before := _contents(path)) is None:
        raise _missing(given.path)
    file, _ = _as_read(edits, path, given.path, before)
    for form in (str, rearmed, _unescaped):  # the first in which the old text is found holds for the new one too
        meant = form(given.old_string)
        old = f"(?:{_LINE_END})".join(map(re.escape, re.split(_LINE_END, meant)))
        new = file.in_style(_meant(form(given.new_string), file))
        text, found = re.subn(old, new.replace("\\", r"\\"), file.text)
        if found:
            break
    if found == 1 or (found and given.replace_all):
        return _change(place, edits, given.path, before, text)

    def explain() -> str:
        if found:
            raise ToolError(f"old_string occurs {found} times.", "Include more text around it, or set replace_all.")
        if given.new_string.strip() and given.new_string in file.text:
            cause = f"old_string is not in {place.label(path)}, but new_string is."
            raise ToolError(cause, "If you have made this edit already, go on to the next step.")
        wanted = given.old_string.strip().partition("\n")[0][:200]
        lines = dict.fromkeys(line[:200] for line in _lines(file.text)[:5000])
        nearest = "\n".join(difflib.get_close_matches(wanted, lines, n=3, cutoff=0.4))
        cure = "It must be text that the file has now, copied exactly."
        if len(file.text) < _SHORT_FILE:
            cure += " Or use write, with the file's whole new text."
        if nearest:
            cure += f" The nearest lines are:\n{nearest}"
        if _UNDECODED.search(file.text):
            cure = f"The file is not {file.codec}. {_NAME_THE_ENCODING}"
        raise ToolError(f"old_string is not in {place.label(path)}.", cure)

    return place.reading(given.path, explain)  # even a miss tells of the file's text
