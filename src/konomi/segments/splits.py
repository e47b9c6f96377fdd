"""The best split of every open node on one variable.

A row adds `amount` to one of a node's sums: 1 to its class, or its value to the only sum. A node's
last sum is its weight, and `scale` turns squared differences into φ², Cramér's V² or η².
"""

import numpy as np

from konomi.core.arrays import Bools, Floats, Ints
from konomi.numerics.compiled import compiled, inner

EVERY_SUBSET = 12


@inner
def _of(values: Floats, row: int) -> float:
    """One value may stand for every row's, which spares a read from far away."""
    return values[row if len(values) > 1 else 0]


@inner
def _merit(
    at: int, left: Floats, extra: Floats, share: float, whole: Floats, scale: Floats, fewest: int
) -> float:
    """Of sending `left`, and `share` of `extra`, one way.

    Sums end with the weight and the count.
    """
    size = scale.shape[1]
    weight, count = (
        left[at, size] + share * extra[at, size],
        left[at, size + 1] + share * extra[at, size + 1],
    )
    if count < fewest or whole[at, size + 1] - count < fewest:
        return 0.0
    found, part = 0.0, weight / whole[at, size]
    for k in range(size):
        gap = left[at, k] + share * extra[at, k] - part * whole[at, k]
        found += scale[at, k] * gap * gap
    return found / (weight * (whole[at, size] - weight))


@compiled
def on_numbers(
    order: Ints,
    values: Floats,
    node: Ints,
    kind: Ints,
    amount: Floats,
    weights: Floats,
    sums: Floats,
    scale: Floats,
    fewest: int,
) -> tuple[Floats, Floats, Floats]:
    """`values` are in the rows' `order`, with NaN last.

    Returns merits, thresholds, and 1 where NaN goes left.
    """
    nodes, size = scale.shape
    left, empty = np.zeros((nodes, size + 2)), np.zeros((nodes, size + 2))
    merit, threshold, side, last = (
        np.zeros(nodes),
        np.zeros(nodes),
        np.zeros(nodes),
        np.full(nodes, np.inf),
    )
    filled = len(order)
    while filled and np.isnan(values[filled - 1]):
        filled -= 1
        row = order[filled]
        at = node[row]
        if at >= 0:
            empty[at, kind[row]] += _of(amount, row)
            empty[at, size] += _of(weights, row)
            empty[at, size + 1] += 1
    for place in range(filled):
        row = order[place]
        at = node[row]
        if at < 0:
            continue
        if values[place] > last[at]:
            for share in range(2 if empty[at, size + 1] else 1):
                found = _merit(at, left, empty, share, sums, scale, fewest)
                if found > merit[at] * (1 + 1e-10):
                    merit[at], threshold[at] = found, last[at] / 2 + values[place] / 2
                    larger = 2 * left[at, size] >= sums[at, size]
                    side[at] = share if empty[at, size + 1] else larger
        last[at] = values[place]
        left[at, kind[row]] += _of(amount, row)
        left[at, size] += _of(weights, row)
        left[at, size + 1] += 1
    for at in range(nodes):
        found = _merit(at, left, empty, 0, sums, scale, fewest)
        if found > merit[at] * (1 + 1e-10):
            merit[at], threshold[at], side[at] = found, np.inf, 0
    return merit, threshold, side


@compiled
def tallied(
    codes: Ints,
    levels: int,
    node: Ints,
    kind: Ints,
    amount: Floats,
    weights: Floats,
    nodes: int,
    size: int,
) -> Floats:
    sums = np.zeros((nodes, levels, size + 2))
    for row in range(len(codes)):
        at = node[row]
        if at >= 0:
            sums[at, codes[row], kind[row]] += _of(amount, row)
            sums[at, codes[row], size] += _of(weights, row)
            sums[at, codes[row], size + 1] += 1
    return sums


@compiled
def on_categories(
    tallies: Floats, sums: Floats, scale: Floats, fewest: int
) -> tuple[Floats, Bools]:
    """Returns merits, and the levels that go left.

    Of many levels, only runs in some class's order are tried.

    That finds the best subset too, for a number or two classes.
    """
    nodes, levels, size = len(tallies), tallies.shape[1], scale.shape[1]
    merit, best = np.zeros(nodes), np.zeros((nodes, levels), np.bool_)
    left, taken, present, keys = (
        np.zeros((nodes, size + 2)),
        np.zeros(levels, np.bool_),
        np.zeros(levels, np.intp),
        np.zeros(levels),
    )
    for at in range(nodes):
        count = 0
        for level in range(levels):
            if tallies[at, level, size + 1]:
                present[count], count = level, count + 1
        every = count <= EVERY_SUBSET
        for k in range(1 if every or size == 2 else size):
            left[at], taken[:] = 0, False
            for n in range(count):
                keys[n] = tallies[at, present[n], k] / tallies[at, present[n], size]
            for step in range(1, 2 ** max(count - 1, 0) if every else count):
                turn = 0
                if every:  # Gray's code changes one level at a time
                    while not step >> turn & 1:
                        turn += 1
                else:
                    for n in range(count):
                        turn = n if keys[n] < keys[turn] else turn
                    keys[turn] = np.inf
                level = present[turn]
                taken[level] = not taken[level]
                for n in range(size + 2):
                    left[at, n] += tallies[at, level, n] if taken[level] else -tallies[at, level, n]
                found = _merit(at, left, left, 0, sums, scale, fewest)
                if found > merit[at] * (1 + 1e-10):
                    merit[at] = found
                    for n in range(levels):  # a level that was not seen here goes with the majority
                        best[at, n] = (
                            taken[n]
                            if tallies[at, n, size + 1]
                            else 2 * left[at, size] > sums[at, size]
                        )
    return merit, best
