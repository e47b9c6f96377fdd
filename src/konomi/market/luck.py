"""What luck adds to whatever is picked as the best of many."""

import numpy as np

from konomi.core.arrays import Floats


def mean_luck(of_winner: Floats, of_fixed: Floats) -> float:
    """The mean error of the winners of simulated samples.

    The errors of one fixed candidate average zero, so they serve as a control variate. Where it
    always wins, the luck is exactly nothing.
    """
    spread = of_fixed - of_fixed.mean()
    slope = spread @ of_winner / (spread @ spread) if spread @ spread > 1e-24 else 1.0
    return max(float(of_winner.mean() - np.clip(slope, 0, 1) * of_fixed.mean()), 0.0)


def luck_of_largest(estimates: Floats, draws: Floats) -> float:
    """For estimates that would all be zero by chance. `draws` has a row for each replicate."""
    errors = draws - draws.mean(axis=0)
    by_chance = errors.var(axis=0).sum() + 1e-300
    real_part = np.sqrt(1 - by_chance / max(estimates @ estimates, by_chance))
    winners = (real_part * estimates + errors).argmax(axis=1)
    return mean_luck(errors[np.arange(len(errors)), winners], errors[:, estimates.argmax()])
