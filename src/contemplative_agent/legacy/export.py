"""The pattern store as a 2.x `knowledge.json`."""

import json
import sys
from pathlib import Path
from typing import Any

from contemplative_agent.home.clock import day_of, iso
from contemplative_agent.home.database import Database
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import write_atomic
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.patterns import Pattern, PatternStore


def export_knowledge(workspace: Workspace, path: Path | None) -> int:
    """Write every pattern that is not quarantined to `path`, or else to standard output. Returns how many."""
    db, home = workspace.db, workspace.home
    if path is not None:
        own = (home.root / "knowledge.json", home.database, home.credentials)
        inside = path.resolve().is_relative_to(home.root.resolve())
        linked = path.exists() and any(file.exists() and path.samefile(file) for file in own)
        if inside or linked:
            raise UsageError(f"{path} is in the home, where export never writes.", "Name a file outside it.")
        if path.is_dir():
            raise UsageError(f"{path} is a folder.", "Name a file.")
    rows = knowledge_rows(db)
    text = json.dumps(rows, indent=2) + "\n"  # in ASCII, so that it is inert and survives any locale
    if path is None:
        sys.stdout.write(text)
    else:
        write_atomic(path, text.encode())
    return len(rows)


def knowledge_rows(db: Database) -> list[dict[str, Any]]:
    store, rows = PatternStore(db), []
    for pattern, legacy in store.exportable():
        row = {"pattern": pattern.text, **(_as_2x_row(store, pattern) if legacy is None else legacy)}
        if pattern.valid_until is not None and row.get("valid_until") is None:
            row["valid_until"] = iso(pattern.valid_until)
        if pattern.superseded_by and isinstance(provenance := row.setdefault("provenance", {}), dict):
            provenance["superseded_by"] = pattern.superseded_by
        rows.append(row)
    return rows


def _as_2x_row(store: PatternStore, pattern: Pattern) -> dict[str, Any]:
    """2.x ignores extra keys in `provenance`, so they carry what an import needs to restore the pattern."""
    sources, made = store.own_episodes(pattern.id), iso(pattern.valid_from)
    days = [day_of(at) for _, at in sources] or [made[:10]]
    return {
        "distilled": made,
        "source": days[0] if days[0] == days[-1] else f"{days[0]}~{days[-1]}",
        "provenance": {
            "source_type": "unknown",
            "source_episode_ids": [episode for episode, _ in sources if episode],
            "pipeline_version": pattern.prompt,
            "model": pattern.model,
            "exported_id": pattern.id,
        },
        "valid_from": made,
        "valid_until": None,
    }
