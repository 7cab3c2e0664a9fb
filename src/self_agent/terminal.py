"""Asking at the terminal."""

import os
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from contemplative_agent.home.terminal import has_terminal


def ask(question: str) -> str | None:
    """None at the end of input, or without a terminal. What was typed ahead answers nothing."""
    if not has_terminal():
        return None
    with suppress(termios.error, OSError):
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
    if not sys.stderr.isatty():  # `input` may put its prompt there, where nobody would see it
        print(question, end="", flush=True)
    try:
        return input(question * sys.stderr.isatty()).strip()
    except EOFError:
        print()
        return None


def _in_background() -> bool:
    """Such a job would be suspended for changing the terminal."""
    with suppress(OSError):
        return os.tcgetpgrp(sys.stdout.fileno()) != os.getpgrp()
    return False


@contextmanager
def without_echo() -> Iterator[None]:
    """An echoed key, even "^C", moves the cursor, and text that is being redrawn would then show twice."""
    if not has_terminal() or _in_background():
        yield
        return
    before = termios.tcgetattr(sys.stdout)
    try:
        termios.tcsetattr(sys.stdout, termios.TCSANOW, [*before[:3], before[3] & ~termios.ECHO, *before[4:]])
        yield
    finally:
        with suppress(termios.error):  # the terminal may have gone
            termios.tcsetattr(sys.stdout, termios.TCSANOW, before)
