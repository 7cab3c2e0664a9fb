"""Where a text came from: its approval, patterns, episodes, days and authors."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, TypedDict

from contemplative_agent.home.clock import DAY, day_of, iso
from contemplative_agent.home.errors import UsageError
from contemplative_agent.home.files import digest
from contemplative_agent.home.text import count, inert, one_line, phrases, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import Episode, EpisodeLog
from contemplative_agent.memory.exchanges import Exchange, exchanges_of
from contemplative_agent.memory.patterns import PatternStore, Source
from contemplative_agent.values.evidence import CitedPattern
from contemplative_agent.values.folders import stem_of
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.history import History
from contemplative_agent.values.origins import ClauseOrigin, clause_origins, patterns_under, steps_behind
from contemplative_agent.values.proposal import Proposal

_LIFTED_WORDS, _LIFTED_CHARS = 6, 30  # a shorter run turns up by chance


class SourceEpisode(TypedDict):
    id: str
    ts: str
    author: str
    thread: str
    text: str


class AuthorShare(TypedDict):
    name: str
    share: float


class Lineage(TypedDict):
    episodes: list[SourceEpisode]
    episode_count: int
    days: int
    authors: list[AuthorShare]
    warnings: list[str]


def why(workspace: Workspace, subject: str, cwd: Path, clause: int | None = None) -> dict[str, Any]:
    subject, store = subject.strip(), PatternStore(workspace.db)
    if path := _value_path(workspace, subject, cwd):
        return why_file(workspace, path) if clause is None else why_clause(workspace, path, clause)
    if clause is not None:
        raise UsageError(f"{one_line(subject)} is no value file, so it has no clauses.", "Leave out --clause.")
    if store.has(subject.lower()):
        named = [subject.lower()]
        return {"kind": "pattern", "patterns": described(store, named), "lineage": lineage(workspace, named)}
    if episode := EpisodeLog(workspace).find(subject):
        return why_episode(workspace, episode)
    raise UsageError(
        f"{one_line(subject)} is no value file, episode or pattern of this home.",
        "Name a file as `history` lists it, or give an id.",
    )


def _value_path(workspace: Workspace, subject: str, cwd: Path) -> str | None:
    """Also a retired file. It may be named by its path from here or from the home, or by its name alone."""
    known = History(workspace).paths()
    root, given = workspace.home.root, (cwd / subject.replace("\0", "")).resolve()
    found = [path for path in known if path.lower() == subject.lower() or (root / path).resolve() == given]
    found = found or [path for path in known if subject.lower() in (Path(path).name.lower(), stem_of(path).lower())]
    if len(found) > 1:
        raise UsageError(f"{subject} could be {' or '.join(found)}.", "Give the whole path.")
    return found[0] if found else None


def why_file(workspace: Workspace, path: str) -> dict[str, Any]:
    gate = Gate(workspace)
    steps = steps_behind(gate, path)
    cited = list(dict.fromkeys(name for names in patterns_under(gate, path, steps) for name in names))
    return {
        "kind": "value",
        "path": path,
        "retired": gate.history.current(path) is None,
        "changes": [
            {
                "id": step.change.id,
                "ts": iso(step.change.at),
                "source": step.change.source,
                "cause": step.change.cause,
                "proposal": _summary(step.proposal) if step.proposal else None,
            }
            for step in steps
        ],
        "clauses": [_clause(*numbered) for numbered in enumerate(clause_origins(gate, path, steps), 1)],
        "patterns": described(PatternStore(workspace.db), cited),
        "lineage": lineage(workspace, cited, until=max((s.change.at for s in steps if s.proposal), default=0)),
    }


def why_clause(workspace: Workspace, path: str, number: int) -> dict[str, Any]:
    """As `why_file`, narrowed to one clause, counted from 1, and the change that brought it in."""
    gate = Gate(workspace)
    origins = clause_origins(gate, path, steps_behind(gate, path))
    if not 1 <= number <= len(origins):
        raise UsageError(f"{path} has {count(len(origins), 'clause')}.", f"`why {path}` numbers them.")
    origin = origins[number - 1]
    return {
        "kind": "clause",
        "path": path,
        **_clause(number, origin),
        "patterns": described(PatternStore(workspace.db), origin.patterns),
        "lineage": lineage(workspace, origin.patterns, until=origin.step.change.at),
    }


def _clause(number: int, origin: ClauseOrigin) -> dict[str, Any]:
    change, proposal = origin.step.change, origin.step.proposal
    how = "Approved" if proposal else {"init": "Founding text", "found": "Already there"}.get(change.source, "Changed")
    if origin.by_owner:
        is_own = change.source == "hand-edit" or (proposal and not origin.patterns)
        how = "Your own words" if is_own else f"{how}, and reworded by you"
    place = {"number": number, "text": origin.clause.line, "under": list(origin.clause.context)}
    return {**place, "origin": how, "change": change.id, "ts": iso(change.at)}


def _summary(proposal: Proposal) -> dict[str, object]:
    summary = {"id": proposal.id, "title": proposal.title, "command": proposal.command}
    evidence = {key: proposal.evidence.get(key) for key in ("model", "snapshot", "skills", "why", "owner_marks")}
    return {**summary, "edited": bool(proposal.unedited), **evidence}


def why_episode(workspace: Workspace, episode: Episode) -> dict[str, Any]:
    history, used = History(workspace), episode.data.get("values")
    learned = PatternStore(workspace.db).learned_from(episode.id)
    return {
        "kind": "episode",
        "id": episode.id,
        "ts": episode.ts,
        "action": episode.text("action") or episode.type,
        "author": episode.text("target_agent") or episode.text("peer"),
        "text": episode.text("content"),
        "values": [_version(history, *pair, episode.at) for pair in (used.items() if isinstance(used, dict) else ())],
        "patterns": described(PatternStore(workspace.db), learned),
    }


def _version(history: History, path: str, hashed: object, at: float) -> dict[str, Any]:
    """The change that brought in the text which was in the prompt, and whether the file still holds it."""
    changes = history.of_file(path)
    matching = [change for change in changes if digest(change.after[path] or b"") == hashed]
    change = next((change for change in matching if change.at <= at), matching[-1] if matching else None)
    current = changes[0] in matching if changes else None
    return {"path": path, "hash": hashed, "change": change.id if change else None, "current": current}


def described(store: PatternStore, names: Iterable[str]) -> list[CitedPattern]:
    gone = store.quarantined()
    return [
        {"id": p.id, "text": p.text, "state": "quarantined" if p.id in gone else "closed" if p.valid_until else "live"}
        for p in store.named([name for name in names if store.has(name)])
    ]


def lineage(
    workspace: Workspace, patterns: Sequence[str], text: str = "", before: str = "", until: float = float("inf")
) -> Lineage:
    """Of `text`, only the wording that `before` lacks can count as lifted. Episodes after `until` had no part in it."""
    store = PatternStore(workspace.db)
    sources, every = ([s for s in store.sources(patterns, forgotten=f) if int(s.at) <= until] for f in (False, True))
    episodes = {source.episode: source for source in reversed(sources) if source.episode}
    exchanges = whole_exchanges(workspace, {name: source.at for name, source in episodes.items()})
    authors, threads = (_episodes_by(field, sources) for field in ("author", "thread"))
    warnings = _dominance(authors, threads, len(episodes)) + _lifted(exchanges.values(), text, before)
    if forgotten := len(store.quarantined() & set(patterns)):
        warnings.append(f"Quarantined by `forget`: {forgotten} of its {len(patterns)} patterns.")
    if gone := [source for source in every if source.episode and source.episode not in episodes]:
        number = count(len({source.episode for source in gone}), "more episode")
        if names := [one_line(name, 30) for name, _ in _episodes_by("author", gone)[:3]]:
            number += f", with {', '.join(names)}"
        warnings.append(f"Forgotten, and not counted here: {number}.")
    if (hidden := len(text) - len(inert(text)) - len(before) + len(inert(before))) > 0:
        warnings.append(f"It adds {count(hidden, 'invisible character')}, which only the review page shows.")
    return {
        "episodes": [
            {
                "id": name,
                "ts": iso(source.at),
                "author": source.author,
                "thread": source.thread,
                "text": one_line(_heard(exchanges[name]), 400) if name in exchanges else "",
            }
            for name, source in episodes.items()
        ],
        "episode_count": len(episodes),
        "days": len({day_of(source.at) for source in episodes.values() or sources}),  # 2.x dated some without one
        "authors": [{"name": name, "share": round(number / len(episodes), 3)} for name, number in authors],
        "warnings": warnings,
    }


def _heard(exchange: Exchange) -> str:
    return f"{exchange.addressed}\n{exchange.post}"


def whole_exchanges(workspace: Workspace, episodes: Mapping[str, float]) -> dict[str, Exchange]:
    """Of episodes given with their times. The day before is read too, for a dialogue that ran over midnight."""
    log = EpisodeLog(workspace)
    days = {day_of(at - back) for at in episodes.values() for back in (0, DAY / 24)}
    found = exchanges_of(log.read([path for path in log.files() if path.stem in days]))
    return {exchange.id: exchange for exchange in found if exchange.id in episodes}


def _episodes_by(field: str, sources: Iterable[Source]) -> list[tuple[str, int]]:
    """How many episodes each author or thread had a part in, the most first."""
    episodes, spelling = defaultdict(set), {}
    for source in sources:
        if source.episode and (name := getattr(source, field)):
            episodes[name.casefold()].add(source.episode)
            spelling[name.casefold()] = name
    return sorted(((spelling[key], len(found)) for key, found in episodes.items()), key=lambda pair: -pair[1])


def _dominance(authors: list[tuple[str, int]], threads: list[tuple[str, int]], total: int) -> list[str]:
    if total == 1:
        return ["It rests on one episode" + (f", with {one_line(authors[0][0])}." if authors else ".")]
    return [
        f"One {noun}, {one_line(name)}, supplies most of it: {number} of {total} episodes."
        for noun, counts in (("author", authors), ("thread", threads))
        for name, number in counts[:1]
        if 2 * number > total
    ]


def _lifted(exchanges: Iterable[Exchange], text: str, before: str) -> list[str]:
    """The longest run of words that the text shares with what somebody else wrote."""
    tokens, fresh = words(text), phrases(text, _LIFTED_WORDS) - phrases(before, _LIFTED_WORDS)
    runs: list[tuple[str, Exchange]] = []
    for exchange in exchanges if fresh else ():
        if shared := fresh & phrases(_heard(exchange), _LIFTED_WORDS):
            starts = [i for i in range(len(tokens)) if tuple(tokens[i : i + _LIFTED_WORDS]) in shared]
            cuts = [0, *(n for n, (a, b) in enumerate(pairwise(starts), 1) if b > a + 1), len(starts)]
            runs += [(" ".join(tokens[starts[a] : starts[b - 1] + _LIFTED_WORDS]), exchange) for a, b in pairwise(cuts)]
    if not runs or len((longest := max(runs, key=lambda run: len(run[0])))[0]) < _LIFTED_CHARS:
        return []
    run, exchange = longest
    authors = one_line(", ".join(source.author or "someone" for source in exchange.sources))
    return [f'Its wording was lifted from a post by {authors} ({exchange.id}): "{one_line(run, 160)}"']
