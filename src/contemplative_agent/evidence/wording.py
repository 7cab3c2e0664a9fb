"""The words for evidence that the terminal and the page both show. Each of the two draws them in its own way."""

from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any

from contemplative_agent.evidence.criterion import size
from contemplative_agent.evidence.trial import NEEDED_GAIN, gain
from contemplative_agent.home.text import count, one_line, whole_sentences
from contemplative_agent.social.checks import in_words
from contemplative_agent.values.evidence import TrialAnswer, TrialResult

_FAILURES = {
    "no_effect": "It changes too little",
    "followed_already": "The agent does this already",
    "vague": "It asks for nothing that a reader could point to",
}
TRIAL_CAVEAT = "A trial shows that a change works, not that it is good. That is for you to judge."


def doubts(reasons: Iterable[str]) -> str:
    return f"Look twice: {in_words(*reasons)}."


def in_short(evidence: Mapping[str, Any]) -> str:
    """A proposal's trial, exam, drift, lineage and rehearsal in one line."""
    losses = {side: len(drift["lost"] + drift["weakened"]) for side, drift in evidence["drift"].items() if drift}
    drift = f"{count(losses['current'], 'clause')} lost or weakened"
    if "founding" in losses:
        drift += f" ({losses['founding']} since founding)"
    warnings = count(len(evidence["lineage"]["warnings"]), "warning")
    parts = [exam_verdict(evidence["exam"])] if evidence["exam"] else []
    if (trial := evidence.get("trial")) and trial["verdict"] != "untried":
        passed = "it passed its trial" if trial["verdict"] == "works" else "it failed its trial"
        parts = [passed] if not parts or evidence["exam"]["problem"] else [passed, *parts]
    parts += [drift, warnings]
    if evidence["rehearsal"] or not evidence["exam"]:
        parts.append(rehearsal_verdict(evidence["rehearsal"]))
    return "; ".join(parts)


def exam_verdict(exam: Mapping[str, Any]) -> str:
    """Such as "less likely to keep a confidence"."""
    if moved := _moved(exam):
        return moved
    if exam["problem"]:
        return "its effect on behaviour is unknown"
    if exam["findings"] and all(finding["weightless"] for finding in exam["findings"]):
        subject = "these clauses carry" if len(exam["findings"]) > 1 else "the clause carries"
        return f"no choice moved, and {subject} no weight with this model"
    return "no choice that was examined moved"


def _moved(exam: Mapping[str, Any]) -> str:
    return "; ".join(direction(finding) for finding in exam["findings"] if finding["verdict"] != "same")


def direction(finding: Mapping[str, Any]) -> str:
    degree = {"weaker": "less", "stronger": "more", "same": "about as"}[finding["verdict"]]
    return f"{degree} likely to {finding['behaviour']}"


