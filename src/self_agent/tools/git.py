"""The `git` tool. A call that only reads runs at once, with everything turned off that a repository could hook."""

import re
import shlex
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from self_agent.tools.base import SEARCH_SECONDS, Arguments, Tool, ToolAction, ToolEnvironment, ToolError, tool
from self_agent.tools.guard import entries
from self_agent.tools.hidden import holds_secrets
from self_agent.tools.shell import refuse_named, run_process

_LISTING = (
    r"--(oneline|graph|all|branches|tags|remotes|reverse|first-parent|merges|no-merges|follow|abbrev-commit|no-color"
    r"|no-decorate|no-patch|name-only|name-status|numstat|shortstat|summary|cached|staged|merge-base|left-right)"
    r"|--(stat|decorate|color|abbrev|pretty|find-renames|relative)(=.*)?|--(max-count|skip|since|until|after|before"
    r"|author|committer|grep|date|format|diff-filter)(=.*)?|-n?\d+|-[nisz]"
)
_PATCHES = (
    r"--(patch|word-diff|color-words|check|ignore-all-space|ignore-space-change|no-ext-diff|no-textconv|no-renames"
    r"|function-context|exit-code|quiet|minimal|patience|histogram)|--unified=\d+|-[UMC]\d*|-[puwbWR]|-[SGL].*"
)
_FILTERS = r"--(sort|format)=.*|--(list|contains|merged|no-merged|points-at|no-color)|-l"
_OPTIONS = {
    "status": r"--(short|branch|long|ignored|show-stash)|--(porcelain|untracked-files)(=\w+)?|-[sbz]+|-u\w*",
    **dict.fromkeys(("log", "show", "diff"), f"{_LISTING}|{_PATCHES}"),
    "blame": r"-L.*|-[welsMC]|--(line-)?porcelain|--date=.*",
    "shortlog": rf"{_LISTING}|-[sne]+",
    "rev-list": rf"{_LISTING}|--count",
    "rev-parse": r"--(abbrev-ref|short|verify|show-toplevel|show-prefix|git-dir|is-inside-work-tree)",
    "ls-files": r"--(cached|others|modified|deleted|stage|ignored|exclude-standard|full-name)|-[comdsiz]+",
    "ls-tree": r"--(name-only|long)|-[rdtl]+",
    "describe": r"--(tags|always|long|all|abbrev=\d+)",
    "merge-base": r"--(all|is-ancestor)",
    "branch": rf"{_FILTERS}|--(all|remotes|verbose|show-current)|-[arv]+",
    "tag": rf"{_FILTERS}|-n\d*",
    "remote": r"-v|--verbose",
}
_NO_CONTENT = re.compile(
    "add|commit|status|branch|tag|remote|fetch|pull|push|switch|checkout|restore|reset|merge|rebase|init|clone|rm|mv"
)
RUNS_PROGRAMS = re.compile(
    r"filter\..*|diff\.(external|orderfile|.*\.(command|textconv))|gpg\..*program|merge\..*\.driver|blame\.ignorerevsfile"
    r"|log\.diffmerges|mailmap\.file|core\.alternaterefscommand|hook\..*"
)
"""Settings of a repository by which a reading command can run a program, or open a file of the repository's choice."""
_SETTINGS = (
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "log.showSignature=false",
    "diff.submodule=short",
    "status.submoduleSummary=false",
    "safe.bareRepository=explicit",
    *(f"gpg.{kind}.program=false" for kind in ("openpgp", "x509", "ssh")),
)
_GIT = ("git", "--no-pager", *(word for setting in _SETTINGS for word in ("-c", setting)))
_OFFLINE = {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "none"}  # a partial clone would fetch what it lacks
_HISTORY = ("log", "--all", "--reflog", "--root", "-c", "--format=", "--name-only", "--no-renames", "-z")


def git_tool(place: ToolEnvironment) -> Tool:
    return tool("git", Git, _Repositories(place).prepare, parallel=True)


class Git(Arguments):
    """Run git, as in args "status"."""

    args: Annotated[
        str,
        BeforeValidator(lambda given: shlex.join(map(str, given)) if isinstance(given, list) else given),
        Field(max_length=100_000),
    ]


