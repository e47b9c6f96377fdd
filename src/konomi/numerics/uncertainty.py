"""Standard errors that allow for repeated answers from one person."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import fdtrc

from konomi.core.arrays import Floats, Ints
from konomi.core.result import Note, caution, reading
from konomi.numerics.inference import Estimate
from konomi.numerics.linear import envelope, root_inverse

ENOUGH_CLUSTERS = 30
DF_TO_INVERT = 10  # for each contrast, before a test relies on the inverse of their covariance


@dataclass(frozen=True, eq=False, kw_only=True)
class ClusteredEstimate(Estimate):
    """`ordinary` is the model's own covariance, which gives contrasts their units."""

    ordinary: Floats

    def f_test(self, contrasts: Floats) -> tuple[float, float]:
        """With few people, Box's approximation, which inverts no noisy covariance."""
        if self.df >= DF_TO_INVERT * len(contrasts):
            return super().f_test(contrasts)
        contrasts = root_inverse(contrasts @ self.ordinary @ contrasts.T).T @ contrasts
        noise = contrasts @ self.covariance @ contrasts.T
        f_value = ((contrasts @ self.values) ** 2).sum() / np.trace(noise)
        # Noise makes equal directions look unequal, which Huynh and Feldt's correction undoes.
        seen = np.trace(noise) ** 2 / (noise**2).sum()
        directions = np.clip(
            ((self.df + 1) * seen - 2) / max(self.df - seen, 1e-9), seen, max(len(noise), seen)
        )
        return float(f_value), float(fdtrc(directions, directions * self.df, f_value))


class Uncertainty(NamedTuple):
    ordinary: Floats
    clustered: Floats
    trusted: Estimate  # behind intervals, tests and findings


def uncertainty(
    values: Floats,
    ordinary: Floats,
    scatter: Floats,
    people: int,
    notes: list[Note],
    separated: bool = False,
    loads: Floats | None = None,
) -> Uncertainty:
    """`scatter` sums the squares of respondents' scores.

    `loads` is each respondent's weight times their number of answers, if these are not all alike.
    """
    if people == 1:
        notes.append(caution("logit.one_respondent"))
        return Uncertainty(ordinary, np.full_like(ordinary, np.nan), Estimate(values, ordinary))
    clustered = ordinary @ scatter @ ordinary * people / (people - 1)
    shares = np.full(people, 1 / people) if loads is None else loads / loads.sum()
    squares = shares @ shares
    # The fit leans towards heavy respondents, and hides part of their scores.
    seen = 1 + squares - 2 * (shares**3).sum() / squares
    corrected = ordinary @ scatter @ ordinary / max(seen, 1e-6)
    # Kish's effective number makes tests a little lax, and Satterthwaite's far too strict.
    kish, satterthwaite = 1 / squares, squares**2 / (shares**4).sum()
    df = max(round(float(np.sqrt(kish * satterthwaite))) - 1, 1)
    # The sandwich is too small with few respondents, and collapses under separation.
    weak = separated or people < ENOUGH_CLUSTERS or round(kish) < 2 * len(ordinary)
    notes.append(reading("logit.larger_errors" if weak else "logit.clustered_errors", df=df))
    trusted = envelope(ordinary, corrected) if weak else corrected
    return Uncertainty(
        ordinary, clustered, ClusteredEstimate(values, trusted, df, ordinary=ordinary)
    )


def sums_by(rows: Any, groups: Ints) -> Floats:
    """The sums of dense or sparse rows, for groups numbered from 0."""
    sums: Any = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups))))) @ rows
    return np.asarray(sums.toarray() if hasattr(sums, "toarray") else sums)
