"""Which git calls only read. Options are listed by name, because git also takes any abbreviation of one."""

import re
from collections.abc import Sequence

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
    return not (names and command in ("branch", "tag", "remote")) or words[1] in (
        "-l",
        "--list",
        "--contains",
        "--merged",
    )


def shows_content(words: Sequence[str]) -> bool:
    """Whether the output could quote a file."""
    command, options = words[0], options_of(words)
    if command in ("log", "diff"):
        summary = command == "log" or any(
            re.fullmatch("--(name-only|name-status|(num|short)?stat)", o) for o in options
        )
        return not (summary and all(re.fullmatch(_LISTING, option) for option in options))
    if only_reads(words):
        return command in ("show", "blame")
    return not _NO_CONTENT.fullmatch(command) or any(re.match(r"-[a-z]*[vpie]|--(v|pa|int|ed)", o) for o in options)
