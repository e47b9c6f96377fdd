"""The mathematics of the pooled logit: Newton's method, Firth's penalty and restricted fits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from konomi.choice import kernel
from konomi.choice.coding import Coding
from konomi.choice.likelihood import Evaluation, Group, Likelihood
from konomi.core.arrays import Bools, Floats
from konomi.core.errors import KonomiError
from konomi.core.result import Note
from konomi.numerics.linear import dependent_columns, inverse, root_inverse
from konomi.numerics.quasi_newton import Maxima, maximise
from konomi.numerics.uncertainty import Uncertainty, uncertainty

MAX_STEPS = 100
GAIN_TOLERANCE = 1e-10
LOSS_ACCURACY = 1e-6  # relative, of a likelihood-ratio statistic
PILOT_EVERY = 16  # a large data set starts from the fit of every 16th block


class LogitFit(NamedTuple):
    beta: Floats
    at: Evaluation
    null_information: Floats  # for one stage, with all alternatives equally likely
    runaway: Bools  # the coefficients that maximum likelihood sends to infinity

    @property
    def separated(self) -> bool:
        return bool(self.runaway.any())

    def runaway_names(self, coding: Coding) -> list[str]:
        return [coding.coefficients[index].name for index in np.flatnonzero(self.runaway)]

    @property
    def scale(self) -> Floats:
        """Coefficients times this are in units of utility, whatever the attributes' units."""
        return np.sqrt(np.diag(self.null_information))


def fit_logit(likelihood: Likelihood, coding: Coding) -> LogitFit:
    """Maximum likelihood; or Firth's estimates, if the maximum is at infinity."""
    beta, at, null = _pilot(likelihood) or _from_zero(likelihood, coding)
    beta, at, runaway = _newton(likelihood, beta, at, null)
    fit = LogitFit(beta, at, null, runaway)
    if fit.separated:
        zero = np.zeros((1, likelihood.size))
        beta = _climb(likelihood, fit, zero, inverse(null)[None] / likelihood.stages, 1e-14).points[
            0
        ]
        return fit._replace(beta=beta, at=likelihood.at(beta))
    return fit


def pooled_errors(likelihood: Likelihood, fit: LogitFit, notes: list[Note]) -> Uncertainty:
    ordinary, loads = inverse(fit.at.information), likelihood.loads()
    return uncertainty(fit.beta, ordinary, fit.at.scatter, len(loads), notes, fit.separated, loads)


def _pilot(likelihood: Likelihood) -> tuple[Floats, Evaluation, Floats] | None:
    """A start for a large data set, from a sample of its blocks, if that sample is sound."""
    if len(likelihood.groups) <= 2 * PILOT_EVERY:
        return None
    sample, zero = (
        replace(likelihood, groups=likelihood.groups.every(PILOT_EVERY)),
        np.zeros(likelihood.size),
    )
    at = sample.at(zero)
    if len(dependent_columns(at.information)):
        return None
    null = at.information / sample.stages
    beta, _, runaway = _newton(sample, zero, at, null)
    return None if runaway.any() else (beta, likelihood.at(beta), null)


def _from_zero(likelihood: Likelihood, coding: Coding) -> tuple[Floats, Evaluation, Floats]:
    zero = np.zeros(likelihood.size)
    at = likelihood.at(zero)
    refuse_collinear(at.information, coding)
    return zero, at, at.information / likelihood.stages


def refuse_collinear(cross_products: Floats, coding: Coding) -> None:
    tangled = [coding.coefficients[index] for index in dependent_columns(cross_products)]
    if len(tangled) == 1:
        raise KonomiError("choice.never_varies", "attributes", name=tangled[0].name)
    if tangled:
        roles = {coding.attributes[name].role for c in tangled for name in c.attributes}
        message = "collinear_constants" if roles & {"alternative", "position"} else "collinear"
        raise KonomiError(f"choice.{message}", "attributes", names=[c.name for c in tangled])


