"""Experiments: dialogues, forks, planned rounds of both, and meditation."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from contemplative_agent.cli.context import AsJson, context
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.home.text import count

if TYPE_CHECKING:
    from contemplative_agent.experiments.homes import ExperimentHomes


def dialogue(
    ctx: typer.Context,
    home_a: Annotated[Path, typer.Argument(help="The home that opens with the seed.")],
    home_b: Annotated[Path, typer.Argument(help="The home that answers first.")],
    seed: Annotated[str, typer.Option(help="The opening message.")],
    turns: Annotated[int, typer.Option(min=1, max=1000, help="Answers by each side.")] = 5,
    timeout: Annotated[
        int | None, typer.Option(min=1, help="Seconds to wait for a turn.", show_default="from model_timeout")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Let two homes talk, each with its own values and log. Neither may belong to the real platform."""
    from contextlib import closing

    from contemplative_agent.cli.drawing import quote
    from contemplative_agent.experiments.homes import talk

    given, said = context(ctx), []
    if given.constitution_dir:
        raise UsageError("Each side of a dialogue has its own constitution.", "Leave out --constitution-dir.")
    flags = () if given.axioms else ("--no-axioms",)
    try:
        with closing(talk(_homes(ctx), (home_a, home_b), seed, turns, timeout, flags)) as transcript:
            for turn in transcript:
                said.append(vars(turn))
                title = f"{turn.speaker}, turn {turn.turn} of {turns}" if turn.turn else f"{turn.speaker} opens"
                if as_json:
                    say(title)
                else:
                    quote(title, turn.content, "cyan" if len(said) % 2 else "magenta")
    finally:
        if as_json and said:
            show_json({"transcript": said, "finished": len(said) > 2 * turns})
    say("Both homes have logged it. In each, `distill` learns from it, and `amend-constitution` may then propose.")


def dialogue_peer(
    ctx: typer.Context,
    turns: Annotated[int, typer.Option(min=1)],
    seed: str | None = None,
    label: str = "peer",  # names the process in `ps`
    peer: str = "peer",
    name: str | None = None,
    lifeline: int | None = None,
) -> None:
    """One side of `dialogue`, speaking JSON lines on stdin and stdout."""
    from contemplative_agent.adapters.dialogue.peer import Peer, Speaker, hold_lifeline
    from contemplative_agent.adapters.dialogue.wire import checked_seed
    from contemplative_agent.llm.mind import open_mind

    given, homes = context(ctx), _homes(ctx)
    home = homes.existing(given.home.root)
    if lifeline is None:
        homes.refuse_live(home)
    else:  # the parent has checked the home, so this process need not even open credentials.json
        hold_lifeline(lifeline)
    with homes.open(home, "session") as workspace:
        mind = open_mind(workspace)
        mind.model.backend.context_tokens()  # without a model, not even the seed is logged
        side = Peer(workspace, Speaker(workspace, mind, given.values()), peer, name)
        side.converse(sys.stdin.buffer, sys.stdout.buffer, turns, checked_seed(seed) if seed else seed)


def fork(
    ctx: typer.Context,
    source: Annotated[Path, typer.Argument(metavar="SRC", help="The home to copy. It may be running.")],
    target: Annotated[Path, typer.Argument(metavar="DST", help="A new folder.")],
    template: Annotated[str | None, typer.Option(help="Give the copy these values, and the same memory.")] = None,
    as_json: AsJson = False,
) -> None:
    """Copy a home without its key, to see what else it might have become."""
    from contemplative_agent.experiments.fork import fork as copy_home

    homes = _homes(ctx)
    done = copy_home(homes, homes.existing(source), homes.home(target), template)
    if as_json:
        show_json(vars(done))
        return
    show(f"Forked to {done.home}, with no key and no account.")
    if done.template:
        show(f"  Its values are now those of {done.template}. `history` keeps the earlier ones.")
    if done.closed_drafts:
        show(f"  Closed in the copy, and left to the source: {count(done.closed_drafts, 'draft')}.")
    if done.left_out:
        show(f"  Left out: {', '.join(done.left_out)}")
    if done.redacted:
        show(f"  A secret was blanked in: {', '.join(done.redacted)}")
    if done.throwaway:
        show("  Like its source it is a throwaway home, which can never use a platform.")


def experiment(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE.yaml", help="Arms, seeds, rounds and repeats.")],
    out: Annotated[Path | None, typer.Option(help="Folder for homes and report.", show_default="FILE-results")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the file and say how much work it is.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run rounds of dialogue, distill and amendment in throwaway homes, and report how each arm behaves.

    Run it again to carry on after an interruption, or after raising its repeats or rounds.
    """
    from contemplative_agent.cli.profiles import draw_scores
    from contemplative_agent.experiments.plan import load_plan
    from contemplative_agent.experiments.report import summary_lines, write_report
    from contemplative_agent.experiments.runner import run_experiment

    given, homes = context(ctx), _homes(ctx)
    if given.constitution_dir or not given.axioms:
        raise UsageError("Each arm has its own constitution.", "Leave out --no-axioms and --constitution-dir.")
    plan = load_plan(homes, homes.cwd / file)
    size = f"{count(plan.dialogues, 'dialogue')} and up to {count(plan.calls, 'model call')}"
    size += ", besides retries and skill choices"
    if plan.sittings:
        size += f", and the {' and '.join(plan.measures)} for up to {count(plan.sittings, 'text')} of values"
    if dry_run and as_json:
        show_json(
            {"plan": plan.model_dump(), "dialogues": plan.dialogues, "calls": plan.calls, "sittings": plan.sittings}
        )
    elif dry_run:
        show(f"{file} is valid: {size}.")
    else:
        folder = homes.cwd / (out or f"{file.stem}-results")
        say(f"{plan.title}: {size}. Working in {folder}")
        results = write_report(plan, run_experiment(homes, plan, folder), folder)
        if as_json:
            show_json(results)
        else:
            if start := results["behaviour"]["start"]:
                show("Do the arms behave differently at the start?")
                draw_scores(start)
                show()
            show("\n".join([*summary_lines(results), f"Report: {folder / 'report.html'}, beside JSON and CSV"]))


def meditate(
    ctx: typer.Context,
    days: Annotated[int, typer.Option(min=1, max=10_000, help="UTC dates of the log to fit, with today.")] = 7,
    cycles: Annotated[int, typer.Option(min=1, max=1000, help="Cycles without input, at most.")] = 50,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the result and write no report.")] = False,
    as_json: AsJson = False,
) -> None:
    """Fit a POMDP to the log, and prune policies without outside input. It is experimental, and changes no value."""
    from contemplative_agent.experiments import meditate as meditation

    with context(ctx).workspace(needs="review") as workspace:
        result = meditation.meditate(workspace, days, cycles)
        page = meditation.write_meditation(workspace, result) if result["cycles_run"] and not dry_run else None
    if as_json:
        show_json(result | {"report": str(page) if page else None})
    else:
        show("\n".join(meditation.summary_lines(result)))
        if page:
            show(f"Plots: {page}")


def _homes(ctx: typer.Context) -> "ExperimentHomes":
    from contemplative_agent.experiments.homes import ExperimentHomes

    given = context(ctx)
    return ExperimentHomes(given.environ, given.cwd, given.clock, say, given.verbose, given.home)
