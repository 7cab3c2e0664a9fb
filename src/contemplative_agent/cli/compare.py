"""`compare`."""

from pathlib import Path
from typing import Annotated

import typer

from contemplative_agent.cli.context import AsJson, context
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.home.text import count

_MOST_BYTES = 100_000  # far more than fits in a prompt


def compare(
    ctx: typer.Context,
    old: Annotated[Path, typer.Argument(metavar="OLD.md")],
    new: Annotated[Path, typer.Argument(metavar="NEW.md")],
    as_json: AsJson = False,
) -> None:
    """Show what a new text drops, weakens or adds. It needs no home and changes nothing."""
    from contemplative_agent.evidence import drift
    from contemplative_agent.home.files import read_text
    from contemplative_agent.home.settings import load_settings

    given = context(ctx)
    texts = [read_text(given.cwd / path, _MOST_BYTES) for path in (old, new)]
    with drift.passing_embedder(load_settings(given.home, given.environ, given.cwd, keyless=True), say) as embedder:
        found = drift.compare(texts[0], texts[1], embedder)
    if found["method"] == "words":
        say("The texts were compared by their words alone, so a paraphrase may show as lost and added.")
    if as_json:
        show_json(found)
        return
    for change in sorted(found["changes"], key=lambda c: ("lost", "weakened", "added", "reworded").index(c["verdict"])):
        show(f"{change['verdict'].capitalize()}: {change['why']}")
        show("".join(f"  {sign} {change[side]}\n" for sign, side in (("-", "old"), ("+", "new")) if change[side]))
    counts = ", ".join(f"{len(found[verdict])} {verdict}" for verdict in ("lost", "weakened", "added"))
    summary = f"{counts}; distance {found['distance']:.2f} of 1" if found["changes"] else "no drift"
    show(f"{count(found['clauses'], 'clause')}, compared by {found['method']}: {summary}.")


def register(app: typer.Typer) -> None:
    app.command()(compare)
