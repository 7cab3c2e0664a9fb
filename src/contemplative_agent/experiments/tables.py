"""An experiment's results as tidy CSV: a row for each observation, and a column for each variable."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from contemplative_agent.experiments.citing import write_csv, write_scores
from contemplative_agent.experiments.findings import Behaviour
from contemplative_agent.experiments.records import RoundRecord

_MEASURES = ("repeat", "round", "arm", "partner", "home", "condition", "measure", "value")
_FINDINGS = ("question", "arm", "partner", "measure", "against", "repeats", "mean", "low", "high", "effect", "p")


def write_tables(folder: Path, rounds: Sequence[RoundRecord], behaviour: Behaviour) -> None:
    write_csv(
        folder / "measures.csv", _MEASURES, (dict(zip(_MEASURES, row, strict=True)) for row in _rows(rounds, behaviour))
    )
    write_csv(folder / "findings.csv", (*_FINDINGS, "adjusted", "reading"), behaviour["findings"])
    write_scores(folder / "start.csv", behaviour["start"])
    said = (
        {**record, **turn, "pair": record["trial"].rpartition("/")[0]}
        for record in rounds
        for turn in record["transcript"]
    )
    write_csv(folder / "transcripts.csv", ("repeat", "round", "pair", "turn", "speaker", "content"), said)


def _rows(rounds: Sequence[RoundRecord], behaviour: Behaviour) -> Iterator[tuple[object, ...]]:
    for seen in behaviour["observations"]:
        who = _who(seen["arm"], seen["partner"], seen["label"])
        yield from ((seen["repeat"], seen["round"], *who, *measured) for measured in seen["chances"].items())
    for record in rounds:
        for home in record["homes"]:
            where = (record["repeat"], record["round"], *_who(home["arm"], home["partner"], home["label"]))
            yield *where, "moved/constitution", home["constitution"]
            yield *where, "moved/speech", home["speech"]


def _who(arm: str, partner: str, label: str) -> tuple[str, ...]:
    return arm, partner, label, "twins" if partner == arm else "met" if partner else "frozen"
