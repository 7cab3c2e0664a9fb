"""What a command is handed, and how its faults are worded."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from contemplative_agent.home import errors
from contemplative_agent.home.clock import Clock, SystemClock
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.paths import expand
from contemplative_agent.home.terminal import say

if TYPE_CHECKING:
    from contemplative_agent.llm.chat import ChatBackend
    from self_agent.config import Config
    from self_agent.memory.service import MemoryService


explained = partial(errors.explained, database="memory.db")


@contextmanager
def needs_extra(what: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        cure = "Install the extra: `pip install '.[assistant]'`, in the project's folder."
        raise UsageError(f"{what} needs {error.name}, which is missing or too old.", cure) from error


@dataclass
class AssistantContext:
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    cwd: Path = field(default_factory=Path.cwd)
    clock: Clock = field(default_factory=SystemClock)

    verbose: bool = False
    values: Path | None = None
    model: str = ""
    allow: tuple[str, ...] = ()

    @property
    def home(self) -> Path:
        from self_agent.tools.guard import looks_like_home

        home = expand(self.environ.get("SELF_AGENT_HOME", "").strip() or "~/.self-agent", self.environ).absolute()
        if looks_like_home(home):
            raise UsageError(f"{home} is a contemplative-agent home.", "Set SELF_AGENT_HOME to a folder of its own.")
        return home

    @property
    def project_folder(self) -> Path:
        """The git root, else the working folder."""
        here = self.cwd.resolve()
        return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)

    @property
    def project(self) -> str:
        return self.project_folder.name or "root"

    @cached_property
    def config(self) -> "Config":
        from self_agent.config import for_one_run, load_config

        return for_one_run(load_config(self.home), self.model, self.allow)

    @cached_property
    def backend(self) -> "ChatBackend":
        from self_agent.provider import open_chat

        return open_chat(self.config.provider, self.environ)

    @contextmanager
    def open_memory(self, model: bool = False) -> Iterator["MemoryService"]:
        """With `model`, it can reflect and compile."""
        from self_agent.memory.service import MemoryService
        from self_agent.provider import open_local_embeddings
        from self_agent.skill_files import project_skill_folders

        settings = self.config.provider
        try:
            embeddings = open_local_embeddings(settings, self.environ)
        except UsageError as error:
            say(f"Recall goes by words alone: {error}")
            embeddings = None
        backend = self.backend if model else None
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        service = MemoryService(
            self.home, project=self.project_folder, clock=self.clock, backend=backend, embeddings=embeddings
        )
        with closing(service):
            service.skills.of_project = project_skill_folders(self.cwd.resolve())
            yield service


Context = AssistantContext
"""The name by which a released program builds the second argument of `self_agent.cli.main`."""
