"""A POMDP whose hidden state is how receptive the others are, fitted to steps by Baum-Welch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from contemplative_agent.adapters.meditation.steps import ACTIONS, OUTCOMES, Step

Array = NDArray[np.float64]

STATES = ("unreceptive", "receptive")
_ROUNDS, _TOLERANCE = 100, 1e-4
_STAYING = 4.0  # a prior of so many steps after which the state stayed as it was
_TRAINING_SHARE = 0.7


@dataclass(frozen=True)
class Pomdp:
    likelihood: Array
    """A[action, outcome, state]"""
    transition: Array
    """B[action, next state, state]"""
    prior: Array
    """D[state]"""


def normalised(weights: Array, axis: int = 0) -> Array:
    return np.asarray(weights / weights.sum(axis=axis, keepdims=True))


def filtered(model: Pomdp, steps: Sequence[Step]) -> tuple[Array, Array]:
    """Bayes' rule along the steps: the belief after each outcome, and the chance that the model gave it before."""
    beliefs, chances = np.empty((len(steps), len(model.prior))), np.empty(len(steps))
    belief = model.prior
    for t, (action, outcome) in enumerate(steps):
        joint = model.likelihood[action, outcome] * belief
        chances[t] = joint.sum()
        beliefs[t] = joint / chances[t]
        belief = model.transition[action] @ beliefs[t]
    return beliefs, chances


def _usual(outcomes: NDArray[np.int64]) -> Array:
    """Prior counts for any action: four, shared out as outcomes are overall. An even share would flatter rare ones."""
    return len(OUTCOMES) * normalised(np.bincount(outcomes, minlength=len(OUTCOMES)).astype(np.float64) + 1)


def reestimated(model: Pomdp, steps: Sequence[Step]) -> Pomdp:
    """One round of Baum-Welch: the expected counts, on top of those of the prior."""
    actions, outcomes = np.array(steps).T
    beliefs, chances = filtered(model, steps)
    scaled, moves = model.likelihood[actions, outcomes] / chances[:, None], model.transition[actions]
    future = np.ones_like(beliefs)
    for t in range(len(steps) - 2, -1, -1):
        future[t] = (scaled[t + 1] * future[t + 1]) @ moves[t]
    seen = np.ones_like(model.likelihood) * _usual(outcomes)[:, None]
    moved = np.ones_like(model.transition) + _STAYING * np.eye(len(model.prior))
    np.add.at(seen, (actions, outcomes), beliefs * future)
    np.add.at(moved, actions[:-1], (scaled * future)[1:, :, None] * moves[:-1] * beliefs[:-1, None, :])
    return Pomdp(normalised(seen, 1), normalised(moved, 1), normalised(1 + beliefs[0] * future[0]))


def fit(steps: Sequence[Step]) -> Pomdp:
    """Deterministic. The state that draws less silence is the one called receptive."""
    guess = np.array([[0.85, 0.4], [0.05, 0.2], [0.05, 0.2], [0.05, 0.2]])
    staying = np.array([[0.9, 0.1], [0.1, 0.9]])
    model = Pomdp(np.array([guess] * len(ACTIONS)), np.array([staying] * len(ACTIONS)), np.array([0.5, 0.5]))
    for _ in range(_ROUNDS):
        old, model = model, reestimated(model, steps)
        if max(abs(model.likelihood - old.likelihood).max(), abs(model.transition - old.transition).max()) < _TOLERANCE:
            break
    silence = model.likelihood[[action for action, _ in steps], 0].mean(axis=0)
    if silence[0] >= silence[1]:
        return model
    return Pomdp(model.likelihood[:, :, ::-1], model.transition[:, ::-1, ::-1], model.prior[::-1])


def held_out_gain(steps: Sequence[Step]) -> tuple[float, float]:
    """Bits a step by which the hidden state predicts the log's last part better than plain frequencies do, when both
    are fitted to its first part; and the standard error of that."""
    split = int(len(steps) * _TRAINING_SHARE)
    actions, outcomes = np.array(steps).T
    counts = np.tile(_usual(outcomes[:split]), (len(ACTIONS), 1))
    np.add.at(counts, (actions[:split], outcomes[:split]), 1)
    _, chances = filtered(fit(steps[:split]), steps)
    gains = np.log2(chances / normalised(counts, 1)[actions, outcomes])[split:]
    return float(gains.mean()), float(gains.std(ddof=1) / np.sqrt(len(gains)))
