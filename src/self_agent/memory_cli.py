"""The `memory`, `skills` and `review` commands."""

from collections.abc import Callable
from typing import Annotated

import typer

from contemplative_agent.home.clock import iso
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.terminal import has_terminal, say, show, show_json
from contemplative_agent.home.text import one_line
from self_agent.memory.display import draw, go_through, show_history, show_matches, show_memories, show_skills
from self_agent.screen import ask

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Decide without asking; needed without a terminal.")]
Zone = Annotated[str | None, typer.Option(help="core, work, project, project:NAME, episode or general.")]
Words = Annotated[list[str], typer.Argument(metavar="TEXT")]
Id = Annotated[str, typer.Argument(metavar="ID")]


def _confirmed(question: str, yes: bool) -> str:
    """How the person said yes, for the audit log."""
    if yes:
        return "yes-flag"
    if not has_terminal():
        raise UsageError("There is no terminal to ask on, so nothing was changed.", "To decide without one, add --yes.")
    if (ask(f"{question} [y/N] ") or "").lower() not in ("y", "yes"):
        say("Nothing was changed.")
        raise typer.Exit
    return "prompt"


def add(
    ctx: typer.Context,
    text: Words,
    zone: Zone = None,
    supersedes: Annotated[str | None, typer.Option(metavar="ID", help="The memory that this one replaces.")] = None,
    as_json: Json = False,
) -> None:
    """Save a memory."""
    with ctx.obj.keeper() as keeper:
        zone = zone or (keeper.store.get(supersedes).zone if supersedes else "general")
        show_memories([keeper.add(" ".join(text), zone, [supersedes] if supersedes else [])], as_json)


def search(
    ctx: typer.Context,
    text: Words,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=10_000, help="How many to show.")] = 10,
    as_json: Json = False,
) -> None:
    """Find memories by words and meaning, best first."""
    with ctx.obj.keeper() as keeper:
        show_matches(keeper, " ".join(text), limit, as_json)


def list_memories(ctx: typer.Context, zone: Zone = None, as_json: Json = False) -> None:
    """List the active memories that are visible here."""
    with ctx.obj.keeper() as keeper:
        show_memories(keeper.store.active(zone), as_json)


def history(
    ctx: typer.Context, memory: Annotated[str | None, typer.Argument(metavar="[ID]")] = None, as_json: Json = False
) -> None:
    """Show one memory's chain, or every memory with those superseded and retired."""
    with ctx.obj.keeper() as keeper:
        show_history(keeper, memory, as_json)


def delete(ctx: typer.Context, memory: Id, yes: Yes = False, as_json: Json = False) -> None:
    """Retire a memory. It stays in the history."""
    with ctx.obj.keeper() as keeper:
        source = _confirmed(f'Retire "{one_line(keeper.store.standing(memory).text)}"?', yes)
        show_memories([keeper.store.retire(memory, source)], as_json)


def skills(ctx: typer.Context, as_json: Json = False) -> None:
    """List the skills."""
    if ctx.invoked_subcommand is None:
        with ctx.obj.keeper() as keeper:
            show_skills(keeper, "", as_json)


def show_skill(ctx: typer.Context, name: str, as_json: Json = False) -> None:
    """Show one skill."""
    with ctx.obj.keeper() as keeper:
        show_skills(keeper, name, as_json)


def skill_history(ctx: typer.Context, as_json: Json = False) -> None:
    """List the changes to skills, newest first."""
    with ctx.obj.keeper() as keeper:
        keeper.gate.history.catch_up()
        changes = keeper.gate.history.changes()
    rows = [{"id": c.id, "ts": iso(c.at), "source": c.source, "path": path} for c in changes for path in c.after]
    show_json(rows) if as_json else show("\n".join("  ".join(row.values()) for row in rows) or "No changes yet.")


def revert(ctx: typer.Context, change: str, yes: Yes = False) -> None:
    """Take back a change to a skill."""
    with ctx.obj.keeper() as keeper:
        if not (found := [c for c in keeper.gate.history.changes() if c.id == change]):
            raise UsageError(f"There is no change {one_line(change)}.", "`self-agent skills history` lists them.")
        source = _confirmed(f"Take back the change to {', '.join(found[0].after)}?", yes)
        show(f"Reverted, as {keeper.gate.history.revert(change, source)}.")


def review(ctx: typer.Context, as_json: Json = False) -> None:
    """Go through the memories and skills that wait for you."""
    if ctx.invoked_subcommand is None:
        with ctx.obj.keeper() as keeper:
            if as_json:
                show_json([vars(item) for item in keeper.queue.waiting()])
            else:
                go_through(keeper, asking=has_terminal() and ctx.info_name == "review")


def approve(
    ctx: typer.Context,
    item: Id,
    keep_both: Annotated[bool, typer.Option("--keep-both", help="Do not supersede what it contradicts.")] = False,
    yes: Yes = False,
) -> None:
    """Save a waiting memory or adopt a waiting skill."""
    with ctx.obj.keeper() as keeper:
        draw(keeper.queue.get(item))
        show(f"Approved, as {keeper.queue.approve(item, _confirmed('Approve?', yes), keep_both=keep_both)}.")


def reject(ctx: typer.Context, item: Id, yes: Yes = False) -> None:
    """Turn an item down. It is not proposed again."""
    with ctx.obj.keeper() as keeper:
        draw(keeper.queue.get(item))
        keeper.queue.reject(item, _confirmed("Reject?", yes))
        show("Rejected.")


def register(app: typer.Typer) -> None:
    memory = typer.Typer(help="Add, search and list memories.", no_args_is_help=True)
    groups: dict[str, tuple[typer.Typer, dict[str, Callable[..., None]]]] = {
        "memory": (memory, {"add": add, "search": search, "list": list_memories, "history": history, "delete": delete}),
        "skills": (
            typer.Typer(callback=skills, invoke_without_command=True),
            {"list": skills, "show": show_skill, "history": skill_history, "revert": revert},
        ),
        "review": (
            typer.Typer(callback=review, invoke_without_command=True),
            {"list": review, "approve": approve, "reject": reject},
        ),
    }
    for name, (group, commands) in groups.items():
        for verb, command in commands.items():
            group.command(verb)(command)
        app.add_typer(group, name=name)
