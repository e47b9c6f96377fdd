"""`factor_analysis`: the hidden attitudes behind many items."""

from typing import Annotated, Any

import numpy as np
import pandas as pd

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.messages import say
from konomi.core.options import COLUMNS, DEFAULT_SEED, Seed, one_of
from konomi.core.result import Contents, View, caution, finding, reading
from konomi.data.table import Table
from konomi.maps import extraction
from konomi.maps.axes import Axes, AxisNames, AxisNumbers, flips
from konomi.maps.correlations import Correlations, Missing, add_eigenvalues, read_correlations
from konomi.maps.pca import Count, Rotation, SampleSize, Solution, mostly_clear
from konomi.maps.result import MapResult
from konomi.numerics import rotation as rotations
from konomi.numerics.inference import SIGNIFICANCE, chi_square_p
from konomi.numerics.linear import dependent_columns

POOR_KMO, POOR_RMSEA, LOW_COMMUNALITY, MOST_ITEMS = 0.6, 0.08, 0.2, 1000


def _freedom(items: int, factors: int) -> int:
    return ((items - factors) ** 2 - items - factors) // 2


def factors_of(
    found: Correlations,
    contents: Contents,
    count: int | None,
    method: str,
    rotation: str,
    axis_options: tuple[AxisNames, AxisNumbers, AxisNumbers],
    seed: int,
) -> tuple[Solution, extraction.Extraction]:
    """Scores are Thomson's regression estimates."""
    (names, flip, shown), matrix, items = axis_options, found.matrix, len(found.names)
    if items > MOST_ITEMS:
        raise KonomiError("map.many_items", "columns", count=items, limit=MOST_ITEMS)
    most = max(number for number in range(items) if _freedom(items, number) >= 0)
    if max(count or 0, 1) > most:
        raise KonomiError("map.many_factors", "factors", count=count or 1, items=items, most=most)
    values = np.linalg.eigvalsh(matrix)[::-1]
    if method == extraction.ML and values[-1] < 1e-10:
        if found.measures and len(found.measures.values) <= items:
            raise KonomiError(
                "map.few_rows_for_ml", "method", rows=len(found.measures.values), items=items
            )
        raise KonomiError(
            "map.collinear_items",
            "columns",
            names=[found.names[at] for at in dependent_columns(matrix)],
        )
    clear_count, usual = add_eigenvalues(contents, found, values[values > 1e-10], seed)
    count = count or int(np.clip(usual, 1, most))
    fit = extraction.extract(matrix, count, method)
    if (real := int(((fit.loadings**2).sum(axis=0) > 1e-8).sum())) < count:
        raise KonomiError("map.many_axes", "factors", count=count, most=real)
    loadings = fit.loadings[:, np.argsort(-(fit.loadings**2).sum(axis=0), kind="stable")]
    turn = rotations.rotation(loadings, rotation) * flips(flip, count)
    between, pattern = rotations.correlations_after(turn), loadings @ turn
    weights = (
        np.linalg.pinv(matrix, 1e-10, hermitian=True)
        @ pattern
        @ between
        / found.deviations[:, None]
    )
    contents.notes += [reading(f"map.by_{method}"), reading(f"map.{rotation}_rotation")]
    if len(heywood := np.flatnonzero(fit.uniquenesses < extraction.LEAST_UNIQUENESS * 1.02)):
        contents.notes.append(caution("map.heywood", names=[found.names[at] for at in heywood]))
    if not fit.converged:
        contents.notes.append(caution("map.not_converged"))
    axes = Axes.of("factor", rotations.contributions(loadings, turn) / items, names, shown)
    clear = mostly_clear(loadings, turn, clear_count)
    return Solution(found, axes, pattern, between, weights, clear_count, clear), fit


