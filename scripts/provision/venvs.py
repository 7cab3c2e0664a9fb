"""Virtual environments that are filled once, and again only when their inputs change."""

import hashlib
import sys
from collections.abc import Sequence
from pathlib import Path

from .process import Command, say, step

STAMP = ".provisioned"


def ensure_venv(folder: Path, inputs: Sequence[Path], installs: Sequence[Command]) -> Path:
    """Run `pip install` with each of `installs` unless `inputs` are unchanged. Returns the bin folder."""
    python = folder / "bin" / "python"
    stamp = folder / STAMP
    digest = hashlib.sha256(b"\0".join(path.read_bytes() for path in inputs)).hexdigest()
    wanted = f"{folder}\n{digest}"
    found = stamp.read_text() if stamp.exists() else ""
    if found == wanted and python.exists():
        return python.parent

    say(f"Installing Python packages into {folder}")
    # A moved environment, or one whose Python is gone, cannot be repaired. Any other is kept,
    # since the person may have made it or added to it.
    moved = bool(found) and not found.startswith(f"{folder}\n")
    orphaned = python.is_symlink() and not python.exists()
    stamp.unlink(missing_ok=True)
    no_venv = (
        f"Could not make a virtual environment in {folder}. Check that you may write there; "
        "on Debian and Ubuntu, install python3-venv."
    )
    if moved or orphaned or not python.exists():
        clear = ["--clear"] if moved or orphaned else []
        step([sys.executable, "-m", "venv", *clear, folder], no_venv)
    elif not (folder / "bin" / "pip").exists():
        step([python, "-m", "ensurepip", "--default-pip"], no_venv)
    for arguments in installs:
        step(
            [python, "-m", "pip", "install", "--disable-pip-version-check", *arguments],
            f"pip failed, as shown above. Check the network and run this again, or delete {folder} first.",
        )
    stamp.write_text(wanted)
    return python.parent
