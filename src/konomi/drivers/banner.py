"""The groups across the top of a table, and one question counted against them."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from konomi.core.arrays import Floats, Ints
from konomi.core.messages import EVERYONE
from konomi.drivers.contingency import Independence
from konomi.drivers.differences import MeanGap, MeanTest, Pair, Totals, ratio
from konomi.drivers.questions import Question
from konomi.numerics.inference import SIGNIFICANCE

MARKS = np.array(["▼▼", "▼", "", "▲", "▲▲"], object)
LIMITS = (-2.576, -1.96, 1.96, 2.576)
FEWEST_MARKED = 5


@dataclass(frozen=True, eq=False)
class Banner:
    """Rows that are alike on every banner question form a cell, so one count serves all groups.

    The columns of `members` are everyone, each question's groups, and then who answered each.
    """

    questions: list[Question]
    cell: Ints
    members: Floats
    spans: list[slice]
    owners: list[str]
    names: list[str]
    people: Floats  # how many are in each column

    @classmethod
    def of(cls, questions: list[Question], rows: int, people: Ints | None) -> "Banner":
        cell = np.zeros(rows, np.intp)
        for own in questions:
            cell = pd.factorize(cell * (len(own.patterns) + 1) + own.codes + 1)[0]
        first = np.unique(cell, return_index=True)[1]
        groups = [np.pad(own.patterns, ((0, 1), (0, 0)))[own.codes[first]] for own in questions]
        members = np.column_stack(
            [np.ones(len(first)), *groups, *(own.codes[first] >= 0 for own in questions)]
        )
        ends = np.cumsum([1, *(len(own.levels) for own in questions)])
        pairs = [(own.name, level) for own in questions for level in own.levels]
        seen = Counter(level for _, level in pairs)
        names = [
            f"{name}: {level}" if seen[level] > 1 or level.isdecimal() else level
            for name, level in pairs
        ]
        return cls(
            questions,
            cell,
            members,
            list(map(slice, ends, ends[1:])),
            ["", *(name for name, _ in pairs)],
            [EVERYONE, *names],
            np.bincount(cell) @ members if people is None else _head_counts(cell, members, people),
        )

    def tally(self, question: Question, weights: Floats | None) -> tuple[Floats, Floats]:
        """Sums by level and column, and over everyone who answered."""
        size, cells = len(question.patterns) + 1, len(self.members)
        if size * cells > 4 * len(self.cell):
            weights = np.ones(len(self.cell)) if weights is None else weights
            sums: Any = sparse.csr_array(
                (weights, (question.codes + np.intp(1), self.cell)), (size, cells)
            )
        else:
            sums = (
                np.bincount(self.cell * size + 1 + question.codes, weights, size * cells)
                .reshape(cells, size)
                .T
            )
        sums = (sums @ self.members)[1:]
        return question.patterns.T @ sums, sums.sum(axis=0)


def _head_counts(cell: Ints, members: Floats, people: Ints) -> Floats:
    visits = sparse.csr_array((np.ones(len(cell)), (people, cell)))
    return np.array([np.count_nonzero(visits @ column) for column in members.T], float)


class QuotedCell(NamedTuple):
    group: str
    level: str
    share: float
    usual: float  # the level's share of everyone


class Comparison(NamedTuple):
    """One question, by the groups of one banner question."""

    question: Question
    banner: str
    groups: list[str]
    answers: Independence
    cell: QuotedCell | None
    mean: MeanTest | None = None
    gap: MeanGap | None = None


class Tabulation(NamedTuple):
    cells: dict[str, Any]
    means: dict[str, Any] | None
    comparisons: list[Comparison]


class _Means(NamedTuple):
    """For each column of a banner."""

    means: Floats
    variances: Floats
    totals: Totals


def _part(totals: Totals, columns: Ints) -> Totals:
    return Totals(*(sums[columns] for sums in totals))


def _means(numbers: Floats, banner: Banner, weights: Floats | None, answered: Totals) -> _Means:
    def total(values: Floats) -> Floats:
        return np.asarray(np.bincount(banner.cell, values) @ banner.members)

    is_known = ~np.isnan(numbers)
    origin = numbers[is_known.argmax()]  # any value near them keeps the squares accurate
    deviations = np.where(is_known, numbers - origin, 0)
    if weights is None:
        counts = answered.weights if is_known.all() else total(is_known * 1.0)
        totals, weighted = Totals(counts, counts, answered.people), deviations
    else:
        totals = Totals(total(is_known * weights), total(is_known * weights**2), answered.people)
        weighted = deviations * weights
    means = ratio(total(weighted), totals.weights)
    variances = ratio(total(weighted * deviations), totals.weights) - means**2
    return _Means(means + origin, variances.clip(min=0), totals)


def tabulated(
    question: Question,
    banner: Banner,
    weights: Floats | None,
    people: Ints | None,
    seed: int,
    thorough: bool,
) -> Tabulation:
    counts, bases = banner.tally(question, weights)
    rows = bases if weights is None else banner.tally(question, None)[1]
    squares = bases if weights is None else banner.tally(question, weights**2)[1]
    totals = Totals(bases, squares, np.minimum(rows, banner.people))
    numbers, shares, size = question.numbers, ratio(counts, bases), len(banner.names)
    means = None if numbers is None else _means(numbers, banner, weights, totals)
    expected, residuals, across = np.full((3, len(counts), size), np.nan)
    is_clear, comparisons = np.zeros(size, bool), []
    for both, (other, span) in enumerate(zip(banner.questions, banner.spans, strict=True), size):
        pair, columns = Pair(question, other, weights, people), np.r_[span, both]
        answers = pair.answer_test(counts[:, columns], _part(totals, columns), seed, thorough)
        expected[:, span] = shares[:, [both]] * bases[span]
        across[:, span] = ratio(counts[:, span], counts[:, [both]])
        residuals[:, span], is_clear[span] = answers.residuals, answers.test.p_value < SIGNIFICANCE
        groups, cell = banner.names[span], None
        if answers.telling_cell:
            level, group = answers.telling_cell
            share, usual = shares[level, span][group], shares[level, 0]
            cell = QuotedCell(groups[group], question.levels[level], share, usual)
        comparison = Comparison(question, other.name, groups, answers.test, cell)
        if numbers is not None and means is not None:
            mean, gap = pair.mean_test(
                numbers,
                means.means[columns],
                means.variances[columns],
                _part(means.totals, columns),
            )
            comparison = comparison._replace(mean=mean, gap=gap)
        comparisons.append(comparison)
    is_marked = is_clear & (expected >= 1) & (totals.people[:size] >= FEWEST_MARKED)
    cells = {
        "variable": np.full(expected.size, question.name, object),
        "level": np.repeat(np.array(question.levels, object), size),
        "banner": banner.owners * len(counts),
        "group": banner.names * len(counts),
        "count": counts[:, :size].ravel(),
        "base": np.tile(rows[:size].round().astype(int), len(counts)),
        "effective_base": np.tile((bases**2 / squares.clip(min=1e-300))[:size], len(counts)),
        "share": shares[:, :size].ravel(),
        "row_share": across.ravel(),
        "expected": expected.ravel(),
        "adjusted_residual": residuals.ravel(),
        "mark": MARKS[np.searchsorted(LIMITS, np.nan_to_num(residuals) * is_marked)].ravel(),
    }
    if means is None:
        return Tabulation(cells, None, comparisons)
    shown = {"variable": [question.name] * size, "group": banner.names, "mean": means.means[:size]}
    return Tabulation(cells, shown, comparisons)
