"""Noticing a 2.x home, and importing those of its files that have changed.

Each part's importer is idempotent, and the stamps of its files are stored after its work has been committed.
So a kill at any point only makes the next command repeat that part.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from contemplative_agent.adapters.moltbook.access import LIVE_ORIGIN, stored_credentials
from contemplative_agent.home.binding import FROM_2X
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.files import markdown_files
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.paths import packaged
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.legacy.finding import Finding
from contemplative_agent.legacy.texts import DOMAIN
from contemplative_agent.llm.mind import open_mind
from contemplative_agent.memory.patterns import PatternStore
from contemplative_agent.memory.vectors import embed_missing
from contemplative_agent.values.documents import FOLDERS

Purpose = Literal["session", "review", "learning"]
Stamps = dict[str, list[int]]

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
}
_NOT_FOR_SESSIONS = ("patterns", "staged", "rejected")
_VITAL: dict[Purpose, tuple[str, ...]] = {"session": ("log", "answered"), "review": (), "learning": ("patterns",)}
_TELLTALES = (
    "knowledge.json",
    "commented_cache.json",
    "rate_state.json",
    "agents.json",
    "embeddings.sqlite",
    "identity-2.md",
    ".staged",
    "logs/insight-staged.jsonl",
)
_WAIT_SECONDS = 1800
_FROM_2X = "This is a 2.x home. Its files stay as they are; `migrate` lists what is taken."
_NO_DATABASE = (
    "This home had no agent.db, so what was sent is taken from its log. "
    "Unless it comes from 2.x, restore agent.db from a backup if you can: it holds patterns, proposals and history."
)


def _stamps_in(folder: Path, pattern: str) -> Stamps:
    if not folder.is_dir():
        return {}
    with os.scandir(folder) as entries:
        stats = {e.name: e.stat() for e in entries if re.fullmatch(pattern, e.name, re.IGNORECASE) and e.is_file()}
    return {name: [stat.st_size, stat.st_mtime_ns] for name, stat in stats.items()}


def _stamps(root: Path, part: str) -> Stamps:
    folder, pattern = PARTS[part]
    stamps = _stamps_in(root / folder, pattern)
    if part == "strays":
        return stamps | _stamps_in(root, r"identity-\d+\.md")
    return {} if part == "rejected" and "insight-staged.jsonl" not in stamps else stamps


def is_old_home(workspace: Workspace) -> bool:
    """It has a file that only 2.x writes, or it had episodes or foreign prompts when it was first opened."""
    root, known = workspace.home.root, FROM_2X.get(workspace.db)
    old = bool(known) or any((root / name).exists() for name in _TELLTALES)
    if known is None and not old:
        foreign = (path for path in markdown_files(root / "prompts") if not packaged("prompts", path.name).exists())
        old = bool(_stamps(root, "log")) or any(foreign)
    if old != known:
        FROM_2X.put(workspace.db, old)
    return old


def _read(workspace: Workspace, part: str, changed: Sequence[str]) -> Finding:
    from contemplative_agent.legacy import actions, patterns, proposals, texts

    importers = {
        "log": lambda workspace: actions.take_log(workspace, [workspace.home.logs / name for name in changed]),
        "answered": actions.take_answered,
        "rate_state": actions.take_rate_state,
        "follows": actions.take_follows,
        "prompts": texts.take_prompts,
        "strays": texts.find_strays,
        "patterns": patterns.take_patterns,
        "staged": proposals.take_staged,
        "rejected": proposals.take_rejected,
    }
    try:
        return importers[part](workspace)
    except AgentError as error:
        return Finding(error=AgentError(error.cause, error.cure, reason="legacy_file"))
    except OSError as error:
        return Finding(error=AgentError(f"Cannot read {error.filename}: {error.strerror}.", "Check its permissions."))


def read_parts(workspace: Workspace, parts: Sequence[str], *, again: bool = False) -> Iterator[tuple[str, Finding]]:
    """Those that have changed since they were last read, or with `again` all that exist."""
    db = workspace.db
    for part in parts:
        name, stamps = f"legacy:stamps:{part}", _stamps(workspace.home.root, part)
        emptied = part == "staged" and db.get(name)
        if not (stamps or emptied) or (not again and stamps == db.get(name)):
            continue
        with exclusive(workspace.home, f"import-{part}", wait=_WAIT_SECONDS):
            seen = {} if again else db.get(name, {})
            if stamps == seen and not again:
                continue  # another command read it while this one waited
            finding = _read(workspace, part, sorted(file for file in stamps if stamps[file] != seen.get(file)))
            if not finding.error:
                db.put(name, stamps)
        yield part, finding


def untold(workspace: Workspace, notices: Sequence[str]) -> list[str]:
    """Those that have not been shown before. From now on they count as shown."""
    if not notices:
        return []
    with workspace.db.transaction():
        told = workspace.db.get("legacy:told", [])
        if fresh := [notice for notice in notices if notice not in told]:
            workspace.db.put("legacy:told", told + fresh)
    return fresh


def catch_up(workspace: Workspace, purpose: Purpose) -> None:
    """Import what is new. A file that cannot be read stops only the commands that depend on it."""
    if not is_old_home(workspace):
        return
    from_2x = any((workspace.home.root / name).exists() for name in _TELLTALES)
    for notice in untold(workspace, [_FROM_2X if from_2x else _NO_DATABASE]):
        workspace.say(notice)
    parts = [part for part in PARTS if purpose != "session" or part not in _NOT_FOR_SESSIONS]
    for part, finding in read_parts(workspace, parts):
        if finding.error and part in _VITAL[purpose]:
            raise finding.error
        for notice in untold(workspace, [str(finding.error)] if finding.error else finding.left):
            workspace.say(f"Notice: {notice}")


_COUNTS = "patterns live traced distilled episodes answered upvoted comments_today follows staged rejected embedded"


@dataclass
class Migration:
    taken: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_COUNTS.split(), 0))
    key_for: str | None = None
    """The origin that the stored key goes to."""
    domain: str | None = None
    left: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def migrate(workspace: Workspace) -> Migration:
    done, home = Migration(), workspace.home
    for _, finding in read_parts(workspace, list(PARTS) if is_old_home(workspace) else [], again=True):
        done.taken |= finding.taken
        done.left += finding.left
        done.errors += [str(finding.error)] if finding.error else []
    untold(workspace, done.left)
    done.taken |= {folder: len(markdown_files(home.root / folder)) for folder in FOLDERS}
    done.domain = workspace.db.get(DOMAIN, {}).get("path")
    try:
        if stored := stored_credentials(home):
            done.key_for = stored.get("origin", LIVE_ORIGIN)
    except AgentError as error:
        done.errors.append(str(error))
    if PatternStore(workspace.db).live_count():
        try:
            done.taken["embedded"] = embed_missing(workspace.db, open_mind(workspace).embedder, workspace.say)
        except AgentError as error:
            later = "The rest is imported, and the next command that needs vectors embeds them."
            done.left.append(f"Not every pattern is embedded. {error} {later}")
    return done
