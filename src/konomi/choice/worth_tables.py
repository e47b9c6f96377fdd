"""The tables and figures of one set of part-worths and their importance."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from konomi.choice.part_worths import PartWorths, as_shares
from konomi.core.arrays import Floats
from konomi.core.figures import Bars, Series, values_of
from konomi.core.messages import Message, say
from konomi.core.result import Contents, View
from konomi.numerics.inference import Estimate, Interval

IMPORTANCE_DRAWS = 4000


def mean_importance(importances: Floats, weights: Floats) -> Estimate:
    """The mean of respondents' importances, a row each, with its error as a sample of people.

    A person to whom nothing matters has a row of NaN.
    """
    is_known, size = ~np.isnan(importances).any(axis=1), importances.shape[1]
    if not is_known.any():
        return Estimate(np.full(size, np.nan), np.full((size, size), np.nan))
    own, shares = importances[is_known], weights[is_known] / weights[is_known].sum()
    mean = shares @ own
    moves = (own - mean) * (shares / np.sqrt(np.maximum(1 - shares, 1e-12)))[:, None]
    return Estimate(mean, moves.T @ moves, max(1 / (shares @ shares) - 1, 1))


class Importance(NamedTuple):
    """Each attribute's share, with 95% intervals and the draws behind them."""

    shares: Floats
    low: Floats
    high: Floats
    draws: Floats

    @classmethod
    def of_draws(cls, shares: Floats, draws: Floats) -> "Importance":
        found = Interval.of_draws(draws)
        return cls(shares, np.minimum(found.low, shares), np.maximum(found.high, shares), draws)

    @classmethod
    def of_worths(cls, worths: PartWorths, values: Floats, draws: Floats) -> "Importance":
        return cls.of_draws(as_shares(worths.ranges(values)), as_shares(worths.ranges(draws)))

    @classmethod
    def of_people(cls, mean: Estimate, seed: int) -> "Importance":
        return cls.of_draws(mean.values, mean.draws(IMPORTANCE_DRAWS, seed).clip(0, 1))

    def allowing(self, other: "Importance") -> "Importance":
        return self._replace(
            low=np.minimum(self.low, other.low), high=np.maximum(self.high, other.high)
        )

    def allowing_none(self, is_unclear: Sequence[bool]) -> "Importance":
        """Noise only widens a range, so no draw gives an attribute without an effect its due: 0."""
        clear = np.where(is_unclear, 0, self.draws)
        # An unclear attribute may have no effect, or be the only one of them that has.
        alone = self.draws / (self.draws - clear + clear.sum(axis=1, keepdims=True)).clip(1e-300)
        found = self.allowing(Importance.of_draws(self.shares, alone))
        return found._replace(low=np.where(is_unclear, 0, found.low))


def add_importance(
    contents: Contents,
    worths: PartWorths,
    values: Floats,
    headline: Importance,
    is_personal: bool,
    **columns: Any,
) -> tuple[pd.DataFrame, Floats]:
    """`values` are the mean part-worths. The headline is theirs, or the mean of each person's.

    Returns the table, most important first, and draws of the importance in that order.
    """
    ranges, order = worths.ranges(values), np.argsort(-headline.shares, kind="stable")
    table = pd.DataFrame(
        {
            "attribute": list(worths.rows),
            "importance": headline.shares,
            "low": headline.low,
            "high": headline.high,
            **({"importance_of_means": as_shares(ranges)} if is_personal else {}),
            "range": ranges,
            "variance_share": as_shares(worths.variances(values)),
            **({"mean_importance": headline.shares} if is_personal else {}),
            **columns,
        }
    )
    table = table.take(order).reset_index(drop=True)
    title, caption = say("word.importance"), say("logit.importance_caption")
    name = say("column.mean_importance") if is_personal else title
    series = [Series.with_intervals(name, table["importance"], table["low"], table["high"])]
    view = View(title, place="summary", styles={"low": "1%", "high": "1%", "importance": "1%"})
    if is_personal:
        beside = values_of(table["importance_of_means"])
        series.append(Series(say("column.importance_of_means"), beside))
        caption = say("population.importance_caption")
        view = replace(
            view, caption=caption, headings={"importance": name}, hidden=("mean_importance",)
        )
    if len(table) > 1:
        contents.figures["importance"] = Bars(
            title=title,
            caption=caption,
            labels=(*table["attribute"],),
            series=(*series,),
            style="0%",
        )
    contents.add_table("importance", table, view)
    return table, headline.draws[:, order]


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
