"""The entry point: the commands, their flags and exit codes."""

import sqlite3
import sys
import traceback
from collections.abc import Sequence
from typing import Annotated

import typer

from contemplative_agent.home.errors import AgentError
from self_agent.context import Context, say, show


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        show(version("contemplative-agent"))
        raise typer.Exit


def _global_flags(
    ctx: typer.Context,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show tracebacks.")] = False,
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_version, is_eager=True)
    ] = False,
) -> None:
    """A terminal assistant whose memory and skills evolve. Its home is SELF_AGENT_HOME, else ~/.self-agent."""
    ctx.obj.verbose = verbose


def build_app() -> typer.Typer:
    from self_agent import memory_cli

    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_global_flags)
    memory_cli.register(app)
    return app


def explained(error: Exception) -> AgentError:
    if isinstance(error, AgentError):
        return error
    if isinstance(error, sqlite3.Error):
        return AgentError(f"The memory database cannot be used: {error}.", "Check for a full disk.")
    if isinstance(error, OSError):
        return AgentError(f"{error.filename or 'A file'}: {error.strerror}.", "Check disk space and permissions.")
    return AgentError(f"An unexpected {type(error).__name__} stopped the work.", "--verbose shows where.")


def main(arguments: Sequence[str], context: Context | None = None) -> int:
    context = context or Context()
    try:
        build_app()(args=list(arguments), prog_name="self-agent", obj=context)
    except SystemExit as done:
        return int(done.code or 0)
    except Exception as error:
        if context.verbose:
            say(traceback.format_exc())
        say(f"Error: {explained(error)}")
        return explained(error).exit_code
    return 0


def entry() -> None:
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    sys.exit(main(sys.argv[1:]))
