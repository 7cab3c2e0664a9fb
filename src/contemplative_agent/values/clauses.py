"""A constitution as clauses with their places in the file, and edits to single clauses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel, ConfigDict

from contemplative_agent.home.files import exact_codec
from contemplative_agent.home.text import words
from contemplative_agent.values.markdown import Line, uncommented_lines

_BOLD_LINE = re.compile(r"[\s>]*(\*\*|__)[^*_]+\1:?")
# "Emptiness:" only names what follows, while "I will never:" binds.
_LABEL = re.compile(
    r"(?!.*\b(?:i|we|you|must|shall|should|may|never|not|no|don.t|always|avoid)\b)"
    r"(?:[^\s.!?:\u3000-\u9fff]{1,30}(?:\s[^\s.!?:]{1,30}){0,4}|[*_]*\w{1,8}[*_]*)\s?[:：][*_]*",
    re.IGNORECASE,
)
# Besides Markdown's list markers, those that people type: •, (a), 第一条. A bold label may follow.
_MARKER = re.compile(
    r"(?P<indent>[ \t]*(?:>[ \t]*)*)"
    r"(?:(?P<bullet>[-*+][ \t]+|[•◦▪・][ \t]*)|(?P<number>\(?(?:\d{1,3}|[a-z])[.)][ \t]+|第\w{1,4}[条條]\s*))?"
    r"(?P<label>\*\*[^*]{1,60}(?:[.:]\*\*|\*\*[.:])[ \t]+)?"
)
_ENDS = r"[.!?][\"'”’)*]*(?=\s|$)|[。！？]"
_WRAPPED_AT = 60  # a shorter line was not ended by wrapping
_LONG_PARAGRAPH = 500
_LABEL_LEVEL = 7  # below Markdown's six levels of heading


@dataclass(frozen=True)
class Clause:
    """A list item, a line or paragraph, or a sentence of a long one.
    `start` and `end` enclose its words, without list marker or label."""

    start: int
    end: int
    lead: str
    """What must stand between it and a clause added after it."""
    text: str
    headings: tuple[str, ...] = ()
    """Those that it stands under, the outermost first. A line that is only a label counts as one."""
    lead_in: str = ""
    """The clause that it completes, such as "I will never:", which decides what it says."""
    parents: tuple[str, ...] = ()
    """The unfinished lines that its list hangs from, the outermost first."""
    label: str = ""
    """The bold words before it on its line."""

    @property
    def line(self) -> str:
        return " ".join(self.text.split())

    @property
    def context(self) -> tuple[str, ...]:
        """All that it stands under, the outermost first."""
        parts = (*self.headings, *self.parents, self.lead_in, self.label)
        return tuple(dict.fromkeys(filter(None, (" ".join(part.strip("*_:：. \t").split()) for part in parts))))

    @property
    def key(self) -> tuple[str, ...]:
        """The words of its context and its own. Two clauses with one key say the same, however they are laid out."""
        return tuple(" ".join(words(part)) for part in (*self.context, self.text))

    def in_context(self) -> str:
        """Such as "I will never: lie"."""
        return ": ".join([*self.context[-2 if self.label else -1 :], self.line])


def split_clauses(text: str) -> list[Clause]:
    """In the order of the file, which is the order in which they are numbered."""
    clauses = []
    opener: Clause | None = None
    for passage in _passages(text):
        for start, end in sentence_spans(text, passage.start, passage.end):
            lead = passage.lead if end == passage.end else " "
            clause = replace(passage, start=start, end=end, lead=lead, text=text[start:end])
            if opener and _completes(clause, opener):
                clause = replace(clause, lead_in=opener.text)
            else:
                opener = None
            clauses.append(clause)
            if clause.text.rstrip("*_").endswith((":", "：")):
                opener = clause
    return clauses


def clauses_of(text: str) -> list[str]:
    """Each clause's words on one line."""
    return [clause.line for clause in split_clauses(text)]


def changed_clauses(old: str, new: str) -> tuple[list[Clause], list[Clause]]:
    """Those that only the old text has, and those that only the new one has. Another heading makes another clause."""
    olds, news = split_clauses(old), split_clauses(new)
    old_keys, new_keys = {clause.key for clause in olds}, {clause.key for clause in news}
    return [c for c in olds if c.key not in new_keys], [c for c in news if c.key not in old_keys]


