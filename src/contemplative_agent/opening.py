"""The one way to open a person's home. The commands, the page, experiments and the Python API all come through here."""

import glob
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

from contemplative_agent.home.clock import Clock
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.logged_database import CAUGHT_UP
from contemplative_agent.home.logs import unknown_decision
from contemplative_agent.home.paths import Home
from contemplative_agent.home.restoring import finish_restore
from contemplative_agent.home.settings import load_settings
from contemplative_agent.home.workspace import Say, Workspace, open_workspace
from contemplative_agent.legacy.migration import catch_up
from contemplative_agent.legacy.texts import with_domain
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.values.history import History

Needs = Literal["session", "review", "learning", "nothing"]
"""What the caller needs from a 2.x home. A 2.x file that cannot be read stops only those who need it.

A session needs the record of what was sent, and learning needs the patterns. A review takes whatever can be read.
With "nothing", no import is made.
"""


@contextmanager
def open_home(
    home: Home,
    environ: Mapping[str, str],
    cwd: Path,
    clock: Clock,
    say: Say,
    *,
    needs: Needs = "learning",
    create: bool = False,
    keyless: bool = False,
    domain: Path | None = None,
    overrides: Mapping[str, object] | None = None,
    verbose: bool = False,
    rescue: bool = False,
) -> Iterator[Workspace]:
    """Read the settings, catch up with the logs, apply domain.json, record hand edits, and import what 2.x left.

    `keyless` leaves the platform's key out of the settings. `domain` is a file to use in place of the home's own
    domain.json. `overrides` are settings that beat every other source. With `rescue`, a home on a read-only or full
    disk is opened all the same: the database is then a copy, and whatever is done to it is lost.
    """
    finish_restore(home, say)
    if not create and not home.root.is_dir():
        raise no_home(home)
    settings = load_settings(home, environ, cwd, domain, keyless=keyless)

    @contextmanager
    def opened(home: Home) -> Iterator[Workspace]:
        with open_workspace(home, settings, clock, say, verbose=verbose) as workspace:
            if domain is None:
                workspace = with_domain(workspace, environ, cwd)
            if overrides:
                workspace = replace(workspace, settings=workspace.settings.model_copy(update=overrides))
            db = workspace.db
            if CAUGHT_UP.get(db) or EpisodeLog(workspace).unknown_newest() or unknown_decision(home, db):
                from contemplative_agent.recovery import recover  # here, so that a sound home does not load it

                recover(workspace)
            History(workspace).catch_up()
            if needs != "nothing":
                catch_up(workspace, needs)
            yield workspace

    with ExitStack() as stack:
        if not (obstacle := home.write_obstacle() if rescue else None):
            try:
                workspace = stack.enter_context(opened(home))
            except (OSError, sqlite3.OperationalError) as error:  # there was some room, but not enough
                if not rescue:
                    raise
                obstacle = str(error)
        if obstacle:
            say(f"{home.root} cannot be written ({obstacle}), so it is only read and nothing is saved there.")
            workspace = stack.enter_context(opened(replace(home, read_only=obstacle)))
        yield workspace


def no_home(home: Home) -> UsageError:
    root, cure = home.root.resolve(), "Run `contemplative-agent init`, or check --home."
    if replaced := sorted(root.parent.glob(f"{glob.escape(root.name)}-replaced-*")):
        cure = f"A restore moved one to {replaced[-1]}. Rename that back, or run `restore` again."
    return UsageError(f"There is no home at {home.root}.", cure)
