"""What reading one part of a 2.x home yields."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.distilled import DistilledEpisodes
from contemplative_agent.memory.episodes import Episode


@dataclass
class Finding:
    taken: dict[str, int] = field(default_factory=dict)
    """How many of each thing the files read hold that the home now has, whether new or taken before."""
    left: list[str] = field(default_factory=list)
    """What could not be taken or needs a person, each with its cause and cure."""
    error: AgentError | None = None
    """Why the part could not be read at all."""


def text_of(value: object) -> str:
    """Empty unless it is a string. Lone surrogates, which JSON allows and SQLite does not, are replaced."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


LAST_DISTILL = "legacy:last_distill"


def is_distillable(episode: Episode) -> bool:
    """By 2.x, which left dialogue out."""
    return episode.type == "activity" and episode.text("action") in ("comment", "reply", "post")


def mark_distilled(workspace: Workspace, episode_ids: Iterable[str]) -> None:
    DistilledEpisodes(workspace.db).record_done_by_2x(episode_ids, workspace.clock.now())
