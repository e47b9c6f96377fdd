"""The compiled loop that tries every product against every unit.

Attributes are split into two groups whose utilities add up, so a product's odds are one
multiplication. Single precision only shortlists: the finalists are computed again exactly.
"""

import numpy as np

from konomi.core.arrays import Floats, Singles
from konomi.numerics import simd
from konomi.numerics.compiled import compiled

PRODUCT_OF_ODDS, SUM_OF_UTILITIES, FIRST_CHOICE = range(3)
LARGEST_HALF = 80.0  # whose exponential single precision can hold
SINGLE_TIE = 2e-5
STRETCH = 1024  # units at a time, which stay in the nearest cache


@compiled
def scan(
    first: Singles,
    second: Singles,
    weights: Singles,
    values: Singles,
    tie_share: Singles,
    mode: int,
) -> tuple[Floats, Floats]:
    """For each row of `first` with each of `second`: its share, and the value that it takes from
    us.

    Rows hold each unit's odds against the product; or else its utility above the rivals' bar.
    """
    units, width, zero = first.shape[1], simd.WIDTH, simd.filled(np.float32(0))
    shares, taken = np.zeros((len(first), len(second))), np.zeros((len(first), len(second)))
    for start in range(0, units, STRETCH):
        end = min(start + STRETCH, units)
        for b in range(len(second)):
            for a in range(len(first)):
                share, lost = zero, zero
                if mode == PRODUCT_OF_ODDS:
                    for at in range(start, end, width):
                        odds = simd.load(first, a * units + at) * simd.load(second, b * units + at)
                        won = simd.load(weights, at) / (1.0 + odds)
                        share, lost = share + won, lost + won * simd.load(values, at)
                else:
                    for at in range(start, end, width):
                        gap = simd.load(first, a * units + at) + simd.load(second, b * units + at)
                        if mode == FIRST_CHOICE:
                            ahead, level = simd.above(gap, SINGLE_TIE), simd.above(gap, -SINGLE_TIE)
                            won = ahead + (level - ahead) * simd.load(tie_share, at)
                        else:
                            won = 1.0 / (1.0 + simd.exp(0.0 - simd.maximum(gap, -40.0)))
                        won *= simd.load(weights, at)
                        share, lost = share + won, lost + won * simd.load(values, at)
                shares[a, b] += simd.total(share)
                taken[a, b] += simd.total(lost)
    return shares, taken
