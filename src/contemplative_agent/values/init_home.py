"""`init`: give a home whatever it lacks, from a template."""

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import markdown_files, write_atomic
from contemplative_agent.home.paths import packaged
from contemplative_agent.home.settings import starter_config
from contemplative_agent.home.structured import suggest
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.values.documents import FOLDERS
from contemplative_agent.values.history import History

DEFAULT_TEMPLATE = "contemplative"


def template_named(name: str) -> str:
    names = [path.name for path in packaged("templates").iterdir() if path.is_dir()]
    if name.lower() not in names:
        raise UsageError(f"There is no template {name}.", suggest(name.lower(), names))
    return name.lower()


def found(workspace: Workspace, template: str | None = None) -> list[str]:
    """Returns the paths created. A folder that exists is left as it is, even if the person emptied it."""
    home, history = workspace.home, History(workspace)
    name = template_named(template or workspace.db.get("template", DEFAULT_TEMPLATE))
    source = packaged("templates", name)
    with history.changing():
        paths = [] if home.identity.exists() else [source / "identity.md"]
        paths += [p for folder in FOLDERS if not (home.root / folder).exists() for p in markdown_files(source / folder)]
        files = {str(path.relative_to(source)): path.read_bytes() for path in paths}
        if files:
            history.record(files, "init", name)
            workspace.db.put("template", workspace.db.get("template", name))
    for folder in FOLDERS:
        (home.root / folder).mkdir(mode=0o700, exist_ok=True)
    if home.config.exists():
        return list(files)
    write_atomic(home.config, starter_config().encode())
    return [*files, home.config.name]
