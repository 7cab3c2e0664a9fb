"""Questions at the terminal. End of input is never an answer."""

import contextlib
import sys
import termios
from collections.abc import Sequence

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.terminal import has_terminal, show


def ask(question: str) -> str | None:
    if not sys.stderr.isatty():  # `input` may put its prompt there, where nobody would see it
        print(question, end="", flush=True)
        question = ""
    try:
        return input(question).strip()
    except EOFError:
        show()
        return None


def _drop_typed_ahead() -> None:
    """What was typed before a question was on the screen is no answer to it."""
    if has_terminal():
        with contextlib.suppress(termios.error, OSError):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)


def choose(choices: Sequence[str]) -> str | None:
    """One of `choices`, each of which may be given by its first letter."""
    question = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices) + "? "
    _drop_typed_ahead()
    while (answer := ask(question)) is not None:
        for choice in choices:
            if answer.lower() in (choice, choice[0]):
                return choice
    return None


def ask_text() -> str | None:
    """Typed at the prompt, since a session starts no editor."""
    show("Type the new text, and end it with a line that holds only a full stop.")
    lines = []
    while (line := ask("> ")) != ".":
        if line is None:
            return None
        lines.append(line)
    return "\n".join(lines)


def offer_for_editing(text: str) -> None:
    with contextlib.suppress(ImportError):
        import readline

        readline.clear_history()
        for line in filter(None, text.splitlines()):
            readline.add_history(line)
        show("The Up key brings back the draft's paragraphs.")


def confirmed(question: str, yes: bool) -> str | None:
    """How the person said yes, for the audit log; None if they did not."""
    if yes:
        return "yes-flag"
    if not has_terminal():
        raise UsageError("There is no terminal to ask on, so nothing was changed.", "To decide without one, add --yes.")
    _drop_typed_ahead()
    return "prompt" if (ask(f"{question} [y/N] ") or "").lower() in ("y", "yes") else None
