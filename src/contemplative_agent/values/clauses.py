"""A constitution as clauses with their places in the file, and edits to single clauses."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from contemplative_agent.home.files import exact_codec
from contemplative_agent.home.text import words

# Front matter, code, comments, and headings that are underlined.
_NO_CLAUSES = re.compile(
    r"\A\s*---[ \t]*\r?\n(?s:.*?)^---[ \t]*\r?$|^[ \t]*(```|~~~)(?s:.*?)(?:^[ \t]*\1|\Z)|<!--(?s:.*?)(?:-->|\Z)"
    r"|^(?![-*+] )[^\r\n]+\r?\n(?:={3,}|-{3,})[ \t]*\r?$",
    re.MULTILINE,
)
_NO_CLAUSE = re.compile(r"[\s>]*(?:#.*|\|.*|(\*\*|__)[^*_]+\1:?|[-=*_]{3,})?")
# "Emptiness:" only names what follows, while "I will never:" binds.
_LABEL = re.compile(
    r"(?!.*\b(?:i|we|you|must|shall|should|may|never|not|no|don.t|always|avoid)\b)"
    r"(?:[^\s.!?:\u3000-\u9fff]{1,30}(?:\s[^\s.!?:]{1,30}){0,4}|[*_]*\w{1,8}[*_]*)\s?[:：][*_]*",
    re.IGNORECASE,
)
_MARKER = re.compile(
    r"(?P<indent>[ \t]*(?:>[ \t]*)*)"
    r"(?:(?P<bullet>[-*+][ \t]+|[•◦▪・][ \t]*)|(?P<number>\(?(?:\d{1,3}|[a-z])[.)][ \t]+|第\w{1,4}[条條]\s*))?"
    r"(?:\*\*[^*]{1,60}(?:[.:]\*\*|\*\*[.:])[ \t]+)?"
)
_ENDS = r"[.!?][\"'”’)*]*(?=\s|$)|[。！？]"
_WRAPPED_AT = 60  # a shorter line was not ended by wrapping
_LONG_PARAGRAPH = 500


@dataclass(frozen=True)
class Clause:
    """A list item, a line or paragraph, or a sentence of a long one.
    `start` and `end` enclose its words, without list marker or label."""

    start: int
    end: int
    lead: str
    """What must stand between it and a clause added after it."""
    text: str


class ClauseEdit(BaseModel):
    """Replaces the clause between `start` and `end`; if `old` is empty, adds one after it."""

    model_config = ConfigDict(frozen=True)

    path: str
    start: int
    end: int
    lead: str
    old: str
    new: str
    patterns: tuple[str, ...]


def exact_text(data: bytes) -> tuple[str, str]:
    """A text that keeps its byte-order mark and line ends, and the codec that gives `data` back."""
    return data.decode(codec := exact_codec(data)), codec


def _lead(marker: re.Match[str]) -> str:
    if marker["bullet"]:
        return f"\n{marker['indent']}{marker['bullet']}"
    if marker["number"]:  # a sub-item, since a new number would change all that follow
        return f"\n{marker['indent']}{' ' * len(marker['number'])}- "
    return f"\n{marker['indent'].rstrip()}\n{marker['indent']}"


def _is_wrapped(previous: str, line: str) -> bool:
    if line[0].isspace() or line.lstrip("> ")[:1].islower():
        return True
    return len(previous) >= _WRAPPED_AT and not re.search(f"(?:{_ENDS})$", previous)


def _sentences(text: str, start: int, end: int, lead: str) -> Iterator[Clause]:
    ends = re.compile(f"(?:{_ENDS})\\s*").finditer(text, start, end) if end - start > _LONG_PARAGRAPH else ()
    for boundary in ends:
        if boundary.end() < end and not text[boundary.end()].islower():
            stop = boundary.start() + len(boundary[0].rstrip())
            yield Clause(start, stop, " ", text[start:stop])
            start = boundary.end()
    yield Clause(start, end, lead, text[start:end])


def split_clauses(text: str) -> list[Clause]:
    prose = re.sub(r"\A\ufeff|\r(?!\n)", "\n", text).replace("\xa0", " ")
    prose = _NO_CLAUSES.sub(lambda match: "\n" * len(match[0]), prose)  # both keep every offset
    spans: list[tuple[int, int, str]] = []
    previous = ""
    for found in re.finditer(r"([^\r\n]*)(?:\r\n?|\n|\Z)", prose):
        line, marker = found[1].rstrip(), _MARKER.match(found[1].rstrip())
        if marker is None or _NO_CLAUSE.fullmatch(line):
            previous = ""
            continue
        if previous and marker[0] == marker["indent"] and _is_wrapped(previous, line):
            spans[-1] = (spans[-1][0], found.start() + len(line), spans[-1][2])
        else:
            spans.append((found.start() + marker.end(), found.start() + len(line), _lead(marker)))
        previous = line
    clauses = (clause for span in spans for clause in _sentences(text, *span))
    return [clause for clause in clauses if words(clause.text) and not _LABEL.fullmatch(clause.text)]


def amend(text: str, edits: Sequence[ClauseEdit]) -> str:
    newline = match[0] if (match := re.search(r"\r\n?|\n", text)) else "\n"
    for edit in sorted(edits, key=lambda edit: (edit.start, not edit.old), reverse=True):
        if edit.old:
            text = text[: edit.start] + edit.new + text[edit.end :]
        else:
            text = text[: edit.end] + edit.lead.replace("\n", newline) + edit.new + text[edit.end :]
    return text
