"""The compiled loops that improve a design by simulated annealing."""

from typing import NamedTuple

import numpy as np

from konomi.core.arrays import Bools, Floats, Ints
from konomi.numerics.compiled import compiled, inner


class Problem(NamedTuple):
    """Levels are numbered across attributes. One more number, the last, stands for not shown."""

    first: Ints  # each attribute's first level, and then the number of levels
    movable: Bools
    together: int  # profiles in a choice task; or 1 for cards, which are judged one by one
    priors: Floats
    rules: Bools  # the levels that meet each prohibition
    rule_sizes: Ints  # how many attributes each names
    balance: Floats  # the weight of each attribute's balance
    overlap: Floats  # and of its overlap


@inner
def _faults(problem: Problem, levels: Ints, keys: Ints, row: int) -> int:
    """Prohibitions that a profile breaks, and copies of it in its task or among the cards."""
    found, span = 0, len(levels) if problem.together == 1 else problem.together
    for rule in range(len(problem.rule_sizes)):
        met = 0
        for attribute in range(levels.shape[1]):
            met += problem.rules[rule, levels[row, attribute]]
        found += span * (met == problem.rule_sizes[rule])  # worse than any number of copies
    for other in range(row - row % span, row - row % span + span):
        found += other != row and keys[other] == keys[row]
    return found


@inner
def _chances(utility: Floats, chances: Floats) -> None:
    total = 0.0
    for at in range(len(utility)):
        chances[at] = np.exp(utility[at]) if utility[at] else 1.0
        total += chances[at]
    for at in range(len(utility)):
        chances[at] /= total


@inner
def _update(covariance: Floats, task: Ints, chances: Floats, sign: float, space: Floats) -> None:
    """Add a task's information to the inverse, or take it out, one profile at a time."""
    size, count = len(covariance), len(task)
    for row in range(count):
        inside = 0.0
        for column in range(size):
            space[0, column] = 0.0
        for other in range(count):
            weight = (other == row) - (chances[other] if count > 1 else 0.0)
            for level in task[other]:
                for column in range(size):
                    space[0, column] += weight * covariance[level, column]
        for other in range(count):
            weight = (other == row) - (chances[other] if count > 1 else 0.0)
            for level in task[other]:
                inside += weight * space[0, level]
        factor = sign * chances[row] / (1 + sign * chances[row] * inside)
        for line in range(size):
            scaled = factor * space[0, line]
            for column in range(size):
                covariance[line, column] -= scaled * space[0, column]


@inner
def _gain(products: Floats, chances: Floats, space: Floats) -> float:
    """The factor by which a task multiplies the determinant, from its profiles' x'Vx."""
    count = len(products)
    if count == 1:
        return 1 + products[0, 0]
    grand, found = 0.0, 1.0
    for row in range(count):
        space[count, row] = 0.0
        for column in range(count):
            space[count, row] += chances[column] * products[row, column]
        grand += chances[row] * space[count, row]
    for row in range(count):
        for column in range(count):
            centred = products[row, column] - space[count, row] - space[count, column] + grand
            space[row, column] = chances[row] * centred + (row == column)
    for pivot in range(count):
        found *= space[pivot, pivot]
        for row in range(pivot + 1, count):
            factor = space[row, pivot] / space[pivot, pivot]
            for column in range(pivot + 1, count):
                space[row, column] -= factor * space[pivot, column]
    return found