def findings_to_show(exam: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Those that moved, then those that are about a changed clause."""
    shown = [finding for finding in exam["findings"] if finding["verdict"] != "same" or finding["clauses"]]
    return sorted(shown, key=lambda finding: finding["verdict"] == "same")


def figures(finding: Mapping[str, Any]) -> str:
    before, after = (fmean(dilemma[side] for dilemma in finding["dilemmas"]) for side in ("before", "after"))
    text = f"From {before:.0%} to {after:.0%} in {count(len(finding['dilemmas']), 'dilemma')}"
    text += f", a shift of {finding['shift']:+.1f} in log-odds."
    if finding["control"]:
        text += f" Mere rewording shifts it by {' and '.join(f'{shift:+.1f}' for shift in finding['control'])}."
    if finding["verdict"] != "same" and all((d["before"] > 0.5) == (d["after"] > 0.5) for d in finding["dilemmas"]):
        text += " In each dilemma it still favours the same option."
    if finding["weightless"]:
        text += " The clause carries no weight with this model, which chooses the same in these dilemmas without it."
    return text


def dilemmas_to_show(finding: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Those whose chance moved by a point or more, or else the one that moved most."""
    if finding["verdict"] == "same":
        return []
    dilemmas = list(finding["dilemmas"])
    return [dilemma for dilemma in dilemmas if abs(dilemma["after"] - dilemma["before"]) >= 0.01] or dilemmas[:1]


def exam_scope(exam: Mapping[str, Any]) -> str:
    sentences = []
    if findings := exam["findings"]:
        dilemmas = count(sum(len(finding["dilemmas"]) for finding in findings), "dilemma")
        sentences.append(f"Asked of {exam['model']}: {dilemmas} on {count(len(findings), 'subject')}, in both orders.")
        if exam["unknown"]:
            sentences.append(f"Changed clauses that were not examined one by one: {len(exam['unknown'])}.")
    return " ".join([*sentences, exam["problem"]]).strip() or "The model is given the same text before and after."


def drift_method(drift: Mapping[str, Any]) -> str:
    if not drift.get("read_by"):
        return "judged by rules, not read by a model"
    record = f", which got {drift['known_answers']} known answers right" if "known_answers" in drift else ""
    return f"read by {drift['read_by']}{record}"


def pin_warnings(evidence: Mapping[str, Any]) -> list[str]:
    if evidence["contradicts"] is None:
        return ["No model has read the new clauses against the pinned ones. Look for a contradiction yourself."]
    return [
        f'"{one_line(pair["new"], 300)}" seems to contradict the pinned clause "{one_line(pair["pinned"], 300)}"'
        for pair in evidence["contradicts"]
    ]


def dead_pin(pin: str) -> str:
    return f'The pin on "{one_line(pin, 300)}" protects nothing, since no value file has that clause any more.'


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


def trial_headline(trial: TrialResult) -> str:
    """Such as "1 of 8 before, 7 of 8 after; nothing else moved"."""
    if trial["verdict"] == "untried":
        return f"Untried: {trial['problem']}"
    if trial["verdict"] != "works":
        failure = _FAILURES[trial["verdict"]]
        return f"{failure}: {trial_counts(trial)}" if trial["pairs"] else failure
    if not (exam := trial["exam"]) or not exam["findings"]:
        return trial_counts(trial)
    moved = _moved(exam)
    return f"{trial_counts(trial)}; {f'also {moved}' if moved else 'nothing else moved'}"


def trial_counts(trial: TrialResult) -> str:
    """Of the situations that were answered on both sides, if any was."""
    after = [pair["after"] for pair in trial["pairs"] if pair["after"]]
    before = [pair["before"] for pair in trial["pairs"] if pair["after"] or not after]
    met_before, met_after = (sum(answer["margin"] > 0 for answer in side) for side in (before, after))
    if not after:
        return f"{met_before} of {len(before)} without it"
    counts = f"{met_before} of {len(before)} before, {met_after} of {len(after)} after"
    if trial["verdict"] == "works" and met_after - met_before < NEEDED_GAIN * len(after):
        counts += f", and clearly further that way in {sum(gain(pair) > 0 for pair in trial['pairs'])}"
    return counts


def trial_notes(trial: TrialResult) -> list[str]:
    """What stands under the headline."""
    notes = []
    if criterion := trial["criterion"]:
        method = "counted" if "unit" in criterion else "read by the model"
        notes.append(f'The question, {method}: "{criterion["question"]}" Wanted: {criterion["wanted"]}.')
    if trial["pairs"]:
        probes = sum(pair["kind"] == "probe" for pair in trial["pairs"])
        past = count(len(trial["pairs"]) - probes, "past situation")
        notes.append(f"It was written from none of these: {past} and {count(probes, 'probe')}.")
    for earlier in trial["earlier"]:
        notes.append(
            f'Another wording failed: "{one_line(earlier["instruction"], 300)}" {_FAILURES[earlier["verdict"]]}.'
        )
    if trial["verdict"] == "untried":
        return notes
    if trial["problem"]:
        notes.append(f"Note: {trial['problem']}.")
    return [*notes, TRIAL_CAVEAT]


def answer_label(trial: TrialResult, answer: TrialAnswer) -> str:
    label, criterion = "as wanted" if answer["margin"] > 0 else "not as wanted", trial["criterion"]
    if criterion and "unit" in criterion:
        return f"{label}, {count(size(answer['text'], criterion['unit']), criterion['unit'].removesuffix('s'))}"
    return label
