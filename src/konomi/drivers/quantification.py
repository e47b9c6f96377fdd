"""Hayashi's quantification I and II, in the form that Japanese textbooks print."""

import numpy as np
import pandas as pd

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.figures import Bars, Series, values_of
from konomi.core.messages import say
from konomi.core.options import DEFAULT_SEED, Seed
from konomi.core.result import Contents, Note, View, finding
from konomi.data.predictors import Sample, Values, read_sample, require_number
from konomi.data.scoring import ScoringResult
from konomi.data.table import Table
from konomi.drivers import classification
from konomi.drivers.linear_model import (
    Columns,
    Target,
    add_rows,
    fit_stats,
    fitted_line,
    if_irregular,
    judged_line,
)
from konomi.drivers.partial import PartialTests
from konomi.drivers.selection import correlations
from konomi.drivers.terms import Terms, design_of, scatter_of
from konomi.drivers.verdict import Verdict, adjusted, quotable_levels
from konomi.maps.axes import Axes
from konomi.numerics.chance import association_p

MOST_DRAWN = 80


def _item_finding(sample: Sample, item: Values, scores: Floats, partial: float) -> Note:
    quoted = np.where(quotable_levels(sample, item), scores, np.nan)
    high, low = np.nanargmax(quoted), np.nanargmin(quoted)
    if high == low:
        return finding("model.only_rare", name=item.name)
    ends = {"high": item.levels[high], "low": item.levels[low], "range": scores[high] - scores[low]}
    note = finding("hayashi.item", name=item.name, partial=partial, **ends)
    if ends["range"] < np.ptp(scores):
        note = finding("model.without_rare", sentence=note.message)
    return note


def _add_categories(
    contents: Contents,
    sample: Sample,
    terms: Terms,
    slopes: Floats,
    aims: Floats,
    axes: Axes | None,
    verdict: Verdict,
    tests: pd.DataFrame,
) -> None:
    """Category scores average zero over the cases.

    `slopes` and `aims` have a column for each axis.
    """
    scores, parts, weights = [], [], sample.weights
    for at, own in enumerate(sample.variables):
        found = np.zeros((len(own.levels), slopes.shape[1]))
        for column in terms.spans.get((at,), ()):
            found[own.levels.index(terms.columns[column][1])] = slopes[column]
        scores.append(found - np.average(found[own.codes], 0, weights))
        parts.append(scores[-1][own.codes])
    keys = {
        "item": [own.name for own in sample.variables for _ in own.levels],
        "level": [level for own in sample.variables for level in own.levels],
        "rows": np.concatenate([np.bincount(own.codes) for own in sample.variables]),
    }
    title, every, items = say("hayashi.category_scores"), np.vstack(scores), []
    table = (
        axes.table(keys, every)
        if axes and len(axes) > 1
        else pd.DataFrame({**keys, "category_score": every[:, 0]})
    )
    contents.add_table(
        "category_scores",
        table,
        axes.view(title, place="summary")
        if axes and len(axes) > 1
        else View(title, place="summary"),
    )
    for axis in range(slopes.shape[1]):
        matrix = correlations(
            scatter_of(np.column_stack([*(own[:, axis] for own in parts), aims[:, axis]]), weights)
        )
        precision = np.linalg.inv(matrix + 1e-12 * np.eye(len(matrix)))
        partial = -precision[-1, :-1] / np.sqrt(precision[-1, -1] * precision.diagonal()[:-1])
        ranges = [np.ptp(own[:, axis]) for own in scores]
        items.append(
            pd.DataFrame(
                {
                    "axis": axis + 1,
                    "item": [own.name for own in sample.variables],
                    "range": ranges,
                    "partial_correlation": partial,
                    "correlation": matrix[-1, :-1],
                }
            )
        )
    tested = tests.set_index("term")[["p_value", "adjusted_p_value"]]
    items[0] = items[0].join(tested, on="item")
    contents.add_table(
        "items",
        pd.concat(items, ignore_index=True),
        View(
            say("hayashi.items"),
            say("hayashi.items_caption"),
            "summary",
            hidden=("axis",) * (len(items) == 1),
        ),
    )
    is_clear = verdict.clear(items[0])
    for at in items[0][is_clear].sort_values("range", ascending=False, kind="stable").index[:3]:
        partial = items[0]["partial_correlation"][at]
        contents.notes.append(
            _item_finding(sample, sample.variables[at], scores[at][:, 0], partial)
        )
    if verdict.beats_chance and not is_clear.all():
        contents.notes.append(finding("model.unclear", names=list(items[0]["item"][~is_clear])))
    series = tuple(
        Series(axes.name(at) if axes else title, values_of(own[:MOST_DRAWN]))
        for at, own in enumerate(every.T[:3])
    )
    contents.figures["category_scores"] = Bars(
        title=title,
        labels=(*table["level"][:MOST_DRAWN],),
        groups=(*table["item"][:MOST_DRAWN],),
        series=series,
    )


