"""Running other programs, and ending them when this one is told to stop."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import IO

Command = Sequence[str | Path]
Environment = Mapping[str, str]

GRACE_SECONDS = 30


class SetupError(Exception):
    """A failure whose message names the cause and the cure."""


class Stopped(BaseException):
    """A signal asked this program to end."""

    def __init__(self, number: int) -> None:
        self.number = number


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def stop_on_signals() -> None:
    """Turn Ctrl-C, SIGTERM and a closed terminal into `Stopped`, so that clean-up runs."""

    def stop(number: int, _frame: FrameType | None) -> None:
        raise Stopped(number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)


def run(command: Command, env: Environment | None = None, cwd: Path | None = None) -> int:
    """Run a command on this terminal and return its exit status as a shell would."""
    child = start(command, env=env, cwd=cwd)
    try:
        status = child.wait()
    except Stopped as stop:
        _end(child, stop.number)
        raise
    return status if status >= 0 else 128 - status


def step(command: Command, failure: str, env: Environment | None = None) -> None:
    """Run a set-up step. Its output is shown only if it fails, followed by `failure`."""
    with tempfile.TemporaryFile() as output:
        child = start(command, env=env, output=output)
        try:
            status = child.wait()
        except Stopped:
            _end(child, signal.SIGTERM)
            raise
        if status != 0:
            output.seek(0)
            say(last_lines(output.read()))
            raise SetupError(failure)


def start(
    command: Command,
    env: Environment | None = None,
    cwd: Path | None = None,
    output: IO[bytes] | None = None,
    own_group: bool = False,
) -> subprocess.Popen[bytes]:
    """Start a command. One whose output is redirected gets no input either."""
    stdin = None if output is None else subprocess.DEVNULL
    try:
        return subprocess.Popen(
            command, env=env, cwd=cwd, stdin=stdin, stdout=output, stderr=output, start_new_session=own_group
        )
    except OSError as error:
        name = shlex.quote(str(command[0]))
        raise SetupError(f"Cannot run {name}: {error.strerror}. Check its path and permissions.") from error


def last_lines(output: bytes) -> str:
    return "\n".join(output.decode(errors="replace").splitlines()[-15:])


def _end(child: subprocess.Popen[bytes], number: int) -> None:
    """Let the child finish cleanly; a second signal, or too long a wait, kills it."""
    try:
        # The terminal has already sent Ctrl-C to the child, and a second one would cut its clean-up short.
        if not (number == signal.SIGINT and _in_foreground()):
            child.send_signal(number)
        with suppress(subprocess.TimeoutExpired):
            child.wait(GRACE_SECONDS)
    finally:
        child.kill()
        child.wait()


def _in_foreground() -> bool:
    try:
        with Path(os.ctermid()).open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
