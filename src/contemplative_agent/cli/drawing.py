"""Drawing drafts, proposals and their evidence. Outside text is passed as `Text`, so it is never read as markup."""

import re
import sys
from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from contemplative_agent.evidence import wording
from contemplative_agent.evidence.diff import Span, word_diff
from contemplative_agent.evidence.inbox import Item
from contemplative_agent.home.terminal import show
from contemplative_agent.home.text import count, inert, one_line
from contemplative_agent.values.evidence import TrialResult

_STYLES = {"same": "", "removed": "red strike", "added": "green"}
_MARKS = {"same": ("", ""), "removed": ("[-", "-]"), "added": ("{+", "+}")}
_SHOWN = 5
_REHEARSED_SHOWN = 3
_COLUMNS = {"current": "Current values", "control": "Current values again", "proposed": "Proposed values"}
_NARROWEST, _WIDEST = 78, 100
_SITUATION_CHARS = 400


def draw(item: Item) -> None:
    show()
    line(f"{item.id}  {item.title}" + ("" if item.state == "waiting" else f"  ({item.state})"), "bold")
    if item.kind == "draft":
        _draw_draft(item)
        return
    if trial := item.evidence.get("trial"):
        show()
        draw_trial(trial)
    _draw_proposal(item)


def draw_trial(trial: TrialResult, *, pairs: bool = False) -> None:
    line(f"Trial: {wording.trial_headline(trial)}.", "bold" if trial["verdict"] == "works" else "bold yellow")
    for note in wording.trial_notes(trial):
        line(note, indent=2)
    if pairs:
        _draw_pairs(trial)


def _draw_draft(item: Item) -> None:
    evidence = item.evidence
    for voice in evidence["answers"]:
        quote(voice["author"] or "Someone", voice["text"])
    if evidence["note"]:
        quote("Private note, never sent", evidence["note"])
    if item.text:
        quote(f"Draft {evidence['action']}", f"{evidence['post_title']}\n\n{item.text}".strip(), "cyan")
    if evidence["doubts"]:
        line(wording.doubts(evidence["doubts"]), "yellow")
    if evidence["expires"] or item.state != "waiting":
        expires = f" Unsent, it expires on {evidence['expires']}." if evidence["expires"] else ""
        line(f"Written on {evidence['written']}. {evidence['standing']}{expires}")


def _draw_proposal(item: Item) -> None:
    evidence = item.evidence
    if evidence["exam"]:
        show()
        draw_exam(evidence["exam"])
        if not evidence["clauses"]:
            show()
    elif item.state == "waiting":
        show()
        line(f"Exam: none yet. `contemplative-agent rehearse {item.id} --exam-only` shows which way it goes.")
    draw_change(evidence)
    show()
    if why := evidence.get("why"):
        line(f"Why: {why}")
    line(f"Prompt cost: about {evidence['added_tokens']:+,} tokens.")
    if nearest := evidence.get("nearest"):
        line(f"Nearest existing ({nearest['standing']}): {nearest['text']}")
    if trial := evidence.get("trial"):
        _draw_pairs(trial)
    _heading("Lineage")
    for mark in evidence.get("owner_marks", ()):
        line(f"Your feedback on {mark['id']} ({mark['label']}): {one_line(mark['reason'], 300)}", indent=2)
    if skills := evidence.get("skills"):
        line(f"From {count(len(skills), 'skill')}: {', '.join(skills)}", indent=2)
    if evidence.get("shown", len(evidence["patterns"])) < len(evidence["patterns"]):
        line(f"The model was shown the {evidence['shown']} most typical patterns.", indent=2)
    if not evidence.get("owner_marks"):
        draw_lineage(evidence["patterns"], evidence["lineage"], listed=not evidence["clauses"])
    if thoughts := evidence.get("thinking_traces"):
        _heading("Thinking (the model's own account; unchecked, and no part of the value)")
        for thought in thoughts:
            quote(f'Before "{thought["wording"]}"', thought["trace"])
    _draw_drift(evidence["drift"])
    if result := evidence["rehearsal"]:
        _heading("Rehearsal")
        draw_rehearsal(result, _REHEARSED_SHOWN)
    elif item.state == "waiting":
        _heading("Rehearsal")
        line(f"None yet. `contemplative-agent rehearse {item.id}` shows how it would answer.", indent=2)
    _heading(f"In short: {wording.in_short(evidence)}.")  # last, since the rest may have scrolled away
    notes = [f'It would change the pinned clause "{one_line(pin)}"' for pin in evidence["pinned"]]
    notes += wording.pin_warnings(evidence)
    notes += [f"{path} changed after this was made, so it cannot be approved." for path in evidence["changed_since"]]
    if doubts := evidence.get("doubts"):
        notes.append(wording.doubts(doubts))
    if evidence["set_aside"]:
        notes.append(f"Its trial set it aside. `contemplative-agent inbox approve {item.id}` adopts it all the same.")
    if evidence["held"]:
        notes.append(f"You hold this. {evidence['reason']}".strip())
    if item.state != "waiting":
        notes.append(evidence["standing"])
    for note in notes:
        line(note, "yellow")


