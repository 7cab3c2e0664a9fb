"""What a command is handed: the process's surroundings and the global flags."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from contemplative_agent.home.clock import Clock, SystemClock
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.terminal import say

if TYPE_CHECKING:
    from contemplative_agent.home.paths import Home
    from contemplative_agent.home.workspace import Workspace
    from contemplative_agent.legacy.migration import Purpose
    from contemplative_agent.values.documents import Values

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask. The audit log records that.")]

# What a command needs from a 2.x home. One that is not listed needs the patterns; `migrate` imports for itself.
_PURPOSES: "dict[str | None, Purpose]" = {
    **dict.fromkeys(("run", "register", "resume", "solve", "dialogue", "dialogue-peer"), "session"),
    **dict.fromkeys(("init", "inbox", "adopt-staged", "history", "revert", "remove-skill"), "review"),
    **dict.fromkeys(
        ("pin", "unpin", "verify", "compare", "install-schedule", "doctor", "backup", "meditate"), "review"
    ),
}


@dataclass
class Context:
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    cwd: Path = field(default_factory=Path.cwd)
    clock: Clock = field(default_factory=SystemClock)

    command: str | None = None
    home_flag: Path | None = None
    verbose: bool = False
    domain: Path | None = None
    constitution_dir: Path | None = None
    axioms: bool = True
    autonomy: Literal["approve", "guarded", "auto"] = "approve"

    @property
    def home(self) -> "Home":
        from contemplative_agent.home.settings import find_home

        return find_home(self.home_flag, self.environ, self.cwd)

    @contextmanager
    def workspace(self, *, create: bool = False) -> Iterator["Workspace"]:
        from contemplative_agent.home.settings import load_settings
        from contemplative_agent.home.workspace import open_workspace
        from contemplative_agent.legacy.migration import catch_up
        from contemplative_agent.legacy.texts import with_domain
        from contemplative_agent.values.history import History

        home = self.home
        if not create and not home.root.is_dir():
            raise UsageError(f"There is no home at {home.root}.", "Run `contemplative-agent init`, or check --home.")
        settings = load_settings(home, self.environ, self.cwd, self.domain and self.cwd / self.domain)
        with open_workspace(home, settings, self.clock, say, verbose=self.verbose) as opened:
            workspace = opened if self.domain else with_domain(opened, self.environ, self.cwd)
            History(workspace).catch_up()
            if self.command != "migrate":
                catch_up(workspace, _PURPOSES.get(self.command, "learning"))
            yield workspace

    def values(self) -> "Values":
        from contemplative_agent.values.documents import load_values

        folder = self.constitution_dir and self.cwd / self.constitution_dir
        return load_values(self.home, constitution_dir=folder, axioms=self.axioms)

    def secrets(self) -> set[str]:
        from contemplative_agent.home.settings import secrets_in_reach

        return secrets_in_reach(self.home, self.environ, self.cwd)


def context(ctx: typer.Context) -> Context:
    found: Context = ctx.obj
    return found