@analysis
def factor_analysis(
    table: Table,
    *,
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    factors: Count = None,
    method: Annotated[str, one_of(*extraction.METHODS)] = extraction.ML,
    rotation: Rotation = rotations.VARIMAX,
    names: AxisNames = (),
    flip: AxisNumbers = (),
    axes: AxisNumbers = (),
    missing: Missing = None,
    sample_size: SampleSize = None,
    seed: Seed = DEFAULT_SEED,
) -> MapResult:
    """Exploratory factor analysis of a table's numbers, or of a correlation matrix."""
    contents, counting = Contents(), Contents()
    found = read_correlations(table, columns, missing, sample_size, contents.notes)
    solution, fit = factors_of(
        found, counting, factors, method, rotation, (names, flip, axes), seed
    )
    shares, items = np.array(solution.axes.shares), len(found.names)
    solution.lead_with_verdict(contents, counting)
    contents.notes.append(
        finding("map.factors_explain", count=len(shares), items=items, share=shares.sum())
    )
    adequacy, tests = _suitability(found, counting)
    solution.add_loadings(contents, uniqueness=fit.uniquenesses, kmo=adequacy)
    weak = [
        name
        for name, left in zip(found.names, fit.uniquenesses, strict=True)
        if 1 - left < LOW_COMMUNALITY
    ]
    if weak and solution.clear_count:
        contents.notes.append(finding("map.weak_items", names=weak))
    parts = {
        "axis": np.arange(len(shares)) + 1,
        "contribution": shares * items,
        "variance_explained": shares,
        "cumulative": shares.cumsum(),
    }
    contents.add_table(
        "contributions", pd.DataFrame(parts), View(say("map.contributions"), place="summary")
    )
    fields = solution.add_scores(contents)
    stats = {
        "rows": len(found.measures.values) if found.measures else sample_size,
        "items": items,
        "factors": len(shares),
        "variance_explained": shares.sum(),
        **solution.verdict,
        **tests,
    }
    if method == extraction.ML and found.size and (df := _freedom(items, len(shares))):
        statistic = max((found.size - 1 - (2 * items + 5) / 6 - 2 * len(shares) / 3) * fit.loss, 0)
        error = np.sqrt(max(statistic - df, 0) / df / (found.size - 1))
        stats |= {
            "chi_square": statistic,
            "df": df,
            "p_value": chi_square_p(statistic, df),
            "rmsea": error,
        }
        if solution.clear_count:
            # A small sample gives a large RMSEA by chance.
            is_poor = error > POOR_RMSEA and stats["p_value"] < SIGNIFICANCE
            kind = "fits_poorly" if is_poor else "fits" if error <= POOR_RMSEA else "fit_unclear"
            contents.notes.append(finding(f"map.{kind}", rmsea=error))
    contents.extend(counting)
    return MapResult(
        title=say("map.factors_title"),
        stats=stats,
        **contents.fields(table.notes),
        **fields,
    )


def _suitability(found: Correlations, contents: Contents) -> tuple[Floats, dict[str, Any]]:
    """Each item's KMO; and the overall KMO and Bartlett's test, which need a full-rank matrix."""
    matrix, items = found.matrix, len(found.names)
    values = np.linalg.eigvalsh(matrix)
    if values[0] < 1e-10:
        return np.full(items, np.nan), {}
    precision = np.linalg.inv(matrix)
    partial = precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    plain, left = ((own**2).sum(axis=0) - 1 for own in (matrix, partial))
    stats = {"kmo": plain.sum() / max((plain + left).sum(), 1e-12)}
    if stats["kmo"] < POOR_KMO:
        contents.notes.append(caution("map.poor_kmo", kmo=stats["kmo"]))
    if found.size:
        statistic, df = (
            -(found.size - 1 - (2 * items + 5) / 6) * np.log(values).sum(),
            items * (items - 1) // 2,
        )
        stats |= {
            "bartlett_chi_square": statistic,
            "bartlett_p_value": chi_square_p(max(statistic, 0), df),
        }
    return plain / (plain + left).clip(min=1e-12), stats
