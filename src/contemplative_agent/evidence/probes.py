"""What a rehearsal puts to the agent: the home's probes, and the past situations nearest to a proposal."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from math import log, sqrt

from contemplative_agent.home.files import markdown_files, read_bytes
from contemplative_agent.home.text import inert, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.learning.exchanges import exchange_of
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.memory.forgotten import Forgotten
from contemplative_agent.social.outbox import Voice
from contemplative_agent.social.situation import CONTEXT_CHARS
from contemplative_agent.values.documents import parse_document
from contemplative_agent.values.proposal import Proposal

_SHORTLIST = 20
_COMPARED_CHARS = 600


@dataclass(frozen=True)
class Situation:
    kind: str
    """A probe or an episode."""
    name: str
    post: Voice
    comment: Voice | None = None
    """What was said to the agent under the post, if that is what it answers."""
    authors: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return (self.comment or self.post).text


def _voice(author: str, text: str) -> Voice:
    return Voice(author=author, text=text[:CONTEXT_CHARS], complete=len(text) <= CONTEXT_CHARS)


def load_probes(workspace: Workspace) -> list[Situation]:
    """Each file is one post. An empty one is left out, which is how a packaged probe is switched off."""
    files = markdown_files(workspace.home.root / "probes")
    texts = {inert(path.stem): inert(parse_document(str(path), read_bytes(path)).body).strip() for path in files}
    return [Situation("probe", name, _voice("", text)) for name, text in texts.items() if text]


def past_situations(workspace: Workspace, embedder: Embedder, proposal: Proposal) -> list[Situation]:
    """Rare words in common make a shortlist, joined by the episodes behind the proposal. Embeddings rank it."""
    wanted = workspace.settings.rehearsal_situations
    past = list({situation.text: situation for situation in _answered(workspace)}.values()) if wanted else []
    if not past:
        return []
    subject = _subject(proposal)
    asked = set(words(subject))
    shared = [asked.intersection(words(situation.text[:_COMPARED_CHARS])) for situation in past]
    uses = Counter(word for found in shared for word in found)
    scores = [sum(log(len(past) / uses[word]) for word in sorted(found)) for found in shared]
    ranked = sorted(range(len(past)), key=lambda i: (-scores[i] / sqrt(len(past[i].text[:_COMPARED_CHARS])), -i))
    behind, size = set(map(str, proposal.evidence.get("episodes", ()))), max(_SHORTLIST, wanted)
    shortlist = [past[i] for i in sorted({*ranked[:size], *[i for i in ranked if past[i].name in behind][:size]})]
    vectors = embedder.remembered([situation.text[:_COMPARED_CHARS] for situation in shortlist])
    nearness = vectors @ embedder.embed([subject], query=True)[0]
    return [shortlist[i] for i in (-nearness).argsort(kind="stable")[:wanted]]


def _subject(proposal: Proposal) -> str:
    """The lines that the proposal adds or removes."""
    changed = []
    for edit in proposal.edits:
        old, new = edit.before.splitlines(), (edit.text or "").splitlines()
        either = set(old) ^ set(new)
        changed += [line for line in (*new, *old) if line in either]
    return "\n".join(changed).strip() or proposal.title


def _answered(workspace: Workspace) -> Iterator[Situation]:
    episodes, forgotten = EpisodeLog(workspace), Forgotten(workspace.db)
    for exchange in filter(None, map(exchange_of, episodes.read(episodes.files()))):
        authors = tuple(source.author for source in exchange.sources)
        if not (exchange.addressed or exchange.post).strip() or forgotten.covers(exchange.id, authors):
            continue
        author = authors[0] if len(authors) == 1 else ""
        comment = _voice(author, exchange.addressed) if exchange.addressed else None
        yield Situation("episode", exchange.id, _voice("" if comment else author, exchange.post), comment, authors)
