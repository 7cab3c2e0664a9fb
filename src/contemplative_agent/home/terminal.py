"""What both programs do at a terminal: print with outside text made inert, and end with an exit code."""

import json
import sys
import traceback
from collections.abc import Callable

from contemplative_agent.home.errors import AgentError, explained
from contemplative_agent.home.text import inert


def run_program(
    program: Callable[[], object], verbose: Callable[[], bool], explain: Callable[[Exception], AgentError] = explained
) -> int:
    """Run a command line and return its exit code. A failure is printed with its cause and cure.

    `verbose` is asked only after a failure, since it is `program` that reads the flags.
    """
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")  # a scheduler's locale may be plain ASCII
    try:
        program()
    except SystemExit as done:
        return int(done.code or 0)
    except Exception as error:
        if verbose():
            say(traceback.format_exc())
        failure = explain(error)
        say(f"Error: {failure}")
        return failure.exit_code
    return 0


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
