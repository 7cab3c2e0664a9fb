"""The novelty gate for own posts."""

import math

from contemplative_agent.home.clock import DAY
from contemplative_agent.home.text import words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import ModelUnavailable
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.social.outbox import Outbox

CEILING = 0.85  # on the embedder's reference scale; no age and no silence gets a post past it
_BAR = 0.35
_FADING_DAYS = 14
_SILENCE_BONUS = 0.2
_WORD_OVERLAP = 0.45  # stands in for the ceiling while the embedder is down


def _overlap(text: str, other: str) -> float:
    ours, theirs = set(words(text)), set(words(other))
    return len(ours & theirs) / max(1, len(ours | theirs))


def is_novel(text: str, workspace: Workspace, embedder: Embedder) -> bool:
    """Likeness to an earlier post fades with its age, and a quiet week lowers the bar."""
    earlier = Outbox(workspace).recent_texts(50, ("post",))
    texts = [entry.action.text for entry in earlier]
    ages = [max(0.0, workspace.clock.now() - entry.created_at) / DAY for entry in earlier]
    try:
        cosines = embedder.remembered(texts) @ embedder.remembered([text])[0] if texts else []
        likeness = [embedder.on_reference_scale(float(cosine)) for cosine in cosines]
    except ModelUnavailable:
        nearest = max(_overlap(text, other) for other in texts)
        measure, novel = "words", nearest < _WORD_OVERLAP
    else:
        nearest = max(likeness, default=0)
        faded = max((s * math.exp(-age / _FADING_DAYS) for s, age in zip(likeness, ages, strict=True)), default=0)
        bonus = _SILENCE_BONUS * max(0.0, 3 - sum(age < 7 for age in ages) / 7)
        measure, novel = "vectors", nearest < CEILING and 1 - faded + bonus >= _BAR
    outcome = "admitted" if novel else "not_novel"
    workspace.calls.record("decision", "novelty", outcome, measure=measure, nearest=round(nearest, 3))
    return novel