class _Repositories:
    def __init__(self, place: ToolEnvironment) -> None:
        self._place = place
        self._past: dict[tuple[Path, str], set[str]] = {}

    def _query(self, folder: Path, *words: str) -> str:
        command = [*_GIT, "-C", str(folder), *words]
        done = run_process(
            self._place, command, SEARCH_SECONDS, extra=_OFFLINE, keep=1 << 26, errors=subprocess.DEVNULL
        )
        if done.code is None or not done.whole:
            raise ToolError("The repository is too large to check for guarded files.", "Use bash.")
        return done.output

    def _guarded(self, top: Path) -> str:
        """A guarded file that the repository tracks or ever tracked. Its text could be had by a bare hash."""
        state = (top, self._query(top, "rev-parse", "--all", "HEAD"))
        if state not in self._past:
            self._past = {state: set(self._query(top, *_HISTORY).split("\0"))}
        names = self._past[state].union(self._query(top, "ls-files", "-z").split("\0"))
        paths = [top / name.lstrip("\n") for name in names if name.strip()]
        tracked: dict[Path, set[str]] = defaultdict(set)
        for path in paths:
            while path != top and path.name not in tracked[path.parent]:
                tracked[path.parent].add(path.name)
                path = path.parent
        refusal = self._place.guard.sweep(listing=lambda folder: [*tracked.get(folder, ()), *entries(folder)])
        return next((str(path.relative_to(top)) for path in paths if not path.is_symlink() and refusal(path)), "")

    def _hooked(self, top: Path) -> str:
        fields = self._query(top, "config", "--list", "--show-scope", "--name-only", "-z").split("\0")
        own = (name for scope, name in zip(fields[::2], fields[1::2], strict=False) if scope in ("local", "worktree"))
        if not fields[0] or not (top / ".git").exists():
            return "core.worktree"
        return next((name for name in own if RUNS_PROGRAMS.fullmatch(name.lower())), "")

    def prepare(self, given: Git) -> ToolAction:
        place = self._place
        try:
            words = shlex.split(given.args)
        except ValueError as error:
            raise ToolError(f"args cannot be read: {error}.") from None
        if words[:1] == ["git"]:
            words = words[1:]
        folder, rest = place.cwd, [word for at, word in enumerate(words) if (at, word) != (0, "--no-pager")]
        while rest[:1] == ["-C"] and len(rest) > 1:
            folder, rest = (folder / rest[1]).resolve(), rest[2:]
        if not rest:
            raise ToolError("args is empty.", 'Give a git command, such as "status".')
        paths = [
            folder / piece for word in rest[1:] for piece in {word, word.partition(":")[2], word.partition("=")[2]}
        ]
        refuse_named(place, [str(path) for path in (folder, *paths)])
        existing = [path for path in (folder, *paths) if len(path.name) < 256 and path.exists()]
        outside = not all(place.holds(path.resolve()) for path in existing)
        found = self._query(folder, "rev-parse", "--show-toplevel").removesuffix("\n")
        if not found and rest[0] not in ("init", "clone", "version", "--version", "config", "ls-remote"):
            raise ToolError(f"{folder} is not in a git repository.")
        beyond = not all(path.resolve().is_relative_to(found) for path in existing)
        if {"diff", "grep"} & {*rest} and (beyond or any(word.startswith(("--no-ind", "--untr")) for word in rest)):
            raise ToolError("This tool does not compare or search files outside the repository.", "Use read or grep.")
        if found and shows_content(rest) and (name := self._guarded(Path(found))):
            raise ToolError(
                f"This repository tracks or tracked {name}, which is off limits, so git may show no file's text.",
                "status, log and diff --stat work, as do read and grep.",
            )
        asks = ""
        if not only_reads(rest):
            asks = "It can write or run something."
        elif shows_content(rest) and holds_secrets(map(str, paths)):
            asks = "It sends the model a file that may hold secrets."
        elif outside:
            asks = "It reads outside the working folder."
        elif found and (setting := self._hooked(Path(found))):
            asks = f"This repository sets {setting}, by which git can run a program or read elsewhere."

        def run() -> str:
            if not only_reads(rest):
                return run_process(place, ["git", "--no-pager", *words], 120).report(place.limit)
            # Looking into a submodule would run git under that one's settings.
            shallow = ["--ignore-submodules=dirty"] if rest[0] in ("status", "diff") else []
            command = [*_GIT, "-C", str(folder), rest[0], *shallow, *rest[1:]]
            return run_process(place, command, SEARCH_SECONDS, extra=_OFFLINE).report(place.limit)

        return ToolAction(shlex.join(words), run, asks, aliases=(" ".join(words), " ".join(rest)), named_only=True)


def options_of(words: Sequence[str]) -> list[str]:
    """Also those after `--`, which is itself a value when it follows an option that takes one."""
    return [word for word in words[1:] if word.startswith("-") and word != "--"]


def only_reads(words: Sequence[str]) -> bool:
    command, options = words[0], options_of(words)
    if list(words) in (["stash", "list"], ["worktree", "list"], ["reflog"], ["--version"], ["version"]):
        return True
    if command not in _OPTIONS or not all(re.fullmatch(_OPTIONS[command], option) for option in options):
        return False
    if any(re.search(r"%[-+ ]?G|%\(\*?signature", word) for word in words):  # these formats start gpg
        return False
    names = len(words) - 1 > len(options)  # with a name, these three create something
    if names and command in ("branch", "tag", "remote"):
        return words[1] in ("-l", "--list", "--contains", "--merged")
    return True


def shows_content(words: Sequence[str]) -> bool:
    """Whether the output could quote a file."""
    command, options = words[0], options_of(words)
    if command in ("log", "diff"):
        summary = any(re.fullmatch("--(name-only|name-status|(num|short)?stat)", option) for option in options)
        return not ((command == "log" or summary) and all(re.fullmatch(_LISTING, option) for option in options))
    if only_reads(words):
        return command in ("show", "blame")
    return not _NO_CONTENT.fullmatch(command) or any(re.match(r"-[a-z]*[vpie]|--(v|pa|int|ed)", o) for o in options)
