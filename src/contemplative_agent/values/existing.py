"""The skills or rules that a new one must be compared with: adopted, waiting and rejected."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from contemplative_agent.home.text import one_line
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.values.documents import Document
from contemplative_agent.values.evidence import NearestValue
from contemplative_agent.values.proposal import Kind

Status = Literal["adopted", "waiting", "rejected", "sibling"]


@dataclass(frozen=True)
class ExistingValue:
    status: Status
    """A sibling was proposed earlier in this very run."""
    name: str
    summary: str
    path: str = ""
    body: str = ""
    proposal: str = ""

    @property
    def shown_status(self) -> str:
        return "waiting" if self.status == "sibling" else self.status

    @property
    def evidence(self) -> NearestValue:
        return {"standing": self.shown_status, "text": one_line(self.summary, 300)}


def summary_of(kind: Kind, document: Document) -> str:
    """Skills are compared by what they are called and when they apply; rules by their whole text."""
    if kind == "skill":
        return f"{document.name.replace('-', ' ')}: {document.description}"
    return one_line(document.body.lstrip("# ").replace("**", ""), 600)


def nearest(embedder: Embedder, summary: str, existing: Sequence[ExistingValue]) -> list[tuple[ExistingValue, float]]:
    """Nearest first, with similarities on the reference scale."""
    if not existing:
        return []
    cosines = embedder.remembered([item.summary for item in existing]) @ embedder.remembered([summary])[0]
    pairs = [(item, embedder.on_reference_scale(float(c))) for item, c in zip(existing, cosines, strict=True)]
    return sorted(pairs, key=lambda pair: -pair[1])
