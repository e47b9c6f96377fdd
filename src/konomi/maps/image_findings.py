"""What a positioning map clearly shows, with allowance for all that was looked at."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import pdist

from konomi.core.arrays import Bools, Floats
from konomi.core.messages import say
from konomi.core.result import Note, finding
from konomi.maps.favourites import leaders
from konomi.maps.image_ratings import Ratings, Vector
from konomi.maps.pca import Solution
from konomi.numerics.inference import SIGNIFICANCE, Estimate, holm

MOST_ITEMS, RIVAL_PAIRS, MOST_AXES = 3, 20, 12
RARELY = SIGNIFICANCE / 10  # for a second way to the same claim


def _strengths(ratings: Ratings, vector: Vector, level: float) -> Floats:
    """How much preference varies along each axis, and 0 where that is not clear."""
    found = vector.slopes.each()
    return np.abs(found.estimate) * ratings.scores.std(axis=0) * (holm(found.p_value) < level)


def axes_needed(solution: Solution, ratings: Ratings) -> int:
    """A minor component is kept too if much of preference lies along it."""
    correlations, kept = solution.correlations, len(solution.axes)
    assert correlations.measures is not None
    values, vectors = (part[..., ::-1] for part in np.linalg.eigh(correlations.matrix))
    count = min(int((values > 1e-6).sum()), MOST_AXES)
    if count <= kept:
        return kept
    weights = vectors[:, :count] / correlations.deviations[:, None]
    wider = replace(ratings, scores=correlations.measures.values @ weights)
    if (vector := wider.vector([])) is None:
        return kept
    strengths = _strengths(wider, vector, RARELY)
    strongest = int(strengths.argmax())
    return max(kept, strongest + 1)


def axes_to_draw(ratings: Ratings, vector: Vector) -> tuple[int, ...]:
    """The two along which preference varies most. The first ones fill any gap."""
    strengths = _strengths(ratings, vector, SIGNIFICANCE)
    strengths[strengths < strengths.max() / 4] = 0
    return tuple(sorted(map(int, np.argsort(-strengths, kind="stable")[:2])))


def products_differ(means: Estimate, count: int, level: float) -> bool:
    """Whether any product stands clearly off the others' centre, on any axis."""
    size, contrasts = len(means.values) // count, np.eye(count) - 1 / count
    by_axis = (
        Estimate(means.values[axis::size], means.covariance[axis::size, axis::size], means.df)
        for axis in range(size)
    )
    least = min(own.of(contrasts).p_value.min() for own in by_axis)
    return bool(least * size * (count if count > 2 else 1) < level)


def any_item_differs(solution: Solution, ratings: Ratings) -> bool:
    """Products may differ in an item that the axes hardly hold."""
    assert solution.correlations.measures is not None
    items, count = solution.correlations.measures.values.T, len(ratings.product.names)
    return any(
        products_differ(
            replace(ratings, scores=own[:, None]).mean_scores(), count, RARELY / len(items)
        )
        for own in items
    )


def direction_findings(
    solution: Solution,
    ratings: Ratings,
    vector: Vector,
    means: Estimate | None,
    drivers: Bools,
) -> list[Note]:
    """`means` is None unless the products differ, and only `drivers` may be named."""
    slopes, items, names = vector.slopes.values, solution.correlations.names, ratings.product.names
    pulls = solution.loadings @ solution.between @ (slopes * ratings.scores.std(axis=0)) * drivers
    towards = [
        items[at] if pulls[at] > 0 else say("positioning.less", item=items[at])
        for at in np.argsort(-np.abs(pulls), kind="stable")[:MOST_ITEMS]
        if abs(pulls[at]) > np.abs(pulls).max() / 3
    ]
    ahead = behind = np.zeros(0, int)
    if means:
        along = np.kron(np.eye(len(names)), slopes)
        found = Estimate(along @ means.values, along @ means.covariance @ along.T, means.df)
        ahead, behind = leaders(found), leaders(replace(found, values=-found.values))
    if towards and len(ahead) == len(behind) == 1:
        ends = {"best": names[ahead[0]], "worst": names[behind[0]]}
        return [finding("positioning.points", items=towards, share=vector.r_squared, **ends)]
    sentence = "points_towards" if towards else "points_somewhere"
    notes = [finding(f"positioning.{sentence}", items=towards, share=vector.r_squared)]
    if len(ahead):
        notes.append(finding("positioning.ahead", names=[names[at] for at in ahead]))
    return notes


def closest_finding(means: Estimate, names: Sequence[str], drawn_share: float) -> Note:
    """The closest pair is named if it is clearly closer than each of the next."""
    places = means.values.reshape(len(names), -1)
    distances = pdist(places)
    nearest = np.argsort(distances, kind="stable")[:RIVAL_PAIRS]
    first, second = (side[nearest] for side in np.triu_indices(len(names), 1))
    slopes = np.zeros((len(nearest), *places.shape))
    units = (places[first] - places[second]) / distances[nearest, None].clip(min=1e-300)
    slopes[np.arange(len(nearest)), first], slopes[np.arange(len(nearest)), second] = units, -units
    contrasts = (slopes[1:] - slopes[0]).reshape(-1, places.size)
    if len(names) > 2 and (means.of(contrasts).p_value < SIGNIFICANCE).all():
        pair = {"first": names[first[0]], "second": names[second[0]]}
        return finding("positioning.closest", share=drawn_share, **pair)
    return finding("positioning.differ", share=drawn_share)
