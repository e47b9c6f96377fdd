"""The best of many starts, for a likelihood with many local maxima."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from konomi.core.arrays import Floats
from konomi.core.parallel import each
from konomi.numerics.quasi_newton import Maxima

FIRST_STARTS, MOST_STARTS = 30, 120
ENOUGH_REPEATS = 3
SAME_MAXIMUM, NEARLY_AS_GOOD = 0.01, 3.0  # in log-likelihood


class Best(NamedTuple):
    point: Floats
    value: float
    starts: int
    reached: int  # how many starts ended at this maximum


def best_of_starts(climb: Callable[[range], Maxima], starts: int | None, together: int) -> Best:
    """Run exactly `starts` starts; or, by default, add rounds until the best maximum repeats.

    `climb` runs the numbered starts in step, at most `together` of them at a time.
    """
    found: list[Maxima] = []
    done = 0
    while True:
        numbers = range(done, done + (starts or FIRST_STARTS))
        found += each(
            climb, [numbers[at : at + together] for at in range(0, len(numbers), together)]
        )
        done = numbers.stop
        values = np.concatenate([maxima.values for maxima in found])
        reached = int((values > values.max() - SAME_MAXIMUM).sum())
        # With needless classes every start ends elsewhere, but none is better to any purpose.
        flat = np.median(values) > values.max() - NEARLY_AS_GOOD
        if starts or reached >= ENOUGH_REPEATS or flat or done >= MOST_STARTS:
            point = np.concatenate([maxima.points for maxima in found])[values.argmax()]
            return Best(point, float(values.max()), done, reached)
