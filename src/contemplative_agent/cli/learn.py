"""`distill` and the pipelines that propose."""

from typing import TYPE_CHECKING, Annotated

import typer

from contemplative_agent.cli.context import AsJson, context, show, show_json
from contemplative_agent.cli.session import counted
from contemplative_agent.home.text import count

if TYPE_CHECKING:
    from contemplative_agent.home.workspace import Workspace
    from contemplative_agent.learning.distill import DistillReport
    from contemplative_agent.learning.outcome import Outcome

Stage = Annotated[bool, typer.Option("--stage", help="Leave proposals in the inbox without asking.")]


def show_distilled(report: "DistillReport") -> None:
    before = f" ({report.already_done:,} done before)" if report.already_done else ""
    show(f"Distilled {count(report.episodes, 'episode')}{before}.")
    rows = {
        "Patterns": counted(report.patterns),
        "Dropped": counted(report.dropped),
        "Faults": counted(report.faults),
    }
    for label, value in rows.items():
        if value:
            show(f"  {label:10}{value}")
    if report.damaged_lines:
        show(f"  {count(report.damaged_lines, 'damaged log line')} could not be read whole.")


def distill(
    ctx: typer.Context,
    days: Annotated[
        int | None,
        typer.Option(min=1, max=10_000, help="UTC dates to cover, today included.", show_default="all"),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Turn episodes into patterns. Each episode is distilled once."""
    from contemplative_agent.learning.distill import Distiller
    from contemplative_agent.llm.mind import open_mind

    with context(ctx).workspace() as workspace:
        report = Distiller(workspace, open_mind(workspace)).run(days)
    if as_json:
        show_json(vars(report) | {"problem": report.problem and str(report.problem)})
    else:
        show_distilled(report)
    if report.problem:
        raise report.problem


def present(workspace: "Workspace", outcome: "Outcome", stage: bool, as_json: bool) -> None:
    from contemplative_agent.cli.review import review_proposals

    if as_json:
        proposals = [{"id": p.id, "kind": p.kind, "title": p.title} for p in outcome.proposals]
        show_json({"proposals": proposals, "remarks": outcome.remarks})
        return
    for remark in outcome.remarks:
        show(remark)
    review_proposals(workspace, outcome.proposals, ask_now=not stage)


def distill_identity(ctx: typer.Context, stage: Stage = False, as_json: AsJson = False) -> None:
    """Propose a new identity from what the agent has noticed about itself."""
    from contemplative_agent.learning import identity
    from contemplative_agent.llm.mind import open_mind

    with context(ctx).workspace() as workspace:
        present(workspace, identity.distill_identity(workspace, open_mind(workspace)), stage, as_json)


def register(app: typer.Typer) -> None:
    app.command()(distill)
    app.command()(distill_identity)
