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

    def sides(self, wrap: Wrapper, limit: int) -> tuple[str, str]:
        """What the agent read, and what it wrote, with each text under the name of its speaker.

        The post above a reply may be the agent's own or a third party's, so it is ascribed to nobody.
        """
        post_label = "Background: the post under which you two met" if self.addressed else "THE OTHER AGENT wrote"
        theirs = [wrap(post_label, self.post, limit), wrap("THE OTHER AGENT wrote to you", self.addressed, limit)]
        ours = [wrap("YOU answered", self.written, limit), wrap("YOU thought in private", self.note, limit)]
        return "\n\n".join(filter(None, theirs)), "\n\n".join(filter(None, ours))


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
