"""A snapshot: the files, models and inputs that a learning run saw."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

from contemplative_agent.home.clock import iso
from contemplative_agent.home.database import Database
from contemplative_agent.home.files import markdown_files, write_atomic
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.mind import Mind
from contemplative_agent.memory.patterns import LIVE
from contemplative_agent.values.gate import proposal_states
from contemplative_agent.values.history import last_change_number
from contemplative_agent.values.usage import last_choice_number

BOOKMARK = "bookmark.json"
_GROWING = ("patterns", "pattern_sources")
_PROGRESS = ("insight_covered", "rules_considered", "pinned_clauses")
_FOLDERS = ("constitution", "skills", "rules", "prompts", "views")
_INPUTS = "inputs.json"  # 2.x's snapshots have none, and are never pruned


def _bookmark(db: Database, now: float) -> dict[str, object]:
    """Enough to wind a copy of the database back to this moment, since nothing in it is ever deleted."""
    return {
        "at": now,
        "last": {table: db.value(f"SELECT coalesce(max(rowid), 0) FROM {table}") for table in _GROWING}
        | {"skill_choices": last_choice_number(db), "changes": last_change_number(db)},
        "not_live": db.column(f"SELECT number FROM patterns WHERE NOT ({LIVE})"),
        "forgotten": db.column("SELECT rowid FROM pattern_sources WHERE forgotten"),
        "proposals": proposal_states(db),
        "state": {name: db.get(name, []) for name in _PROGRESS},
    }


def write_snapshot(workspace: Workspace, mind: Mind, command: str, **inputs: object) -> Path:
    home, now = workspace.home, workspace.clock.now()
    folder = home.root / "snapshots" / f"{command}_{datetime.fromtimestamp(now, UTC):%Y%m%dT%H%M%S%fZ}"
    folder = folder.with_name(f"{folder.name}_{workspace.run_id}") if folder.exists() else folder
    write_atomic(folder / _INPUTS, json.dumps(inputs, indent=1).encode())
    for path in (home.identity, *(file for name in _FOLDERS for file in markdown_files(home.root / name))):
        if path.is_file():
            copy = folder / path.relative_to(home.root)
            copy.parent.mkdir(mode=0o700, exist_ok=True)
            shutil.copyfile(path, copy)
    manifest = {
        "command": command,
        "ts": iso(now),
        "run_id": workspace.run_id,
        "generation_model": mind.model.backend.name,
        "embedding_model": mind.embedder.identity,
    }
    write_atomic(folder / "manifest.json", json.dumps(manifest, indent=1).encode())
    write_atomic(folder / BOOKMARK, json.dumps(_bookmark(workspace.db, now)).encode())  # last: it marks a whole one
    ours = sorted(folder.parent.glob(f"*/{_INPUTS}"), key=lambda path: path.parent.name.partition("_")[2])
    for old in ours[: -workspace.settings.snapshots_kept]:
        if old.parent != folder:
            shutil.rmtree(old.parent)
    return folder
