"""OpenAI's chat completions, which DeepSeek and local servers such as llama.cpp speak too."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from contemplative_agent.home.errors import UsageError
from contemplative_agent.llm.backend import ModelError, NoVector
from contemplative_agent.llm.backends.address import cloud_refusal, refuse_cloud_name
from contemplative_agent.llm.backends.base import (
    THINKING_TOKENS,
    LocalBackend,
    NegotiatingBackend,
    schema_in_words,
)
from contemplative_agent.llm.backends.ollama import task_prefix
from contemplative_agent.llm.backends.responses import ResponsesBackend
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

_TOP_LOGPROBS = 11  # the most that mlx_lm.server allows
_THINKING = {"reasoning_effort": "medium", "chat_template_kwargs": {"enable_thinking": True}}


class CompletionsBackend(NegotiatingBackend):
    route = "chat/completions"

    def _required(self, request: ChatRequest) -> dict[str, Any]:
        told = schema_in_words(request) if self._blind_to_schema() else request
        body = {"model": self.name, "messages": _messages(told), "max_tokens": request.max_tokens}
        return body | function_tools(request.tools)

    def _blind_to_schema(self) -> bool:
        return "response_format" in self._refused

    def _optional(self, request: ChatRequest, stream: bool) -> dict[str, Any]:
        return {
            "temperature": request.temperature,
            "stop": list(request.stop) or None,
            "stream_options": {"include_usage": True} if stream else None,
            "response_format": self._format(request.schema) if request.schema else None,
            "logprobs": request.logprobs or None,
            "top_logprobs": _TOP_LOGPROBS if request.logprobs else None,
        } | (_THINKING if request.think else self._no_thinking())

    def _format(self, schema: Mapping[str, Any]) -> dict[str, Any]:
        return {"type": "json_schema", "json_schema": {"name": "answer", "schema": dict(schema)}}

    def _no_thinking(self) -> dict[str, Any]:
        return {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}

    def _read(self, events: Iterator[dict[str, Any]], on_text: OnText | None) -> ChatReply:
        text, thinking, ending = "", "", None
        usage: dict[str, Any] = {}
        parts: list[dict[str, Any]] = []
        logprobs: dict[str, float] = {}
        for event in events:
            usage = shaped(event.get("usage"), dict) or usage
            choice = shaped(next(iter(shaped(event.get("choices"), list)), None), dict)
            ending = choice.get("finish_reason") or ending
            logprobs = logprobs or first_logprobs(shaped(choice.get("logprobs"), dict).get("content"))
            delta = shaped(choice.get("delta") or choice.get("message"), dict)
            thinking += shaped(delta.get("reasoning_content") or delta.get("reasoning"), str)
            if piece := shaped(delta.get("content"), str):
                text += piece
                if on_text:
                    on_text(piece)
            for fragment in shaped(delta.get("tool_calls"), list):
                _gather(parts, shaped(fragment, dict))
        if ending in (None, "insufficient_system_resource"):
            raise self._wire.broke_off()
        calls = tuple(tool_call(part["id"], part["name"], part["arguments"]) for part in parts)
        counts = tokens(usage.get("prompt_tokens")), tokens(usage.get("completion_tokens"))
        finished = ending in ("stop", "tool_calls")
        return ChatReply(Message("assistant", text, calls), finished, *counts, logprobs, thinking)


class OpenAIBackend(CompletionsBackend):
    """Some models take tools, or any request, only on the route `responses`. Their refusal says so."""

    _responses: ResponsesBackend | None = None

    def send(self, request: ChatRequest, on_text: OnText | None) -> ChatReply:
        if not self._responses:
            try:
                return super().send(request, on_text)
            except HttpRefusal as error:
                if not _wants_responses(error):
                    raise
                self._responses = ResponsesBackend(self._wire)
        return self._responses.send(request, on_text)

    def _give_way(self, error: HttpRefusal, sent: Set[str]) -> bool:
        return not _wants_responses(error) and super()._give_way(error, sent)

    def _required(self, request: ChatRequest) -> dict[str, Any]:
        body = super()._required(request)
        body["max_completion_tokens"] = body.pop("max_tokens")
        if "reasoning_effort" in self._refused:
            body["max_completion_tokens"] += THINKING_TOKENS
        return body

    def _no_thinking(self) -> dict[str, Any]:
        return {"reasoning_effort": "none"}


def _wants_responses(error: HttpRefusal) -> bool:
    return error.status in (400, 404) and "responses" in error.said.casefold()


class DeepSeekBackend(CompletionsBackend):
    """It promises JSON but takes no schema, so the schema goes into the prompt."""

    def _blind_to_schema(self) -> bool:
        return True

    def _format(self, schema: Mapping[str, Any]) -> dict[str, Any]:
        return {"type": "json_object"}

    def _no_thinking(self) -> dict[str, Any]:
        return {"thinking": {"type": "disabled"}}


def _gather(parts: list[dict[str, Any]], fragment: dict[str, Any]) -> None:
    """A call arrives in fragments that share an index. Some servers give no index, or the same one to every call."""
    index, call_id, function = fragment.get("index"), fragment.get("id"), shaped(fragment.get("function"), dict)
    part = next((part for part in reversed(parts) if part["index"] == index), None)
    if part is None or (function.get("name") and part["name"] and (index is None or call_id not in (None, part["id"]))):
        parts.append(part := {"index": index, "id": call_id, "name": "", "arguments": ""})
    part["name"] = part["name"] or function.get("name")
    arguments = function.get("arguments") or ""
    part["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)


def _messages(request: ChatRequest) -> list[dict[str, Any]]:
    sent: list[dict[str, Any]] = [{"role": "system", "content": request.system}] if request.system else []
    for message in request.messages:
        sent.append({"role": message.role, "content": message.text})
        for call in message.calls:
            function = {"name": call.name, "arguments": json.dumps(dict(call.arguments or {}), ensure_ascii=False)}
            sent[-1].setdefault("tool_calls", []).append({"id": call.id, "type": "function", "function": function})
        if message.role == "tool":
            sent[-1]["tool_call_id"] = message.answers
    return sent


_OLLAMA_WINDOW = 4096  # its default. Past it, its /v1 routes drop the start of a prompt without a word


@dataclass(frozen=True)
class _ServedModel:
    model: str
    window: int | None
    calls_tools: bool


def _side_route(endpoint: Endpoint, route: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
    """The answer on a route beside /v1 that only some servers have."""
    try:
        return Wire(replace(endpoint, url=endpoint.url.removesuffix("/v1"))).call(route, body, lookup=True)
    except ModelError:
        return {}


def _discover(wire: Wire) -> _ServedModel:
    """What the server tells of its model. OpenAI's routes have no word for the window, so each has its own."""
    at = wire.endpoint
    models = [shaped(model, dict) for model in shaped(wire.call("models", lookup=True).get("data"), list)]
    listed = {name: model for model in models if (name := shaped(model.get("id"), str))}
    if not at.model and len(listed) != 1:
        names = ", ".join(map(repr, list(listed)[:10]))
        raise UsageError(f"{at.url} serves {len(listed)} models.", f"Name one: {names}." if listed else "Load one.")
    name = at.model or next(iter(listed))
    refuse_cloud_name(name)
    entry = listed.get(name) or (models[0] if len(models) == 1 else {})
    size = tokens(shaped(entry.get("meta"), dict).get("n_params"))
    props = _side_route(at, "props")  # llama.cpp
    window = tokens(entry.get("max_model_len") or shaped(props.get("default_generation_settings"), dict).get("n_ctx"))
    if not window and (shown := _side_route(at, "api/show", {"model": name})):  # Ollama
        if shown.get("remote_host") or shown.get("remote_model"):
            raise cloud_refusal(name)
        if "model_info" in shown:
            own = re.search(r"num_ctx\s+(\d{1,9})", shaped(shown.get("parameters"), str))
            window = int(own[1]) if own else _OLLAMA_WINDOW
            size = tokens(shaped(shown["model_info"], dict).get("general.parameter_count"))
    templated = shaped(props.get("chat_template_caps"), dict).get("supports_tools") is not False
    return _ServedModel(name, window, templated and (size or TOOL_PARAMETERS) >= TOOL_PARAMETERS)


