"""The home behind the page. Each request opens it anew, so threads share nothing and hand edits show at once."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from flask import current_app, g, render_template, request

from contemplative_agent.home.clock import Clock
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.paths import Home
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.settings import secrets_in_reach
from contemplative_agent.home.workspace import Say, Workspace
from contemplative_agent.llm.backend import EmbeddingBackend, ModelUnavailable
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.llm.providers import embeddings_for
from contemplative_agent.opening import open_home
from contemplative_agent.social.review import Drafts
from contemplative_agent.values.gate import Gate

SOURCE = "console"
_PATIENCE_SECONDS = 8.0  # for the embedder, after which a page does without it
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Site:
    home: Home
    environ: Mapping[str, str]
    cwd: Path
    clock: Clock
    on_fault: Callable[[Exception], None]
    say: Say = lambda line: None
    domain: Path | None = None

    @contextmanager
    def open(self, *, patient: bool = False) -> Iterator[Workspace]:
        """Unless `patient`, the model server gets only as long as a person will wait for a page."""
        surroundings = (self.home, self.environ, self.cwd, self.clock, self.say)
        with open_home(*surroundings, needs="review", keyless=True, domain=self.domain) as opened:
            timeout = min(opened.settings.model_timeout, _PATIENCE_SECONDS)
            hurried = opened.settings.model_copy(update={"model_timeout": timeout})
            yield opened if patient else replace(opened, settings=hurried)

    def secrets(self) -> Secrets:
        """The platform's key is known here by its shape only. The session, which holds it, screens again."""
        named = secrets_in_reach(self.home, self.environ, self.cwd)
        return Secrets(secret for secret in named if not secret.startswith("moltbook_"))


def site() -> Site:
    found: Site = current_app.extensions["site"]
    return found


def workspace() -> Workspace:
    if "workspace" not in g:
        g.workspace = g.setdefault("opened", ExitStack()).enter_context(site().open())
    found: Workspace = g.workspace
    return found


@dataclass(frozen=True)
class _FailFastEmbeddings:
    """Asks no more after one failure, so that a busy server costs a page one time-out at most."""

    backend: EmbeddingBackend

    def identity(self) -> str:
        return self.backend.identity()

    def embed(self, texts: Sequence[str], *, query: bool) -> list[list[float]]:
        if "no_embedder" in g:
            raise ModelUnavailable(g.no_embedder)
        try:
            return self.backend.embed(texts, query=query)
        except ModelUnavailable as error:
            g.no_embedder = f"{error.cause} Load the page again when the model server is free."
            raise


def with_embedder(read: Callable[[Embedder | None], _Result]) -> _Result:
    """What `read` gives with the embedder, or without it if its server cannot serve. The page then says why."""
    home = workspace()
    try:
        embedder = Embedder(_FailFastEmbeddings(embeddings_for(home.settings)), home.db, home.calls)
        _ = embedder.identity
        return read(embedder)
    except AgentError as error:
        g.setdefault("no_embedder", str(error))
    return read(None)


def page(name: str, **values: Any) -> str:
    waiting = len(Gate(workspace()).waiting()) + len(Drafts(workspace()).waiting())
    paused = workspace().steering().paused_at is not None
    return render_template(f"{name}.html", waiting_count=waiting, paused=paused, **values)


def this_page_with(**changes: object) -> str:
    """A link that keeps the page's other choices, such as its period or search."""
    arguments = {name: values for name, values in request.args.lists() if name != "done"}
    return f"{quote(request.path)}?{urlencode(arguments | changes, doseq=True)}"


def paged(things: Iterable[_Result], size: int) -> tuple[list[_Result], dict[str, int]]:
    """The part that `?page=` asks for, and the numbers of the pages beside it, or 0 where there is none."""
    number = min(max(1, request.args.get("page", 1, int)), 1_000_000)
    part = list(islice(things, (number - 1) * size, number * size + 1))
    return part[:size], {"newer": number - 1, "older": number + 1 if len(part) > size else 0}
