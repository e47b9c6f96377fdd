"""Whether the groups of one banner question differ on one question: in its answers, or its mean."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, stdtr

from konomi.core.arrays import Bools, Floats, Ints
from konomi.drivers.contingency import Independence, cell_p_values, independence
from konomi.drivers.questions import Question
from konomi.numerics.chance import Association, needs_confirming
from konomi.numerics.inference import SIGNIFICANCE
from konomi.numerics.row_means import FEWEST_QUOTED

UNEVEN = 2  # a ratio of variances beyond which the pooled one is not trusted alone


class Totals(NamedTuple):
    """For each group, and last for all who answered both questions."""

    weights: Floats
    squared_weights: Floats
    people: Floats

    @property
    def shares(self) -> Floats:
        return np.asarray(self.weights[:-1] / (self.weights[-1] or np.nan))

    def against_rest(self) -> Floats:
        """The effective number of rows in a comparison of each group with everybody else."""
        shares, inside = self.shares, self.squared_weights[:-1]
        variances = inside * (1 - shares) ** 2 + (self.squared_weights[-1] - inside) * shares**2
        return ratio(shares * (1 - shares) * self.weights[-1] ** 2, variances)

    def among_all(self) -> float:
        """The same for all groups at once. A group of few, heavy rows lowers it most."""
        used = self.shares > 0
        shares, inside = self.shares[used], self.squared_weights[:-1][used]
        if len(shares) < 2:
            return 0.0
        return float((len(shares) - 1) * self.weights[-1] ** 2 / (inside @ (1 / shares - 1)))


class AnswerTest(NamedTuple):
    test: Independence
    residuals: Floats
    telling_cell: tuple[int, int] | None  # the level and group that stand out, if any may be named


class MeanTest(NamedTuple):
    f_value: float
    df: int
    p_value: float
    eta: float


class MeanGap(NamedTuple):
    """Two groups and their means. No `other` stands for everybody else."""

    group: int
    mean: float
    other: int | None
    other_mean: float


def ratio(above: Floats, below: Floats) -> Floats:
    return np.asarray(above / np.where(below > 0, below, np.nan))


@dataclass(frozen=True, eq=False)
class Pair:
    """Tests work from totals, and go back to the rows only where those are not enough."""

    question: Question
    banner: Question
    weights: Floats | None
    people: Ints | None

    @property
    def is_plain(self) -> bool:
        return self.weights is None and self.people is None

    @cached_property
    def _answered(self) -> Bools:
        return (self.question.codes >= 0) & (self.banner.codes >= 0)

    def _association(self, rows: Bools, groups: Floats, answers: Floats) -> Association:
        weights = np.ones(len(groups)) if self.weights is None else self.weights[rows]
        people = None if self.people is None else self.people[rows]
        return Association(groups, answers, weights, people)

    def _of_answers(self, level: slice = slice(None), group: slice = slice(None)) -> Association:
        rows = self._answered
        groups, answers = self.banner.marks(rows)[:, group], self.question.marks(rows)[:, level]
        return self._association(rows, groups, answers)

    def _of_numbers(self, numbers: Floats, group: slice = slice(None)) -> Association:
        rows = (self.banner.codes >= 0) & ~np.isnan(numbers)
        return self._association(rows, self.banner.marks(rows)[:, group], numbers[rows])

    def _doubts(self, p_value: float, df: int) -> bool:
        return needs_confirming(p_value, len(self.banner.codes), df)

    def answer_test(self, counts: Floats, totals: Totals, seed: int, thorough: bool) -> AnswerTest:
        """`counts` has a row for each level, and the columns of `totals`."""
        base, cell_bases = totals.among_all(), totals.against_rest()
        if self.people is not None and self._answered.any():
            base = self._of_answers().effective_rows()
            cell_bases = np.full_like(cell_bases, base)
        shares = counts / (totals.weights[-1] or np.nan)
        phis, p_values = cell_p_values(shares[:, :-1], shares[:, -1:], totals.shares, cell_bases)
        # With two levels or two groups, each cell has a mirror image that is the same test.
        sides = ((self.question, len(counts)), (self.banner, len(cell_bases)))
        mirrors = 2 ** sum(size == 2 and not side.multiple for side, size in sides)
        looked_at = max(np.isfinite(p_values).sum() / mirrors, 1)
        if self.question.multiple or self.banner.multiple:
            test = self._by_option(phis, p_values, looked_at)
        else:
            test = independence(counts[:, :-1], base, seed, thorough)
            if not self.is_plain and self._doubts(test.p_value, test.df):
                test = test._replace(p_value=self._of_answers().confirmed(test.p_value))
        residuals = phis * np.sqrt(cell_bases)
        stands_out = (p_values * looked_at < SIGNIFICANCE) | (looked_at == 1)
        quotable = stands_out & (totals.people[:-1] >= FEWEST_QUOTED)
        # A group that is nearly everyone says little beside the share of all.
        against_all = residuals * np.sqrt(1 - totals.shares.clip(max=1))
        return AnswerTest(test, residuals, _telling_cell(against_all, quotable))

    def _by_option(self, phis: Floats, p_values: Floats, looked_at: float) -> Independence:
        """Answers overlap, so each cell is tested as a yes or no, with Bonferroni's allowance."""
        if np.isnan(p_values).all():
            return Independence("no_test", np.nan, 0, np.nan, np.nan, np.nan)
        level, group = divmod(int(np.nanargmin(p_values)), p_values.shape[1])
        p_value = float(p_values[level, group])
        if not self.is_plain and self._doubts(p_value * looked_at, 1):
            cell = self._of_answers(slice(level, level + 1), slice(group, group + 1))
            p_value = cell.confirmed(p_value)
        largest_phi = float(np.nanmax(np.abs(phis)))
        return Independence(
            "by_option", np.nan, 0, min(p_value * looked_at, 1), largest_phi, np.nan
        )

    def mean_test(
        self, numbers: Floats, means: Floats, variances: Floats, totals: Totals
    ) -> tuple[MeanTest, MeanGap | None]:
        """An F test; or of each option against the rest, where groups overlap."""
        shares, used = totals.shares, np.flatnonzero(totals.shares > 0)
        if len(used) < 2 - self.banner.multiple or not variances[-1] > 0:
            return MeanTest(np.nan, 0, np.nan, np.nan), None
        gaps = means[:-1] - means[-1]
        if self.banner.multiple:
            explained = ratio(shares * gaps**2, (1 - shares) * variances[-1] * (shares < 1 - 1e-9))
            if np.isnan(explained).all():
                return MeanTest(np.nan, 0, np.nan, np.nan), None
            bases = totals.against_rest()
            best = int(np.nanargmax(explained * bases))
            share, base, df, groups = explained[best], bases[best], 1, slice(best, best + 1)
            looked_at = int(np.isfinite(explained).sum())
        else:
            share, base = shares[used] @ gaps[used] ** 2 / variances[-1], totals.among_all()
            df, groups, looked_at = len(used) - 1, slice(None), 1
        if self.people is not None:
            base = self._of_numbers(numbers, groups).effective_rows()
        if (spare := base - df - 1) <= 0:
            return MeanTest(np.nan, df, np.nan, np.sqrt(share)), None
        f_value = share / df / max(1 - share, 1e-300) * spare
        p_value = float(fdtrc(df, spare, f_value))
        is_even = variances[used].max() <= UNEVEN * variances[used].min()
        if not (self.is_plain and is_even) and self._doubts(p_value * looked_at, df):
            p_value = self._of_numbers(numbers, groups).confirmed(p_value)
        test = MeanTest(f_value, df, min(p_value * looked_at, 1), np.sqrt(share))
        if not test.p_value < SIGNIFICANCE:
            return test, None
        if self.banner.multiple:
            rest = means[-1] - gaps[best] * shares[best] / (1 - shares[best])
            is_quotable = totals.people[best] >= FEWEST_QUOTED
            return test, MeanGap(best, means[best], None, rest) if is_quotable else None
        variance = variances[-1] * (1 - share) * totals.among_all() / spare
        return test, _clearest_gap(means[:-1], variance, spare, totals)