class CompatibleBackend(CompletionsBackend, LocalBackend):
    def __init__(self, endpoint: Endpoint) -> None:
        refuse_cloud_name(endpoint.model)
        super().__init__(Wire(endpoint))
        self._name = endpoint.model or "the server's model"
        self._tools = ToolFallback(self.send, lambda: self._served.calls_tools)

    @property
    def name(self) -> str:
        return self._name

    @cached_property
    def _served(self) -> _ServedModel:
        served = _discover(self._wire)
        self._name = _short(served.model)
        return served

    def identity(self) -> str:
        """These servers give no digest, so the model's name stands in."""
        return _short(self._served.model)

    def context_tokens(self) -> int:
        return min(self._wire.endpoint.window, self._served.window or self._wire.endpoint.window)

    def chat(self, request: ChatRequest, on_text: OnText) -> ChatReply:
        return self._tools.chat(request, on_text)

    def _required(self, request: ChatRequest) -> dict[str, Any]:
        return super()._required(request) | {"model": self._served.model}


class CompatibleEmbeddings:
    def __init__(self, endpoint: Endpoint) -> None:
        refuse_cloud_name(endpoint.model)
        self._wire = Wire(endpoint)

    @cached_property
    def _model(self) -> str:
        return _discover(self._wire).model

    @cached_property
    def _identity(self) -> str:
        """These servers give no digest, and llama.cpp answers to any name, so one vector's length and peak stand in."""
        [probe] = self.embed(["The tide turns."], query=False)
        return f"{_short(self._model).lower()}@{len(probe)}d{probe.index(max(probe))}"

    def identity(self) -> str:
        return self._identity

    def embed(self, texts: Sequence[str], *, query: bool) -> list[list[float]]:
        prefix = task_prefix(self._model, query=query)
        answer = self._wire.call("embeddings", {"model": self._model, "input": [prefix + text for text in texts]})
        rows = [shaped(row, dict) for row in shaped(answer.get("data"), list)]
        vectors = [
            shaped(row.get("embedding"), list) for row in sorted(rows, key=lambda r: shaped(r.get("index"), int))
        ]
        if len(vectors) != len(texts) or not all(
            row and all(isinstance(x, int | float) for x in row) for row in vectors
        ):
            cause = f"{self._wire.endpoint.url} did not return one vector for each text."
            raise NoVector(cause, "Check that it serves an embedding model.")
        return vectors


def _short(model: str) -> str:
    """A server may name a model by its file's path, which changes when the file moves."""
    return model.rpartition("/")[2] if model.startswith(("/", ".")) or model.endswith(".gguf") else model
