"""Tool calls from local models that cannot make them, or that write them as text.

The fallback asks in two steps, because a small model is at its best with one bounded choice: first which tool, from an
enum; then that tool's arguments under its schema, or else the answer as streamed prose.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.backends.wire import HttpRefusal, parsed, shaped, tool_call
from contemplative_agent.llm.chat import ChatReply, ChatRequest, Message, OnText, ToolCall, ToolSpec

TOOL_PARAMETERS = 1_000_000_000
"""Smaller models advertise tools, and then call none."""
NO_TOOL = "reply"
_CHOICE_TOKENS = 64
_TOOLS = "You can use these tools:\n{tools}"
_CHOOSE = 'What is your next step? Answer in JSON as {{"tool": NAME}}. NAME is "{none}" to answer in words, or a tool.'
_FILL = "Give the arguments for {name} as one JSON object with this schema: {schema}"
_OPENINGS = ("{", "[{", "<tool_call>", "```json{", "```json[{", "```{", "```[{")
_WRAPPING = re.compile(r"</?tool_call>|```(?:json)?|[\s,\[\]]+")
_NO_TOOLS = re.compile(r"support\w* tool|tools? .{0,40}(support|require)|tool.call.parser", re.IGNORECASE)
_UNSAFE_KEYWORDS = ("pattern", "maxLength", "format")  # some of their values crash a server's grammar


class ToolFallback:
    def __init__(self, send: Callable[[ChatRequest, OnText], ChatReply], calls_tools: Callable[[], bool]) -> None:
        self._send_one = send
        self._steps: list[ChatReply] = []
        self._calls_tools = calls_tools
        self._refused = False

    def chat(self, request: ChatRequest, on_text: OnText) -> ChatReply:
        """The reply counts the tokens of every request that it took."""
        self._steps = []
        reply = self._reply(request, on_text)
        read = sum(step.prompt_tokens or 0 for step in self._steps) or reply.prompt_tokens
        written = sum(step.output_tokens or 0 for step in self._steps) or reply.output_tokens
        return replace(reply, prompt_tokens=read, output_tokens=written)

    def _send(self, request: ChatRequest, on_text: OnText) -> ChatReply:
        self._steps.append(reply := self._send_one(request, on_text))
        return reply

    def _reply(self, request: ChatRequest, on_text: OnText) -> ChatReply:
        if self._refused or not self._calls_tools():
            return self._constrained(request, on_text)
        if not request.tools:
            return self._send(request, on_text)
        try:
            return self._watched(request, request.tools, on_text) or self._constrained(request, on_text)
        except HttpRefusal as error:
            if error.status == 200 or not _NO_TOOLS.search(error.said):
                raise
        self._refused = True
        return self._constrained(request, on_text)

    def _watched(self, request: ChatRequest, tools: Sequence[ToolSpec], on_text: OnText) -> ChatReply | None:
        """Text that may be a call is held back until that is known. None if the model said nothing or botched one."""
        held: str | None = ""

        def watch(piece: str) -> None:
            nonlocal held
            if held is None:
                return on_text(piece)
            held += piece
            start = "".join(held[:200].split())
            if not any(start.startswith(opening) or opening.startswith(start) for opening in _OPENINGS):
                piece, held = held, None
                on_text(piece)
            return None

        reply = self._send(request, watch)
        if held is not None and reply.finished and not reply.message.calls:
            if calls := _written_calls(held, tools):
                return replace(reply, message=Message("assistant", "", calls))
            if not held.strip() or _botched(held, tools):
                return None
        if held:
            on_text(held)
        return reply

    def _constrained(self, request: ChatRequest, on_text: OnText) -> ChatReply:
        plain = replace(request, messages=_in_words(request.messages), tools=())
        if not request.tools:
            return self._send(plain, on_text)
        tools = {tool.name: tool for tool in request.tools}
        listed = _TOOLS.format(tools="\n".join(map(_signature, request.tools)))
        plain = replace(plain, system=f"{request.system}\n\n{listed}".strip())  # one prefix for every step
        none = NO_TOOL if NO_TOOL not in tools else f"{NO_TOOL}_in_words"
        choices = {"type": "object", "properties": {"tool": {"enum": [none, *tools]}}, "required": ["tool"]}
        short = replace(plain, max_tokens=_CHOICE_TOKENS)
        _, choice = self._ask(short, _CHOOSE.format(none=none), choices | {"additionalProperties": False})
        if tool := tools.get(shaped(shaped(choice, dict).get("tool"), str)):
            question = _FILL.format(name=tool.name, schema=json.dumps(dict(tool.parameters), ensure_ascii=False))
            reply, arguments = self._ask(plain, question, {"type": "object"} | _loosened(dict(tool.parameters)))
            call = tool_call(None, tool.name, arguments if isinstance(arguments, dict) else False)
            if not _just_made(call, request.messages):
                return replace(reply, message=Message("assistant", "", (call,)))
        if answer := self._watched(plain, request.tools, on_text):
            return answer
        raise BadAnswer("The model gave neither an answer nor a tool call.", "Try again, or use a larger model.")

    def _ask(self, request: ChatRequest, question: str, schema: Mapping[str, Any]) -> tuple[ChatReply, object]:
        messages = _in_words([*request.messages, Message("user", question)])
        reply = self._send(replace(request, messages=messages, temperature=0, schema=schema), lambda piece: None)
        return reply, parsed(re.sub(r"\A```\w*|```\Z", "", reply.message.text.strip()))


def _just_made(call: ToolCall, messages: Sequence[Message]) -> bool:
    """A tiny model that has a result tends to ask for it again, for ever."""
    earlier = (made for message in messages for made in message.calls if made.id == messages[-1].answers)
    return any((made.name, made.arguments) == (call.name, call.arguments) for made in earlier)


def _signature(tool: ToolSpec) -> str:
    return f"- {tool.name}({', '.join(shaped(tool.parameters.get('properties'), dict))}): {tool.description}"


def _in_words(messages: Sequence[Message]) -> list[Message]:
    """The conversation for a template that knows no tools, and may insist that the roles take turns. A call is told
    with its result: shown as the model's own words, a small model would imitate it in place of answering."""
    calls = {call.id: call for message in messages for call in message.calls}
    plain: list[Message] = []
    for message in messages:
        text = message.text
        if message.role == "tool" and (call := calls.get(message.answers)):
            arguments = json.dumps(dict(call.arguments or {}), ensure_ascii=False)
            text = f"You used the tool {call.name} with {arguments}. It returned this data:\n{text}"
        if not text.strip():
            continue
        said = Message("assistant" if message.role == "assistant" else "user", text)
        if plain and plain[-1].role == said.role:
            said = replace(said, text=f"{plain.pop().text}\n\n{text}")
        plain.append(said)
    return plain


