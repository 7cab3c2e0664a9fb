"""`install-schedule` and `doctor`."""

import typer


def register(app: typer.Typer) -> None:
    pass
