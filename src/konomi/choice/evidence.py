"""Which attributes matter, and on which people differ, with allowance for how many were tested."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.special import chdtrc

from konomi.choice import kernel
from konomi.choice.coding import TIMES, Coding
from konomi.choice.likelihood import Group, Likelihood
from konomi.choice.logit_fit import LogitFit, pooled_errors
from konomi.choice.part_worths import PartWorths
from konomi.core.arrays import Floats, Ints
from konomi.numerics.inference import Estimate, holm
from konomi.numerics.linear import inverse, root_inverse

Key = TypeVar("Key")


def effect_contrasts(coding: Coding) -> dict[str, Floats]:
    """For each attribute and each interaction, what is zero if it has no effect."""
    worths = PartWorths.of(coding)
    found = {
        name: worths.contrasts[rows][1:] - worths.contrasts[rows][0]
        for name, rows in worths.rows.items()
    }
    return found | {
        TIMES.join(term): np.eye(coding.size)[coding.involving(term)]
        for term in coding.terms
        if len(term) > 1
    }


def effect_p_values(coding: Coding, estimate: Estimate) -> dict[str, float]:
    if not np.isfinite(estimate.covariance).all():  # a saturated fit leaves nothing to test with
        return {}
    return {name: estimate.wald_p(own) for name, own in effect_contrasts(coding).items()}


def adjusted(p_values: Mapping[Key, float]) -> dict[Key, float]:
    """By Holm's method. A test that could not be made finds nothing."""
    raw = np.nan_to_num(np.array([*p_values.values()], float), nan=1)
    return dict(zip(p_values, holm(raw).tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the answers show without a model's priors and constraints."""

    pooled: Estimate
    differ_p_values: Mapping[str, float]  # for each attribute: do people differ on it?
    constrained: Collection[str]  # the attributes on which the model put a sign or an order
    fixed: Collection[str] = ()  # and those on which it lets nobody differ

    @classmethod
    def of(
        cls, likelihood: Likelihood, fit: LogitFit, coding: Coding, constrained: Collection[str]
    ) -> "Evidence":
        pooled = pooled_errors(likelihood, fit, []).trusted
        return cls(pooled, differ_p_values(likelihood, fit, coding), constrained)


def differ_p_values(likelihood: Likelihood, fit: LogitFit, coding: Coding) -> dict[str, float]:
    """The score test that everyone has the pooled logit's taste for an attribute.

    If they have, the surprises in one person's choices are unrelated. The statistic sums their
    products, and its reference flips the sign of each at random.
    """
    contrasts, covariance = effect_contrasts(coding), inverse(fit.at.information)
    names = list(PartWorths.of(coding).rows)
    # Each attribute's part of a score, in like units, without what the others explain of it.
    parts = [
        covariance @ own.T @ root_inverse(own @ covariance @ own.T)
        for own in map(contrasts.__getitem__, names)
    ]

    def of_group(group: Group) -> tuple[Floats]:
        block, stages = group.block, len(group.block.stage_start) - 1
        one_each = block._replace(person_start=np.arange(stages + 1, dtype=np.uint32))
        scores = kernel.one_vector(one_each, fit.beta, np.ones(stages))[1]
        first = block.person_start.astype(np.intp)
        scores *= np.sqrt(group.weights).repeat(np.diff(first))[:, None]
        return (np.array([_pair_moments(scores @ part, first) for part in parts]).reshape(-1, 3),)

    total, variance, third_moment = likelihood.groups.total(of_group)[0].T
    is_known = variance > 1e-20
    variance = np.where(is_known, variance, 1)
    df = 8 / np.maximum(third_moment / variance**1.5, 1e-3) ** 2
    p_values = chdtrc(df, np.maximum(df + total * np.sqrt(2 * df / variance), 0))
    return dict(zip(names, np.where(is_known, p_values, 1).tolist(), strict=True))


def _pair_moments(scores: Floats, person_start: Ints) -> Floats:
    """The sum of products of two rows of one person; and its variance and third moment."""
    found, counts = np.zeros(3), np.diff(person_start)
    for count in np.unique(counts[counts > 1]):
        own = scores[person_start[:-1][counts == count, None] + np.arange(count)]
        lengths, squares = (own**2).sum(axis=2), own.mT @ own
        with_all = ((own @ squares) * own).sum(axis=2)
        cubes = ((squares @ squares) * squares).sum()
        found += [
            (own.sum(axis=1) ** 2).sum() - lengths.sum(),
            2 * (with_all - lengths**2).sum(),
            8 * (cubes - 3 * (lengths * with_all).sum() + 2 * (lengths**3).sum()),
        ]
    return found
