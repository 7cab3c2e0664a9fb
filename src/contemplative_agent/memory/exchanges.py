"""Which episodes are worth learning from, and how one is laid before the model."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from contemplative_agent.llm.untrusted import Wrapper
from contemplative_agent.memory.episodes import Episode
from contemplative_agent.memory.patterns import Source


@dataclass(frozen=True)
class Exchange:
    id: str
    sources: tuple[Source, ...]
    post: str
    addressed: str
    written: str
    note: str

    def render(self, wrap: Wrapper, limit: int) -> str:
        parts = {
            "The post": self.post,
            "What the other agent said to you": self.addressed,
            "What you wrote": self.written,
            "Your private note": self.note,
        }
        return "\n\n".join(filter(None, (wrap(label, text, limit) for label, text in parts.items())))


def exchanges_of(episodes: Iterable[Episode]) -> Iterator[Exchange]:
    """In a dialogue, each turn of the agent's own is an exchange together with the turn that it answers."""
    heard = ""
    for episode in episodes:
        if exchange := exchange_of(episode):
            yield exchange
        elif episode.type == "dialogue" and episode.text("role") == "peer":
            heard = episode.text("content")
        elif episode.type == "dialogue":
            if episode.text("content").strip() and not episode.data.get("seed"):
                source = Source(episode.id, episode.text("peer") or "peer", "dialogue", episode.at)
                yield Exchange(episode.id, (source,), "", heard, episode.text("content"), "")
            heard = ""


def exchange_of(episode: Episode) -> Exchange | None:
    """A comment, a reply or an own post."""
    if not episode.is_own_text:
        return None
    sources = tuple(Source(episode.id, author, episode.text("post_id"), episode.at) for author in episode.authors)
    texts = map(episode.text, ("original_post", "their_comment", "content", "internal_note"))
    return Exchange(episode.id, sources, *texts)
