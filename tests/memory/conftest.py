import numpy as np
import pytest

from contemplative_agent.home.paths import Home
from contemplative_agent.home.settings import load_settings
from contemplative_agent.home.workspace import open_workspace
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.memory.dedup import Filer
from contemplative_agent.memory.patterns import Pattern, PatternStore, Source
from contemplative_agent.memory.vectors import live_matrix
from tests.support.agent import FakeClock
from tests.support.ollama import word_vector


class Backend:
    """Embeds by `function`, plus a direction that all texts share, so that unrelated texts score about `floor`."""

    def __init__(self, name, function, floor):
        self.name, self.function, self.floor = name, function, floor
        self.texts, self.queries = [], []

    def identity(self):
        return self.name

    def embed(self, texts, *, query):
        own = np.array([self.function(text) for text in texts], float)
        own *= np.sqrt(1 - self.floor) / np.linalg.norm(own, axis=1, keepdims=True)
        (self.queries if query else self.texts).extend(texts)
        return [[*row, np.sqrt(self.floor)] for row in own]


class Memory:
    """A pattern store with an embedder. Patterns are named p1, p2, ... in the order they are offered."""

    def __init__(self, workspace):
        self.workspace, self.db, self.store = workspace, workspace.db, PatternStore(workspace.db)
        self.said, self.offered = [], 0
        self.use("words")

    def use(self, name, function=word_vector, floor=0.0):
        self.backend = Backend(name, function, floor)
        self.embedder = Embedder(self.backend, self.workspace.db, self.workspace.calls)

    def offer(self, text):
        self.offered += 1
        n = self.offered
        return Pattern(f"p{n}", text, "model", "prompt", float(n)), [Source(f"e{n}", f"author{n}", "thread", float(n))]

    def add(self, *texts):
        with self.db.transaction():
            for text in texts:
                self.store.add(*self.offer(text))

    def live(self):
        return live_matrix(self.db, self.embedder, self.said.append)

    def filer(self):
        return Filer(self.store, self.embedder, self.live())

    def file(self, *texts, filer=None):
        return (filer or self.filer()).file([self.offer(text) for text in texts], self.embedder.embed(texts))

    def quarantine(self, pattern_id):
        self.db.run("UPDATE patterns SET quarantine = 'forgotten' WHERE id = ?", pattern_id)


@pytest.fixture
def memory(tmp_path):
    home = Home(tmp_path / "home")
    with open_workspace(home, load_settings(home, {}, tmp_path, None), FakeClock()) as workspace:
        yield Memory(workspace)
