"""Anthropic's messages. Its current API takes no temperature."""

import importlib
import json
import re
from collections.abc import Iterator, Mapping, Set
from types import ModuleType
from typing import Any

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.llm.backends.base import THINKING_TOKENS, NegotiatingBackend, schema_in_words
from contemplative_agent.llm.backends.wire import Endpoint, HttpRefusal, Wire, shaped, tokens, tool_call
from contemplative_agent.llm.chat import ChatReply, ChatRequest, Message, OnText

_NEVER_DISABLED = ("claude-sonnet-5-5", "claude-sonnet-5-6")  # any other such model costs one refused request
_PROMPT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def _sdk() -> ModuleType:
    """It knows which parts of a schema the API takes. Its client is not used."""
    try:
        return importlib.import_module("anthropic")
    except ImportError:
        raise UsageError(
            "Anthropic needs the `anthropic` package, from the `cloud` extra.",
            "Install it: `pip install '.[cloud]'` in the project's folder.",
        ) from None


class _AnthropicWire(Wire):
    def check(self) -> None:
        _sdk()
        super().check()

    def headers(self) -> dict[str, str]:
        return {"x-api-key": self.endpoint.key, "anthropic-version": "2023-06-01"}


class AnthropicBackend(NegotiatingBackend):
    route = "v1/messages"

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(_AnthropicWire(endpoint))
        self._least_thinking = ["disabled", "between_tools"][endpoint.model.startswith(_NEVER_DISABLED) :]
        """The settings that the model has not refused, the lowest first."""
        self._thoughts: dict[str, list[dict[str, Any]]] = {}
        """By call id: a model that thought before a call wants that thought back with the result."""
        self._thought_after: dict[str, str] = {}
        """By call id, a digest of all that had been sent. A thought is refused once any of that has changed."""

    def send(self, request: ChatRequest, on_text: OnText | None) -> ChatReply:
        reply = super().send(request, on_text)
        if calls := reply.message.calls:
            self._thought_after[calls[0].id] = _fingerprint(request, self._messages(request))
        return reply

    def _give_way(self, error: HttpRefusal, sent: Set[str]) -> bool:
        if error.status == 400 and "thinking" in error.said:
            if self._thought_after and ("block" in error.said or "signature" in error.said):
                self._thought_after.clear()
                return True
            if len(self._least_thinking) > 1:
                del self._least_thinking[0]
                return True
        return super()._give_way(error, sent)

    def _required(self, request: ChatRequest) -> dict[str, Any]:
        if not self._format(request.schema):
            request = schema_in_words(request)
        body: dict[str, Any] = {
            "model": self.name,
            "max_tokens": request.max_tokens,
            "messages": self._messages(request),
        }
        if "thinking" in self._refused or (request.tools and self._least_thinking[0] != "disabled"):
            body["max_tokens"] += THINKING_TOKENS
        if request.system.strip():
            body["system"] = [{"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}]
        for tool in request.tools:
            described = {"name": tool.name, "description": tool.description, "input_schema": dict(tool.parameters)}
            body.setdefault("tools", []).append(described)
        return body

    def _format(self, schema: Mapping[str, Any] | None) -> dict[str, Any] | None:
        """The API refuses bounds in a schema, so the SDK moves them into the descriptions."""
        if not schema or "output_config" in self._refused:
            return None
        try:
            return {"format": {"type": "json_schema", "schema": _sdk().transform_schema(dict(schema))}}
        except (ValueError, AttributeError):  # a schema that it cannot express, or an SDK from before schemas
            return None

    def _optional(self, request: ChatRequest, stream: bool) -> dict[str, Any]:
        return {
            "thinking": {"type": self._least_thinking[0]},
            "stop_sequences": [text for text in request.stop if text.strip()] or None,
            "output_config": self._format(request.schema),
            "cache_control": {"type": "ephemeral"} if stream else None,  # a conversation is sent again each turn
        }

    def _messages(self, request: ChatRequest) -> list[dict[str, Any]]:
        """Roles take turns, all results of a turn share one message, and no text is blank."""
        sent: list[dict[str, Any]] = []
        for message in request.messages:
            blocks, first = [], message.calls[0].id if message.calls else ""
            if first in self._thoughts and self._thought_after.get(first) == _fingerprint(request, sent):
                blocks += self._thoughts[first]
            if message.role == "tool":
                blocks.append({"type": "tool_result", "tool_use_id": _id(message.answers), "content": message.text})
            elif message.text.strip():
                blocks.append({"type": "text", "text": message.text})
            for call in message.calls:
                arguments = dict(call.arguments or {})
                blocks.append({"type": "tool_use", "id": _id(call.id), "name": call.name, "input": arguments})
            role = "assistant" if message.role == "assistant" else "user"
            if sent and sent[-1]["role"] == role:
                sent[-1]["content"] += blocks
            elif blocks:
                sent.append({"role": role, "content": blocks})
        return sent

    def _read(self, events: Iterator[dict[str, Any]], on_text: OnText | None) -> ChatReply:
        blocks: dict[int, dict[str, Any]] = {}
        usage: dict[str, int] = {}
        text, ending = "", None
        for event in events:
            whole = event if event.get("type") == "message" else shaped(event.get("message"), dict)
            delta = shaped(event.get("delta"), dict)
            ending = delta.get("stop_reason") or whole.get("stop_reason") or ending
            counted = shaped(whole.get("usage") or event.get("usage"), dict)
            usage |= {name: number for name, number in counted.items() if isinstance(number, int)}
            opened = {index: shaped(block, dict) for index, block in enumerate(shaped(whole.get("content"), list))}
            index = shaped(event.get("index"), int)
            if "content_block" in event:
                opened[index] = shaped(event["content_block"], dict)
            blocks |= opened
            for field in ("partial_json", "thinking", "signature"):
                if index in blocks and (more := shaped(delta.get(field), str)):
                    blocks[index][field] = shaped(blocks[index].get(field), str) + more
            if piece := "".join(shaped(part.get("text"), str) for part in (*opened.values(), delta)):
                text += piece
                if on_text:
                    on_text(piece)
        if ending is None:
            raise self._wire.broke_off()
        finished = ending in ("end_turn", "stop_sequence", "tool_use")
        uses = [block for block in blocks.values() if block.get("type") == "tool_use"]
        calls = tuple(tool_call(b.get("id"), b.get("name"), b.get("partial_json") or b.get("input")) for b in uses)
        thoughts = [block for block in blocks.values() if block.get("type") in ("thinking", "redacted_thinking")]
        if calls and thoughts:
            self._thoughts[calls[0].id] = thoughts
        read = sum(usage.get(name, 0) for name in _PROMPT_COUNTS) or None
        return ChatReply(Message("assistant", text, calls), finished, read, tokens(usage.get("output_tokens")))


def _fingerprint(request: ChatRequest, sent: list[dict[str, Any]]) -> str:
    return digest(json.dumps([request.system, repr(request.tools), sent]))


def _id(call_id: str) -> str:
    """A resumed conversation may hold another server's ids."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", call_id)
