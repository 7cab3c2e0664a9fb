"""`report` and `generate-report`."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from contemplative_agent.cli.context import AsJson, context, show_json


class Format(StrEnum):
    text = "text"
    md = "md"


def report(
    ctx: typer.Context,
    days: Annotated[int, typer.Option(min=1, max=10_000, help="UTC dates to cover, today included.")] = 7,
    style: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.text,
    patterns: Annotated[bool, typer.Option("--patterns", help="Add view supply, diversity and grounding.")] = False,
    skill_selection: Annotated[
        bool, typer.Option("--skill-selection", help="Add how often each skill is chosen.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Count recent activity, and read the instruments. It changes no pattern and no value."""
    from contemplative_agent.cli.tables import show_report
    from contemplative_agent.evidence import instruments
    from contemplative_agent.llm.mind import open_mind

    with context(ctx).workspace() as workspace:
        found: dict[str, Any] = {"days": days, "activity": instruments.activity(workspace, days)}
        if patterns:
            found["patterns"] = instruments.pattern_readings(workspace, open_mind(workspace).embedder, days)
        if skill_selection:
            found["skill_selection"] = instruments.skill_selection(workspace, days)
    if as_json:
        show_json(found)
    else:
        show_report(found, markdown=style is Format.md)


def register(app: typer.Typer) -> None:
    app.command()(report)
