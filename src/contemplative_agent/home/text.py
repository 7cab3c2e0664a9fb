"""Small operations on text that every layer needs."""

import re
import unicodedata
from itertools import pairwise

# Control codes but tab and newline, direction overrides, invisible and tag characters, lone surrogates.
_ACTIVE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f\U000e0100-\U000e01ef]"
)
_CODE_OR_COMMENT = re.compile(
    r"^[ \t>]*+(?P<fence>`{3,}+|~{3,}+)[^`\n]*+\n.*?(?:^[ \t>]*+(?P=fence)|\Z)"
    r"|(?<!`)(?P<ticks>`{1,3}+)[^`\n]++(?P=ticks)|(?P<comment><!--.*?(?:-->|\Z))",
    re.DOTALL | re.MULTILINE,
)
_BLANK_REST = re.compile(r"[ \t]*+\n")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\u0e00-\u0e7f"
_WORD = rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)"  # slow to compile, and many commands never need it


def inert(text: str) -> str:
    """`text` without the characters that could steer a terminal or hide words from a reader."""
    return _ACTIVE.sub("", re.sub("\r\n?|[\u2028\u2029]", "\n", text))


def comment_spans(markdown: str) -> list[tuple[int, int]]:
    """Where its HTML comments are. There are none within code, and one that is never closed runs to the end."""
    if "<!--" not in markdown:
        return []
    return [match.span() for match in _CODE_OR_COMMENT.finditer(markdown) if match["comment"]]


def uncommented(markdown: str) -> str:
    """Comments are for people. One on lines of its own takes those lines with it."""
    pieces, at = [], 0
    for start, end in comment_spans(markdown):
        pieces.append(markdown[at:start])
        rest = _BLANK_REST.match(markdown, end) if markdown[start - 1 : start] in ("", "\n") else None
        at = rest.end() if rest else end
    return "".join(pieces) + markdown[at:]


def split_invisible(text: str) -> list[str]:
    """Plain stretches, and at each odd place one of the characters that `inert` removes."""
    return re.split(f"({_ACTIVE.pattern})", text)


def one_line(text: str, width: int = 80) -> str:
    line = " ".join(inert(text).split())
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def words(text: str) -> list[str]:
    """Lower-case words. Scripts written without spaces give overlapping pairs of characters."""
    found: list[str] = []
    for run, word in re.findall(_WORD, unicodedata.normalize("NFKC", text).casefold()):
        found += [word] if word else [run[i : i + 2] for i in range(max(1, len(run) - 1))]
    return found


def phrases(text: str, length: int) -> set[tuple[str, ...]]:
    """Every run of `length` words."""
    tokens = words(text)
    return {tuple(tokens[i : i + length]) for i in range(len(tokens) - length + 1)}


def sentence_ends(text: str) -> list[int]:
    return [end.end() for end in re.finditer(r"[.!?…][\"'”’»«“)*]*(?=\s|$)|[。！？।॥؟۔։።။។]", text)]


def whole_sentences(text: str) -> str:
    """`text` up to the end of its last finished sentence."""
    ends = sentence_ends(text)
    return text[: ends[-1]].strip() if ends else ""


def split_sentences(text: str) -> list[str]:
    cuts = [0, *sentence_ends(text), len(text)]
    return [sentence for start, end in pairwise(cuts) if (sentence := text[start:end].strip())]


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