def _telling_cell(residuals: Floats, quotable: Bools) -> tuple[int, int] | None:
    """The one most above what is expected, or else the one most below."""
    for direction in (1, -1):
        sizes = np.where(quotable, np.nan_to_num(residuals * direction), 0).round(9)
        if sizes.max(initial=0) > 0:
            return divmod(int(sizes.argmax()), sizes.shape[1])
    return None


def _clearest_gap(means: Floats, variance: float, spare: float, totals: Totals) -> MeanGap | None:
    groups = np.flatnonzero((totals.people[:-1] >= FEWEST_QUOTED) & (totals.shares > 0))
    if len(groups) < 2:
        return None
    errors = variance * totals.squared_weights[groups] / totals.weights[groups] ** 2
    gaps = means[groups, None] - means[groups]
    t_values = gaps / np.sqrt(errors[:, None] + errors).clip(min=1e-150)
    high, low = divmod(int(t_values.argmax()), len(groups))
    pairs = len(groups) * (len(groups) - 1) / 2
    is_whole_test = np.count_nonzero(totals.shares) == 2
    if not is_whole_test and 2 * stdtr(spare, -t_values[high, low]) * pairs >= SIGNIFICANCE:
        return None
    return MeanGap(int(groups[high]), means[groups[high]], int(groups[low]), means[groups[low]])