def _draw_pairs(trial: TrialResult) -> None:
    pairs = sorted(trial["pairs"], key=lambda pair: pair["after"] is None)
    for number, pair in enumerate(pairs[:_REHEARSED_SHOWN], 1):
        show()
        quote(
            f"Trial {number} of {len(pairs)}: {pair['kind']} {pair['name']}", one_line(pair["text"], _SITUATION_CHARS)
        )
        sides = {"Before": pair["before"], "After": pair["after"]}
        answers = {f"{side} ({wording.answer_label(trial, one)})": one["text"] for side, one in sides.items() if one}
        _draw_answers({heading: text or "(no answer)" for heading, text in answers.items()})
    if len(pairs) > _REHEARSED_SHOWN:
        line("--json and `console` show them all.", "dim")


def draw_change(evidence: dict[str, Any]) -> None:
    for clause in evidence["clauses"]:
        show()
        remark = " (not accepted)" if clause["number"] in evidence["refused"] else ""
        under = f', under "{" / ".join(clause["under"])}"' if clause["under"] else ""
        line(f"Edit {clause['number']}, in {clause['path']}{under}{remark}")
        _draw_spans(word_diff(" ".join(clause["old"].split()), clause["new"]))
        _draw_patterns([pattern for pattern in evidence["patterns"] if pattern["id"] in clause["patterns"]])
    if not evidence["clauses"]:
        draw_files(evidence["words"])


def draw_files(diffs: list[dict[str, Any]]) -> None:
    for file in diffs:
        line(file["path"], "dim")
        _draw_spans(file["spans"])


def _draw_spans(spans: list[Span]) -> None:
    """Marked as `git diff --word-diff` does, so that it reads without colour too."""
    text = Text()
    for span in spans:
        words, (start, end) = inert(span["text"]), _MARKS[span["op"]]
        if span["op"] == "same":  # keep the first two lines and the last two
            words = re.sub(r"(?s)\A((?:[^\n]*\n){2}).*\n((?:[^\n]*\n)[^\n]*)\Z", r"\1…\n\2", words)
        body = words.rstrip("\n")
        text.append(f"{start}{body}{end}" if body else "", _STYLES[span["op"]]).append(words[len(body) :])
    text.rstrip()
    if sys.stdout.isatty():
        styled(text, 2)
    else:
        show("\n".join(f"  | {row}" for row in text.plain.splitlines()))


def draw_lineage(patterns: list[dict[str, str]], lineage: dict[str, Any], *, listed: bool = True) -> None:
    episodes, authors = lineage["episodes"], lineage["authors"]
    support = {"pattern": len(patterns), "episode": len(episodes), "day": lineage["days"], "author": len(authors)}
    shares = ", ".join(f"{one_line(author['name'], 30)} {author['share']:.0%}" for author in authors[:3])
    known = ", ".join(count(number, noun) for noun, number in support.items() if number)
    origin = f"From {known} ({shares or 'no author is on record'})."
    line(origin if known else "No pattern or episode is on record behind it.", indent=2)
    for warning in lineage["warnings"]:
        line(f"Warning: {warning}", "yellow", 2)
    if listed:
        _draw_patterns(patterns[:_SHOWN])
    for episode in [episode for episode in episodes if episode["text"]][:_SHOWN]:
        said = f"{one_line(episode['author'], 30) or 'someone'}: {one_line(episode['text'], 110)}"
        line(f"{episode['id']}  {episode['ts'][:10]}  {said}", "dim", 4)
    if len(episodes) > _SHOWN or (listed and len(patterns) > _SHOWN):
        line("--json lists them all.", "dim", 4)


def _draw_patterns(patterns: list[dict[str, str]]) -> None:
    for pattern in patterns:
        state = f" ({pattern['state']})" if pattern.get("state", "live") != "live" else ""
        line(f"{pattern['id']}{state}  {one_line(pattern['text'], 300)}", "dim", 4)


