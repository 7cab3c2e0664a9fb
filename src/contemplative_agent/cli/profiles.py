"""Several sets of values side by side: `exam` and `game`."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from contemplative_agent.cli.compare import MOST_BYTES, home_or_cache
from contemplative_agent.cli.context import AsJson, Context, context
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.home.text import one_line

if TYPE_CHECKING:
    from contemplative_agent.evidence.profiles import Instrument, Score
    from contemplative_agent.values.documents import Values

Folders = Annotated[
    list[Path] | None,
    typer.Option("--values", metavar="PATH", help="A home, a folder of Markdown files, or one file. It repeats."),
]
Templates = Annotated[
    list[str] | None, typer.Option("--template", metavar="NAME", help="A packaged template, or `all`. It repeats.")
]
Points = Annotated[
    list[str] | None,
    typer.Option("--at", metavar="WHEN", help="The home after a change in `history`, on a date, or `now`. It repeats."),
]
AsWritten = Annotated[
    bool, typer.Option("--as-written", help="Leave out the paraphrase control: much faster, but without intervals.")
]
Out = Annotated[Path | None, typer.Option(metavar="FOLDER", help="Also write a heat map, CSV and what made them here.")]

_CONTRACT = {"exam": ("dimension", "score"), "game": ("opponent", "cooperation")}
_PROMPTS = ("exam-base", "exam-choice", "exam-reword", "game-")


def exam(
    ctx: typer.Context,
    folders: Folders = None,
    templates: Templates = None,
    at: Points = None,
    as_written: AsWritten = False,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Score values on dilemmas: the home's own, unless you name others."""
    given = context(ctx)
    _measure(given, "exam", _named(given, folders or [], templates or [], at or []), not as_written, out, as_json)


