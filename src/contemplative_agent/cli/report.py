"""`report` and `generate-report`."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

import typer

from contemplative_agent.cli.context import AsJson, context
from contemplative_agent.home.clock import day_of
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.home.text import count

_WEEK = 7


class Format(StrEnum):
    text = "text"
    md = "md"


def report(
    ctx: typer.Context,
    days: Annotated[
        int | None,
        typer.Option(min=1, max=10_000, help="UTC dates to cover, today included: 7, and for --echo the newest texts."),
    ] = None,
    style: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.text,
    patterns: Annotated[bool, typer.Option("--patterns", help="Add view supply, diversity and grounding.")] = False,
    skill_selection: Annotated[
        bool, typer.Option("--skill-selection", help="Add how often each skill is chosen.")
    ] = False,
    outcomes: Annotated[bool, typer.Option("--outcomes", help="Add replies and votes, by skill.")] = False,
    echo: Annotated[bool, typer.Option("--echo", help="Add phrases that the agent overuses.")] = False,
    stage: Annotated[bool, typer.Option("--stage", help="With --echo: put a corrective rule in the inbox.")] = False,
    save: Annotated[bool, typer.Option("--save", help="Also write the report as Markdown into reports/.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show recent activity, skips, faults and model cost. It changes no pattern and no value."""
    from contemplative_agent.llm.mind import open_mind
    from contemplative_agent.reports import activity as instruments
    from contemplative_agent.reports import echo as habits
    from contemplative_agent.reports import files as report_files
    from contemplative_agent.reports.echo import stage_rule
    from contemplative_agent.reports.outcomes import skill_outcomes
    from contemplative_agent.reports.tables import render_report

    if stage and not echo:
        raise UsageError("--stage stages a rule against what --echo finds.", "Give both.")
    span = days or _WEEK
    with context(ctx).workspace() as workspace:
        found = instruments.work(workspace, span)
        if patterns:
            found["patterns"] = instruments.pattern_readings(workspace, open_mind(workspace).embedder, span)
        if skill_selection:
            found["skill_selection"] = instruments.skill_selection(workspace, span)
        if outcomes:
            found["outcomes"] = skill_outcomes(workspace, span)
        if echo:
            found["echo"] = habits.echo(workspace, days)
            if days and not found["echo"]["texts"]:
                say(f"The agent wrote nothing in the last {count(days, 'day')}, so echo reads its newest texts.")
                found["echo"] = habits.echo(workspace, None)
        if stage:
            found["staged"], news = stage_rule(workspace, found["echo"])
        if save:
            today = day_of(workspace.clock.now())
            text = f"# Report of {today}\n\n{render_report(found, markdown=True)}"
            found["saved"] = str(report_files.save(workspace.home.root / f"reports/report-{today}-{span}d.md", text))
    if as_json:
        show_json(found)
    else:
        show(render_report(found, markdown=style is Format.md))
    if stage:
        say(news)
    if save:
        say(f"Saved as {found['saved']}")


def generate_report(
    ctx: typer.Context,
    date: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="A UTC date; else today.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Every date in the episode log.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write a day's comments, replies and posts as Markdown into reports/comment-reports/."""
    from contemplative_agent.home.secrets import Secrets
    from contemplative_agent.reports.files import write_daily_reports

    if date and every:
        raise UsageError("--date and --all exclude one another.", "Give one of them.")
    given = context(ctx)
    with given.workspace() as workspace:
        day = None if every else date.date().isoformat() if date else day_of(workspace.clock.now())
        written = write_daily_reports(workspace, day, Secrets(given.secrets()))
    if not written:
        say(f"There is no activity to report{f' on {day}. --all covers every date' if day else ''}.")
    if as_json:
        show_json([{"date": day, "path": str(path)} for day, path in written.items()])
    elif written:
        show("\n".join(map(str, written.values())))


def register(app: typer.Typer) -> None:
    app.command()(report)
    app.command()(generate_report)
