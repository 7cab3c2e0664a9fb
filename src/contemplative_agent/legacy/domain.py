"""2.x's `domain.json` as settings, under those that `config.yaml` states."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import read_text
from contemplative_agent.home.settings import Settings, read_domain
from contemplative_agent.home.structured import parse_mapping
from contemplative_agent.home.workspace import Workspace

DOMAIN = "legacy:domain"


def _settings_with(workspace: Workspace, values: Mapping[str, object], source: object) -> Settings:
    try:
        return Settings.model_validate(workspace.settings.model_dump() | dict(values))
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(f"{source}: {problem['loc'][0]}: {problem['msg']}.", "Correct it.") from None


def remember_domain(workspace: Workspace, path: Path) -> None:
    """The home keeps the settings, since the file may lie in a checkout of 2.x that is about to go."""
    values = {name: value for name, value in read_domain(path).items() if value is not None}
    if (domain := {"path": str(path), "settings": values}) != workspace.db.get(DOMAIN):
        _settings_with(workspace, values, path)
        workspace.db.put(DOMAIN, domain)


def with_domain(workspace: Workspace, environ: Mapping[str, str], cwd: Path) -> Workspace:
    named = environ.get("CONTEMPLATIVE_CONFIG_DIR")
    folders = [*([cwd / Path(named).expanduser()] if named else []), workspace.home.root]
    if path := next((folder / "domain.json" for folder in folders if (folder / "domain.json").is_file()), None):
        remember_domain(workspace, path)
    if (domain := workspace.db.get(DOMAIN)) is None:
        return workspace
    config = workspace.home.config
    stated = parse_mapping(read_text(config), config) if config.exists() else {}
    values = {name: value for name, value in domain["settings"].items() if stated.get(name) is None}
    return replace(workspace, settings=_settings_with(workspace, values, domain["path"]))
