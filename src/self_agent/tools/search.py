"""`grep` and `glob`. A search covers only what `read` could read without a question, and follows .gitignore."""

import json
import os
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field
from wcmatch import glob

from contemplative_agent.home.paths import expand
from self_agent.tools import scan
from self_agent.tools.base import SEARCH_SECONDS, Arguments, Tool, ToolAction, ToolEnvironment, ToolError, rearmed, tool
from self_agent.tools.hidden import IgnoreRules, holds_secrets
from self_agent.tools.shell import run_process

MAX_LISTED = 200
_SKIPPED = frozenset({".git", ".hg", ".svn", "node_modules", "__pycache__", ".tox"})
_GENERATED = frozenset({"pyvenv.cfg", "CACHEDIR.TAG"})
Glob = Annotated[str, Field(max_length=300)]


def search_tools(place: ToolEnvironment) -> list[Tool]:
    return [
        tool("grep", GrepArguments, partial(_grep, place), parallel=True),
        tool("glob", GlobArguments, partial(_glob, place), parallel=True),
    ]


def _matcher(pattern: str) -> glob.WcMatcher[str]:
    """A pattern without a slash matches a name at any depth."""
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB
    if not pattern.startswith("./"):
        flags |= glob.MATCHBASE
    try:
        return glob.compile(pattern.removeprefix("./"), flags=flags)
    except Exception as error:  # wcmatch does not export the class of its limit's error
        raise ToolError(f"The pattern cannot be used: {error}.") from None


def files_under(place: ToolEnvironment, root: Path, pattern: str) -> Iterator[str]:
    if root.is_file():
        if not place.unreadable(place.names(root)):
            yield place.label(root)
        return
    if not root.is_dir():
        raise ToolError(f"There is no folder {place.label(root)}.")
    matcher = _matcher(pattern)
    refusal, deadline = place.guard.sweep(), time.monotonic() + SEARCH_SECONDS
    inherited = {root: IgnoreRules.above(root, place.cwd)}
    for where, folders, names in os.walk(root):
        if place.stop.is_set() or time.monotonic() > deadline:
            raise ToolError("The search took too long.", "Name a smaller folder.")
        folder = Path(where)
        if folder != root and _GENERATED.intersection(names):
            folders.clear()
            continue
        rules = (IgnoreRules() if ".git" in (*folders, *names) and folder != root else inherited[folder]).within(folder)
        wanted = (name for name in folders if name not in _SKIPPED and not rules.ignore(f"{folder / name}/"))
        folders[:] = sorted(name for name in wanted if not refusal(folder / name))
        inherited |= {folder / name: rules for name in folders}
        inside, label = folder.relative_to(root), f"{place.label(folder)}/".removeprefix("./")
        for name in sorted(names):
            if not matcher.match(str(inside / name)) or not (path := folder / name).is_file():
                continue
            known_as: tuple[str, ...] = (label + name, str(path), name)
            if path.is_symlink():
                if not (path.resolve().is_relative_to(root) or place.holds(path.resolve())):
                    continue
                known_as = place.names(path)
            if not (rules.ignore(str(path)) or holds_secrets(known_as) or refusal(path) or place.unreadable(known_as)):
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
        found = list(files_under(place, root, pattern or "*"))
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
        files = list(files_under(place, root, given.glob))
        flags = re.IGNORECASE if given.ignore_case else 0
        job = {"pattern": rearmed(given.pattern), "flags": flags, "files": files, "room": place.limit - 200}
        command = [sys.executable, "-I", "-Xutf8", scan.__file__, str(Path(scan.__file__).parents[2])]
        done = run_process(place, command, SEARCH_SECONDS, feed=json.dumps(job).encode())
        return "No matches." if done.code == 0 and not done.output else done.report(place.limit)

    return replace(place.reading(given.path, run), detail=f"for {given.pattern}")
