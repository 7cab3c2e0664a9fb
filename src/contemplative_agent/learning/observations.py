"""What the model may answer about an episode, and which of its observations are kept."""

import re

from pydantic import BaseModel, Field

from contemplative_agent.home.redaction import Secrets
from contemplative_agent.home.text import whole_sentences, words

MAX_CHARS = 400
_MIN_WORDS = 6
_ABOUT_THE_TASK = re.compile(
    r"outside-[0-9a-f]|\bJSON\b.*\bobservations\b|a month from now|\b(no|nothing) (\w+ )?(observations?|to remember)\b",
    re.IGNORECASE,
)


class Observations(BaseModel):
    # The length is in the schema only, to bound generation: a longer answer is trimmed, not refused.
    observations: list[str] = Field(
        max_length=3, json_schema_extra={"items": {"type": "string", "maxLength": MAX_CHARS}}
    )


def tidy(observation: str) -> str:
    """On one line, and without the half sentence that a schema's length limit leaves."""
    text = " ".join(Secrets().redact(observation).split())
    return whole_sentences(text[:MAX_CHARS]) if len(observation) >= MAX_CHARS - 1 else text


def flaw(observation: str) -> str | None:
    """The reason code for dropping an observation, if there is one."""
    if len(words(observation)) < _MIN_WORDS:
        return "too_short"
    if _ABOUT_THE_TASK.search(observation):
        return "about_the_task"
    return None
