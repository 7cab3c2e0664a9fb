"""`fork`: a copy of a home that has its memory and values, and neither its key nor its unsent work."""

import io
import os
import re
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from dotenv.parser import parse_stream

from contemplative_agent.adapters.moltbook.access import THROWAWAY, is_throwaway, stored_credentials
from contemplative_agent.experiments.homes import FORKED, Lab
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import read_text, write_atomic
from contemplative_agent.home.journal import HEAD
from contemplative_agent.home.locks import exclusive
from contemplative_agent.home.paths import Home, packaged
from contemplative_agent.home.settings import secrets_in_reach, starter_config
from contemplative_agent.home.structured import parse_mapping
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.social.outbox import UNSENT, UNSETTLED, Outbox
from contemplative_agent.values.documents import value_files
from contemplative_agent.values.founding import template_named
from contemplative_agent.values.gate import Gate

# Only text is copied, since only text can be searched for a key. An archive might hold one.
_TEXT = re.compile(r"(?i)\.last_\w+|[^.].*\.(md|jsonl?|ya?ml|txt|csv|html|svg)")
_SETTINGS_OR_KEY = re.compile(r"(?i)credentials.*|config\b.*\.ya?ml")
_REMADE = re.compile(rf"(?i)agent\.db(-\w+)?|config\.yaml|\.env|\..*lock|{THROWAWAY}")
_SECRET_NAME = re.compile(r"(?i)key|secret|passw|credential|token(?!s)")
_ACCOUNT_STATE = "origin account_created_at last_session needs_owner suspended_until suspensions unverified vanished"
_HIDDEN = b"[redacted]"
_NOTICE = "An experiment changes the values of this home without approval, so it can never use a platform.\n"


@dataclass
class Fork:
    home: str
    template: str | None
    throwaway: bool
    closed_drafts: int = 0
    left_out: list[str] = field(default_factory=list)
    redacted: list[str] = field(default_factory=list)


def make_throwaway(workspace: Workspace) -> None:
    """Marked twice, so that neither a lost database nor a copy of the database alone undoes it."""
    write_atomic(workspace.home.root / THROWAWAY, _NOTICE.encode())
    workspace.db.put(THROWAWAY, True)


def fork(lab: Lab, source: Home, target: Home, template: str | None = None, *, throwaway: bool = False) -> Fork:
    """The copy appears whole or not at all. A `throwaway` one starts without the logs and the waiting proposals."""
    done = Fork(str(target.root), template and template_named(template), throwaway or is_throwaway(source))
    if target.root.is_relative_to(source.root):
        raise UsageError(f"{target.root} lies within {source.root}.", "Name a folder outside it.")
    if target.root.exists() and (not target.root.is_dir() or any(target.root.iterdir())):
        raise UsageError(f"{target.root} exists already.", "Name a new folder. Nothing was changed.")
    target.root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.root.parent, prefix=".forking-") as folder:
        copy = Home(Path(folder) / "home")
        copy.create()
        keys = _copy_settings(lab, source, copy)
        # While the gate is held, the value files agree with the history in the database.
        with exclusive(source, "gate", wait=30) if source.database.exists() else nullcontext():
            _copy_database(source, copy, keys, with_logs=not throwaway)  # first, since the logs only grow
            _copy_files(source, copy, keys, done, ("logs", "snapshots", "reports") if throwaway else ())
        with lab.open(copy, "learning" if throwaway else "session") as workspace:
            done.throwaway = done.throwaway or bool(workspace.db.get(THROWAWAY))
            if done.throwaway:
                make_throwaway(workspace)
            done.closed_drafts = _detach(workspace, source)
            gate = Gate(workspace)
            for proposal in gate.waiting() if template or throwaway else ():
                gate.withdraw(proposal.id, "fork", "It was made for the home that this one was forked from.")
            if done.template:
                _replace_values(workspace, gate, done.template)
        copy.root.replace(target.root)
    return done


def write_config(home: Home, stated: dict[str, object]) -> None:
    listed = "\n" + yaml.safe_dump(stated, allow_unicode=True, sort_keys=False) if stated else ""
    write_atomic(home.config, (starter_config() + listed).encode())


def stated_config(home: Home) -> dict[str, object]:
    return parse_mapping(read_text(home.config), home.config) if home.config.exists() else {}


