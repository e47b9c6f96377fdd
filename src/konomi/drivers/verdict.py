"""Whether a model stands out from chance, and which of its terms may be named."""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from konomi.core.arrays import Bools, Floats
from konomi.core.messages import Message, say
from konomi.data.predictors import Sample, Values
from konomi.drivers.terms import Term, Terms, scatter_of
from konomi.numerics.chance import Association, is_plain, needs_confirming
from konomi.numerics.inference import SIGNIFICANCE, Estimate, Interval, holm
from konomi.numerics.least_squares import fit_linear
from konomi.numerics.linear import inverse, whitened
from konomi.numerics.robust import joint_f_test, robust_line
from konomi.numerics.row_means import FEWEST_QUOTED

# An overall test misses one driver among many idle variables. A term this clear counts by itself,
# which adds under one false verdict in a hundred.
CLEAR_BY_ITSELF = 0.01


class Verdict(NamedTuple):
    p_value: float  # of all terms together
    beats_chance: bool

    @classmethod
    def of(cls, p_value: float, adjusted_p_values: Iterable[float]) -> "Verdict":
        by_itself = any(adjusted < CLEAR_BY_ITSELF for adjusted in adjusted_p_values)
        return cls(float(p_value), bool(p_value < SIGNIFICANCE or by_itself))

    def clear(self, tests: pd.DataFrame) -> "pd.Series[bool]":
        return (tests["adjusted_p_value"] < SIGNIFICANCE) & self.beats_chance


def adjusted(p_values: Iterable[float], looked_at: int = 0) -> Floats:
    """Holm's p-values. A test that could not be made is not counted, and has none.

    `looked_at` is the number of tests, if only the most promising are given.
    """
    values = np.array(list(p_values), float)
    is_made = ~np.isnan(values)
    others = np.ones(max(looked_at - len(values), 0))
    values[is_made] = holm(np.append(values[is_made], others))[: is_made.sum()]
    return values


def quoted_p(p_value: float, adjusted_p_value: float) -> Message:
    """The p-value that a finding rests on, called what its table calls it."""
    if adjusted_p_value == p_value:
        return say("tables.p", p=p_value)
    return say("tables.adjusted_p", p=adjusted_p_value)


class PartialTests:
    """Tests of several answers at once, on a part of a linear model with the rest allowed for."""

    def __init__(self, sample: Sample, x: Floats, answers: Floats):
        self.sample = sample
        self.x, answers = (each - np.average(each, 0, sample.weights) for each in (x, answers))
        self.unscaled = inverse(scatter_of(x, sample.weights))
        self.slopes = self.unscaled @ (self.x.T * sample.weights) @ answers
        self.residuals = answers - self.x @ self.slopes

    def association(self, contrasts: Floats, answers: slice = slice(None)) -> Association:
        """Of the part with what the rest leaves of the answers."""
        part = self.x @ (self.unscaled @ contrasts.T)
        effect = inverse(contrasts @ self.unscaled @ contrasts.T) @ contrasts @ self.slopes
        left = self.residuals[:, answers] + part @ effect[:, answers]
        allowed_for = self.x.shape[1] - len(contrasts)
        return Association(part, left, self.sample.weights, self.sample.people, allowed_for)

    def confirmed(self, p_value: float, contrasts: Floats, answers: slice = slice(None)) -> float:
        """A small p-value, or that from robust errors if larger: a few people may fill a cell."""
        sample, left = self.sample, self.residuals[:, answers]
        is_doubtful = needs_confirming(p_value, len(left), self.x.shape[1] * left.shape[1])
        if is_plain(sample.weights, sample.people) or not is_doubtful:
            return p_value
        in_like_units = whitened(left + self.x @ self.slopes[:, answers], sample.weights)
        fits = (fit_linear(self.x, answer, sample.weights) for answer in in_like_units.T)
        estimates = [robust_line(self.x, fit, sample.weights, sample.people) for fit in fits]
        return max(p_value, joint_f_test(estimates, np.pad(contrasts, ((0, 0), (0, 1))))[1])

    def p_value(self, contrasts: Floats, answers: slice = slice(None)) -> float:
        return self.confirmed(self.association(contrasts, answers).p_value(), contrasts, answers)

    def of_terms(self, terms: Terms) -> list[float]:
        unit = np.eye(self.x.shape[1])
        return [self.p_value(unit[span]) for span in terms.spans.values()]


def quotable_levels(sample: Sample, own: Values) -> Bools:
    """All but the rare ones. In a small experiment every group is small, and none is rare."""
    codes = own.codes
    if sample.people is not None:
        codes = np.unique(sample.people * len(own.levels) + codes) % len(own.levels)
    sizes = np.bincount(codes, minlength=len(own.levels))
    return np.asarray(sizes >= min(FEWEST_QUOTED, sizes.max() / 3))


class LevelGap(NamedTuple):
    level: str
    base: str
    gap: Interval


def clearest_gap(sample: Sample, terms: Terms, term: Term, estimate: Estimate) -> LevelGap | None:
    """The two levels of a category that differ most surely, if they do for all the pairs tried."""
    span, unit = terms.spans[term], np.eye(len(estimate.values))
    reference = terms.predictors[term[0]].levels[int(terms.references[term[0]])]
    levels = [reference, *(terms.columns[column][1] for column in span)]
    effects = np.vstack([np.zeros(len(unit)), unit[span]])
    values, covariance = effects @ estimate.values, effects @ estimate.covariance @ effects.T
    own = sample.variables[term[0]]
    is_quotable = dict(zip(own.levels, quotable_levels(sample, own), strict=True))
    compared = [at for at, level in enumerate(levels) if is_quotable[level]]
    if len(compared) < 2:
        return None
    first, second = np.array(list(combinations(compared, 2))).T
    variances = (
        covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]
    )
    best = np.argmax((values[second] - values[first]) ** 2 / variances.clip(min=1e-300))
    gap = estimate.of(effects[second[best]] - effects[first[best]])
    if len(levels) > 2 and gap.p_value * len(first) >= SIGNIFICANCE:
        return None
    return LevelGap(levels[second[best]], levels[first[best]], gap)
