"""`likert`: a summed scale, and how well its items hang together."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import pandas as pd
from scipy.special import ndtri

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError, pick
from konomi.core.figures import Bars, Series, Stacks, values_of
from konomi.core.messages import say
from konomi.core.options import COLUMNS, SPAN
from konomi.core.result import Contents, Result, View, finding, reading
from konomi.data.bands import banded
from konomi.data.measures import Measures
from konomi.data.table import Table
from konomi.data.values import label
from konomi.maps import extraction
from konomi.numerics.inference import SIGNIFICANCE
from konomi.numerics.row_means import effective_rows, mean_p
from konomi.scales.consistency import consistency_p, sides, standardised, with_the_rest
from konomi.scales.items import read_items

EXTREMES, WEAK_ITEM, MOST_POINTS, MOST_DRAWN = 0.25, 0.3, 11, 60
GRADES = ((0.8, "good"), (0.7, "fair"), (-np.inf, "poor"))


def _alpha(covariance: Floats) -> float:
    count, whole = len(covariance), covariance.sum()
    return (
        float(count / (count - 1) * (1 - covariance.trace() / whole))
        if count > 1 and whole > 1e-12
        else np.nan
    )


def _omega(covariance: Floats) -> float:
    """McDonald's, from one factor by maximum likelihood."""
    spread = np.sqrt(covariance.diagonal())
    matrix = covariance / np.outer(spread, spread)
    if len(matrix) < 3 or np.linalg.eigvalsh(matrix)[0] < 1e-10:
        return np.nan
    fit = extraction.extract(matrix, 1, extraction.ML)
    common = (fit.loadings[:, 0] @ spread) ** 2
    return float(common / (common + fit.uniquenesses @ spread**2))


def _item_table(whole: Measures, covariance: Floats) -> pd.DataFrame:
    values, weights, totals = whole.values, whole.weights, whole.values.sum(axis=1)
    correlations, p_values = with_the_rest(values, weights, whole.people)
    low, high = np.quantile(
        totals, [EXTREMES, 1 - EXTREMES], weights=weights, method="inverted_cdf"
    )
    upper, lower = (
        np.average(values[side], 0, weights[side]) for side in (totals >= high, totals <= low)
    )
    return pd.DataFrame(
        {
            "item": whole.names,
            "mean": np.average(values, 0, weights),
            "std": np.sqrt(covariance.diagonal()),
            "item_total": correlations,
            "alpha_without": [
                _alpha(np.delete(np.delete(covariance, at, 0), at, 1))
                for at in range(len(covariance))
            ],
            "upper": upper,
            "lower": lower,
            "p_value": p_values,
        }
    )


def _reversing(items: Measures, names: list[str], ends: tuple[float, float]) -> Measures:
    values = np.where(np.isin(items.names, names), sum(ends) - items.values, items.values)
    return replace(items, values=values)


def _opposed(whole: Measures, declared: list[str]) -> list[str]:
    """The items that run against most of the others.

    Of two equal sets, the one that the user has reversed some of says which way is up.
    """
    signs, is_declared = sides(whole), np.isin(whole.names, declared)
    upward = np.sign(signs.sum() or signs[is_declared].sum())
    one, other = (np.compress(signs == side, whole.names).tolist() for side in (1, -1))
    if not upward:
        first, second = sorted([one, other], key=min)
        raise KonomiError("likert.which_way", "reverse", first=first, second=second)
    return list(other if upward > 0 else one)


def _weak_items(whole: Measures, correlations: Floats) -> list[str]:
    """Those with little in common with the rest, and clearly less than the usual item has."""
    fisher = np.arctanh(correlations.clip(-0.999, 0.999))
    error = 1 / np.sqrt(max(effective_rows(whole.values, whole.weights, whole.people) - 3, 1))
    margin = -ndtri(SIGNIFICANCE / len(fisher)) * error
    is_weak = (correlations < WEAK_ITEM) & (fisher + margin < np.median(fisher))
    return list(np.compress(is_weak, whole.names).tolist())


def _ends_differ(whole: Measures, most: int, least: int) -> bool:
    """Whether the highest and lowest items differ, with allowance for every pair."""
    gaps, count = whole.values[:, [most]] - whole.values[:, [least]], len(whole.names)
    p_value = mean_p(gaps, whole.weights, whole.people)[0]
    return bool(p_value * count * (count - 1) / 2 < SIGNIFICANCE)


