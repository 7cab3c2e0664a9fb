"""What each section of the quality benchmark is handed, and what it hands back.

This file also runs on the released code, so it imports only names that the release has.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import yaml

from benchmarks.answers import Answers, KeptBackend
from contemplative_agent.home.clock import SystemClock
from contemplative_agent.home.paths import Home, packaged
from contemplative_agent.home.settings import find_home, load_settings
from contemplative_agent.home.workspace import Workspace, open_workspace
from contemplative_agent.llm.mind import Mind, open_mind
from contemplative_agent.values.documents import Values, load_values

MODEL_SETTINGS = ("backend", "embedding_", "ollama_", "openai_", "anthropic_", "deepseek_", "context_", "model_")


@dataclass(frozen=True)
class Row:
    """One line of the report card. The released code's figure is found by the same label."""

    label: str
    figure: str
    target: str = ""
    met: bool | None = None
    """None where there is no target, or no way to tell."""


@dataclass(frozen=True)
class Agent:
    workspace: Workspace
    mind: Mind
    """Its backend is a `KeptBackend`, whose `calls` lists what was asked, with token counts."""
    values: Values


def shuffled(items: Iterable, key: Callable) -> list:
    """In an order that depends on the keys alone, so that a set cut from it is the same on any machine."""
    return sorted(items, key=lambda item: sha256(str(key(item)).encode()).digest())


class Bench:
    def __init__(self, answers: Path, home: Path | None = None, data: Path | None = None, parallel: int = 1):
        self.data = data
        """The folder of real data, or None: then a section uses cases of its own."""
        self.released = False
        """Whether `contemplative_agent` is the released code."""
        self.released_rows: dict[str, Row] = {}
        """The released code's rows of the section under way, if it was run, for targets that are relative."""
        self.folder = answers
        self._parallel = parallel
        self._settings = load_settings(find_home(home, os.environ, Path.cwd()), os.environ, Path.cwd())
        with self._workspace() as workspace:
            self.backend = open_mind(workspace).model.backend
        self.backend.context_tokens()  # an OpenAI-compatible server names its model only when it is asked
        self.answers = Answers(answers, self.backend.name)

    def cases(self, name: str):
        """The content of sections/NAME.yaml."""
        return yaml.safe_load((Path(__file__).with_name("sections") / f"{name}.yaml").read_text(encoding="utf-8"))

    def rows_of(self, name: str) -> list[dict]:
        """The rows of a JSON Lines file in the data folder."""
        return [json.loads(line) for line in (self.data / name).read_bytes().splitlines() if line.strip()]

    @contextmanager
    def agent(self, template: str = "contemplative", sample: int = 0, **settings) -> Iterator[Agent]:
        """A new home with the configured model, and otherwise the defaults and `settings`. Use it in one thread.

        Another `sample` number draws new answers to the same requests.
        """
        with self._workspace(template, **settings) as workspace:
            mind = open_mind(workspace, KeptBackend(self.backend, self.answers, sample))
            yield Agent(workspace, mind, load_values(workspace.home))

    @contextmanager
    def _workspace(self, template: str = "contemplative", **settings) -> Iterator[Workspace]:
        chosen = {name: value for name, value in self._settings if name.startswith(MODEL_SETTINGS)}
        with tempfile.TemporaryDirectory() as folder:
            home = Home(Path(folder) / "home")
            shutil.copytree(packaged("templates", template), home.root)
            merged = load_settings(home, {}, Path(folder)).model_copy(update=chosen | settings)
            with open_workspace(home, merged, SystemClock()) as workspace:
                yield workspace

    def each(self, work: Callable, cases: Iterable) -> list:
        """`work(case)` for every case, as many at once as --parallel allows. Each opens its own `agent`."""
        with ThreadPoolExecutor(self._parallel) as pool:
            return list(pool.map(work, cases))
