"""`history` and `revert`."""

from typing import Annotated

import typer

from contemplative_agent.cli.asking import confirmed
from contemplative_agent.cli.context import AsJson, Yes, context
from contemplative_agent.home.clock import iso
from contemplative_agent.home.terminal import has_terminal, say, show, show_json


def history(ctx: typer.Context, as_json: AsJson = False) -> None:
    """List every change to the values, newest first."""
    from contemplative_agent.values.history import History

    with context(ctx).workspace() as workspace:
        changes = History(workspace).changes()
    if as_json:
        files = [{"id": c.id, "path": next(iter(c.after)), "paths": list(c.after), "ts": iso(c.at)} for c in changes]
        show_json([row | {"source": c.source, "cause": c.cause} for row, c in zip(files, changes, strict=True)])
        return
    for change in changes:
        first, *others = change.after
        more = f" and {len(others)} more" if others else ""
        show(f"{change.id}  {iso(change.at)}  {change.source:9}  {first}{more}  {change.cause}".rstrip())


def revert(
    ctx: typer.Context,
    change: Annotated[str, typer.Argument(help="As `history` lists it.")],
    yes: Yes = False,
) -> None:
    """Restore the files as they were before a change. This is itself a change."""
    from contemplative_agent.cli.evidence import draw_files
    from contemplative_agent.evidence.diff import file_diffs
    from contemplative_agent.values.history import History

    with context(ctx).workspace() as workspace:
        values = History(workspace)
        found = values.get(change.strip().lower())
        now = {path: values.current(path) for path in found.before}
        if not yes and has_terminal():
            draw_files(file_diffs(now, found.before))
        if later := [path for path, data in now.items() if data not in (found.before[path], found.after[path])]:
            say(f"{', '.join(later)} changed again after {found.id}. Reverting undoes that too; history keeps it.")
        source = confirmed(f"Put {', '.join(now)} back as before {found.id}?", yes)
        show(f"Restored {', '.join(now)}, as change {values.revert(found.id, source)}." if source else "Left as it is.")
