"""The parts that a report is made of, and setting them as text for a terminal or as Markdown."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from contemplative_agent.home.text import one_line
from contemplative_agent.reports.files import escaped, quoted

_COMMAND = re.compile(r"`[a-z][a-z0-9 -]*`")


@dataclass(frozen=True)
class Heading:
    kind: ClassVar = "heading"
    text: str


@dataclass(frozen=True)
class Remark:
    kind: ClassVar = "remark"
    text: str
    urgent: bool = False
    item: str = ""
    """What in the inbox it is about: an id, or `inbox` for all of it."""


@dataclass(frozen=True)
class Grid:
    kind: ClassVar = "grid"
    title: str
    rows: Sequence[Sequence[object]]
    """The first is the header."""
    change: str = ""
    """The id of the change that it is about."""

    @property
    def cells(self) -> list[list[str]]:
        return [list(map(_cell, row)) for row in self.rows]


@dataclass(frozen=True)
class Quotation:
    kind: ClassVar = "quotation"
    title: str
    why: str
    theirs: str
    own: str
    id: str

    @property
    def excerpts(self) -> tuple[str, str]:
        return one_line(self.theirs, 200), one_line(self.own, 320)


Block = Heading | Remark | Grid | Quotation


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,}"
    return "-" if value in (None, "") else one_line(str(value), 160)


def as_text(blocks: Iterable[Block], width: int = 100) -> str:
    def wrapped(text: str, lead: str = "") -> str:
        """A command stays on one line, so that it can be copied."""
        line, indent = _COMMAND.sub(lambda found: found[0].replace(" ", "\xa0"), one_line(text, 2000)), " " * len(lead)
        filled = textwrap.fill(line, width, initial_indent=lead, subsequent_indent=indent, break_on_hyphens=False)
        return filled.replace("\xa0", " ")

    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"{block.text}\n{'-' * len(block.text)}")
        elif isinstance(block, Remark):
            parts.append(wrapped(block.text, "! " if block.urgent else ""))
        elif isinstance(block, Grid):
            widths = [max(map(len, column)) for column in zip(*block.cells, strict=True)]
            rows = (f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in block.cells)
            parts.append("\n".join(filter(None, [wrapped(block.title), *rows])))
        else:
            sides = map(wrapped, block.excerpts, ("  They:  ", "  Agent: "))
            parts.append("\n".join(filter(None, [wrapped(f"{block.title} [{block.id}]"), wrapped(block.why), *sides])))
    return "\n\n".join(parts)


def as_markdown(blocks: Sequence[Block]) -> str:
    level = "###" if any(isinstance(block, Heading) for block in blocks) else "##"
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"## {_line(block.text)}")
        elif isinstance(block, Remark):
            parts.append(f"- {_line(block.text)}" if block.urgent else _line(block.text))
        elif isinstance(block, Grid):
            header, *lines = (f"| {' | '.join(c if c == '-' else escaped(c) for c in row)} |" for row in block.cells)
            parts += [f"{level} {_line(block.title)}"] if block.title else []
            parts.append("\n".join([header, f"|{'---|' * len(block.rows[0])}", *lines]))
        else:
            parts += [f"{level} {_line(block.title)}", _line(f"{block.why} ({block.id})")]
            sides = zip(("They", "Agent"), block.excerpts, strict=True)
            parts += [quoted(f"{speaker}: {text}") for speaker, text in sides if text]
    return "\n\n".join(parts)


def _line(text: str) -> str:
    """Commands stay set as code."""
    return re.sub(r"(?<!\\)\\`([a-z][a-z0-9 -]*)\\`", r"`\1`", escaped(one_line(text, 2000)))
