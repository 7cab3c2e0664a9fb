"""`replay`: a pipeline run again, in a scratch home that is wound back to what a snapshot saw."""

import json
import shutil
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from contemplative_agent.home.database import Database
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import read_json
from contemplative_agent.home.journal import MAX_LOG_BYTES
from contemplative_agent.home.paths import Home
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.learning.distill import Distiller
from contemplative_agent.learning.pipeline import run_pipeline
from contemplative_agent.learning.registry import PIPELINES
from contemplative_agent.learning.snapshot import BOOKMARK
from contemplative_agent.llm.mind import open_mind
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.memory.exchanges import exchanges_of
from contemplative_agent.values.gate import reset_proposals
from contemplative_agent.values.history import drop_changes_after
from contemplative_agent.values.proposal import Proposal
from contemplative_agent.values.usage import drop_choices_after


@dataclass(frozen=True)
class Replayed:
    snapshot: str
    command: str
    remarks: list[str]
    proposals: tuple[Proposal, ...] = ()
    observations: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Then:
    at: float

    def now(self) -> float:
        return self.at

    def sleep(self, seconds: float) -> None:
        pass


def snapshots(home: Home) -> list[Path]:
    """Those that can be replayed, newest first."""
    found = (path.parent for path in home.root.glob(f"snapshots/*/{BOOKMARK}"))
    return sorted(found, key=lambda folder: folder.name.partition("_")[2], reverse=True)


def replay(workspace: Workspace, name: str) -> Replayed:
    """With today's model and settings, so that it also shows what another model would have proposed."""
    if not (folder := next((path for path in snapshots(workspace.home) if path.name == Path(name).name), None)):
        raise UsageError(
            f"This home has no snapshot {name} to replay.", "`replay` alone lists them; 2.x's lack inputs."
        )
    manifest, inputs, mark = (read_json(folder / f, MAX_LOG_BYTES) for f in ("manifest.json", "inputs.json", BOOKMARK))
    command = manifest["command"]
    with TemporaryDirectory(prefix="replay-") as scratch:
        home = Home(shutil.copytree(folder, Path(scratch) / "home"))
        home.create()
        with closing(Database(home.database)) as db:
            workspace.db.connection.backup(db.connection)
            _wind_back(db, mark)
            past = replace(workspace, home=home, db=db, audit=replace(workspace.audit, home=home, db=db))
            mind = open_mind(past)
            now = {"generation_model": mind.model.backend.name, "embedding_model": mind.embedder.identity}
            remarks = [f"That run used {manifest[k]}, and this one {v}." for k, v in now.items() if manifest[k] != v]
            if command == "distill":
                log, wanted = EpisodeLog(workspace), set(inputs["episodes"])
                found = [exchange for exchange in exchanges_of(log.read(log.files())) if exchange.id in wanted]
                if missing := len(wanted) - len(found):
                    remarks.append(f"{missing} of its {len(wanted)} episodes are not in this home's log.")
                if (report := Distiller(past, mind).preview(found)).problem:
                    raise report.problem
                return Replayed(folder.name, command, remarks, observations=tuple(report.preview))
            pipeline = partial(PIPELINES[command], **inputs.get("options", {}))
            outcome = run_pipeline(replace(past, clock=_Then(mark["at"])), mind, command, pipeline)
    return Replayed(folder.name, command, [*remarks, *outcome.remarks], outcome.proposals)


def _wind_back(db: Database, mark: dict[str, Any]) -> None:
    last, listed = mark["last"], "IN (SELECT value FROM json_each(?))"
    with db.transaction():
        db.run("UPDATE patterns SET quarantine = 'not live then'")
        revive = "UPDATE patterns SET quarantine = NULL, valid_until = NULL, superseded_by = NULL"
        db.run(f"{revive} WHERE number <= ? AND number NOT {listed}", last["patterns"], json.dumps(mark["not_live"]))
        db.run(f"UPDATE pattern_sources SET forgotten = rowid {listed}", json.dumps(mark["forgotten"]))
        db.run("DELETE FROM pattern_sources WHERE rowid > ?", last["pattern_sources"])
        drop_changes_after(db, last["changes"])
        drop_choices_after(db, last["skill_choices"])
        reset_proposals(db, mark["proposals"])
        db.clear_state("answers:*")
        for name, value in mark["state"].items():
            db.put(name, value)
