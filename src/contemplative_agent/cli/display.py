"""Drawing drafts and proposals. Outside text is passed as `Text`, so it is never read as markup."""

import sys
from typing import Any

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
    if evidence["clauses"]:
        _draw_clauses(evidence)
    else:
        for text in item.diff.splitlines():
            line(text, _DIFF_STYLES.get(text[:1], ""))
    show()
    if why := evidence.get("why"):
        line(f"Why: {why}")
    if nearest := evidence.get("nearest"):
        line(f"Nearest existing ({nearest['standing']}): {nearest['text']}")
    line(f"Prompt cost: about {evidence['added_tokens']:+,} tokens.")
    if skills := evidence.get("skills"):
        line(f"From {count(len(skills), 'skill')}: {', '.join(skills)}")
    if patterns := evidence.get("patterns"):
        support = {"episode": len(evidence.get("episodes", ())), "day": evidence.get("days")}
        support["other author"] = len(evidence.get("authors", ()))
        known = ", ".join(count(number, noun) for noun, number in support.items() if number)
        line(f"From {count(len(patterns), 'pattern')}{f' ({known})' if known else ''}.")
        if evidence.get("shown", len(patterns)) < len(patterns):
            line(f"The model was shown the {evidence['shown']} most typical.")
        if not evidence["clauses"]:
            _draw_patterns(patterns[:_PATTERNS_SHOWN])
        if len(patterns) > _PATTERNS_SHOWN:
            line(f"`inbox show {item.id} --json` lists them all.", "dim", 2)
    if evidence["changed_since"]:
        line(f"{', '.join(evidence['changed_since'])} changed after this was made, so it cannot be approved.", "yellow")


def _draw_clauses(evidence: dict[str, Any]) -> None:
    for clause in evidence["clauses"]:
        show()
        line(f"Edit {clause['number']}, in {clause['path']}")
        if clause["old"]:
            line(f"- {' '.join(clause['old'].split())}", "red")
        line(f"+ {clause['new']}", "green")
        _draw_patterns([pattern for pattern in evidence["patterns"] if pattern["id"] in clause["patterns"]])


def _draw_patterns(patterns: list[dict[str, str]]) -> None:
    for pattern in patterns:
        line(f"{pattern['id']}  {one_line(pattern['text'], 400)}", "dim", 2)
