"""The `bash` tool, and how a command line is taken apart for the permission rules."""

import os
import re
import shlex
from functools import partial
from typing import Annotated

from pydantic import Field

from self_agent.tools import process
from self_agent.tools.base import Action, Arguments, Place, Tool, ToolError, tool

MAX_SECONDS = 600
# All that a plain command line may hold. Anything else could substitute, redirect, group or comment out.
_PLAIN = re.compile(
    r"""(?P<harmless>[ ]+(?:2>&1|[12]?>[ ]?/dev/null)(?=[ \n;&|]|\Z))
      | (?P<joint>&&|\|\||[;|\n])
      | '[^']*' | "[^"$`\\!]*" | [\w \t.,:/=+*?@%^~\[\]-]""",
    re.VERBOSE,
)
_WRAPPER = re.compile(
    r"\w+=.*|!|sudo|doas|env|xargs|find|command|builtin|exec|eval|nohup|nice|time|timeout|(ba|z|da)?sh"
    r"|if|then|elif|else|while|until|do"
)


def simple_commands(line: str) -> list[str] | None:
    """The commands that `line` chains or pipes, or None if it does anything more than that."""
    parts, position = [""], 0
    while position < len(line):
        if not (token := _PLAIN.match(line, position)):
            return None
        position = token.end()
        if token["joint"]:
            parts.append("")
        elif not token["harmless"]:
            parts[-1] += token[0]
    return [part.strip(" \t") for part in parts if part.strip(" \t")]


def possible_commands(line: str) -> list[str]:
    """For deny rules, which may err on the wide side: also what is nested, quoted or behind `sudo`."""
    found = []
    for piece in re.split(r"[;&|\n(){}`]", re.sub(r"\\\n|['\"\\]", "", line)):
        words = piece.split()
        starts = range(min(len(words), 40)) if words and _WRAPPER.fullmatch(words[0].rpartition("/")[2]) else [0]
        for start in starts if words else ():
            found.append(" ".join(words[start:]))
            found.append(" ".join([words[start].rpartition("/")[2], *words[start + 1 :]]))
    return found


def refuse_named(place: Place, words: list[str]) -> None:
    """Catches a guarded or denied file that is named outright. It is no sandbox."""
    refusal = place.guard.sweep()
    for word in dict.fromkeys(words):
        path = place.given(word)
        named = os.path.lexists(path) or (bool(re.search(r"/.*[*?]", word)) and os.path.lexists(path.parent))
        if word and named and (why := refusal(path)):
            raise ToolError(f"{word} is off limits: {why}.")
        if named and not path.is_dir() and "(" in (rule := place.unreadable(place.names(path))):
            raise ToolError(f"The rule {rule} denies {word}. Do not try another way.")


class Bash(Arguments):
    """Run a shell command."""

    command: Annotated[str, Field(min_length=1, max_length=100_000)]
    timeout: Annotated[int, Field(ge=1, description="seconds")] = 120


def _bash(place: Place, given: Bash) -> Action:
    try:
        quoted = shlex.split(given.command)
    except ValueError:
        quoted = []
    refuse_named(place, [*quoted, *re.split(r"[\s;&|<>()=`'\"]+", given.command)])

    def run() -> str:
        seconds = min(given.timeout, MAX_SECONDS)
        return process.run(place, ["bash", "-c", given.command], seconds).report(place.limit)

    return Action(given.command.strip(), run, "It runs a command.", aliases=tuple(possible_commands(given.command)))


def bash_tool(place: Place) -> Tool:
    return tool("bash", Bash, partial(_bash, place))
