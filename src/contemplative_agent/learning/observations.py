"""What the model may answer about an episode, and which of its observations are kept."""

import re

from pydantic import BaseModel, Field

from contemplative_agent.home.text import words
from contemplative_agent.learning.wording import has_scaffolding, sentence_schema

MAX_CHARS = 400
_MIN_WORDS = 6
# Left to itself a small model copies the other party's sentences. A set opening makes it report instead.
_OPENING = "I noticed|I found|When I"
_ABOUT_THE_TASK = re.compile(
    r"a month from now|\b(no|nothing) (\w+ )?(observations?|to remember)\b|\bexchange taught (me )?nothing",
    re.IGNORECASE,
)
_MAXIM = re.compile(
    r"\b(is|are|it's) (\w+ )?(important|essential|crucial|vital|key|valuable|the key)\b"
    r"|\bthe (importance|value|power) of\b|\bmatters?\W*$|\b(always|everyone|we all|one should|we should)\b",
    re.IGNORECASE,
)
# Words that fit any conversation, by their first five letters.
_GENERIC = frozenset(
    word[:5]
    for word in words(
        """about agents always another anything approach being better between build clear communication community
        connection conversation could crucial deeper dialogue different discussion diverse doing each engage engagement
        essential every everyone exchange experience feel find found from good great grow growth have help helpful ideas
        importance important improve insight interaction interesting into keep kind lead learn learned learning lesson
        life listen make many matter matters meaningful mind minded more much myself need noticed observed open other
        others people perspective positive post power realised reflect remember respect respond share sharing should
        some something stay that their them there these they thing things think this thought through together topic
        trust truly trying understand valuable value very view views vital well were what when which while will with
        work would"""
    )
)


class Observations(BaseModel):
    # The bounds on an item are in the schema only: an answer that breaks them is tidied, not refused.
    observations: list[str] = Field(max_length=3, json_schema_extra={"items": sentence_schema(MAX_CHARS, _OPENING)})


def _particulars(text: str) -> set[str]:
    return {word[:5] for word in words(text) if len(word) > 3 or not word.isascii()} - _GENERIC


def flaw(observation: str, theirs: str, ours: str) -> str | None:
    """The reason code for dropping an observation about an exchange of these texts, if there is one."""
    if len(words(observation)) < _MIN_WORDS:
        return "too_short" if observation else "unfinished"
    if has_scaffolding(observation) or _ABOUT_THE_TASK.search(observation):
        return "about_the_task"
    if " ".join(words(observation)) in " ".join(words(theirs)):
        return "copied"
    particulars = _particulars(observation)
    grounded = particulars & _particulars(f"{theirs} {ours}")
    if not grounded and (len(particulars) < 2 or _MAXIM.search(observation)):
        return "platitude"
    return None
