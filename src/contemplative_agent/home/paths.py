"""Where things are: in a home, and in the package."""

from dataclasses import dataclass
from pathlib import Path

from contemplative_agent.home.files import any_case


def packaged(*parts: str) -> Path:
    """A path under `config/`, which lies inside an installed package and beside `src/` in a checkout."""
    package = Path(__file__).resolve().parents[1]
    inside = package / "config"
    return (inside if inside.is_dir() else package.parents[1] / "config").joinpath(*parts)


@dataclass(frozen=True)
class Home:
    root: Path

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

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.root.chmod(0o700)
        self.logs.mkdir(mode=0o700, exist_ok=True)
