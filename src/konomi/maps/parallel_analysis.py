"""The eigenvalues that chance gives a table whose variables have nothing to do with each other."""

from typing import Any

import numpy as np

from konomi.core.arrays import Floats, Ints
from konomi.core.parallel import each, heed_stop
from konomi.numerics.chance import is_plain
from konomi.numerics.inference import SIGNIFICANCE
from konomi.numerics.uncertainty import sums_by

DRAWS, FEWEST_DRAWS = 199, 59  # one less than a multiple of 20, so that 5% is met exactly
MOST_CELLS, MOST_PRODUCTS = 4e6, 1e9  # over all draws


def chance_limit(draws: Floats, level: float = SIGNIFICANCE) -> Any:
    """What a value must exceed to stand out from the draws."""
    return np.quantile(draws, 1 - level, axis=0, method="weibull") + 1e-9


def leading_count(values: Floats, limits: Floats) -> int:
    """How many values exceed their limits before the first that does not."""
    size = min(len(values), len(limits))
    return int(np.append(values[:size] <= limits[:size], True).argmax())


def own_order(rows: Floats) -> Ints:
    """An order of rows that follows from their values, and not from where they or the columns
    stood. Random draws made in this order are the same however a table is arranged.
    """
    rows = np.nan_to_num(rows) / max(np.abs(np.nan_to_num(rows)).max(initial=0), 1e-300)
    bent = np.sin(3 * rows + 1)
    marks = bent.mean(axis=1)
    for _ in range(2):  # rows tell columns apart, and those tell the rows apart
        column_marks = np.cos(40 * marks) @ bent / len(rows)
        marks = bent @ np.cos(7 * column_marks) / rows.shape[1]
    return np.argsort(marks.round(10), kind="stable")


def effective_rows(columns: Floats, weights: Floats, people: Ints | None) -> float:
    """How many plain rows would give centred columns the same correlations by chance."""
    shares = weights / weights.sum()
    alone = shares @ shares
    if people is None:
        return float(1 / alone)
    pairs = (np.bincount(people, shares) ** 2).sum() - alone
    weighted = columns * shares[:, None]
    together = (sums_by(weighted, people) ** 2).sum(axis=0) - (weighted**2).sum(axis=0)
    likeness = together / max(pairs, 1e-300) / (shares @ columns**2).clip(min=1e-300)
    return float(1 / (alone + pairs * np.mean(likeness.clip(-1, 1) ** 2)))


def affordable_draws(rows: int, width: int) -> int:
    """Or 0, for a table so large that normal theory serves as well."""
    most = min(MOST_CELLS / (rows * width), MOST_PRODUCTS / (width**2 * (rows + 10 * width)))
    return int(min(most + 1, DRAWS + 1) // 20 * 20 - 1) if most >= FEWEST_DRAWS else 0


def of_normal_tables(width: int, size: float, seed: int, spread: Floats | None = None) -> Floats:
    """Eigenvalues by draw, for `size` independent normal rows.

    Where a variable is several columns, `spread` is the root of the covariances within each.
    """
    freedom = max(round(size) - 1, 1)

    def of_noise(number: int) -> Floats:
        random = np.random.default_rng([seed, number])
        root = random.standard_normal((width, min(width, freedom)))
        if freedom > width:  # Bartlett's triangle has the same cross-products as all the rows
            root = np.tril(root, -1) + np.diag(
                np.sqrt(random.chisquare(freedom - np.arange(width)))
            )
        root /= np.linalg.norm(root, axis=1, keepdims=True)
        if spread is not None:
            between = np.where(spread != 0, np.eye(width), root @ root.T)
            return np.linalg.eigvalsh(spread @ between @ spread)[::-1]
        return np.pad(np.linalg.eigvalsh(root.T @ root)[::-1], (0, width - root.shape[1]))

    count = int(np.clip(MOST_PRODUCTS / width / min(width, freedom) ** 2 / 10, 4, DRAWS))
    return np.array(each(of_noise, range(count)))


def of_scrambled_tables(
    columns: Floats,
    weights: Floats,
    people: Ints | None,
    seed: int,
    variable: Ints | None = None,
) -> Floats:
    """Eigenvalues by draw, of the covariances of centred columns once the variables are unlinked.

    Plain rows are shuffled. Otherwise each person's answers to a variable change sign at random,
    which keeps their weight and the likeness of their rows. `variable` numbers each column's own.
    """
    rows, width = columns.shape
    variable = np.arange(width) if variable is None else variable
    order = own_order(columns.T)
    columns, variable = columns[:, order], variable[order]
    variable = np.argsort(np.argsort(np.unique(variable, return_index=True)[1]))[
        np.unique_inverse(variable)[1]
    ]
    shares, shuffled = weights / weights.sum(), is_plain(weights, people)
    person = np.arange(rows) if people is None else people
    by_person = own_order(sums_by(columns * shares[:, None], person))
    turn, random = np.argsort(by_person)[person], np.random.default_rng(seed)
    variances, count = shares @ columns**2, variable.max() + 1
    is_own = np.equal.outer(variable, variable)
    within = ((columns.T * shares) @ columns)[is_own]
    # Centring took most from those who weigh most, and that is given back.
    enlarged = np.sqrt(shares) / (1 - np.bincount(person, shares)[person]).clip(min=0.1)
    ordered = columns[by_person].T.copy() if shuffled else columns.T * enlarged

    def draw() -> Floats:
        heed_stop()
        if shuffled:
            picks = random.permuted(np.broadcast_to(np.arange(rows), (count, rows)), axis=1)
            table = np.take_along_axis(ordered, picks[variable], axis=1)
            return np.asarray(table @ table.T / rows)
        signs = random.integers(0, 2, (count, len(by_person)), np.int8) * 2 - 1
        table = ordered * signs[variable][:, turn]
        # Centred and scaled as the real table was, which matters with few people.
        means = table @ np.sqrt(shares)
        products = table @ table.T - np.outer(means, means)
        scale = np.sqrt(variances / products.diagonal().clip(min=1e-12))
        products *= np.outer(scale, scale)
        products[is_own] = within
        return np.asarray(products)

    draws = affordable_draws(rows, width) or FEWEST_DRAWS
    return np.array([np.linalg.eigvalsh(draw())[::-1] for _ in range(draws)])
