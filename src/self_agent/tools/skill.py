"""The `skill` tool, by which the model loads a skill that it knows only by its description."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated

from pydantic import Field

from contemplative_agent.home.structured import suggest
from contemplative_agent.llm.budget import estimate_tokens
from self_agent.memory.skills import Skill, Skills
from self_agent.project import project_text
from self_agent.skill_files import is_folder_skill
from self_agent.tools.base import Arguments, Tool, ToolAction, ToolEnvironment, ToolError, disarmed, tool
from self_agent.tools.search import files_under

_MOST_FILES = 50


class SkillArguments(Arguments):
    """Load a skill's instructions."""

    name: str
    file: Annotated[str, Field(description="one of its other files")] = ""


def catalogue(skills: Sequence[Skill], tokens: int) -> str:
    """The skills that are folders. Those that find no room are named without their description."""
    lines = []
    for skill in (skill for skill in skills if is_folder_skill(skill.path) and not skill.always_active):
        tokens -= estimate_tokens(line := f"- {skill.name}: {skill.description}")
        lines.append(line if tokens >= 0 else f"- {skill.name}")
    return disarmed("\n".join(lines))


def skill_tool(place: ToolEnvironment, skills: Skills) -> Tool:
    return tool("skill", SkillArguments, partial(_load, place, skills))


def _load(place: ToolEnvironment, skills: Skills, given: SkillArguments) -> ToolAction:
    known = {skill.name.lower(): skill for skill in skills.all()}
    if (skill := known.get(given.name.strip().lower())) is None:
        raise ToolError(f"There is no skill {given.name}.", suggest(given.name, known))
    path = skills.folder.parent / skill.path

    def run() -> str:
        if not is_folder_skill(skill.path):
            return skill.body
        if given.file:
            return project_text(place, path.parent / given.file, path.parent)
        folder = path.parent.resolve()
        files = islice(files_under(place, folder, "*"), _MOST_FILES)
        others = [str((place.cwd / name).relative_to(folder)) for name in files if Path(name).name != path.name]
        return skill.body + (f"\n\nIts other files, in {path.parent}: {', '.join(others)}" if others else "")

    return ToolAction(skill.name, run, detail=given.file)
