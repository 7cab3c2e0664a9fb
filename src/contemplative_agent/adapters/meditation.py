"""Meditation: a POMDP fitted to the log, then run in cycles without outside input."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from contemplative_agent.memory.episodes import Episode

ACTIONS = ("comment", "reply", "post")
OUTCOMES = ("silence", "one answer", "a new voice", "several answers")
PREFERENCES = (0.0, 0.2, 0.5, 1.0)
"""Log-preferences over the outcomes."""

Step = tuple[int, int]
"""An action and its outcome, by their places above."""


def _answerer(episode: Episode) -> str | None:
    """2.x logs an answer as it is received. This program logs it with its own reply."""
    if episode.type == "interaction" and episode.text("direction") == "received":
        return episode.text("agent_name").casefold()
    if episode.native and episode.type == "activity" and episode.text("action") == "reply":
        return episode.text("target_agent").casefold()
    return None


def steps_of(episodes: Iterable[Episode]) -> list[Step]:
    """An answer is credited to the agent's latest text in the same thread."""
    texts: list[tuple[int, list[bool]]] = []
    threads: dict[str, list[list[bool]]] = {}
    voices: set[str] = set()
    replied_to = None
    for episode in sorted(episodes, key=lambda episode: episode.at):
        thread = episode.text("post_id")
        earlier = threads.setdefault(thread, []) if thread else []
        if (name := _answerer(episode)) is not None:
            # 2.x may log what it received just after the reply to it, which cannot be what drew it.
            late = not episode.native and replied_to == (thread, name, True)
            if candidates := earlier[:-1] if late else earlier:
                candidates[-1].append(name not in voices)
            voices.add(name)
            replied_to = None if late else (thread, name, False)
        if episode.type == "activity" and (action := episode.text("action")) in ACTIONS:
            texts.append((ACTIONS.index(action), []))
            earlier.append(texts[-1][1])
            target = (thread, episode.text("target_agent").casefold())
            replied_to = (*target, True) if action == "reply" and replied_to != (*target, False) else None
    return [(action, OUTCOMES.index(_outcome(answers))) for action, answers in texts]


def _outcome(answers: list[bool]) -> str:
    """Each answer is true if its author had not answered before."""
    if not answers:
        return "silence"
    if len(answers) > 1:
        return "several answers"
    return "a new voice" if answers[0] else "one answer"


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


def run_cycles(model: Pomdp, preferences: Array, belief: Array, cycles: int, horizon: int = HORIZON) -> list[Cycle]:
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
