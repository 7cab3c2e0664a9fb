"""A diff, word by word."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Any

from contemplative_agent.home.files import decode_loosely

Span = dict[str, str]

_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+(?:['’][a-z]+)?|\s+|.")
_MOST_TOKENS = 4000  # comparing is quadratic, so a longer block is shown as replaced whole
_LEAST_LIKENESS = 0.4
_ISLAND = 4  # characters: a comma or an "of" that two rewritten passages happen to share


def readable(data: bytes | None) -> str:
    """For showing only. History also holds files that were saved in no known encoding."""
    return re.sub(r"\r\n?", "\n", decode_loosely(data or b""))


def file_diffs(before: Mapping[str, bytes | None], after: Mapping[str, bytes | None]) -> list[dict[str, Any]]:
    return [{"path": path, "spans": word_diff(readable(before[path]), readable(after[path]))} for path in after]


def word_diff(before: str, after: str) -> list[Span]:
    """Spans that are the `same`, `removed` or `added`. Without the added they spell `before`, and so for `after`."""
    old, new = (readable(text.encode(errors="replace")).splitlines(keepends=True) for text in (before, after))
    spans: list[Span] = []
    for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        left, right = "".join(old[a:b]), "".join(new[c:d])
        for op, text in [("same", left)] if tag == "equal" else _by_words(left, right):
            if spans and spans[-1]["op"] == op:
                spans[-1]["text"] += text
            elif text:
                spans.append({"op": op, "text": text})
    return spans


def _is_island(text: str) -> bool:
    return text.isascii() and len(text.strip()) <= _ISLAND


def _by_words(before: str, after: str) -> list[tuple[str, str]]:
    """Texts with little in common read better whole than as confetti."""
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    whole = [("removed", before), ("added", after)]
    if len(old) + len(new) > _MOST_TOKENS:
        return whole
    blocks = SequenceMatcher(str.isspace, old, new, autojunk=False).get_matching_blocks()
    if sum(len("".join(old[a : a + size])) for a, _, size in blocks) < _LEAST_LIKENESS * min(len(before), len(after)):
        return whole
    spans, here, there = [], 0, 0
    for a, b, size in blocks:
        if (a or b) and (a + size, b + size) != (len(old), len(new)) and _is_island("".join(old[a : a + size])):
            continue
        spans += [("removed", "".join(old[here:a])), ("added", "".join(new[there:b]))]
        spans.append(("same", "".join(old[a : a + size])))
        here, there = a + size, b + size
    return spans
