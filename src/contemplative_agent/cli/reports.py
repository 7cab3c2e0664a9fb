"""What the agent did and learned: reports, the patterns, and forgetting a source."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from contemplative_agent.cli.context import AsJson, Yes, context
from contemplative_agent.home.clock import day_of, iso
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.terminal import confirmed, has_terminal, say, show, show_json
from contemplative_agent.home.text import count, one_line

if TYPE_CHECKING:
    from contemplative_agent.learning.forget import Effect
    from contemplative_agent.memory.forgotten import SourceKind
    from contemplative_agent.memory.views import Match


class ReportFormat(StrEnum):
    text = "text"
    md = "md"


Since = Annotated[str | None, typer.Option(metavar="DATE", help="The first UTC date: YYYY-MM-DD, today or yesterday.")]
Until = Annotated[str | None, typer.Option(metavar="DATE", help="The last UTC date, included; else today.")]


def digest(
    ctx: typer.Context,
    days: Annotated[int | None, typer.Option(min=1, help="UTC dates to cover; else 7.")] = None,
    since: Since = None,
    until: Until = None,
    style: Annotated[ReportFormat, typer.Option("--format", case_sensitive=False)] = ReportFormat.text,
    read: Annotated[
        bool, typer.Option("--read", help="Let the model check new texts against adopted changes.")
    ] = False,
    save: Annotated[bool, typer.Option("--save", help="Also write it as Markdown into reports/digests/.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what needs you, and the story of the week. It needs no model and no network."""
    from shutil import get_terminal_size

    from contemplative_agent.home.secrets import Secrets, held_keys
    from contemplative_agent.reports.dates import chosen_period
    from contemplative_agent.reports.digest import MOST_DAYS, gather_digest
    from contemplative_agent.reports.digest_wording import digest_blocks, digest_markdown, digest_title, save_digest
    from contemplative_agent.reports.layout import as_text

    given = context(ctx)
    period = chosen_period(given.clock.now(), days, since, until, MOST_DAYS)
    with given.workspace(needs="review") as workspace:
        secrets = Secrets(given.secrets() | held_keys(workspace.home, given.environ, given.cwd))
        found = gather_digest(workspace, period, secrets, read=read)
        if save:
            found["saved"] = str(save_digest(workspace, found))
    if as_json:
        show_json(found)
    elif style is ReportFormat.md:
        show(digest_markdown(found))
    else:
        width = max(40, min(100, get_terminal_size().columns))
        show(f"{digest_title(found)}\n\n{as_text(digest_blocks(found), width)}")
    if save:
        say(f"Saved as {found['saved']}")


