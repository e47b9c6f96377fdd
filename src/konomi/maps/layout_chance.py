"""Whether proximities have more of a layout than random values do, and what may be said of it."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist, squareform

from konomi.core.arrays import Floats
from konomi.core.result import Note, finding
from konomi.maps.axes import Axes
from konomi.maps.favourites import leaders, means_of, shuffled_patterns
from konomi.maps.parallel_analysis import DRAWS, chance_limit, own_order
from konomi.maps.proximities import Proximities
from konomi.numerics.inference import SIGNIFICANCE

MOST_TESTED, OBJECTS_A_DIMENSION, ENOUGH_PEOPLE, RIVAL_PAIRS, MOST_DESCRIBED = 40, 4, 5, 20, 3


class Layout(NamedTuple):
    clear_axes: int
    is_sample: bool  # whether several people judged the pairs

    @property
    def verdict(self) -> dict[str, int]:
        return {"beats_chance": self.clear_axes > 0, "clear_axes": self.clear_axes}


def _centred_products(values: Floats) -> Floats:
    """Torgerson's, of each row of pairs."""
    products = np.array([squareform(own) for own in -(values**2) / 2])
    products -= products.mean(axis=1, keepdims=True)
    return np.asarray(products - products.mean(axis=2, keepdims=True))


def _fits(values: Floats, dimensions: int) -> Floats:
    """How each row of pairs correlates with the distances of its own classical map."""
    sizes, axes = np.linalg.eigh(_centred_products(values))
    places = axes[..., -dimensions:] * np.sqrt(sizes[:, None, -dimensions:].clip(min=0))
    mapped = np.array([pdist(own) for own in places])
    first, second = (own - own.mean(axis=1, keepdims=True) for own in (values, mapped))
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return np.asarray((first * second).sum(axis=1) / lengths.clip(min=1e-300))


def _tested_pairs(pooled: Floats) -> Floats:
    """Among evenly chosen objects, if there are many."""
    square = squareform(pooled, checks=False)
    some = own_order(square)[:: -(-len(square) // MOST_TESTED)]
    return np.asarray(squareform(square[np.ix_(some, some)], checks=False))


def _has_layout(values: Floats, dimensions: int, level: float, seed: int) -> bool:
    """Against the same values, shuffled among the pairs."""
    known = ~np.isnan(values)
    if known.sum() < 3:
        return False
    draws = np.full((DRAWS + 1, len(values)), values[known].mean())
    given = np.tile(values[known], (DRAWS, 1))
    draws[:, known] = np.vstack([given[0], np.random.default_rng(seed).permuted(given, axis=1)])
    fits = _fits(draws, dimensions)
    return bool(fits[0] > chance_limit(fits[1:], level))


def _last_clear_axis(values: Floats, dimensions: int, seed: int) -> int:
    """The last whose eigenvalue stands off the later ones more than a random matrix's first."""

    def lead(sizes: Floats) -> Floats:
        return (sizes[..., 0] - sizes.mean(axis=-1)) / sizes.std(axis=-1).clip(min=1e-300)

    products = _centred_products(np.nan_to_num(values, nan=float(np.nanmean(values)))[None])[0]
    sizes = np.linalg.eigvalsh(products)[::-1]
    sizes, random = np.delete(sizes, np.abs(sizes).argmin()), np.random.default_rng(seed)
    for axis in range(min(dimensions, len(sizes) - 1), 1, -1):
        rest = sizes[axis - 1 :]
        noise = random.standard_normal((DRAWS, len(rest), len(rest)))
        limit = chance_limit(lead(np.linalg.eigvalsh(noise + noise.mT)[:, ::-1]))
        # Among few objects that test is weak. Noise spreads evenly, and an axis lies far above it.
        middle = np.median(rest[1:])
        is_large = rest[0] - middle > max(sizes[0] / 10, 3 * (middle - rest[-1]))
        is_trifling = rest[0] - middle < sizes[0] / 25  # such as the bend of a single line
        if not is_trifling and (is_large or lead(rest) > limit):
            return axis
    return 1


def judge_layout(found: Proximities, dimensions: int, seed: int) -> Layout:
    """Several people must agree on the pairs. One table must map better than its shuffles.

    Distances between rows of attributes always have a layout, so the attributes must correlate.
    """
    if found.attributes:
        clear = found.attributes.clear_count(found.attributes.by_chance(seed))
        return Layout(min(clear, dimensions), False)
    values, count = _tested_pairs(found.pooled([]).values[0]), len(found.names)
    people = found.values[np.fmax.reduce(found.values, 1) > np.fmin.reduce(found.values, 1)]
    tested = dimensions if count > OBJECTS_A_DIMENSION * dimensions else min(dimensions, 2)
    level = SIGNIFICANCE / (2 if 1 < len(people) < ENOUGH_PEOPLE else 1)
    is_clear = False
    if len(people) > 1:
        some = own_order(people.T)[:: -(-people.shape[1] // MOST_TESTED**2)]
        rows = people[:, some][~np.isnan(people[:, some]).all(axis=1)]
        observed, draws = shuffled_patterns(rows, seed)
        is_clear = observed[0] > chance_limit(draws[:, 0], level)
    if len(people) < ENOUGH_PEOPLE and not is_clear:
        is_clear = _has_layout(values, tested, level, seed)
    return Layout(_last_clear_axis(values, dimensions, seed) if is_clear else 0, len(people) > 1)


def describe_layout(axes: Axes, found: Proximities, places: Floats, layout: Layout) -> list[Note]:
    """The ends of the axes that stand out, and the closest pair if the values bear it out."""
    if not layout.clear_axes:
        reason = "columns" if found.attributes else "people" if layout.is_sample else "table"
        return [finding(f"mds.chance_{reason}")]
    names, clear = found.names, np.arange(len(axes)) < layout.clear_axes
    notes = [
        finding(
            "mds.runs", axis=axes.label(index), low=names[own.argmin()], high=names[own.argmax()]
        )
        for index, own in enumerate(places.T[: min(MOST_DESCRIBED, layout.clear_axes)])
    ]
    return [*notes, *axes.unclear(clear), *_closest(found)]


def _closest(found: Proximities) -> list[Note]:
    pooled = np.nan_to_num(found.pooled([]).values[0], nan=np.inf)
    nearest = np.argpartition(pooled, min(RIVAL_PAIRS, len(pooled) - 1))[:RIVAL_PAIRS]
    nearest = nearest[np.argsort(pooled[nearest])]
    nearest = nearest[np.isfinite(pooled[nearest])]
    if pooled[nearest[1]] <= pooled[nearest[0]] * (1 + 1e-9):
        return []
    if len(found.values) > 1:
        means = means_of(-found.values[:, nearest], np.ones(len(found.values)))
        if leaders(means).tolist() != [0]:
            return []
    first, second = (found.names[side[nearest[0]]] for side in np.triu_indices(len(found.names), 1))
    return [finding("mds.most_alike", first=first, second=second)]
