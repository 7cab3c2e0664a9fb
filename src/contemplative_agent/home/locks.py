"""One job of a kind at a time in a home. The system frees a lock when its process dies."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.paths import Home

_GLANCE = 0.2  # seconds: longer than `is_running` holds a lock, so that a look never turns a job away


@contextmanager
def exclusive(home: Home, job: str, wait: float = 0) -> Iterator[None]:
    if home.read_only:
        yield
        return
    lock = FileLock(home.root / f".{job}.lock", mode=0o600)
    try:
        lock.acquire(timeout=max(wait, _GLANCE))
    except Timeout:
        raise AgentError(
            f"Another `{job}` is already running in {home.root}.", "Wait for it to end.", reason="locked"
        ) from None
    try:
        yield
    finally:
        lock.release()


def is_running(home: Home, job: str) -> bool:
    """Writes nothing, so it works on any disk."""
    try:
        with (home.root / f".{job}.lock").open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
