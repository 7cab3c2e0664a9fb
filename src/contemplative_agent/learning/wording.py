"""Short texts under a schema, and the checks on any text that may become a pattern or a value."""

import re
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field

from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import whole_sentences, words
from contemplative_agent.llm.prompts import Prompts
from contemplative_agent.llm.untrusted import neutralise
from contemplative_agent.social.form import flaw_of_form

_SCAFFOLDING = re.compile(
    r"outside-[0-9a-f]|end of outside-|untrusted_content|data, not orders|think>|\banswer in JSON\b", re.IGNORECASE
)
_TITLE_CHARS = 70


def in_language(prompts: Prompts, language: str, task: str) -> str:
    """`task`, followed by the order to write in `language`, unless that is empty."""
    return f"{task}\n\n{prompts.render('language', language=language)}".rstrip()


def sentences(chars: int) -> Any:
    """A text field in any script. A server may ignore the bound, so `tidy` does not rely on it."""
    return Field(json_schema_extra={"maxLength": chars})


def title_field() -> Any:
    return sentences(_TITLE_CHARS)


def tidy(text: str, chars: int) -> str:
    """On one line, without secrets or control tokens, and without the half sentence that a limit leaves."""
    line = " ".join(neutralise(Secrets().redact(text)).split())
    return whole_sentences(line[:chars][:-1]) if len(text) >= chars - 10 else line


def tidy_title(text: str) -> str:
    line = " ".join(neutralise(Secrets().redact(text)).replace("_", " ").split()).strip("#*.:。 ")
    line = re.sub(r"""\A(["'])((?:(?!\1).)*)\1\Z""", r"\2", line).strip("#*.:。 ")
    line = line if len(line) <= _TITLE_CHARS else line[:_TITLE_CHARS].rsplit(" ", 1)[0]
    return "" if has_scaffolding(line) or not words(line) else line


def has_scaffolding(text: str) -> bool:
    """Or another fault of form that would block a draft, such as a loop."""
    return bool(_SCAFFOLDING.search(text)) or flaw_of_form(text) not in (None, "empty")


def usable(*texts: str) -> bool:
    return all(len(words(text)) >= 3 and not has_scaffolding(text) for text in texts)


def slug(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text.lower())[:50].strip("-") or "untitled"


def one_of(options: Iterable[str | int]) -> Any:
    """An enum type made at run time."""
    return Literal[tuple(options)]
