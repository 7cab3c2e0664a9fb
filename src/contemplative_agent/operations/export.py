"""Exporting the publishable part of a home, its values alone as SOUL.md, or its patterns as a 2.x knowledge.json."""

import itertools
import json
import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from contemplative_agent.home.clock import day_of, iso
from contemplative_agent.home.database import Database
from contemplative_agent.home.errors import AgentError, UsageError
from contemplative_agent.home.files import UnreadableFile, decode_loosely, read_text, write_atomic
from contemplative_agent.home.journal import MAX_LOG_BYTES
from contemplative_agent.home.paths import Home
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import count, inert
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.legacy.patterns import each_row
from contemplative_agent.memory.patterns import Pattern, PatternStore
from contemplative_agent.operations.export_folder import ExportFolder
from contemplative_agent.operations.export_reports import WITHHELD, ReportFilter
from contemplative_agent.reports.files import is_ours
from contemplative_agent.values.documents import Values, take_inventory
from contemplative_agent.values.folders import PARTS
from contemplative_agent.values.history import History

MAX_FILE_BYTES = 8 << 20
_DIGESTS = "reports/digests"
_OF_THE_DATABASE = re.compile(r"agent\.db.*|knowledge\.json|\.(?!env$|staged$).*")
_SOUL_MARK = "<!-- Written by `contemplative-agent export --soul`. Change the values in the agent's home, not here. -->"


@dataclass
class Exported:
    path: str
    files: list[str] = field(default_factory=list)
    redacted: list[str] = field(default_factory=list)
    """The files in which something shaped like a key was replaced."""
    written: list[str] = field(default_factory=list)
    """Those of `files` that were not up to date."""
    removed: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """What the home has and the export lacks, each with the reason."""
    left_alone: dict[str, str] = field(default_factory=dict)
    """The files in the folder that were not brought up to date, each with the reason."""


def export_home(workspace: Workspace, folder: Path, keys: Collection[str]) -> Exported:
    """An earlier export or a 2.x data repository in `folder` is brought up to date. It writes nothing in the home."""
    _refuse_inside(workspace.home, folder)
    place = ExportFolder(folder)
    try:
        return _Export(workspace, place, Secrets(keys)).run()
    finally:
        place.discard()


