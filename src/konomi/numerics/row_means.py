"""Tests of weighted means, where a person may have several rows."""

import numpy as np
from scipy.special import stdtr

from konomi.core.arrays import Floats, Ints
from konomi.numerics.uncertainty import sums_by

FEWEST_QUOTED = 10  # people in a group that a finding may describe


def count_people(rows: Ints, people: Ints | None) -> int:
    """How many people these rows, given by their numbers, come from."""
    return len(rows if people is None else np.unique(people[rows]))


def people_by_code(codes: Ints, people: Ints | None, count: int) -> Ints:
    """How many people have a row with each of so many codes."""
    if people is not None:
        codes = np.unique(people * count + codes) % count
    return np.bincount(codes, minlength=count)


def effective_rows(values: Floats, weights: Floats, people: Ints | None) -> float:
    """How many plain rows would be as precise, given how alike each person's rows are.

    The likeness is that of the column in which it is greatest. A gap counts as the mean.
    """
    shares = weights / weights.sum()
    own = shares @ shares
    pairs = 0 if people is None else (np.bincount(people, shares) ** 2).sum() - own
    if people is None or pairs < 1e-14:
        return float(1 / own)
    known = ~np.isnan(values)
    gaps = np.nan_to_num(values - np.nansum(values, axis=0) / known.sum(axis=0).clip(1))
    gaps -= shares @ gaps
    weighted = gaps * shares[:, None] / np.sqrt(shares @ gaps**2).clip(1e-150)
    products = (sums_by(weighted, people) ** 2).sum(axis=0) - (weighted**2).sum(axis=0)
    return float(1 / (own + np.clip(products.max(), 0, pairs)))


def mean_p(values: Floats, weights: Floats, people: Ints | None) -> Floats:
    """For each column, the two-sided test that its mean is zero. Gaps are left out.

    On plain rows this is Student's. Otherwise each person's residual is enlarged by their part
    in the mean, and the degrees of freedom are those of the effective number of people.
    """
    mass = ~np.isnan(values) * weights[:, None]
    mass = mass / mass.sum(axis=0).clip(1e-300)
    parts = np.nan_to_num(values) * mass
    if people is not None:
        mass, parts = sums_by(mass, people), sums_by(parts, people)
    means, concentration = parts.sum(axis=0), (mass**2).sum(axis=0).clip(1e-300)
    left = (1 - 2 * mass + concentration).clip(1e-12)  # of a person's variance, in their residual
    errors = np.sqrt(((parts - mass * means) ** 2 / left).sum(axis=0))
    df = 1 / concentration - 1
    p_values = 2 * stdtr(df.clip(1, 1e9), -np.abs(means) / errors.clip(1e-12))
    return np.where(df > 1e-9, p_values, 1.0)
