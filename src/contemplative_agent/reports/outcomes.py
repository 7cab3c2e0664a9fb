"""What came of publications, by the skills in their prompts. It is evidence for a person and steers nothing."""

from collections import defaultdict
from collections.abc import Sequence
from math import sqrt
from statistics import fmean, stdev
from typing import TypedDict

from contemplative_agent.home.workspace import Workspace
from contemplative_agent.reports.dates import Period
from contemplative_agent.social.outbox import publications_between
from contemplative_agent.values.documents import take_inventory
from contemplative_agent.values.folders import stem_of

ALL = "all publications"
_Z = 1.959964
_FIRST_T = (12.706, 4.303, 3.182)

Outcome = tuple[int, int | None]


class SkillOutcome(TypedDict):
    skill: str
    publications: int
    answered: int
    answered_share: float | None
    low: float
    high: float
    mean_votes: float | None
    votes_margin: float | None


class OutcomeReport(TypedDict):
    publications: int
    read: int
    rows: list[SkillOutcome]


def skill_outcomes(workspace: Workspace, period: Period) -> OutcomeReport:
    """A row counts only publications whose outcome was read. A figure that they cannot give is None."""
    published = publications_between(workspace.db, period.start, period.end)
    read = [(paths, replies, votes) for paths, replies, votes in published if replies is not None]
    by_skill: dict[str, list[Outcome]] = defaultdict(list)
    for paths, replies, votes in read:
        for path in paths:
            if path.startswith("skills/"):
                by_skill[path].append((replies, votes))
    names = {skill.path: skill.name for skill in take_inventory(workspace.home).values.skills}
    rows = [_row(names.get(path, stem_of(path)), found) for path, found in by_skill.items()]
    rows.sort(key=lambda row: (-row["publications"], row["skill"]))  # by use: an order by result would be a ranking
    overall = _row(ALL, [(replies, votes) for _, replies, votes in read])
    return {"publications": len(published), "read": len(read), "rows": [overall, *rows]}


def _row(skill: str, outcomes: Sequence[Outcome]) -> SkillOutcome:
    total, answered = len(outcomes), sum(replies > 0 for replies, _ in outcomes)
    mean_votes, votes_margin = mean_and_margin([votes for _, votes in outcomes if votes is not None])
    low, high = wilson(answered, total)
    return {
        "skill": skill,
        "publications": total,
        "answered": answered,
        "answered_share": answered / total if total else None,
        "low": low,
        "high": high,
        "mean_votes": mean_votes,
        "votes_margin": votes_margin,
    }


def mean_and_margin(votes: Sequence[int]) -> tuple[float | None, float | None]:
    mean = fmean(votes) if votes else None
    return mean, _student(len(votes) - 1) * stdev(votes) / sqrt(len(votes)) if len(votes) > 1 else None


def votes_in_words(mean: float | None, margin: float | None) -> str:
    if mean is None:
        return "-"
    return f"{mean:.1f}" if margin is None else f"{mean:.1f} +/- {margin:.1f}"


def wilson(hits: int, total: int) -> tuple[float, float]:
    if not total:
        return 0.0, 1.0
    centre, spread = hits + _Z**2 / 2, _Z * sqrt(hits * (total - hits) / total + _Z**2 / 4)
    return max(0.0, (centre - spread) / (total + _Z**2)), min(1.0, (centre + spread) / (total + _Z**2))


def _student(freedom: int) -> float:
    """The 97.5% point of Student's t: tabled where its series in 1/freedom is off by more than 0.2%."""
    if freedom <= len(_FIRST_T):
        return _FIRST_T[freedom - 1]
    return _Z + 2.3723 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3 + 1.5895 / freedom**4
