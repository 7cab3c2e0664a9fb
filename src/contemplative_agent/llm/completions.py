"""OpenAI's chat completions, which DeepSeek and the local servers speak too."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from contemplative_agent.llm.chat import ChatReply, ChatRequest, Message
from contemplative_agent.llm.hosted import THINKING_TOKENS, Hosted, with_schema
from contemplative_agent.llm.wire import function_tools, shaped, tokens, tool_call


class Completions(Hosted):
    route = "chat/completions"

    def _body(self, request: ChatRequest, schema: Mapping[str, Any] | None) -> dict[str, Any]:
        told = with_schema(request, schema) if self._blind_to_schema() else request
        body = {"model": self.name, "messages": _messages(told), "max_tokens": request.max_tokens}
        return body | function_tools(request.tools)

    def _blind_to_schema(self) -> bool:
        return "response_format" in self._refused

    def _wishes(
        self, request: ChatRequest, schema: Mapping[str, Any] | None, stop: tuple[str, ...], stream: bool
    ) -> dict[str, Any]:
        return {
            "temperature": request.temperature,
            "stop": list(stop) or None,
            "stream_options": {"include_usage": True} if stream else None,
            "response_format": self._format(schema) if schema else None,
        } | self._no_thinking()

    def _format(self, schema: Mapping[str, Any]) -> dict[str, Any]:
        return {"type": "json_schema", "json_schema": {"name": "answer", "schema": dict(schema)}}

    def _no_thinking(self) -> dict[str, Any]:
        return {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}

    def _read(self, events: Iterator[dict[str, Any]], on_text: Callable[[str], None]) -> ChatReply:
        text, ending = "", None
        usage: dict[str, Any] = {}
        parts: list[dict[str, Any]] = []
        for event in events:
            usage = shaped(event.get("usage"), dict) or usage
            choice = shaped(next(iter(shaped(event.get("choices"), list)), None), dict)
            ending = choice.get("finish_reason") or ending
            delta = shaped(choice.get("delta") or choice.get("message"), dict)
            if piece := shaped(delta.get("content"), str):
                text += piece
                on_text(piece)
            for fragment in shaped(delta.get("tool_calls"), list):
                _gather(parts, shaped(fragment, dict))
        if ending in (None, "insufficient_system_resource"):
            raise self._wire.broke_off()
        calls = tuple(tool_call(part["id"], part["name"], part["arguments"]) for part in parts)
        counts = tokens(usage.get("prompt_tokens")), tokens(usage.get("completion_tokens"))
        return ChatReply(Message("assistant", text, calls), ending in ("stop", "tool_calls"), *counts)


class OpenAIBackend(Completions):
    def _body(self, request: ChatRequest, schema: Mapping[str, Any] | None) -> dict[str, Any]:
        body = super()._body(request, schema)
        limit = body.pop("max_tokens") + THINKING_TOKENS * ("reasoning_effort" in self._refused)
        return body | {"max_completion_tokens": limit}

    def _no_thinking(self) -> dict[str, Any]:
        return {"reasoning_effort": "none"}


class DeepSeekBackend(Completions):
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
