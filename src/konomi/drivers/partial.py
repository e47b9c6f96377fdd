"""Tests of several answers at once, on a part of a linear model."""

from functools import cached_property

import numpy as np

from konomi.core.arrays import Floats
from konomi.core.result import Note
from konomi.data.predictors import Sample
from konomi.drivers.irregular import irregularity
from konomi.drivers.terms import Terms, scatter_of
from konomi.numerics.chance import Association, is_plain, needs_confirming
from konomi.numerics.least_squares import fit_linear
from konomi.numerics.linear import inverse, whitened
from konomi.numerics.robust import joint_f_test, robust_line


class PartialTests:
    """Each test allows for the rest of the model."""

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

    @cached_property
    def irregularity(self) -> Note | None:
        is_textbook = is_plain(self.sample.weights, self.sample.people)
        return irregularity(self.x, self.residuals) if is_textbook else None

    def confirmed(self, p_value: float, contrasts: Floats, answers: slice = slice(None)) -> float:
        """A small p-value, or that from robust errors if those are needed and it is larger."""
        sample, left = self.sample, self.residuals[:, answers]
        if not needs_confirming(p_value, len(left), self.x.shape[1] * left.shape[1]):
            return p_value
        if is_plain(sample.weights, sample.people) and not self.irregularity:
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
