"""What is put before the model for one turn, and which of it the answer really used."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from contemplative_agent.home.text import one_line
from contemplative_agent.llm.budget import estimate_tokens
from contemplative_agent.llm.untrusted import neutralise
from self_agent.memory.skills import Skill
from self_agent.memory.statements import subjects
from self_agent.memory.store import Memory

_SHOWN_CHARS = 600


@dataclass(frozen=True)
class Recall:
    text: str
    """Goes before the user's latest message. Empty when there is nothing to say."""
    asked: str = ""
    matched: tuple[Memory, ...] = ()
    """Loaded for this request, so it counts against them if the answer does not use them."""
    standing: tuple[Memory, ...] = ()
    """Loaded for every request."""
    skills: tuple[Skill, ...] = ()


def listed(memories: Sequence[Memory]) -> str:
    return "\n".join(f"- {neutralise(one_line(memory.text, _SHOWN_CHARS))}" for memory in memories)


def within(memories: Sequence[Memory], tokens: int) -> list[Memory]:
    """In order, each that still fits."""
    kept = []
    for memory in memories:
        if (cost := estimate_tokens(listed([memory]))) <= tokens:
            kept.append(memory)
            tokens -= cost
    return kept


def draws_on(answer: str, name: str, text: str, asked: str) -> bool:
    """The answer names the item, or has enough of its words that the request did not supply."""
    own = subjects(text) - subjects(asked)
    used = len(own & subjects(answer))
    named = re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", answer) and name not in asked
    return bool(named) or (used > 0 and used >= min(len(own) / 3, 5))
