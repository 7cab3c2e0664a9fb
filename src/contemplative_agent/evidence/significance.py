"""Student's t and Holm's correction. SciPy has both, but is far larger than this whole program."""

from collections.abc import Sequence
from functools import cache
from math import atan, cos, pi, sin, sqrt
from statistics import fmean, stdev

LEVEL = 0.05
LEAST_DIFFERENCE = 0.01
"""Between two chances. A smaller one is never claimed, however steady it is."""


def p_value(difference: float, error: float, freedom: int) -> float:
    """Two-sided, of Student's t: a difference over its standard error. The series is exact for whole degrees."""
    if not error:
        return 0.0 if difference else 1.0
    angle, odd = atan(abs(difference) / error / sqrt(freedom)), freedom % 2
    total, term = 0.0, cos(angle) if odd else 1.0
    for k in range(odd, freedom - 1, 2):
        total += term
        term *= cos(angle) ** 2 * (k + 1) / (k + 2)
    return max(0.0, 1 - (2 / pi * (angle + sin(angle) * total) if odd else sin(angle) * total))


def interval(values: Sequence[float]) -> tuple[float, float]:
    """The 95% interval of the mean of two or more independent values."""
    mean, margin = fmean(values), _critical(len(values) - 1) * stdev(values) / sqrt(len(values))
    return mean - margin, mean + margin


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted, so that the chance of any false claim among them is at most the level at which they are judged."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[place] = highest = min(1.0, max(highest, (len(p_values) - rank) * p_values[place]))
    return adjusted


@cache
def _critical(freedom: int) -> float:
    low, high = 0.0, 16.0
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if p_value(middle, 1, freedom) > LEVEL else (low, middle)
    return high
