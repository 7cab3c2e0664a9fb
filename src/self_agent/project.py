"""What a project tells the assistant in its AGENTS.md files. They are text for the model, and never settings."""

from collections.abc import Callable
from pathlib import Path

from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.files import any_case, read_text
from contemplative_agent.home.text import inert, uncommented
from contemplative_agent.llm.budget import estimate_tokens
from self_agent.tools.base import ToolEnvironment, ToolError
from self_agent.tools.hidden import holds_secrets, up_to_the_repository
from self_agent.window import cut_to

MOST_TOKENS = 12_000


def project_text(place: ToolEnvironment, path: Path, within: Path) -> str:
    """A file that is read without a question. A cloned repository may hold a link to anything."""
    real, names = place.locate(str(path)), place.names(path)
    if not real.is_relative_to(within.resolve()) or ".git" in real.relative_to(within.resolve()).parts:
        raise ToolError(f"{path} leads outside {within}.", "Put a copy there.")
    if holds_secrets(names) or place.unreadable(names):
        raise ToolError(f"{path} is a secrets file, or a deny rule covers it.")
    if not real.is_file():
        raise ToolError(f"{path} is not a file.")
    return place.for_the_model(inert(read_text(real)))


def instructions(place: ToolEnvironment, window: int, notice: Callable[[str], None]) -> str:
    """From the repository's root down to the working folder. If room is short, the nearest file gets it first."""
    folders, room = up_to_the_repository(place.cwd), min(MOST_TOKENS, window // 4)
    found: dict[str, str] = {}
    for depth, folder in enumerate(reversed(folders)):
        if not (path := any_case(folder / "AGENTS.md")).exists():
            continue
        name = "../" * depth + path.name
        try:
            text = uncommented(project_text(place, path, folders[0])).strip()
        except AgentError as error:
            notice(f"{name} is left out. {error}")
            continue
        if estimate_tokens(text) > room:
            notice(f"{name} is too long for this model, so its middle is left out. Shorten it, or raise model_limit.")
            text = cut_to(text, room)
        if text:
            found[name] = text
            room = max(0, room - estimate_tokens(text))
    if found:
        notice(f"Following {', '.join(reversed(found))}.")
    return "\n\n".join(f"From {name}:\n{text}" for name, text in reversed(found.items()))
