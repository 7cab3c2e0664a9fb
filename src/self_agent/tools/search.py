"""`grep` and `glob`, over the files that `read` could read without a further question."""

import json
import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field

from self_agent.config import expand
from self_agent.tools import process, scan
from self_agent.tools.base import SEARCH_SECONDS, Action, Arguments, Place, Tool, ToolError, tool

MAX_LISTED = 200
_SKIPPED = frozenset({".git", ".hg", ".svn", "node_modules", "__pycache__", ".tox"})
_GENERATED = frozenset({"pyvenv.cfg", "CACHEDIR.TAG"})
Glob = Annotated[str, Field(max_length=300)]


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    reached = {0}
    for step in pattern:
        if step == "**":
            reached = set(range(min(reached), len(parts) + 1))
        elif not (reached := {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], step)}):
            return False
    return len(parts) in reached


def _alternatives(pattern: str) -> list[str]:
    if not (braces := re.search(r"\{([^{}]*)\}", pattern)):
        return [pattern]
    if pattern.count("{") > 3 or pattern.count(",") > 30:
        raise ToolError("The pattern has too many alternatives.")
    choices = (pattern[: braces.start()] + choice + pattern[braces.end() :] for choice in braces[1].split(","))
    return [found for choice in choices for found in _alternatives(choice)]


def _files(place: Place, root: Path, pattern: str) -> Iterator[str]:
    """A pattern without a slash matches a name at any depth."""
    if root.is_file():
        yield from [] if place.unreadable(place.names(root)) else [place.label(root)]
        return
    if not root.is_dir():
        raise ToolError(f"There is no folder {place.label(root)}.")
    patterns = [Path(each if "/" in each else f"**/{each}").parts for each in _alternatives(pattern)]
    refusal, deadline = place.guard.sweep(), time.monotonic() + SEARCH_SECONDS
    for where, folders, names in os.walk(root):
        if place.stop.is_set() or time.monotonic() > deadline:
            raise ToolError("The search took too long.", "Name a smaller folder.")
        folder = Path(where)
        if folder != root and _GENERATED.intersection(names):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name not in _SKIPPED and not refusal(folder / name))
        inside, label = folder.relative_to(root).parts, f"{place.label(folder)}/".removeprefix("./")
        for name in sorted(names):
            if not any(_matches((*inside, name), steps) for steps in patterns) or not (path := folder / name).is_file():
                continue
            known_as: tuple[str, ...] = (label + name, str(path), name)
            if path.is_symlink():
                if not (path.resolve().is_relative_to(root) or place.holds(path.resolve())):
                    continue
                known_as = place.names(path)
            if not (refusal(path) or place.unreadable(known_as)):
                yield label + name


class Find(Arguments):
    """List files that match a pattern such as *.py."""

    pattern: Glob
    path: str = "."


def _glob(place: Place, given: Find) -> Action:
    # Folders at the start of the pattern are part of the path, so `../*` and `/etc/*` ask as reading there does.
    fixed = re.match(r"[^*?\[{]*/", given.pattern)
    where = str(Path(given.path) / expand(fixed[0], place.environ)) if fixed else given.path
    root, pattern = place.locate(where), f"./{given.pattern[fixed.end() :] or '*'}" if fixed else given.pattern

    def run() -> str:
        found = list(_files(place, root, pattern or "*"))
        more = f"\n[{len(found) - MAX_LISTED:,} more. Narrow the pattern.]" if len(found) > MAX_LISTED else ""
        return "\n".join(found[:MAX_LISTED]) + more or "No files match."

    return replace(place.reading(where, run), detail=f"for {pattern.removeprefix('./')}")


class Grep(Arguments):
    """Search files for a regular expression."""

    pattern: Annotated[str, Field(min_length=1, max_length=2000)]
    path: str = "."
    glob: Glob = "*"
    ignore_case: bool = False


def _grep(place: Place, given: Grep) -> Action:
    root = place.locate(given.path)
    try:
        re.compile(given.pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise ToolError(f"The pattern is not a regular expression: {error}.") from None

    def run() -> str:
        files = list(_files(place, root, given.glob))
        job = {"pattern": given.pattern, "flags": re.I * given.ignore_case, "files": files, "room": place.limit - 200}
        command = [sys.executable, "-I", "-Xutf8", scan.__file__, str(Path(scan.__file__).parents[2])]
        done = process.run(place, command, SEARCH_SECONDS, feed=json.dumps(job).encode())
        return "No matches." if done.code == 0 and not done.output else done.report(place.limit)

    return replace(place.reading(given.path, run), detail=f"for {given.pattern}")


def search_tools(place: Place) -> list[Tool]:
    return [
        tool("grep", Grep, partial(_grep, place), parallel=True),
        tool("glob", Find, partial(_glob, place), parallel=True),
    ]
