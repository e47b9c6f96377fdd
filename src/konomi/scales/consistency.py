"""Whether items go together beyond chance, and which of them run the other way."""

import numpy as np
from scipy.special import fdtrc

from konomi.core.arrays import Floats, Ints
from konomi.data.measures import Measures
from konomi.numerics.chance import association_p
from konomi.numerics.inference import SIGNIFICANCE
from konomi.numerics.row_means import effective_rows

LEAST_OPPOSITION = 0.15  # a correlation
SURE = 0.005  # the level of the test that reverses items, or stops to ask


def standardised(items: Measures) -> Floats:
    gaps = items.values - np.average(items.values, 0, items.weights)
    return np.asarray(gaps / np.sqrt(np.average(gaps**2, 0, items.weights)).clip(1e-150))


def consistency_p(scores: Floats, weights: Floats, people: Ints | None) -> float:
    """Feldt's one-sided test that standardised items have an α of zero."""
    count, df = scores.shape[1], max(effective_rows(scores, weights, people) - 1, 1)
    shared = np.average(scores.sum(axis=1) ** 2, weights=weights) / count
    ratio = shared * (count - 1) / max(count - shared, 1e-12)  # which is 1 / (1 - α)
    return float(fdtrc(df, df * (count - 1), ratio))


def with_the_rest(scores: Floats, weights: Floats, people: Ints | None) -> tuple[Floats, Floats]:
    """Each item's correlation with the sum of the others, and its p-value."""
    total = scores.sum(axis=1)
    pairs = [(item, total - item) for item in scores.T]
    return (
        np.array([_correlation(*pair, weights) for pair in pairs]),
        np.array([association_p(*pair, weights, people) for pair in pairs]),
    )


def _correlation(first: Floats, second: Floats, weights: Floats) -> float:
    covariance = np.cov(first, second, aweights=weights)
    return float(covariance[0, 1] / np.sqrt(covariance.diagonal().prod()).clip(1e-12))


def sides(items: Measures) -> Ints:
    """1 and -1 for two sets of items that clearly oppose each other, and 0 for those in neither.

    Without such sets, every item has 1. Which set has which sign means nothing.
    """
    scores, weights, people = standardised(items), items.weights, items.people
    signs = np.where(np.linalg.eigh((scores.T * weights) @ scores)[1][:, -1] < 0, -1, 1)
    one_way = np.ones(len(signs), int)
    # The signs are the best of all the ways to choose them.
    limit = SURE * 0.5 ** (len(signs) - 1)
    if not np.ptp(signs) or consistency_p(scores * signs, weights, people) > limit:
        return one_way
    correlations, p_values = with_the_rest(scores * signs, weights, people)
    signs = signs * ((correlations > LEAST_OPPOSITION) & (p_values < 2 * SIGNIFICANCE))
    # Two unrelated topics also get signs, but their sums do not oppose each other.
    sums = [scores[:, signs == side].sum(axis=1) for side in (1, -1)]
    are_opposed = (
        _correlation(sums[0], sums[1], weights) < -LEAST_OPPOSITION
        and association_p(sums[0], sums[1], weights, people) < SIGNIFICANCE / 2
    )
    return signs if are_opposed else one_way
