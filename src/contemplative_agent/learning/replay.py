"""`replay`: a pipeline run again, in a scratch home that is wound back to what a snapshot saw."""

import shutil
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from contemplative_agent.home.database import Database, State
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import read_json
from contemplative_agent.home.journal import MAX_LOG_BYTES
from contemplative_agent.home.paths import Home
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.learning.distill import Distiller
from contemplative_agent.learning.pipeline import ANSWERS, run_pipeline
from contemplative_agent.learning.registry import PIPELINES
from contemplative_agent.learning.snapshot import BOOKMARK
from contemplative_agent.llm.mind import Mind, open_mind
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.memory.exchanges import exchanges_of
from contemplative_agent.memory.patterns import PatternStore
from contemplative_agent.values.gate import reset_proposals
from contemplative_agent.values.history import drop_changes_after
from contemplative_agent.values.proposal import Proposal
from contemplative_agent.values.usage import drop_choices_after

_UNRECORDED_OPTIONS = {"distill-identity": {"fresh": True}}  # what a snapshot that names none was run with


@dataclass(frozen=True)
class Replayed:
    snapshot: str
    command: str
    remarks: list[str]
    proposals: tuple[Proposal, ...] = ()
    observations: tuple[str, ...] = ()


@dataclass(frozen=True)
class _StoppedClock:
    at: float

    def now(self) -> float:
        return self.at

    def sleep(self, seconds: float) -> None:
        pass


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
            past = replace(workspace, home=home, db=db, audit=replace(workspace.audit, home=home, db=db))
            mind = open_mind(past)
            remarks = _changed_models(manifest, mind)
            if command == "distill":
                observations = _observe_again(EpisodeLog(workspace), Distiller(past, mind), inputs["episodes"], remarks)
                return Replayed(folder.name, command, remarks, observations=observations)
            _wind_back(db, mark)
            pipeline = partial(PIPELINES[command], **inputs.get("options", _UNRECORDED_OPTIONS.get(command, {})))
            past = replace(past, clock=_StoppedClock(mark["at"]))
            result = run_pipeline(past, mind, command, pipeline, scheduled=mark.get("scheduled", False))
    return Replayed(folder.name, command, [*remarks, *result.remarks], result.proposals)


def snapshots(home: Home) -> list[Path]:
    """Those that can be replayed, newest first."""
    folders = (path.parent for path in home.root.glob(f"snapshots/*/{BOOKMARK}"))
    return sorted(folders, key=lambda folder: folder.name.partition("_")[2], reverse=True)


def _changed_models(manifest: dict[str, str], mind: Mind) -> list[str]:
    today = {"generation_model": mind.model.backend.name, "embedding_model": mind.embedder.identity}
    return [f"That run used {manifest[k]}, and this one {name}." for k, name in today.items() if manifest[k] != name]


def _observe_again(log: EpisodeLog, distiller: Distiller, episodes: list[str], remarks: list[str]) -> tuple[str, ...]:
    wanted = set(episodes)
    exchanges = [exchange for exchange in exchanges_of(log.read(log.files())) if exchange.id in wanted]
    if missing := len(wanted) - len(exchanges):
        remarks.append(f"{missing} of its {len(wanted)} episodes are not in this home's log.")
    report = distiller.preview(exchanges)
    if report.problem:
        raise report.problem
    return tuple(report.preview)


def _wind_back(db: Database, mark: dict[str, Any]) -> None:
    """`mark` is the bookmark that `PipelineRun.snapshot` wrote."""
    last = mark["last"]
    with db.transaction():
        PatternStore(db).wind_back(last["patterns"], last["pattern_sources"], mark["not_live"], mark["forgotten"])
        drop_changes_after(db, last["changes"])
        drop_choices_after(db, last["skill_choices"])
        reset_proposals(db, mark["proposals"])
        ANSWERS.clear(db)
        for name, names in mark["state"].items():
            progress: State[list[str]] = State(name, list[str], [])
            progress.put(db, names)
