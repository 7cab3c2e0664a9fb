"""Phrases and openers that the agent uses far more than those it answers, and the rule that it offers against them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypedDict

from contemplative_agent.evidence.drift_grammar import FILLER, plain, read, stem, unpaired
from contemplative_agent.home.clock import DAY, day_of
from contemplative_agent.home.text import one_line, words
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.memory.episodes import EpisodeLog
from contemplative_agent.memory.exchanges import exchanges_of
from contemplative_agent.reports.dates import Period
from contemplative_agent.values.documents import take_inventory
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.proposal import Edit, Proposal

MIN_TEXTS = 10
_NEWEST = 1000  # without a window; a longer past would dilute a new habit
_LEAST_SHARE, _LEAST_USES, _LEAST_RATIO = 0.1, 5, 2
_CHANCE = 0.01  # of reporting any habit where there is none
_LONGEST, _SHOWN = 8, 10
Gram = tuple[str, ...]
Uses = dict[Gram, set[int]]
"""For each run of stems, the numbers of the texts that hold it."""
_PATH = "rules/answer-in-their-words.md"
# It names no habit: a word in every prompt is used more, even after "avoid", and echoed words may come from outside.
_RULE = """# Answer in Their Words

Take your key words from the text you are answering, and say the rest in plain, everyday language. Your own values and \
skills tell you how to think; leave their vocabulary out of what you write. Begin with a concrete detail of the case.
"""


class _Shares(TypedDict):
    own_share: float
    their_share: float


class PeriodShares(_Shares):
    period: str


class Habit(_Shares):
    phrase: str
    own: int
    share_before: float | None
    files: list[str]
    series: list[PeriodShares]


class EchoReport(TypedDict):
    texts: int
    first: str | None
    last: str | None
    phrases: list[Habit]
    openers: list[Habit]


@dataclass(frozen=True)
class _Text:
    at: float
    words: list[str]
    stems: Gram
    own: bool


def echo(workspace: Workspace, period: Period | None, *, compare: bool = False) -> EchoReport:
    """Over a period, or else the newest texts however old they are. Shares are shares of texts.

    To `compare` is to hold the period's newest texts against the newest of the period before.
    """
    stemmed = cache(stem)
    earlier = [
        f" {' '.join(map(stemmed, _words(written)))} "
        for _, written, _ in (_spoken(workspace, period.before, _NEWEST) if period and compare else ())
    ]
    texts = [
        _Text(at, found, tuple(map(stemmed, found)), own)
        for at, written, answered in _spoken(workspace, period, _NEWEST if compare or not period else None)
        for own, text in ((True, written), (False, answered))
        if (found := _words(text))
    ]
    first, last = (pick((int(text.at // DAY) for text in texts), default=0) for pick in (min, max))
    step = _period_days(last - first)
    periods: dict[str, list[tuple[int, _Text]]] = defaultdict(list)
    for n, text in enumerate(texts):
        periods[day_of((first + (text.at // DAY - first) // step * step) * DAY)].append((n, text))
    values = take_inventory(workspace.home).values
    files = {d.path: tuple(map(stemmed, _words(d.body))) for d in (*values.core, *values.skills)}

    def share_before(gram: Gram, *, openers: bool) -> float | None:
        run = f" {' '.join(gram)} "
        uses = sum(text.startswith(run) if openers else run in text for text in earlier)
        return round(uses / len(earlier), 3) if len(earlier) >= MIN_TEXTS else None

    def habits(*, openers: bool) -> list[Habit]:
        return [
            {
                "phrase": label,
                **_shares(users, list(enumerate(texts))),
                "share_before": share_before(gram, openers=openers),
                "own": sum(texts[n].own for n in users),
                "files": [path for path, body in files.items() if _holds(body, gram)],
                "series": [{"period": day, **_shares(users, periods[day])} for day in sorted(periods)],
            }
            for gram, label, users in _habits(texts, openers=openers)
        ]

    return {
        "texts": sum(text.own for text in texts),
        "first": day_of(first * DAY) if texts else None,
        "last": day_of(last * DAY) if texts else None,
        "phrases": habits(openers=False),
        "openers": habits(openers=True),
    }


def _spoken(workspace: Workspace, period: Period | None, newest: int | None) -> list[tuple[float, str, str]]:
    """When the agent wrote what, and in answer to what."""
    log = EpisodeLog(workspace)
    found: list[tuple[float, str, str]] = []
    for path in reversed([p for p in log.files() if not period or period.first <= p.stem <= period.last]):
        found[:0] = [(e.sources[0].at, e.written, e.addressed or e.post) for e in exchanges_of(log.read([path]))]
        if newest and len(found) >= newest:
            return found[-newest:]
    return found


def _words(text: str) -> list[str]:
    """With "." wherever a phrase cannot run on."""
    text = re.sub(r"\b(?:https?://|www\.)\S+", ".", plain(text.replace("\n", ". ")))
    parts = filter(None, map(words, re.split(r"[.!?;:。]", text)))
    return [word for part in parts for word in (*part, ".")]


def _habits(texts: Sequence[_Text], *, openers: bool) -> list[tuple[Gram, str, set[int]]]:
    own = {n for n, text in enumerate(texts) if text.own}
    if not (theirs := len(texts) - len(own)) or len(own) < MIN_TEXTS:
        return []
    # A longer text holds any word more often, so the others' texts are pooled into ones as long as the agent's.
    size, their_size = (sum(len(text.stems) for text in texts if text.own is side) for side in (True, False))
    longer = 1 if openers else max(1, size / len(own) / (their_size / theirs))
    pooled = math.ceil(theirs / longer)
    common, excess = _common(texts, openers=openers), {}
    for gram, users in common.items():
        share, expected = len(users & own) / len(own), 1 - (1 - (len(users - own) + 0.5) / (theirs + 1)) ** longer
        chance = _by_chance(len(users & own), len(own), round(expected * pooled), pooled)
        whole = openers or not {gram[0], gram[-1]} & {"a", "an", "the"}
        if whole and share >= _LEAST_RATIO * expected and chance * len(common) <= _CHANCE:
            excess[gram] = share - len(users - own) / theirs
    # A run gives way to a longer one that accounts for nearly all its uses.
    parts = {p for g in excess for p in (g[1:], g[:-1]) if len(common[g] & own) >= 0.85 * len(common.get(p, own) & own)}
    chosen: list[tuple[Gram, str, set[int]]] = []
    for gram in sorted(excess.keys() - parts, key=lambda gram: (-excess[gram], -len(gram), gram)):
        users = common[gram]
        if sum((len(other) > 1) == (len(gram) > 1) for other, _, _ in chosen) >= _SHOWN:
            continue
        if any({*gram} & {*other} and len(users & more) >= 0.85 * len(users | more) for other, _, more in chosen):
            continue
        if any(len(short) > 1 and _holds(long, short) for o, _, _ in chosen for short, long in ((o, gram), (gram, o))):
            continue
        label = _label(gram, [texts[n] for n in sorted(users & own)[-200:]])
        if (
            (openers and label not in FILLER)
            or read(label).terms
            or len([word for word in label.split() if word not in FILLER]) > 1
        ):
            chosen.append((gram, label, users))
    return chosen


def _common(texts: Sequence[_Text], *, openers: bool) -> Uses:
    """Runs that many of the agent's texts hold. A run is extended only while it stays common."""
    least = max(_LEAST_USES, _LEAST_SHARE * sum(text.own for text in texts) / (2 if openers else 1))
    places = [(n, at) for n, text in enumerate(texts) for at in range(len(text.stems))[: 1 if openers else None]]
    found: Uses = {}
    for length in range(1, _LONGEST + 1):
        runs: dict[Gram, list[tuple[int, int]]] = defaultdict(list)
        for n, at in places:
            if (gram := texts[n].stems[at : at + length])[-1] != ".":
                runs[gram].append((n, at))
        places = []
        for gram, where in runs.items():
            if len(where) >= least and sum(texts[n].own for n in {n for n, _ in where}) >= least:
                found[gram] = {n for n, _ in where}
                places += where
    return found


