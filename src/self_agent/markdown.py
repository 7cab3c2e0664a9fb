"""Markdown that is drawn while it arrives. Finished blocks are printed once; only the last is redrawn."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown
from rich.segment import Segment

from contemplative_agent.home.text import inert

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})(.*)")


def split_finished(text: str) -> tuple[str, str]:
    """The blocks that no later text can change, and the rest."""
    fence, blank, cut, position = "", False, 0, 0
    for line in text.split("\n"):
        if blank and not fence and line[:1].strip():
            cut = position
        if (found := _FENCE.match(line)) and not fence:
            fence = found[1]
        elif found and found[1].startswith(fence) and not found[2].strip():
            fence = ""
        blank, position = not line.strip(), position + len(line) + 1
    return text[:cut], text[cut:]


@dataclass
class Blocks:
    text: str = ""
    tail: bool = False
    """Only what the screen holds, since lines that scroll away cannot be redrawn."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        markdown = Markdown("", hyperlinks=False, code_theme="ansi_dark")
        # With HTML on, `List<String>` would vanish.
        parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
        markdown.parsed = parser.parse(inert(self.text))
        lines = console.render_lines(markdown, options.update(height=None), pad=False)
        while lines and not "".join(segment.text for segment in lines[0]).strip():
            del lines[0]
        for line in lines[-max(1, console.height - 2) :] if self.tail else lines:
            yield from (Segment(inert(segment.text), segment.style) for segment in line)  # entities were decoded
            yield Segment.line()
