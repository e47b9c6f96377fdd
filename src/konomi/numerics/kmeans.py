"""k-means from many starts, with the same answer on any number of cores."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import silhouette_score
from threadpoolctl import ThreadpoolController

from konomi.core.arrays import Floats, Ints
from konomi.core.parallel import each

STARTS, SILHOUETTE_ROWS, STARTING_ROWS = 30, 3000, 5000
_LIBRARIES = ThreadpoolController()


class Partition(NamedTuple):
    """Clusters are numbered from the largest."""

    labels: Ints
    centres: Floats
    within: float  # the weighted sum of squares
    reached: int  # how many starts ended there


def kmeans(
    rows: Floats,
    weights: Floats,
    count: int,
    seed: int,
    starts: int = STARTS,
    first: Any = "k-means++",
) -> Partition:
    """`rows` has at least `count` different ones."""

    def from_start(number: int) -> KMeans:
        state = int(np.random.default_rng([seed, count, number]).integers(2**32))
        with _LIBRARIES.limit(limits=1, user_api="openmp"):  # its threads would reorder sums
            return KMeans(count, init=first, n_init=1, random_state=state).fit(
                rows, sample_weight=weights
            )

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fits = each(from_start, range(starts))
    sums = np.array([fit.inertia_ for fit in fits])
    tied = sums <= sums.min() * (1 + 1e-9)
    best = fits[int(tied.argmax())]
    order = np.lexsort(
        [best.cluster_centers_[:, 0], -np.bincount(best.labels_, weights, count).round(9)]
    )
    return Partition(
        np.argsort(order)[best.labels_],
        best.cluster_centers_[order],
        float(best.inertia_),
        int(tied.sum()),
    )


def for_each_count(
    rows: Floats, weights: Floats, counts: Sequence[int], seed: int, starts: int
) -> list[Partition]:
    """Rows go in sorted, so that their order is no matter. Of many, the starts see a sample."""
    order = np.lexsort(rows.T[::-1].round(9))
    some, found = order[:: -(-len(rows) // STARTING_ROWS)], []
    for count in counts:
        sample = some if len(np.unique(rows[some], axis=0)) >= count else order
        best = kmeans(rows[sample], weights[sample], count, seed, starts)
        found.append(kmeans(rows, weights, count, seed, 1, best.centres))
    return found


def silhouette(rows: Floats, labels: Ints, metric: str = "euclidean") -> float:
    """The mean silhouette width, of evenly spaced rows if there are many."""
    step = -(-len(labels) // SILHOUETTE_ROWS)
    some = np.argsort(rows[:, 0], kind="stable")[::step] if step > 1 else slice(None)
    rows, labels = rows[some], labels[some]
    if not 1 < len(set(labels.tolist())) < len(labels):
        return np.nan
    return float(silhouette_score(rows, labels, metric=metric))


def rounded_silhouette(rows: Floats, labels: Ints, rounding: float) -> float:
    """The mean silhouette width of rows that take few values, as it would be without rounding.

    Identical rows would otherwise make perfect clusters. `rounding` is the variance that it
    took out of a row.
    """
    distinct, counts = np.unique(np.column_stack([labels, rows]), axis=0, return_counts=True)
    members = (distinct[:, :1] == np.unique(labels)) * counts[:, None]
    gaps = np.sqrt(cdist(distinct[:, 1:], distinct[:, 1:], "sqeuclidean") + 2 * rounding)
    to_clusters = gaps @ members / members.sum(axis=0)
    own, nearest = to_clusters[members > 0], np.where(members, np.inf, to_clusters).min(axis=1)
    return float(np.average((nearest - own) / np.maximum(own, nearest), weights=counts))