def _passages(text: str) -> list[Clause]:
    """Each list item and paragraph with its wrapped lines. Their `text` is not filled in yet."""
    passages: list[Clause] = []
    headings: dict[int, str] = {}
    above: dict[int, int] = {}  # for each depth of the list, the number of the passage that is open there
    previous = ""
    for line in uncommented_lines(text):
        written = line.text.rstrip()
        marker, end = _MARKER.match(written), line.start + len(written)
        if line.role == "heading" or (line.role == "prose" and _BOLD_LINE.fullmatch(written)):
            headings, above = _under(headings, line), {}
            previous = ""
        elif line.role != "prose" or marker is None or _is_blank(written):
            previous = ""
        elif previous and marker[0] == marker["indent"] and _is_wrapped(previous, written):
            passages[-1] = replace(passages[-1], end=end)
            previous = written
        else:
            depth = len(marker["indent"].expandtabs(4)) if marker["bullet"] or marker["number"] else -1
            above = {outer: number for outer, number in above.items() if outer < depth}
            parents = tuple(filter(None, (_unfinished(text, passages[number]) for number in above.values())))
            passage = Clause(line.start + marker.end(), end, _lead(marker), "", tuple(headings.values()))
            above[depth] = len(passages)
            passages.append(replace(passage, parents=parents, label=marker["label"] or ""))
            if _LABEL.fullmatch(written):
                headings = _under(headings, line)
            previous = written
    return passages


def _unfinished(text: str, passage: Clause) -> str:
    """Its words, unless they end a sentence, or are too many to be the beginning of each item below."""
    if passage.end - passage.start > _LONG_PARAGRAPH:
        return ""
    written = text[passage.start : passage.end]
    return "" if re.search(f"(?:{_ENDS})$", written.removesuffix("...")) else written


def _under(headings: dict[int, str], line: Line) -> dict[int, str]:
    """The headings in force after this one, by level."""
    level = line.level or _LABEL_LEVEL
    kept = {outer: title for outer, title in headings.items() if outer < level}
    if title := line.text.strip(" \t>#*_:："):
        kept[level] = title
    return kept


def _is_blank(line: str) -> bool:
    return bool(re.fullmatch(r"[\s>]*(?:[-=*_]{3,})?", line))


def _is_wrapped(previous: str, line: str) -> bool:
    if line[0].isspace() or line.lstrip("> ")[:1].islower():
        return True
    return len(previous) >= _WRAPPED_AT and not re.search(f"(?:{_ENDS})$", previous)


def _lead(marker: re.Match[str]) -> str:
    if marker["bullet"]:
        return f"\n{marker['indent']}{marker['bullet']}"
    if marker["number"]:  # a sub-item, since a new number would change all that follow
        return f"\n{marker['indent']}{' ' * len(marker['number'])}- "
    return f"\n{marker['indent'].rstrip()}\n{marker['indent']}"


def sentence_spans(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """The clauses of one passage: all of it, or each sentence of a long one. A bare label is none."""
    spans = []
    if end - start > _LONG_PARAGRAPH:
        for boundary in re.compile(f"(?:{_ENDS})\\s*").finditer(text, start, end):
            if boundary.end() < end and not text[boundary.end()].islower():
                spans.append((start, boundary.start() + len(boundary[0].rstrip())))
                start = boundary.end()
    spans.append((start, end))
    return [(a, b) for a, b in spans if words(text[a:b]) and not _LABEL.fullmatch(text[a:b])]


def _completes(clause: Clause, opener: Clause) -> bool:
    """A paragraph ends the list under a lead-in, and so does the end of the lead-in's section."""
    is_paragraph = clause.lead.count("\n") == 2
    return not is_paragraph and clause.headings[: len(opener.headings)] == opener.headings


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


def amend(text: str, edits: Sequence[ClauseEdit]) -> str:
    newline = match[0] if (match := re.search(r"\r\n?|\n", text)) else "\n"
    in_order = sorted(edits, key=lambda edit: (edit.start, not edit.old))
    for edit in reversed(in_order):
        if edit.old:
            text = text[: edit.start] + edit.new + text[edit.end :]
        else:
            text = text[: edit.end] + edit.lead.replace("\n", newline) + edit.new + text[edit.end :]
    return text
