"""2.x's prompts, stray texts and `domain.json`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from contemplative_agent.home.database import State
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import markdown_files, read_text
from contemplative_agent.home.paths import packaged
from contemplative_agent.home.settings import Settings, read_domain
from contemplative_agent.home.structured import parse_mapping
from contemplative_agent.home.text import count
from contemplative_agent.home.workspace import INSTALLED_DEFAULTS, Workspace
from contemplative_agent.legacy.parts import PartResult
from contemplative_agent.llm.prompts import SET_ASIDE, misfit

_NUMBERED = re.compile(r"(.+)-(?:[2-9]|[1-9]\d)\.md", re.IGNORECASE)


@dataclass(frozen=True)
class Domain:
    """The settings of a `domain.json`, and where it was."""

    path: str
    settings: dict[str, object]


DOMAIN: State[Domain | None] = State("legacy:domain", Domain, None)


def import_prompts(workspace: Workspace) -> PartResult:
    """A file that began as a copy of ours is never set aside: a mistake in it is an error."""
    folder, installed = workspace.home.root / "prompts", INSTALLED_DEFAULTS.get(workspace.db)
    defaults = {path.name: path for path in markdown_files(packaged("prompts"))}
    result, aside, unused = PartResult(), [], []
    for path in markdown_files(folder):
        name = path.name.lower()
        if f"prompts/{name}" in installed:
            continue
        if name not in defaults:
            unused.append(path.name)
            continue
        try:
            problem = misfit(read_text(path), read_text(defaults[name]))
        except UsageError:
            problem = "cannot be read as text"
        if problem:
            aside.append(name)
            cure = "Mend it to use it, or delete it to get the default as a file."
            result.left.append(f"{path} {problem}, so it is set aside and the default is used. {cure}")
    if unused:
        result.left.append(
            f"{folder} has {count(len(unused), '2.x prompt')} that this version has no use for, set aside untouched: "
            f"{', '.join(unused)}. Carry your own edits over to the other files there."
        )
    SET_ASIDE.put(workspace.db, aside)
    return result


def find_strays(workspace: Workspace) -> PartResult:
    """2.8 wrote an approved replacement beside the file that it was to replace."""
    home, result = workspace.home, PartResult()
    for path in markdown_files(home.root):
        if (match := _NUMBERED.fullmatch(path.name)) and match[1].lower() == "identity":
            result.left.append(
                f"{path} is an identity that was approved in 2.8 and never took effect. Nothing reads it. "
                f"To use it, copy it over {home.identity.name}; `history` keeps the old text."
            )
    for path in markdown_files(home.root / "constitution"):
        if (match := _NUMBERED.fullmatch(path.name)) and (old := path.with_name(f"{match[1]}.md")).exists():
            result.left.append(
                f"{path} looks like an amendment of {old.name} that 2.8 saved beside it, so the model reads both. "
                f"To keep only the amendment, move it over {old.name}; `history` keeps the old text."
            )
    return result


def with_domain(workspace: Workspace, environ: Mapping[str, str], cwd: Path) -> Workspace:
    """The workspace with the settings of `domain.json`, except those that `config.yaml` states."""
    folders = [workspace.home.root]
    if named := environ.get("CONTEMPLATIVE_CONFIG_DIR"):
        folders.insert(0, cwd / Path(named).expanduser())
    if path := next((folder / "domain.json" for folder in folders if (folder / "domain.json").is_file()), None):
        remember_domain(workspace, path)
    if (domain := DOMAIN.get(workspace.db)) is None:
        return workspace
    config = workspace.home.config
    stated = parse_mapping(read_text(config), config) if config.exists() else {}
    values = {name: value for name, value in domain.settings.items() if stated.get(name) is None}
    return replace(workspace, settings=_settings_with(workspace, values, domain.path))


def remember_domain(workspace: Workspace, path: Path) -> None:
    """The home keeps the settings, since the file may lie in a checkout of 2.x that is about to go."""
    values = {name: value for name, value in read_domain(path).items() if value is not None}
    if (domain := Domain(str(path), dict(values))) != DOMAIN.get(workspace.db):
        _settings_with(workspace, values, path)
        DOMAIN.put(workspace.db, domain)


def _settings_with(workspace: Workspace, values: Mapping[str, object], source: object) -> Settings:
    try:
        return Settings.model_validate(workspace.settings.model_dump() | dict(values))
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(f"{source}: {problem['loc'][0]}: {problem['msg']}.", "Correct it.") from None
