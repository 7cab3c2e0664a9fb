"""A constitution as clauses with their places in the file, and edits to single clauses."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from contemplative_agent.home.files import encoding_of
from contemplative_agent.home.text import words

_FRONT_MATTER = re.compile(r"\ufeff?\s*---[ \t]*\r?\n.*?^---[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_MARKER = re.compile(r"[ \t]*(?:[-*+]|\d{1,3}[.)])[ \t]+")
_NO_CLAUSE = re.compile(r"\s*(?:#.*|(\*\*|__)[^*_]+\1:?|[-=*_]{3,}|<!--.*-->|)\s*")


@dataclass(frozen=True)
class Clause:
    """A list item or a paragraph. `start` and `end` enclose its words, without the list marker."""

    start: int
    end: int
    marker: str
    text: str


class ClauseEdit(BaseModel):
    """Replaces the clause between `start` and `end`; if `old` is empty, adds one after it."""

    model_config = ConfigDict(frozen=True)

    path: str
    start: int
    end: int
    marker: str
    old: str
    new: str
    patterns: tuple[str, ...]


def exact_text(data: bytes) -> tuple[str, str]:
    """A text that keeps its byte-order mark and line ends, and the codec that gives `data` back."""
    codec = encoding_of(data).removesuffix("-sig")
    if codec in ("utf-16", "utf-32"):
        codec += "-le" if data.startswith(codecs.BOM_UTF16_LE) else "-be"
    return data.decode(codec), codec


def split_clauses(text: str) -> list[Clause]:
    front = _FRONT_MATTER.match(text)
    spans: list[tuple[int, int, str]] = []
    continues = False
    for line in re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)").finditer(
        text, front.end() if front else text.startswith("\ufeff")
    ):
        end = line.start() + len(line[1].rstrip())
        if _NO_CLAUSE.fullmatch(line[1]):
            continues = False
        elif (marker := _MARKER.match(line[1])) or not continues:
            spans.append((line.start() + (marker.end() if marker else 0), end, marker[0] if marker else ""))
            continues = True
        else:
            spans[-1] = (spans[-1][0], end, spans[-1][2])
    return [Clause(start, end, marker, text[start:end]) for start, end, marker in spans if words(text[start:end])]


def amend(text: str, edits: Sequence[ClauseEdit]) -> str:
    newline = match[0] if (match := re.search(r"\r\n?|\n", text)) else "\n"
    for edit in sorted(edits, key=lambda edit: (edit.start, not edit.old), reverse=True):
        if edit.old:
            text = text[: edit.start] + edit.new + text[edit.end :]
        else:
            text = text[: edit.end] + newline + (edit.marker or newline) + edit.new + text[edit.end :]
    return text
