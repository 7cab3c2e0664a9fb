"""The saved conversations: listing them, and finding the one to resume."""

import re
import secrets
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from contemplative_agent.home.clock import iso
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.journal import read_records
from contemplative_agent.home.terminal import say, show, show_json
from contemplative_agent.home.text import count, one_line


@dataclass(frozen=True)
class SavedConversation:
    id: str
    mode: str
    ts: str
    """When it was last added to."""
    turns: int
    title: str
    folder: str
    log: str
    has_goal: bool


def _folder_mark(cwd: Path) -> str:
    return digest(str(cwd))[:10]


def new_log(home: Path, cwd: Path, now: float) -> Path:
    stamp = re.sub(r"[-:]", "", iso(now)[:19])
    return home / "sessions" / f"{stamp}-{secrets.token_hex(3)}-{_folder_mark(cwd)}.jsonl"


def id_of(log: Path) -> str:
    return log.stem.split("-")[1]


def _logs(home: Path, cwd: Path | None) -> list[Path]:
    logs = (home / "sessions").glob(f"*-*-{_folder_mark(cwd) if cwd else '*'}.jsonl")
    return sorted(logs, key=lambda log: log.stat().st_mtime_ns, reverse=True)


def _summed_up(log: Path) -> SavedConversation:
    """The first release logged no mode, so its `ask` passes for a chat."""
    records = list(read_records(log))
    asked = [record for record in records if record.get("role") == "user"]
    said = [str(record["said"]) for record in asked if record.get("said")]
    has_goal = any(record.get("goal") for record in records)
    modes = [str(record["mode"]) for record in asked if "mode" in record] or ["agent" if has_goal else "chat"]
    folder = next((str(record["folder"]) for record in asked if "folder" in record), "")
    mode, title = "chat" if "chat" in modes else modes[0], one_line(said[0] if said else "", 200)
    return SavedConversation(id_of(log), mode, iso(log.stat().st_mtime), len(said), title, folder, str(log), has_goal)


def saved(home: Path, cwd: Path | None) -> Iterator[SavedConversation]:
    """Of this folder, or of all; the latest first."""
    return map(_summed_up, _logs(home, cwd))


def latest_log(home: Path, cwd: Path, mode: str) -> Path | None:
    """A question may follow anything, and an agent needs a goal. A chat takes the latest chat, else an agent's run."""
    run = None
    for each in saved(home, cwd):
        if {"chat": each.mode == "chat", "agent": each.has_goal}.get(mode, True):
            return Path(each.log)
        run = run or (Path(each.log) if each.has_goal else None)
    return run


def log_named(home: Path, cwd: Path, given: str) -> Path:
    """By its id, or the start of one."""
    wanted, listing = given.strip().lower(), "`self-agent conversations` lists them."
    here, anywhere = ([log for log in _logs(home, where) if id_of(log).startswith(wanted)] for where in (cwd, None))
    if len(here) == 1:
        return here[0]
    if here:
        raise UsageError(f"{len(here)} conversations have an id that starts with {one_line(given)}.", listing)
    if anywhere:
        folder = _summed_up(anywhere[0]).folder or "another folder"
        raise UsageError(f"The conversation {id_of(anywhere[0])} was held in {folder}.", "Resume it there.")
    raise UsageError(f"There is no conversation {one_line(given)}.", listing)


def show_conversations(home: Path, cwd: Path | None, limit: int, as_json: bool = False) -> None:
    logs = _logs(home, cwd)
    found = [_summed_up(log) for log in logs[:limit]]
    if as_json:
        show_json([vars(each) for each in found])
        return
    width = max(30, shutil.get_terminal_size().columns - 48)
    for each in found:
        when, turns = each.ts[:16].replace("T", " "), count(each.turns, "turn")
        where = f"  ({one_line(each.folder, 200)})" if each.folder and not cwd else ""
        show(f"{each.id}  {when} UTC  {each.mode:5}  {turns:>8}  {one_line(each.title, width)}{where}")
    if len(logs) > limit:
        say(f"There are {len(logs) - limit} older ones. `self-agent conversations --limit N` lists more.")
    if not logs:
        say("There are no conversations in this folder." if cwd else "There are no conversations.")
