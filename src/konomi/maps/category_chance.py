"""Which axes of categorical answers stand out from chance."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from konomi.core.arrays import Bools, Floats, Ints
from konomi.core.parallel import heed_stop
from konomi.data.measures import effective_base
from konomi.maps import parallel_analysis as chance
from konomi.maps.inertia import Inertia, inertia_of
from konomi.numerics.row_means import FEWEST_QUOTED

FEWEST_TESTED, SMALL_SAMPLE = 5, 30
TRADES, MOST_TRADED = 8, 15_000


class Answers(NamedTuple):
    marks: Any  # sparse, with a 1 for each row's categories
    weights: Floats
    people: Ints | None

    def people_in_each(self) -> tuple[Floats, int]:
        """For each category, and in all."""
        marks = self.marks
        if self.people is not None:
            rows = np.arange(len(self.people))
            marks = sparse.csr_array((np.ones(len(rows)), (self.people, rows))) @ marks
        return np.asarray((marks > 0).sum(axis=0)), marks.shape[0]

    def are_common(self) -> Bools:
        """One person in two rare categories makes an axis, and would hide the real ones."""
        sizes, everyone = self.people_in_each()
        typical = np.quantile(sizes, 0.5, weights=sizes, method="inverted_cdf")
        return np.asarray(sizes >= min(max(FEWEST_TESTED, np.sqrt(everyone) / 2), typical))

    def are_quotable(self) -> Bools:
        sizes, everyone = self.people_in_each()
        return np.asarray(sizes >= (FEWEST_QUOTED if everyone >= SMALL_SAMPLE else 0))


def clear_axes(answers: Answers, inertia: Inertia, count: int) -> Bools:
    """The first `count` axes among those that common categories shape."""
    parts = inertia.standard**2 * inertia.masses[:, None]
    are_broad = parts[answers.are_common()].sum(axis=0) > 0.5
    return np.asarray(are_broad & (are_broad.cumsum() <= count))


def count_for_variables(answers: Answers, variable: Ints, seed: int) -> int:
    """How many axes stand out, where `variable` numbers the question of each category."""
    common, (_, weights, people) = answers.are_common(), answers
    marks, variable, shares = answers.marks[:, common], variable[common], weights / weights.sum()
    masses = shares @ marks
    products = (marks.T @ sparse.diags_array(shares) @ marks).toarray() - np.outer(masses, masses)
    products /= np.sqrt(np.outer(masses, masses))
    if chance.affordable_draws(*marks.shape):
        columns = (marks.toarray() - masses) / np.sqrt(masses)
        draws = chance.of_scrambled_tables(columns, weights, people, seed, variable)
    else:
        # Columns go in order of size, so that the draws do not depend on their names.
        order = np.argsort(masses, kind="stable")
        spread = (products * np.equal.outer(variable, variable))[np.ix_(order, order)]
        values, vectors = np.linalg.eigh(spread)
        root = (vectors * np.sqrt(values.clip(min=0))) @ vectors.T * (spread != 0)
        draws = chance.of_normal_tables(len(masses), effective_base(weights, people), seed, root)
    return chance.leading_count(np.linalg.eigvalsh(products)[::-1], chance.chance_limit(draws))


def count_for_ticks(answers: Answers, seed: int) -> int:
    """Chance keeps how many boxes each person ticked, and how often each box was ticked.

    One row of each person is tested, without its weight, since rows then trade ticks freely.
    """
    marks, random = answers.marks[:, answers.are_common()], np.random.default_rng(seed)
    ticks = marks.astype(bool).toarray()
    ticks = ticks[:, chance.own_order(ticks.T)]
    rows = chance.own_order(ticks)[random.permutation(len(ticks))]
    if answers.people is not None:
        rows = rows[np.sort(np.unique(answers.people[rows], return_index=True)[1])]
    rows = rows[ticks[rows].sum(axis=1) > 0][: max(MOST_TRADED // ticks.shape[1], 500)]
    ticks = ticks[rows][:, ticks[rows].any(axis=0)]
    if min(ticks.shape) < 2:
        return 0

    def eigenvalues(table: Bools) -> Floats:
        values = inertia_of(table.astype(float)).eigenvalues
        return np.pad(values, (0, table.shape[1] - len(values)))

    # Besag and Clifford: draws that all set out from one scrambled table make an exact test.
    middle = _traded(ticks, random)
    draws = np.array([eigenvalues(_traded(middle, random)) for _ in range(chance.FEWEST_DRAWS)])
    return chance.leading_count(eigenvalues(ticks), chance.chance_limit(draws))


def _traded(ticks: Bools, random: np.random.Generator) -> Bools:
    """The curveball algorithm: random pairs of rows deal out anew the ticks that only one has."""
    heed_stop()
    ticks, half = ticks.copy(), len(ticks) // 2
    for _ in range(TRADES):
        first, second = random.permutation(len(ticks))[: 2 * half].reshape(2, half)
        shared, single = ticks[first] & ticks[second], ticks[first] ^ ticks[second]
        lots = np.where(single, random.random(single.shape), 2)
        kept = (ticks[first] & single).sum(axis=1)
        bars = np.column_stack([np.full(half, -1), np.sort(lots, axis=1)])[np.arange(half), kept]
        dealt = lots <= bars[:, None]
        ticks[first], ticks[second] = shared | dealt, shared | (single & ~dealt)
    return ticks
