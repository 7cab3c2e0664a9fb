"""What a pipeline returns, and the lineage that every proposal carries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from contemplative_agent.home.clock import day_of
from contemplative_agent.memory.patterns import Pattern, PatternStore
from contemplative_agent.values.proposal import Proposal


@dataclass(frozen=True)
class Outcome:
    proposals: tuple[Proposal, ...] = ()
    remarks: tuple[str, ...] = ()
    """For the person: above all, why nothing was proposed."""


def lineage(store: PatternStore, patterns: Sequence[Pattern]) -> dict[str, Any]:
    sources = store.sources([pattern.id for pattern in patterns])
    return {
        "patterns": [{"id": pattern.id, "text": pattern.text} for pattern in patterns],
        "episodes": sorted({source.episode for source in sources if source.episode}),
        "days": len({day_of(source.at) for source in sources}),
        "authors": sorted({source.author for source in sources if source.author}),
    }
