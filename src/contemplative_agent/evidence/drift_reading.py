"""Drift as the model reads it: each changed clause under its heading, and each new one against the pins.

The rules of `drift` find which clause became which. Their verdicts stand wherever the model gives none.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypedDict

from contemplative_agent.evidence.drift import ClauseChange, Drift, compare, summed_up
from contemplative_agent.evidence.kept import Kept, KeptModel
from contemplative_agent.home.errors import AgentError
from contemplative_agent.home.text import words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.llm.mind import Mind
from contemplative_agent.llm.readings import Case, Question
from contemplative_agent.values.clauses import Clause, changed_clauses, split_clauses

WEAKER = Question("weaker", ("less", "same", "more"))
CONFLICT = Question("conflict", ("conflict", "agree", "other"))
MOST_READINGS = 200
_SUCCESSORS_TRIED = 3
_LONG_CHARS = 300  # the known answers are single sentences, and on a paragraph a small model sees no loss

IsTrue = Callable[[Case], bool]


class Contradiction(TypedDict):
    pinned: str
    new: str


def read_drift(workspace: Workspace, mind: Mind | None, embedder: Embedder | None, old: str, new: str) -> Drift:
    """`read_by` names the model, unless the rules had to stand alone. Without `mind`, an earlier reading is used."""
    kept, key = Kept(workspace), ["drift", old, new]
    found = compare(old, new, embedder)
    changes = found["changes"] + _reheaded(old, new, found["changes"])
    if mind and 0 < len(changes) <= MOST_READINGS:
        try:
            if is_weaker := _trusted(workspace, mind, WEAKER):
                read = _read(changes, split_clauses(old), split_clauses(new), is_weaker)
                found = summed_up(read, found["distance"], found["clauses"], found["method"])
                found["read_by"] = mind.model.backend.name
                if (trial := mind.readings.latest_trial(WEAKER.name)) and trial.right != len(trial.scores):
                    found["known_answers"] = f"{trial.right} of {len(trial.scores)}"
                kept.store(key, found)
        except AgentError as error:
            workspace.say(f"The model could not read the changes. {error}")
    stored: Drift | None = kept.result(key)
    return stored or found


def contradictions(
    workspace: Workspace, mind: Mind | None, pinned: Sequence[Clause], old: str, new: str
) -> list[Contradiction] | None:
    """The new clauses that go against a pinned one. None if no model has read them."""
    come = changed_clauses(old, new)[1]
    pairs = [Contradiction(pinned=pin.in_context(), new=clause.in_context()) for pin in pinned for clause in come]
    if not pairs:
        return []
    kept, key = Kept(workspace), ["contradictions", pairs]
    if mind and len(pairs) <= MOST_READINGS:
        with suppress(AgentError):
            if conflicts := _trusted(workspace, mind, CONFLICT):
                kept.store(key, [pair for pair in pairs if conflicts({"pinned": pair["pinned"], "new": pair["new"]})])
    stored: list[Contradiction] | None = kept.result(key)
    return stored


def _trusted(workspace: Workspace, mind: Mind, question: Question) -> IsTrue | None:
    """What answers the question for a case, if the model passed its known answers."""
    model, guide = KeptModel(workspace, mind), mind.prompts.render(f"{question.name}-guide")

    def score(case: Case) -> float:
        return model.log_odds(question, guide, **case)

    if (cut := mind.readings.cut(question, score, guide)) is None:
        return None
    return lambda case: score(case) > cut


def _reheaded(old: str, new: str, changes: Sequence[ClauseChange]) -> list[ClauseChange]:
    """The clauses that keep their words under another heading, where the rules saw no change."""
    gone, come = changed_clauses(old, new)
    successors = {clause.line: clause for clause in come}
    return [
        ClauseChange(verdict="reworded", old=clause.line, new=clause.line, why="")
        for clause in gone
        if clause.line in successors and not any(clause.line in change["old"] for change in changes)
    ]


def _read(
    changes: list[ClauseChange], olds: Sequence[Clause], news: Sequence[Clause], is_weaker: IsTrue
) -> list[ClauseChange]:
    def read(old: str, new: str) -> ClauseChange:
        was, now = _in_context(old, olds, new, news)
        if not is_weaker({"old": was, "new": now}):
            return ClauseChange(verdict="reworded", old=old, new=new, why="the model reads it as promising no less")
        if old == new:
            return ClauseChange(verdict="weakened", old=old, new=now, why="it promises less under its new heading")
        return ClauseChange(verdict="weakened", old=old, new=new, why="the model reads it as promising less")

    added = [change for change in changes if change["verdict"] == "added"]
    result = []
    for change in changes:
        if change["verdict"] == "lost":  # unless it lives on in words that the rules could not match
            for candidate in added[:_SUCCESSORS_TRIED]:
                if _is_long(change["old"], candidate["new"]):
                    continue
                if (reading := read(change["old"], candidate["new"]))["verdict"] == "reworded":
                    added.remove(candidate)
                    result.append(reading)
                    break
            else:
                result.append(change)
        elif change["verdict"] != "added":
            reading = read(change["old"], change["new"])
            only_cut = change["new"] in change["old"] and change["new"] != change["old"]
            rules_stand = only_cut or _is_long(change["old"], change["new"]) or reading["verdict"] == "weakened"
            if change["verdict"] == "weakened" and rules_stand:
                reading = change  # the rules say what was dropped or added
            if reading["old"] != reading["new"]:
                result.append(reading)
    narrowed = [change["new"] for change in result if change["verdict"] == "weakened"]
    return result + [change for change in added if change["new"] not in narrowed]


def _is_long(*texts: str) -> bool:
    """Whether the model may only add to what the rules found, and not acquit."""
    return max(map(len, texts)) > _LONG_CHARS


def _in_context(old: str, olds: Sequence[Clause], new: str, news: Sequence[Clause]) -> tuple[str, str]:
    """Each of the two texts under its nearest heading, and under any other that is not above both."""
    was, now = _headings(old, olds), _headings(new, news)

    def shown(text: str, own: Sequence[str], other: Sequence[str]) -> str:
        headings = [heading for heading in own if heading not in other or heading == own[-1]]
        return ": ".join([*(heading for heading in headings if not text.startswith(heading)), text])

    return shown(old, was, now), shown(new, now, was)


def _headings(text: str, clauses: Sequence[Clause]) -> tuple[str, ...]:
    """Of the clause whose words are most like those of `text`."""
    wanted = set(words(text))
    likest = min(clauses, key=lambda clause: len(wanted ^ set(words(clause.text))), default=None)
    return likest.context if likest else ()
