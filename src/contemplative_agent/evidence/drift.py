"""What a new text drops, weakens or adds."""

from typing import Any

from contemplative_agent.evidence.drift_grammar import read
from contemplative_agent.home.clock import iso
from contemplative_agent.home.files import encoding_of
from contemplative_agent.home.structured import split_front_matter
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.values.clauses import split_clauses
from contemplative_agent.values.history import History


def compare(old: str, new: str, embedder: Embedder | None) -> dict[str, Any]:
    before, after = ({c.text: read(c.text) for c in split_clauses(text)} for text in (old, new))
    changes, used = [], set()
    for text, one in before.items():
        score, best = max(
            ((len(one.stems & two.stems) / max(1, len(one.stems)), other) for other, two in after.items()),
            default=(0, ""),
        )
        if score < 0.4:
            changes.append({"verdict": "lost", "old": text, "new": "", "why": "nothing like it remains"})
            continue
        used.add(best)
        if one != after[best]:
            verdict = "reworded" if one.marks == after[best].marks else "weakened"
            changes.append({"verdict": verdict, "old": text, "new": best, "why": "its wording changed"})
    changes += [{"verdict": "added", "old": "", "new": text, "why": "it is new"} for text in after if text not in used]
    lists = {v: [c["old"] or c["new"] for c in changes if c["verdict"] == v] for v in ("lost", "weakened", "added")}
    distance = min(1.0, len(changes) / max(1, len(before), len(after)))
    return lists | {"changes": changes, "distance": distance, "clauses": len(before), "method": "words"}


def _joined(files: dict[str, bytes]) -> str:
    texts = (files[path].decode(encoding_of(files[path]), errors="replace") for path in sorted(files))
    return "\n\n".join(split_front_matter("\n".join(text.splitlines()))[1] for text in texts)


def drift_series(workspace: Workspace, embedder: Embedder | None) -> list[dict[str, Any]]:
    """The constitution after each change to it, oldest first, against the founding one."""
    history = History(workspace)
    founding = _joined(history.founding("constitution/"))
    files: dict[str, bytes] = {}
    series = []
    for change in reversed(history.changes()):
        if touched := {path: data for path, data in change.after.items() if path.lower().startswith("constitution/")}:
            files = {path: data for path, data in (files | touched).items() if data is not None}
            found = compare(founding, _joined(files), embedder)
            counts = {verdict: len(found[verdict]) for verdict in ("lost", "weakened", "added")}
            series.append({"ts": iso(change.at), "change": change.id, "distance": found["distance"], **counts})
    return series
