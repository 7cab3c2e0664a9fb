"""`shadow-constitution`: what the patterns alone would support, beside the present constitution."""

from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from contemplative_agent.cli.context import AsJson, context
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.home.text import count, one_line

if TYPE_CHECKING:
    from contemplative_agent.learning.shadow import Shadow

_HEADINGS = {
    "untouched": "Untouched: none of the nearest patterns bears on these",
    "touched": "Touched: a pattern bears on each, but no like clause was found in the shadow",
    "echoed": "Echoed: the shadow asks for the same",
    "unknown": "Unknown: the model gave no answer that can be trusted",
}


def shadow_constitution(
    ctx: typer.Context,
    limit: Annotated[int, typer.Option(min=1, max=50, help="The most clauses to write.")] = 8,
    text: Annotated[bool, typer.Option("--text", help="Print only its clauses, as Markdown.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write a constitution from the patterns alone, and compare it with yours. It changes and proposes nothing."""
    from contemplative_agent.learning.pipeline import PipelineRun, run_pipeline
    from contemplative_agent.learning.shadow import compare_shadow, write_shadow
    from contemplative_agent.llm.mind import open_mind

    given, found = context(ctx), []

    def pipeline(run: PipelineRun) -> None:
        if not text:
            _ = run.values  # a constitution that cannot be read is reported before the model writes
        written = write_shadow(run, limit)
        found.append(written if text else compare_shadow(run, written))

    with given.workspace() as workspace:
        folder = given.path(given.constitution_dir)
        remarks = run_pipeline(workspace, open_mind(workspace), "shadow-constitution", pipeline, folder).remarks
    [shadow] = found
    if as_json:
        show_json(asdict(shadow) | {"remarks": remarks})
        return
    for remark in remarks:
        (say if text else show)(remark)
    if text:
        for clause in shadow.shadow:
            show(f"- {clause.text}")
    else:
        _draw_shadow(shadow)
        _draw_present(shadow)


def _draw_shadow(shadow: "Shadow") -> None:
    from contemplative_agent.cli.drawing import line

    if not shadow.shadow:
        return
    source = f"{len(shadow.shadow)} of {count(shadow.themes, 'theme')} in {count(shadow.patterns, 'pattern')}"
    line(f"The shadow: written from {source}, without seeing your constitution", "bold")
    for number, clause in enumerate(shadow.shadow, 1):
        echoes = ", ".join(str(place) for place, own in enumerate(shadow.present, 1) if own.echo == number)
        support = f"{count(clause.theme_size, 'pattern')}, {count(clause.days, 'day')}"
        line(f"S{number}. {clause.text}", indent=2)
        like = f"Like your clause {echoes}" if echoes else "No like clause found"
        line(f"{like}. {support}. Cites {' '.join(pattern['id'] for pattern in clause.patterns)}", "dim", 6)
    show()


def _draw_present(shadow: "Shadow") -> None:
    from contemplative_agent.cli.drawing import line

    counts: Counter[str] = Counter(clause.verdict for clause in shadow.present)
    for verdict in [verdict for verdict in _HEADINGS if counts[verdict]]:
        line(_HEADINGS[verdict], "bold")
        for number, clause in enumerate(shadow.present, 1):
            if clause.verdict == verdict:
                line(f"{number}. {one_line(clause.text, 200)}", indent=2)
                lead = f"See S{clause.echo}, and" if clause.echo else "See" if verdict == "touched" else "Nearest:"
                line(f"{lead} {clause.pattern['id']}  {one_line(clause.pattern['text'], 160)}", "dim", 5)
        show()
    if counts:
        tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in _HEADINGS if counts[verdict])
        line(f"Your {count(len(shadow.present), 'clause')}: {tally}. Nothing was changed.")
    if shadow.unchecked:
        line("This backend has no readings, so the model answered in writing, untested on known answers.")
