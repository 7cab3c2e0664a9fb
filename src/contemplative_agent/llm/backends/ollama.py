"""Ollama as the generation and embedding backend."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.http import TransportError
from contemplative_agent.llm.backend import BadAnswer, CannotThink, ModelUnavailable, NoReadings
from contemplative_agent.llm.backends.address import cloud_refusal, refuse_cloud_name
from contemplative_agent.llm.backends.base import (
    LocalBackend,
    refuses_logprobs,
    refuses_schemas,
    schema_in_words,
)
from contemplative_agent.llm.backends.tool_fallback import TOOL_PARAMETERS, ToolFallback
from contemplative_agent.llm.backends.wire import (
    Endpoint,
    HttpRefusal,
    Wire,
    first_logprobs,
    function_tools,
    shaped,
    tokens,
    tool_call,
)
from contemplative_agent.llm.chat import ChatReply, ChatRequest, Message, OnText

_KEEP_ALIVE = "30m"  # the prompt cache dies with the model, and cycles can be minutes apart


def task_prefix(model: str, *, query: bool) -> str:
    """nomic-embed-text was trained with a prefix on every input."""
    if "nomic-embed" not in model.lower():
        return ""
    return "search_query: " if query else "search_document: "


class _OllamaWire(Wire):
    """One model on an Ollama server."""

    def __init__(self, endpoint: Endpoint, capability: str) -> None:
        refuse_cloud_name(endpoint.model)
        super().__init__(endpoint)
        self.name = endpoint.model
        self._capability = capability

    def unreachable(self, error: TransportError) -> ModelUnavailable:
        cure = "Try a smaller model or a longer model_timeout." if error.sent else "Start it: `ollama serve`."
        return ModelUnavailable(f"Ollama at {self.endpoint.url} does not answer: {error}.", cure)

    def garbled(self, status: int = 200) -> ModelUnavailable:
        cause = f"{self.endpoint.url} answered HTTP {status}, and not as Ollama does."
        return ModelUnavailable(cause, "Check OLLAMA_BASE_URL.")

    @contextmanager
    def _answers(self, route: str, body: dict[str, Any] | None) -> Iterator[Iterator[dict[str, Any]]]:
        try:
            with self.events(f"api/{route}", body, lookup=route in ("show", "tags")) as events:
                yield map(self._local, events)
        except HttpRefusal as error:
            if error.status == 404:
                cure = f"Fetch it: `ollama pull {self.name}`."
                raise ModelUnavailable(f"Ollama has no model {self.name}.", cure, reason="model_missing") from None
            asked = body or {}
            if ("format" in asked and refuses_schemas(error)) or ("logprobs" in asked and refuses_logprobs(error)):
                raise
            # The wording for an over-long input varies by version.
            if error.status == 400 and route != "show" and not re.search("does not support|tool", error.said):
                cure = "Raise context_tokens if the prompt was too long."
                raise BadAnswer(error.cause, cure, reason="over_budget") from None
            raise

    def _local(self, answer: dict[str, Any]) -> dict[str, Any]:
        if answer.get("remote_host") or answer.get("remote_model"):
            raise cloud_refusal(self.name)
        return answer

    def _call(self, route: str, body: dict[str, Any] | None) -> dict[str, Any]:
        with self._answers(route, body) as answers:
            return next(answers)

    @cached_property
    def _shown(self) -> dict[str, Any]:
        """Fetched before the first prompt is sent, because a model of any name can point to the cloud."""
        shown = self._call("show", {"model": self.name})
        if self._capability not in (shaped(shown.get("capabilities"), list) or [self._capability]):
            variable = "OLLAMA_MODEL" if self._capability == "completion" else "OLLAMA_EMBEDDING_MODEL"
            raise UsageError(f"The model {self.name} cannot do {self._capability}.", f"Set {variable} to one that can.")
        return shown

    def identity(self) -> str:
        return self._identity

    @cached_property
    def _identity(self) -> str:
        _ = self._shown
        name = self.name.lower().removesuffix(":latest")
        for model in shaped(self._call("tags", None).get("models"), list):
            if isinstance(model, dict) and str(model.get("name")).lower().removesuffix(":latest") == name:
                return f"{name}@{str(model.get('digest')).removeprefix('sha256:')[:12]}"
        return name


class OllamaBackend(_OllamaWire, LocalBackend):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint, "completion")
        self._tools = ToolFallback(self.send, self._calls_tools)
        self._takes_schemas = True

    def context_tokens(self) -> int:
        info = shaped(self._shown.get("model_info"), dict)
        trained = info.get(f"{info.get('general.architecture')}.context_length")
        return min(self.endpoint.window, trained) if isinstance(trained, int) else self.endpoint.window

    def chat(self, request: ChatRequest, on_text: OnText) -> ChatReply:
        return self._tools.chat(request, on_text)

    def _calls_tools(self) -> bool:
        size = shaped(self._shown.get("model_info"), dict).get("general.parameter_count")
        tiny = isinstance(size, int) and size < TOOL_PARAMETERS
        return not tiny and "tools" in (shaped(self._shown.get("capabilities"), list) or ["tools"])

    def send(self, request: ChatRequest, on_text: OnText | None) -> ChatReply:
        """Some builds refuse every schema. They are told it in words from then on."""
        if request.think and "thinking" not in shaped(self._shown.get("capabilities"), list):
            raise CannotThink(f"Ollama says that {self.name} cannot think.")
        if request.schema and not self._takes_schemas:
            request = replace(schema_in_words(request), schema=None)
        try:
            return self._ask(request, on_text)
        except HttpRefusal as error:
            if request.logprobs and refuses_logprobs(error):
                raise NoReadings(error.cause, "Use a build of Ollama that gives logprobs.") from None
            if not (request.schema and refuses_schemas(error)):
                raise
        self._takes_schemas = False
        return self.send(request, on_text)

    def _ask(self, request: ChatRequest, on_text: OnText | None) -> ChatReply:
        body = self._body(request)
        if on_text:
            body |= {"messages": _messages(request), "stream": True} | function_tools(request.tools)
            message, last = self._stream(body, on_text)
        else:  # /api/generate with thinking off is the one route on which every model family obeys a schema
            [asked] = request.messages
            last = self._call("generate", body | {"system": request.system, "prompt": asked.text, "stream": False})
            message = Message("assistant", shaped(last.get("response"), str))
        read = tokens(last.get("prompt_eval_count"))
        if (read or 0) >= self.context_tokens():  # servers that predate `truncate`
            raise BadAnswer("Ollama cut the prompt to fit its window.", "Raise context_tokens.", reason="over_budget")
        finished = last.get("done") is True and last.get("done_reason") == "stop"
        logprobs, thinking = first_logprobs(last.get("logprobs")), shaped(last.get("thinking"), str)
        return ChatReply(message, finished, read, tokens(last.get("eval_count")), logprobs, thinking)

    def _body(self, request: ChatRequest) -> dict[str, Any]:
        options = {
            "num_predict": request.max_tokens,
            "temperature": request.temperature,
            # Older servers default to 1.1. That also falls on the end-of-turn token just before the answer,
            # so a short answer runs on with remarks about itself.
            "repeat_penalty": 1.0,
            "stop": list(request.stop) or None,
            "num_ctx": self.context_tokens(),  # the same on every call: a change reloads the model
        }
        body = {
            "model": self.name,
            "options": {name: value for name, value in options.items() if value is not None},
            "think": request.think,
            "truncate": False,  # otherwise Ollama silently drops the front, where the values are
            "shift": False,
            "keep_alive": _KEEP_ALIVE,
        }
        if request.schema:
            body["format"] = request.schema
        if request.logprobs:
            body |= {"logprobs": True, "top_logprobs": 20}  # the most that it allows
        return body

    def _stream(self, body: dict[str, Any], on_text: OnText) -> tuple[Message, dict[str, Any]]:
        """What the model said, and the stream's last object, which holds the counts."""
        text, calls, last = "", [], {}
        with self._answers("chat", body) as answers:
            for last in answers:
                message = shaped(last.get("message"), dict)
                if piece := shaped(message.get("content"), str):
                    text += piece
                    on_text(piece)
                for call in shaped(message.get("tool_calls"), list):
                    function = shaped(shaped(call, dict).get("function"), dict)
                    calls.append(tool_call(None, function.get("name"), function.get("arguments")))
        if last.get("done") is not True:
            raise self.broke_off()
        return Message("assistant", text, tuple(calls)), last


def _messages(request: ChatRequest) -> list[dict[str, Any]]:
    names = {call.id: call.name for message in request.messages for call in message.calls}
    sent: list[dict[str, Any]] = [{"role": "system", "content": request.system}] if request.system else []
    for message in request.messages:
        sent.append({"role": message.role, "content": message.text})
        if message.calls:
            functions = [{"name": call.name, "arguments": dict(call.arguments or {})} for call in message.calls]
            sent[-1]["tool_calls"] = [{"function": function} for function in functions]
        if message.role == "tool":
            sent[-1]["tool_name"] = names.get(message.answers, "")
    return sent


class OllamaEmbeddings(_OllamaWire):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint, "embedding")

    def embed(self, texts: Sequence[str], *, query: bool) -> list[list[float]]:
        prefix = task_prefix(self.identity(), query=query)
        body = {"model": self.name, "input": [prefix + text for text in texts], "keep_alive": _KEEP_ALIVE}
        # Ollama's own cutting is silent, and for some texts it fails all the same.
        return shaped(self._call("embed", body | {"truncate": False}).get("embeddings"), list)
