"""BFGS for many problems in step, so that one pass over the data serves them all."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from konomi.core.arrays import Bools, Floats, Ints
from konomi.numerics.compiled import compiled

# Takes one point a row, and returns values and gradients.
Objective = Callable[[Floats], tuple[Floats, Floats]]

LONGEST_STEP = 4.0  # in any one coordinate, which callers scale to about one unit of utility
SMALLEST_STEP = 1e-9
ENOUGH_RISE = 1e-4
LEAST_CURVATURE = 0.2


class Maxima(NamedTuple):
    points: Floats
    values: Floats
    converged: Bools


def maximise(
    objective: Objective,
    starts: Floats,
    inverse_curvature: Floats,
    tolerance: Floats | float,
    max_passes: int = 2000,
) -> Maxima:
    """Climb from each start until the predicted gain falls below the tolerance.

    `inverse_curvature` is the first guess at each inverse Hessian. A coordinate whose row and
    column are zero stays where it starts.
    """
    count, size = starts.shape
    trial = np.array(starts, order="C")
    points, values, gradients = trial.copy(), np.full(count, -np.inf), np.zeros((count, size))
    inverse = np.array(np.broadcast_to(inverse_curvature, (count, size, size)), order="C")
    steps, gains = np.zeros(count), np.full(count, np.inf)
    active = np.arange(count)
    for _ in range(max_passes):
        new_values, new_gradients = map(np.ascontiguousarray, objective(trial[active]))
        state = (trial, points, values, gradients, inverse, steps, gains)
        _advance(active, new_values, new_gradients, *state)
        active = active[((gains > tolerance) & (steps > SMALLEST_STEP))[active]]
        if not len(active):
            break
    # A search that stalls has met the rounding error of the objective.
    noise = 1e-11 * np.abs(values)
    return Maxima(points, values, gains <= np.maximum(tolerance, noise))


@compiled
def _advance(
    active: Ints,
    new_values: Floats,
    new_gradients: Floats,
    trial: Floats,
    points: Floats,
    values: Floats,
    gradients: Floats,
    inverse: Floats,
    steps: Floats,
    gains: Floats,
) -> None:
    """Accept or shorten each problem's trial step, and write its next trial point."""
    size = points.shape[1]
    moved, change, bent = np.empty(size), np.empty(size), np.empty(size)
    for row in range(len(active)):
        problem = active[row]
        point, gradient, matrix = points[problem], gradients[problem], inverse[problem]
        slope = curvature = 0.0
        for i in range(size):
            moved[i] = trial[problem, i] - point[i]
            change[i] = gradient[i] - new_gradients[row, i]
            slope += moved[i] * gradient[i]
            curvature += moved[i] * change[i]
        rise = new_values[row] - values[problem]
        if not rise >= ENOUGH_RISE * slope:
            shrink = 0.5 * slope / (slope - rise)  # the top of the parabola through both values
            shrink = shrink if shrink > 0.1 else 0.1
            steps[problem] *= shrink
            for i in range(size):
                trial[problem, i] = point[i] + shrink * moved[i]
            continue

        # Powell's damping keeps the matrix positive where the surface curves upwards.
        expected = steps[problem] * slope
        if curvature < LEAST_CURVATURE * expected:
            kept = (1 - LEAST_CURVATURE) * expected / (expected - curvature)
            curvature = LEAST_CURVATURE * expected
            for i in range(size):
                change[i] = kept * change[i] + (1 - kept) * steps[problem] * gradient[i]
        for i in range(size):
            point[i], gradient[i], bent[i] = trial[problem, i], new_gradients[row, i], 0.0
        values[problem] = new_values[row]
        if curvature > 0:
            stretch = curvature
            for i in range(size):
                for j in range(size):
                    bent[j] += matrix[i, j] * change[i]
            for i in range(size):
                stretch += bent[i] * change[i]
            for i in range(size):
                bent[i] = (0.5 * stretch / curvature * moved[i] - bent[i]) / curvature
            for i in range(size):
                for j in range(size):
                    matrix[i, j] += moved[i] * bent[j] + bent[i] * moved[j]

        direction = change
        for i in range(size):
            direction[i] = 0.0
        for i in range(size):
            for j in range(size):
                direction[j] += matrix[i, j] * gradient[i]
        gains[problem], longest = 0.0, LONGEST_STEP
        for i in range(size):
            gains[problem] += 0.5 * direction[i] * gradient[i]
            longest = max(longest, abs(direction[i]))
        steps[problem] = LONGEST_STEP / longest
        for i in range(size):
            trial[problem, i] = point[i] + steps[problem] * direction[i]
