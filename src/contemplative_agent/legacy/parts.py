"""What the importers of a 2.x home share. Each reads one part of the home, such as its log or its patterns."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from contemplative_agent.home.database import State
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import inert
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import Episode

# When 2.x last distilled.
LAST_DISTILL: State[float] = State("legacy:last_distill", float, 0.0)


@dataclass
class PartResult:
    taken: dict[str, int] = field(default_factory=dict)
    """How many of each thing the files read hold that the home now has, whether new or taken before."""
    left: list[str] = field(default_factory=list)
    """What could not be taken or needs a person, each with its cause and cure."""
    error: AgentError | None = None
    """Why the part could not be read at all."""


def text_of(value: object) -> str:
    """Empty unless it is a string. Lone surrogates, which JSON allows and SQLite does not, are replaced."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def texts_of(value: object) -> list[str]:
    """The strings of a list that are not empty. Anything but a list has none."""
    return list(filter(None, map(text_of, value))) if isinstance(value, list) else []


def is_distillable(episode: Episode) -> bool:
    """By 2.x, which left dialogue out."""
    return episode.type == "activity" and episode.text("action") in ("comment", "reply", "post")


def mark_distilled(workspace: Workspace, episode_ids: Iterable[str]) -> None:
    from contemplative_agent.memory.distilled import DistilledEpisodes  # here, since every opening loads this module

    DistilledEpisodes(workspace.db).record_done_by_2x(episode_ids, workspace.clock.now())


def without_keys(text: str) -> str:
    """2.x stored what a model wrote unscreened. A text in which nothing is shaped like a key keeps its bytes."""
    redacted = Secrets().redact(text)
    return text if redacted == inert(text) else redacted
