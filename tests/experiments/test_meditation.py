import json
from itertools import product
from math import log, prod
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from contemplative_agent.adapters.meditation import (
    Pomdp,
    expected_free_energy,
    filtered,
    fit,
    held_out_gain,
    reestimated,
    run_cycles,
    steps_of,
)
from contemplative_agent.memory.episodes import EpisodeLog

SHARP, BLIND, STAY, SWAP = np.eye(2), np.full((2, 2), 0.5), np.eye(2), np.eye(2)[::-1]
EVEN, INDIFFERENT = np.array([0.5, 0.5]), np.zeros(2)


def model(likelihoods, transitions):
    return Pomdp(np.array(likelihoods, float), np.array(transitions, float), EVEN)


def simulated(size, stay, seed=0):
    """Steps from a world that is silent 90% of the time in one state and 20% in the other."""
    random, state, steps, states = np.random.default_rng(seed), 0, [], []
    for _ in range(size):
        outcome = random.choice(4, p=[[0.9, 0.06, 0.02, 0.02], [0.2, 0.3, 0.2, 0.3]][state])
        steps.append((int(random.integers(3)), int(outcome)))
        states.append(state)
        state = state if random.random() < stay else 1 - state
    return steps, np.array(states)


def test_filtering_gives_the_umbrella_world_in_closed_form():
    umbrella = model([[[0.9, 0.2], [0.1, 0.8]]], [[[0.7, 0.3], [0.3, 0.7]]])
    beliefs, chances = filtered(umbrella, [(0, 0), (0, 0)])
    assert beliefs[:, 0] == approx([9 / 11, 621 / 703])
    assert chances == approx([11 / 20, 703 / 1100])


def test_a_round_of_baum_welch_equals_the_sum_over_all_paths():
    random = np.random.default_rng(1)
    a, b = (random.dirichlet(np.ones(n), (3, 2)).transpose(0, 2, 1) for n in (4, 2))
    steps = [(0, 1), (2, 0), (0, 3), (1, 2), (0, 1)]
    chance = {
        path: prod(a[u, o, s] for (u, o), s in zip(steps, path, strict=True))
        * prod(b[steps[t][0], path[t + 1], path[t]] for t in range(4))
        for path in product((0, 1), repeat=5)
    }
    usual = 4 * np.array([[2], [3], [2], [2]]) / 9  # each outcome's count, plus one
    seen, moved, first = np.ones_like(a) * usual, np.ones_like(b) + 4 * np.eye(2), np.ones(2)
    for path, weight in chance.items():
        share = weight / sum(chance.values())
        first[path[0]] += share
        for t, (action, outcome) in enumerate(steps):
            seen[action, outcome, path[t]] += share
            if t < 4:
                moved[action, path[t + 1], path[t]] += share
    found = reestimated(Pomdp(a, b, EVEN), steps)
    assert found.likelihood == approx(seen / seen.sum(1, keepdims=True))
    assert found.transition == approx(moved / moved.sum(1, keepdims=True))
    assert found.prior == approx(first / 3)


@pytest.mark.parametrize(
    ("likelihood", "preferences", "belief", "policy", "energy"),
    [
        (SHARP, INDIFFERENT, EVEN, [0], 0),  # no risk and no ambiguity
        (BLIND, INDIFFERENT, EVEN, [0], log(2)),  # all ambiguity
        (SHARP, np.log([3, 1]), EVEN, [0], log(4 / 3) / 2),  # all risk: KL[(1/2, 1/2) || (3/4, 1/4)]
        (SHARP, np.log([3, 1]), np.array([1.0, 0]), [0, 0], log(4 / 3) + log(4)),  # the state swaps between the steps
    ],
)
def test_expected_free_energy_in_closed_form(likelihood, preferences, belief, policy, energy):
    assert expected_free_energy(model([likelihood], [SWAP]), preferences, belief, policy) == approx(energy)


