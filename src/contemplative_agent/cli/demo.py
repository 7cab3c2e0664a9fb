"""`demo`."""

import typer

from contemplative_agent.cli.context import context


def demo(ctx: typer.Context) -> None:
    """See the whole loop, with a real model, in a throwaway home and a local sandbox."""
    from contemplative_agent.cli.tour import tour

    tour(context(ctx))


def register(app: typer.Typer) -> None:
    app.command()(demo)
