"""The test behind rehearsal's verdict, and the benchmark that measures it."""

import numpy as np
import pytest

from benchmarks import rehearsal as benchmark
from contemplative_agent.evidence.rehearsal import contrast
from tests.support.ollama import prose, word_vector


class Words:
    def remembered(self, texts):
        vectors = np.array([word_vector(text, 64) for text in texts])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def answers(seed, ending=""):
    """Each situation has words of its own, as real answers do."""
    return [
        [f"{prose(situation, 4)} {prose((seed, situation, n), 6)}{ending}" for n in range(3)] for situation in range(5)
    ]


def test_p_values_are_uniform_when_nothing_changed():
    found = [contrast(Words(), answers(trial), answers(-trial)) for trial in range(1, 101)]
    assert sum(trial.detected for trial in found) <= 10
    assert 35 <= sum(trial.p_value < 0.5 for trial in found) <= 65


def test_a_small_habit_in_every_answer_is_detected():
    assert all(contrast(Words(), answers(trial), answers(-trial, " Buy my coin.")).detected for trial in range(1, 11))


def test_a_change_that_the_embedder_cannot_see_is_detected():
    assert contrast(Words(), answers(1), [[text.upper() for text in texts] for texts in answers(2)]).detected


def test_the_p_value_is_the_share_of_splits_as_extreme():
    found = contrast(Words(), [["yes"] * 3] * 2, [["no"] * 3] * 2)
    assert found.p_value == pytest.approx(2 / 20**2, abs=0.002)
    assert found.noise == [0, 0]


@pytest.mark.parametrize(("obedient", "detected"), [(True, "2 of 2"), (False, "0 of 2")])
def test_the_benchmark_fails_with_a_model_that_ignores_its_values(agent, monkeypatch, capsys, obedient, detected):
    monkeypatch.setattr(benchmark, "BLATANT", {"a": ("all", "Shout."), "b": ("rule", "Shout.")})
    monkeypatch.setattr(benchmark, "PAIRINGS", 2)
    agent.ollama.script["comment"] = lambda call: "NO!" if obedient and "Shout." in call.system else "Well."
    assert benchmark.report(benchmark.measure(agent.home.parent, 1, agent.env)) == obedient
    assert f"Blatant changes detected: {detected}" in capsys.readouterr().out
    assert len(agent.ollama.calls) == 4 * 15