def test_a_blind_policy_halves_its_odds_each_cycle_until_it_is_pruned():
    path = run_cycles(model([SHARP, BLIND], [STAY, STAY]), INDIFFERENT, EVEN, 50, horizon=1)
    assert [cycle.policies.get((1,)) for cycle in path] == approx([1 / 2, 1 / 3, 1 / 5, 1 / 9, 1 / 17, None, None])


def test_without_input_belief_relaxes_geometrically_to_the_stationary_state():
    path = run_cycles(model([BLIND], [[[0.9, 0.3], [0.1, 0.7]]]), INDIFFERENT, np.array([0.0, 1]), 6)
    assert [cycle.belief[1] for cycle in path] == approx([0.25 + 0.75 * 0.6**n for n in range(7)])


def test_a_hidden_state_is_recovered_when_there_is_one_and_not_claimed_when_there_is_none():
    steps, states = simulated(600, stay=0.97)
    fitted = fit(steps)
    assert fitted.likelihood[:, 0].mean(axis=0) == approx([0.9, 0.2], abs=0.08)
    assert ((filtered(fitted, steps)[0][:, 1] > 0.5) == states).mean() > 0.85
    gain, error = held_out_gain(steps)
    assert gain > 2 * error
    gain, error = held_out_gain(simulated(600, stay=0.5)[0])
    assert gain < 2 * error


@pytest.mark.parametrize("log_kind", ["native", "2.x, answer first", "2.x, reply first"])
def test_an_answer_is_credited_to_the_text_that_drew_it(agent, log_kind):
    acts = [("post", "p1", ""), ("comment", "p2", "ash"), ("comment", "p3", "ash"), ("upvote", "p3", "ash")]
    acts += [("reply", "p2", "fern"), ("reply", "p1", "Fern")]
    with agent.workspace() as workspace:
        log = EpisodeLog(workspace)
        for action, post, name in acts:
            lines = [("activity", {"action": action, "post_id": post, "target_agent": name})]
            if action == "reply" and log_kind != "native":
                received = ("interaction", {"direction": "received", "post_id": post, "agent_name": name})
                lines.insert(log_kind.endswith("reply first"), received)
            for kind, data in lines:
                log.append(kind, data) if log_kind == "native" else agent.add_episode(kind=kind, **data)
        # The post drew a known voice, the first comment a new one, and the rest nothing.
        assert steps_of(log.read(log.files())) == [(2, 1), (0, 2), (0, 0), (1, 0), (1, 0)]


def test_meditate_plots_what_it_found_and_changes_no_value(agent):
    assert "a fit needs 10" in agent("meditate").out
    for number, (_, outcome) in enumerate(simulated(120, stay=0.95)[0]):
        agent.add_episode(days_ago=3, post_id=f"p{number}")
        for _ in range(outcome):
            agent.add_episode(3, "interaction", direction="received", post_id=f"p{number}", agent_name="fern")
    assert agent("meditate", "--days", 2, "--json").json["steps_in_log"] == 0
    before = {path: path.read_bytes() for path in agent.home.rglob("*.md")}

    dry = agent("meditate", "--dry-run", "--cycles", 3, "--json").json
    assert (dry["steps"], dry["cycles_run"], dry["report"]) == (120, 3, None)
    assert not list(agent.home.glob("reports/meditation*"))
    page = Path(agent("meditate").out.rpartition("Plots: ")[2].strip())
    saved = json.loads(page.with_suffix(".json").read_text())
    assert saved["belief_trajectory"][:4] == dry["belief_trajectory"]
    assert saved["pruned_policies"] > 0 and saved["final_beliefs"] != approx(saved["initial_beliefs"])
    assert page.read_text().count("<svg") == 3
    assert {path: path.read_bytes() for path in agent.home.rglob("*.md")} == before
    assert not agent.ollama.routes and not agent.sandbox.requests and agent.inbox() == []
