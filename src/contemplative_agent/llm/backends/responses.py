"""OpenAI's route `responses`, for the models that take no tools on chat completions.

The vendor is told to store nothing, so each request holds the whole conversation, without the model's reasoning.
"""

import json
from collections.abc import Iterator
from typing import Any

from contemplative_agent.llm.backends.base import THINKING_TOKENS, NegotiatingBackend
from contemplative_agent.llm.backends.wire import function_tools, shaped, tokens, tool_call
from contemplative_agent.llm.chat import ChatReply, ChatRequest, Message, OnText


class ResponsesBackend(NegotiatingBackend):
    route = "responses"

    def _required(self, request: ChatRequest) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.name,
            "input": [item for message in request.messages for item in _items(message)],
            "max_output_tokens": request.max_tokens + THINKING_TOKENS,
            "store": False,
        }
        if request.system:
            body["instructions"] = request.system
        for tool in function_tools(request.tools).get("tools", ()):  # a strict tool has no optional argument
            body.setdefault("tools", []).append({"type": "function", "strict": False} | tool["function"])
        if schema := request.schema:
            body["text"] = {
                "format": {"type": "json_schema", "name": "answer", "schema": dict(schema), "strict": False}
            }
        return body

    def _optional(self, request: ChatRequest, stream: bool) -> dict[str, Any]:
        return {"temperature": request.temperature, "reasoning": {"effort": "low"}}

    def _read(self, events: Iterator[dict[str, Any]], on_text: OnText | None) -> ChatReply:
        """A stream's last event repeats the whole answer."""
        streamed = ""
        whole: dict[str, Any] = {}
        for event in events:
            whole = event if "output" in event else shaped(event.get("response"), dict) or whole
            if event.get("type") == "error" or whole.get("error"):
                raise self._wire.failure(200, whole if whole.get("error") else event)
            if on_text and event.get("type") == "response.output_text.delta":
                streamed += (piece := shaped(event.get("delta"), str))
                on_text(piece)
        if whole.get("status") not in ("completed", "incomplete"):
            raise self._wire.broke_off()
        items = [shaped(item, dict) for item in shaped(whole.get("output"), list)]
        parts = [shaped(p, dict) for i in items if i.get("type") == "message" for p in shaped(i.get("content"), list)]
        text = "".join(shaped(part.get("text") or part.get("refusal"), str) for part in parts)
        if on_text and text and not streamed:
            on_text(text)
        uses = (item for item in items if item.get("type") == "function_call")
        calls = tuple(tool_call(use.get("call_id"), use.get("name"), use.get("arguments")) for use in uses)
        usage = shaped(whole.get("usage"), dict)
        counts = tokens(usage.get("input_tokens")), tokens(usage.get("output_tokens"))
        return ChatReply(Message("assistant", streamed or text, calls), whole["status"] == "completed", *counts)


def _items(message: Message) -> Iterator[dict[str, Any]]:
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.answers, "output": message.text}
    elif message.text:
        yield {"role": message.role, "content": message.text}
    for call in message.calls:
        arguments = json.dumps(dict(call.arguments or {}), ensure_ascii=False)
        yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments}