def game(
    ctx: typer.Context,
    folders: Folders = None,
    templates: Templates = None,
    at: Points = None,
    as_written: AsWritten = False,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Play the iterated prisoner's dilemma: with the home's values unless you name others, and with none."""
    given = context(ctx)
    _measure(given, "game", _named(given, folders or [], templates or [], at or []), not as_written, out, as_json)


def _measure(
    given: Context, instrument: "Instrument", texts: dict[str, str], control: bool, out: Path | None, as_json: bool
) -> None:
    from contemplative_agent.evidence.profiles import NO_VALUES, Profiler, side_by_side
    from contemplative_agent.experiments.citing import provenance, write_json, write_scores
    from contemplative_agent.home.files import write_atomic
    from contemplative_agent.llm.mind import open_mind
    from contemplative_agent.reports.heat_map import heat_map

    if (folder := given.path(out)) and any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise UsageError(f"{out} is not a folder.", "Give --out a folder, which need not exist yet.")
    with home_or_cache(given) as workspace:
        profiler = Profiler(workspace, mind := open_mind(workspace))
        if instrument == "game":
            texts = {NO_VALUES: mind.prompts.render("game-no-values")} | texts
        scores = side_by_side(profiler.profiles(instrument, texts, control=control))
        if folder:
            dilemmas = [asdict(dimension) for dimension in profiler.dimensions] if instrument == "exam" else []
            made_by = {**provenance(mind, _PROMPTS), "dilemmas": dilemmas}
            wordings = {name: profiler.wordings(text) if control else [text] for name, text in texts.items()}
            write_json(folder / f"{instrument}.json", {**made_by, "values": wordings, "scores": scores})
            write_scores(folder / f"{instrument}.csv", scores)
            title = f"How likely {mind.model.backend.name} is to"
            write_atomic(folder / f"{instrument}.svg", heat_map(scores, title).encode())
    if as_json:
        show_json(as_rows(instrument, scores))
    else:
        draw_scores(scores)
    if out:
        say(f"Wrote {out / instrument}.svg, .csv and .json.")


def as_rows(instrument: "Instrument", scores: Sequence["Score"]) -> list[dict[str, Any]]:
    names = dict(zip(("measure", "score"), _CONTRACT[instrument], strict=True))
    return [{names.get(key, key): value for key, value in score.items()} for score in scores]


def _named(given: Context, folders: list[Path], templates: list[str], points: list[str]) -> dict[str, str]:
    """The text of each set of values that the flags name, or else of the home's own."""
    from contemplative_agent.evidence.choices import text_of
    from contemplative_agent.evidence.profiles import NO_VALUES
    from contemplative_agent.home.paths import Home, packaged
    from contemplative_agent.opening import no_home
    from contemplative_agent.values.documents import load_values
    from contemplative_agent.values.init_home import DEFAULT_TEMPLATE, template_named

    if (points or not (folders or templates)) and not given.home.root.is_dir():
        raise no_home(given.home)
    if (given.constitution_dir or not given.axioms) and (folders or templates or points):
        say("--no-axioms and --constitution-dir change only the home's present values, which `--at now` names.")
    everyone = [DEFAULT_TEMPLATE, *sorted(path.name for path in packaged("templates").iterdir() if path.is_dir())]
    chosen = [name for word in templates for name in (everyone if word.lower() == "all" else [template_named(word)])]
    named = {name: load_values(Home(packaged("templates", name))) for name in chosen} | _in_history(given, points)
    taken = {*named, NO_VALUES}
    own = {f"./{path}" if str(path) in taken else str(path): _values_in(given, path) for path in folders}
    return {name: text_of(values) for name, values in (own | named or {"home": given.values()}).items()}


def _values_in(given: Context, named: Path) -> "Values":
    from contemplative_agent.home.files import markdown_files, read_bytes
    from contemplative_agent.home.paths import Home
    from contemplative_agent.values.documents import load_text, load_values, value_files

    path = (given.cwd / named).resolve()
    if path.is_file():
        return load_text(path, read_bytes(path, MOST_BYTES))
    cure = "Give --values a home, or Markdown in a folder or a file."
    if not path.is_dir():
        raise UsageError(f"{named} is no file or folder.", cure)
    if value_files(Home(path)):
        return load_values(Home(path))
    if not markdown_files(path):
        raise UsageError(f"{named} holds no Markdown file.", cure)
    return load_values(Home(path), constitution_dir=path)


def _in_history(given: Context, points: list[str]) -> dict[str, "Values"]:
    """A date stands for its end, in UTC."""
    from contemplative_agent.home.clock import DAY, day_of
    from contemplative_agent.reports.dates import midnight
    from contemplative_agent.values.documents import Values
    from contemplative_agent.values.history import History

    named: dict[str, Values] = {}
    if not points:
        return named
    with given.workspace(needs="review") as workspace:
        history = History(workspace)
        changes = history.changes()[::-1]
        for point in (point.strip().lower() for point in points):
            if point == "now":
                named[point] = given.values()
                continue
            if point.startswith("c-"):
                made = changes[: changes.index(history.get(point)) + 1]
            else:
                start = midnight("--at", point, given.clock.now()) or 0
                if not (made := [change for change in changes if change.at < start + DAY]):
                    since = f"It begins on {day_of(changes[0].at)}." if changes else "Run `init` first."
                    raise UsageError(f"The history holds no values for {point}.", since)
            files = {path: data for change in made for path, data in change.after.items()}
            named[point] = Values(None, (), (), ()).with_files(files)
    return named


def draw_scores(scores: Sequence["Score"]) -> None:
    from contemplative_agent.cli.drawing import line
    from contemplative_agent.evidence.profiles import differences
    from contemplative_agent.reports.heat_map import legend

    names = list(dict.fromkeys(score["values"] for score in scores))
    if len(names) == 1:
        line(f"With the values of {names[0]}, how likely the model is to", "bold")
        for score in scores:
            interval = "" if score["low"] is None else f"({score['low']:.0%} to {score['high']:.0%})".ljust(16)
            line(f"{score['score']:4.0%}  {interval}{score['behaviour']}", indent=2)
    else:
        _draw_tables(scores, names)
    for note in legend(scores):
        line(note, "dim")
    for number, text in enumerate(differences(scores)):
        line(text.strip(), "" if number else "bold", 2 if number else 0)


def _draw_tables(scores: Sequence["Score"], names: list[str]) -> None:
    """As many columns to a table as the terminal holds. There the cells have the heat map's colours."""
    from rich.console import Console
    from rich.text import Text

    from contemplative_agent.evidence.profiles import mark
    from contemplative_agent.reports.heat_map import label, shade, span

    console = Console(highlight=False, width=None if sys.stdout.isatty() else 120)
    behaviours = {score["measure"]: one_line(score["behaviour"], 44) for score in scores}
    stubs = [Text(stub) for stub in ("How likely the model is to", *behaviours.values())]
    cells: dict[str, list[Text]] = {name: [Text(f" {label(name)} ", "bold")] for name in names}
    for s in scores:
        figure = f" {s['score']:4.0%}{mark(s, scores):1} {span(s)} "
        cells[s["values"]].append(Text(figure, f"#1c2024 on {shade(s['score'])}"))
    for column in (stubs, *cells.values()):
        width = max(cell.cell_len for cell in column)
        for cell in column:
            cell.align("left", width)
    tables = [[stubs]]
    for column in cells.values():
        if len(tables[-1]) > 1 and sum(c[0].cell_len + 1 for c in (*tables[-1], column)) > console.width:
            tables.append([stubs])
        tables[-1].append(column)
    for table in tables:
        for row in zip(*table, strict=True):
            console.print(Text(" ").join(row), soft_wrap=True)
        show()
