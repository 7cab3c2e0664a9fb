"""Views: editable Markdown seeds that rank patterns at query time. No label is ever stored."""

import math
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import markdown_files, read_text
from contemplative_agent.home.paths import Home
from contemplative_agent.home.structured import line_of, not_a_switch, parse_mapping, split_front_matter, suggest
from contemplative_agent.home.text import uncommented
from contemplative_agent.llm.embedder import MAX_CHARS, Embedder, Vectors
from contemplative_agent.memory.patterns import Pattern, PatternStore
from contemplative_agent.memory.vectors import Matrix

_SMALL_POOL = 10  # a share of a young agent's patterns would be next to nothing


class Limits(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    threshold: float = Field(0, ge=0, le=1)
    top_share: float = Field(1, gt=0, le=1)
    top_k: int | None = Field(None, ge=1)
    seed_from: str | None = None

    _no_switch = field_validator("*", mode="before")(not_a_switch)


@dataclass(frozen=True)
class View:
    name: str
    seed: str
    limits: Limits


@dataclass(frozen=True)
class Match:
    pattern: Pattern
    score: float


def load_view(home: Home, name: str, constitution_dir: Path | None = None) -> View:
    paths = {path.stem.lower(): path for path in markdown_files(home.root / "views")}
    if (path := paths.get(name.lower().removesuffix(".md"))) is None:
        raise UsageError(f"There is no view {name} in {home.root / 'views'}.", suggest(name, paths))
    front, body = split_front_matter(read_text(path), always=True)
    if not front and body.startswith("---"):
        raise UsageError(f"{path} does not close its front matter.", "End the settings with a line of ---.")
    limits = _limits(front, path)
    files = _seed_files(limits.seed_from, path, constitution_dir or home.root / "constitution")
    seed = "\n\n".join(split_front_matter(read_text(file))[1] for file in files).strip() or body
    seed = uncommented(seed).strip()
    if not seed:
        raise UsageError(f"{path} has no seed text.", "Describe, below the front matter, what the view is to find.")
    return View(path.stem, seed, limits)


def _limits(front: str, path: Path) -> Limits:
    try:
        return Limits.model_validate(parse_mapping(f"\n{front}", path))
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        cure = suggest(key, Limits.model_fields) if problem["type"] == "extra_forbidden" else "Correct it."
        raise UsageError(f"{path}: {key}{line_of(key, path)}: {problem['msg']}.", cure) from None


def _seed_files(pattern: str | None, view: Path, constitution: Path) -> list[Path]:
    """Markdown files only, with wildcards in the file name."""
    if not pattern:
        return []
    wanted = view.parent / pattern.replace("\\", "/").replace("${CONSTITUTION_DIR}", str(constitution))
    return [file for file in markdown_files(wanted.parent) if fnmatch(file.name.lower(), wanted.name.lower())]


def query_view(view: View, store: PatternStore, live: Matrix, embedder: Embedder) -> list[Match]:
    if not len(live):
        return []
    scores, limits = view_scores(view, live, embedder), view.limits
    best = np.argsort(-scores)[: max(_SMALL_POOL, math.ceil(limits.top_share * len(live)))][: limits.top_k]
    if limits.threshold:
        best = best[scores[best] >= limits.threshold]
    patterns = store.numbered(live.numbers[best].tolist())
    return [Match(pattern, float(score)) for pattern, score in zip(patterns, scores[best], strict=True)]


def view_scores(view: View, live: Matrix, embedder: Embedder) -> Vectors:
    """Each live pattern's likeness to the seed, on the reference scale."""
    pieces = [view.seed[start : start + MAX_CHARS] for start in range(0, len(view.seed), MAX_CHARS)]
    seed = np.average(embedder.remembered(pieces), axis=0, weights=list(map(len, pieces))).astype(np.float32)
    if not seed.any():
        raise UsageError(f"The embedder cannot take the text of the view {view.name}.", "Word it differently.")
    cosines = live.vectors @ (seed / np.linalg.norm(seed))
    zero = embedder.on_reference_scale(0)
    return np.asarray(zero + cosines * (1 - zero), np.float32)
