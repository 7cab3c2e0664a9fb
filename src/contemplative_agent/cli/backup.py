"""`backup`, `restore` and `export`."""

import typer


def register(app: typer.Typer) -> None:
    pass
