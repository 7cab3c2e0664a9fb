"""The context budget: estimate before each call, and shed optional context rather than let it be cut."""

from collections.abc import Sequence
from dataclasses import dataclass

from contemplative_agent.llm.backend import BadAnswer

MIN_ANSWER_TOKENS = 128
_CHAT_TEMPLATE_TOKENS = 32


def estimate_tokens(text: str) -> int:
    """On the high side for prose in any script: a third of a token for ASCII, two for any other character."""
    plain = len(text.encode("ascii", errors="ignore"))
    return -(-plain // 3) + 2 * (len(text) - plain)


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
    leanest = forms[-1]
    if window - leanest.tokens >= MIN_ANSWER_TOKENS:
        return leanest, window - leanest.tokens
    raise BadAnswer(
        f"The prompt needs about {leanest.tokens:,} tokens, and the model's window holds {window:,}.",
        "Raise context_tokens, use a model with a larger window, or shorten the values.",
        reason="over_budget",
    )
