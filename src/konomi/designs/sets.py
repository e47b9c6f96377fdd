"""Sets of items, balanced in items, pairs and positions: for MaxDiff, and for partial profiles."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from konomi.core.arrays import Ints
from konomi.core.parallel import heed_stop
from konomi.designs.moves import improve_sets

WORK, FEWEST_SWEEPS, MOST_SWEEPS, TRIES = 6e6, 40, 20_000, 20


def balanced_sets(
    items: int, size: int, sets: int, versions: int, random: np.random.Generator
) -> Ints:
    """By version, set and position. Each version links all its items, if it has the sets to."""
    pairs, places, used = np.zeros((items, items)), np.zeros((items, size)), np.zeros(items)
    sweeps = int(np.clip(WORK / (versions * sets * size**2), FEWEST_SWEEPS, MOST_SWEEPS))
    found = np.empty((versions, sets, size), np.int64)
    for version in found:
        cells = np.resize(np.lexsort([random.random(items), used]), (sets, size))
        for _ in range(TRIES):
            heed_stop()
            version[:], tallies = cells, (pairs.copy(), places.copy())
            improve_sets(version, *tallies, np.geomspace(4, 0.15, sweeps), random)
            if sets * (size - 1) < items - 1 or is_linked(version, items):
                break
        (pairs, places), used = tallies, used + np.bincount(cells.ravel(), minlength=items)
    return np.array([random.permutation(version) for version in found])


def is_linked(sets: Ints, items: int) -> bool:
    links = np.zeros((items, items), bool)
    links[sets[:, :1], sets] = True
    return bool(connected_components(links, directed=False)[0] == 1)
