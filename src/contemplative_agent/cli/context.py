"""What a command is handed: the process's surroundings and the global flags."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from contemplative_agent.home.clock import Clock, SystemClock
from contemplative_agent.home.program import AsJson as AsJson
from contemplative_agent.home.terminal import say

if TYPE_CHECKING:
    from contemplative_agent.home.paths import Home
    from contemplative_agent.home.workspace import Workspace
    from contemplative_agent.opening import Needs
    from contemplative_agent.values.documents import Inventory, Values

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask. The audit log records that.")]


@dataclass
class Context:
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    cwd: Path = field(default_factory=Path.cwd)
    clock: Clock = field(default_factory=SystemClock)

    command: str | None = None
    """A program of your own that holds sessions says "run"."""
    home_flag: Path | None = None
    verbose: bool = False
    domain: Path | None = None
    constitution_dir: Path | None = None
    axioms: bool = True
    autonomy: Literal["approve", "guarded", "auto"] = "approve"
    scheduled: bool = False
    """The command runs within `job`, as every line of a schedule does."""

    @property
    def home(self) -> "Home":
        from contemplative_agent.home.settings import find_home

        return find_home(self.home_flag, self.environ, self.cwd)

    @contextmanager
    def workspace(
        self, *, create: bool = False, needs: "Needs | None" = None, rescue: bool = False
    ) -> Iterator["Workspace"]:
        """Open the home. Unless told what it `needs` from a 2.x home, it takes it that the caller learns."""
        from contemplative_agent.opening import open_home

        if needs is None:
            needs = "session" if self.command == "run" else "learning"
        surroundings = (self.home, self.environ, self.cwd, self.clock, say)
        domain = self.path(self.domain)
        with open_home(
            *surroundings, needs=needs, create=create, domain=domain, verbose=self.verbose, rescue=rescue
        ) as workspace:
            yield workspace

    def path(self, given: Path | None) -> Path | None:
        """A path from the command line, which counts from the working folder."""
        return None if given is None else self.cwd / given

    def values(self) -> "Values":
        from contemplative_agent.values.documents import load_values

        return load_values(self.home, constitution_dir=self.path(self.constitution_dir), axioms=self.axioms)

    def inventory(self) -> "Inventory":
        from contemplative_agent.values.documents import take_inventory

        return take_inventory(self.home, constitution_dir=self.path(self.constitution_dir), axioms=self.axioms)

    def secrets(self) -> set[str]:
        from contemplative_agent.home.settings import secrets_in_reach

        return secrets_in_reach(self.home, self.environ, self.cwd)


def context(ctx: typer.Context) -> Context:
    found: Context = ctx.obj
    return found
