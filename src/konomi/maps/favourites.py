"""Whether judges' answers hold a pattern, and which products they clearly put first."""

import numpy as np

from konomi.core.arrays import Floats, Ints
from konomi.core.parallel import heed_stop
from konomi.core.result import Contents, finding
from konomi.data.measures import effective_base
from konomi.maps.parallel_analysis import DRAWS, chance_limit, own_order
from konomi.maps.preferences import Preferences
from konomi.numerics.inference import SIGNIFICANCE, Estimate, holm
from konomi.numerics.row_means import FEWEST_QUOTED

MOST_CELLS, FEW_CELLS, FEWEST_TESTED, FEWER_DRAWS = 40_000, 5000, 60, 79
MOST_NAMED = 3


def leaders(found: Estimate) -> Ints:
    """The one that is clearly ahead, or the few that are; or none, if most could be."""
    order, count = np.argsort(-found.values, kind="stable"), len(found.values)
    leads = found.of(np.eye(count)[order[0]] - np.eye(count)[order[1:]])
    p_values = np.where((leads.std_error == 0) & (leads.estimate > 0), 0, leads.p_value)
    # A two-sided test against every rival already allows for having picked the largest.
    if (p_values < SIGNIFICANCE).all():
        return order[:1]
    ahead = order[np.append(True, ~(p_values * (count - 1) < SIGNIFICANCE))]
    return ahead if 2 * len(ahead) <= count else order[:0]


def means_of(values: Floats, weights: Floats) -> Estimate:
    """Of the columns, whose empty cells are NaN, over independent rows."""
    mass = ~np.isnan(values) * weights[:, None]
    mass /= mass.sum(axis=0).clip(min=1e-300)
    means = (mass * np.nan_to_num(values)).sum(axis=0)
    parts = mass * np.nan_to_num(values - means) / np.sqrt((1 - mass).clip(min=1e-6))
    return Estimate(means, parts.T @ parts, max(effective_base(weights) - 1, 1))


def standard_rows(values: Floats) -> Floats:
    centred = values - np.nanmean(values, axis=1, keepdims=True)
    return centred / np.nanstd(centred, axis=1, keepdims=True).clip(min=1e-300)


def shuffled_patterns(values: Floats, seed: int) -> tuple[Floats, Floats]:
    """How much rows agree, and how much they differ along one line; and draws of the same two
    numbers when each row's values are shuffled among its known cells.
    """
    rows, random = standard_rows(values), np.random.default_rng(seed)
    rows = rows[:, own_order(rows.T)]
    some = random.permutation(len(rows))[: max(MOST_CELLS // rows.shape[1], FEWEST_TESTED)]
    rows = rows[own_order(rows)[some]]
    is_empty, rows = np.isnan(rows), np.nan_to_num(rows)
    known_first = np.argsort(is_empty, axis=1, kind="stable")

    def patterns(table: Floats) -> tuple[float, float]:
        means = table.mean(axis=0)
        centred = table - means
        centred = centred.T if len(centred) < len(means) else centred
        return means @ means, np.linalg.eigvalsh(centred.T @ centred)[-1] / len(table)

    def shuffled() -> Floats:
        heed_stop()
        picks, table = np.argsort(random.random(rows.shape) + is_empty, axis=1), np.empty_like(rows)
        np.put_along_axis(table, known_first, np.take_along_axis(rows, picks, axis=1), axis=1)
        return table

    count = DRAWS if rows.size <= FEW_CELLS else FEWER_DRAWS
    return np.array(patterns(rows)), np.array([patterns(shuffled()) for _ in range(count)])


def add_favourite(contents: Contents, found: Preferences, seed: int) -> tuple[bool, Floats]:
    """Returns the verdict, and each product's share of first choices. Ties share one."""
    observed, draws = shuffled_patterns(found.values, seed)
    agree, differ = observed > chance_limit(draws, SIGNIFICANCE / 2)
    tops = found.values == np.nanmax(found.values, axis=1, keepdims=True)
    firsts = means_of(tops / tops.sum(axis=1, keepdims=True), found.weights)
    favourite = leaders(firsts)
    liking = means_of(standard_rows(found.values), found.weights).each()
    is_liked = (liking.estimate > 0) & (holm(liking.p_value) < SIGNIFICANCE)
    best_liked = [at for at in np.argsort(-liking.estimate, kind="stable") if is_liked[at]]
    if not (agree or differ):
        note = finding("map.no_preferences")
    elif len(favourite) == 1 and len(tops) >= FEWEST_QUOTED:
        name, share = found.products[favourite[0]], firsts.values.max()
        note = finding("map.first_choice", name=name, share=share)
    elif agree and best_liked:
        note = finding(
            "map.best_liked", names=[found.products[at] for at in best_liked[:MOST_NAMED]]
        )
    else:
        note = finding("map.no_favourite")
    contents.notes.append(note)
    return bool(agree or differ), firsts.values
