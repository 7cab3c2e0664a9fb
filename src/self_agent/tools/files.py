"""The file tools: `read`, `write`, `edit`, `grep` and `glob`.

A changed file keeps its encoding, line ends and mode. A search covers only what `read` could read without a question.
"""

import difflib
import json
import os
import re
import stat
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field
from wcmatch import glob

from contemplative_agent.home.files import exact_codec, read_bytes, write_atomic
from contemplative_agent.home.paths import expand
from contemplative_agent.home.text import count
from self_agent.tools import scan
from self_agent.tools.base import SEARCH_SECONDS, Arguments, Tool, ToolAction, ToolEnvironment, ToolError, tool
from self_agent.tools.shell import run_process

MAX_FILE_BYTES = 10 << 20
_LINE_END = r"\r\n|\r(?!\n)|(?<!\r)\n"
MAX_LISTED = 200
_SKIPPED = frozenset({".git", ".hg", ".svn", "node_modules", "__pycache__", ".tox"})
_GENERATED = frozenset({"pyvenv.cfg", "CACHEDIR.TAG"})
Glob = Annotated[str, Field(max_length=300)]


def file_tools(place: ToolEnvironment) -> list[Tool]:
    return [
        tool("read", ReadArguments, partial(_read, place), parallel=True),
        tool("write", WriteArguments, partial(_write, place), outside=False),
        tool("edit", EditArguments, partial(_edit, place)),
        tool("grep", GrepArguments, partial(_grep, place), parallel=True),
        tool("glob", GlobArguments, partial(_glob, place), parallel=True),
    ]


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
        mark = "\ufeff" if text.startswith("\ufeff") else ""
        return cls(text.removeprefix(mark), codec, mark)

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


class ReadArguments(Arguments):
    """Read a file."""

    path: str
    offset: Annotated[int, Field(ge=1, description="first line")] = 1
    limit: Annotated[int, Field(ge=1)] = 2000


def _read(place: ToolEnvironment, given: ReadArguments) -> ToolAction:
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


def _change(place: ToolEnvironment, name: str, before: bytes | None, file: TextFile, text: str) -> ToolAction:
    path, after = place.locate(name, writing=True), file.encode(text)
    label = place.label(path)
    if after == before:
        return replace(place.reading(name, lambda: f"{label} already has this text; nothing changed."), needless=True)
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
    if unusual:
        asks += " The file is outside the working folder, or git's own."
    return ToolAction(label, run, asks, "\n".join(diff), place.names(place.given(name)), unusual)


class WriteArguments(Arguments):
    """Create or overwrite a file."""

    path: str
    content: str


def _write(place: ToolEnvironment, given: WriteArguments) -> ToolAction:
    before = _contents(place.locate(given.path, writing=True))
    file = TextFile.of(before or b"")
    return _change(place, given.path, before, file, file.in_style(given.content))


class EditArguments(Arguments):
    """Replace exact text in a file."""

    path: str
    old_string: Annotated[str, Field(min_length=1)]
    new_string: str
    replace_all: bool = False


def _edit(place: ToolEnvironment, given: EditArguments) -> ToolAction:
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


def _matcher(pattern: str) -> glob.WcMatcher[str]:
    """A pattern without a slash matches a name at any depth."""
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB
    if not pattern.startswith("./"):
        flags |= glob.MATCHBASE
    try:
        return glob.compile(pattern.removeprefix("./"), flags=flags)
    except Exception as error:  # wcmatch does not export the class of its limit's error
        raise ToolError(f"The pattern cannot be used: {error}.") from None


def _files(place: ToolEnvironment, root: Path, pattern: str) -> Iterator[str]:
    if root.is_file():
        if not place.unreadable(place.names(root)):
            yield place.label(root)
        return
    if not root.is_dir():
        raise ToolError(f"There is no folder {place.label(root)}.")
    matcher = _matcher(pattern)
    refusal, deadline = place.guard.sweep(), time.monotonic() + SEARCH_SECONDS
    for where, folders, names in os.walk(root):
        if place.stop.is_set() or time.monotonic() > deadline:
            raise ToolError("The search took too long.", "Name a smaller folder.")
        folder = Path(where)
        if folder != root and _GENERATED.intersection(names):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name not in _SKIPPED and not refusal(folder / name))
        inside, label = folder.relative_to(root), f"{place.label(folder)}/".removeprefix("./")
        for name in sorted(names):
            if not matcher.match(str(inside / name)) or not (path := folder / name).is_file():
                continue
            known_as: tuple[str, ...] = (label + name, str(path), name)
            if path.is_symlink():
                if not (path.resolve().is_relative_to(root) or place.holds(path.resolve())):
                    continue
                known_as = place.names(path)
            if not (refusal(path) or place.unreadable(known_as)):
                yield label + name


class GlobArguments(Arguments):
    """List files that match a pattern such as *.py."""

    pattern: Glob
    path: str = "."


def _glob(place: ToolEnvironment, given: GlobArguments) -> ToolAction:
    # Folders at the start of the pattern are part of the path, so `../*` and `/etc/*` ask as reading there does.
    fixed = re.match(r"[^*?\[{]*/", given.pattern)
    where, pattern = given.path, given.pattern
    if fixed:
        where, pattern = str(Path(where) / expand(fixed[0], place.environ)), f"./{pattern[fixed.end() :] or '*'}"
    root = place.locate(where)

    def run() -> str:
        found = list(_files(place, root, pattern or "*"))
        more = f"\n[{len(found) - MAX_LISTED:,} more. Narrow the pattern.]" if len(found) > MAX_LISTED else ""
        return "\n".join(found[:MAX_LISTED]) + more or "No files match."

    return replace(place.reading(where, run), detail=f"for {pattern.removeprefix('./')}")


class GrepArguments(Arguments):
    """Search files for a regular expression."""

    pattern: Annotated[str, Field(min_length=1, max_length=2000)]
    path: str = "."
    glob: Glob = "*"
    ignore_case: bool = False


def _grep(place: ToolEnvironment, given: GrepArguments) -> ToolAction:
    root = place.locate(given.path)
    try:
        re.compile(given.pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ToolError(f"The pattern is not a regular expression: {error}.") from None

    def run() -> str:
        files = list(_files(place, root, given.glob))
        flags = re.IGNORECASE if given.ignore_case else 0
        job = {"pattern": given.pattern, "flags": flags, "files": files, "room": place.limit - 200}
        command = [sys.executable, "-I", "-Xutf8", scan.__file__, str(Path(scan.__file__).parents[2])]
        done = run_process(place, command, SEARCH_SECONDS, feed=json.dumps(job).encode())
        return "No matches." if done.code == 0 and not done.output else done.report(place.limit)

    return replace(place.reading(given.path, run), detail=f"for {given.pattern}")
