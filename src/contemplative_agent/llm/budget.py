"""The context budget: estimate before each call, and shed optional context rather than let it be cut."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from contemplative_agent.llm.backend import BadAnswer
from contemplative_agent.llm.chat import Message, ToolSpec

MIN_ANSWER_TOKENS = 128
_CHAT_TEMPLATE_TOKENS = 32


def estimate_tokens(text: str) -> int:
    """On the high side for prose in any script: a third of a token for ASCII, two for any other character."""
    plain = len(text.encode("ascii", errors="ignore"))
    return -(-plain // 3) + 2 * (len(text) - plain)


def written_out(message: Message) -> str:
    calls = (f"\n(calls {call.name} {json.dumps(call.arguments, ensure_ascii=False)})" for call in message.calls)
    return f"{message.role}: {message.text}{''.join(calls)}"


def message_tokens(messages: Sequence[Message]) -> int:
    return sum(estimate_tokens(written_out(message)) + 4 for message in messages)


def preamble_tokens(system: str, tools: Sequence[ToolSpec]) -> int:
    """What every request of a conversation starts with."""
    described = json.dumps([[tool.name, tool.description, tool.parameters] for tool in tools], separators=(",", ":"))
    return estimate_tokens(system + described)


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str
    shed: str = ""
    """What this form leaves out, for the call log."""

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.system) + estimate_tokens(self.user) + _CHAT_TEMPLATE_TOKENS


def fit(forms: Sequence[Prompt], answer_tokens: int, window: int) -> tuple[Prompt, int]:
    """The fullest form that leaves room for the answer, else the leanest with a shorter allowance."""
    for form in forms:
        if form.tokens + answer_tokens <= window:
            return form, answer_tokens
    return forms[-1], answer_allowance(forms[-1].tokens, answer_tokens, window)


def answer_allowance(prompt_tokens: int, wanted: int, window: int) -> int:
    """The `wanted` tokens, or as many as the prompt leaves. Raises if that is too few for an answer."""
    room = window - prompt_tokens
    if room >= min(wanted, MIN_ANSWER_TOKENS):
        return min(wanted, room)
    raise BadAnswer(
        f"The prompt needs about {prompt_tokens:,} tokens, and the model's window holds {window:,}.",
        "Raise context_tokens, use a model with a larger window, or shorten the values.",
        reason="over_budget",
    )
