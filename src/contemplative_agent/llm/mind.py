"""Everything needed to ask a model something, assembled once for a home."""

from dataclasses import dataclass, field

from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import EmbeddingBackend, LLMBackend
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.llm.model import Model
from contemplative_agent.llm.prompts import SET_ASIDE, Prompts
from contemplative_agent.llm.providers import announcement, backend_for, embeddings_for
from contemplative_agent.llm.readings import Readings, WithoutReadings
from contemplative_agent.llm.untrusted import Wrapper


@dataclass(frozen=True)
class Mind:
    model: Model
    embedder: Embedder
    prompts: Prompts
    wrap: Wrapper
    readings: Readings = field(default_factory=WithoutReadings)

    def check(self) -> None:
        """Raises unless both models are fit for use. Of a vendor, only that a key and any SDK are there."""
        self.model.backend.context_tokens()
        _ = self.embedder.identity


def open_mind(
    workspace: Workspace, backend: LLMBackend | None = None, embeddings: EmbeddingBackend | None = None
) -> Mind:
    """Connects to nothing until it is used."""
    if backend is None and (notice := announcement(workspace.settings)):
        workspace.say(notice)
    prompts = Prompts(workspace.home.root / "prompts", SET_ASIDE.get(workspace.db))
    model = Model(backend or backend_for(workspace.settings), workspace.clock, workspace.calls)
    return Mind(
        model,
        Embedder(embeddings or embeddings_for(workspace.settings), workspace.db, workspace.calls, workspace.say),
        prompts,
        Wrapper(prompts, workspace.calls),
        Readings(model, prompts, workspace),
    )
