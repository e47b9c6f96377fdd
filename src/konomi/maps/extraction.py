"""Common factors of a correlation matrix: by maximum likelihood, minimum residual or principal
axes.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from konomi.core.arrays import Floats
from konomi.core.parallel import heed_stop

ML, MINRES, PRINCIPAL_AXES = METHODS = ("ml", "minres", "pa")
LEAST_UNIQUENESS = 0.005
MOST_STEPS, STARTS, RESTART_ITEMS = 2000, 5, 60

Judge = Callable[[Floats], tuple[float, Floats, Floats]]  # uniquenesses to loss, gradient, loadings


class Extraction(NamedTuple):
    loadings: Floats
    uniquenesses: Floats
    loss: float
    converged: bool


def _leading(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    heed_stop()
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], vectors[:, : -count - 1 : -1]


def _likelihood(matrix: Floats, count: int) -> Judge:
    def judge(uniquenesses: Floats) -> tuple[float, Floats, Floats]:
        scale = np.sqrt(uniquenesses)
        values, vectors = _leading(matrix / np.outer(scale, scale), count)
        loadings = scale[:, None] * vectors * np.sqrt((values[:count] - 1).clip(min=0))
        rest = np.append(values[:count].clip(max=1), values[count:])
        return (
            float((rest - np.log(rest) - 1).sum()),
            ((loadings**2).sum(axis=1) + uniquenesses - 1) / uniquenesses**2,
            loadings,
        )

    return judge


def _residuals(matrix: Floats, count: int) -> Judge:
    def judge(uniquenesses: Floats) -> tuple[float, Floats, Floats]:
        values, vectors = _leading(matrix - np.diag(uniquenesses), count)
        loadings = vectors * np.sqrt(values[:count].clip(min=0))
        rest = np.append(values[:count].clip(max=0), values[count:])
        return float(rest @ rest / 2), (loadings**2).sum(axis=1) + uniquenesses - 1, loadings

    return judge


def _minimised(judge: Judge, start: Floats) -> Extraction:
    def of_logs(logs: Floats) -> tuple[float, Floats]:
        loss, gradient, _ = judge(np.exp(logs))
        return loss, gradient * np.exp(logs)

    bounds = [(np.log(LEAST_UNIQUENESS), 0.0)] * len(start)
    found = minimize(
        of_logs,
        np.log(start),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"maxiter": MOST_STEPS, "ftol": 1e-14, "gtol": 1e-8},
    )
    return Extraction(judge(np.exp(found.x))[2], np.exp(found.x), found.fun, found.nit < MOST_STEPS)


def _iterated(judge: Judge, uniquenesses: Floats) -> Extraction:
    for _ in range(MOST_STEPS):
        loss, _, loadings = judge(uniquenesses)
        before, uniquenesses = (
            uniquenesses,
            (1 - (loadings**2).sum(axis=1)).clip(min=LEAST_UNIQUENESS),
        )
        if (change := np.abs(uniquenesses - before).max()) < 1e-8:
            break
    return Extraction(loadings, uniquenesses, loss, bool(change < 1e-5))


def extract(matrix: Floats, count: int, method: str) -> Extraction:
    """From each item's squared multiple correlation; and for few items, where local optima
    occur, more.
    """
    unexplained = 1 / np.linalg.inv(matrix + 1e-8 * np.eye(len(matrix))).diagonal()
    start, judge = (
        unexplained.clip(0.05, 1),
        (_likelihood if method == ML else _residuals)(matrix, count),
    )
    if method == PRINCIPAL_AXES:
        return _iterated(judge, start)
    others = np.random.default_rng(0).uniform(
        0.1, 1, ((STARTS - 1) * (len(matrix) <= RESTART_ITEMS), len(matrix))
    )
    found = (_minimised(judge, start * part) for part in (1 - count / len(matrix) / 2, *others))
    return min(found, key=lambda own: round(own.loss, 7))
