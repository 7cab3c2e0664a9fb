"""The `bash` tool: how a command line is taken apart for the permission rules, and how any child process is run.

A child has no terminal and no provider keys, its time and output are capped, and nothing of it is left running.
"""

import codecs
import os
import re
import selectors
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pydantic import Field

from contemplative_agent.llm.providers import PROVIDERS
from self_agent.tools.base import (
    Arguments,
    CommandFailed,
    Tool,
    ToolAction,
    ToolEnvironment,
    ToolError,
    clip,
    left_out,
    tool,
)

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
_OF_PROVIDERS = (known.key_variable for name, known in PROVIDERS.items() if name != "ollama")
KEY_VARIABLES = (*_OF_PROVIDERS, "ANTHROPIC_AUTH_TOKEN", "MOLTBOOK_API_KEY")
_ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))")


def bash_tool(place: ToolEnvironment) -> Tool:
    return tool("bash", Bash, partial(_bash, place))


class Bash(Arguments):
    """Run a shell command."""

    command: Annotated[str, Field(min_length=1, max_length=100_000)]
    timeout: Annotated[int, Field(ge=1, description="seconds")] = 120


def _bash(place: ToolEnvironment, given: Bash) -> ToolAction:
    try:
        quoted = shlex.split(given.command)
    except ValueError:
        quoted = []
    refuse_named(place, [*quoted, *re.split(r"[\s;&|<>()=`'\"]+", given.command)])

    def run() -> str:
        seconds = min(given.timeout, MAX_SECONDS)
        return run_process(place, ["bash", "-c", given.command], seconds).report(place.limit)

    return ToolAction(given.command.strip(), run, "It runs a command.", aliases=tuple(possible_commands(given.command)))


def refuse_named(place: ToolEnvironment, words: list[str]) -> None:
    """Catches a guarded or denied file that is named outright. It is no sandbox."""
    refusal = place.guard.sweep()
    for word in dict.fromkeys(words):
        path = place.given(word)
        named = os.path.lexists(path) or (bool(re.search(r"/.*[*?]", word)) and os.path.lexists(path.parent))
        if word and named and (why := refusal(path)):
            raise ToolError(f"{word} is off limits: {why}.")
        if named and not path.is_dir() and "(" in (rule := place.unreadable(place.names(path))):
            raise ToolError(f"The rule {rule} denies {word}. Do not try another way.")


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
        if not (words := piece.split()):
            continue
        wrapped = _WRAPPER.fullmatch(words[0].rpartition("/")[2])
        for start in range(min(len(words), 40) if wrapped else 1):
            found.append(" ".join(words[start:]))
            found.append(" ".join([words[start].rpartition("/")[2], *words[start + 1 :]]))
    return found


@dataclass(frozen=True)
class Finished:
    code: int | None
    """None after a time-out."""
    output: str
    whole: bool

    def report(self, limit: int) -> str:
        """The output for the model. Raises if the process failed."""
        text = clip(_ESCAPES.sub("", self.output).rstrip(), limit - 100)
        if self.code is None:
            raise CommandFailed(f"Timed out; the command and all that it started were ended.\n{text}", None)
        if self.code:
            raise CommandFailed(f"Exit code {self.code}\n{text}", self.code)
        return text or "(no output)"


def run_process(
    place: ToolEnvironment,
    command: Sequence[str],
    seconds: float,
    *,
    feed: bytes = b"",
    extra: Mapping[str, str] | None = None,
    keep: int = 1 << 18,
    errors: int = subprocess.STDOUT,
) -> Finished:
    """Holds at most `keep` characters from each end of the output."""
    with tempfile.TemporaryFile() as stdin:
        stdin.write(feed)
        stdin.seek(0)
        child = subprocess.Popen(
            command,
            cwd=place.cwd,
            env={**place.environ, "PAGER": "cat", "GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "false", **(extra or {})},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )
    assert child.stdout
    held, dropped, ended, deadline = "", 0, False, time.monotonic() + seconds
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    with child, selectors.DefaultSelector() as selector:
        try:
            selector.register(child.stdout, selectors.EVENT_READ)
            while (left := deadline - time.monotonic()) > 0:
                if place.stop.is_set():
                    raise ToolError("Stopped by the user.")
                if not ended and child.poll() is not None:
                    # What it left in the background may hold the pipe open, so read on only for a moment.
                    ended, deadline = True, time.monotonic() + 0.5
                if not selector.get_map():
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(min(left, 0.1))
                        break
                elif selector.select(min(left, 0.1)):
                    if not (piece := os.read(child.stdout.fileno(), 1 << 16)):
                        selector.unregister(child.stdout)
                    held += decoder.decode(piece, final=not piece)
                    if len(held) > 2 * keep:
                        dropped += len(held) - 2 * keep
                        held = held[:keep] + held[-keep:]
            code = child.poll()
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
    return Finished(code, held[:keep] + left_out(dropped) + held[keep:] if dropped else held, not dropped)
