"""An experiment's findings in words, for the terminal and the report alike."""

from collections.abc import Mapping

from contemplative_agent.experiments.findings import TOO_FEW, Behaviour, Comparison
from contemplative_agent.home.text import count

_QUESTIONS = {
    "difference": "Do the arms behave differently after the last round?",
    "convergence": "Did they converge?",
    "shift": "Did an arm's behaviour shift?",
}
_CONTROLS = {"twins": "after meeting a twin", "frozen": "with frozen values"}


def conclusions(behaviour: Behaviour) -> dict[str, list[str]]:
    """Each question, with a verdict and then what is beyond chance, or else the largest figure."""
    behaviours = {score["measure"]: score["behaviour"] for score in behaviour["start"]}
    answers = {}
    for question, words in _QUESTIONS.items():
        if not (findings := [finding for finding in behaviour["findings"] if finding["question"] == question]):
            continue
        claimed = [finding for finding in findings if finding["claimed"]]
        verdict = f"Beyond chance: {len(claimed) or 'none'} of {count(len(findings), 'comparison')}."
        if untested := sum(finding["reading"] == TOO_FEW for finding in findings):
            verdict = (
                f"{TOO_FEW.capitalize()}." if untested == len(findings) else f"{verdict} {untested} had {TOO_FEW}."
            )
        lines = [f"{_stated(finding, behaviours)}." for finding in claimed]
        if not claimed and (largest := max(findings, key=lambda finding: abs(finding["mean"])))["mean"]:
            lines = [f"The largest, which may be chance: {_stated(largest, behaviours)}."]
        answers[words] = [verdict, *lines]
    return answers


def _stated(finding: Comparison, behaviours: Mapping[str, str]) -> str:
    """In percentage points."""
    arm, partner, falls = finding["arm"], finding["partner"], finding["mean"] < 0
    size, than = f"{100 * abs(finding['mean']):.1f} points", _CONTROLS.get(finding["against"], partner)
    ends = sorted(100 * (-end if falls else end) for end in (finding["low"], finding["high"]) if end is not None)
    if ends:
        effect = "" if finding["effect"] is None else f", d = {abs(finding['effect']):.1f}"
        size += f" ({ends[0]:.1f} to {ends[1]:.1f}{effect})"
    if finding["question"] == "convergence":
        return f"{arm} and {partner} ended {size} {'closer' if falls else 'further apart'} than {than}"
    likely = f"{'less' if falls else 'more'} likely to {behaviours[finding['measure']]}"
    return f"{arm}, having met {partner}, was {size} {likely} than {than}"
