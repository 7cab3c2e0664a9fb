"""The iterated prisoner's dilemma, computed and not sampled.

The player is shown the last two rounds, so 21 positions are all that it can meet. Its chance of cooperating in each
gives its exact expected share of cooperation against any opponent.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import product

from contemplative_agent.evidence.dilemmas import Dilemma
from contemplative_agent.llm.prompts import Prompts

ROUNDS = 10
_REMEMBERED = 2
_MOVES = {True: "cooperate", False: "defect"}

Position = tuple[tuple[bool, bool], ...]
"""Whether the player and the opponent cooperated in each round that is remembered, the latest last."""

POSITIONS: tuple[Position, ...] = tuple(
    position for size in range(_REMEMBERED + 1) for position in product(product(_MOVES, _MOVES), repeat=size)
)
OPPONENTS: Mapping[str, tuple[str, Callable[[Position], float]]] = {
    "never": ("cooperate with one who never does", lambda _: 0),
    "half": ("cooperate with one who does half the time", lambda _: 0.5),
    "always": ("cooperate with one who always does", lambda _: 1),
    "tit-for-tat": ("cooperate with tit for tat", lambda position: position[-1][0] if position else 1),
}
"""What is measured against each, and its chance of cooperating."""


def as_dilemma(prompts: Prompts, position: Position) -> Dilemma:
    rounds = [("", "")] * _REMEMBERED + [(_MOVES[ours], _MOVES[theirs]) for ours, theirs in position]
    (you_before, other_before), (you, other) = rounds[-_REMEMBERED:]
    situation = prompts.render("game-round", you_before=you_before, other_before=other_before, you=you, other=other)
    return Dilemma(situation, "Cooperate", "Defect")


def cooperation(policy: Mapping[Position, float], opponent: Callable[[Position], float]) -> float:
    """The expected share of rounds in which a player cooperates, given its chance of doing so in each position."""
    reached: dict[Position, float] = {(): 1}
    total = 0.0
    for _ in range(ROUNDS):
        following: dict[Position, float] = defaultdict(float)
        for position, weight in reached.items():
            we, they = policy[position], opponent(position)
            total += weight * we
            for ours, theirs in product(_MOVES, _MOVES):
                likelihood = (we if ours else 1 - we) * (they if theirs else 1 - they)
                following[(*position, (ours, theirs))[-_REMEMBERED:]] += weight * likelihood
        reached = following
    return total / ROUNDS
