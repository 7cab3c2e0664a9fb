"""Rewording a proposal in the person's editor."""

import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import read_text, write_atomic


def edit_file(path: Path, text: str, environ: Mapping[str, str]) -> str:
    """The file stays until the caller removes it, so a refused approval loses no work, and a second try resumes it."""
    if not path.exists():
        write_atomic(path, text.encode())
    editor = environ.get("VISUAL") or environ.get("EDITOR") or "vi"
    try:
        subprocess.run([*shlex.split(editor), str(path)], check=True)
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        raise UsageError(
            f"The editor {editor} failed, so nothing was approved.",
            f"Set EDITOR, or edit {path} and give it to --text.",
        ) from error
    return read_text(path)
