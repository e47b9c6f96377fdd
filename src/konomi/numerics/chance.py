"""Tests against chance that hold with few people, uneven weights and repeated rows."""

import numpy as np
from scipy.special import chdtrc, fdtrc

from konomi.core.arrays import Floats, Ints
from konomi.numerics.inference import SIGNIFICANCE
from konomi.numerics.linear import whitened
from konomi.numerics.uncertainty import sums_by

MOST_GAIN = 20  # by which comparing a person's own rows may multiply the effective number
QUICK_WORK, MOST_WORK, BEYOND_DOUBT = 2e7, 2e10, 1e-12


def score_p(scores: Floats) -> float:
    """The test that scores sum to zero. They have a row for each person, and columns in like units.

    The reference is the squared length of the sum when each person's sign is flipped at random.
    A shifted chi-square with the same three moments stands in for it, so nothing is simulated.
    """
    scores = scores / max(np.abs(scores).max(initial=0), 1e-300)
    lengths = np.einsum("ij,ij->i", scores, scores)
    if len(scores) < scores.shape[1]:
        products = scores @ scores.T
        with_everyone = (products**2).sum(axis=1)
    else:
        products = scores.T @ scores
        with_everyone = np.einsum("ij,ij->i", scores @ products, scores)
    # A person's product with themselves is the same under every flip, so it is taken out.
    excess = (scores.sum(axis=0) ** 2).sum() - lengths.sum()
    variance = 2 * (with_everyone.sum() - lengths @ lengths)
    if variance <= 1e-12 * lengths.sum() ** 2:
        return 1.0
    cubes = ((products @ products) * products).sum()
    third_moment = 8 * (cubes - 3 * lengths @ with_everyone + 2 * (lengths**3).sum())
    skewness = max(third_moment / variance**1.5, 1e-3)
    df = 8 / skewness**2
    p_value = chdtrc(df, max(df + excess * np.sqrt(2 * df / variance), 0))
    every_sign_alike = 2.0 ** (1 - np.count_nonzero(lengths))
    return float(max(p_value, every_sign_alike))


def mid_ranks(values: Floats, weights: Floats) -> Floats:
    codes = np.unique(values, return_inverse=True)[1]
    mass = np.bincount(codes, weights)
    return np.asarray((mass.cumsum() - mass / 2)[codes])


def is_plain(weights: Floats, people: Ints | None) -> bool:
    """Whether rows are independent and count equally, as textbook tests assume."""
    return people is None and bool(np.ptp(weights) <= 1e-12 * weights.max())


class Association:
    """How two sets of columns go together. `second` holds the answers, if either does.

    `allowed_for` counts other columns that were first taken out of both.
    """

    def __init__(
        self,
        first: Floats,
        second: Floats,
        weights: Floats,
        people: Ints | None,
        allowed_for: int = 0,
    ):
        self.shares, self.people, self.allowed_for = weights / weights.sum(), people, allowed_for
        self.first, self.second = whitened(first, weights), whitened(second, weights)
        self.df = self.first.shape[1] * self.second.shape[1]

    def trace(self) -> float:
        """Pillai's. It is R² for one number, and Pearson's χ² over n for two sets of categories."""
        return float((((self.first.T * self.shares) @ self.second) ** 2).sum())

    def effective_rows(self) -> float:
        """How many plain rows would give the trace the same mean by chance.

        This is Rao and Scott's first-order correction, with a person's rows equally correlated.
        """
        if not self.df:
            return float(len(self.shares))
        weighted = self.first * self.shares[:, None]
        within_rows = (weighted**2).sum()
        expected = within_rows * self.second.shape[1]
        if self.people is not None:
            between_rows = (sums_by(weighted, self.people) ** 2).sum() - within_rows
            expected = max(
                expected + between_rows * self._likeness(self.people), expected / MOST_GAIN
            )
        return float(self.df / expected)

    def _likeness(self, people: Ints) -> float:
        """The mean product of the answers in two rows of one person."""
        weighted = self.second * self.shares[:, None]
        pairs = (np.bincount(people, self.shares) ** 2).sum() - self.shares @ self.shares
        products = (sums_by(weighted, people) ** 2).sum() - (weighted**2).sum()
        return float(products / pairs) if pairs > 1e-14 else 0.0

    def p_value(self) -> float:
        if not self.df:
            return 1.0
        fewer, more = sorted((self.first.shape[1], self.second.shape[1]))
        spare = fewer * max(self.effective_rows() - self.allowed_for - more - 1, 1)
        trace = self.trace()
        p_value = fdtrc(self.df, spare, trace / max(fewer - trace, 1e-300) * spare / self.df)
        return float(p_value) if is_plain(self.shares, self.people) else self.confirmed(p_value)

    def confirmed(self, p_value: float) -> float:
        """A small p-value that rests on a model of the variance, or the sign-flip one if larger.

        The first is misled by one heavy weight, and the second by a small group that all agree.
        """
        rows = len(self.shares)
        if not needs_confirming(p_value, rows, self.df):
            return float(p_value)
        weighted = self.first * self.shares[:, None]
        person = np.arange(rows) if self.people is None else self.people
        scores = np.hstack([sums_by(weighted * own[:, None], person) for own in self.second.T])
        return max(float(p_value), score_p(scores))


def needs_confirming(p_value: float, rows: int, df: int) -> bool:
    """On many rows the two tests agree, and the second is slow."""
    work = rows * df * min(rows, max(df, 20))
    return 0 <= p_value < SIGNIFICANCE and work < (
        MOST_WORK if p_value > BEYOND_DOUBT else QUICK_WORK
    )


def association_p(first: Floats, second: Floats, weights: Floats, people: Ints | None) -> float:
    """The test that two sets of columns are unrelated."""
    return Association(first, second, weights, people).p_value()
