"""The skills or rules that a new one must be compared with: adopted, waiting and rejected."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from contemplative_agent.home.text import one_line
from contemplative_agent.learning.study import Study
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.values.documents import Document, parse_document
from contemplative_agent.values.proposal import Kind, Proposal

Standing = Literal["adopted", "waiting", "rejected", "sibling"]


@dataclass(frozen=True)
class Known:
    standing: Standing
    """A sibling was proposed earlier in this very run."""
    name: str
    summary: str
    path: str = ""
    body: str = ""
    proposal: str = ""

    @property
    def evidence(self) -> dict[str, str]:
        return {
            "standing": "waiting" if self.standing == "sibling" else self.standing,
            "text": one_line(self.summary, 300),
        }


def summary_of(kind: Kind, document: Document) -> str:
    """Skills are compared by what they are called and when they apply; rules by their whole text."""
    if kind == "skill":
        return f"{document.name.replace('-', ' ')}: {document.description}"
    return one_line(document.body.lstrip("# ").replace("**", ""), 600)


def _proposed(kind: Kind, standing: Standing, proposal: Proposal) -> Known:
    if proposal.text:
        document = parse_document(proposal.edits[0].path, proposal.text.encode())
    else:  # of a candidate that 2.x showed, only these two are on record
        document = Document("", "", proposal.evidence.get("name", ""), proposal.evidence.get("description", ""), "")
    return Known(standing, document.name, summary_of(kind, document), document.path, document.body, proposal.id)


def known_values(study: Study, kind: Kind) -> list[Known]:
    """What a person has retired counts as rejected."""
    documents = study.values.skills if kind == "skill" else study.values.rules
    known = [Known("adopted", d.name, summary_of(kind, d), d.path, d.body) for d in documents]
    groups: dict[Standing, Sequence[Proposal]] = {
        "waiting": study.gate.waiting(),
        "rejected": study.gate.in_state("rejected"),
        "sibling": study.proposals,
    }
    for standing, proposals in groups.items():
        known += [_proposed(kind, standing, p) for p in proposals if p.kind == kind and not p.retires]
    for proposal in study.gate.in_state("approved"):
        if proposal.kind == kind and proposal.retires and proposal.edits[0].path not in study.files:
            document = parse_document(proposal.edits[0].path, proposal.edits[0].before.encode())
            known.append(Known("rejected", document.name, summary_of(kind, document)))
    return known


def nearest(embedder: Embedder, summary: str, known: Sequence[Known]) -> list[tuple[Known, float]]:
    """Nearest first, with similarities on the reference scale."""
    if not known:
        return []
    cosines = embedder.remembered([item.summary for item in known]) @ embedder.remembered([summary])[0]
    pairs = [(item, embedder.on_reference_scale(float(c))) for item, c in zip(known, cosines, strict=True)]
    return sorted(pairs, key=lambda pair: -pair[1])
