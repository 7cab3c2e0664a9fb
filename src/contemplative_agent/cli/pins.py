"""`pin` and `unpin`."""

from typing import Annotated

import typer

from contemplative_agent.cli.asking import confirmed
from contemplative_agent.cli.context import AsJson, Yes, context
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.home.text import one_line

_CLAUSE = "A constitution clause's number, or words from one clause of any value file."


def pin(
    ctx: typer.Context, clause: Annotated[str | None, typer.Argument(help=_CLAUSE)] = None, as_json: AsJson = False
) -> None:
    """Pin a clause, so that no proposal touches it. Alone, list the clauses and the pins."""
    from contemplative_agent.values.pins import Pins

    with context(ctx).workspace() as workspace:
        pins = Pins(workspace)
        pinned, listing = clause is not None and pins.pin(clause, "command"), pins.listing()
    if as_json:
        show_json(listing)
    elif pinned:
        show(f"Pinned: {pinned}")
    else:
        for row in listing:
            mark = "" if not row["pinned"] else "pinned" if row["in_force"] else "pinned, but no longer in any file:"
            show(f"{row['number'] or '':>3}  {mark:6}  {one_line(row['text'], 400)}")
        say("Next: contemplative-agent pin|unpin NUMBER")


def unpin(ctx: typer.Context, clause: Annotated[str, typer.Argument(help=_CLAUSE)], yes: Yes = False) -> None:
    """Let proposals touch a pinned clause again."""
    from contemplative_agent.values.pins import Pins

    with context(ctx).workspace() as workspace:
        if source := confirmed("Let proposals change that clause?", yes):
            show(f"Unpinned: {Pins(workspace).unpin(clause, source)}")


def register(app: typer.Typer) -> None:
    app.command()(pin)
    app.command()(unpin)
