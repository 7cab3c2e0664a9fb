"""All the evidence on one proposal. It makes no generation call, and does without the embedder if it must."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from contemplative_agent.evidence.diff import readable
from contemplative_agent.evidence.drift import compare
from contemplative_agent.evidence.lineage import described, lineage
from contemplative_agent.evidence.rehearsal import stored_rehearsal
from contemplative_agent.home.structured import split_front_matter
from contemplative_agent.home.text import one_line, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.learning.known import Known, nearest, summary_of
from contemplative_agent.llm.backend import ModelError
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.memory.patterns import PatternStore
from contemplative_agent.values.documents import Values
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.origins import patterns_behind
from contemplative_agent.values.pins import clauses_of
from contemplative_agent.values.proposal import Proposal


def dossier(workspace: Workspace, proposal: Proposal, embedder: Embedder | None) -> dict[str, Any]:
    gate = Gate(workspace)
    before, after = ("\n\n".join(getattr(edit, side) for edit in proposal.edits) for side in ("before", "after"))
    cited = patterns_behind(gate, proposal)
    files = {path: readable(data) for path, data in gate.history.files().items()}
    return {
        "patterns": proposal.evidence.get("patterns") or described(PatternStore(workspace.db), cited),
        "nearest": proposal.evidence.get("nearest") or _nearest(files, proposal, embedder),
        "lineage": lineage(workspace, cited, after, before),
        "drift": _drift(gate, files, proposal, embedder),
        "rehearsal": stored_rehearsal(workspace, proposal),
    }


def _joined(texts: Mapping[str, str]) -> str:
    return "\n\n".join(split_front_matter("\n".join(texts[path].splitlines()))[1] for path in sorted(texts))


def _drift(gate: Gate, files: Mapping[str, str], proposal: Proposal, embedder: Embedder | None) -> dict[str, Any]:
    """A constitution is compared whole, since a clause can move between its files.
    `founding` is None while the current text is still the founding one, or there was none."""
    whole = proposal.kind == "constitution"
    files = {path: text for path, text in files.items() if whole and path.startswith("constitution/")}
    before, after = (
        files | {edit.path: getattr(edit, side) for edit in proposal.edits} for side in ("before", "after")
    )
    prefixes = ["constitution/"] if whole else [edit.path for edit in proposal.edits if edit.base]
    founding = _joined({path: readable(data) for p in prefixes for path, data in gate.history.founding(p).items()})
    moved = founding and words(founding) != words(_joined(before))
    return {
        "current": compare(_joined(before), _joined(after), embedder),
        "founding": compare(founding, _joined(after), embedder) if moved else None,
    }


def _nearest(files: Mapping[str, str], proposal: Proposal, embedder: Embedder | None) -> dict[str, str] | None:
    """Among the skills and the clauses of the other values, leaving out what the proposal replaces."""
    values = Values(None, (), (), ()).with_files({path: text.encode() for path, text in files.items()})
    own = set() if proposal.clauses else {edit.path for edit in proposal.edits}
    replaced = {" ".join(edit.old.split()) for edit in proposal.clauses}
    known = [Known("adopted", d.name, text, d.path) for d in values.core for text in clauses_of(d.body)]
    known += [Known("adopted", d.name, summary_of("skill", d), d.path) for d in values.skills]
    if not (known := [item for item in known if item.path not in own and item.summary not in replaced]):
        return None
    text = " ".join(edit.new for edit in proposal.clauses) or " ".join(e.after or e.before for e in proposal.edits)
    own_words = set(words(text))
    best = max(known, key=lambda k: len(own_words & (found := set(words(k.summary)))) / len(own_words | found | {""}))
    if embedder:
        with suppress(ModelError):
            best = nearest(embedder, text, known)[0][0]
    return {"standing": best.path, "text": one_line(best.summary, 300)}
