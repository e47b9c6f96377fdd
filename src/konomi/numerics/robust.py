"""Sandwich errors that stay right with few people, many coefficients or uneven weights.

Residuals are enlarged by what the fit took out of them (Bell and McCaffrey's CR2), and each
test has its own degrees of freedom, from how many people really bear on it (Satterthwaite's).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import fdtrc

from konomi.core.arrays import Floats, Ints
from konomi.numerics.inference import Estimate
from konomi.numerics.least_squares import LinearFit
from konomi.numerics.linear import root_inverse
from konomi.numerics.uncertainty import sums_by

FITTED_EXACTLY = 1e-8


class LinearProblem(NamedTuple):
    """Weighted least squares, or the last such step of another model's fit."""

    design: Floats  # with its constant
    residuals: Floats
    weights: Floats
    people: Ints | None


@dataclass(frozen=True, eq=False, kw_only=True)
class RobustEstimate(Estimate):
    """`df` is what the fit leaves of the people. Each contrast has its own, which is no larger."""

    influence: Floats  # how far each person moves the values
    pull: Floats  # how far a unit of error in each row would move them
    person: Ints

    def df_of_variances(self, parts: Floats) -> Any:
        """`parts` has each row's part in some variances, with a column for each."""
        parts = sums_by(parts / parts.sum(axis=0).clip(min=1e-300), self.person)
        effective_people = 1 / (parts**2).sum(axis=0).clip(min=1 / len(parts))
        return np.maximum((effective_people - 1) * self.df / max(len(parts) - 1, 1), 1)

    def df_of(self, contrasts: Floats) -> Any:
        df = self.df_of_variances((self.pull @ np.atleast_2d(contrasts).T) ** 2)
        return df if contrasts.ndim > 1 else df[0]

    def f_test(self, contrasts: Floats) -> tuple[float, float]:
        return joint_f_test([self], contrasts)


def joint_f_test(estimates: Sequence[RobustEstimate], contrasts: Floats) -> tuple[float, float]:
    """Box's approximation, which unlike Wald's test inverts no noisy covariance.

    The estimates are of one design, each for another of some uncorrelated answers in like units.
    """
    pull = estimates[0].pull @ contrasts.T
    whiten = root_inverse(pull.T @ pull + 1e-12 * np.diag((pull**2).sum(axis=0)))
    contrasts, pull = whiten.T @ contrasts, pull @ whiten
    noise = sum(np.trace(contrasts @ one.covariance @ contrasts.T) for one in estimates)
    f_value = sum(((contrasts @ one.values) ** 2).sum() for one in estimates) / noise
    df = _directions(np.hstack([one.influence @ contrasts.T for one in estimates]))
    error_df = estimates[0].df_of_variances((pull**2).sum(axis=1, keepdims=True))[0]
    return float(f_value), float(fdtrc(df, error_df * len(estimates), f_value))


def _directions(influence: Floats) -> float:
    """How many equal, independent directions the noise is worth. Judged from pairs of people."""
    influence = influence / max(np.abs(influence).max(), 1e-300)
    lengths, size = (influence**2).sum(axis=1), influence.shape[1]
    by_lengths = lengths.sum() ** 2 - lengths @ lengths
    by_products = ((influence.T @ influence) ** 2).sum() - lengths @ lengths
    return float(np.clip(by_lengths / by_products, 1, size)) if by_products > 1e-12 else size


def _enlarged(problem: LinearProblem, pull: Floats, person: Ints) -> tuple[Floats, Floats]:
    """`pull`, enlarged person by person; and its part whose errors no residual shows."""
    design, sizes = problem.design, np.bincount(person)
    # By chance, a person's residuals have covariance I + left @ right.T.
    left = np.hstack([design, pull])
    right = np.hstack([design @ (pull.T @ pull) - pull, -design])
    enlarged, unseen = np.empty_like(pull), np.zeros_like(pull)
    order, starts = np.argsort(person, kind="stable"), sizes.cumsum() - sizes
    for size in np.unique(sizes[sizes > 0]):
        rows = order[starts[sizes == size, None] + np.arange(size)]
        factors, their_pull = (left[rows], right[rows]), pull[rows]
        # Everything lies in the span of a person's `left`, which may be far below their rows.
        span = np.linalg.qr(factors[0])[0] if size > left.shape[1] else np.eye(size)[None]
        covariance = np.eye(span.shape[2]) + (span.mT @ factors[0]) @ (factors[1].mT @ span)
        variances, axes = np.linalg.eigh(covariance)
        axes, is_seen = span @ axes, variances[..., None] > FITTED_EXACTLY
        along = axes.mT @ their_pull
        enlarged[rows] = axes @ (along / np.sqrt(np.where(is_seen, variances[..., None], 1)))
        unseen[rows] = axes @ (along * ~is_seen)
    return enlarged, unseen


def robust_estimate(
    values: Floats,
    problem: LinearProblem,
    to_values: Floats | None = None,
    influence: Floats | None = None,
) -> RobustEstimate:
    """`values` are the coefficients of the problem's design.

    A model with other parameters gives `to_values`, how they move with those coefficients, and
    `influence`, how far each row moves them.
    """
    design, residuals, weights, people = problem
    person = np.arange(len(design)) if people is None else people
    # On orthonormal columns, large values and near collinearity cost no accuracy.
    roots = np.sqrt(weights)[:, None]
    basis, triangle = np.linalg.qr(design * roots)
    back = np.linalg.inv(triangle) if to_values is None else to_values @ np.linalg.inv(triangle)
    enlarged, unseen = _enlarged(problem._replace(design=basis / roots), basis * roots, person)
    before, after = (np.bincount(person, (m**2).sum(axis=1)) for m in (basis * roots, enlarged))
    spare_people = float((before[after > 0] / after[after > 0]).sum())
    pull, enlarged, unseen = (matrix @ back.T for matrix in (basis * roots, enlarged, unseen))
    moves = enlarged * residuals[:, None]
    if influence is not None:
        moves += influence - pull * residuals[:, None]
    by_person = sums_by(moves, person)
    # Where one person alone decides a coefficient, everybody's residuals stand in for theirs.
    pooled = residuals @ residuals / max(len(design) - design.shape[1], 1)
    floor = 1e-20 * np.diag(values**2 + (pull**2).sum(axis=0) * pooled)  # for a perfect fit
    alone = unseen * np.sqrt(pooled * np.bincount(person)[person])[:, None]
    return RobustEstimate(
        values,
        by_person.T @ by_person + alone.T @ alone + floor,
        max(spare_people, 1),
        influence=by_person,
        pull=pull,
        person=person,
    )


def robust_line(x: Floats, fit: LinearFit, weights: Floats, people: Ints | None) -> RobustEstimate:
    design = np.column_stack([x, np.ones(len(x))])
    return robust_estimate(fit.values, LinearProblem(design, fit.residuals, weights, people))
