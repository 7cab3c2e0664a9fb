"""A snapshot: the files, models and inputs that a learning run saw."""

import json
import shutil
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from contemplative_agent.home.clock import iso
from contemplative_agent.home.files import markdown_files, write_atomic
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.mind import Mind

BOOKMARK = "bookmark.json"
_FOLDERS = ("constitution", "skills", "rules", "prompts", "views")
_INPUTS = "inputs.json"  # 2.x's snapshots have none, and are never pruned


def write_snapshot(
    workspace: Workspace, mind: Mind, command: str, inputs: Mapping[str, object], bookmark: Mapping[str, object]
) -> Path:
    """`bookmark` says where the database stands, as far as the run reads it. The oldest snapshots are pruned."""
    home, now = workspace.home, workspace.clock.now()
    folder = home.root / "snapshots" / f"{command}_{datetime.fromtimestamp(now, UTC):%Y%m%dT%H%M%S%fZ}"
    if folder.exists():
        folder = folder.with_name(f"{folder.name}_{workspace.run_id}")
    write_atomic(folder / _INPUTS, json.dumps(inputs, indent=1).encode())
    files = [file for name in _FOLDERS for file in markdown_files(home.root / name)]
    for path in (home.identity, *files, *home.root.glob("skills/[!.]*/[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]")):
        if path.is_file():
            copy = folder / path.relative_to(home.root)
            copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    manifest = {
        "command": command,
        "ts": iso(now),
        "run_id": workspace.run_id,
        "generation_model": mind.model.backend.name,
        "embedding_model": mind.embedder.identity,
    }
    write_atomic(folder / "manifest.json", json.dumps(manifest, indent=1).encode())
    write_atomic(folder / BOOKMARK, json.dumps({"at": now, **bookmark}).encode())  # last: it marks a whole one
    ours = sorted(folder.parent.glob(f"*/{_INPUTS}"), key=lambda path: path.parent.name.partition("_")[2])
    for old in ours[: -workspace.settings.snapshots_kept]:
        if old.parent != folder:
            shutil.rmtree(old.parent)
    return folder
