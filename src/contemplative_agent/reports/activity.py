"""Readings of activity, of the pattern store and of skill use. They feed no gate."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import combinations
from typing import Any

import numpy as np

from contemplative_agent.evidence.diff import readable
from contemplative_agent.home.clock import DAY, day_of, iso
from contemplative_agent.home.files import markdown_files
from contemplative_agent.home.structured import split_front_matter
from contemplative_agent.home.text import uncommented
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.learning.insight import CLUSTER, MIN_SUPPORT
from contemplative_agent.llm.budget import estimate_tokens
from contemplative_agent.llm.embedder import Embedder, Vectors
from contemplative_agent.memory.clustering import cluster
from contemplative_agent.memory.episodes import Episode, EpisodeLog
from contemplative_agent.memory.patterns import PatternStore
from contemplative_agent.memory.vectors import Matrix, live_matrix
from contemplative_agent.memory.views import load_view, query_view, view_scores
from contemplative_agent.reports.calls import Calls, read_calls
from contemplative_agent.reports.dates import Period
from contemplative_agent.values.documents import take_inventory
from contemplative_agent.values.history import History
from contemplative_agent.values.usage import skill_choices

_CLUSTERED = 10_000  # the newest; more would take minutes


def acts(episodes: Iterable[Episode]) -> dict[str, int]:
    counts = dict.fromkeys(("session", "comment", "reply", "post", "upvote", "follow", "unfollow"), 0)
    for episode in episodes:
        if episode.type == "session" and episode.text("event") == "start":
            counts["session"] += 1
        elif episode.type == "activity" and episode.text("action") in counts:
            counts[episode.text("action")] += 1
    return counts


def episodes_of(workspace: Workspace, period: Period) -> Iterator[Episode]:
    log = EpisodeLog(workspace)
    return log.read([path for path in log.files(period.first) if path.stem <= period.last])


def calls_of(workspace: Workspace, period: Period) -> Calls:
    return read_calls(workspace.home.logs / f"calls-{day}.jsonl" for day in period.dates)


def unlogged_days(workspace: Workspace, period: Period) -> set[str]:
    """The dates whose cost and faults are not known: their call log was pruned, or 2.x kept none."""
    lived = [path.stem for path in EpisodeLog(workspace).files()]
    logged = {path.stem.removeprefix("calls-") for path in workspace.home.logs.glob("calls-*.jsonl")}
    kept_from = min([day_of(max(0, workspace.clock.now() - workspace.settings.call_log_days * DAY)), *logged])
    doubtful = {*lived, *(day for day in period.dates if lived and lived[0] <= day < kept_from)} & {*period.dates}
    return doubtful - logged


def daily_series(workspace: Workspace, days: int) -> list[dict[str, Any]]:
    """One row for each UTC date up to today, quiet ones included. A cost that is not known is None."""
    period, series = Period.ending(workspace.clock.now(), days), []
    unlogged = unlogged_days(workspace, period)
    for day in (Period(period.start + n * DAY, 1) for n in range(days)):
        done, cost = acts(episodes_of(workspace, day)), calls_of(workspace, day).total()
        counts = {"comments": done["comment"], "replies": done["reply"], "posts": done["post"]}
        known = dict.fromkeys(cost) if day.first in unlogged else cost
        series.append({"day": day.first, **counts, "upvotes": done["upvote"], **known})
    return series


def comments_today(workspace: Workspace) -> int:
    """Comments and replies published since the machine's midnight."""
    now = workspace.clock.now()
    midnight = datetime.fromtimestamp(now).replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
    done = acts(episode for episode in episodes_of(workspace, Period.ending(now, 2)) if episode.at >= midnight)
    return done["comment"] + done["reply"]


def work(workspace: Workspace, period: Period) -> dict[str, Any]:
    """What was done, skipped and failed, and what the model spent on it."""
    return {
        "days": period.days,
        "since": period.first,
        "until": period.last,
        "activity": acts(episodes_of(workspace, period)),
        "unlogged_days": len(unlogged_days(workspace, period)),
        **calls_of(workspace, period).summary(),
    }


