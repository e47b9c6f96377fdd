"""`associations`: every variable, ranked by how closely it goes with a target."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.figures import Bars, Series, values_of
from konomi.core.messages import say
from konomi.core.options import COLUMN, COLUMNS, DEFAULT_SEED, FLAG, Seed
from konomi.core.parallel import each
from konomi.core.result import Contents, Result, View, finding, reading
from konomi.data.predictors import Sample, Values, read_sample
from konomi.data.table import Table
from konomi.drivers.contingency import independence
from konomi.drivers.differences import UNEVEN
from konomi.drivers.irregular import curved_variables
from konomi.drivers.verdict import adjusted
from konomi.numerics.chance import Association, is_plain, mid_ranks
from konomi.numerics.inference import SIGNIFICANCE

MOST_BARS, MOST_FINDINGS = 40, 5
UNEVEN_ALONG = 3  # normal numbers reach this ratio only if they correlate perfectly


def _columns(own: Values) -> Floats:
    return np.eye(len(own.levels))[own.codes] if own.levels else own.values[:, None]


def _measured(sample: Sample, variable: Values, by_rank: bool, seed: int) -> dict[str, Any]:
    known = ~np.isnan(variable.values)
    pair = sorted(
        (own.keeping(known) for own in (variable, sample.targets[0])),
        key=lambda own: not own.levels,
    )
    (first, second), weights = pair, sample.weights[known]
    found: dict[str, Any] = {
        "variable": variable.name,
        "statistic": "no_test",
        "association": np.nan,
        "strength": np.nan,
        "rows": known.sum(),
        "p_value": np.nan,
    }
    if not (first.varies and second.varies):
        return found
    people = None if sample.people is None else sample.people[known]
    by_rank = not first.levels and (
        by_rank or any(own.name in sample.table.codebook.scales for own in pair)
    )
    if by_rank:
        first, second = (own._replace(values=mid_ranks(own.values, weights)) for own in pair)
    base, association = float(len(weights)), None
    if not is_plain(weights, people):
        association = Association(_columns(first), _columns(second), weights, people)
        base = association.effective_rows()
    found |= _by_textbook(first, second, weights, base, seed, len(sample.variables) <= 20)
    if by_rank:
        found["statistic"] = "spearman"
    # An outlier, or a small group with a wide spread, misleads the F test even on plain rows.
    is_f_test = association is None and not second.levels
    if is_f_test and found["p_value"] < SIGNIFICANCE and _has_uneven_spread(first, second):
        association = Association(_columns(first), _columns(second), weights, people)
    if association is not None:
        found["p_value"] = association.confirmed(found["p_value"])
    return found


def _has_uneven_spread(first: Values, second: Values) -> bool:
    squares = (second.values - second.values.mean()) ** 2
    if first.levels:
        spreads = np.bincount(first.codes, squares) / np.bincount(first.codes)
        return bool(spreads.max() > UNEVEN * spreads.min())
    leverages = (first.values - first.values.mean()) ** 2
    return bool(np.average(squares, weights=leverages) > UNEVEN_ALONG * squares.mean())


def _by_textbook(
    first: Values, second: Values, weights: Floats, base: float, seed: int, thorough: bool
) -> dict[str, Any]:
    """If only one is a category, it is the first."""
    if second.levels:
        counts = np.bincount(
            first.codes * len(second.levels) + second.codes,
            weights,
            len(first.levels) * len(second.levels),
        )
        test = independence(counts.reshape(len(first.levels), -1) * 1.0, base, seed, thorough)
        return {
            "statistic": "cramers_v",
            "association": test.cramers_v,
            "strength": test.cramers_v,
            "p_value": test.p_value,
        }
    if first.levels:
        centred, name, df = (
            second.values - np.average(second.values, weights=weights),
            "correlation_ratio",
            len(first.levels) - 1,
        )
        value = share = (
            np.bincount(first.codes, weights * centred) ** 2 / np.bincount(first.codes, weights)
        ).sum() / (weights @ centred**2)
    else:
        (xx, xy), (_, yy) = np.cov(first.values, second.values, aweights=weights)
        value, name, df = xy / np.sqrt(xx) / np.sqrt(yy), "pearson", 1
        share = value**2
    spare = base - df - 1
    p_value = fdtrc(df, spare, share / df / max(1 - share, 1e-300) * spare) if spare > 0 else np.nan
    return {
        "statistic": name,
        "association": value,
        "strength": np.sqrt(share),
        "p_value": p_value,
    }


@analysis
def associations(
    table: Table,
    *,
    target: Annotated[str, COLUMN],
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    categorical: Annotated[tuple[str, ...], COLUMNS] = (),
    spearman: Annotated[bool, FLAG] = False,
    seed: Seed = DEFAULT_SEED,
) -> Result:
    """Each pair uses the rows that have both, and the measure that fits its two types."""
    contents = Contents()
    sample = read_sample(table, [target], columns, categorical, contents.notes, keep_gaps=True)
    found = pd.DataFrame(each(lambda own: _measured(sample, own, spearman, seed), sample.variables))
    found["adjusted_p_value"] = adjusted(found["p_value"])
    found = found.sort_values("strength", ascending=False, kind="stable", ignore_index=True)
    name, clear, top = (
        sample.targets[0].name,
        found[found["adjusted_p_value"] < SIGNIFICANCE],
        found[:MOST_BARS],
    )
    listed = [
        say(
            "tables.association",
            name=row["variable"],
            measure=say(f"status.{row['statistic']}"),
            value=row["association"],
        )
        for row in clear[:MOST_FINDINGS].to_dict("records")
    ]
    idle = [own for own in sample.variables if own.name not in set(clear["variable"])]
    answers = sample.targets[0]
    curved = (
        [] if answers.levels else curved_variables(replace(sample, variables=idle), answers.values)
    )
    if listed or not curved:
        kind = "tables.goes_with" if listed else "tables.goes_with_none"
        contents.notes.append(finding(kind, target=name, names=listed))
    if curved:
        contents.notes.append(finding("model.curved", names=curved, target=name))
    if listed and len(found) > 1:
        contents.notes.append(finding("tables.clear_count", count=len(clear), whole=len(found)))
    if sample.people is not None:
        contents.notes.append(reading("tables.repeated"))
    title, caption = say("tables.associations", target=name), say("tables.associations_caption")
    contents.figures["strength"] = Bars(
        title=title,
        caption=caption,
        labels=(*top["variable"],),
        series=(Series(say("column.strength"), values_of(top["strength"])),),
    )
    contents.add_table("associations", found, View(title, caption, "summary"))
    stats = sample.counts | {"beats_chance": bool(listed or curved)}
    return Result(title=title, stats=stats, **contents.fields(table.notes))