def _copy_settings(lab: Lab, source: Home, copy: Home) -> set[str]:
    """Written anew, since an old key may stand in a comment. Returns every secret that the source can reach."""
    lab.settings(source)  # a mistake is reported under the name of the file that the person can mend
    stated, dotenv = stated_config(source), source.root / ".env"
    keys = {str(value).strip() for name, value in stated.items() if _SECRET_NAME.search(name) and value}
    keys |= {stored_credentials(source).get("api_key", ""), *secrets_in_reach(source, lab.environ, lab.cwd)}
    keys = {key for key in keys if len(key) >= 8 and not key.isdigit() and not key.startswith("/")}

    def harmless(name: str, value: object) -> bool:
        return not _SECRET_NAME.search(name) and not any(key in str(value) for key in keys)

    write_config(copy, {name: value for name, value in stated.items() if harmless(name, value)})
    bindings = parse_stream(io.StringIO(read_text(dotenv))) if dotenv.is_file() else ()
    kept = {b.key: b.value for b in bindings if b.key and b.value and b.key.upper() != "MOLTBOOK_HOME"}
    quoted = {name: re.sub(r"(['\\])", r"\\\1", value) for name, value in kept.items() if harmless(name, value)}
    if quoted:
        write_atomic(copy.root / ".env", "".join(f"{name}='{value}'\n" for name, value in quoted.items()).encode())
    return keys


def _without(keys: set[str], data: bytes) -> bytes:
    for key in sorted(keys, key=len, reverse=True):
        for codec in ("utf-8", "utf-16-le", "utf-16-be"):
            data = data.replace(key.encode(codec, "replace"), _HIDDEN.decode().encode(codec))
    return data


def _copy_database(source: Home, copy: Home, keys: set[str], *, with_logs: bool) -> None:
    if not source.database.is_file() or not source.database.stat().st_size:
        return
    copy.database.touch(mode=0o600)
    with closing(sqlite3.connect(source.database, timeout=60)) as old, closing(sqlite3.connect(copy.database)) as new:
        old.backup(new)  # one moment's state, even while a session writes
        new.create_function("hide", 1, lambda data: data and _without(keys, data))
        with new:  # a key that was once pasted into a value file is in that file's history
            new.execute("UPDATE change_files SET before = hide(before), after = hide(after)")
            if not with_logs:
                new.execute("DELETE FROM state WHERE name GLOB ? OR name = 'unlogged'", [f"{HEAD}*"])
        new.execute("VACUUM")


def _files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Links are followed, so that nothing in the copy leads back to the source. A hidden folder is not entered."""
    for path in sorted(folder.iterdir()):
        hidden = path.name.startswith(".") and path.name != ".staged"
        if path.is_dir() and not hidden and path.resolve() not in above | {folder.resolve()}:
            yield from _files(path, above | {folder.resolve()})
        else:
            yield path


def _copy_files(source: Home, copy: Home, keys: set[str], done: Fork, skipped: tuple[str, ...]) -> None:
    for path in list(_files(source.root)):
        name = path.relative_to(source.root)
        if name.parts[0] in skipped or _REMADE.fullmatch(path.name):
            continue
        if not (path.is_file() and _TEXT.fullmatch(path.name)) or _SETTINGS_OR_KEY.fullmatch(str(name)):
            done.left_out.append(str(name))
            continue
        stat, data, target = path.stat(), path.read_bytes(), copy.root / name
        if (clean := _without(keys, data)) != data:
            done.redacted.append(str(name))
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        target.touch(mode=0o600)
        target.write_bytes(clean)
        os.utime(target, ns=(stat.st_atime_ns, stat.st_mtime_ns))  # by which 2.x files count as imported
    for folder in ("constitution", "rules", "skills"):  # so that `init` does not refill one that was emptied
        if (source.root / folder).is_dir():
            (copy.root / folder).mkdir(mode=0o700, exist_ok=True)


def _detach(workspace: Workspace, source: Home) -> int:
    """The copy has no account. What the source has yet to send or confirm stays the source's to finish."""
    db, outbox = workspace.db, Outbox(workspace)
    with db.transaction():
        unfinished = outbox.in_state(*UNSENT, *UNSETTLED)
        for entry in unfinished:
            outbox.update(entry, state="expired", reason="forked", challenge=None)
        for name in _ACCOUNT_STATE.split():
            db.run("DELETE FROM state WHERE name = ?", name)
        db.put(FORKED, str(source.root))
    workspace.audit.record("forked", "fork", home=str(source.root))
    return len(unfinished)


def _replace_values(workspace: Workspace, gate: Gate, template: str) -> None:
    folder = packaged("templates", template)
    new = {str(path.relative_to(folder)): path.read_bytes() for path in value_files(Home(folder))}
    new[workspace.home.identity.name] = new.pop("identity.md")
    with gate.history.changing():
        old = gate.history.files()
        if changed := {path: new.get(path) for path in old | new if old.get(path) != new.get(path)}:
            gate.history.record(changed, "fork", template)
        workspace.db.put("template", template)
