"""Drawing drafts and proposals. Outside text is passed as `Text`, so it is never read as markup."""

import sys

from rich.console import Console
from rich.padding import Padding
from rich.panel import Panel
from rich.text import Text

from contemplative_agent.evidence.inbox import Item
from contemplative_agent.home.terminal import show
from contemplative_agent.home.text import inert, one_line

_DOUBTS = {
    "link": "it holds a link",
    "money": "it speaks of money",
    "may_obey_the_post": "it may be obeying the post",
}


def _console() -> Console:
    return Console(highlight=False, width=min(Console().width, 100))


def quote(title: str, text: str, style: str = "dim") -> None:
    """In a frame, or when piped behind a bar, so that it cannot pass for the program's own words."""
    if sys.stdout.isatty():
        _console().print(Panel(Text(inert(text)), title=Text(one_line(title)), title_align="left", border_style=style))
    else:
        show("\n  | ".join([f"{one_line(title)}:", *inert(text).splitlines()]))


def line(text: str, style: str = "", indent: int = 0) -> None:
    if sys.stdout.isatty():
        styled(Text(inert(text), style), indent)
    else:
        show(" " * indent + text)


def styled(text: Text, indent: int = 0) -> None:
    _console().print(Padding(text, (0, 0, 0, indent), expand=False))


def draw(item: Item) -> None:
    from contemplative_agent.cli.evidence import draw_proposal

    show()
    line(f"{item.id}  {item.title}" + ("" if item.state == "waiting" else f"  ({item.state})"), "bold")
    (_draw_draft if item.kind == "draft" else draw_proposal)(item)


def _draw_draft(item: Item) -> None:
    evidence = item.evidence
    for voice in evidence["answers"]:
        quote(voice["author"] or "Someone", voice["text"])
    if evidence["note"]:
        quote("Private note, never sent", evidence["note"])
    if item.text:
        quote(f"Draft {evidence['action']}", f"{evidence['post_title']}\n\n{item.text}".strip(), "cyan")
    if evidence["doubts"]:
        line(f"Look twice: {'; '.join(_DOUBTS[doubt] for doubt in evidence['doubts'])}.", "yellow")
