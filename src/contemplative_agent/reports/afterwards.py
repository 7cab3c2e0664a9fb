"""What came of each adopted change: its question, replies, votes and the owner's marks, before and after."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from contemplative_agent.evidence.afterwards import (
    AdoptedChange,
    WrittenText,
    adopted_changes,
    margins,
    read_new_texts,
    unread_texts,
)
from contemplative_agent.home.clock import iso
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.mind import open_mind
from contemplative_agent.reports.outcomes import Outcome, mean_and_margin, votes_in_words, wilson
from contemplative_agent.social.feedback import read_marks
from contemplative_agent.social.outcomes import outcomes_by_text
from contemplative_agent.values.evidence import Criterion
from contemplative_agent.values.history import Change

CAVEAT = "Posts and other values change too, so a difference shows no cause. The ranges are 95% intervals."


class Proportion(TypedDict):
    count: int
    of: int
    low: float
    high: float


class SideOfChange(TypedDict):
    texts: int
    as_wanted: Proportion
    answered: Proportion
    mean_votes: float | None
    votes_margin: float | None
    marked_good: Proportion
    """Of the texts that the owner marked, rejected or edited."""


class Afterwards(TypedDict):
    change: str
    title: str
    ts: str
    criterion: Criterion | None
    unread: int
    before: SideOfChange
    after: SideOfChange


def afterwards(workspace: Workspace, changes: Sequence[Change], *, read: bool = False) -> list[Afterwards]:
    """From stored readings. With `read`, the model first reads what is new, if it answers."""
    if not (adopted := adopted_changes(workspace, changes)):
        return []
    if read and any(unread_texts(workspace.db, one) for one in adopted):
        try:
            remark = read_new_texts(workspace, open_mind(workspace), adopted)
        except AgentError as error:
            remark = f"New texts were left unread. {error}"
        if remark:
            workspace.say(remark)
    outcomes = outcomes_by_text(workspace.db)
    verdicts = {mark.id: mark.verdict for mark in read_marks(workspace)}
    return [
        Afterwards(
            change=one.change.id,
            title=one.proposal.title,
            ts=iso(one.change.at),
            criterion=one.criterion,
            unread=len(unread_texts(workspace.db, one)),
            before=_side(workspace, one, one.before, outcomes, verdicts),
            after=_side(workspace, one, one.after, outcomes, verdicts),
        )
        for one in adopted
    ]


def _side(
    workspace: Workspace,
    adopted: AdoptedChange,
    texts: Sequence[WrittenText],
    outcomes: Mapping[str, Outcome],
    verdicts: Mapping[str, str],
) -> SideOfChange:
    known = [outcomes[text.id] for text in texts if text.id in outcomes]
    mean_votes, votes_margin = mean_and_margin([votes for _, votes in known if votes is not None])
    return SideOfChange(
        texts=len(texts),
        as_wanted=_proportion([margin > 0 for margin in margins(workspace.db, adopted, texts)]),
        answered=_proportion([replies > 0 for replies, _ in known]),
        mean_votes=mean_votes,
        votes_margin=votes_margin,
        marked_good=_proportion([verdicts[text.id] == "good" for text in texts if text.id in verdicts]),
    )


def _proportion(hits: Sequence[bool]) -> Proportion:
    low, high = wilson(sum(hits), len(hits))
    return Proportion(count=sum(hits), of=len(hits), low=low, high=high)


def afterwards_rows(found: Afterwards) -> list[tuple[str, str, str]]:
    """A label, before and after, as the report and the page both show them."""
    before, after = found["before"], found["after"]
    rows = [("Texts", f"{before['texts']:,}", f"{after['texts']:,}")]
    votes = [votes_in_words(side["mean_votes"], side["votes_margin"]) for side in (before, after)]
    if criterion := found["criterion"]:
        label = f"{criterion['question']} Wanted: {criterion['wanted']}"
        if found["unread"]:
            label += f" ({found['unread']} unread)"
        rows.append((label, _worded(before["as_wanted"]), _worded(after["as_wanted"])))
    return [
        *rows,
        ("Got a reply", _worded(before["answered"]), _worded(after["answered"])),
        ("Mean votes", votes[0], votes[1]),
        ("Good, of those you judged", _worded(before["marked_good"]), _worded(after["marked_good"])),
    ]


def _worded(share: Proportion) -> str:
    return f"{share['count']} of {share['of']} ({share['low']:.0%} to {share['high']:.0%})" if share["of"] else "-"
