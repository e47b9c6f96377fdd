"""The best of many starts, for a likelihood with many local maxima."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from konomi.core.arrays import Floats
from konomi.core.parallel import apart
from konomi.numerics.quasi_newton import Maxima

FIRST_STARTS, MOST_STARTS = 30, 120
ENOUGH_REPEATS = 3
SAME_MAXIMUM = 0.01  # in log-likelihood


class Best(NamedTuple):
    point: Floats
    value: float
    starts: int
    reached: int  # how many starts ended at this maximum

    @property
    def repeated(self) -> bool:
        return self.reached >= ENOUGH_REPEATS

    def joined(self, other: "Best") -> "Best":
        better, worse = (other, self) if other.value > self.value else (self, other)
        also = worse.reached if worse.value > better.value - SAME_MAXIMUM else 0
        return better._replace(starts=self.starts + other.starts, reached=better.reached + also)


def best_of(climb: Callable[[range], Maxima], numbers: range, together: int) -> Best:
    """`climb` runs the numbered starts in step, at most `together` of them at a time."""
    found = apart(climb, [numbers[at : at + together] for at in range(0, len(numbers), together)])
    points, values, _ = map(np.concatenate, zip(*found, strict=True))
    reached = int((values > values.max() - SAME_MAXIMUM).sum())
    return Best(points[values.argmax()], float(values.max()), len(numbers), reached)


def until_repeated(more: Callable[[range], Best], best: Best) -> Best:
    """Add rounds of starts until the best maximum repeats, or the starts run out."""
    while not best.repeated and best.starts < MOST_STARTS:
        best = best.joined(more(range(best.starts, best.starts + FIRST_STARTS)))
    return best
