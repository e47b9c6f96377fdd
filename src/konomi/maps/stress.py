"""Configurations whose distances follow some dissimilarities."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize
from scipy.sparse.csgraph import csgraph_from_dense, shortest_path
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import pdist, squareform

from konomi.core.arrays import Floats
from konomi.core.parallel import heed_stop
from konomi.numerics.rotation import directions
from konomi.numerics.scaling import Scaling

MOST_STEPS, DENSE_OBJECTS = 1000, 300


class Configuration(NamedTuple):
    places: Floats
    stress: float
    converged: bool = True


def descend(
    objective: Callable[[Floats], tuple[float, Floats]], start: Floats, tolerance: float
) -> tuple[Floats, float, bool]:
    """L-BFGS, until a step gains less than the tolerance."""

    def flat(point: Floats) -> tuple[float, Floats]:
        heed_stop()
        value, gradient = objective(point.reshape(start.shape))
        return value, gradient.ravel()

    options = {"maxiter": MOST_STEPS, "ftol": tolerance, "gtol": 1e-12}
    found = minimize(flat, start.ravel(), jac=True, method="L-BFGS-B", options=options)  # type: ignore[call-overload]
    return found.x.reshape(start.shape), found.fun, found.nit < MOST_STEPS


def classical(values: Floats, dimensions: int) -> tuple[Floats, Floats, float]:
    """Torgerson's solution, its eigenvalues and the sum of all.

    A missing pair takes the shortest path.
    """
    square = squareform(values, checks=False)
    if np.isnan(values).any():
        square = np.where(
            np.isnan(square),
            shortest_path(csgraph_from_dense(square, nan_null=True, null_value=np.inf)),
            square,
        )
    products, count = -(square**2) / 2, len(square)
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    if count > DENSE_OBJECTS:
        sizes, axes = eigsh(
            products, dimensions, which="LA", v0=np.cos(np.arange(count)), tol=1e-10
        )
    else:
        sizes, axes = eigh(products, subset_by_index=(count - dimensions, count - 1))
    return axes[:, ::-1] * np.sqrt(sizes[::-1].clip(min=0)), sizes[::-1], float(products.trace())


def judged(scaling: Scaling, distances: Floats) -> tuple[Floats, Floats]:
    """Each row's squared stress-1, and its slope in each distance, over that distance."""
    gaps = distances - scaling.fit(distances)
    whole = scaling.dot(distances, distances).clip(min=1e-300)
    squared = scaling.dot(gaps, gaps) / whole
    gaps /= distances.clip(min=1e-12)
    gaps -= squared
    gaps *= scaling.mass
    gaps *= 2 / whole
    return squared[:, 0], gaps


def stress_of(scaling: Scaling, places: Floats) -> float:
    return float(np.sqrt(judged(scaling, pdist(places)[None])[0][0]))


def fit_from(scaling: Scaling, start: Floats) -> Configuration:
    def objective(places: Floats) -> tuple[float, Floats]:
        squared, slopes = judged(scaling, pdist(places)[None])
        pulls = squareform(slopes[0], checks=False) @ np.column_stack(
            [places, np.ones(len(places))]
        )
        return squared[0], pulls[:, -1:] * places - pulls[:, :-1]

    # A trace of noise frees an axis that starts flat. At this size, a first step of length 1 is
    # modest.
    start = start + 1e-6 * start.std() * np.cos(np.arange(start.size) ** 2.0).reshape(start.shape)
    places, squared, converged = descend(
        objective, 8 * start / np.linalg.norm(start), 1e-12 if len(start) <= DENSE_OBJECTS else 2e-7
    )
    return Configuration(places, float(np.sqrt(squared)), converged)


def on_principal_axes(places: Floats, *others: Floats) -> list[Floats]:
    """Centred and turned, with any other points carried along."""
    centre = places.mean(axis=0)
    turn = np.linalg.svd(places - centre, full_matrices=False)[2].T
    turn = turn * directions((places - centre) @ turn)
    return [(own - centre) @ turn for own in (places, *others)]


def explained(scaling: Scaling, distances: Floats) -> Floats:
    """Each row's R²: the squared correlation of its distances with their fitted values."""
    fitted = scaling.fit(distances)
    first, second = distances - scaling.mean(distances), fitted - scaling.mean(fitted)
    return (
        scaling.dot(first, second) ** 2
        / (scaling.dot(first, first) * scaling.dot(second, second)).clip(min=1e-300)
    )[:, 0]
