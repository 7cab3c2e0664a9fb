"""The entry point: the table of commands, the global flags, and exit codes."""

import gc
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from contemplative_agent.cli import (
    compare,
    experiment,
    feedback,
    inbox,
    learn,
    legacy,
    operate,
    profiles,
    reports,
    session,
    shadow,
    start,
    steer,
    values,
)
from contemplative_agent.cli.context import Context, context
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.program import Version, new_app, run_program

# Every command, under its heading in --help, where the first sentence of its docstring describes it.
COMMANDS: dict[str, dict[str, Callable[..., None]]] = {
    "Get started": {
        "demo": start.demo,
        "init": start.init,
        "register": start.register,
        "sandbox": start.sandbox,
        "migrate": legacy.migrate,
    },
    "Run the agent": {
        "run": session.run,
        "status": session.status,
        "solve": session.solve,
    },
    "Steer it": {
        "mute": steer.mute,
        "unmute": steer.unmute,
        "pause": steer.pause,
        "resume": session.resume,
        "suggest": steer.suggest,
        "steering": steer.steering,
    },
    "Teach it": {
        "activity": feedback.activity,
        "feedback": feedback.feedback,
        "coach": learn.coach,
    },
    "Learn, and propose changes": {
        "distill": learn.distill,
        "insight": learn.insight,
        "rules-distill": learn.rules_distill,
        "distill-identity": learn.distill_identity,
        "amend-constitution": learn.amend_constitution,
        "skill-stocktake": learn.skill_stocktake,
        "rules-stocktake": learn.rules_stocktake,
        "remove-skill": learn.remove_skill,
    },
    "Decide on drafts and proposals": {
        "inbox": inbox.list_inbox,
        "inbox show": inbox.show_item,
        "inbox approve": inbox.approve,
        "inbox reject": inbox.reject,
        "inbox reopen": inbox.reopen,
        "inbox hold": inbox.hold,
        "adopt-staged": inbox.adopt_staged,
        "rehearse": inbox.rehearse,
        "console": inbox.console,
    },
    "Look after the values": {
        "values": values.list_values,
        "prompt": values.prompt,
        "history": values.history,
        "revert": values.revert,
        "pin": values.pin,
        "unpin": values.unpin,
        "compare": compare.compare,
        "exam": profiles.exam,
        "game": profiles.game,
        "shadow-constitution": shadow.shadow_constitution,
        "why": values.why,
        "replay": values.replay,
    },
    "See what it did and learned": {
        "digest": reports.digest,
        "report": reports.report,
        "generate-report": reports.generate_report,
        "patterns": reports.patterns,
        "patterns search": reports.search,
        "patterns view": reports.view,
        "patterns export": reports.export,
        "forget": reports.forget,
    },
    "Keep it running": {
        "install-schedule": operate.install_schedule,
        "notify": operate.notify,
        "doctor": operate.doctor,
        "verify": operate.verify,
        "rebuild": operate.rebuild,
        "backup": operate.backup,
        "restore": operate.restore,
        "export": operate.export,
    },
    "Experiment": {
        "dialogue": experiment.dialogue,
        "fork": experiment.fork,
        "experiment": experiment.experiment,
        "meditate": experiment.meditate,
    },
}
_GLOBAL_SWITCHES = ("-v", "--verbose", "--no-axioms", "--approve", "--guarded", "--auto")
_GLOBAL_OPTIONS = ("--home", "--domain-config", "--constitution-dir")
_FREE_TEXT_OPTIONS = ("--reason", "--description", "--seed", "--author", "--topic")


def entry() -> None:
    gc.set_threshold(100_000)  # imports make few cycles, and looking for them takes a fifth of a short command
    os.umask(0o077)
    code = main(sys.argv[1:])
    gc.freeze()
    sys.exit(code)


def main(arguments: Sequence[str], given: Context | None = None) -> int:
    given = given or Context()

    def program() -> None:
        flags, rest = _split_globals(arguments)
        legacy.refuse_absent_flags(rest)
        build_app()(args=flags + rest, prog_name="contemplative-agent", obj=given)

    return run_program(program, lambda: given.verbose)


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
            if word in _GLOBAL_OPTIONS:
                front += [word, value]
            else:
                rest += [word, value]
        else:
            rest.append(word)
    return front, rest


def build_app() -> typer.Typer:
    app = new_app(_global_flags, _GroupedHelp)
    commands = {name: function for task in COMMANDS.values() for name, function in task.items()}
    parents = {name.split()[0]: typer.Typer() for name in commands if " " in name}
    for name, function in commands.items():
        parent, _, word = name.rpartition(" ")
        if name in parents:
            parents[name].callback(invoke_without_command=True)(function)
            app.add_typer(parents[name], name=name)
        else:
            parents.get(parent, app).command(word, short_help=_summary(function))(function)

    app.command("job", hidden=True)(_job)
    app.command("dialogue-peer", hidden=True)(experiment.dialogue_peer)
    any_flags = {"allow_extra_args": True, "ignore_unknown_options": True}
    for name in ("enrich", *legacy.ABSENT_COMMANDS):
        app.command(name, hidden=True, add_help_option=False, context_settings=any_flags)(legacy.absent_command)
    return app


class _GroupedHelp(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(len(name) for task in COMMANDS.values() for name in task)
        formatter.write("\nCommands:\n")
        for heading, task in COMMANDS.items():
            formatter.write(f"\n {heading}\n")
            with formatter.indentation():
                formatter.write_dl([(name.ljust(width), _summary(function)) for name, function in task.items()])


def _summary(function: Callable[..., None]) -> str:
    """The first sentence of its docstring."""
    return " ".join((function.__doc__ or "").split()).partition(". ")[0].removesuffix(".") + "."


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
    version: Version = False,
) -> None:
    """A Moltbook agent that thinks with a local model and changes its values only with your approval.

    These flags work before or after the command. To see it all work, try `demo`.
    """
    if [approve, guarded, auto].count(True) > 1:
        raise UsageError("--approve, --guarded and --auto exclude one another.", "Give one of them.")
    given = context(ctx)
    given.home_flag, given.domain, given.constitution_dir = home, domain_config, constitution_dir
    given.verbose, given.axioms = verbose, not no_axioms
    if auto:
        given.autonomy = "auto"
    elif guarded:
        given.autonomy = "guarded"
    else:
        given.autonomy = "approve"


def _job(ctx: typer.Context, name: str, arguments: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Run one scheduled job, with its output in the home's logs. A job is itself a command line."""
    from contemplative_agent.operations.jobs import JobRunner

    given = context(ctx)
    home = given.home

    def execute(words: Sequence[str]) -> int:
        # From within the home, so that no .env in the scheduler's folder has a say.
        return main([f"--home={home.root}", *words], Context(given.environ, home.root, given.clock, scheduled=True))

    JobRunner(home, given.clock, execute).run(name, arguments or ())
