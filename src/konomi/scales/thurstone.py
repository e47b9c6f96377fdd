"""`thurstone`: a scale of equal-appearing intervals, from judges' sorting of statements."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from konomi.core.analysis import analysis
from konomi.core.arrays import Bools, Floats
from konomi.core.errors import KonomiError, fold
from konomi.core.figures import Bars, Series
from konomi.core.messages import say
from konomi.core.options import COLUMNS, FILE, SPAN, whole_number
from konomi.core.result import Contents, Result, View, caution, finding, reading
from konomi.data import cells
from konomi.data.measures import Measures, row_labels
from konomi.data.sources import open_table
from konomi.data.table import Table
from konomi.numerics.inference import SIGNIFICANCE
from konomi.numerics.row_means import mean_p
from konomi.scales.items import read_items

AMBIGUITY_COST, MOST_DRAWN = 0.15, 60
UNEVEN = 0.49  # the share of the mean gap by which an even scale's gaps may differ from it


def _quartiles(piles: Floats) -> Floats:
    """A pile spans half a point each way, and its statements are spread evenly over it."""
    values, counts = np.unique(piles[~np.isnan(piles)], return_counts=True)
    if not len(values) or (values % 1).any():
        return (
            np.quantile(piles[~np.isnan(piles)], [0.25, 0.5, 0.75])
            if len(values)
            else np.full(3, np.nan)
        )
    through, wanted = counts.cumsum(), counts.sum() * np.array([0.25, 0.5, 0.75])
    # A quartile that falls in a gap between piles lies midway across it.
    sides = [np.searchsorted(through, wanted, side) for side in ("left", "right")]
    return np.asarray(
        np.mean([values[at] + 0.5 - (through[at] - wanted) / counts[at] for at in sides], axis=0)
    )


def _spaced(values: Floats, spreads: Floats, count: int) -> Bools:
    """The statements nearest to even steps, preferring those on which the judges agree."""
    steps = np.linspace(values.min(), values.max(), count)
    gap = max(steps[1] - steps[0], 1e-9)
    cost = ((values - steps[:, None]) / gap) ** 2 + AMBIGUITY_COST * spreads / max(
        float(np.median(spreads)), 1e-9
    )
    return np.isin(np.arange(len(values)), linear_sum_assignment(cost)[1])


def _usual_count(values: Floats, spreads: Floats, piles: int) -> int:
    """As many as lie evenly, up to one for each pile; and at least three, or half of them."""
    most = max(min(len(values), piles, MOST_DRAWN), 2)
    fewest = min(max(len(values) // 2, 3), most)
    for count in range(most, fewest, -1):
        gaps = np.diff(np.sort(values[_spaced(values, spreads, count)]))
        if np.abs(gaps - gaps.mean()).max() < UNEVEN * gaps.mean():
            return count
    return fewest


def _from_own_mean_p(values: Floats, judges: Measures) -> Floats:
    """Each statement against the judge's mean of all, with allowance for how many there are."""
    answered = (~np.isnan(values)).sum(axis=1, keepdims=True)
    gaps = values - np.nansum(values, axis=1, keepdims=True) / answered.clip(1)
    return mean_p(gaps, judges.weights, judges.people) * values.shape[1]


def _is_clearly_vaguest(judges: Measures, medians: Floats, statement: int) -> bool:
    misses = np.abs(judges.values - medians)
    by_statement = np.nanmean(misses, axis=0)
    is_above = by_statement[statement] > by_statement.mean()
    return bool(is_above and _from_own_mean_p(misses, judges)[statement] < SIGNIFICANCE)


@analysis
def thurstone(
    table: Table,
    *,
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    scale: Annotated[tuple[float, ...], SPAN] = (),
    statements: Annotated[int | None, whole_number(2, 1000)] = None,
    answers: Annotated[Any, FILE] = None,
) -> Result:
    """The table has a row for each judge, and in each statement's column the pile that they
    chose.
    """
    contents = Contents()
    found, (low, high) = read_items(table, columns, scale, (), contents.notes, are_piles=True)
    first, values, third = np.transpose([_quartiles(own) for own in found.values.T])
    if np.isnan(values).any():
        raise KonomiError("map.unrated", "columns", name=found.names[cells.first(np.isnan(values))])
    count = statements or _usual_count(values, third - first, int(high - low + 1))
    if count > len(values):
        raise KonomiError("attitude.few_statements", "statements", count=len(values))
    items = pd.DataFrame(
        {
            "item": found.names,
            "scale_value": values,
            "q": third - first,
            "first_quartile": first,
            "third_quartile": third,
            "chosen": _spaced(values, third - first, count),
        }
    )
    items = items.sort_values(["scale_value", "item"], ignore_index=True)
    chosen, title, top = (
        items[items["chosen"]],
        say("attitude.statements"),
        items if len(items) <= MOST_DRAWN else items[items["chosen"]][:MOST_DRAWN],
    )
    beats_chance = bool(_from_own_mean_p(found.values, found).min() < SIGNIFICANCE)
    contents.notes.append(
        finding(
            "attitude.chosen" if beats_chance else "attitude.no_order",
            names=list(chosen["item"]),
            low=chosen["scale_value"].min(),
            high=chosen["scale_value"].max(),
            gap=chosen["scale_value"].diff().max(),
        )
    )
    vaguest = int((third - first).argmax())
    if beats_chance and _is_clearly_vaguest(found, values, vaguest):
        contents.notes.append(
            finding("attitude.ambiguous", name=found.names[vaguest], q=items["q"].max())
        )
    contents.add_table(
        "statements", items, View(title, say("attitude.statements_caption"), "summary")
    )
    labels = tuple(
        f"{name} ★" if kept else name for name, kept in zip(top["item"], top["chosen"], strict=True)
    )
    series = Series.with_intervals(
        title, top["scale_value"], top["first_quartile"], top["third_quartile"]
    )
    contents.figures["statements"] = Bars(
        title=title, caption=say("attitude.statements_figure"), labels=labels, series=(series,)
    )
    stats: dict[str, Any] = {"rows": len(found.labels), "items": len(items)}
    stats["beats_chance"] = beats_chance
    if answers is not None:
        stats |= _add_scores(contents, open_table(answers), items)
    return Result(
        title=say("attitude.thurstone_title"), stats=stats, **contents.fields(table.notes)
    )


def _add_scores(contents: Contents, table: Table, items: pd.DataFrame) -> dict[str, Any]:
    """A respondent's score is the median value of the statements that they agree with."""
    asked = items[items["item"].map(fold).isin(list(map(fold, table.columns)))]
    if asked.empty:
        table.column(items["item"][0], "answers")
    agrees = pd.DataFrame(
        {
            name: cells.flags(table, table.column(name, "answers"), "answers") == 1
            for name in asked["item"]
        }
    )
    values = (agrees * asked["scale_value"].to_numpy()).where(agrees)
    scores = pd.DataFrame(
        {"respondent": row_labels(table)[1], "agreed": agrees.sum(axis=1)}
    ).assign(total=values.dropna(how="all").median(axis=1))
    contents.add_table(
        "respondents",
        scores,
        View(say("likert.scores"), place="appendix", headings={"total": say("column.scale_value")}),
    )
    contents.notes += [
        finding("attitude.scored", count=scores["total"].count(), mean=scores["total"].mean()),
        reading("attitude.answers_read", columns=list(asked["item"])),
    ]
    contents.notes += [
        caution("attitude.agreed_with_none", count=scores["total"].isna().sum())
    ] * scores["total"].hasnans
    return {"respondents": len(scores), "mean": scores["total"].mean()}
