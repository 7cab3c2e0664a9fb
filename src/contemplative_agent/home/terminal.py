"""Printing, with outside text made inert."""

import json
import sys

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
