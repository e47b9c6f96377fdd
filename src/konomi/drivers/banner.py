"""The groups across the top of a table, and one question counted against them."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr

from konomi.core.arrays import Floats, Ints
from konomi.core.messages import EVERYONE
from konomi.drivers.contingency import Independence, independence, repeat_effect
from konomi.drivers.questions import Question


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

    @classmethod
    def of(cls, questions: list[Question], rows: int) -> "Banner":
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


def tabulated(
    question: Question,
    banner: Banner,
    weights: Floats | None,
    people: Ints | None,
    seed: int,
    thorough: bool,
) -> tuple[dict[str, Any], list[Independence], dict[str, Any] | None]:
    """The cells, a test for each banner question, and the means."""
    counts, bases = banner.tally(question, weights)
    rows = bases if weights is None else banner.tally(question, None)[1]
    effective = (
        bases
        if weights is None
        else bases**2 / banner.tally(question, weights**2)[1].clip(min=1e-300)
    )
    size, tests = len(banner.names), []
    expected, residuals, across = np.full((3, len(counts), size), np.nan)
    for at, (other, span) in enumerate(zip(banner.questions, banner.spans, strict=True), size):
        base, whole = effective[at], bases[at] or np.nan
        if people is not None and (both := (question.codes >= 0) & (other.codes >= 0)).any():
            mass = np.ones(both.sum()) if weights is None else weights[both]
            base /= repeat_effect(question.marks(both), other.marks(both), mass, people[both])
        down, along = counts[:, at, None] / whole, bases[span] / whole
        spread = np.sqrt((down * (1 - down) * along * (1 - along)).clip(min=0))
        expected[:, span], across[:, span] = (
            down * bases[span],
            counts[:, span] / np.where(down, down * whole, np.nan),
        )
        phis = (
            (counts[:, span] - expected[:, span]) / whole / np.where(spread > 1e-9, spread, np.nan)
        )
        residuals[:, span] = phis * np.sqrt(base)
        if not (question.multiple or other.multiple):
            tests.append(independence(counts[:, span], base, seed, thorough))
        else:  # answers overlap, so each cell is tested as a yes or no, with Bonferroni's allowance
            known, most = np.isfinite(phis).sum(), np.fmax.reduce(np.abs(phis).ravel())
            known = known / (
                2 if 2 in (len(o.levels) for o in (question, other) if not o.multiple) else 1
            )
            tests.append(
                Independence(
                    "by_option",
                    np.nan,
                    0,
                    min(2 * ndtr(-most * np.sqrt(base)) * known, 1),
                    most,
                    np.nan,
                )
            )
    shown = {
        "variable": np.full(counts[:, :size].size, question.name, object),
        "level": np.repeat(np.array(question.levels, object), size),
        "banner": banner.owners * len(counts),
        "group": banner.names * len(counts),
        "count": counts[:, :size].ravel(),
        "base": np.tile(rows[:size].round().astype(int), len(counts)),
        "effective_base": np.tile(effective[:size], len(counts)),
        "share": (counts / np.where(bases, bases, np.nan))[:, :size].ravel(),
        "row_share": across.ravel(),
        "expected": expected.ravel(),
        "adjusted_residual": residuals.ravel(),
    }
    if question.numbers is None:
        return shown, tests, None
    known, mass = ~np.isnan(question.numbers), np.ones(1) if weights is None else weights
    if known.all() and weights is None:
        sums, total = np.bincount(banner.cell, question.numbers) @ banner.members, bases
    else:
        sums, total = (
            np.bincount(banner.cell, own * mass) @ banner.members
            for own in (np.nan_to_num(question.numbers), known)
        )
    means = (sums / np.where(total, total, np.nan))[:size]
    return shown, tests, {"variable": [question.name] * size, "group": banner.names, "mean": means}
