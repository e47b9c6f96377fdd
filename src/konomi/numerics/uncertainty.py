"""Standard errors that allow for repeated answers from one person."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from konomi.core.arrays import Floats, Ints
from konomi.core.result import Note, caution, reading
from konomi.numerics.inference import Estimate
from konomi.numerics.linear import envelope

ENOUGH_CLUSTERS = 30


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
) -> Uncertainty:
    """`scatter` sums the squares of respondents' scores."""
    if people == 1:
        notes.append(caution("logit.one_respondent"))
        return Uncertainty(ordinary, np.full_like(ordinary, np.nan), Estimate(values, ordinary))
    clustered = ordinary @ scatter @ ordinary * people / (people - 1)
    # The sandwich is too small with few respondents, and collapses under separation.
    weak = separated or people < max(ENOUGH_CLUSTERS, 2 * len(ordinary))
    notes.append(
        reading("logit.larger_errors" if weak else "logit.clustered_errors", df=people - 1)
    )
    trusted = envelope(ordinary, clustered) if weak else clustered
    return Uncertainty(ordinary, clustered, Estimate(values, trusted, people - 1))


def sums_by(rows: Any, groups: Ints) -> Floats:
    """The sums of dense or sparse rows, for groups numbered from 0."""
    sums: Any = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups))))) @ rows
    return np.asarray(sums.toarray() if hasattr(sums, "toarray") else sums)
