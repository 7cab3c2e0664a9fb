"""Noticing a 2.x home, and importing those of its files that have changed.

Each part's importer is idempotent, and the stamps of its files are stored after its work has been committed.
So a kill at any point only makes the next command repeat that part.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from contemplative_agent.home.binding import FROM_2X
from contemplative_agent.home.database import State
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.files import markdown_files
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.paths import packaged
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.legacy.parts import PartResult
from contemplative_agent.legacy.texts import DOMAIN
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.values.documents import FOLDERS

Purpose = Literal["session", "review", "learning"]
Stamps = dict[str, list[int]]  # the size and the time of each file, by name

# Each part's files: a folder of the home and a pattern for names. The rate state adds to the counts from the log,
# and staged items cite patterns, hence the order.
PARTS = {
    "log": ("logs", r"\d{4}-\d\d-\d\d\.jsonl"),
    "answered": ("", r"commented_cache\.json"),
    "rate_state": ("", r"rate_state\.json"),
    "follows": ("", r"agents\.json"),
    "prompts": ("prompts", r".+\.md"),
    "strays": ("constitution", r".+\.md"),
    "patterns": ("", r"knowledge\.json"),
    "staged": (".staged", r".+"),
    "rejected": ("logs", r"(insight-staged|audit)\.jsonl"),
    "choices": ("logs", r"skill-selection-\d{4}-\d\d-\d\d\.jsonl"),
}
_NOT_FOR_SESSIONS = ("patterns", "staged", "rejected", "choices")
_NEEDED_FOR: dict[Purpose, tuple[str, ...]] = {"session": ("log", "answered"), "review": (), "learning": ("patterns",)}
_FILES_OF_2X = (
    "knowledge.json",
    "commented_cache.json",
    "rate_state.json",
    "agents.json",
    "embeddings.sqlite",
    "identity-2.md",
    ".staged",
    "logs/insight-staged.jsonl",
)
_STAMPS: State[Stamps] = State("legacy:stamps", Stamps, {})  # one for each part
_SHOWN_NOTICES: State[list[str]] = State("legacy:told", list[str], [])
_WAIT_SECONDS = 1800
_FROM_2X = "This is a 2.x home. Its files stay as they are; `migrate` lists what is taken."
_COUNTS = (
    "patterns live traced distilled episodes answered upvoted comments_today follows staged rejected choices embedded"
)


@dataclass
class Migration:
    taken: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_COUNTS.split(), 0))
    key_for: str | None = None
    """The origin that the stored key goes to."""
    domain: str | None = None
    left: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def catch_up(workspace: Workspace, purpose: Purpose) -> None:
    """Import what is new. A file that cannot be read stops only the commands that depend on it."""
    if not is_old_home(workspace):
        return
    for notice in _not_yet_shown(workspace, [_FROM_2X]):
        workspace.say(notice)
    parts = [part for part in PARTS if purpose != "session" or part not in _NOT_FOR_SESSIONS]
    for part, result in read_parts(workspace, parts):
        if result.error and part in _NEEDED_FOR[purpose]:
            raise result.error
        for notice in _not_yet_shown(workspace, [str(result.error)] if result.error else result.left):
            workspace.say(f"Notice: {notice}")


def migrate(workspace: Workspace) -> Migration:
    """Read every part afresh, embed the patterns, and say what the home has taken over."""
    # Imported here, since every opening loads this module.
    from contemplative_agent.adapters.moltbook.access import LIVE_ORIGIN, stored_credentials
    from contemplative_agent.llm.mind import open_mind
    from contemplative_agent.memory.patterns import PatternStore
    from contemplative_agent.memory.vectors import VectorIndex

    done, home = Migration(), workspace.home
    for _, result in read_parts(workspace, list(PARTS) if is_old_home(workspace) else [], again=True):
        done.taken |= result.taken
        done.left += result.left
        if result.error:
            done.errors.append(str(result.error))
    _not_yet_shown(workspace, done.left)
    done.taken |= {folder: len(markdown_files(home.root / folder)) for folder in FOLDERS}
    if domain := DOMAIN.get(workspace.db):
        done.domain = domain.path
    try:
        if stored := stored_credentials(home):
            done.key_for = stored.get("origin", LIVE_ORIGIN)
    except AgentError as error:
        done.errors.append(str(error))
    if PatternStore(workspace.db).live_count():
        try:
            index = VectorIndex(workspace.db, open_mind(workspace).embedder, workspace.say)
            done.taken["embedded"] = index.embed_missing()
        except AgentError as error:
            later = "The rest is imported, and the next command that needs vectors embeds them."
            done.left.append(f"Not every pattern is embedded. {error} {later}")
    return done


def is_old_home(workspace: Workspace) -> bool:
    """It has a file that only 2.x writes, or it had 2.x's episodes or foreign prompts when it was first opened."""
    root, recorded = workspace.home.root, FROM_2X.get(workspace.db)
    old = bool(recorded) or any((root / name).exists() for name in _FILES_OF_2X)
    if recorded is None and not old:
        foreign = (path for path in markdown_files(root / "prompts") if not packaged("prompts", path.name).exists())
        log = EpisodeLog(workspace)
        first = next(log.read(log.files()), None)
        old = (not first.native if first else bool(log.files())) or any(foreign)
    if old != recorded:
        FROM_2X.put(workspace.db, old)
    return old