@analysis
def likert(
    table: Table,
    *,
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    reverse: Annotated[tuple[str, ...], COLUMNS] = (),
    scale: Annotated[tuple[float, ...], SPAN] = (),
) -> Result:
    """Summed scores, item analysis and reliability.

    Items that clearly run against most of the others are reversed.
    """
    contents = Contents()
    found, (low, high) = read_items(table, columns, scale, (), contents.notes)
    asked = [
        pick(name, found.names, "choice.no_attribute", "reverse")
        for name in table.columns_named(reverse, "reverse")
    ]
    _add_answers(contents, table, found, low, high)
    found = _reversing(found, asked, (low, high))
    whole = found.complete(contents.notes, least=3).varying(contents.notes)
    declared = [name for name in whole.names if name in asked or table.variable(name).is_reversed]
    opposed = _opposed(whole, declared)
    unasked = [name for name in opposed if name not in declared]
    found, whole = (_reversing(items, unasked, (low, high)) for items in (found, whole))
    turned = [name for name in found.names if name in (*asked, *unasked)]
    covariance = np.cov(whole.values.T, aweights=whole.weights)
    alpha, omega, items = _alpha(covariance), _omega(covariance), _item_table(whole, covariance)
    items.insert(1, "reversed", items["item"].isin(turned))

    beats_chance = consistency_p(standardised(whole), whole.weights, whole.people) < SIGNIFICANCE
    if unasked:
        contents.notes.append(finding("likert.turned", names=unasked))
    grade = next((name for least, name in GRADES if alpha >= least), "poor")
    if mistaken := [name for name in opposed if name in declared]:
        signs = np.where(np.isin(whole.names, mistaken), -1, 1)
        better = _alpha(covariance * np.outer(signs, signs))
        contents.notes.append(finding("likert.wrongly_reversed", names=mistaken, alpha=better))
    contents.notes.append(
        finding(
            f"likert.{grade if beats_chance else 'chance'}",
            count=len(covariance),
            alpha=alpha,
            omega=omega,
        )
    )
    if (
        beats_chance
        and not mistaken
        and (weak := _weak_items(whole, items["item_total"].to_numpy()))
    ):
        contents.notes.append(finding("likert.weak", names=weak, limit=WEAK_ITEM))
    contents.add_table(
        "items",
        items,
        View(
            say("likert.items"),
            say("likert.items_caption"),
            "summary",
            styles={"mean": "2f", "std": "2f"},
        ),
    )

    answered, count = (~np.isnan(found.values)).sum(axis=1), len(found.names)
    means = np.nansum(found.values, axis=1) / np.where(2 * answered >= count, answered, np.nan)
    scored, title = ~np.isnan(means), say("likert.scores")
    mean, bands = (
        np.average(means[scored], weights=found.weights[scored]) * count,
        banded(means[scored] * count),
    )
    shares = np.bincount(bands.codes, found.weights[scored]) / found.weights[scored].sum()
    contents.figures["scores"] = Bars(
        title=title,
        labels=tuple(bands.names),
        series=(Series(title, values_of(shares)),),
        style="0%",
    )
    contents.add_table(
        "respondents",
        pd.DataFrame({"respondent": found.labels, "total": means * count, "mean": means}),
        View(title, say("likert.scores_caption"), "appendix"),
    )
    ends = items.sort_values(["mean", "item"])["item"]
    contents.notes.append(
        finding(
            "likert.level" if _ends_differ(whole, *ends.index[[-1, 0]]) else "likert.total",
            mean=mean,
            low=low * count,
            high=high * count,
            most=ends.iloc[-1],
            least=ends.iloc[0],
        )
    )
    if turned:
        contents.notes.append(reading("likert.reversed", names=turned, total=low + high))
    stats = {
        "rows": len(whole.labels),
        "items": count,
        "alpha": alpha,
        "omega": omega,
        "mean": mean,
        "beats_chance": beats_chance,
    }
    return Result(title=say("likert.title"), stats=stats, **contents.fields(table.notes))


def _add_answers(
    contents: Contents, table: Table, found: Measures, low: float, high: float
) -> None:
    """As given, before any reversal."""
    points = np.arange(low, high + 1)
    if (
        len(points) > MOST_POINTS
        or not np.isin(found.values[~np.isnan(found.values)], points).all()
    ):
        return
    counts = np.array([found.weights @ (found.values == point) for point in points])
    shares, words = counts / counts.sum(axis=0).clip(min=1e-300), dict[float, str]()
    for scale in filter(None, map(table.codebook.scales.get, found.names)):
        words |= {number: word for word, number in scale.points.items()}
    levels, title = [words.get(point, label(point)) for point in points], say("likert.answers")
    order = np.argsort(-points @ shares, kind="stable")[:MOST_DRAWN]
    series = tuple(map(Series, levels, map(values_of, shares[:, order])))
    contents.figures["answers"] = Stacks(
        title=title,
        labels=tuple(found.names[at] for at in order),
        series=series,
        against=len(points) / 2,
        style="0%",
    )
    long = pd.DataFrame(
        {
            "item": np.repeat(found.names, len(points)),
            "level": levels * len(found.names),
            "share": shares.T.ravel(),
        }
    )
    contents.add_table("answers", long, View(title, across="level", cells=("share",)))
