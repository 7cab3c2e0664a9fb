"""The entry point: the commands, their flags and exit codes."""

import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from contemplative_agent.home.program import AsJson, Version, new_app, run_program
from self_agent.context import AssistantContext, explained
from self_agent.memory_cli import register

TASKS = {
    "Work with the assistant": ("chat", "ask", "agent"),
    "See and decide what it keeps": ("memory", "skills", "review"),
}

Question = Annotated[list[str] | None, typer.Argument(metavar="QUESTION", show_default=False)]
Goal = Annotated[list[str] | None, typer.Argument(metavar="GOAL", show_default=False)]
Resume = Annotated[bool, typer.Option("--resume", "-r", help="Go on with this folder's latest conversation.")]
Values = Annotated[
    Path | None,
    typer.Option(metavar="HOME", help="Adopt the identity and constitution of a contemplative-agent home, read-only."),
]


def _given(ctx: typer.Context, values: Path | None) -> AssistantContext:
    """The flag works before or after the command."""
    context: AssistantContext = ctx.obj
    context.values = values or context.values
    return context


def _text(words: list[str] | None) -> str:
    return " ".join(words or ()).encode(errors="replace").decode().strip()


def chat(ctx: typer.Context, resume: Resume = False, values: Values = None) -> None:
    """Talk in the terminal. /help lists the commands there."""
    from self_agent.chat import chat

    raise typer.Exit(chat(_given(ctx, values), resume=resume))


def ask(
    ctx: typer.Context,
    question: Question = None,
    resume: Resume = False,
    as_json: AsJson = False,
    values: Values = None,
) -> None:
    """Answer one question, about piped input if there is any."""
    from self_agent.once import ask

    raise typer.Exit(ask(_given(ctx, values), _text(question), resume=resume, as_json=as_json))


def agent(
    ctx: typer.Context, goal: Goal = None, resume: Resume = False, as_json: AsJson = False, values: Values = None
) -> None:
    """Plan, act and verify, for at most 20 rounds. Exits 0 with [GOAL_COMPLETE] and 1 with [GOAL_FAILED]."""
    from self_agent.once import agent

    raise typer.Exit(agent(_given(ctx, values), _text(goal), resume=resume, as_json=as_json))


def _global_flags(
    ctx: typer.Context,
    values: Values = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show tracebacks.")] = False,
    version: Version = False,
) -> None:
    """A terminal assistant whose memory and skills evolve. Its home is SELF_AGENT_HOME, else ~/.self-agent."""
    _given(ctx, values).verbose = verbose


class _HelpByTask(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, names in TASKS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(6), self.commands[name].help) for name in names])


def build_app() -> typer.Typer:
    app = new_app(_global_flags, _HelpByTask)
    for command in (chat, ask, agent):
        app.command()(command)
    register(app)
    return app


def main(arguments: Sequence[str], context: AssistantContext | None = None) -> int:
    context = context or AssistantContext()
    end = arguments.index("--") if "--" in arguments else len(arguments)
    flags_first = sorted(arguments[:end], key=lambda word: word not in ("--verbose", "-v"))

    def program() -> None:
        build_app()(args=[*flags_first, *arguments[end:]], prog_name="self-agent", obj=context)

    return run_program(program, lambda: context.verbose, explained)


def entry() -> None:
    if reconfigure := getattr(sys.stdin, "reconfigure", None):
        reconfigure(errors="replace")  # what is typed in a chat may not be UTF-8
    for number in (signal.SIGTERM, signal.SIGHUP):  # leave by the usual way, which ends child processes
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    sys.exit(main(sys.argv[1:]))
