"""Which project a folder is. Projects are told apart by path, and each has a short name for its zone."""

import os
from pathlib import Path

from contemplative_agent.home.database import Database
from contemplative_agent.home.files import digest
from contemplative_agent.home.text import count, one_line
from contemplative_agent.home.workspace import Say
from self_agent.memory.store import held_in


def project_name(db: Database, folder: Path, say: Say) -> str:
    """The folder's own name, or as much of its path as no other project has.

    Memories from before paths were kept have only a name. They go to the first folder of that name that is opened.
    """
    path = os.fsencode(folder).decode(errors="backslashreplace")
    with db.transaction():
        if known := db.value("SELECT name FROM projects WHERE folder = ?", path):
            return str(known)
        parts = Path(path).parts[1:] or ("root",)
        names = [one_line("/".join(parts[-size:]), 200) or "root" for size in range(1, len(parts) + 1)]
        names.append(f"{names[0]}-{digest(path)[:8]}")
        taken = dict(map(tuple, db.rows("SELECT name, folder FROM projects")))
        name = next(name for name in names if name not in taken)
        db.run("INSERT INTO projects VALUES (?, ?)", name, path)
        zone = f"project:{names[0]}"
        held = held_in(db, zone)
    memories = count(held, "memory", "memories")
    if held and name == names[0]:
        say(f"{zone} ({memories}) was stored by name, and now belongs to {one_line(path, 200)} alone.")
    elif held:
        say(
            f"This is project:{name}. {zone} ({memories}) belongs to {one_line(taken[names[0]], 200)}. "
            f"If it is this project's, `self-agent memory move {zone} project` brings it here."
        )
    return name