@analysis
def quantification_1(table: Table, *, target: Target, columns: Columns = ()) -> ScoringResult:
    """A number, from categories."""
    contents = Contents()
    sample = read_sample(table, [target], columns, None, contents.notes)
    y, (terms, x) = require_number(sample), design_of(sample, (), (), contents.notes)
    fit, found, scorer = fitted_line(sample, terms, x, contents.notes)
    robust = if_irregular(sample, x, fit, contents.notes)
    verdict, tests = judged_line(sample, terms, x, found, robust)
    stats = fit_stats(sample, x, fit, verdict) | {
        "multiple_correlation": np.sqrt(max(fit.r_squared, 0)),
        "constant": np.average(y[:, 0], weights=sample.weights),
    }
    contents.notes.append(
        finding(
            "hayashi.first" if verdict.beats_chance else "model.explains_nothing",
            target=sample.targets[0].name,
            r=stats["multiple_correlation"],
            share=fit.r_squared,
            constant=stats["constant"],
            p=stats["p_value"],
        )
    )
    _add_categories(contents, sample, terms, fit.values[:-1, None], y, None, verdict, tests)
    add_rows(contents, sample, fit)
    return ScoringResult(
        title=say("hayashi.title_1"),
        stats=stats,
        scorer=scorer,
        **contents.fields(table.notes),
    )


@analysis
def quantification_2(
    table: Table,
    *,
    target: Target,
    columns: Columns = (),
    priors: classification.Priors = "equal",
    seed: Seed = DEFAULT_SEED,
) -> ScoringResult:
    """A group, from categories."""
    contents = Contents()
    sample, terms, x = classification.read_groups(table, target, columns, None, contents)
    groups = sample.targets[0]
    found = classification.canonical(x, groups.codes, sample.weights)
    axes = Axes.of("dimension", found.ratios / max(found.ratios.sum(), 1e-300), (), ())
    members = classification.group_columns(sample)
    p_values = PartialTests(sample, x, members).of_terms(terms)
    tests = pd.DataFrame({"term": map(terms.name, terms.spans), "p_value": p_values})
    tests["adjusted_p_value"] = adjusted(p_values)
    p_value = association_p(x, members, sample.weights, sample.people)
    verdict = Verdict.of(p_value, tests["adjusted_p_value"])
    ends = classification.far_groups(sample, found.centroids[:, 0])
    if not verdict.beats_chance:
        contents.notes.append(classification.nothing_tells(sample, verdict))
    elif ends:
        ratio = found.ratios[0]
        contents.notes.append(finding("hayashi.second", target=groups.name, ratio=ratio, **ends))
    aims = found.centroids[groups.codes]
    _add_categories(contents, sample, terms, found.vectors, aims, axes, verdict, tests)
    contents.add_table(
        "correlation_ratios",
        pd.DataFrame({"axis": np.arange(len(axes)) + 1, "correlation_ratio": found.ratios}),
        View(say("column.correlation_ratio")),
    )
    scorer, stats = classification.add_classification(
        contents, sample, terms, x, classification.LINEAR, priors, seed, verdict.beats_chance
    )
    classification.add_canonical_map(contents, sample, found, axes)
    stats = sample.counts | {"correlation_ratio": found.ratios[0]} | stats | verdict._asdict()
    return ScoringResult(
        title=say("hayashi.title_2"),
        stats=stats,
        scorer=scorer,
        **contents.fields(table.notes),
    )
