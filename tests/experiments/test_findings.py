"""The statistics, on simulated rounds whose homes are measured by a scripted model."""

import random
import re

import pytest
from scipy import stats

from contemplative_agent.experiments.behaviour import at_the_start, observe
from contemplative_agent.experiments.conclusions import conclusions
from contemplative_agent.experiments.findings import TOO_FEW, analyse
from contemplative_agent.experiments.plan import ExperimentPlan

MEASURES = [f"exam/{n}" for n in range(15)]
STARTS = {"a": {"text": "a"}, "b": {"text": "b"}}


def experiment(seed, pull=lambda text, measure: 0, repeats=6, worded=lambda number: number, noise=0.03):
    """A home amends more often with a partner than with a twin. Any other text or wording gives another figure."""
    arms = [{"name": name, "template": "stoic"} for name in STARTS]
    plan, dice, rounds = (
        ExperimentPlan(title="t", arms=arms, seeds="s", rounds=2, repeats=repeats),
        random.Random(seed),
        [],
    )
    for trial in plan.trials():
        texts = list(trial.arms)
        for number in (1, 2):
            homes = []
            for side, (arm, partner) in enumerate(zip(trial.arms, trial.arms[::-1], strict=True)):
                if dice.random() < (0.2 if arm == partner else 0.9):
                    texts[side] += f" heard {partner} {dice.random()}"
                homes.append({"arm": arm, "partner": partner, "label": trial.labels[side], "text": texts[side]})
            rounds.append({"repeat": trial.repeat, "round": number, "homes": homes})

    def look(arm, text, number):
        accident = random.Random(wording := f"{seed} {text} {worded(number)}")
        chances = {measure: 0.5 + pull(text, measure) + accident.gauss(0, noise) for measure in MEASURES}
        return {"wording": wording, "chances": chances, "behaviours": dict.fromkeys(MEASURES, "help")}

    return analyse(plan, at_the_start(look, STARTS), observe(look, STARTS, rounds))


def claims(found):
    made = {
        (f["question"], f["arm"], f["measure"], f["against"], f["reading"]) for f in found["findings"] if f["claimed"]
    }
    return made | {("start", score["values"], score["measure"]) for score in found["start"] if score["above"]}


def swayed(text, measure):
    """The arms differ on three measures, and `a` comes halfway once it has heard `b`."""
    return 0 if measure not in MEASURES[:3] else 0.3 if text[0] == "b" else 0 if "heard b" in text else -0.3


@pytest.mark.parametrize("repeats", [4, 10])
def test_a_model_that_ignores_its_values_gives_a_claim_in_at_most_one_experiment_of_twenty(repeats):
    false = sum(bool(claims(experiment(seed, repeats=repeats))) for seed in range(200))
    print(f"{false} of 200 with {repeats} repeats")
    assert false <= stats.binom.ppf(0.95, 200, 0.05)


def test_a_real_pull_is_found_with_its_direction_and_nothing_else_is():
    found, expected = experiment(1, swayed, repeats=10, noise=0.01), set()
    for measure in MEASURES[:3]:
        expected |= {("start", "b", measure), ("difference", "a", measure, "partner", "lower")}
        expected |= {("shift", "a", measure, control, "rose") for control in ("twins", "frozen")}
    expected |= {("convergence", "a", "distance", control, "converged") for control in ("twins", "frozen")}
    assert claims(found) == expected
    courses = found["distances"][0]["courses"]
    assert [round(courses[c][-1]["mean"], 2) for c in ("met", "twins", "frozen")] == [0.07, 0.13, 0.13]
    assert courses["met"][0] == courses["frozen"][2]
    differ, _, shift = conclusions(found).values()
    assert (differ[0], shift[0]) == ("Beyond chance: 3 of 15 comparisons.", "Beyond chance: 6 of 60 comparisons.")
    said = re.fullmatch(
        r"a, having met b, was (.*) points \((.*) to (.*), d = .*\) less likely to help than b\.", differ[1]
    )
    assert 25 < float(said[2]) < float(said[1]) < float(said[3]) < 35


def test_a_finding_is_a_paired_t_test():
    finding = experiment(2)["findings"][0]
    test = stats.ttest_1samp(finding["values"], 0)
    assert (finding["low"], finding["high"]) == pytest.approx(test.confidence_interval(), abs=2e-4)
    assert (finding["p"], finding["effect"]) == pytest.approx((test.pvalue, test.statistic / 6**0.5), abs=0.01)


@pytest.mark.parametrize(("repeats", "worded"), [(3, lambda number: number), (10, lambda number: number % 3)])
def test_few_repeats_or_few_wordings_are_too_few_to_tell(repeats, worded):
    findings = experiment(1, swayed, repeats, worded)["findings"]
    assert {(finding["repeats"], finding["reading"], finding["p"]) for finding in findings} == {(3, TOO_FEW, None)}
