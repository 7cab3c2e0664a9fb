"""A project's skills in the Agent Skills layout, NAME/SKILL.md, and the fields that a skill may have."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import any_case, read_bytes
from contemplative_agent.home.structured import suggest
from contemplative_agent.home.text import one_line
from contemplative_agent.values.documents import Document, parse_document
from self_agent.tools.guard import entries
from self_agent.tools.hidden import holds_secrets, up_to_the_repository

MAX_SKILL_FOLDERS = 200
_OURS = ("name", "description", "triggers", "always_active")
_OF_THE_LAYOUT = ("always-active", "license", "compatibility", "metadata", "allowed-tools")


def is_folder_skill(path: str) -> bool:
    return Path(path).name.lower() == "skill.md"


def project_skill_folders(cwd: Path) -> list[Path]:
    """The nearest first. One that is a link out of the repository is not the project's."""
    chain = up_to_the_repository(cwd)
    folders = (folder / name / "skills" for folder in reversed(chain) for name in (".agents", ".claude"))
    return [folder for folder in folders if folder.is_dir() and folder.resolve().is_relative_to(chain[0])]


def folder_skills(parents: Sequence[Path], problems: list[str]) -> Iterator[Document]:
    """Each with its whole path. A link that leads elsewhere is not followed."""
    for parent in parents:
        folders = [parent / name for name in sorted(entries(parent)) if name[0] != "." and (parent / name).is_dir()]
        if len(folders) > MAX_SKILL_FOLDERS:
            problems.append(f"Only the first {MAX_SKILL_FOLDERS} skills of {parent} are read.")
        for folder in folders[:MAX_SKILL_FOLDERS]:
            path = any_case(folder / "SKILL.md")
            try:
                if not path.is_file():
                    raise UsageError(f"{folder} holds no SKILL.md.", "Add one, or move the folder.")
                real = path.resolve()
                if not real.is_relative_to(parent.resolve()) or holds_secrets([real.name]):
                    raise UsageError(f"{path} is a link to something else.", "Put a copy there.")
                document = parse_document(f"skills/{folder.name}/SKILL.md", read_bytes(path))
            except UsageError as error:
                problems.append(f"A skill is left out. {error}")
                continue
            yield replace(document, path=str(path), problem=document.problem.replace(document.path, str(path)))


def unknown_fields(path: str, fields: Iterable[str]) -> list[str]:
    """Other programs add fields of their own to a SKILL.md, so there only a near miss is named."""
    unknown = [field for field in fields if field not in (*_OURS, *_OF_THE_LAYOUT)]
    return [
        f"{path}: the field {one_line(field)} is ignored. {suggest(field, _OURS)}"
        for field in unknown
        if not is_folder_skill(path) or get_close_matches(field, _OURS, cutoff=0.75)
    ]
