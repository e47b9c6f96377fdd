"""Intervals and tests for shares of a market."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from konomi.core.arrays import Floats, Ints
from konomi.data.measures import effective_base
from konomi.numerics.inference import SIGNIFICANCE, Interval, proportion_interval


@dataclass(frozen=True)
class Confidence:
    """Resampling a few people understates the uncertainty, so their replicates are stretched."""

    people: float  # the effective number that were resampled; infinite for draws of parameters
    counts_people: bool  # whether a share is a count of first choices

    @property
    def _df(self) -> float:
        return float(np.clip(self.people - 2, 1, 1e9))

    @property
    def _widening(self) -> float:
        return float(np.sqrt(1 + 3 / self._df))

    def interval(self, estimate: Any, draws: Floats) -> Floats:
        """The low ends, and the high ends."""
        found, level = Interval.of_draws(draws), 1 - SIGNIFICANCE / 2
        stretch = self._widening * stdtrit(self._df, level) / ndtri(level)
        margins = np.minimum(found.low - estimate, 0), np.maximum(found.high - estimate, 0)
        return np.asarray(estimate + stretch * np.array(margins))

    def of_shares(self, shares: Any, draws: Floats) -> Floats:
        low, high = self.interval(shares, draws)
        if self.counts_people and np.isfinite(self.people):  # nobody in a sample is not nobody
            least, most = proportion_interval(shares, self.people)
            low, high = (
                np.where(shares > 0.5, np.minimum(low, least), low),
                np.where(shares < 0.5, np.maximum(high, most), high),
            )
        return np.clip([low, high], 0, 1)

    def lead_p(self, leads: Any, draws: Floats) -> Floats:
        """One-sided tests that leads are no more than zero."""
        errors = draws.std(axis=0, ddof=1) * self._widening
        p_values = stdtr(self._df, -leads / np.maximum(errors, 1e-9))
        return np.maximum(p_values, 0.5**self.people)  # the chance that everybody agrees

    def gain_p(self, more: Any, less: Any, more_draws: Floats, less_draws: Floats) -> Floats:
        """The same for the leads of some shares over others."""
        return self.lead_p(steady(more) - steady(less), steady(more_draws) - steady(less_draws))


def steady(shares: Any) -> Floats:
    """On a scale where a share's error does not depend on its size."""
    return np.asarray(np.arcsin(np.sqrt(np.clip(shares, 0, 1))))


def moved(ends: Floats, in_sample: Any, expected: Any, hopeful: Any) -> Floats:
    """An interval's margins, around both of two values."""
    centres = np.array([np.minimum(expected, hopeful), np.maximum(expected, hopeful)])
    return np.asarray(ends - in_sample + centres)


def base_of(values: Any, weights: Floats, people: Ints) -> float:
    """The effective base of the mean of values from 0 to 1. Repeated rows count for as much as they
    differ. `weights` sum to 1.
    """
    fewest, most = effective_base(weights, people), effective_base(weights)
    share = weights @ values
    variance = (np.bincount(people, weights * (values - share)) ** 2).sum()
    if variance < 1e-20 or fewest < 2:
        return fewest
    return float(np.clip(share * (1 - share) / variance * (1 - 3 / fewest), fewest, most))
