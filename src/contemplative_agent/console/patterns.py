"""Searching the patterns, and the whole episodes behind a pattern, a clause or a proposal."""

from typing import Any

from flask import abort, request

from contemplative_agent.console.site import page, paged, with_embedder, workspace
from contemplative_agent.evidence.lineage import Lineage, lineage, whole_exchanges
from contemplative_agent.home.clock import parse_time
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.text import one_line
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.memory.patterns import Pattern, PatternStore
from contemplative_agent.memory.search import search, with_hits
from contemplative_agent.memory.vectors import VectorIndex, live_matrix

_SHOWN = 20
_MOST_QUERY_CHARS = 500
_MOST_TO_EMBED = 64  # while a person waits


def patterns() -> str:
    store, query = PatternStore(workspace().db), request.args.get("q", "").strip()
    if len(query) > _MOST_QUERY_CHARS:
        raise AgentError(f"The search is longer than the limit of {_MOST_QUERY_CHARS} characters.", "Shorten it.")
    if query:
        found = with_embedder(lambda embedder: _search(query, store, embedder))
        total, (shown, pager) = len(found), paged(found, _SHOWN)
    else:
        numbers, pager = paged(reversed(store.live_numbers()), _SHOWN)
        total, shown = store.live_count(), store.numbered(numbers)
    rows = [(pattern, with_hits(one_line(pattern.text, 2000), query)) for pattern in shown]
    first = pager["newer"] * _SHOWN + 1
    return page("patterns", query=query, rows=rows, first=first, total=total, pager=pager, live=store.live_count())


def _search(query: str, store: PatternStore, embedder: Embedder | None) -> list[Pattern]:
    live = None
    if embedder:
        if len(VectorIndex(store.db, embedder, workspace().say).missing()) > _MOST_TO_EMBED:
            cure = "Run `contemplative-agent patterns search TEXT` once, which embeds them."
            raise AgentError("Many patterns have no vector from this embedding model yet.", cure)
        live = live_matrix(store.db, embedder, workspace().say)
    return [match.pattern for match in search(query, store, live, embedder, store.live_count(), related=True)]


def pattern(pattern_id: str) -> str:
    store = PatternStore(workspace().db)
    if not store.has(pattern_id):
        abort(404)
    [found], forgotten = store.named([pattern_id]), pattern_id in store.quarantined()
    return page("pattern", pattern=found, forgotten=forgotten, lineage=lineage(workspace(), [pattern_id]))


def episodes_of(origin: Lineage) -> dict[str, Any]:
    """The part of a lineage's episodes that `?page=` asks for, each with its whole exchange if the log has it."""
    episodes, pager = paged(origin["episodes"], _SHOWN)
    whole = whole_exchanges(workspace(), {episode["id"]: parse_time(episode["ts"]) or 0 for episode in episodes})
    return {"rows": [(episode, whole.get(episode["id"])) for episode in episodes], "pager": pager}
