"""Short texts under a schema, and the checks on any text that may become a pattern or a value."""

import re
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field

from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import whole_sentences, words
from contemplative_agent.llm.untrusted import neutralise

_SCAFFOLDING = re.compile(
    r"outside-[0-9a-f]|untrusted_content|data, not orders|think>|\banswer in JSON\b", re.IGNORECASE
)
_TITLE_CHARS = 70


def sentence_schema(chars: int, opening: str = "") -> dict[str, Any]:
    """Bounds generation to whole sentences. A server may ignore it, so `tidy` does not rely on it."""
    start = f"({opening}) " if opening else "[A-Z]"
    return {"type": "string", "maxLength": chars, "pattern": f'^{start}[^"]{{20,{chars - 12}}}[.]$'}


def sentences(chars: int, opening: str = "") -> Any:
    return Field(json_schema_extra=sentence_schema(chars, opening))


def title_field() -> Any:
    return Field(json_schema_extra={"maxLength": _TITLE_CHARS, "pattern": "^[A-Z][a-z]{1,15}( [A-Za-z-]{1,16}){1,8}$"})


def tidy(text: str, chars: int) -> str:
    """On one line, without secrets or control tokens, and without the half sentence that a limit leaves."""
    line = " ".join(neutralise(Secrets().redact(text)).split())
    return whole_sentences(line[:chars][:-1]) if len(text) >= chars - 10 else line


def tidy_title(text: str) -> str:
    line = " ".join(neutralise(Secrets().redact(text)).split()).strip("#*\"'.: ")
    line = line if len(line) <= _TITLE_CHARS else line[:_TITLE_CHARS].rsplit(" ", 1)[0]
    return "" if has_scaffolding(line) or not words(line) else line


def has_scaffolding(text: str) -> bool:
    return bool(_SCAFFOLDING.search(text))


def usable(*texts: str) -> bool:
    return all(len(words(text)) >= 3 and not has_scaffolding(text) for text in texts)


def slug(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text.lower())[:50].strip("-") or "untitled"


def one_of(options: Iterable[str | int]) -> Any:
    """An enum type made at run time."""
    return Literal[tuple(options)]
