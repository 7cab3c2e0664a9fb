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
    "Work with the assistant": ("chat", "ask", "agent", "conversations"),
    "See and decide what it keeps": ("memory", "skills", "review"),
}

Question = Annotated[list[str] | None, typer.Argument(metavar="QUESTION", show_default=False)]
Goal = Annotated[list[str] | None, typer.Argument(metavar="GOAL", show_default=False)]
Resume = Annotated[bool, typer.Option("--resume", "-r", help="Go on with this folder's latest conversation.")]
ById = Annotated[
    str, typer.Option("--conversation", "-c", metavar="ID", help="Go on with this conversation.", show_default=False)
]
ModelName = Annotated[
    str, typer.Option("--model", "-m", metavar="NAME", help="Use this model of the provider.", show_default=False)
]
Allow = Annotated[
    list[str] | None,
    typer.Option(metavar="RULE", help='Allow this for one run, as in "bash(pytest *)". It can be repeated.'),
]
Check = Annotated[
    list[str] | None,
    typer.Option(metavar="COMMAND", help="Report success only if this command passes. It can be repeated."),
]
Values = Annotated[
    Path | None,
    typer.Option(metavar="HOME", help="Adopt the identity and constitution of a contemplative-agent home, read-only."),
]


def _given(ctx: typer.Context, values: Path | None, model: str, allow: list[str] | None) -> AssistantContext:
    """These flags work before or after the command."""
    context: AssistantContext = ctx.obj
    context.values, context.model = values or context.values, model or context.model
    context.allow += tuple(allow or ())
    return context


def _text(words: list[str] | None) -> str:
    return " ".join(words or ()).encode(errors="replace").decode().strip()


def chat(
    ctx: typer.Context,
    named: Annotated[str, typer.Argument(metavar="[ID]", help="The conversation to resume.", show_default=False)] = "",
    resume: Resume = False,
    conversation: ById = "",
    model: ModelName = "",
    allow: Allow = None,
    values: Values = None,
) -> None:
    """Talk in the terminal. /help lists the commands there."""
    from self_agent.chat import chat

    raise typer.Exit(chat(_given(ctx, values, model, allow), resume=named or conversation or resume))


def ask(
    ctx: typer.Context,
    question: Question = None,
    resume: Resume = False,
    conversation: ById = "",
    model: ModelName = "",
    allow: Allow = None,
    as_json: AsJson = False,
    values: Values = None,
) -> None:
    """Answer one question, about piped input if there is any."""
    from self_agent.once import ask

    context = _given(ctx, values, model, allow)
    raise typer.Exit(ask(context, _text(question), resume=conversation or resume, as_json=as_json))


def agent(
    ctx: typer.Context,
    goal: Goal = None,
    check: Check = None,
    max_rounds: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Stop after this many rounds.")] = 20,
    resume: Resume = False,
    conversation: ById = "",
    model: ModelName = "",
    allow: Allow = None,
    as_json: AsJson = False,
    values: Values = None,
) -> None:
    """Plan, act and verify. Exits 0 with [GOAL_COMPLETE] and 1 with [GOAL_FAILED]."""
    from self_agent.once import agent

    context = _given(ctx, values, model, allow)
    raise typer.Exit(
        agent(context, _text(goal), check or (), max_rounds, resume=conversation or resume, as_json=as_json)
    )


def conversations(
    ctx: typer.Context,
    everywhere: Annotated[bool, typer.Option("--all", help="Those of every folder.")] = False,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="List this many.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List this folder's conversations. `chat --resume ID` goes on with one."""
    from self_agent.history import show_conversations

    context: AssistantContext = ctx.obj
    show_conversations(context.home, None if everywhere else context.cwd.resolve(), limit, as_json)


def _global_flags(
    ctx: typer.Context,
    values: Values = None,
    model: ModelName = "",
    allow: Allow = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show tracebacks.")] = False,
    version: Version = False,
) -> None:
    """A terminal assistant whose memory and skills evolve. Its home is SELF_AGENT_HOME, else ~/.self-agent."""
    _given(ctx, values, model, allow).verbose = verbose


class _HelpByTask(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, names in TASKS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(13), self.commands[name].help) for name in names])


def build_app() -> typer.Typer:
    app = new_app(_global_flags, _HelpByTask)
    for command in (chat, ask, agent, conversations):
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
