"""What a model's text holds besides its answer: its reasoning, and tool calls that the server did not recognise."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from contemplative_agent.llm.backends.wire import parsed, shaped, tool_call
from contemplative_agent.llm.chat import ToolCall, ToolSpec

_REASONING = re.compile(
    r"\A(?:\s*+(?:<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z)|\[THINK\].*?(?:\[/THINK\]|\Z)))*+\s*+",
    re.DOTALL | re.IGNORECASE,
)
_OPENED_BY_TEMPLATE = re.compile(r"\A(?:(?!<think>|```).)*?^</think>", re.DOTALL | re.MULTILINE)
_CODE_OR_CALL = re.compile(
    r"""(?P<fence>`{3,}+).*?(?:(?P=fence)|\Z) | `[^`\n]*+(?:`|\Z)
      | (?P<call><tool_call>\s*+(?:[{\[<]|\w+\s*+[<({]|\Z) | <function=[\w.-]+[>\s({]
        | <function_calls> | <invoke\ name=" | \[TOOL_CALLS\] | <\|(?:python_tag|tool_call\w*)\|?> | <｜tool▁call)""",
    re.DOTALL | re.VERBOSE,
)
_UNFINISHED_TAG = re.compile(r"(?:<[\w|｜▁=.-]{0,80}|<invoke [a-z=]{0,5}|\[[A-Z_]{0,10})\Z")
_BETWEEN = re.compile(
    r"</?(?:tool_call|function_calls)>|\[TOOL_CALLS\]|<\|python_tag\|>|\[GOAL_(?:COMPLETE|FAILED)\]|[\s,*\[\]]"
)
_TAGGED = re.compile(r'<function=([\w.-]+)>(.*?)</function>|<invoke name="([\w.-]+)">(.*?)</invoke>', re.DOTALL)
_PARAMETER = re.compile(r'\s*<parameter(?:=| name=")([\w.-]+)"?>\n?(.*?)\n?</parameter>\s*', re.DOTALL)


@dataclass(frozen=True)
class ReadReply:
    text: str
    calls: tuple[ToolCall, ...] = ()
    botched: str = ""
    """What was written as a call, and cannot be made."""


def _split(text: str) -> tuple[str, str]:
    """The answer, and all from the first call on. A call in a code span or block is only quoted."""
    text = _REASONING.sub("", text)
    at = next((found.start() for found in _CODE_OR_CALL.finditer(text) if found["call"]), len(text))
    return text[:at], text[at:]


def shown_so_far(text: str) -> str:
    """The part of a streamed reply that is sure to be the answer. It only grows as the reply does."""
    answer, calls = _split(text)
    return answer if calls else _UNFINISHED_TAG.sub("", answer)


def read_reply(text: str, tools: Sequence[ToolSpec]) -> ReadReply:
    answer, written = _split(_OPENED_BY_TEMPLATE.sub("", text) if "</think>" in text else text)
    if not written and (bare := _calls(answer, tools)) and {call.name for call in bare} <= {t.name for t in tools}:
        return ReadReply("", bare)  # the JSON of calls without their tags, and nothing else
    calls = _calls(written, tools)
    return ReadReply(answer.strip(), calls, "" if calls else written)


def _calls(text: str, tools: Sequence[ToolSpec]) -> tuple[ToolCall, ...]:
    """None unless the text holds calls alone, since words after one may be about it, or an invented result."""
    calls, at = [], 0
    while at < len(text):
        if found := _BETWEEN.match(text, at):
            at = found.end()
            continue
        if found := _TAGGED.match(text, at):
            name, at = found[1] or found[3], found.end()
            call = tool_call(None, name, _arguments(name, found[2] or found[4] or "", tools))
        else:
            try:
                value, at = json.JSONDecoder(strict=False).raw_decode(text, at)
            except (ValueError, RecursionError):
                return ()
            fields = shaped(shaped(value, dict).get("function"), dict) or shaped(value, dict)
            call = tool_call(None, fields.get("name"), fields.get("arguments", fields.get("parameters", False)))
        if call.arguments is None or not call.name:
            return ()
        calls.append(call)
    return tuple(calls)


def _arguments(name: str, body: str, tools: Sequence[ToolSpec]) -> object:
    """A value between tags is text, unless the tool's schema gives it another type."""
    if body.lstrip().startswith("{"):
        return parsed(body) or body
    known = next((shaped(tool.parameters.get("properties"), dict) for tool in tools if tool.name == name), {})
    arguments: dict[str, Any] = {}
    at = 0
    while found := _PARAMETER.match(body, at):
        arguments[found[1]], at = found[2], found.end()
        if shaped(known.get(found[1]), dict).get("type", "string") != "string":
            with suppress(ValueError, RecursionError):
                arguments[found[1]] = json.loads(found[2])
    return False if body[at:].strip() else arguments
