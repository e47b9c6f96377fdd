"""Who is in each segment, by the respondents' own variables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from konomi.choice.read import Choices
from konomi.choice.variables import AttributeValues, read_attribute
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.data.measures import is_identifier
from konomi.numerics.chance import Association
from konomi.numerics.inference import chi_square_p, holm

MOST_CATEGORIES, MOST_NUMBERS_AS_CATEGORIES = 50, 9
MOST_VARIABLES = 200


def profile_variables(data: Choices, wanted: Sequence[str]) -> pd.DataFrame:
    """Numbers, and categories with their order. By default, IDs and free text are left out."""
    table, found = data.people.variables, {}
    answers = [column for column in table.columns if not is_identifier(table, column)]
    for column in table.columns_named(wanted, "profile") or answers[:MOST_VARIABLES]:
        distinct, kind = table[column].nunique(), data.kinds.get(column)
        if kind is None and distinct <= MOST_NUMBERS_AS_CATEGORIES:
            kind = "categorical"
        try:
            variable = read_attribute(table, column, kind)
        except KonomiError:
            if wanted:
                raise
            continue
        if wanted or _describes_groups(variable, distinct):
            levels = variable.attribute.levels
            found[column] = (
                pd.Categorical.from_codes(variable.values, pd.Index(levels))
                if levels
                else variable.values
            )
    return pd.DataFrame(found)


def _describes_groups(variable: AttributeValues, distinct: int) -> bool:
    if variable.attribute.levels:
        return 1 < distinct <= min(MOST_CATEGORIES, len(variable.values) / 2)
    return distinct > 1


def profiles(
    variables: pd.DataFrame, posteriors: Floats, weights: Floats
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each category's share (or a number's mean) in each class, and a test for each variable."""
    rows, tests = [], []
    for name, column in variables.items():
        known = column.notna().to_numpy()
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels, kind = list(column.cat.categories), "share"
            values = np.equal.outer(column.cat.codes.to_numpy()[known], range(len(levels))).astype(
                float
            )
        else:
            levels, kind, values = [""], "mean", column.to_numpy()[known, None]
        members = posteriors[known] * weights[known, None]
        sizes = members.sum(axis=0)
        by_class = members.T @ values / np.where(sizes > 0.5, sizes, np.nan)[:, None]
        overall = weights[known] @ values / weights[known].sum()
        for index, level in enumerate(levels):
            rows += [
                (name, level, kind, overall[index], c + 1, v)
                for c, v in enumerate(by_class[:, index])
            ]
        tests.append(
            (name, int(known.sum()), *_association(values, posteriors[known], weights[known]))
        )
    return (
        pd.DataFrame(rows, columns=["variable", "level", "measure", "overall", "class", "value"]),
        pd.DataFrame(tests, columns=["variable", "respondents", "chi_square", "df", "p_value"]),
    )


def with_adjusted_p(tests: pd.DataFrame) -> pd.DataFrame:
    tested = tests["p_value"].dropna()
    return tests.assign(adjusted_p_value=pd.Series(holm(tested.to_numpy()), tested.index))


def _association(values: Floats, posteriors: Floats, weights: Floats) -> tuple[float, int, float]:
    """Pearson's chi-square, extended to uncertain memberships, numbers and an effective base.

    It is n times the sum of squared canonical correlations. A small p-value is confirmed by a test
    that a rare category or one heavy weight cannot mislead.
    """
    share = weights / weights.sum()

    def basis(matrix: Floats) -> Floats:
        left, sizes, _ = np.linalg.svd(
            np.sqrt(share)[:, None] * (matrix - share @ matrix), full_matrices=False
        )
        return np.asarray(left[:, sizes > 1e-8 * np.abs(matrix).max()])

    correlations = basis(values).T @ basis(posteriors)
    statistic, df = float((correlations**2).sum() / (share @ share)), correlations.size
    if not df:
        return statistic, df, 1.0
    p_value = float(chi_square_p(statistic, df))
    return statistic, df, Association(posteriors, values, weights, None).confirmed(p_value)
