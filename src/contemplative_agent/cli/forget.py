"""`forget`."""

from typing import TYPE_CHECKING, Annotated

import typer

from contemplative_agent.cli.asking import confirmed
from contemplative_agent.cli.context import AsJson, Yes, context
from contemplative_agent.home.clock import iso
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.terminal import has_terminal, show, show_json
from contemplative_agent.home.text import count

if TYPE_CHECKING:
    from contemplative_agent.learning.forget import Effect
    from contemplative_agent.memory.forgotten import SourceKind


def forget(
    ctx: typer.Context,
    author: Annotated[str | None, typer.Option(help="Everything learned from exchanges with this author.")] = None,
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
            show_json(rows) if as_json else show(lines or "Nothing is forgotten.")
            return
        if named and not (yes or dry_run) and has_terminal():
            _show_effect(forgetting.forget(workspace, *named[0], None), done=False)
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
        _show_effect(effect, done=not dry_run)
    else:
        show(f"Released {count(effect.patterns, 'pattern')}; {count(len(effect.proposals), 'proposal')} waiting again.")


def _show_effect(effect: "Effect", *, done: bool) -> None:
    rows = {
        "Quarantined" if done else "To quarantine": count(effect.patterns, "pattern"),
        "Live again": effect.restored and f"{count(effect.restored, 'pattern')} that those had superseded",
        "Withdrawn" if done else "To withdraw": ", ".join(effect.proposals),
        "Resting on it": effect.values and f"{', '.join(effect.values)}. They stay live: see `why FILE` and `revert`.",
        "Note": effect.remark,
        "To undo": done and f"contemplative-agent forget --undo {effect.id}",
    }
    for label, value in rows.items():
        if value:
            show(f"{label:15}{value}")


def register(app: typer.Typer) -> None:
    app.command()(forget)
