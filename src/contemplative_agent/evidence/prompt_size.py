"""How much of a prompt the values have taken up over time."""

from typing import Any

from contemplative_agent.evidence.diff import readable
from contemplative_agent.home.clock import iso
from contemplative_agent.home.structured import split_front_matter
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.budget import estimate_tokens
from contemplative_agent.values.history import History


def body_tokens(data: bytes | None) -> int:
    return estimate_tokens(split_front_matter(readable(data))[1])


def prompt_size_series(workspace: Workspace) -> list[dict[str, Any]]:
    """After each change, oldest first: the tokens of what every prompt holds, and of the whole library of skills."""
    sizes: dict[str, int] = {}
    series = []
    for change in reversed(History(workspace).changes()):
        sizes |= {path: body_tokens(data) for path, data in change.after.items()}
        skills = sum(size for path, size in sizes.items() if path.lower().startswith("skills/"))
        series.append(
            {"ts": iso(change.at), "change": change.id, "core": sum(sizes.values()) - skills, "skills": skills}
        )
    return series
