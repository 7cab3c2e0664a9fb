"""Ollama as the generation and embedding backend."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeVar

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.http import Http, TransportError
from contemplative_agent.home.settings import Settings
from contemplative_agent.home.text import one_line
from contemplative_agent.llm.address import cloud_refusal, ollama_url, refuse_cloud_name
from contemplative_agent.llm.backend import BadAnswer, ModelUnavailable, Reply, Request

_KEEP_ALIVE = "30m"  # the prompt cache dies with the model, and cycles can be minutes apart
_LOOKUP_SECONDS = 30.0
_Part = TypeVar("_Part")


def _shaped(value: object, kind: type[_Part]) -> _Part:
    """A part of an answer, or an empty one if it is not of the documented kind."""
    return value if isinstance(value, kind) else kind()


class _Served:
    """One model on an Ollama server."""

    def __init__(self, settings: Settings, name: str, capability: str) -> None:
        refuse_cloud_name(name)
        self.name = name
        self._capability = capability
        self._url = ollama_url(settings.ollama_base_url, settings.ollama_trusted_hosts)
        self._timeout = settings.model_timeout

    def _call(self, route: str, body: dict[str, Any] | None) -> dict[str, Any]:
        timeout = min(self._timeout, _LOOKUP_SECONDS) if route in ("show", "tags") else self._timeout
        try:
            response = Http(self._url, timeout).send("POST" if body else "GET", f"api/{route}", body=body)
        except TransportError as error:
            cure = "Try a smaller model or a longer model_timeout." if error.sent else "Start it: `ollama serve`."
            raise ModelUnavailable(f"Ollama at {self._url} does not answer: {error}.", cure) from error
        answer = response.json()
        if not isinstance(answer, dict):
            raise ModelUnavailable(
                f"{self._url} answered HTTP {response.status}, and not as Ollama does.",
                "Check OLLAMA_BASE_URL.",
            )
        if answer.get("remote_host") or answer.get("remote_model"):
            raise cloud_refusal(self.name)
        if response.status == 200 and not answer.get("error"):
            return answer
        if response.status == 404:
            raise ModelUnavailable(
                f"Ollama has no model {self.name}.",
                f"Fetch it: `ollama pull {self.name}`.",
                reason="model_missing",
            )
        problem = f"Ollama answered HTTP {response.status}: {one_line(str(answer.get('error')), 200)}."
        if response.status == 400 and route in ("generate", "embed"):
            raise BadAnswer(problem, "Raise context_tokens if the prompt was too long.", reason="over_budget")
        raise ModelUnavailable(problem, "See the Ollama server's log.")

    @cached_property
    def _shown(self) -> dict[str, Any]:
        """Fetched before the first prompt is sent, because a model of any name can point to the cloud."""
        shown = self._call("show", {"model": self.name})
        if self._capability not in (_shaped(shown.get("capabilities"), list) or [self._capability]):
            variable = "OLLAMA_MODEL" if self._capability == "completion" else "OLLAMA_EMBEDDING_MODEL"
            raise UsageError(f"The model {self.name} cannot do {self._capability}.", f"Set {variable} to one that can.")
        return shown


class OllamaBackend(_Served):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, settings.ollama_model, "completion")
        self._wanted_context = settings.context_tokens

    def context_tokens(self) -> int:
        info = _shaped(self._shown.get("model_info"), dict)
        trained = info.get(f"{info.get('general.architecture')}.context_length")
        return min(self._wanted_context, trained) if isinstance(trained, int) else self._wanted_context

    def generate(self, request: Request) -> Reply:
        options: dict[str, Any] = {
            "num_ctx": self.context_tokens(),  # the same on every call: a change reloads the model
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
        }
        if request.stop:
            options["stop"] = list(request.stop)
        body = {
            "model": self.name,
            "system": request.system,
            "prompt": request.prompt,
            "options": options,
            "stream": False,
            "think": False,
            "truncate": False,  # otherwise Ollama silently drops the front, where the values are
            "shift": False,
            "keep_alive": _KEEP_ALIVE,
        }
        # /api/generate with thinking off is the one route on which every model family obeys a schema.
        answer = self._call("generate", body | {"format": request.schema} if request.schema else body)
        if _shaped(answer.get("prompt_eval_count"), int) >= options["num_ctx"]:  # servers that predate `truncate`
            raise BadAnswer("Ollama cut the prompt to fit its window.", "Raise context_tokens.", reason="over_budget")
        return Reply(
            text=_shaped(answer.get("response"), str),
            finished=answer.get("done") is True and answer.get("done_reason") == "stop",
            prompt_tokens=answer.get("prompt_eval_count"),
            output_tokens=answer.get("eval_count"),
        )


class OllamaEmbeddings(_Served):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, settings.ollama_embedding_model, "embedding")

    def identity(self) -> str:
        return self._identity

    @cached_property
    def _identity(self) -> str:
        _ = self._shown
        name = self.name.lower().removesuffix(":latest")
        for model in _shaped(self._call("tags", None).get("models"), list):
            if isinstance(model, dict) and str(model.get("name")).lower().removesuffix(":latest") == name:
                return f"{name}@{str(model.get('digest')).removeprefix('sha256:')[:12]}"
        return name

    def embed(self, texts: Sequence[str], *, query: bool) -> list[list[float]]:
        # nomic-embed-text was trained with a task prefix on every input.
        prefix = ("search_query: " if query else "search_document: ") if "nomic-embed" in self.identity() else ""
        body = {"model": self.name, "input": [prefix + text for text in texts], "keep_alive": _KEEP_ALIVE}
        # Ollama's own cutting is silent, and for some texts it fails all the same.
        return _shaped(self._call("embed", body | {"truncate": False}).get("embeddings"), list)
