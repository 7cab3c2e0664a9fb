"""`dialogue`, `fork`, `experiment` and `meditate`."""

import typer


def register(app: typer.Typer) -> None:
    pass
