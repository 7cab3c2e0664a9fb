"""Where things are: in a home, and in the package."""

import os
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from contemplative_agent.home.files import any_case

_ROOM_TO_OPEN = 256 << 10


def packaged(*parts: str) -> Path:
    """A path under `config/`, which lies inside an installed package and beside `src/` in a checkout."""
    package = Path(__file__).resolve().parents[1]
    inside = package / "config"
    return (inside if inside.is_dir() else package.parents[1] / "config").joinpath(*parts)


def user_folder(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("HOME") or Path.home())


def expand(path: str, environ: Mapping[str, str]) -> Path:
    """With the user's folder in place of a leading `~` or `$HOME`."""
    return Path(re.sub(r"\A(~|\$HOME|\$\{HOME\})(?=/|\Z)", lambda _: str(user_folder(environ)), path))


@dataclass(frozen=True)
class Home:
    root: Path
    read_only: str | None = None
    """Why it cannot be written, if it was opened all the same. Then no lock is taken and no log is kept."""

    @property
    def identity(self) -> Path:
        return any_case(self.root / "identity.md")

    @property
    def config(self) -> Path:
        return any_case(self.root / "config.yaml")

    @property
    def credentials(self) -> Path:
        return self.root / "credentials.json"

    @property
    def database(self) -> Path:
        return self.root / "agent.db"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    def write_obstacle(self) -> str | None:
        """Tried for real, since a quota does not show in the free space."""
        if any(path.exists() and not os.access(path, os.W_OK) for path in (self.root, self.logs, self.database)):
            return "it is read-only"
        try:
            with tempfile.TemporaryFile(dir=self.root, prefix=".writing-") as file:
                file.write(bytes(_ROOM_TO_OPEN))
        except OSError as error:
            return error.strerror
        return None

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.root.chmod(0o700)
        self.logs.mkdir(mode=0o700, exist_ok=True)
