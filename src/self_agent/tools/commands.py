"""What the form of a command line tells: whether it runs tests, whether it only looks, and its useful prefix."""

import re

from self_agent.tools.shell import simple_commands

_LAUNCHER = r"(?:(?:uv|poetry|pipenv|pdm|hatch) run |bundle exec |npx |pnpm exec )?"
_PYTHON = r"(?:\S*/)?python[\d.]* "
_SCRIPT = rf"(?:{_PYTHON}|(?:node|ruby|perl|php|bash|sh) )"
_CHECKER = (
    rf"(?:{_PYTHON}-m |\S*/)?"
    r"(?:pytest|unittest|tox|nox|mypy|pyright|flake8|pylint|ruff check"
    r"|jest|vitest|mocha|eslint|tsc|rspec|phpunit|ctest)"
)
_BUILDER = r"(?:(?:npm|pnpm|yarn|bun)(?: run)?|cargo|go|make|just|rake|mix|dotnet|deno|swift|mvn|gradle|\./gradlew)"
_CHECK = re.compile(
    rf"(?:\w+=\S* |timeout \d+ )*{_LAUNCHER}"
    rf"(?:{_CHECKER}|{_BUILDER} (?:tests?|check|lint|vet|clippy)(?::\S+)?|node --test"
    rf"|(?:{_SCRIPT}(?:\S*/)?|\S*/)(?:(?:run_?)?(?:test|check)s?(?:[_.-]\S*)?|\S*[_.]test\.\w+))(?= |\Z)"
)
_PREFIX = re.compile(
    rf"{_LAUNCHER}(?:{_CHECKER}|ruff format|black|prettier|ls|mkdir|git (?:add|commit|status|switch)"
    rf"|{_BUILDER} (?!(?:run|exec|x|dlx|eval|install|i|add|publish|deploy)\b)[a-z][\w:-]*"
    rf"|{_SCRIPT}\w[\w./-]*\.\w+|\./[\w./-]+)(?= |\Z)"
)
# Wider than what an allow rule may cover, since a check that is taken out of a line needs permission of its own.
_TOKEN = re.compile(
    r"""(?P<dropped>(?:[ ][12&]?)?>>?[ ]?(?:&[12]|"[^"]*"|'[^']*'|[^\s;&|()<>]+) | (?<!\S)\#[^\n]*)
      | (?P<joint>&&|\|\||\|&|[;|\n(])
      | '[^']*' | "(?:\\.|[^"\\])*+" | \\. | \$\([^()]*\) | (?!<<|[$<=]\()[^'"`&>\\]""",
    re.VERBOSE | re.DOTALL,
)
_SETS_UP = ("cd", "source", ".", "export")
_LOOKS = re.compile(
    r"(?:ls|cat|head|tail|wc|find|which|pwd|echo|printf|stat|file|tree|sort|true|cd|git (?:status|log|diff|show)"
    r"|(?:grep|rg)(?!.* -[a-z]*q))(?= |\Z)"
)
_HANDLES_FILES = re.compile(r"(?:touch|mkdir|rm|rmdir|cp|mv|ln|chmod|sed|tee|git|sleep)(?= |\Z)")


def _parts(line: str) -> list[str]:
    plain = simple_commands(line)
    return [part.strip() for part in re.split(r"&&|\|\||[;|\n]", line)] if plain is None else plain


def _without_output(line: str) -> list[str]:
    """Its commands, without where their output goes. Empty for a here-document, a background job and the like."""
    parts, position = [""], 0
    while position < len(line) and line[position] != ")":  # a subshell's `cd` does not hold for what follows
        if not (token := _TOKEN.match(line, position)):
            return []
        position = token.end()
        if token["joint"]:
            parts.append("")
        elif not token["dropped"]:
            parts[-1] += token[0]
    return [part.strip() for part in parts if part.strip()]


def check_in(line: str) -> str:
    """The tests or linters that `line` runs, without what could hide their exit code or has effects of its own.

    Empty if it runs none, or is not plain enough to be taken apart."""
    parts = _without_output(line)
    last = max((at for at, part in enumerate(parts) if _CHECK.match(part)), default=-1)
    return " && ".join(part for part in parts[: last + 1] if _CHECK.match(part) or part.split()[0] in _SETS_UP)


def covers(check: str, other: str) -> bool:
    """Whether `check` runs all that `other` does, as `pytest -q` does for `python -m pytest tests/a.py`."""

    def words(line: str) -> set[str]:
        return set(re.sub(rf"{_LAUNCHER}{_PYTHON}-m |{_LAUNCHER}| -[qvxs]+\b| --tb=\w+", "", line).split())

    return words(check) <= words(other)


def only_looks(line: str) -> bool:
    """Its failure, such as a search that finds nothing, says nothing about the work."""
    return all(_LOOKS.match(part) for part in _parts(line))


def proves_nothing(line: str) -> bool:
    """Its success says nothing about the work."""
    return all(_LOOKS.match(part) or _HANDLES_FILES.match(part) for part in _parts(line))


def prefix_of(command: str) -> str:
    """The words that say what a development command does, whatever follows. Empty for any other command."""
    found = _PREFIX.match(command)
    return found[0] if found else ""
