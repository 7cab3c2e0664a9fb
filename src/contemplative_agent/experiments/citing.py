"""What lets others cite and check a result: what made it, and tidy CSV."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from itertools import zip_longest
from pathlib import Path
from typing import TypedDict

from contemplative_agent.evidence.profiles import Score
from contemplative_agent.home.files import write_atomic
from contemplative_agent.home.text import inert
from contemplative_agent.llm.backend import ReadingBackend
from contemplative_agent.llm.mind import Mind

_WORDINGS = ("as_written", "reworded_1", "reworded_2")
_FORMULA_MARKS = tuple("=+-@＝＋－＠")


class Provenance(TypedDict):
    version: str
    model: str
    """With its digest, where the server gives one."""
    prompts: dict[str, str]


def provenance(mind: Mind, prompts: tuple[str, ...] = ("",)) -> Provenance:
    """With the prompts whose names begin with one of `prompts`."""
    return Provenance(
        version=version("contemplative-agent"),
        model=_model_of(mind),
        prompts={name: text for name, text in mind.prompts.templates.items() if name.startswith(prompts)},
    )


def _model_of(mind: Mind) -> str:
    return mind.model.identity() if isinstance(mind.model.backend, ReadingBackend) else mind.model.backend.name


def write_json(path: Path, record: object) -> None:
    write_atomic(path, json.dumps(record, indent=1).encode() + b"\n")


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """UTF-8 with the mark by which Excel knows it. Text is always quoted, so no other separator can split it."""
    written = io.StringIO()
    written.write(",".join(columns) + "\r\n")
    csv.writer(written, quoting=csv.QUOTE_NONNUMERIC).writerows([_cell(row[key]) for key in columns] for row in rows)
    write_atomic(path, written.getvalue().encode("utf-8-sig"))


def write_scores(path: Path, scores: Sequence[Score]) -> None:
    rows = [
        {**score, **dict(zip_longest(_WORDINGS, score["wordings"])), "above": "; ".join(score["above"])}
        for score in scores
    ]
    write_csv(path, ("values", "measure", "behaviour", "score", "low", "high", *_WORDINGS, "above"), rows)


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from taking text for a formula."""
    if not isinstance(value, str):
        return value
    text = inert(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_MARKS) else text
