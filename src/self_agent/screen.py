"""What the user sees and is asked. Answers go to stdout, all else to stderr, and outside text is inert."""

import os
import re
import sys
import termios
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import Segment
from rich.spinner import Spinner
from rich.text import Text

from contemplative_agent.home.terminal import ask, has_terminal
from contemplative_agent.home.text import count, inert, one_line

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})(.*)")
_RESULT_LINES, _FAILURE_LINES = 4, 40
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


class ChatScreen:
    def __init__(self, *, quiet: bool = False) -> None:
        """A `quiet` one leaves stdout to the caller."""
        self.can_ask = has_terminal()
        self.drawn = sys.stdout.isatty() and not quiet
        self._quiet = quiet
        self._out = Console(highlight=False, markup=False, emoji=False)
        shared = self.drawn and sys.stderr.isatty()  # one console, so that a notice lands above a spinner
        self._err = self._out if shared else Console(highlight=False, markup=False, emoji=False, stderr=True)

    def notice(self, text: str, style: str = "dim") -> None:
        self._err.print(Text(inert(text), style), soft_wrap=not self._err.is_terminal)

    @contextmanager
    def waiting(self, label: str) -> Iterator[Live]:
        live = Live(_Waiting(label), console=self._out, transient=True, refresh_per_second=8, redirect_stdout=False)
        if not self.drawn:
            yield live
            return
        with without_echo(), live:
            yield live

    @contextmanager
    def answer(self, hide: str = "") -> Iterator[Callable[[str], None]]:
        """Yields what takes the pieces of an answer. Text that matches `hide` is not drawn.

        A pipe gets none of them, since it is not yet known whether they are the final answer."""
        rest = ""

        def drawn(piece: str) -> None:
            nonlocal rest
            rest = re.sub(hide, "", rest + piece) if hide else rest + piece
            finished, rest = split_finished(rest)
            if rest.strip():
                live.update(Blocks(rest, tail=True))
            if finished.strip():
                self._out.print(Blocks(finished), "")

        try:
            with self.waiting("Thinking") as live:
                yield drawn if self.drawn else lambda piece: None
        finally:
            if self.drawn and rest.strip():
                self._out.print(Blocks(rest))

    def aside(self, text: str) -> None:
        """What the model said on the way, unless it has been drawn."""
        if not self.drawn and text.strip():
            self.notice(text.strip())

    def final(self, text: str) -> None:
        if not self.drawn and not self._quiet and text:
            print(inert(text), flush=True)

    def call(self, name: str, subject: str, diff: str = "", *, whole: bool = False) -> None:
        shown = visible(subject.strip()).replace("\n", "\n  ") if whole else one_line(subject, 200)
        console = self._out if whole and self.can_ask else self._err  # beside the question, wherever stderr goes
        console.print(Text.assemble(("● ", "cyan"), (one_line(name), "bold"), " ", shown), soft_wrap=True)
        if diff:
            for line in visible(diff).split("\n"):
                console.print(Text(f"  {line}", _DIFF_STYLES.get(line[:1], "dim")), soft_wrap=True)

    def result(self, text: str, *, ok: bool) -> None:
        lines = inert(text).strip().split("\n")
        width = max(40, self._err.width - 6) if ok else 400
        head, tail = (_RESULT_LINES, 0) if ok else (1, _FAILURE_LINES)  # a failure is told at the end
        if (hidden := len(lines) - head - tail) > 1:
            lines[head : head + hidden] = [f"… {count(hidden, 'more line')}"]
        shown = [line if len(line) <= width else f"{line[: width - 1]}…" for line in lines]
        if self._err.is_terminal:  # so that a long line keeps its indent
            shown = [part.plain for line in shown for part in Text(line).wrap(self._err, max(20, self._err.width - 4))]
        self.notice("  └ " + "\n    ".join(shown), "dim" if ok else "yellow")

    def confirm(self, why: str, rules: Sequence[str]) -> str:
        saved = " and ".join(f"`{one_line(rule, 120)}`" for rule in rules)
        self._out.print(Text(inert(f'  {why} "Always" allows {saved} from now on, in every folder.'), "dim"))
        return ask("  Allow? [y]es, [a]lways, [N]o, or say what to do instead: ", fresh=True) or ""


def _in_background() -> bool:
    """Such a job would be suspended for changing the terminal."""
    with suppress(OSError):
        return os.tcgetpgrp(sys.stdout.fileno()) != os.getpgrp()
    return False


@contextmanager
def without_echo() -> Iterator[None]:
    """An echoed key, even "^C", moves the cursor, and text that is being redrawn would then show twice."""
    if not has_terminal() or _in_background():
        yield
        return
    before = termios.tcgetattr(sys.stdout)
    try:
        termios.tcsetattr(sys.stdout, termios.TCSANOW, [*before[:3], before[3] & ~termios.ECHO, *before[4:]])
        yield
    finally:
        with suppress(termios.error):  # the terminal may have gone
            termios.tcsetattr(sys.stdout, termios.TCSANOW, before)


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
        if self.tail:
            lines = lines[-max(1, console.height - 2) :]
        for line in lines:
            yield from (Segment(inert(segment.text), segment.style) for segment in line)  # entities were decoded
            yield Segment.line()


def visible(text: str) -> str:
    """For what is being confirmed, where a hidden character must be shown rather than dropped."""
    return re.sub(r"[^\t\n -~]", lambda found: found[0] if inert(found[0]) == found[0] else ascii(found[0])[1:-1], text)


class _Waiting:
    def __init__(self, label: str) -> None:
        self._label, self._spinner, self._since = label, Spinner("dots"), time.monotonic()

    def __rich__(self) -> Spinner:
        self._spinner.update(text=Text(f"{self._label}, {time.monotonic() - self._since:.0f} s (Ctrl-C stops)", "dim"))
        return self._spinner
