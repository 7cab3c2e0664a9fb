"""What both programs do at a terminal: print with outside text made inert, and ask the person."""

import json
import sys
import termios
from contextlib import suppress

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.text import inert


def say(line: str) -> None:
    """Progress and errors."""
    print(inert(line), file=sys.stderr, flush=True)


def show(line: str = "") -> None:
    """Results."""
    print(inert(line), flush=True)


def show_json(result: object) -> None:
    print(json.dumps(result, indent=2), flush=True)


def has_terminal() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


def ask(question: str, *, fresh: bool = False, exact: bool = False) -> str | None:
    """None at the end of input, which is never an answer. For a `fresh` one, what was typed ahead is dropped.
    An `exact` one keeps the white space around it."""
    if fresh and has_terminal():
        with suppress(termios.error, OSError):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
    if not sys.stderr.isatty():  # `input` may put its prompt there, where nobody would see it
        print(question, end="", flush=True)
        question = ""
    try:
        return input(question) if exact else input(question).strip()
    except EOFError:
        show()
        return None


def confirmed(question: str, yes: bool) -> str | None:
    """How the person said yes, for the audit log; None if they did not."""
    if yes:
        return "yes-flag"
    if not has_terminal():
        raise UsageError("There is no terminal to ask on, so nothing was changed.", "To decide without one, add --yes.")
    answer = ask(f"{question} [y/N] ", fresh=True) or ""
    return "prompt" if answer.lower() in ("y", "yes") else None
