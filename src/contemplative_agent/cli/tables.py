"""`report` as aligned text or as Markdown."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from contemplative_agent.cli.context import show
from contemplative_agent.home.text import count, one_line

Table = tuple[str, Sequence[Sequence[object]]]
"""A title and rows, of which the first is the header."""


def _pattern_tables(found: dict[str, Any]) -> Iterator[Table]:
    if not (live := found["live"]):
        yield "Patterns: none yet", ()
        return
    keys = ("name", "returned", "threshold", "above_threshold", "p50", "p90", "p99")
    header = ("View", "Returns", "Threshold", "Above it", "Median", "Top 10%", "Top 1%")
    title = f"View supply, of {count(live, 'live pattern')} under {found['embedder']}"
    yield title, [header, *([view[key] for key in keys] for view in found["views"])]
    diversity, grounding = found["diversity"], found["grounding"]
    rows = [
        ("Reading", "Value"),
        ("Mean likeness of all patterns", diversity["likeness"]),
        (f"Mean likeness of the {found['recent']:,} recent ones", diversity["recent_likeness"]),
        (f"Clusters among the newest {diversity['clustered']:,}", diversity["clusters"]),
        ("Largest clusters", ", ".join(map(str, diversity["largest"])) or None),
    ]
    yield "Diversity (0.55 is unrelated; a higher recent likeness means an echo)", rows
    shares = {
        "Citing an episode": grounding["with_episode"],
        "Observed more than once": grounding["repeated"],
        "Observed with several authors": grounding["several_authors"],
    }
    if top := grounding["top_author"]:
        shares[f"From the most frequent author, {top['name']}"] = top["patterns"]
    yield "Grounding", [("Patterns", "Count", "Share"), *((label, n, f"{n / live:.0%}") for label, n in shares.items())]


def _skill_tables(found: dict[str, Any]) -> Iterator[Table]:
    modes = ", ".join(f"{number} {mode}" for mode, number in found["modes"].items())
    rows = [("Skill", "Offered", "Chosen"), *((s["name"], s["offered"], s["chosen"]) for s in found["skills"])]
    yield f"Skills chosen by the model, over {count(found['actions'], 'action')}{f' ({modes})' if modes else ''}", rows
    if found["together"]:
        yield (
            "Chosen together",
            [("Skills", "Times"), *((" + ".join(p["paths"]), p["times"]) for p in found["together"])],
        )


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&!:@])", r"\\\1", text)


def show_report(found: dict[str, Any], *, markdown: bool) -> None:
    tables: list[Table] = [
        (f"Activity over {count(found['days'], 'day')}", [("Kind", "Count"), *found["activity"].items()])
    ]
    tables += _pattern_tables(found["patterns"]) if "patterns" in found else ()
    tables += _skill_tables(found["skill_selection"]) if "skill_selection" in found else ()
    for number, (title, rows) in enumerate(tables):
        cells = [["-" if cell is None else one_line(str(cell), 160) for cell in row] for row in rows]
        show(("\n" if number else "") + (f"## {_escaped(title)}\n" if markdown else title))
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        for place, row in enumerate(cells):
            if markdown:
                show(f"| {' | '.join(map(_escaped, row))} |" + ("" if place else f"\n|{'---|' * len(row)}"))
            else:
                show("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
