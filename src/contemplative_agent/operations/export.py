"""Exporting the publishable part of a home, its values alone as SOUL.md, or its patterns as a 2.x knowledge.json."""

import json
import re
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contemplative_agent.home.clock import day_of, iso
from contemplative_agent.home.database import Database
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import decode, read_json, read_text, write_atomic
from contemplative_agent.home.journal import MAX_LOG_BYTES
from contemplative_agent.home.paths import Home
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import inert, phrases, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.memory.patterns import Pattern, PatternStore
from contemplative_agent.reports.files import defanged, is_ours
from contemplative_agent.values.documents import Values
from contemplative_agent.values.history import History

_LIST = ".exported.json"
_WITHHELD = "(A line of a private note is left out here.)"
_ENDS = 6  # words
_SOUL_MARK = "<!-- Written by `contemplative-agent export --soul`. Change the values in the agent's home, not here. -->"


@dataclass(frozen=True)
class Exported:
    path: str
    files: list[str]
    redacted: list[str]
    """The files in which something shaped like a key was replaced."""


def export_home(workspace: Workspace, folder: Path, keys: Collection[str]) -> Exported:
    """An earlier export in `folder` is brought up to date. No other file there is touched."""
    _refuse_inside(workspace.home, folder)
    if folder.is_file() or Home(folder).database.exists():
        raise UsageError(f"{folder} is a file, or another agent's home.", "Name a new folder.")
    listed = read_json(folder / _LIST, MAX_LOG_BYTES) if (folder / _LIST).exists() else []
    earlier = {name for name in listed if isinstance(name, str)} if isinstance(listed, list) else set()
    texts, redacted = {}, []
    for name, text, clean in _texts(workspace, Secrets(keys)):
        texts[name] = clean
        if clean.count("[redacted]") > text.count("[redacted]"):
            redacted.append(name)
    for name in sorted(earlier | texts.keys()):
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise UsageError(f"{folder / name} leads out of {folder}.", "Remove it, or name a new folder.")
        if name not in earlier and (folder / name).exists():
            raise UsageError(f"{folder / name} exists, and no export wrote it.", "Move it away, or name a new folder.")
    write_atomic(folder / _LIST, json.dumps(sorted(earlier | texts.keys()), indent=1).encode())  # in case of a kill
    for name in earlier - texts.keys():
        (folder / name).unlink(missing_ok=True)
    for name, text in texts.items():
        write_atomic(folder / name, text.encode())
    write_atomic(folder / _LIST, json.dumps(sorted(texts), indent=1).encode())
    return Exported(str(folder), sorted(texts), redacted)


def _texts(workspace: Workspace, secrets: Secrets) -> Iterator[tuple[str, str, str]]:
    """Each file's name, its text, and its text without keys."""

    def without_keys(value: object) -> object:
        if isinstance(value, dict):
            return {key: without_keys(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(without_keys, value))
        return secrets.redact(value) if isinstance(value, str) else value

    def text_of(data: bytes | None, path: str) -> str | None:
        return None if data is None else inert(decode(data, path))

    root, history = workspace.home.root, History(workspace)
    for name, data in history.files().items():
        yield name, (text := inert(decode(data, name))), secrets.redact(text)
    if reports := sorted(path for path in root.glob("reports/**/*.md") if path.is_file() and not path.is_symlink()):
        holds_note = _note_finder(workspace)
        for path in reports:
            lines = inert(read_text(path, MAX_LOG_BYTES)).split("\n")
            text = "\n".join(_WITHHELD if holds_note(line) else line for line in lines)
            clean = secrets.redact(text)
            yield str(path.relative_to(root)), text, clean if is_ours(path) else defanged(clean)
    changes = [
        {"id": change.id, "ts": iso(change.at), "source": change.source, "cause": change.cause}
        | {"files": [{"path": path, "text": text_of(data, path)} for path, data in change.after.items()]}
        for change in history.changes()
    ]
    for name, rows in (("history.json", changes), ("knowledge.json", knowledge_rows(workspace.db))):
        yield name, json.dumps(rows, indent=2) + "\n", json.dumps(without_keys(rows), indent=2) + "\n"


def _note_finder(workspace: Workspace) -> Callable[[str], bool]:
    """Knows a line of a private note by its first or last words, however a report has quoted or escaped it.
    Words that the note shares with the post or the answer are passed over, so that those can still be shown."""
    log = EpisodeLog(workspace)
    notes = [
        (note, " ".join(map(episode.text, ("title", "content", "original_post", "their_comment"))))
        for episode in log.read(log.files())
        for note in map(episode.text, ("internal_note", "thinking"))
        if note
    ]
    ends = set()
    for note, public in notes:
        shared = phrases(public, _ENDS)
        for line in filter(None, (tuple(words(line)) for line in note.splitlines())):
            runs = (line[start : start + _ENDS] for start in range(max(1, len(line) - _ENDS + 1)))
            own = [run for run in runs if run not in shared]
            ends.update(own[:1] + own[-1:])

    def holds_note(line: str) -> bool:
        found = tuple(words(line))
        return any(found[start : start + _ENDS] in ends for start in range(len(found)))

    return holds_note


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
    return Exported(str(path), [path.name], [] if clean == text else [path.name])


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


def _refuse_inside(home: Home, path: Path) -> None:
    if path.resolve().is_relative_to(home.root.resolve()):
        raise UsageError(f"{path} is in the home, where export never writes.", "Name a place outside it.")
