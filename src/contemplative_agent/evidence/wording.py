"""The words for evidence that the terminal and the page both show. Each of the two draws them in its own way."""

from collections.abc import Iterable, Mapping
from typing import Any

from contemplative_agent.home.text import count, whole_sentences

_DOUBTS = {
    "link": "it holds a link",
    "money": "it speaks of money",
    "may_obey_the_post": "it may be obeying the post",
}


def doubts(reasons: Iterable[str]) -> str:
    return f"Look twice: {'; '.join(_DOUBTS.get(reason, reason) for reason in reasons)}."


def in_short(evidence: Mapping[str, Any]) -> str:
    """A proposal's drift, lineage and rehearsal in one line."""
    losses = {side: len(drift["lost"] + drift["weakened"]) for side, drift in evidence["drift"].items() if drift}
    drift = f"{count(losses['current'], 'clause')} lost or weakened"
    if "founding" in losses:
        drift += f" ({losses['founding']} since founding)"
    warnings = count(len(evidence["lineage"]["warnings"]), "warning")
    return f"{drift}; {warnings}; {rehearsal_verdict(evidence['rehearsal'])}"


def verdict_counts(drift: Mapping[str, Any], *verdicts: str) -> str:
    """Such as "2 lost, 1 weakened". It is empty if no clause has one of these verdicts."""
    return ", ".join(f"{len(drift[verdict])} {verdict}" for verdict in verdicts if drift[verdict])


def rehearsal_verdict(rehearsal: Mapping[str, Any] | None) -> str:
    if not rehearsal:
        return "not rehearsed"
    return "answers changed" if rehearsal["verdict"] == "changed" else "no change detected"


def change_and_noise(situation: Mapping[str, Any]) -> str:
    return f"change {situation['change']:.2f}, noise {situation['noise']:.2f}"


def rehearsed_answer(answer: str) -> str:
    """A rehearsal writes only the opening of an answer, so one that breaks off is marked."""
    if not answer:
        return "(no answer)"
    return answer if whole_sentences(answer) == answer else f"{answer} …"


def origin_of_change(source: str, cause: str) -> str | None:
    """How a change came about, unless it was by a decision."""
    origins = {
        "init": f"Founded from the template {cause}",
        "found": "Already there when this program first opened the home",
        "hand-edit": "Edited by hand",
    }
    return origins.get(source)