def read_parts(workspace: Workspace, parts: Sequence[str], *, again: bool = False) -> Iterator[tuple[str, PartResult]]:
    """Those that have changed since they were last read, or with `again` all that exist."""
    db = workspace.db
    for part in parts:
        stored, stamps = _STAMPS.of(part), _stamps(workspace.home.root, part)
        emptied = part == "staged" and stored.get(db)
        if not (stamps or emptied) or (not again and stamps == stored.get(db)):
            continue
        with exclusive(workspace.home, f"import-{part}", wait=_WAIT_SECONDS):
            seen = {} if again else stored.get(db)
            if stamps == seen and not again:
                continue  # another command read it while this one waited
            result = _read(workspace, part, sorted(file for file in stamps if stamps[file] != seen.get(file)))
            if not result.error:
                stored.put(db, stamps)
        yield part, result


def _stamps(root: Path, part: str) -> Stamps:
    folder, pattern = PARTS[part]
    stamps = _stamps_in(root / folder, pattern)
    if part == "strays":
        return stamps | _stamps_in(root, r"identity-\d+\.md")
    return {} if part == "rejected" and "insight-staged.jsonl" not in stamps else stamps


def _stamps_in(folder: Path, pattern: str) -> Stamps:
    if not folder.is_dir():
        return {}
    with os.scandir(folder) as entries:
        stats = {e.name: e.stat() for e in entries if re.fullmatch(pattern, e.name, re.IGNORECASE) and e.is_file()}
    return {name: [stat.st_size, stat.st_mtime_ns] for name, stat in stats.items()}


def _read(workspace: Workspace, part: str, changed: Sequence[str]) -> PartResult:
    # Imported here, so that a home which 2.x never used does not load them.
    from contemplative_agent.legacy import actions, choices, patterns, proposals, texts

    importers: dict[str, Callable[[Workspace], PartResult]] = {
        "log": lambda workspace: actions.import_log(workspace, [workspace.home.logs / name for name in changed]),
        "answered": actions.import_answered,
        "rate_state": actions.import_rate_state,
        "follows": actions.import_follows,
        "prompts": texts.import_prompts,
        "strays": texts.find_strays,
        "patterns": patterns.import_patterns,
        "staged": proposals.import_staged,
        "rejected": proposals.import_rejected,
        "choices": lambda workspace: choices.import_choices(workspace, [workspace.home.logs / n for n in changed]),
    }
    try:
        return importers[part](workspace)
    except AgentError as error:
        return PartResult(error=AgentError(error.cause, error.cure, reason="legacy_file"))
    except OSError as error:
        cause = f"Cannot read {error.filename}: {error.strerror}."
        return PartResult(error=AgentError(cause, "Check its permissions."))


def _not_yet_shown(workspace: Workspace, notices: Sequence[str]) -> list[str]:
    """Those that have not been shown before. From now on they count as shown."""
    if not notices:
        return []
    with workspace.db.transaction():
        shown = _SHOWN_NOTICES.get(workspace.db)
        if fresh := [notice for notice in notices if notice not in shown]:
            _SHOWN_NOTICES.put(workspace.db, shown + fresh)
    return fresh
