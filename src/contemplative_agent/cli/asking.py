"""Asking the person, at the prompt or in their editor. End of input is never an answer."""

import contextlib
import shlex
import subprocess
import sys
import termios
from collections.abc import Mapping, Sequence
from pathlib import Path

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import read_text, write_atomic
from contemplative_agent.home.terminal import has_terminal, show


def confirmed(question: str, yes: bool) -> str | None:
    """How the person said yes, for the audit log; None if they did not."""
    if yes:
        return "yes-flag"
    if not has_terminal():
        raise UsageError("There is no terminal to ask on, so nothing was changed.", "To decide without one, add --yes.")
    _drop_typed_ahead()
    return "prompt" if (ask(f"{question} [y/N] ") or "").lower() in ("y", "yes") else None


def choose(choices: Sequence[str]) -> str | None:
    """One of `choices`, each of which may be given by its first letter."""
    question = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices) + "? "
    _drop_typed_ahead()
    while (answer := ask(question)) is not None:
        for choice in choices:
            if answer.lower() in (choice, choice[0]):
                return choice
    return None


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


def edit_file(path: Path, text: str, environ: Mapping[str, str]) -> str:
    """The file stays until the caller removes it, so a refused approval loses no work, and a second try resumes it."""
    if not path.exists():
        write_atomic(path, text.encode())
    editor = environ.get("VISUAL") or environ.get("EDITOR") or "vi"
    try:
        subprocess.run([*shlex.split(editor), str(path)], check=True)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        raise UsageError(
            f"The editor {editor} failed, so nothing was approved.",
            f"Set EDITOR, or edit {path} and give it to --text.",
        ) from error
    return read_text(path)
