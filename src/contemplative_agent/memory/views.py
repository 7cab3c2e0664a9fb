"""Views: editable Markdown seeds that rank patterns at query time. No label is ever stored."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import markdown_files, read_text
from contemplative_agent.home.paths import Home
from contemplative_agent.home.structured import parse_mapping, split_front_matter, suggest
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.memory.patterns import Pattern, PatternStore
from contemplative_agent.memory.vectors import Matrix

_SMALL_POOL = 10  # a share of a young agent's patterns would be next to nothing


class Limits(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    threshold: float = Field(0, ge=0, le=1)
    top_share: float = Field(1, gt=0, le=1)
    top_k: int | None = Field(None, ge=1)


@dataclass(frozen=True)
class View:
    name: str
    seed: str
    limits: Limits


@dataclass(frozen=True)
class Match:
    pattern: Pattern
    score: float


def load_view(home: Home, name: str) -> View:
    paths = {path.stem.lower(): path for path in markdown_files(home.root / "views")}
    if (path := paths.get(name.lower().removesuffix(".md"))) is None:
        raise UsageError(f"There is no view {name} in {home.root / 'views'}.", suggest(name, paths))
    front, body = split_front_matter(read_text(path))
    return View(path.stem, body, _limits(front, path))


def _limits(front: str, path: Path) -> Limits:
    try:
        return Limits(**parse_mapping(f"\n{front}", path))
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        cure = suggest(key, Limits.model_fields) if problem["type"] == "extra_forbidden" else "Correct it."
        raise UsageError(f"{path}: {key}: {problem['msg']}.", cure) from None


def query_view(view: View, store: PatternStore, live: Matrix, embedder: Embedder) -> list[Match]:
    if not len(live):
        return []
    cosines = live.vectors @ embedder.remembered([view.seed])[0]
    limits = view.limits
    best = np.argsort(-cosines)[: max(_SMALL_POOL, math.ceil(limits.top_share * len(live)))][: limits.top_k]
    if limits.threshold:
        best = best[cosines[best] >= embedder.cosine_for(limits.threshold)]
    patterns = store.numbered(live.numbers[best].tolist())
    return [Match(p, embedder.on_reference_scale(float(c))) for p, c in zip(patterns, cosines[best], strict=True)]