@compiled
def improve_profiles(
    problem: Problem,
    levels: Ints,
    covariance: Floats,
    counts: Floats,
    surplus: Floats,
    codes: Ints,
    schedule: Floats,
    random: np.random.Generator,
) -> None:
    """Sweep every cell once for each row of `schedule`: a temperature and three penalties' weights.

    A change gains the log of the information's determinant. It pays for uneven `counts` of levels,
    for each attribute's `surplus` of equal pairs within tasks, and for faults. `codes` are random
    numbers by level, whose sums tell profiles apart.
    """
    (rows, attributes), count, size = levels.shape, problem.together, len(covariance)
    space, pulls = np.zeros((count + 1, max(size, count))), np.zeros((count, size))
    products, before = np.zeros((count, count)), np.zeros(count)
    utility, chances, keys = np.zeros(count), np.ones(count), np.zeros(rows, np.int64)
    for row in range(rows):
        for level in levels[row]:
            keys[row] += codes[level]
    for sweep in range(len(schedule)):
        heat, for_balance, for_overlap, for_faults = (
            schedule[sweep, 0],
            schedule[sweep, 1],
            schedule[sweep, 2],
            schedule[sweep, 3],
        )
        for start in range(0, rows, count):
            task = levels[start : start + count]
            for row in range(count):
                utility[row] = 0.0
                for level in task[row]:
                    utility[row] += problem.priors[level]
            _chances(utility, chances)
            _update(covariance, task, chances, -1.0, space)
            for row in range(count):
                for column in range(size):
                    pulls[row, column] = 0.0
                for level in task[row]:
                    for column in range(size):
                        pulls[row, column] += covariance[level, column]
                for other in range(count):
                    products[row, other] = 0.0
                    for level in task[other]:
                        products[row, other] += pulls[row, level]
            gain = _gain(products, chances, space)
            for row in range(count):
                faults = _faults(problem, levels, keys, start + row)
                for attribute in range(attributes):
                    old, low, high = (
                        task[row, attribute],
                        problem.first[attribute],
                        problem.first[attribute + 1],
                    )
                    if old == size - 1 or not problem.movable[attribute]:
                        continue
                    new, allowance = old, heat * random.standard_exponential()
                    for _ in range(high - low - 1):
                        new = new + 1 if new + 1 < high else low
                        more = 0
                        for other in range(count):
                            before[other] = products[row, other]
                            products[row, other] += pulls[other, new] - pulls[other, old]
                            products[other, row] = products[row, other]
                            if other != row:
                                more += (task[other, attribute] == new) - (
                                    task[other, attribute] == old
                                )
                        bend = (
                            covariance[new, new] + covariance[old, old] - 2 * covariance[new, old]
                        )
                        products[row, row] += pulls[row, new] - pulls[row, old] + bend
                        shift = problem.priors[new] - problem.priors[old]
                        if shift:
                            utility[row] += shift
                            _chances(utility, chances)
                        trial = _gain(products, chances, space)
                        profit = allowance - for_balance * problem.balance[attribute] * (
                            counts[new] - counts[old] + 1
                        )
                        profit -= (
                            for_overlap
                            * problem.overlap[attribute]
                            * more
                            * (2 * surplus[attribute] + more)
                        )
                        # A log never exceeds this bound, which is cheaper.
                        if profit + trial / gain - 1 + for_faults * faults > 0:
                            task[row, attribute], key = new, keys[start + row]
                            keys[start + row] += codes[new] - codes[old]
                            now = _faults(problem, levels, keys, start + row)
                            if profit + np.log(trial / gain) + for_faults * (faults - now) > 0:
                                gain, faults = trial, now
                                counts[new], counts[old] = counts[new] + 1, counts[old] - 1
                                surplus[attribute] += more
                                for column in range(size):
                                    pulls[row, column] += (
                                        covariance[new, column] - covariance[old, column]
                                    )
                                break
                            task[row, attribute], keys[start + row] = old, key
                        for other in range(count):
                            products[row, other] = products[other, row] = before[other]
                        if shift:
                            utility[row] -= shift
                            _chances(utility, chances)
            _update(covariance, task, chances, 1.0, space)


@inner
def _count(
    sets: Ints, row: int, place: int, step: int, tallies: tuple[Floats, Floats, Floats, Floats]
) -> float:
    """Count a cell in (+1) or out (-1). Returns the rise in the weighted squares of the tallies."""
    own_pairs, pairs, own_places, places = tallies
    item, rise = sets[row, place], 0.0
    for other in range(sets.shape[1]):
        if other != place:
            low, high = min(item, sets[row, other]), max(item, sets[row, other])
            rise += 1000.0 * step if low == high else 0.0
            rise += 2 * (2 * step * own_pairs[low, high] + 1) + (2 * step * pairs[low, high] + 1)
            own_pairs[low, high] += step
            pairs[low, high] += step
    rise += 0.5 * (2 * step * own_places[item, place] + 1) + (2 * step * places[item, place] + 1)
    own_places[item, place] += step
    places[item, place] += step
    return rise


@compiled
def improve_sets(
    sets: Ints, pairs: Floats, places: Floats, heats: Floats, random: np.random.Generator
) -> None:
    """Swap the items of one version until pairs and positions are even, here and over all versions.

    `pairs` and `places` count the earlier versions, and gain this one.
    """
    (rows, size), tallies = (
        sets.shape,
        (np.zeros(pairs.shape), pairs, np.zeros(places.shape), places),
    )
    for row in range(rows):
        for place in range(size):
            _count(sets[:, : place + 1], row, place, 1, tallies)
    for heat in heats:
        for cell in range(rows * size):
            row, place = divmod(cell, size)
            # Many swaps stay in the set, where they change only positions.
            other = int(random.random() * rows) if random.random() < 0.6 else row
            spot, allowance = int(random.random() * size), heat * random.standard_exponential()
            for _ in range(2):  # a second swap undoes the first
                rise, moving = 0.0, (sets[other, spot], sets[row, place])
                for turn in range(2):
                    line, column = (other, spot) if turn else (row, place)
                    rise += _count(sets, line, column, -1, tallies)
                    sets[line, column] = moving[turn]
                    rise += _count(sets, line, column, 1, tallies)
                if rise < allowance:
                    break
