"""`init`: give a home whatever it lacks, from a template."""

from contemplative_agent.home.binding import FROM_2X
from contemplative_agent.home.database import State
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import markdown_files, write_atomic
from contemplative_agent.home.paths import packaged
from contemplative_agent.home.settings import starter_config
from contemplative_agent.home.structured import suggest
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.values.folders import FOLDERS, survey, value_files
from contemplative_agent.values.history import History

DEFAULT_TEMPLATE = "contemplative"
TEMPLATE: State[str | None] = State("template", str, None)
"""The template that the home began with."""


def init_home(workspace: Workspace, template: str | None = None) -> list[str]:
    """Returns the paths created. A folder that exists is left as it is, even if the person emptied it."""
    home, db, history = workspace.home, workspace.db, History(workspace)
    name = template_named(template or TEMPLATE.get(db) or DEFAULT_TEMPLATE)
    source = packaged("templates", name)
    for file in survey(home):
        if file.state == "fault":  # a template must not take the place of a value that is only out of reach
            raise UsageError(f"{home.root / file.path} {file.reason}.", file.cure)
    with history.changing():
        is_new = not (value_files(home) or any(home.logs.glob("[0-9]*.jsonl")))
        if is_new and FROM_2X.get(db) is None:
            FROM_2X.put(db, False)  # so that its own episodes are never taken for those of 2.x
        paths = [] if home.identity.exists() else [source / "identity.md"]
        paths += [p for folder in FOLDERS if not (home.root / folder).exists() for p in markdown_files(source / folder)]
        files = {str(path.relative_to(source)): path.read_bytes() for path in paths}
        if files:
            history.record(files, "init", name)
            TEMPLATE.put(db, TEMPLATE.get(db) or name)
    for folder in FOLDERS:
        (home.root / folder).mkdir(mode=0o700, exist_ok=True)
    if home.config.exists():
        return list(files)
    write_atomic(home.config, starter_config(new_home=is_new).encode())
    return [*files, home.config.name]


def template_named(name: str) -> str:
    names = [path.name for path in packaged("templates").iterdir() if path.is_dir()]
    if name.lower() not in names:
        raise UsageError(f"There is no template {name}.", suggest(name.lower(), names))
    return name.lower()