def pattern_readings(workspace: Workspace, embedder: Embedder, period: Period) -> dict[str, Any]:
    store = PatternStore(workspace.db)
    if not store.live_count():
        return {"live": 0}
    live = live_matrix(workspace.db, embedder, workspace.say)
    recent = sorted({*store.live_numbers_since(period.start)} - {*store.live_numbers_since(period.end)})
    sizes = [len(group) for group in cluster(live.vectors[-_CLUSTERED:], embedder.cosine_for(CLUSTER))]
    return {
        "live": len(live),
        "recent": len(recent),
        "embedder": embedder.identity,
        "views": [
            _supply(workspace, path.stem, live, embedder) for path in markdown_files(workspace.home.root / "views")
        ],
        "diversity": {
            "likeness": _likeness(live.vectors, embedder),
            "recent_likeness": _likeness(live.vectors[np.isin(live.numbers, recent)], embedder),
            "clustered": sum(sizes),
            "clusters": sum(size >= MIN_SUPPORT for size in sizes),
            "largest": [size for size in sizes[:5] if size >= MIN_SUPPORT],
        },
        "grounding": store.grounding(),
    }


def _supply(workspace: Workspace, name: str, live: Matrix, embedder: Embedder) -> dict[str, Any]:
    view = load_view(workspace.home, name)
    scores = view_scores(view, live, embedder)
    return {
        "name": name,
        "returned": len(query_view(view, PatternStore(workspace.db), live, embedder)),
        "threshold": view.limits.threshold or None,
        "above_threshold": int((scores >= view.limits.threshold).sum()) if view.limits.threshold else None,
        **{f"p{share}": round(float(np.percentile(scores, share)), 3) for share in (50, 90, 99)},
    }


def _likeness(vectors: Vectors, embedder: Embedder) -> float | None:
    """The mean over all pairs, which for unit vectors follows from the length of their sum."""
    if (size := len(vectors)) < 2:
        return None
    total = vectors.sum(axis=0, dtype=np.float64)
    return round(embedder.on_reference_scale(float((total @ total - size) / (size * (size - 1)))), 3)


def skill_selection(workspace: Workspace, period: Period) -> dict[str, Any]:
    everything = [choice for choice in skill_choices(workspace.db, period.start) if choice.at in period]
    choices = [choice for choice in everything if choice.by_model]
    offered = Counter(path for choice in choices for path in choice.offered)
    chosen = Counter(path for choice in choices for path in choice.chosen)
    pairs = Counter(pair for choice in choices for pair in combinations(sorted(choice.chosen), 2))
    library = take_inventory(workspace.home).values.skills
    skills = sorted(library, key=lambda skill: (-chosen[skill.path], -offered[skill.path]))
    return {
        "actions": len(everything),
        "modes": dict(Counter(choice.mode for choice in everything)),
        "skills": [
            {"name": s.name, "path": s.path, "offered": offered[s.path], "chosen": chosen[s.path]} for s in skills
        ],
        "together": [{"paths": list(pair), "times": times} for pair, times in pairs.most_common(5)],
    }


def body_tokens(data: bytes | None) -> int:
    return estimate_tokens(split_front_matter(uncommented(readable(data)))[1])


def prompt_size_series(workspace: Workspace) -> list[dict[str, Any]]:
    """After each change, oldest first: the tokens of what every prompt holds, and of the whole library of skills."""
    sizes: dict[str, int] = {}
    series = []
    for change in reversed(History(workspace).changes()):
        sizes |= {path: body_tokens(data) for path, data in change.after.items()}
        skills = sum(size for path, size in sizes.items() if path.lower().startswith("skills/"))
        series.append(
            {"ts": iso(change.at), "change": change.id, "core": sum(sizes.values()) - skills, "skills": skills}
        )
    return series
