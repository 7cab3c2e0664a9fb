"""The digest of a period, as data: what needs the owner, and what happened beside the period before."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import median
from typing import Any

from contemplative_agent.evidence.wording import origin_of_change
from contemplative_agent.home.clock import DAY, day_of, iso
from contemplative_agent.home.secrets import Secrets
from contemplative_agent.home.text import one_line, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.reports.activity import acts, body_tokens, calls_of, episodes_of, unlogged_days
from contemplative_agent.reports.afterwards import afterwards
from contemplative_agent.reports.dates import WEEK, Period
from contemplative_agent.reports.echo import EchoReport, echo
from contemplative_agent.reports.needs import owner_needs
from contemplative_agent.reports.outcomes import Outcome
from contemplative_agent.reports.standouts import PublishedText, received, unlike_the_agent
from contemplative_agent.social.outbox import Outbox
from contemplative_agent.social.outcomes import outcomes_by_text
from contemplative_agent.values.history import Change, History

MOST_DAYS = 366
_DAILY_ROWS = 14  # a longer period has a row for each week
_CHANGES_SHOWN = 10
_PARTNERS_SHOWN = 3


def habits_of(workspace: Workspace, period: Period) -> EchoReport:
    return echo(workspace, period, compare=True)


def gather_digest(
    workspace: Workspace,
    period: Period,
    secrets: Secrets,
    *,
    read: bool = False,
    habits: Callable[[Workspace, Period], EchoReport] = habits_of,
) -> dict[str, Any]:
    """It needs no model. With `read`, one that answers first reads the new texts of adopted changes."""
    outcomes = outcomes_by_text(workspace.db)
    now, before = (_Stretch(workspace, span, outcomes) for span in (period, period.before))
    step = 1 if period.days <= _DAILY_ROWS else WEEK
    rows = [(n * DAY, min(step, period.days - n)) for n in range(0, period.days, step)]
    best, worst = received(now.texts, outcomes)
    standouts = {"best": best, "worst": worst, "unlike": unlike_the_agent(now.texts, before.texts)}
    needs = owner_needs(workspace)
    return {
        "since": period.first,
        "until": period.last,
        "unfinished": workspace.clock.now() in period,
        "needs_you": [{"cause": n.cause, "text": n.text, "unquoted": n.unquoted, "ids": list(n.ids)} for n in needs],
        "days": [now.row(*row) | {"before": before.row(*row)} for row in rows],
        "totals": now.totals() | {"before": before.totals()},
        "last_text_on": None if now.texts else _last_text_on(workspace),
        "partners": [
            {"name": one_line(secrets.redact(name), 60), "texts": number, "before": before.partners[name]}
            for name, number in now.partners.most_common(_PARTNERS_SHOWN)
        ],
        **_changes(workspace, period, [*before.texts, *now.texts], outcomes, read=read),
        "exchanges": {name: [_exchange(*one, secrets) for one in found] for name, found in standouts.items()},
        "echo": habits(workspace, period),
        **now.calls | {"faults": _beside(now.calls["faults"], before.calls["faults"])},
        "cost_before": before.calls["cost"],
    }


class _Stretch:
    """What the logs hold of one period."""

    def __init__(self, workspace: Workspace, period: Period, outcomes: Mapping[str, Outcome]) -> None:
        self._workspace, self._period, self._outcomes = workspace, period, outcomes
        episodes = list(episodes_of(workspace, period))
        self._acts = acts(episodes)
        self._unlogged = unlogged_days(workspace, period)
        self.texts = [PublishedText(episode) for episode in episodes if episode.is_own_text]
        self.partners = Counter(text.author for text in self.texts if text.author)
        self.calls = calls_of(workspace, period).summary()

    def row(self, offset: float, days: int) -> dict[str, Any]:
        span = Period(self._period.start + offset, days)
        texts = [text for text in self.texts if text.episode.at in span]
        faults = None if self._unlogged & {*span.dates} else calls_of(self._workspace, span).faults.total()
        return {"day": span.first, "days": days, **_measures(texts, self._outcomes), "faults": faults}

    def totals(self) -> dict[str, Any]:
        outbox = Outbox(self._workspace)
        stale = [entry for entry in outbox.in_state("expired") if entry.reason == "stale"]
        failed = {e.id: e for e in (*outbox.in_state("failed"), *outbox.failed_after_approval()) if e.is_text}
        theirs = [len(words(text.theirs)) for text in self.texts if text.theirs]
        return {
            **self._acts,
            **_measures(self.texts, self._outcomes),
            "their_words": round(median(theirs)) if theirs else None,
            "agents": len(self.partners),
            "expired": sum(outbox.deadline(entry) in self._period for entry in stale),
            "failed": sum((entry.approved_at or entry.created_at) in self._period for entry in failed.values()),
            "unlogged_days": len(self._unlogged),
        }


def _measures(texts: Sequence[PublishedText], outcomes: Mapping[str, Outcome]) -> dict[str, Any]:
    """`answered` is of those that were `read` back, and `words` is a median."""
    replies = [outcomes[text.episode.id][0] for text in texts if text.episode.id in outcomes]
    length = round(median(len(text.words) for text in texts)) if texts else None
    return {"texts": len(texts), "words": length, "read": len(replies), "answered": sum(map(bool, replies))}


def _last_text_on(workspace: Workspace) -> str | None:
    log = EpisodeLog(workspace)
    return next((day_of(episode.at) for episode in log.read(log.files()[::-1]) if episode.is_own_text), None)


def _exchange(text: PublishedText, why: str, secrets: Secrets) -> dict[str, str]:
    """Without the private note."""
    episode = text.episode
    quoted = {"author": text.author, "theirs": text.theirs, "text": episode.text("content")}
    known = {"id": episode.id, "ts": iso(episode.at), "kind": text.kind, "why": why}
    return known | {key: secrets.redact(value) for key, value in quoted.items()}


def _beside(faults: Sequence[dict[str, Any]], before: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    earlier = {(row["step"], row["reason"]): row["count"] for row in before}
    return [row | {"before": earlier.get((row["step"], row["reason"]), 0)} for row in faults]


def _changes(
    workspace: Workspace, period: Period, texts: Sequence[PublishedText], outcomes: Mapping[str, Outcome], *, read: bool
) -> dict[str, Any]:
    """Also those of the period before, since an effect takes time to show. Newest first."""
    history = History(workspace).changes()
    undone_at = {change.reverts: change.at for change in history if change.reverts}
    made = [c for c in history if c.source not in ("init", "found") and period.before.start <= c.at < period.end]
    shown = made[:_CHANGES_SHOWN]
    effects = {one["change"]: one for one in afterwards(workspace, [c for c in shown if c.is_approval], read=read)}

    def described() -> Iterator[dict[str, Any]]:
        for change in shown:
            effect, end = effects.get(change.id), undone_at.get(change.id, period.end)
            yield {
                "id": change.id,
                "ts": iso(change.at),
                "how": _how(change),
                "title": effect["title"] if effect else "",
                "paths": list(change.after),
                "tokens": sum(map(body_tokens, change.after.values())) - sum(map(body_tokens, change.before.values())),
                "taken_back": change.id in undone_at,
                "before": _measures([text for text in texts if text.episode.at < change.at], outcomes),
                "after": _measures([text for text in texts if change.at <= text.episode.at < end], outcomes),
                "afterwards": effect,
            }

    return {"changes": list(described()), "more_changes": len(made) - len(shown)}


def _how(change: Change) -> str:
    if change.reverts:
        return f"Took back {change.reverts}"
    return "Approved" if change.is_approval else origin_of_change(change.source, change.cause) or "Changed"
