"""Ending a session on SIGTERM or Ctrl-C: at once, unless a write and its challenge are under way."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Stopped(BaseException):
    """Not an `Exception`, so that no handler for faults swallows it."""


class Stop:
    def __init__(self) -> None:
        self._shielded = False
        self._requested = False

    def request(self, *_: object) -> None:
        """A second request does not wait."""
        patient = self._shielded and not self._requested
        self._requested = True
        if not patient:
            raise Stopped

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
        names = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        previous = {name: signal.signal(name, self.request) for name in names}
        try:
            yield
        finally:
            for name, handler in previous.items():
                signal.signal(name, handler)
