"""The circuit breaker: model latency is a loop's only brake, so a dead server must stop the loop."""

from collections.abc import Iterator
from contextlib import contextmanager

from contemplative_agent.home.clock import Clock
from contemplative_agent.llm.backend import BreakerOpen, ModelUnavailable

FAILURES = 5
PAUSE_SECONDS = 120.0


class Breaker:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._failures = 0
        self._reopens = 0.0
        self._last = ""

    def check(self) -> None:
        if self._clock.now() < self._reopens:
            raise BreakerOpen(f"The model failed {self._failures} times in a row.", self._last)

    def count(self, error: ModelUnavailable) -> None:
        self._failures += 1
        self._last = str(error)
        if self._failures >= FAILURES:
            self._reopens = self._clock.now() + PAUSE_SECONDS

    @contextmanager
    def call(self) -> Iterator[None]:
        """After the pause one call goes through; if that fails too, the pause starts again."""
        self.check()
        try:
            yield
        except ModelUnavailable as error:
            self.count(error)
            raise
        self._failures = 0
