"""Drawing a proposal with its evidence."""

import re
import sys
from typing import Any

from rich.text import Text

from contemplative_agent.cli.display import line, styled
from contemplative_agent.evidence.diff import Span, word_diff
from contemplative_agent.evidence.inbox import Item
from contemplative_agent.home.terminal import show
from contemplative_agent.home.text import count, inert, one_line

_STYLES = {"same": "", "removed": "red strike", "added": "green"}
_MARKS = {"same": ("", ""), "removed": ("[-", "-]"), "added": ("{+", "+}")}
_SHOWN = 5
_REHEARSED_SHOWN = 3


def draw_proposal(item: Item) -> None:
    evidence = item.evidence
    draw_change(evidence)
    show()
    if why := evidence.get("why"):
        line(f"Why: {why}")
    line(f"Prompt cost: about {evidence['added_tokens']:+,} tokens.")
    if nearest := evidence.get("nearest"):
        line(f"Nearest existing ({nearest['standing']}): {nearest['text']}")
    _heading("Lineage")
    if skills := evidence.get("skills"):
        line(f"From {count(len(skills), 'skill')}: {', '.join(skills)}", indent=2)
    if evidence.get("shown", len(evidence["patterns"])) < len(evidence["patterns"]):
        line(f"The model was shown the {evidence['shown']} most typical patterns.", indent=2)
    draw_lineage(evidence["patterns"], evidence["lineage"], listed=not evidence["clauses"])
    _draw_drift(evidence["drift"])
    _draw_rehearsal(item)
    _heading(f"In short: {_summary(evidence)}.")
    notes = [f'It would change the pinned clause "{one_line(pin)}"' for pin in evidence["pinned"]]
    notes += [f"{path} changed after this was made, so it cannot be approved." for path in evidence["changed_since"]]
    notes += [f"You hold this. {evidence['reason']}".strip()] * evidence["held"]
    notes += [f"Reason: {evidence['reason']}"] * bool(evidence["reason"] and item.state != "waiting")
    for note in notes:
        line(note, "yellow")


def _summary(evidence: dict[str, Any]) -> str:
    """It comes last, since the rest may have scrolled away when the question is asked."""
    drift, rehearsal = evidence["drift"], evidence["rehearsal"]
    losses = {side: len(found["lost"] + found["weakened"]) for side, found in drift.items() if found}
    since = f" ({losses['founding']} since founding)" if "founding" in losses else ""
    answers = rehearsal and ("answers changed" if rehearsal["verdict"] == "changed" else "no change detected")
    warnings = count(len(evidence["lineage"]["warnings"]), "warning")
    return f"{count(losses['current'], 'clause')} lost or weakened{since}; {warnings}; {answers or 'not rehearsed'}"


def _heading(text: str) -> None:
    show()
    line(text, "bold")


def draw_change(evidence: dict[str, Any]) -> None:
    for clause in evidence["clauses"]:
        show()
        line(
            f"Edit {clause['number']}, in {clause['path']}"
            + " (not accepted)" * (clause["number"] in evidence["refused"])
        )
        _draw_spans(word_diff(" ".join(clause["old"].split()), clause["new"]))
        _draw_patterns([pattern for pattern in evidence["patterns"] if pattern["id"] in clause["patterns"]])
    draw_files([] if evidence["clauses"] else evidence["words"])


def draw_files(diffs: list[dict[str, Any]]) -> None:
    for file in diffs:
        line(file["path"], "dim")
        _draw_spans(file["spans"])


def _draw_spans(spans: list[Span]) -> None:
    """Marked as `git diff --word-diff` does, so that it reads without colour too."""
    text = Text()
    for span in spans:
        words, (start, end) = inert(span["text"]), _MARKS[span["op"]]
        if span["op"] == "same":
            words = re.sub(r"(?s)\A((?:[^\n]*\n){2}).*\n((?:[^\n]*\n)[^\n]*)\Z", r"\1…\n\2", words)
        body = words.rstrip("\n")
        text.append(f"{start}{body}{end}" if body else "", _STYLES[span["op"]]).append(words[len(body) :])
    text.rstrip()
    if sys.stdout.isatty():
        styled(text, 2)
    else:
        show("\n".join(f"  | {row}" for row in text.plain.splitlines()))


def _draw_patterns(patterns: list[dict[str, str]]) -> None:
    for pattern in patterns:
        state = f" ({pattern['state']})" if pattern.get("state", "live") != "live" else ""
        line(f"{pattern['id']}{state}  {one_line(pattern['text'], 300)}", "dim", 4)


def draw_lineage(patterns: list[dict[str, str]], lineage: dict[str, Any], *, listed: bool = True) -> None:
    episodes, authors = lineage["episodes"], lineage["authors"]
    support = {"pattern": len(patterns), "episode": len(episodes), "day": lineage["days"], "author": len(authors)}
    shares = ", ".join(f"{one_line(author['name'], 30)} {author['share']:.0%}" for author in authors[:3])
    known = ", ".join(count(number, noun) for noun, number in support.items() if number)
    origin = f"From {known} ({shares or 'no author is on record'})."
    line(origin if known else "No pattern or episode is on record behind it.", indent=2)
    for warning in lineage["warnings"]:
        line(f"Warning: {warning}", "yellow", 2)
    _draw_patterns(patterns[:_SHOWN] if listed else [])
    for episode in [episode for episode in episodes if episode["text"]][:_SHOWN]:
        said = f"{one_line(episode['author'], 30) or 'someone'}: {one_line(episode['text'], 110)}"
        line(f"{episode['id']}  {episode['ts'][:10]}  {said}", "dim", 4)
    if max(len(patterns) * listed, len(episodes)) > _SHOWN:
        line("--json lists them all.", "dim", 4)


def _draw_drift(drift: dict[str, Any]) -> None:
    _heading("Drift" + " (by words alone, since the embedder did not answer)" * (drift["current"]["method"] == "words"))
    for side, found in drift.items():
        if not found:
            continue
        counts = [f"{len(found[verdict])} {verdict}" for verdict in ("lost", "weakened", "added") if found[verdict]]
        line(f"Against the {side} text: {', '.join(counts) or 'no clause lost, weakened or added'}.", indent=2)
        above = drift["current"]["changes"] if side == "founding" else []
        for change in found["changes"]:
            if change["verdict"] in ("lost", "weakened") and change not in above:
                line(f"{change['verdict'].capitalize()}: {one_line(change['old'], 400)}", "yellow", 4)
                line(change["why"], "dim", 6)


def _draw_rehearsal(item: Item) -> None:
    from contemplative_agent.cli.rehearse import draw_rehearsal

    if result := item.evidence["rehearsal"]:
        _heading("Rehearsal")
        draw_rehearsal(result, _REHEARSED_SHOWN)
    elif item.state == "waiting":
        _heading("Rehearsal")
        line(f"None yet. `contemplative-agent rehearse {item.id}` shows how the agent would answer.", indent=2)