class _Export:
    """One file at a time, and the patterns one by one."""

    def __init__(self, workspace: Workspace, folder: ExportFolder, secrets: Secrets) -> None:
        self._workspace, self._root = workspace, workspace.home.root
        self._folder, self._secrets = folder, secrets
        self._history, self._store = History(workspace), PatternStore(workspace.db)
        self._done = Exported(str(folder.root))

    def run(self) -> Exported:
        done, folder = self._done, self._folder
        named = self._values()
        for name in self._walk("views"):
            self._offer_file(name, inert)
        for name in self._walk("reports"):
            self._report(name)
        folder.offer("history.json", self._json("history.json", self._changes()), lambda path: False)
        folder.offer(
            "knowledge.json", self._json("knowledge.json", knowledge_rows(self._workspace.db)), self._all_known
        )
        if quarantined := len(self._store.quarantined()):
            done.left_out[count(quarantined, "pattern")] = "is quarantined"
        for path in sorted(self._root.iterdir()):
            if path.name not in (*named, *PARTS, "views", "reports") and not _OF_THE_DATABASE.fullmatch(path.name):
                done.left_out[f"{path.name}/" if path.is_dir() else path.name] = "is private"
        done.files, done.written, done.removed = folder.finish()
        done.left_alone = folder.left_alone
        return done

    def _values(self) -> set[str]:
        """Returns the paths that it has accounted for."""
        files = take_inventory(self._workspace.home).files
        for file in files:
            if file.state == "used":
                self._offer_file(file.path, inert, partial(self._is_earlier_text, file.path))
            elif os.path.lexists(self._root / file.path):
                self._leave_out(file.path, file.reason, keep=file.state == "fault")
        paths = {file.path for file in files}
        for retired in set(self._history.paths()) - paths:
            self._folder.note_stale(retired)
        return paths

    def _is_earlier_text(self, name: str, copy: Path) -> bool:
        texts = {data for change in self._history.of_file(name) for data in (change.before[name], change.after[name])}
        return copy.stat().st_size <= MAX_FILE_BYTES and copy.read_bytes() in texts

    def _all_known(self, knowledge: Path) -> bool:
        """Whether the home has every pattern of this knowledge.json."""
        known = set(map(hash, self._store.texts()))
        try:
            return all(hash(str(row.get("pattern", ""))) in known for row in each_row(knowledge))
        except AgentError:
            return False

    def _walk(self, name: str) -> Iterator[str]:
        """The Markdown files at or below a name. A link could lead to anything private, so none below is followed."""
        path = self._root / name
        if "/" in name and path.is_symlink():
            self._leave_out(name, "is a link", keep=True)
        elif path.name.startswith(".") or not os.path.lexists(path):
            return
        elif name == _DIGESTS:
            self._leave_out(f"{name}/", "is private", keep=False)
        elif path.suffix.lower() == ".md" and path.is_file():
            yield name
        elif "/" in name and not path.is_dir():
            self._leave_out(name, "is not Markdown, so it cannot be checked for keys and notes", keep=True)
        else:
            try:
                inside = sorted(entry.name for entry in path.iterdir())
            except OSError as error:
                self._leave_out(name, f"cannot be read: {error.strerror}", keep=True)
                return
            for entry in inside:
                yield from self._walk(f"{name}/{entry}")

    @cached_property
    def _filter(self) -> ReportFilter:
        return ReportFilter(self._workspace)

    def _report(self, name: str) -> None:
        def clean(text: str) -> str:
            source = self._root / name
            if is_ours(source):  # it holds no note and no live link
                return inert(text)
            cleaned = self._filter.clean(inert(text), quotes_others=source.parent.name.lower() == "comment-reports")
            if withheld := cleaned.count(WITHHELD):
                self._done.left_out[f"{count(withheld, 'line')} of {name}"] = "holds a private note"
            return cleaned

        if not self._folder.has_foreign_copy(name, self._root / name):  # 2.x has published it as it is
            self._offer_file(name, clean)

    def _offer_file(
        self, name: str, clean: Callable[[str], str], is_copy: Callable[[Path], bool] = lambda path: False
    ) -> None:
        source, target = self._root / name, self._folder.root / name
        if target.exists() and target.samefile(source):
            self._folder.leave(name, "is the home's own file, through a link")
            return
        try:
            text = clean(read_text(source, MAX_FILE_BYTES))
        except UnreadableFile as error:
            self._leave_out(name, error.what, keep=True)
        else:
            self._folder.offer(name, [self._without_keys(name, text)], is_copy)

    def _leave_out(self, name: str, reason: str, *, keep: bool) -> None:
        """What cannot be read is not taken for absent, so an earlier export of it is kept."""
        self._done.left_out[name] = reason
        if keep:
            self._folder.leave(name)

    def _changes(self) -> Iterator[dict[str, Any]]:
        for change in self._history.changes():
            texts = {path: None if data is None else _text_of(data) for path, data in change.after.items()}
            files = [{"path": path, "text": text} for path, text in texts.items()]
            yield {
                "id": change.id,
                "ts": iso(change.at),
                "source": change.source,
                "cause": change.cause,
                "files": files,
            }

    def _json(self, name: str, rows: Iterable[dict[str, Any]]) -> Iterator[str]:
        return _json_list(self._without_keys(name, row) for row in rows)

    def _without_keys(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._without_keys(name, item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._without_keys(name, item) for item in value]
        if not isinstance(value, str):
            return value
        clean = self._secrets.redact(value)
        if clean.count("[redacted]") > value.count("[redacted]") and name not in self._done.redacted:
            self._done.redacted.append(name)
        return clean


def _text_of(data: bytes) -> str:
    return inert(decode_loosely(data))


def _json_list(rows: Iterable[object]) -> Iterator[str]:
    """As `json.dumps` with an indent of 2 would write them. In ASCII, so that it is inert and survives any locale."""
    before = "["
    for row in rows:
        yield before + json.dumps([row], indent=2)[1:-2]
        before = ","
    yield "[]\n" if before == "[" else "\n]\n"


def export_soul(home: Home, values: Values, place: Path, keys: Collection[str]) -> Exported:
    """Only what is live: nothing that waits at the gate, and no pattern."""
    path = place if place.suffix.lower() == ".md" else place / "SOUL.md"
    _refuse_inside(home, path)
    if not values.core:
        raise UsageError(f"{home.root} holds no values.", "Run `contemplative-agent init`.")
    if path.exists() and _SOUL_MARK not in read_text(path, MAX_LOG_BYTES):
        raise UsageError(f"{path} exists, and no export wrote it.", "Move it away, or name another place.")
    parts = ["# Soul", _SOUL_MARK]
    sections = {
        "Identity": [values.identity] if values.identity else [],
        "Constitution": values.constitution,
        "Rules": values.rules,
        "Skills": values.skills,
    }
    for title, documents in sections.items():
        if documents:
            parts += [f"## {title}", *(_demoted(document.body) for document in documents)]
    text = inert("\n\n".join(parts)) + "\n"
    write_atomic(path, (clean := Secrets(keys).redact(text)).encode())
    return Exported(str(path), [path.name], [] if clean == text else [path.name], [path.name])


def _demoted(body: str) -> str:
    """Headings two levels down, so that they fall under the section's."""
    return re.sub(
        r"(?ms)^```.*?^```|^#{1,4}(?= )", lambda found: f"{found[0]}##" if found[0][0] == "#" else found[0], body
    )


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
    counter = itertools.count()
    chunks = _json_list(row for row, _ in zip(knowledge_rows(db), counter, strict=False))
    if path is None:
        sys.stdout.writelines(chunks)
    else:
        write_atomic(path, map(str.encode, chunks))
    return next(counter)


def knowledge_rows(db: Database) -> Iterator[dict[str, Any]]:
    store = PatternStore(db)
    for pattern, legacy in store.exportable():
        row = {"pattern": pattern.text, **(_as_2x_row(store, pattern) if legacy is None else legacy)}
        if pattern.valid_until is not None and row.get("valid_until") is None:
            row["valid_until"] = iso(pattern.valid_until)
        if pattern.superseded_by and isinstance(provenance := row.setdefault("provenance", {}), dict):
            provenance["superseded_by"] = pattern.superseded_by
        yield row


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


def _refuse_inside(home: Home, path: Path) -> None:
    if path.resolve().is_relative_to(home.root.resolve()):
        raise UsageError(f"{path} is in the home, where export never writes.", "Name a place outside it.")
