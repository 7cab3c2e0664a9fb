"""Drawing drafts and proposals. Outside text is passed as `Text`, so it is never read as markup."""

import sys

from rich.console import Console
from rich.padding import Padding
from rich.panel import Panel
from rich.text import Text

from contemplative_agent.cli.context import show
from contemplative_agent.evidence.inbox import Item
from contemplative_agent.home.text import count, inert, one_line

_DOUBTS = {
    "link": "it holds a link",
    "money": "it speaks of money",
    "may_obey_the_post": "it may be obeying the post",
}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}
_PATTERNS_SHOWN = 8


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
        _console().print(Padding(Text(inert(text), style), (0, 0, 0, indent), expand=False))
    else:
        show(" " * indent + text)


def draw(item: Item) -> None:
    show()
    line(f"{item.id}  {item.title}" + ("" if item.state == "waiting" else f"  ({item.state})"), "bold")
    (_draw_draft if item.kind == "draft" else _draw_proposal)(item)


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


def _draw_proposal(item: Item) -> None:
    evidence = item.evidence
    for text in item.diff.splitlines():
        line(text, _DIFF_STYLES.get(text[:1], ""))
    show()
    line(f"Prompt cost: about {evidence['added_tokens']:+,} tokens.")
    if patterns := evidence.get("patterns"):
        support = (count(len(evidence["episodes"]), "episode"), count(evidence["days"], "day"))
        authors = count(len(evidence["authors"]), "other author")
        line(f"From {count(len(patterns), 'pattern')} ({', '.join(support)}, {authors}):")
        for pattern in patterns[:_PATTERNS_SHOWN]:
            line(f"{pattern['id']}  {one_line(pattern['text'], 400)}", "dim", 2)
        if len(patterns) > _PATTERNS_SHOWN:
            line(
                f"and {len(patterns) - _PATTERNS_SHOWN} more, which `inbox show {item.id} --json` lists",
                "dim",
                2,
            )
    if evidence["changed_since"]:
        line(
            f"{', '.join(evidence['changed_since'])} changed after this was made, so it cannot be approved.",
            "yellow",
        )
