"""The tables and figures of one set of part-worths and their importance."""

from typing import Any

import numpy as np
import pandas as pd

from konomi.choice.part_worths import PartWorths, as_shares
from konomi.core.arrays import Floats
from konomi.core.figures import Bars, Series, values_of
from konomi.core.messages import Message, say
from konomi.core.result import Contents, View
from konomi.numerics.inference import Interval

IMPORTANCE_DRAWS = 4000


def add_importance(
    contents: Contents,
    worths: PartWorths,
    values: Floats,
    draws: Floats,
    personal: Floats | None = None,
) -> tuple[pd.DataFrame, Floats]:
    """`personal` is the mean of each respondent's importance.

    Returns the table, most important first, and draws of the importance in that order.
    """
    ranges, drawn = worths.ranges(values), as_shares(worths.ranges(draws))
    shares, interval = as_shares(ranges), Interval.of_draws(drawn)
    order = np.argsort(-shares, kind="stable")
    table = pd.DataFrame(
        {
            "attribute": list(worths.rows),
            "importance": shares,
            # Noise only widens a range, so the draws of a null attribute all exceed its estimate.
            "low": np.minimum(interval.low, shares),
            "high": np.maximum(interval.high, shares),
            "range": ranges,
            "variance_share": as_shares(worths.variances(values)),
            **({} if personal is None else {"mean_importance": personal}),
        }
    )
    table = table.take(order).reset_index(drop=True)
    title, caption, name = (
        say("word.importance"),
        say("logit.importance_caption"),
        say("column.importance_of_means"),
    )
    series = [Series.with_intervals(name, table["importance"], table["low"], table["high"])]
    view = View(title, place="summary", styles={"low": "1%", "high": "1%", "importance": "1%"})
    if personal is not None:
        series.append(Series(say("column.mean_importance"), values_of(table["mean_importance"])))
        caption = say("population.importance_caption")
        view = View(title, caption, "summary", {"importance": name}, view.styles)
    if len(table) > 1:
        contents.figures["importance"] = Bars(
            title=title,
            caption=caption,
            labels=(*table["attribute"],),
            series=(*series,),
            style="0%",
        )
    contents.add_table("importance", table, view)
    return table, drawn[:, order]


def add_part_worths(
    contents: Contents, worths: PartWorths, found: Interval, title: Message, **columns: Any
) -> None:
    anchored = any(a.baseline is not None for a in worths.coding.attributes.values())
    contents.figures["part_worths"] = Bars(
        title=title,
        caption=say("logit.baseline_caption" if anchored else "logit.part_worths_caption"),
        labels=tuple(worths.labels["level"]),
        groups=tuple(worths.labels["attribute"]),
        series=(Series.with_intervals(title, found.estimate, found.low, found.high),),
    )
    numbers = {"part_worth": found.estimate, "std_error": found.std_error}
    table = pd.DataFrame(
        {**worths.labels, **numbers, "low": found.low, "high": found.high, **columns}
    )
    contents.add_table("part_worths", table, View(title))
