"""Which episodes 2.x has distilled. It kept no list, so the time of its last distill stands in for one."""

from collections.abc import Iterable

from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import Episode

LAST_DISTILL = "legacy:last_distill"


def is_distillable(episode: Episode) -> bool:
    """By 2.x, which left dialogue out."""
    return episode.type == "activity" and episode.text("action") in ("comment", "reply", "post")


def mark_distilled(workspace: Workspace, episode_ids: Iterable[str]) -> None:
    now = workspace.clock.now()
    insert = "INSERT OR IGNORE INTO distilled (episode, at, outcome) VALUES (?, ?, 'legacy')"
    workspace.db.connection.executemany(insert, ((name, now) for name in episode_ids))