def _newton(
    likelihood: Likelihood, beta: Floats, at: Evaluation, null: Floats
) -> tuple[Floats, Evaluation, Bools]:
    """Climb until no gain is left, and tell which coefficients are still moving.

    Near a finite maximum, steps shrink with the gain. Under separation the gain vanishes too,
    but each step still moves some utilities by a whole unit.
    """
    whiten = root_inverse(null)
    for _ in range(MAX_STEPS):
        curvature, axes = np.linalg.eigh(whiten.T @ at.information @ whiten)
        axes = whiten @ axes
        step = axes @ (axes.T @ at.gradient / np.maximum(curvature, 1e-14 * curvature[-1]))
        if step @ at.gradient < GAIN_TOLERANCE:
            break
        for _ in range(40):
            trial = likelihood.at(beta + step)
            if trial.log_likelihood >= at.log_likelihood - 1e-13 * abs(at.log_likelihood):
                break
            step /= 2
        beta, at = beta + step, trial
    flat = (curvature < 1e-4) & (likelihood.stages * (step @ null @ step) > 1e-2)
    movement = np.abs(axes[:, flat]).max(axis=1, initial=0) * np.sqrt(np.diag(null))
    return beta, at, movement > 0.01


def firth(likelihood: Likelihood, beta: Floats) -> tuple[float, Floats]:
    """The log-likelihood plus half the log-determinant of the information, and its gradient."""
    at = likelihood.at(beta)
    sign, log_determinant = np.linalg.slogdet(at.information)
    if sign <= 0 or len(dependent_columns(at.information)):
        return -np.inf, at.gradient
    covariance = inverse(at.information)

    def of_group(group: Group) -> tuple[Floats]:
        *_, spread, roots = kernel.one_vector(group.block, beta, group.weights)
        leverage = np.einsum("ij,ij->i", spread @ covariance, spread)
        return (spread.T @ (leverage / roots),)

    return at.log_likelihood + log_determinant / 2, at.gradient + likelihood.groups.total(of_group)[
        0
    ] / 2


def _climb(
    likelihood: Likelihood,
    fit: LogitFit,
    starts: Floats,
    inverses: Floats,
    tolerance: Floats | float,
) -> Maxima:
    """Maximise what `fit` maximised, from several starts."""
    scale = fit.scale

    def objective(points: Floats) -> tuple[Floats, Floats]:
        if fit.separated:
            found = [firth(likelihood, point / scale) for point in points]
            values, gradients = map(np.array, zip(*found, strict=True))
        else:
            values, gradients = likelihood.at_many(points / scale)
        return values, gradients / scale

    maxima = maximise(objective, starts * scale, inverses * np.outer(scale, scale), tolerance)
    return maxima._replace(points=maxima.points / scale)


def likelihood_ratios(
    likelihood: Likelihood, fit: LogitFit, dropped: Sequence[Sequence[int]]
) -> Floats:
    """Twice the loss from holding each set of coefficients at zero. Firth's penalty stays in."""
    information, values = fit.at.information, list[Floats]([np.zeros(0)])
    together = max(2**22 // likelihood.size**2, 16)  # bounds the memory of the matrices
    for first in range(0, len(dropped), together):
        inverses = np.zeros((len(dropped[first : first + together]), *information.shape))
        for within, zeros in zip(inverses, dropped[first:], strict=False):
            free = np.setdiff1d(np.arange(likelihood.size), zeros)
            within[np.ix_(free, free)] = inverse(information[np.ix_(free, free)])
        starts = inverses @ information @ fit.beta  # the top of the quadratic approximation
        losses = ((starts - fit.beta) @ information * (starts - fit.beta)).sum(axis=1) / 2
        values.append(
            _climb(likelihood, fit, starts, inverses, 1e-8 + LOSS_ACCURACY * losses).values
        )
    full = firth(likelihood, fit.beta)[0] if fit.separated else fit.at.log_likelihood
    return np.maximum(2 * (full - np.concatenate(values)), 0)
