"""What the command lines of both programs share: their Typer set-up, common flags, and exit codes."""

import sys
import traceback
from collections.abc import Callable
from typing import Annotated

import typer
from typer.core import TyperGroup

from contemplative_agent.home.errors import AgentError, explained
from contemplative_agent.home.terminal import say, show


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        show(version("contemplative-agent"))
        raise typer.Exit


AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Version = Annotated[bool, typer.Option("--version", help="Print the version.", callback=_version, is_eager=True)]


def new_app(global_flags: Callable[..., None], help_layout: type[TyperGroup]) -> typer.Typer:
    return typer.Typer(
        cls=help_layout,
        callback=global_flags,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def run_program(
    program: Callable[[], object], verbose: Callable[[], bool], explain: Callable[[Exception], AgentError] = explained
) -> int:
    """Run a command line and return its exit code. A failure is printed with its cause and cure.

    `verbose` is asked only after a failure, since it is `program` that reads the flags.
    """
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")  # a scheduler's locale may be plain ASCII
    try:
        program()
    except SystemExit as done:
        return int(done.code or 0)
    except Exception as error:
        if verbose():
            say(traceback.format_exc())
        failure = explain(error)
        say(f"Error: {failure}")
        return failure.exit_code
    return 0
