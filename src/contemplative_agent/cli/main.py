"""The entry point: global flags, the table of commands, and exit codes."""

import gc
import os
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from contemplative_agent.cli import (
    account,
    backup,
    compare,
    console,
    demo,
    experiment,
    forget,
    inbox,
    learn,
    legacy,
    memory,
    operate,
    pins,
    rehearse,
    report,
    session,
    setup,
    trace,
)
from contemplative_agent.cli.context import Context, context
from contemplative_agent.home.errors import UsageError, explained
from contemplative_agent.home.terminal import say, show

_GLOBAL_SWITCHES = ("-v", "--verbose", "--no-axioms", "--approve", "--guarded", "--auto")
_GLOBAL_OPTIONS = ("--home", "--domain-config", "--constitution-dir")
_FREE_TEXT_OPTIONS = ("--reason", "--description", "--seed")


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        show(version("contemplative-agent"))
        raise typer.Exit


def _global_flags(
    ctx: typer.Context,
    home: Annotated[
        Path | None, typer.Option(help="The agent's folder; else MOLTBOOK_HOME, else ~/.config/moltbook.")
    ] = None,
    approve: Annotated[bool, typer.Option("--approve", help="You decide on every outward write. The default.")] = False,
    guarded: Annotated[bool, typer.Option("--guarded", help="Send clean drafts and hold doubtful ones.")] = False,
    auto: Annotated[bool, typer.Option("--auto", help="Send everything that may be sent.")] = False,
    domain_config: Annotated[
        Path | None, typer.Option(help="Take interests and submolts from a 2.x domain.json.")
    ] = None,
    constitution_dir: Annotated[Path | None, typer.Option(help="Read the constitution from this folder.")] = None,
    no_axioms: Annotated[bool, typer.Option("--no-axioms", help="Leave the constitution out of prompts.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show the call log and tracebacks.")] = False,
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_version, is_eager=True)
    ] = False,
) -> None:
    """A Moltbook agent that thinks with a local model and changes its values only with your approval.

    These flags work before or after the command. To see it all work, try `demo`.
    """
    if approve + guarded + auto > 1:
        raise UsageError("--approve, --guarded and --auto exclude one another.", "Give one of them.")
    given = context(ctx)
    given.home_flag, given.domain, given.constitution_dir = home, domain_config, constitution_dir
    given.command = ctx.invoked_subcommand
    given.verbose, given.axioms = verbose, not no_axioms
    given.autonomy = "auto" if auto else "guarded" if guarded else "approve"


def build_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_global_flags)
    acting = (demo, setup, account, session, learn)
    reviewing = (inbox, console, rehearse, compare, pins, forget, trace, memory, report)
    for group in (*acting, *reviewing, operate, backup, experiment, legacy):
        group.register(app)
    return app


def _split_globals(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The global flags, wherever they stand, and the command with its own arguments."""
    front: list[str] = []
    rest: list[str] = []
    words = iter(arguments)
    for word in words:
        if word == "--":
            rest += [word, *words]
        elif word in _GLOBAL_SWITCHES or ("=" in word and word.partition("=")[0] in _GLOBAL_OPTIONS):
            front.append(word)
        elif word in _GLOBAL_OPTIONS + _FREE_TEXT_OPTIONS:
            if (value := next(words, None)) is None:
                raise UsageError(f"{word} needs a value.", "See --help.")
            (front if word in _GLOBAL_OPTIONS else rest).extend([word, value])
        else:
            rest.append(word)
    return front, rest


def main(arguments: Sequence[str], given: Context | None = None) -> int:
    given = given or Context()
    try:
        app, (flags, rest) = build_app(), _split_globals(arguments)
        legacy.refuse_absent_flags(app, rest)
        app(args=flags + rest, prog_name="contemplative-agent", obj=given)
    except SystemExit as done:
        return int(done.code or 0)
    except Exception as error:
        if given.verbose:
            say(traceback.format_exc())
        say(f"Error: {explained(error)}")
        return explained(error).exit_code
    return 0


def entry() -> None:
    gc.set_threshold(100_000)  # imports make few cycles, and looking for them takes a fifth of a short command
    os.umask(0o077)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")  # a scheduler's locale may be plain ASCII
    code = main(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
