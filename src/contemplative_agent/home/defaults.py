"""Packaged prompts, views and probes in a home: a copy that the person has not edited follows upgrades."""

from pathlib import Path

from contemplative_agent.home.database import Database
from contemplative_agent.home.files import MAX_TEXT_BYTES, any_case, digest, markdown_files, read_bytes, write_atomic
from contemplative_agent.home.paths import Home


def install_defaults(home: Home, db: Database, package: Path) -> None:
    """Copy what is missing and renew what is unedited. The database remembers the hash of each copy."""
    known: dict[str, str] = db.get("defaults", {})
    installed = dict(known)
    for folder in ("prompts", "views", "probes"):
        for source in markdown_files(package / folder):
            name, default = f"{folder}/{source.name}", source.read_bytes()
            target = any_case(home.root / name)
            if target.exists() and target.stat().st_size > MAX_TEXT_BYTES:
                continue  # refused by whatever needs it
            current = read_bytes(target) if target.exists() else None
            if current is None or current == default or digest(current) == known.get(name):
                if current != default:
                    write_atomic(target, default)
                installed[name] = digest(default)
    if installed != known:
        db.put("defaults", installed)
