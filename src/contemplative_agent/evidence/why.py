"""`why`: from a value back to its approval, patterns and episodes, and from an episode to its values."""

from pathlib import Path
from typing import Any

from contemplative_agent.evidence.lineage import described, lineage
from contemplative_agent.home.clock import iso
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.text import one_line
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import Episode, EpisodeLog
from contemplative_agent.memory.patterns import PatternStore
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.history import History
from contemplative_agent.values.origins import patterns_behind, steps_behind


def why(workspace: Workspace, subject: str, cwd: Path) -> dict[str, Any]:
    subject, store = subject.strip(), PatternStore(workspace.db)
    if path := _value_path(workspace, subject, cwd):
        return why_file(workspace, path)
    if store.has(subject.lower()):
        named = [subject.lower()]
        return {"kind": "pattern", "patterns": described(store, named), "lineage": lineage(workspace, named)}
    if episode := EpisodeLog(workspace).find(subject):
        return why_episode(workspace, episode)
    raise UsageError(
        f"{one_line(subject)} is no value file, episode or pattern of this home.",
        "Name a file as `history` lists it, or give an id.",
    )


def _value_path(workspace: Workspace, subject: str, cwd: Path) -> str | None:
    """Also a retired file. It may be named by its path from here or from the home, or by its name alone."""
    known: list[str] = workspace.db.column("SELECT DISTINCT path FROM change_files ORDER BY path")
    root, given = workspace.home.root, (cwd / subject.replace("\0", "")).resolve()
    found = [path for path in known if path.lower() == subject.lower() or (root / path).resolve() == given]
    found = found or [path for path in known if subject.lower() in (Path(path).name.lower(), Path(path).stem.lower())]
    if len(found) > 1:
        raise UsageError(f"{subject} could be {' or '.join(found)}.", "Give the whole path.")
    return found[0] if found else None


def why_file(workspace: Workspace, path: str) -> dict[str, Any]:
    gate = Gate(workspace)
    steps = steps_behind(gate, path)
    cited = list(dict.fromkeys(name for s in steps if s.proposal for name in patterns_behind(gate, s.proposal)))
    return {
        "kind": "value",
        "path": path,
        "retired": gate.history.current(path) is None,
        "changes": [
            {
                "id": step.change.id,
                "ts": iso(step.change.at),
                "source": step.change.source,
                "cause": step.change.cause,
                "proposal": (p := step.proposal)
                and {"id": p.id, "title": p.title, "command": p.command, "edited": bool(p.unedited)}
                | {key: p.evidence.get(key) for key in ("model", "snapshot", "skills", "why")},
            }
            for step in steps
        ],
        "patterns": described(PatternStore(workspace.db), cited),
        "lineage": lineage(workspace, cited, until=max((s.change.at for s in steps if s.proposal), default=0)),
    }


def why_episode(workspace: Workspace, episode: Episode) -> dict[str, Any]:
    history, used = History(workspace), episode.data.get("values")
    learned = workspace.db.column("SELECT DISTINCT pattern FROM pattern_sources WHERE episode = ?", episode.id)
    return {
        "kind": "episode",
        "id": episode.id,
        "ts": episode.ts,
        "action": episode.text("action") or episode.type,
        "author": episode.text("target_agent") or episode.text("peer"),
        "text": episode.text("content"),
        "values": [_version(history, *pair, episode.at) for pair in (used.items() if isinstance(used, dict) else ())],
        "patterns": described(PatternStore(workspace.db), learned),
    }


def _version(history: History, path: str, hashed: object, at: float) -> dict[str, Any]:
    """The change that brought in the text which was in the prompt, and whether the file still holds it."""
    changes = history.of_file(path)
    matching = [change for change in changes if digest(change.after[path] or b"") == hashed]
    change = next((change for change in matching if change.at <= at), matching[-1] if matching else None)
    current = changes[0] in matching if changes else None
    return {"path": path, "hash": hashed, "change": change and change.id, "current": current}
