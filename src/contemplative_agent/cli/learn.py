"""Learning: `distill`, and the pipelines that propose changes to the values."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from contemplative_agent.cli.context import AsJson, Yes, context
from contemplative_agent.cli.session import counted
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.terminal import show, show_json
from contemplative_agent.home.text import count

if TYPE_CHECKING:
    from contemplative_agent.home.workspace import Workspace
    from contemplative_agent.learning.distill import DistillReport
    from contemplative_agent.llm.mind import Mind


NoAsk = Annotated[bool, typer.Option("--stage", help="Leave proposals in the inbox without asking.")]
Rehearse = Annotated[bool, typer.Option("--rehearse", help="Also rehearse the proposals, which takes a while.")]
Full = Annotated[bool, typer.Option("--full", help="Look again at what earlier runs have considered.")]
Limit = Annotated[int, typer.Option(min=1, max=50, help="The most proposals to make.")]


def distill(
    ctx: typer.Context,
    days: Annotated[int, typer.Option(min=1, max=10_000, help="UTC dates to cover, with today and any missed.")] = 1,
    everything: Annotated[bool, typer.Option("--all", help="Cover every day in the log.")] = False,
    file: Annotated[list[Path] | None, typer.Option(help="Distill these episode files instead.")] = None,
    more_files: Annotated[
        list[Path] | None, typer.Argument(help="Further files, after --file.", metavar="[FILE]...")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the observations and store nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Turn episodes into patterns. Each episode is distilled once."""
    from contemplative_agent.learning.distill import Distiller
    from contemplative_agent.llm.mind import open_mind

    if more_files and not file:
        raise UsageError(f"distill takes no argument {more_files[0]}.", "Name files after --file.")
    given = context(ctx)
    files = [given.cwd / path for path in (*(file or ()), *(more_files or ()))]
    with given.workspace() as workspace:
        report = Distiller(workspace, open_mind(workspace)).run(None if everything else days, files, dry_run=dry_run)
    if as_json:
        show_json(vars(report) | {"problem": str(report.problem) if report.problem else None})
    else:
        show_distilled(report, dry_run=dry_run)
    if report.problem:
        raise report.problem


def show_distilled(report: "DistillReport", *, dry_run: bool = False) -> None:
    before = f" ({report.already_done:,} done before)" if report.already_done else ""
    show(f"Distilled {count(report.episodes, 'episode')}{before}{', and stored nothing' if dry_run else ''}.")
    for text in report.preview:
        show(f"  - {text}")
    rows = {"Patterns": counted(report.patterns), "Dropped": counted(report.dropped), "Faults": counted(report.faults)}
    for label, value in rows.items():
        if value:
            show(f"  {label:10}{value}")
    if report.small_talk:
        show(f"  Only small talk: {count(report.small_talk, 'episode')}.")
    if report.unchecked:
        show(f"  Not fully checked, as a reading is switched off: {count(report.unchecked, 'observation')}.")
    if report.given_up:
        cure = "After a change of model or prompt, `distill --all` tries again."
        show(f"  Set aside after three runs without a valid answer: {count(report.given_up, 'episode')}. {cure}")
    if report.forgotten:
        show(f"  Left out as forgotten: {count(report.forgotten, 'episode')}.")
    if report.muted:
        show(f"  Left out as muted: {count(report.muted, 'episode')}.")
    if report.damaged_lines:
        show(f"  {count(report.damaged_lines, 'damaged log line')} could not be read whole.")


def coach(
    ctx: typer.Context,
    full: Full = False,
    limit: Limit = 3,
    stage: NoAsk = False,
    rehearse: Rehearse = False,
    as_json: AsJson = False,
) -> None:
    """Propose a rule or skill for what recurs in your marks, edits and rejected drafts."""
    _propose(ctx, stage, rehearse, as_json, full=full, limit=limit)


def insight(
    ctx: typer.Context,
    full: Full = False,
    limit: Limit = 5,
    stage: NoAsk = False,
    rehearse: Rehearse = False,
    as_json: AsJson = False,
) -> None:
    """Propose skills from the best-supported clusters of patterns."""
    _propose(ctx, stage, rehearse, as_json, full=full, limit=limit)


def rules_distill(
    ctx: typer.Context,
    full: Full = False,
    limit: Limit = 2,
    stage: NoAsk = False,
    rehearse: Rehearse = False,
    as_json: AsJson = False,
) -> None:
    """Propose rules from families of skills that are alike or used together."""
    _propose(ctx, stage, rehearse, as_json, full=full, limit=limit)


def distill_identity(
    ctx: typer.Context,
    fresh: Annotated[bool, typer.Option("--fresh", help="Write a whole new identity in place of yours.")] = False,
    stage: NoAsk = False,
    rehearse: Rehearse = False,
    as_json: AsJson = False,
) -> None:
    """Propose a sentence or two for the identity, from the agent's habits."""
    _propose(ctx, stage, rehearse, as_json, fresh=fresh)