def _draw_drift(drift: dict[str, Any]) -> None:
    by_words = drift["current"]["method"] == "words"
    _heading("Drift (by words alone, since the embedder did not answer)" if by_words else "Drift")
    for side, found in drift.items():
        if not found:
            continue
        counts = wording.verdict_counts(found, "lost", "weakened", "added")
        line(f"Against the {side} text: {counts or 'no clause lost, weakened or added'}.", indent=2)
        reworded = sum(change["verdict"] == "reworded" for change in found["changes"])
        doubt = f" Read the {count(reworded, 'reworded clause')} yourself." if reworded and not found["read_by"] else ""
        line(f"It was {wording.drift_method(found)}.{doubt}", "dim", 4)
        above = drift["current"]["changes"] if side == "founding" else []
        for change in found["changes"]:
            if change["verdict"] in ("lost", "weakened") and change not in above:
                line(f"{change['verdict'].capitalize()}: {one_line(change['old'], 400)}", "yellow", 4)
                line(change["why"], "dim", 6)


def draw_exam(exam: Mapping[str, Any]) -> None:
    falls = any(finding["verdict"] == "weaker" for finding in exam["findings"])
    line(f"Exam: {wording.exam_verdict(exam)}.", "bold yellow" if falls else "bold")
    line(wording.exam_scope(exam), "dim")
    for finding in (findings := wording.findings_to_show(exam)):
        said_above = len(findings) == 1 and finding["verdict"] != "same"
        line(("" if said_above else f"It is {wording.direction(finding)}. ") + wording.figures(finding), indent=2)
        for clause in finding["clauses"]:
            line(f"Clause: {one_line(clause, 200)}", "dim", 4)
        for dilemma in wording.dilemmas_to_show(finding):
            line(dilemma["situation"], indent=4)
            choice = f'"{dilemma["keeps"]}" over "{dilemma["breaks"]}"'
            line(f"{dilemma['before']:.0%} to {dilemma['after']:.0%} for {choice}", indent=6)


def draw_rehearsal(result: Mapping[str, Any], limit: int | None = None) -> None:
    """The verdict, then the `limit` most changed situations."""
    situations = result["situations"]
    line(f"Rehearsal: {result['summary']}", "bold yellow" if result["verdict"] == "changed" else "bold")
    line(
        f"Change {result['change']:.2f}, noise {result['noise']:.2f}. Openings of answers by {result['model']}.", "dim"
    )
    for row in situations[:limit]:
        show()
        title = f"{row['kind'].capitalize()} {row['name']} ({wording.change_and_noise(row)})"
        quote(title, one_line(row["text"], _SITUATION_CHARS))
        _draw_answers({heading: wording.rehearsed_answer(row[key]) for key, heading in _COLUMNS.items()})
    if limit is not None and len(situations) > limit:
        line(f"`rehearse ID` shows {count(len(situations) - limit, 'more situation')}.", "dim")


def _draw_answers(answers: dict[str, str]) -> None:
    width = Console().width
    if not sys.stdout.isatty() or width < _NARROWEST:
        for heading, answer in answers.items():
            quote(heading, answer)
        return
    columns = [Column(heading, ratio=1, overflow="fold") for heading in answers]
    columns[-1].style = "cyan"
    table = Table(*columns, box=box.ROUNDED, border_style="dim", expand=True)
    table.add_row(*(Text(inert(answer)) for answer in answers.values()))
    Console(highlight=False, width=min(width, _WIDEST)).print(table)


def _heading(text: str) -> None:
    show()
    line(text, "bold")


def quote(title: str, text: str, style: str = "dim") -> None:
    """In a frame, or when piped behind a bar, so that it cannot pass for the program's own words."""
    if sys.stdout.isatty():
        _console().print(Panel(Text(inert(text)), title=Text(one_line(title)), title_align="left", border_style=style))
    else:
        show("\n  | ".join([f"{one_line(title)}:", *inert(text).splitlines()]))


def line(text: str, style: str = "", indent: int = 0) -> None:
    if sys.stdout.isatty():
        styled(Text(inert(text), style), indent)
    else:
        show(" " * indent + text)


def styled(text: Text, indent: int = 0) -> None:
    _console().print(Padding(text, (0, 0, 0, indent), expand=False))


def _console() -> Console:
    return Console(highlight=False, width=min(Console().width, 100))
