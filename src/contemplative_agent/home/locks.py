"""One job of a kind at a time in a home. The system frees a lock when its process dies."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.paths import Home

_GLANCE = 0.2  # seconds: longer than `is_running` holds a lock, so that a look never turns a job away


@contextmanager
def exclusive(home: Home, job: str, wait: float = 0) -> Iterator[None]:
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
    path = home.root / f".{job}.lock"
    if not path.exists():
        return False
    try:
        with FileLock(path, mode=0o600, timeout=0):
            return False
    except Timeout:
        return True