def amend_constitution(
    ctx: typer.Context, stage: NoAsk = False, rehearse: Rehearse = False, as_json: AsJson = False
) -> None:
    """Propose edits to single clauses of the constitution, each citing patterns."""
    _propose(ctx, stage, rehearse, as_json)


def skill_stocktake(
    ctx: typer.Context, stage: NoAsk = False, rehearse: Rehearse = False, as_json: AsJson = False
) -> None:
    """Propose retiring skills that are duplicates, unused, without effect or malformed."""
    _propose(ctx, stage, rehearse, as_json)


def rules_stocktake(
    ctx: typer.Context, stage: NoAsk = False, rehearse: Rehearse = False, as_json: AsJson = False
) -> None:
    """Propose retiring rules that are duplicates, without effect or malformed."""
    _propose(ctx, stage, rehearse, as_json)


def _propose(ctx: typer.Context, stage: bool, rehearse: bool, as_json: bool, **options: object) -> None:
    from contemplative_agent.cli.review import review_proposals
    from contemplative_agent.learning.pipeline import run_pipeline
    from contemplative_agent.learning.registry import PIPELINES
    from contemplative_agent.llm.mind import open_mind

    given = context(ctx)
    with given.workspace() as workspace:
        folder = given.path(given.constitution_dir)
        mind, command = open_mind(workspace), str(ctx.info_name)
        outcome = run_pipeline(
            workspace, mind, command, partial(PIPELINES[command], **options), folder, scheduled=given.scheduled
        )
        _examine_waiting(workspace, mind, command)
        failure = _rehearse_waiting(workspace, mind, command) if rehearse else None
        if as_json:
            proposals, set_aside = (
                [{"id": p.id, "kind": p.kind, "title": p.title} for p in group]
                for group in (outcome.proposals, outcome.set_aside)
            )
            show_json({"proposals": proposals, "set_aside": set_aside, "remarks": outcome.remarks})
        else:
            for remark in outcome.remarks:
                show(remark)
            review_proposals(workspace, outcome.proposals, ask_now=not stage)
    if failure:
        raise failure


def _examine_waiting(workspace: "Workspace", mind: "Mind", command: str) -> None:
    """Identity and constitution have no trial, so the exam is all that they are tried on, within the same budget."""
    from contemplative_agent.evidence.rehearsal import examine
    from contemplative_agent.llm.model import CallBudget
    from contemplative_agent.values.gate import Gate

    gate, budget = Gate(workspace), CallBudget(workspace.settings.trial_calls)
    for proposal in gate.waiting() if budget.left else ():
        untried = proposal.command == command and proposal.kind in ("identity", "constitution")
        if untried and not gate.changed_since(proposal):
            try:
                with mind.model.rationed(budget):
                    examine(workspace, mind, proposal)
            except AgentError as error:
                workspace.say(f"{proposal.id} waits without its exam, which `rehearse` completes. {error.cause}")


def _rehearse_waiting(workspace: "Workspace", mind: "Mind", command: str) -> AgentError | None:
    """Also those of an earlier run of this pipeline, which a kill may have left unrehearsed."""
    from contemplative_agent.evidence.rehearsal import rehearse, stored_rehearsal
    from contemplative_agent.values.gate import Gate

    gate, failure = Gate(workspace), None
    for proposal in gate.waiting():
        if proposal.command == command and not (gate.changed_since(proposal) or stored_rehearsal(workspace, proposal)):
            try:
                rehearse(workspace, mind, proposal)
            except AgentError as error:
                failure = AgentError(f"{proposal.id} waits without its rehearsal. {error}")
    return failure


def remove_skill(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(help="The skill's name or file name.")],
    reason: Annotated[str, typer.Option(help="Why; it is kept with the decision.")],
    yes: Yes = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be retired.")] = False,
    delete: Annotated[bool, typer.Option("--delete", hidden=True)] = False,  # 2.x's; history keeps the text anyway
) -> None:
    """Retire a skill through the gate. History keeps its text."""
    from contemplative_agent.cli.review import approve_proposal, review_proposals
    from contemplative_agent.learning.stocktake import removal
    from contemplative_agent.values.gate import Gate

    with context(ctx).workspace(needs="review") as workspace:
        gate, proposal = Gate(workspace), removal(workspace, name, reason)
        if dry_run:
            show(f"Would retire {proposal.edits[0].path}. Nothing was changed.")
            return
        if not gate.find(proposal.id):
            gate.stage(proposal)
        if yes:
            approve_proposal(gate, proposal.id, "yes-flag")
        else:
            review_proposals(workspace, [proposal])
