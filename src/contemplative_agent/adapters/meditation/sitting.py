"""The meditation itself: cycles without outside input, which weigh policies, prune them and carry belief forward."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from contemplative_agent.adapters.meditation.pomdp import Array, Pomdp, normalised

HORIZON = 3
PRUNE_BELOW = 0.1
"""Of the weight that every policy has at first."""
SETTLED = 1e-3


@dataclass(frozen=True)
class Cycle:
    belief: Array
    policies: dict[tuple[int, ...], float]
    """Those not pruned, with their weights."""


def entropy(chances: Array) -> Array:
    """In nats, along the first axis."""
    return np.asarray(-(chances * np.log(np.where(chances > 0, chances, 1))).sum(axis=0))


def expected_free_energy(model: Pomdp, preferences: Array, belief: Array, policy: Sequence[int]) -> float:
    """Summed over the steps: risk, KL[Q(o) || softmax(C)], plus ambiguity, E_Q(s) H[P(o|s)]."""
    wanted, total = np.log(normalised(np.exp(preferences))), 0.0
    for action in policy:
        outcomes = model.likelihood[action] @ belief
        total += float(-entropy(outcomes) - outcomes @ wanted + entropy(model.likelihood[action]) @ belief)
        belief = model.transition[action] @ belief
    return total


def sit(model: Pomdp, preferences: Array, belief: Array, cycles: int, horizon: int = HORIZON) -> list[Cycle]:
    """The start, then each cycle until nothing moves. With no outcome to learn from, belief is only predicted."""
    everything = list(product(range(len(model.transition)), repeat=horizon))
    path = [Cycle(belief, dict.fromkeys(everything, 1 / len(everything)))]
    for _ in range(cycles):
        last = path[-1]
        energies = np.array([expected_free_energy(model, preferences, last.belief, p) for p in last.policies])
        weights = normalised(np.array(list(last.policies.values())) * np.exp(energies.min() - energies))
        weights = normalised(np.where(weights < PRUNE_BELOW / len(everything), 0, weights))
        policies = {policy: float(weight) for policy, weight in zip(last.policies, weights, strict=True) if weight}
        belief = weights @ (model.transition[[policy[0] for policy in last.policies]] @ last.belief)
        path.append(Cycle(belief, policies))
        if abs(belief - last.belief).sum() + abs(weights - list(last.policies.values())).sum() < SETTLED:
            break
    return path
