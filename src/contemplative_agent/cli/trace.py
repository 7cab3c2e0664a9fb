"""`why`, `forget`, `verify`, `replay` and `pin`."""

import typer


def register(app: typer.Typer) -> None:
    pass
