"""Putting an unpacked backup in a home's place, so that a kill leaves the old home or the new one."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.files import write_atomic
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.paths import Home

_FRESH = "home"
_ASIDE = "aside"  # says where the old home goes, and so that the fresh one is whole


def _scratch(home: Home) -> Path:
    root = home.root.resolve()
    return root.parent / f".restoring-{root.name}"


@contextmanager
def fresh_home(home: Home) -> Iterator[Home]:
    """An empty home beside this one. It is removed again, unless it is put in place."""
    scratch = _scratch(home)
    scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
    with exclusive(Home(scratch), "restore"):
        try:
            fresh = Home(scratch / _FRESH)
            shutil.rmtree(fresh.root, ignore_errors=True)
            fresh.create()
            yield fresh
        finally:
            _finish(home)


def put_in_place(fresh: Home, home: Home, aside: Path | None) -> None:
    root = home.root.resolve()
    if aside:
        write_atomic(fresh.root.with_name(_ASIDE), os.fsencode(aside))
        root.rename(aside)
    fresh.root.rename(root)


def finish_restore(home: Home, say: Callable[[str], None]) -> None:
    """Complete a restore that was killed between its two renames, and clear away what any killed one left."""
    if os.path.lexists(scratch := _scratch(home)):
        # It may be running still, or the disk may be read-only.
        with suppress(AgentError, OSError), exclusive(Home(scratch), "restore"):
            if aside := _finish(home):
                say(f"An interrupted restore is now complete. The home that was there is {aside}")


def _finish(home: Home) -> str | None:
    """Where the old home went, if the fresh one had yet to take its place."""
    scratch, root, aside = _scratch(home), home.root.resolve(), None
    if (scratch / _ASIDE).exists() and (scratch / _FRESH).exists() and not root.exists():
        aside = os.fsdecode((scratch / _ASIDE).read_bytes())
        (scratch / _FRESH).rename(root)
    (scratch / _ASIDE).unlink(missing_ok=True)  # first, so that a half-deleted home is never taken for whole
    shutil.rmtree(scratch, ignore_errors=True)
    return aside
