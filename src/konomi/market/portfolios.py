"""The search for the items that together reach the most people."""

from typing import Any

import numpy as np

from konomi.core.arrays import Floats
from konomi.core.parallel import heed_stop

RUNNERS_UP = 5
MOST_WORK = 4e9  # people × items looked at, before the search settles for the best so far
FREQUENCY_WEIGHT = 1e-9  # so that frequency only breaks ties in reach


def best_portfolios(
    picks: Floats, mass: Any, size: int, forced: list[int]
) -> tuple[list[list[int]], bool]:
    """Branch and bound. An item adds no more later than it would now, so its gain now is a
    bound.
    """
    bonus, work = FREQUENCY_WEIGHT * mass @ picks, 0
    found: list[tuple[float, list[int]]] = []

    def extend(chosen: list[int], value: float, rows: Any, free: Any) -> None:
        nonlocal work
        missing = size - len(chosen)
        if not missing:
            found.append((value, chosen))
            found.sort(key=lambda pair: -pair[0])
            del found[RUNNERS_UP:]
            return
        heed_stop()
        work += len(rows) * picks.shape[1] + 20_000
        gains = (mass[rows] @ picks[rows] + bonus)[free]
        order = np.argsort(-gains, kind="stable")
        most_frequent = np.sort(bonus[free])[-missing:].sum()
        for at in range(len(order) - missing + 1):
            bound = min(gains[order[at : at + missing]].sum(), mass[rows].sum() + most_frequent)
            if (len(found) == RUNNERS_UP and value + bound <= found[-1][0]) or (
                work > MOST_WORK and found
            ):
                return
            item = free[order[at]]
            extend(
                [*chosen, item],
                value + gains[order[at]],
                rows[picks[rows, item] == 0],
                free[order[at + 1 :]],
            )

    extend(
        forced,
        0.0,
        np.flatnonzero(~picks[:, forced].any(axis=1)),
        np.setdiff1d(np.arange(picks.shape[1]), forced),
    )
    return [chosen for _, chosen in found], work <= MOST_WORK
