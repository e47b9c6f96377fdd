"""Whether points fall into clusters more than one cloud with a single peak would.

k-means splits any cloud, so the sum of squares that it leaves is compared with what it leaves of
simulated clouds that have the same principal variances. There are two kinds, and clusters must
beat both. One has the shape of each column, which allows for ratings, ticks and skew. The other
has the skew of each principal component, which allows for a skewed common factor.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from konomi.core.arrays import Floats, Ints
from konomi.numerics.inference import SIGNIFICANCE
from konomi.numerics.unimodal import Cloud

MOST_ROWS, MOST_COLUMNS, MOST_COMPONENTS, MOST_CLUSTERS = 800, 60, 7, 8
FEWEST_ROWS, ROWS_PER_CLUSTER, LLOYD_STEPS = 5, 5, 4
FIRST_SAMPLES, MORE_SAMPLES, IN_DOUBT = 12, 36, (0.001, 0.4)
# No simulated cloud has exactly the right shape, so a large sample must not make a trifle clear.
LEAST_SPREAD = 0.003
FAR, STRAY_SHARE = 4, 0.01  # standard deviations; and the most rows that count as strays


@dataclass(frozen=True)
class Separation:
    """`p_value` allows for every number of clusters that was tried."""

    p_value: float
    clearest_count: int  # the number of clusters that stands out most

    @property
    def beats_chance(self) -> bool:
        return self.p_value < SIGNIFICANCE


def separation(
    points: Floats, weights: Floats | None = None, people: Ints | None = None, seed: int = 0
) -> Separation:
    """Test rows x columns of complete `points`, scaled as they are for clustering.

    `people` gives each row's respondent where some have several. Points that were scaled to one
    length lie on a shell, which is no single cloud: pass them as they were before.
    """
    random = np.random.default_rng(seed)
    weights = np.ones(len(points)) if weights is None else weights
    points, weights = _test_sample(points, weights, people, random)
    if len(points) < FEWEST_ROWS or not points.size:
        return Separation(1.0, 1)
    points, weights = _without_strays(points, weights / weights.sum())
    if not points.size:
        return Separation(1.0, 1)
    scores, variances = (stack[0] for stack in _components(points[None], weights))
    variances = variances[variances > 1e-9 * variances[0]]
    scores, deviations = scores[:, : len(variances)], np.sqrt(variances / variances.sum())
    most = int(np.clip(len(points) // ROWS_PER_CLUSTER, 2, MOST_CLUSTERS))
    observed = _log_within(scores[None] * deviations, weights, most)[0]

    def simulate(cloud: Cloud, samples: int) -> Floats:
        simulated = _components(cloud.draw(samples, len(points), random), weights)[0]
        return _log_within(simulated[:, :, : len(deviations)] * deviations, weights, most)

    def test(cloud: Cloud, counts: Ints) -> Separation:
        reference = simulate(cloud, FIRST_SAMPLES)
        if IN_DOUBT[0] < _verdict(observed, reference, counts).p_value < IN_DOUBT[1]:
            reference = np.vstack([reference, simulate(cloud, MORE_SAMPLES)])
        return _verdict(observed, reference, counts)

    first = test(Cloud.like(points, weights), np.arange(2, most + 1))
    if not first.beats_chance:
        return first
    second = test(Cloud.along(scores * deviations, weights), np.array([first.clearest_count]))
    return Separation(max(first.p_value, second.p_value), first.clearest_count)


def _verdict(observed: Floats, reference: Floats, counts: Ints) -> Separation:
    """The count whose clusters are tighter than the reference's by most standard deviations.

    Its p-value has Šidák's allowance for the number of counts.
    """
    variance = reference.var(axis=0, ddof=1) * (1 + 1 / len(reference)) + LEAST_SPREAD**2
    leads = ((reference.mean(axis=0) - observed) / np.sqrt(variance))[counts - 2]
    alone = stdtr(len(reference) - 1, -leads.max())
    return Separation(float(1 - (1 - alone) ** len(counts)), int(counts[leads.argmax()]))


def _without_strays(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """A few rows far from all the rest are no cluster, and would hide those that there are."""
    reach = np.abs(_components(points[None], weights)[0][0]).max(axis=1)
    most = max(int(STRAY_SHARE * len(points)), 2)
    kept = reach <= max(np.sort(reach)[-most - 1], FAR) + 1e-9
    points, weights = points[kept], weights[kept]
    return points[:, np.ptp(points, axis=0) > 1e-9], weights / weights.sum()


def _test_sample(
    points: Floats, weights: Floats, people: Ints | None, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """A bounded number of nearly independent rows, whatever order the rows and columns came in."""
    points = points[:, np.ptp(points, axis=0) > 0]
    if not points.size:
        return points, weights
    points = points - np.average(points, axis=0, weights=weights)
    points = points / np.abs(points).max()
    points = points[:, _column_order(points, weights)[:MOST_COLUMNS]]
    fingerprints = (points @ random.normal(size=points.shape[1])).round(9)
    rows = np.lexsort([weights, fingerprints])[random.permutation(len(points))]
    rows = rows[weights[rows] > 0]
    if people is not None:
        return _first_rows(points, *_thin_repeats(points, weights, people, rows))
    return _first_rows(points, rows, weights)


def _first_rows(points: Floats, rows: Ints, weights: Floats) -> tuple[Floats, Floats]:
    rows = rows[:MOST_ROWS]
    return points[rows][:, np.ptp(points[rows], axis=0) > 1e-9], weights[rows]


def _column_order(points: Floats, weights: Floats) -> Ints:
    """By the values alone, from the column that shares most variance with the others."""
    weighted = points * (weights / weights.sum())[:, None]
    if len(points) < points.shape[1]:
        shared = ((points @ points.T) @ weighted * weighted).sum(axis=0)
    else:
        shared = ((weighted.T @ points) ** 2).sum(axis=0)
    skew = np.einsum("ij,ij,ij->j", weighted, points, points)
    return np.lexsort([skew.round(9), -(shared / shared.max()).round(9)])


def _thin_repeats(points: Floats, weights: Floats, people: Ints, rows: Ints) -> tuple[Ints, Floats]:
    """As many of each person's `rows` as are worth independent ones, carrying all their weight."""
    people = np.unique_inverse(people)[1]
    sizes = np.bincount(people)
    if sizes.max() == 1:
        return rows, weights
    means = np.column_stack([np.bincount(people, column) / sizes for column in points.T])
    within = ((points - means[people]) ** 2).sum(axis=0) / (len(points) - len(sizes))
    likeness = np.clip(1 - within / points.var(axis=0, ddof=1), 0, 1).max()
    allowed = np.maximum(np.floor(sizes / (1 + (sizes - 1) * likeness) + 1e-9), 1)
    by_person = np.argsort(people[rows], kind="stable")
    sorted_people = people[rows][by_person]
    turns = np.empty(len(rows), int)
    turns[by_person] = np.arange(len(rows)) - np.searchsorted(sorted_people, sorted_people)
    return rows[turns < allowed[people[rows]]], (np.bincount(people, weights) / allowed)[people]


