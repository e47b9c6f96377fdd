"""Whether a model stands out from chance, and which of its terms may be named."""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from konomi.core.arrays import Bools, Floats
from konomi.core.messages import Message, say
from konomi.data.predictors import Sample, Values
from konomi.drivers.terms import Term, Terms
from konomi.numerics.inference import SIGNIFICANCE, Estimate, Interval, holm
from konomi.numerics.row_means import FEWEST_QUOTED, people_by_code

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


def quoted_p(p_value: float, adjusted_p_value: float, is_only_test: bool) -> Message:
    """The p-value that a finding rests on, called what its table calls it."""
    if is_only_test and adjusted_p_value == p_value:
        return say("tables.p", p=p_value)
    return say("tables.adjusted_p", p=adjusted_p_value)


def quotable_levels(sample: Sample, own: Values) -> Bools:
    """All but the rare ones. In a small experiment every group is small, and none is rare."""
    sizes = people_by_code(own.codes, sample.people, len(own.levels))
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