def _loosened(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_loosened(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    # A property may be named like a keyword, but then its value is a schema.
    return {k: _loosened(v) for k, v in schema.items() if k not in _UNSAFE_KEYWORDS or isinstance(v, dict)}


def _botched(text: str, tools: Sequence[ToolSpec]) -> bool:
    """Whether the text starts as a call to one of the tools does, and is not even JSON."""
    named = re.match(r'[^{]*(\{)\s*"(?:name|tool)"\s*:\s*"([^"]*)"', text)
    if not named or named[2] not in {tool.name for tool in tools}:
        return False
    try:
        json.JSONDecoder().raw_decode(text, named.start(1))
    except (ValueError, RecursionError):
        return True
    return False


def _written_calls(text: str, tools: Sequence[ToolSpec]) -> tuple[ToolCall, ...]:
    """The calls in a text that holds nothing else. A call that is merely quoted in prose is never made."""
    calls, position = [], 0
    while position < len(text):
        if wrapping := _WRAPPING.match(text, position):
            position = wrapping.end()
            continue
        try:
            found, position = json.JSONDecoder().raw_decode(text, position)
        except (ValueError, RecursionError):
            return ()
        found = shaped(shaped(found, dict).get("function"), dict) or shaped(found, dict)
        arguments = found.get("arguments", found.get("parameters", False))
        call = tool_call(None, found.get("name", found.get("tool")), arguments)
        if call.arguments is None or call.name not in {tool.name for tool in tools}:
            return ()
        calls.append(call)
    return tuple(calls)