def report(
    ctx: typer.Context,
    days: Annotated[
        int | None,
        typer.Option(min=1, max=10_000, help="UTC dates to cover, today included: 7, and for --echo the newest texts."),
    ] = None,
    since: Since = None,
    until: Until = None,
    style: Annotated[ReportFormat, typer.Option("--format", case_sensitive=False)] = ReportFormat.text,
    patterns: Annotated[bool, typer.Option("--patterns", help="Add view supply, diversity and grounding.")] = False,
    skill_selection: Annotated[
        bool, typer.Option("--skill-selection", help="Add how often each skill is chosen.")
    ] = False,
    outcomes: Annotated[bool, typer.Option("--outcomes", help="Add replies and votes, by skill.")] = False,
    echo: Annotated[bool, typer.Option("--echo", help="Add phrases that the agent overuses.")] = False,
    stage: Annotated[bool, typer.Option("--stage", help="With --echo: put a corrective rule in the inbox.")] = False,
    no_model: Annotated[bool, typer.Option("--no-model", help="Judge adopted changes by stored readings.")] = False,
    save: Annotated[bool, typer.Option("--save", help="Also write the report as Markdown into reports/.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show recent activity, faults, model cost and what came of adopted changes. It changes no pattern or value."""
    from contemplative_agent.reports.dates import chosen_period
    from contemplative_agent.reports.echo import stage_rule
    from contemplative_agent.reports.period import gather_report, render_report, save_report

    if stage and not echo:
        raise UsageError("--stage stages a rule against what --echo finds.", "Give both.")
    sections = {"patterns": patterns, "skill_selection": skill_selection, "outcomes": outcomes, "echo": echo}
    given, asked = context(ctx), (days, since, until)
    period = None if asked == (None, None, None) else chosen_period(given.clock.now(), *asked)
    with given.workspace() as workspace:
        found = gather_report(workspace, period, [name for name in sections if sections[name]], read=not no_model)
        if stage:
            found["staged"], news = stage_rule(workspace, found["echo"])
        if save:
            found["saved"] = str(save_report(workspace, found))
    if as_json:
        show_json(found)
    else:
        show(render_report(found, markdown=style is ReportFormat.md))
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
        day = date.date().isoformat() if date else day_of(workspace.clock.now())
        written = write_daily_reports(workspace, None if every else day, Secrets(given.secrets()))
    if not written:
        say(
            "There is no activity to report."
            if every
            else f"There is no activity to report on {day}. --all covers every date."
        )
    if as_json:
        show_json([{"date": day, "path": str(path)} for day, path in written.items()])
    elif written:
        show("\n".join(map(str, written.values())))


def patterns(ctx: typer.Context) -> None:
    """Search, view or export the patterns."""
    if not ctx.invoked_subcommand:
        say(ctx.get_help())
        raise typer.Exit(2)


def search(
    ctx: typer.Context,
    text: Annotated[str, typer.Argument(help="What to look for, in any language.")],
    limit: Annotated[int, typer.Option(min=1, help="The most patterns to show.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Find live patterns by their words and their meaning."""
    from contemplative_agent.llm.backend import ModelUnavailable
    from contemplative_agent.llm.mind import open_mind
    from contemplative_agent.memory.patterns import PatternStore
    from contemplative_agent.memory.search import search as find
    from contemplative_agent.memory.vectors import live_matrix

    with context(ctx).workspace() as workspace:
        store, embedder = PatternStore(workspace.db), open_mind(workspace).embedder
        try:
            live = live_matrix(workspace.db, embedder, say)
            matches = find(text, store, live, embedder, store.live_count(), related=True)
        except ModelUnavailable as error:
            say(f"Searching by words alone. {error}")
            matches = find(text, store, None, None, store.live_count(), related=True)
    _show_matches(matches[:limit], as_json)
    if len(matches) > limit and not as_json:
        say(f"These are the best {limit:,} of {len(matches):,}. --limit shows more.")


def view(
    ctx: typer.Context, name: Annotated[str, typer.Argument(help="A file in views/.")], as_json: AsJson = False
) -> None:
    """Show the patterns that a view selects, the nearest first."""
    from contemplative_agent.llm.mind import open_mind
    from contemplative_agent.memory.patterns import PatternStore
    from contemplative_agent.memory.vectors import live_matrix
    from contemplative_agent.memory.views import load_view, query_view

    given = context(ctx)
    with given.workspace() as workspace:
        wanted = load_view(workspace.home, name, given.path(given.constitution_dir))
        embedder = open_mind(workspace).embedder
        matches = query_view(wanted, PatternStore(workspace.db), live_matrix(workspace.db, embedder, say), embedder)
    _show_matches(matches, as_json)


def export(
    ctx: typer.Context,
    file: Annotated[Path | None, typer.Argument(help="Where to write it.", show_default="standard output")] = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,  # it is JSON in any case
) -> None:
    """Write the patterns as a knowledge.json in the shape of 2.x."""
    from contemplative_agent.operations.export import export_knowledge

    given = context(ctx)
    with given.workspace() as workspace:
        export_knowledge(workspace, given.path(file))
    if file:
        say(f"Wrote {file}")


def _show_matches(matches: Sequence["Match"], as_json: bool) -> None:
    if as_json:
        show_json([{"id": m.pattern.id, "text": m.pattern.text, "score": round(m.score, 4)} for m in matches])
        return
    for match in matches:
        show(f"{match.pattern.id}  {match.score:5.2f}  {one_line(match.pattern.text, 1000)}")
    if not matches:
        say("No pattern matches.")


def forget(
    ctx: typer.Context,
    author: Annotated[str | None, typer.Option(help="Everything learned from this author, who is muted too.")] = None,
    episode: Annotated[str | None, typer.Option(help="Everything learned from this episode.")] = None,
    pattern: Annotated[str | None, typer.Option(help="This pattern, and any later repeat of it.")] = None,
    undo: Annotated[str | None, typer.Option(help="Take back a forgetting, by its id or name.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="List what is forgotten.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would happen.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Quarantine what was learned from a source, and keep it out of later learning. Nothing is deleted."""
    from contemplative_agent.learning import forget as forgetting
    from contemplative_agent.memory.forgotten import Forgotten

    sources: dict[SourceKind, str | None] = {"author": author, "episode": episode, "pattern": pattern}
    named = [(kind, name) for kind, name in sources.items() if name is not None]
    if len(named) + (undo is not None) + listing != 1 or (dry_run and not named):
        raise UsageError("Say what to forget.", "Give one of --author, --episode and --pattern, or --undo or --list.")
    with context(ctx).workspace() as workspace:
        if listing:
            rows = [vars(entry) | {"at": iso(entry.at)} for entry in Forgotten(workspace.db).all]
            lines = "\n".join("  ".join(row.values()) for row in rows)
            if as_json:
                show_json(rows)
            else:
                show(lines or "Nothing is forgotten.")
            return
        if named and not (yes or dry_run) and has_terminal():
            _show_effect(forgetting.forget(workspace, *named[0], None), author, done=False)
        source = None if dry_run else confirmed("Forget it?" if named else f"Undo {undo}?", yes)
        if source is None and not dry_run:
            show("Nothing was changed.")
            return
        if named:
            effect = forgetting.forget(workspace, *named[0], source)
        else:
            effect = forgetting.undo(workspace, str(undo), str(source))
    if as_json:
        show_json(vars(effect))
    elif named:
        _show_effect(effect, author, done=not dry_run)
    else:
        show(f"Released {count(effect.patterns, 'pattern')}; {count(len(effect.proposals), 'proposal')} waiting again.")


def _show_effect(effect: "Effect", author: str | None, *, done: bool) -> None:
    rows = {"Quarantined" if done else "To quarantine": count(effect.patterns, "pattern")}
    if effect.restored:
        rows["Live again"] = f"{count(effect.restored, 'pattern')} that those had superseded"
    rows["Withdrawn" if done else "To withdraw"] = ", ".join(effect.proposals)
    if effect.values:
        rows["Resting on it"] = f"{', '.join(effect.values)}. They stay live: see `why FILE` and `revert`."
    if author:
        rows["Muted" if done else "To mute"] = f"{one_line(author)}: no judging, answer, vote or follow"
    rows["Note"] = effect.remark
    if done:
        rows["To undo"] = f"contemplative-agent forget --undo {effect.id}"
    for label, value in rows.items():
        if value:
            show(f"{label:15}{value}")