def _by_chance(own: int, owns: int, their: int, theirs: int) -> float:
    """Fisher's exact test, one-sided."""

    def ways(n: int, k: int) -> float:
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    both, every = own + their, ways(owns + theirs, own + their)
    return sum(math.exp(ways(owns, k) + ways(theirs, both - k) - every) for k in range(own, min(owns, both) + 1))


def _label(gram: Gram, texts: Sequence[_Text]) -> str:
    """The commonest spelling, or for a family of words their common beginning."""
    forms = Counter(
        " ".join(text.words[at : at + len(gram)])
        for text in texts
        for at, first in enumerate(text.stems)
        if first == gram[0] and text.stems[at : at + len(gram)] == gram
    )
    form, uses = forms.most_common(1)[0]
    if len(gram) == 1 and uses < 0.9 * forms.total():
        shared = next(form[:n] for n in range(len(form), 0, -1) if all(other[:n] == form[:n] for other in forms))
        return f"{shared}-"
    return unpaired(form)


def _holds(stems: Gram, run: Gram) -> bool:
    return f" {' '.join(run)} " in f" {' '.join(stems)} "


def _period_days(span_days: int) -> int:
    if span_days < 21:
        return 1
    return 7 if span_days < 182 else 28


def _shares(users: set[int], among: Sequence[tuple[int, _Text]]) -> _Shares:
    def share(*, own: bool) -> float:
        side = [n for n, text in among if text.own is own]
        return round(len(users.intersection(side)) / max(1, len(side)), 3)

    return {"own_share": share(own=True), "their_share": share(own=False)}


def stage_rule(workspace: Workspace, found: EchoReport) -> tuple[str | None, str]:
    """The id of the rule that now waits, if one does, and what to tell the person."""
    if not (habits := found["phrases"] + found["openers"]):
        return None, "No habit was found, so no rule was staged."
    gate = Gate(workspace)
    with workspace.db.transaction():
        if waiting := [p.id for p in gate.waiting() if any(edit.path == _PATH for edit in p.edits)]:
            return waiting[0], f"A corrective rule already waits: `contemplative-agent inbox show {waiting[0]}`."
        if gate.history.current(_PATH) is not None:
            return None, f"{_PATH} is already adopted. If a habit persists, reword the value files that hold it."
        top = habits[0]
        shares = f"{top['own_share']:.0%} of own texts and {top['their_share']:.0%} of others'"
        named = ", ".join(f'"{one_line(habit["phrase"], 40)}"' for habit in habits[:5])
        why = f"From {found['first']} to {found['last']} the agent overused {named}."
        proposal = Proposal(
            kind="rule",
            title=f'New rule against echo: "{one_line(top["phrase"], 40)}" is in {shares}',
            command="report --echo --stage",
            created_at=workspace.clock.now(),
            edits=(Edit.of(_PATH, None, _RULE),),
            evidence={"why": f"{why} The rule names none, since a word in a prompt gets used.", "echo": habits},
        )
        gate.stage(proposal)
    return proposal.id, f"A corrective rule waits for you: `contemplative-agent inbox show {proposal.id}`."
