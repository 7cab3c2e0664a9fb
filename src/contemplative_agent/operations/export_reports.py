"""Making a report fit to publish, where 2.x or the owner wrote or edited it."""

import re
from collections.abc import Iterator

from contemplative_agent.home.text import words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import Episode, EpisodeLog
from contemplative_agent.reports.files import defanged

WITHHELD = "(A line of a private note is left out here.)"
_ENDS = 6  # words
_PUBLIC = ("title", "content", "original_post", "their_comment")
_LIVE = re.compile(r"""(?<=<)[^\s<>]+|(?<=\]\()[^\s)]+|(?<=\]: )\S+|(?<=://)[^\s<>)"]+|\bwww\.[^\s<>)"]+""")


class ReportFilter:
    """Reads the episodes once, and keeps only hashes of what it must know again."""

    def __init__(self, workspace: Workspace) -> None:
        self._note_ends: set[int] = set()
        self._outside_links: set[int] = set()
        log = EpisodeLog(workspace)
        for episode in log.read(log.files()):
            public = " ".join(map(episode.text, _PUBLIC))
            self._outside_links.update(_links(public))
            self._note_ends.update(_note_ends(episode, public))

    def clean(self, text: str, *, quotes_others: bool) -> str:
        """The owner's own links stay live. A line loses its links if it is a quotation, or has one from the log."""
        lines = []
        for line in text.split("\n"):
            if self._holds_note(line):
                line = WITHHELD
            elif quotes_others or line.lstrip().startswith(">") or not self._outside_links.isdisjoint(_links(line)):
                line = defanged(line)
            lines.append(line)
        return "\n".join(lines)

    def _holds_note(self, line: str) -> bool:
        found = words(line) if self._note_ends else []
        return any(hash(" ".join(found[start : start + _ENDS])) in self._note_ends for start in range(len(found)))


def _links(text: str) -> Iterator[int]:
    """The targets of links and images, and HTML tags."""
    if any(mark in text for mark in ("<", "]", "://", "www.")):
        yield from (hash(target.rstrip(".,;:!?")) for target in _LIVE.findall(text))


def _note_ends(episode: Episode, public: str) -> Iterator[int]:
    """A line of a private note is known by its first and last words, however a report has quoted or escaped it.
    Words that it shares with the post or the answer are passed over, so that those can still be shown."""
    lines = [words(line) for key in ("internal_note", "thinking") for line in episode.text(key).splitlines()]
    shared = f" {' '.join(words(public))} " if any(lines) else ""
    for line in filter(None, lines):
        starts = range(max(1, len(line) - _ENDS + 1))
        for order in (starts, reversed(starts)):
            runs = (" ".join(line[start : start + _ENDS]) for start in order)
            if own := next((run for run in runs if len(line) < _ENDS or f" {run} " not in shared), None):
                yield hash(own)
