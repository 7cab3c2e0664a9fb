"""A value file's Markdown as lines, each with its place in the file and the part that it plays."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

from contemplative_agent.home.structured import body_start
from contemplative_agent.home.text import comment_spans, uncommented

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

Role = Literal["prose", "heading", "code", "row", "markup"]
"""A row is one of a table's. Markup says nothing: a rule, a fence, an underline, or the head of a table."""

_UNDERLINE = re.compile(r"([=-])\1{2,}[ \t]*")
_TITLE = re.compile(r"(?![-*+] )\s*\S")


@dataclass(frozen=True)
class Line:
    start: int
    text: str
    role: Role
    level: int = 0
    """Of a heading, from 1."""


def read_lines(text: str) -> list[Line]:
    """Every line after the front matter. Nothing is dropped: what the parser gives no other role is prose."""
    text = re.sub(r"\A\ufeff|\r(?!\n)", "\n", text).replace("\xa0", " ")  # both keep every offset
    start = body_start(text)
    found = re.compile(r"([^\r\n]*)(?:\r\n|\n|\Z)").finditer(text, start)
    lines = [_as_it_looks(match.start(), match[1]) for match in found]
    opens_with_rule = not start and text.lstrip().startswith("---")  # its sections end with one too

    def assign(first: int, end: int, role: Role, level: int = 0) -> None:
        lines[first:end] = [replace(line, role=role, level=level) for line in lines[first:end]]

    for token in _parser().parse(text[start:]):
        first, end = token.map or (0, 0)
        if token.type == "hr":
            assign(first, end, "markup")
        elif token.type == "thead_open" and lines[first].role == "row":
            assign(first, end + 1, "markup")
        elif token.type == "fence":
            assign(first, end, "markup")
            assign(first + 1, first + 1 + token.content.count("\n"), "code")
        elif token.type == "heading_open" and token.markup.startswith("#"):
            assign(first, end, "heading", int(token.tag[1]))
    # Clause numbers rest on this rule, which unlike the parser's takes one line as a title, also right after a list.
    for above, below in pairwise(range(len(lines))):
        if lines[below].role != "code" and (underline := _UNDERLINE.fullmatch(lines[below].text)):
            assign(below, below + 1, "markup")
            is_rule = opens_with_rule and underline[1] == "-"
            if lines[above].role == "prose" and _TITLE.match(lines[above].text) and not is_rule:
                assign(above, below, "heading", 1 if underline[1] == "=" else 2)
    return lines


def paragraphs(text: str) -> Iterator[tuple[Literal["heading", "plain", "nested"], str]]:
    """Each heading and paragraph, without its marks. A nested one stands in a list or a quotation."""
    for opening, token in pairwise(_parser().parse(uncommented(text))):
        if token.type == "inline":
            yield "heading" if opening.type == "heading_open" else "nested" if opening.level else "plain", token.content


def _as_it_looks(start: int, text: str) -> Line:
    """People also write `#Title` without a space, and a table without a head, which the parser takes for prose."""
    bare = text.lstrip(" \t>")
    if bare.startswith("#"):
        return Line(start, text, "heading", len(bare) - len(bare.lstrip("#")))
    return Line(start, text, "row" if bare.startswith("|") else "prose")


@cache
def _parser() -> "MarkdownIt":
    """Of blocks only. Indented text and text between HTML tags are prose, since people write duties there."""
    from markdown_it import MarkdownIt  # here, because most commands parse nothing

    return MarkdownIt("commonmark", {"html": False}).enable("table").disable(["code", "reference", "inline"])


def uncommented_lines(text: str) -> Iterator[Line]:
    """As `read_lines`. A line that an HTML comment interrupts becomes its pieces, with markup between them."""
    spans = deque(comment_spans(re.sub(r"\A\ufeff|\r", "\n", text)))
    for line in read_lines(text):
        at, end = line.start, line.start + len(line.text)
        while spans and spans[0][0] < end:
            start, stop = spans[0]
            if start >= at:
                yield replace(line, start=at, text=line.text[at - line.start : start - line.start])
            yield Line(max(at, start), "", "markup")
            at = max(at, stop)
            if stop > end:
                break
            spans.popleft()
        if at <= end:
            yield replace(line, start=at, text=line.text[at - line.start :])
