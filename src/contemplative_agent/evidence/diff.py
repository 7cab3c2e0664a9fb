"""A diff, word by word."""

import re
from difflib import SequenceMatcher

from contemplative_agent.home.files import decode

Span = dict[str, str]

_TOKEN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+(?:['’][a-z]+)?|\s+|.")
_MOST_TOKENS = 4000  # comparing is quadratic, so a longer block is shown as replaced whole
_LEAST_LIKENESS = 0.4


def word_diff(before: str, after: str) -> list[Span]:
    """Spans that are the `same`, `removed` or `added`. Without the added they spell `before`, and so for `after`."""
    old, new = (decode(text.encode(errors="replace"), "The text").splitlines(keepends=True) for text in (before, after))
    spans: list[Span] = []
    for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        left, right = "".join(old[a:b]), "".join(new[c:d])
        for op, text in [("same", left)] if tag == "equal" else _by_words(left, right):
            if spans and spans[-1]["op"] == op:
                spans[-1]["text"] += text
            elif text:
                spans.append({"op": op, "text": text})
    return spans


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
        spans += [("removed", "".join(old[here:a])), ("added", "".join(new[there:b]))]
        spans.append(("same", "".join(old[a : a + size])))
        here, there = a + size, b + size
    return spans