def _components(samples: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each sample's leading principal components, standardised, and their variances."""
    centred = samples - (weights @ samples)[:, None]
    variances, vectors = np.linalg.eigh((centred.mT * weights) @ centred)
    variances = variances[:, ::-1][:, :MOST_COMPONENTS].clip(1e-15)
    scores = centred @ (vectors[:, :, ::-1][:, :, :MOST_COMPONENTS] / np.sqrt(variances)[:, None])
    skew = weights @ (scores * scores * scores)
    return scores * np.where(skew < 0, -1, 1)[:, None], variances


def _log_within(samples: Floats, weights: Floats, most: int) -> Floats:
    """The log of the variance that 2 to `most` clusters leave, for samples of variance 1.

    A quick k-means of all samples at once: cut the widest cluster in two, and take a few steps.
    """
    weighted, every = samples * weights[:, None], np.arange(len(samples))
    members = np.ones((len(samples), 1, len(weights)))
    centres = np.zeros((len(samples), 1, samples.shape[2]))
    squares = (weighted * samples).sum(axis=2, keepdims=True)
    within, results = np.ones((len(samples), 1)), []
    for _ in range(most - 1):
        widest = within.round(9).argmax(axis=1)
        centre = centres[every, widest]
        gaps = (samples - centre[:, None]) * members[every, widest][:, :, None]
        nudge = 1e-3 * np.linalg.eigh((gaps.mT * weights) @ gaps)[1][:, :, -1]
        centres = np.concatenate([centres, (centre + nudge)[:, None]], axis=1)
        centres[every, widest] -= nudge
        for _ in range(LLOYD_STEPS):
            nearness = centres @ samples.mT - (centres**2).sum(axis=2, keepdims=True) / 2
            members = (nearness >= nearness.max(axis=1, keepdims=True) - 1e-12).astype(float)
            members /= members.sum(axis=1, keepdims=True)  # a tied point is shared
            sizes = (members @ weights).clip(1e-300)
            centres = members @ weighted / sizes[:, :, None]
        within = (members @ squares)[:, :, 0] - sizes * (centres**2).sum(axis=2)
        results.append(within.sum(axis=1))
    return np.log(np.column_stack(results) + 0.01)  # a few distinct points can leave nothing
