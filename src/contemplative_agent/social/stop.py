"""Ending a session on SIGTERM, SIGHUP or Ctrl-C: at once, unless a write and its challenge are under way."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Stopped(BaseException):
    """Not an `Exception`, so that no handler for faults swallows it."""


def _say_finishing() -> None:
    """Unbuffered, since a signal can come in the middle of a `print`."""
    try:
        os.write(2, b"Finishing the write; interrupt again to abandon it\n")
    except OSError:  # the terminal is gone, and printing to it must not break the write off
        nowhere = os.open(os.devnull, os.O_WRONLY)
        for stream in (1, 2):
            os.dup2(nowhere, stream)


class Stop:
    def __init__(self) -> None:
        self._shielded = False
        self._requested = False

    def request(self, number: int = signal.SIGTERM, *_: object) -> None:
        """A second request does not wait, unless it is a hang-up: a closing terminal may send two."""
        patient = self._shielded and (not self._requested or number == signal.SIGHUP)
        self._requested = True
        if not patient:
            raise Stopped
        _say_finishing()

    @contextmanager
    def shield(self) -> Iterator[None]:
        self._shielded = True
        try:
            yield
        finally:
            self._shielded = False
        if self._requested:  # not reached by an error, such as a suspension, that must still be recorded
            raise Stopped

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        names = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            names.append(signal.SIGHUP)
        in_main = threading.current_thread() is threading.main_thread()
        previous = {name: signal.signal(name, self.request) for name in names if in_main}
        try:
            yield
        finally:
            for name, handler in previous.items():
                signal.signal(name, handler)
