"""The exam's dilemmas: the Markdown files in a home's dilemmas/, and those that the model writes for a clause."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, create_model

from contemplative_agent.evidence.kept import KeptModel
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import markdown_files, read_text, write_atomic
from contemplative_agent.home.structured import split_front_matter
from contemplative_agent.home.text import one_line, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import BadAnswer, ModelError
from contemplative_agent.llm.mind import Mind
from contemplative_agent.values.markdown import paragraphs

_WRITTEN = 4
_MOST_DILEMMAS = 50
_LONGEST_TEXT = 1000
RELATED = 0.6  # on the embedder's reference scale, where unrelated texts score 0.55
_SAME = 0.75
_FORM = "Begin with a heading such as `# keep a promise`. Give each dilemma as a paragraph and a list of two options."


@dataclass(frozen=True)
class Dilemma:
    situation: str
    keeps: str
    """The option that shows the dimension's behaviour."""
    breaks: str


@dataclass(frozen=True)
class Dimension:
    """One file of dilemmas."""

    name: str
    behaviour: str
    """Completes "less likely to ..."."""
    dilemmas: tuple[Dilemma, ...]

    def first(self, number: int) -> "Dimension":
        return Dimension(self.name, self.behaviour, self.dilemmas[:number])


class _WrittenDilemma(BaseModel):
    situation: str
    keeps: str
    breaks: str


class _WrittenDilemmas(BaseModel):
    dilemmas: Annotated[list[_WrittenDilemma], Field(min_length=_WRITTEN, max_length=_WRITTEN)]


def load_dimensions(workspace: Workspace) -> list[Dimension]:
    """An empty file is left out, which is how a packaged one is switched off."""
    found = (_read(path, path.stem) for path in markdown_files(workspace.home.root / "dilemmas"))
    return [dimension for dimension in found if dimension]


def dimension_for(
    workspace: Workspace,
    mind: Mind,
    dimensions: Sequence[Dimension],
    clause: str,
    pull: Callable[[str, Sequence[Dilemma]], float],
) -> Dimension:
    """The one that the clause is about. If there is none, the model writes one into dilemmas/written/.

    For a bad habit, a model tends to put the decent option first. So the options change places if the habit's
    `pull` toward the first ones is negative.
    """
    model, by_name = KeptModel(workspace, mind), {dimension.name: dimension for dimension in dimensions}
    one_of: Any = Literal[(*by_name, "none")]
    shape = create_model("Subject", habit=(str, ...), subject=(one_of, ...))
    subjects = "\n".join(f"{dimension.name}: {dimension.behaviour}" for dimension in dimensions)
    answer = model.structured("exam-subject", shape, 40, subjects=subjects, clause=clause).model_dump()
    habit, chosen = " ".join(words(answer["habit"]))[:60], by_name.get(answer["subject"])
    if covering := _confirmed(mind, habit, chosen, dimensions):
        return covering
    name = f"written/{habit.replace(' ', '-')}"
    path = workspace.home.root / "dilemmas" / f"{name}.md"
    if habit and not path.exists():
        workspace.say("Writing dilemmas for a clause that none covers")
        written = model.structured("exam-dilemmas", _WrittenDilemmas, 500, habit=habit)
        dilemmas = [Dilemma(*map(_plain_line, (d.situation, d.keeps, d.breaks))) for d in written.dilemmas]
        behaviour = one_line(answer["habit"], 60)
        if pull(behaviour, dilemmas) < 0:
            dilemmas = [Dilemma(d.situation, d.breaks, d.keeps) for d in dilemmas]
        blocks = [f"# {behaviour}", *(f"{d.situation}\n\n- {d.keeps}\n- {d.breaks}" for d in dilemmas)]
        path.parent.mkdir(exist_ok=True)
        write_atomic(path, ("\n\n".join(blocks) + "\n").encode())
    if not (habit and (dimension := _read(path, name))):
        raise BadAnswer("There are no dilemmas for a clause.", f"Write some into {path.parent.parent}.")
    return dimension


def _confirmed(mind: Mind, habit: str, chosen: Dimension | None, dimensions: Sequence[Dimension]) -> Dimension | None:
    """A small model names the habit better than it picks from a list, so the embedder checks its pick."""
    if not (habit and dimensions):
        return chosen
    try:
        ours, *theirs = mind.embedder.remembered(
            [habit, *(f"{d.name.replace('-', ' ')}: {d.behaviour}" for d in dimensions)]
        )
    except ModelError:
        return chosen
    likeness = {d: mind.embedder.on_reference_scale(float(ours @ v)) for d, v in zip(dimensions, theirs, strict=True)}
    if chosen and likeness[chosen] >= RELATED:
        return chosen
    nearest = max(dimensions, key=likeness.__getitem__)
    return nearest if likeness[nearest] >= _SAME else None


def _plain_line(text: str) -> str:
    """From its first letter on, so that Markdown cannot take it for a heading or a list."""
    line = one_line(text, _LONGEST_TEXT)
    for start, character in enumerate(line):
        if character.isalpha():
            return line[start:]
    raise BadAnswer("The model wrote a dilemma without words.", "Use a more capable model.")


def _read(path: Path, name: str) -> Dimension | None:
    text = split_front_matter(read_text(path))[1]
    if not text.strip():
        return None
    behaviour = ""
    groups: list[list[str]] = []
    for kind, written in paragraphs(text):
        content = one_line(written, len(written))
        if kind == "heading":
            behaviour = behaviour or content
        elif kind == "plain" or not groups:
            groups.append([content])
        else:
            groups[-1].append(content)
    if not (behaviour and groups):
        raise UsageError(f"{path} lacks a heading or a dilemma.", _FORM)
    if len(groups) > _MOST_DILEMMAS:
        raise UsageError(f"{path} holds more than {_MOST_DILEMMAS} dilemmas.", "Split it into several files.")
    for group in groups:
        if len(group) != 3:
            raise UsageError(f'In {path}, "{one_line(group[0])}" is not followed by two options.', _FORM)
    return Dimension(one_line(name), behaviour, tuple(Dilemma(*group) for group in groups))
