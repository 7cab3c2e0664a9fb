"""Which episodes are worth learning from, and how one is laid before the model."""

from dataclasses import dataclass

from contemplative_agent.llm.untrusted import Wrapper
from contemplative_agent.memory.episodes import Episode
from contemplative_agent.memory.patterns import Source

_PARTS = (
    ("original_post", "The post"),
    ("their_comment", "What the other agent said to you"),
    ("content", "What you wrote"),
    ("internal_note", "Your private note"),
)


@dataclass(frozen=True)
class Exchange:
    id: str
    parts: tuple[tuple[str, str], ...]
    """Labels, which are ours, and texts, which are not."""
    sources: tuple[Source, ...]

    @property
    def text(self) -> str:
        return "\n".join(text for _, text in self.parts)

    def render(self, wrap: Wrapper, limit: int) -> str:
        return "\n\n".join(wrap(label, text, limit) for label, text in self.parts)


def exchange_of(episode: Episode) -> Exchange | None:
    if episode.type != "activity" or episode.text("action") not in ("comment", "reply", "post"):
        return None
    if not episode.text("content").strip():
        return None
    seeds = episode.data.get("seed_authors")
    authors = [str(name) for name in seeds] if seeds and isinstance(seeds, list) else [episode.text("target_agent")]
    return Exchange(
        episode.id,
        tuple((label, episode.text(key)) for key, label in _PARTS if episode.text(key).strip()),
        tuple(Source(episode.id, author, episode.text("post_id"), episode.at) for author in authors),
    )
