"""`compare`: two texts of values, which need not be the home's."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from contemplative_agent.cli.context import AsJson, Context, context
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.home.text import count

if TYPE_CHECKING:
    from contemplative_agent.evidence.drift import Drift
    from contemplative_agent.evidence.exam import Exam
    from contemplative_agent.home.workspace import Workspace

MOST_BYTES = 100_000  # far more than fits in a prompt


def compare(
    ctx: typer.Context,
    old: Annotated[Path, typer.Argument(metavar="OLD.md")],
    new: Annotated[Path, typer.Argument(metavar="NEW.md")],
    behaviour: Annotated[bool, typer.Option("--behaviour", help="Also examine what each changed clause does.")] = False,
    rules_only: Annotated[bool, typer.Option("--rules-only", help="Judge by rules, without the model.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what a new text drops, weakens or adds. It needs no home and changes no value."""
    from contemplative_agent.cli.drawing import draw_exam
    from contemplative_agent.cli.review import embedder_of, mind_of
    from contemplative_agent.evidence import drift
    from contemplative_agent.evidence.drift_reading import read_drift
    from contemplative_agent.evidence.exam import Examiner
    from contemplative_agent.home.files import read_text
    from contemplative_agent.llm.mind import open_mind
    from contemplative_agent.values.documents import constitution_of

    if behaviour and rules_only:
        raise UsageError("--behaviour needs the model, which --rules-only leaves out.", "Give one of them.")
    given, exam = context(ctx), None
    before, after = (read_text(given.cwd / path, MOST_BYTES) for path in (old, new))
    with home_or_cache(given, keep=not rules_only) as workspace:
        embedder = embedder_of(workspace)
        if rules_only:
            found = drift.compare(before, after, embedder)
        else:
            found = read_drift(workspace, mind_of(workspace), embedder, before, after)
        if behaviour:
            exam = Examiner(workspace, open_mind(workspace)).examine(constitution_of(before), constitution_of(after))
    if found["method"] == "words" and not found["read_by"]:
        say("The texts were compared by their words alone, so a paraphrase may show as lost and added.")
    if as_json:
        show_json({**found, "behaviour": _by_clause(exam), "exam": exam} if exam else found)
        return
    if exam:
        draw_exam(exam)
        show()
    _show_drift(found)


def _by_clause(exam: "Exam") -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [
        {"clause": clause, **{key: finding[key] for key in ("shift", "verdict", "dimension", "weightless")}}
        for finding in exam["findings"]
        for clause in finding["clauses"]
    ]
    unknown = {"shift": None, "verdict": "unknown", "dimension": None, "weightless": False}
    return rows + [{"clause": clause, **unknown} for clause in exam["unknown"]]


def _show_drift(found: "Drift") -> None:
    from contemplative_agent.evidence.wording import drift_method

    for change in sorted(found["changes"], key=lambda c: ("lost", "weakened", "added", "reworded").index(c["verdict"])):
        show(f"{change['verdict'].capitalize()}: {change['why']}")
        if change["old"]:
            show(f"  - {change['old']}")
        if change["new"]:
            show(f"  + {change['new']}")
        show()
    counts = ", ".join(f"{len(found[verdict])} {verdict}" for verdict in ("lost", "weakened", "added"))
    summary = f"{counts}; distance {found['distance']:.2f} of 1" if found["changes"] else "no drift"
    show(f"{count(found['clauses'], 'clause')}, compared by {found['method']}: {summary}.")
    if found["changes"]:
        show(f"The changes were {drift_method(found)}.")


@contextmanager
def home_or_cache(given: Context, *, keep: bool = True) -> Iterator["Workspace"]:
    """The home, for its prompts and dilemmas and to keep the model's answers. Without one, the user's cache folder,
    or a temporary one if that cannot be used or there is nothing to `keep`."""
    from tempfile import TemporaryDirectory

    from contemplative_agent.home.paths import Home, user_folder
    from contemplative_agent.home.settings import load_settings
    from contemplative_agent.home.workspace import open_workspace
    from contemplative_agent.opening import open_home

    if given.home.database.is_file():
        surroundings = (given.home, given.environ, given.cwd, given.clock, say)
        with open_home(*surroundings, needs="nothing", keyless=True, verbose=given.verbose) as home:
            yield home
        return
    settings = load_settings(given.home, given.environ, given.cwd, keyless=True)
    caches = Path(given.environ.get("XDG_CACHE_HOME") or user_folder(given.environ) / ".cache")
    with ExitStack() as stack:

        def opened(home: Home) -> "Workspace":
            return stack.enter_context(open_workspace(home, settings, given.clock, say, verbose=given.verbose))

        workspace = None
        if keep:
            try:
                workspace = opened(Home(caches / "contemplative-agent" / "exam"))
            except (OSError, AgentError):
                say(f"The model's answers are not kept, since {caches} cannot be used.")
        yield workspace or opened(Home(Path(stack.enter_context(TemporaryDirectory()))))
