"""`patterns`: ways to look at what the agent has learned."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from contemplative_agent.cli.context import AsJson, context
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.home.text import one_line

if TYPE_CHECKING:
    from contemplative_agent.memory.views import Match


def _show_matches(matches: Sequence["Match"], as_json: bool) -> None:
    if as_json:
        show_json([{"id": m.pattern.id, "text": m.pattern.text, "score": round(m.score, 4)} for m in matches])
        return
    for match in matches:
        show(f"{match.pattern.id}  {match.score:5.2f}  {one_line(match.pattern.text, 1000)}")
    if not matches:
        say("No pattern matches.")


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
            matches = find(text, store, live_matrix(workspace.db, embedder, say), embedder, limit)
        except ModelUnavailable as error:
            say(f"Searching by words alone. {error}")
            matches = find(text, store, None, None, limit)
    _show_matches(matches, as_json)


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
        wanted = load_view(workspace.home, name, given.constitution_dir and given.cwd / given.constitution_dir)
        embedder = open_mind(workspace).embedder
        matches = query_view(wanted, PatternStore(workspace.db), live_matrix(workspace.db, embedder, say), embedder)
    _show_matches(matches, as_json)


def export(
    ctx: typer.Context,
    file: Annotated[Path | None, typer.Argument(help="Where to write it.", show_default="standard output")] = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,  # it is JSON in any case
) -> None:
    """Write the patterns as a knowledge.json in the shape of 2.x."""
    from contemplative_agent.legacy.export import export_knowledge

    given = context(ctx)
    with given.workspace() as workspace:
        export_knowledge(workspace, file and given.cwd / file)
    if file:
        say(f"Wrote {file}")


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Search, view or export the patterns.", no_args_is_help=True)
    for command in (search, view, export):
        group.command()(command)
    app.add_typer(group, name="patterns")
