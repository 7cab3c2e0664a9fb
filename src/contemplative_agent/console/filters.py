"""How the templates show texts, times and diffs."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from markupsafe import Markup, escape

from contemplative_agent.evidence.diff import Span, word_diff
from contemplative_agent.home.clock import parse_time
from contemplative_agent.home.text import count, inert, one_line, split_invisible

_CONTEXT_LINES = 3
_MARKUP = re.compile(r"(?m)^#{1,6} +(\S.*)|\*\*([^*\n]{1,200})\*\*")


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


def exact(text: str) -> Markup:
    """For a field, which must send back what it was given. The invisible characters are written as references."""
    pieces = [
        f"&#{ord(piece)};" if place % 2 and not "\x80" <= piece <= "\x9f" else escape(piece)  # those mean other letters
        for place, piece in enumerate(split_invisible(text))
    ]
    return Markup("".join(pieces))


def revealed(text: str) -> Markup:
    """For a text that a person decides on: each invisible character is shown by its number."""
    pieces = split_invisible(text.replace("\r\n", "\n"))
    for place, piece in enumerate(pieces):
        pieces[place] = f'<span class="code">U+{ord(piece):04X}</span>' if place % 2 else escape(piece)
    return Markup("".join(pieces))


def invisible(text: str) -> list[str]:
    """The invisible characters of a text, by name and with their counts."""
    counts = Counter(split_invisible(text)[1::2])
    return [f"U+{ord(one):04X} {unicodedata.name(one, 'control').lower()} ({n})" for one, n in counts.items()]


def emphasised(text: str) -> Markup:
    """Markdown's headings and bold labels in bold, without their marks. Every word stays in view."""
    return Markup(_MARKUP.sub(lambda found: f"<b>{found[1] or found[2]}</b>", revealed(text)))


def gist(text: str, width: int = 110) -> str:
    """The opening of a Markdown text, on one line and without its marks."""
    return one_line(re.sub(r"(?<!\S)#{1,6}\s+|\*\*", "", text[: 20 * width]), width)


def folded(spans: Sequence[Span]) -> list[Span]:
    """With the middle of each long unchanged stretch as a span of its own, which is a `fold`."""
    result: list[Span] = []
    for place, span in enumerate(spans):
        lines = span["text"].splitlines(keepends=True)
        start = 0 if place == 0 else _CONTEXT_LINES
        end = len(lines) if place == len(spans) - 1 else len(lines) - _CONTEXT_LINES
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
    **{function.__name__: function for function in (when, ticks, folded, against, one_line, gist)},
    **{function.__name__: function for function in (exact, revealed, invisible, emphasised)},
    "counted": count,
    "percent": "{:.0%}".format,
    "number": "{:,.0f}".format,
    "signed": lambda number: f"{number:+,}".replace("-", "−"),
}
