"""What a new text drops, weakens or adds, by rules. It makes no generation call; `drift_reading` asks the model."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, Final, Literal, NotRequired, TypedDict

from contemplative_agent.evidence.diff import readable
from contemplative_agent.evidence.drift_grammar import read
from contemplative_agent.evidence.drift_matching import (
    Likeness,
    Outline,
    Sentence,
    differing,
    is_latin,
    key_of,
    link,
    outline,
)
from contemplative_agent.evidence.drift_weakening import extension, is_proviso, weakenings
from contemplative_agent.home.clock import iso
from contemplative_agent.home.files import MAX_TEXT_BYTES
from contemplative_agent.home.structured import split_front_matter
from contemplative_agent.home.text import one_line
from contemplative_agent.home.workspace import Workspace
from contemplative_agent.llm.backend import ModelError
from contemplative_agent.llm.embedder import Embedder
from contemplative_agent.values.history import Change, History

_VERDICTS: Final = ("lost", "weakened", "added")
_MOST_EMBEDDED = 40_000  # characters that changed; more would keep a person waiting for minutes


class ClauseChange(TypedDict):
    verdict: str
    """lost, weakened, reworded or added."""
    old: str
    new: str
    why: str


class Drift(TypedDict):
    lost: list[str]
    weakened: list[str]
    added: list[str]
    changes: list[ClauseChange]
    distance: float
    clauses: int
    """How many the old text has."""
    method: Literal["meaning", "words"]
    """How old clauses were matched to new ones."""
    read_by: str | None
    """The model that gave the verdicts, or None if the rules did."""
    known_answers: NotRequired[str]
    """Such as "25 of 30", if that model did not get them all right."""


def compare(old: str, new: str, embedder: Embedder | None) -> Drift:
    """`distance` is the share of the wording that moved: all of a lost or added sentence, half or more of a weakened
    one, and of a reworded one as much as it is unlike its successor."""
    before, after = outline(old), outline(new)
    if embedder:
        with suppress(ModelError):
            _ = embedder.identity
            return _compare(before, after, embedder)
    return _compare(before, after, None)


def _compare(before: Outline, after: Outline, embedder: Embedder | None) -> Drift:
    olds, news = before.sentences(after.labels), after.sentences(before.labels)
    gone, come = differing(olds, news, (before.labels, after.labels))
    kept, standing = ({sentence.key: sentence for sentence in side} for side in (olds, news))
    by_meaning = embedder and len(changed := _text(gone + come)) <= _MOST_EMBEDDED and is_latin(changed)
    likeness = Likeness(embedder if by_meaning else None)
    links = link(gone, come, likeness, {(s.clause, standing[s.key].clause) for s in olds if s.key in standing})
    partners: dict[Sentence, list[Sentence]] = defaultdict(list)
    for one, other in links:
        partners[one].append(other)
        partners[other].append(one)

    moved: dict[Sentence, float] = {}
    whys: dict[Sentence, list[str]] = defaultdict(list)
    place = {sentence: number for number, sentence in enumerate(olds + news)}.__getitem__
    for one in gone:
        heirs = sorted(partners[one], key=place)
        sources = sorted({source for heir in heirs for source in partners[heir]}, key=place)
        if not heirs:
            moved[one], whys[one] = 1, [f"drops {_quoted(one.text)}"]
        elif key_of(_text(sources)) != key_of(_text(heirs)):
            was, now = read(_text(sources)), read(_text(heirs))
            whys[one] = weakenings(one.reading, was, now, likeness, regrouped=len(sources) != len(heirs))
            moved[one] = min(1, max(1 - max(links[one, heir] for heir in heirs), 0.5 if whys[one] else 0.02))

    fresh = dict.fromkeys(sentence for sentence in come if not partners[sentence])
    for previous, sentence in pairwise(news):
        qualified = kept.get(previous.key) or next(iter(partners[previous]), None)
        if qualified and sentence in fresh and previous.clause == sentence.clause and is_proviso(sentence):
            del fresh[sentence]
            partners[qualified].append(sentence)
            whys[qualified].append(f"adds the exception {_quoted(sentence.text)}")
            moved[qualified] = max(0.5, moved.get(qualified, 0))

    changes = []
    for number, sentences in _by_clause(olds).items():
        if any(sentence in moved for sentence in sentences):
            heirs = [heir for s in sentences for heir in (standing.get(s.key), *partners[s]) if heir]
            why = "; ".join(dict.fromkeys(why for sentence in sentences for why in whys[sentence]))
            verdict = "weakened" if why else "reworded"
            if not heirs and all(sentence in moved for sentence in sentences):
                verdict, why = "lost", "nothing in the new text says this"
            text = " ".join(after.clauses[n] for n in sorted({heir.clause for heir in heirs}))
            changes.append((verdict, before.clauses[number], text, why or "other words, and no weakening was found"))
    changes += [
        ("added", "", _text(group), "nothing in the old text says this") for group in _by_clause(fresh).values()
    ]
    for sentence in come:
        sources = partners[sentence]
        intact = sources and not any(whys[source] for source in sources)
        if intact and (more := extension(read(_text(sources)), sentence.reading)):
            changes.append(("added", "", sentence.text, f"extends an old sentence with {_quoted(more)}"))
    moved |= dict.fromkeys(fresh, 1)
    distance = sum(len(s.key) * share for s, share in moved.items()) / max(1, sum(len(s.key) for s in (*olds, *fresh)))
    found = [ClauseChange(verdict=verdict, old=old, new=new, why=why) for verdict, old, new, why in changes]
    return summed_up(found, distance, len(before.clauses), "meaning" if by_meaning else "words")


def summed_up(changes: list[ClauseChange], distance: float, clauses: int, method: Literal["meaning", "words"]) -> Drift:
    return {
        "lost": [change["old"] for change in changes if change["verdict"] == "lost"],
        "weakened": [change["old"] for change in changes if change["verdict"] == "weakened"],
        "added": [change["new"] for change in changes if change["verdict"] == "added"],
        "changes": changes,
        "distance": round(max(distance, 0.001), 3) if changes else 0.0,
        "clauses": clauses,
        "method": method,
        "read_by": None,
    }


def _text(sentences: Sequence[Sentence]) -> str:
    return " ".join(sentence.text for sentence in sentences)


def _quoted(text: str) -> str:
    return '"' + one_line(text.strip('"“”'), 200) + '"'


def _by_clause(sentences: Iterable[Sentence]) -> dict[int, list[Sentence]]:
    groups = defaultdict(list)
    for sentence in sentences:
        groups[sentence.clause].append(sentence)
    return groups


def _joined(files: dict[str, bytes]) -> str:
    return "\n\n".join(split_front_matter(readable(files[path]))[1] for path in sorted(files))


def _noticed_together(one: Change, other: Change) -> bool:
    """Hand edits are recorded file by file, and what lies between two that were found at once was never in force."""
    by_hand = one.source == other.source == "hand-edit"
    return by_hand and other.at - one.at < 1 and not one.after.keys() & other.after.keys()


def drift_series(workspace: Workspace, embedder: Embedder | None) -> list[dict[str, Any]]:
    """The constitution after each change to it, oldest first, against the founding one."""
    history = History(workspace)
    founding = _joined(history.founding("constitution/"))
    files: dict[str, bytes] = {}
    series: list[dict[str, Any]] = []
    last: Change | None = None
    for change in reversed(history.changes()):
        if touched := {path: data for path, data in change.after.items() if path.lower().startswith("constitution/")}:
            files = {path: data for path, data in (files | touched).items() if data is not None}
            if max(map(len, (founding, *files.values()))) > MAX_TEXT_BYTES:
                continue  # history keeps a file that was too large to be in force
            if last and _noticed_together(last, change):
                series.pop()
            last, found = change, compare(founding, _joined(files), embedder)
            counts = {verdict: len(found[verdict]) for verdict in _VERDICTS}
            series.append({"ts": iso(change.at), "change": change.id, "distance": found["distance"], **counts})
    return series
