"""How templates put things into words."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from markupsafe import Markup, escape

from contemplative_agent.evidence.diff import Span, word_diff
from contemplative_agent.home.clock import parse_time
from contemplative_agent.home.text import count, inert, one_line

_CONTEXT_LINES = 3


def shown(value: object) -> object:
    """Applied to all that a template prints, before escaping: no direction override or hidden letter gets through."""
    return inert(value) if type(value) is str else value


def when(moment: float | str, form: str = "%-d %b %Y, %H:%M") -> str:
    """In the machine's time zone."""
    at = parse_time(moment) if isinstance(moment, str) else moment
    try:
        return "" if at is None else datetime.fromtimestamp(at).strftime(form)
    except (ValueError, OverflowError, OSError):
        return ""


def ticks(text: object) -> Markup:
    """A message, with its `commands` set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(inert(str(text))))))


def emphasised(text: str) -> Markup:
    """Markdown as its source, with headings and bold labels in bold. Every character stays in view."""
    return Markup(re.sub(r"(?m)^#{1,6} .*|\*\*[^*\n]{1,200}\*\*", r"<b>\g<0></b>", str(escape(inert(text).strip()))))


def folded(spans: Sequence[Span]) -> list[Span]:
    """With the middle of each long unchanged stretch as a span of its own, which is a `fold`."""
    result: list[Span] = []
    for place, span in enumerate(spans):
        lines = span["text"].splitlines(keepends=True)
        start, end = _CONTEXT_LINES * (place > 0), len(lines) - _CONTEXT_LINES * (place < len(spans) - 1)
        if span["op"] != "same" or end - start <= _CONTEXT_LINES:
            result.append(span)
            continue
        parts = (("same", lines[:start]), ("fold", lines[start:end]), ("same", lines[end:]))
        result += [{"op": op, "text": "".join(part)} for op, part in parts if part]
    return result


def against(after: str, before: str) -> list[Span]:
    """The word diff of two clauses, however their lines were wrapped."""
    return word_diff(" ".join(before.split()), " ".join(after.split()))


FILTERS: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in (when, ticks, emphasised, folded, against, one_line)},
    "counted": count,
    "percent": "{:.0%}".format,
    "number": "{:,.0f}".format,
    "signed": lambda number: f"{number:+,}".replace("-", "−"),
}
