"""`backup`, `restore` and `export`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from contemplative_agent.cli.context import AsJson, context
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.home.text import count


def backup(
    ctx: typer.Context,
    place: Annotated[
        Path | None, typer.Argument(metavar="[PATH]", help="A new .tar.gz, or a folder; else one beside the home.")
    ] = None,
    secrets: Annotated[bool, typer.Option("--with-secrets", help="Include the keys.")] = False,
    keep: Annotated[
        int | None, typer.Option(min=1, help="Delete all but this many of the home's backups there.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Pack the home into one archive, without its keys. A session may be running."""
    from contemplative_agent.home.secrets import held_keys
    from contemplative_agent.operations.backup import back_up

    given = context(ctx)
    keys = held_keys(given.home, given.environ, given.cwd)
    made = back_up(given.home, place and given.cwd / place, keys, given.clock.now(), secrets=secrets, keep=keep)
    for warning in made.warnings:
        say(f"Warning: {warning}")
    if as_json:
        show_json(asdict(made))
        return
    show(f"Backed up {count(made.files, 'file')} ({made.bytes / 1e3:,.0f} kB) to {made.path}")
    if secrets:
        show("It holds the keys, unencrypted. Keep it private.")
    if made.left_out:
        show(f"Left out: {', '.join(made.left_out)}. Keep a copy of the key, or add --with-secrets.")
    if made.pruned:
        show(f"Deleted {count(len(made.pruned), 'older backup')}.")


def restore(
    ctx: typer.Context,
    archive: Annotated[Path, typer.Argument(metavar="FILE", help="An archive that `backup` wrote.")],
    replace: Annotated[bool, typer.Option("--replace", help="Move an existing home aside first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Unpack a backup as the home, which must be new unless you add --replace."""
    from contemplative_agent.operations import restore as restoring

    given = context(ctx)
    done = restoring.restore(given.cwd / archive, given.home, given.clock, replace=replace)
    if as_json:
        show_json(asdict(done))
        return
    show(f"Restored {count(done.files, 'file')} to {done.home}, as of {done.made}.")
    if done.moved_aside:
        show(f"The home that was there is now {done.moved_aside}")
    if done.drafts_held:
        show(f"{count(done.drafts_held, 'cleared draft')} went back to the inbox, in case you have since decided.")
    if not done.has_key:
        show("It has no key. Copy credentials.json and the keys of .env in from the original. Do not register again.")
    show("Its sessions look in each thread before they write. Never run it beside the original. Next: `verify`.")


def export(
    ctx: typer.Context,
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Where to write, outside the home.")] = None,
    soul: Annotated[
        bool, typer.Option("--soul", help="Write only the values, as SOUL.md; DIR is then optional.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write what can be published: values, history, patterns and reports."""
    from contemplative_agent.home.secrets import held_keys
    from contemplative_agent.operations.export import export_home, export_soul

    if not (folder or soul):
        raise UsageError("export needs a folder.", "Name one, or add --soul.")
    given = context(ctx)
    with given.workspace() as workspace:
        home, place = workspace.home, given.cwd / (folder or "")
        keys = held_keys(home, given.environ, given.cwd)
        done = export_soul(home, given.values(), place, keys) if soul else export_home(workspace, place, keys)
    if done.redacted:
        say(f"Warning: something shaped like a key became [redacted] in {', '.join(done.redacted)}.")
    if as_json:
        show_json(asdict(done))
    elif soul:
        show(f"Wrote {done.path}")
    else:
        show(f"Wrote {count(len(done.files), 'file')} to {done.path}")
        show("Patterns and reports can name and quote other agents. Read them before you publish.")


def register(app: typer.Typer) -> None:
    for command in (backup, restore, export):
        app.command()(command)
