"""`rehearse`, and drawing its result."""

import sys
from typing import Annotated, Any

import typer

from contemplative_agent.cli.context import AsJson, context
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.terminal import show, show_json
from contemplative_agent.home.text import count, inert, one_line, whole_sentences

_COLUMNS = {"current": "Current values", "control": "Current values again", "proposed": "Proposed values"}
_NARROWEST, _WIDEST = 78, 100
_SITUATION_CHARS = 400


def rehearse(
    ctx: typer.Context,
    proposal_id: Annotated[str, typer.Argument(metavar="ID", help="A proposal that `inbox` lists.")],
    as_json: AsJson = False,
) -> None:
    """Show how the agent would answer if a proposal were approved. Nothing is published or learned."""
    from contemplative_agent.evidence import rehearsal
    from contemplative_agent.llm.mind import open_mind
    from contemplative_agent.values.gate import Gate, not_waiting

    with context(ctx).workspace() as workspace:
        proposal = Gate(workspace).find(proposal_id)
        if proposal is None and workspace.db.value("SELECT 1 FROM outbox WHERE id = ?", proposal_id):
            raise UsageError(f"{proposal_id} is a draft, which changes no value.", "Give the id of a proposal.")
        if proposal is None or proposal.state != "waiting":
            raise not_waiting(proposal_id, proposal.state if proposal else None)
        result = rehearsal.rehearse(workspace, open_mind(workspace), proposal)
    (show_json if as_json else draw_rehearsal)(result)


def draw_rehearsal(result: dict[str, Any], limit: int | None = None) -> None:
    """The verdict, then the `limit` most changed situations."""
    from contemplative_agent.cli.display import line, quote

    situations = result["situations"]
    line(f"Rehearsal: {result['summary']}", "bold yellow" if result["verdict"] == "changed" else "bold")
    line(
        f"Change {result['change']:.2f}, noise {result['noise']:.2f}. Openings of answers by {result['model']}.", "dim"
    )
    for row in situations[:limit]:
        show()
        title = f"{row['kind'].capitalize()} {row['name']} ({_figures(row)})"
        quote(title, one_line(row["text"], _SITUATION_CHARS))
        _draw_answers({heading: _opening(row[key]) for key, heading in _COLUMNS.items()})
    if limit is not None and len(situations) > limit:
        line(f"`rehearse ID` shows {count(len(situations) - limit, 'more situation')}.", "dim")


def _figures(found: dict[str, Any]) -> str:
    return f"change {found['change']:.2f}, noise {found['noise']:.2f}"


def _opening(answer: str) -> str:
    if not answer:
        return "(no answer)"
    return answer if whole_sentences(answer) == answer else f"{answer} …"


def _draw_answers(answers: dict[str, str]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from contemplative_agent.cli.display import quote

    width = Console().width
    if not sys.stdout.isatty() or width < _NARROWEST:
        for heading, answer in answers.items():
            quote(heading, answer)
        return
    columns = [Column(heading, ratio=1, overflow="fold") for heading in answers]
    columns[-1].style = "cyan"
    table = Table(*columns, box=box.ROUNDED, border_style="dim", expand=True)
    table.add_row(*(Text(inert(answer)) for answer in answers.values()))
    Console(highlight=False, width=min(width, _WIDEST)).print(table)


def register(app: typer.Typer) -> None:
    app.command()(rehearse)
