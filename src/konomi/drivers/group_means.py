"""The means behind an analysis of variance, and Tukey's test of their differences."""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import combinations, compress

import numpy as np
import pandas as pd

from konomi.core.arrays import Floats
from konomi.core.figures import Bars, Series, values_of
from konomi.core.messages import say
from konomi.core.result import Contents, Note, View, finding
from konomi.data.predictors import Sample, Values
from konomi.drivers.terms import Term, Terms
from konomi.drivers.verdict import quotable_levels
from konomi.numerics.inference import SIGNIFICANCE, Estimate

MOST_CODES, MOST_CROSSED, MOST_COMPARED = 12, 3, 25
DF_STEPS = np.array([2, 3, 4, 6, 10, 20, 60])


def _cell_rows(terms: Terms, term: Term) -> Floats:
    """The columns for each combination of a term's levels, with the other variables at their
    middle.
    """
    codes = np.indices([len(terms.predictors[at].levels) for at in term], float).reshape(
        len(term), -1
    )
    parts = [
        terms.coded(at, codes[term.index(at)])
        if at in term
        else np.zeros((codes.shape[1], max(len(own.levels) - 1, 1)))
        for at, own in enumerate(terms.predictors)
    ]
    return np.column_stack([terms.crossed(parts), np.ones(codes.shape[1])])


@cache
def _critical_range(levels: int, df: float) -> float:
    from scipy.stats import studentized_range

    return float(studentized_range.isf(SIGNIFICANCE, levels, df))


def _tukey(name: str, levels: Sequence[str], rows: Floats, found: Estimate) -> pd.DataFrame:
    from scipy.stats import studentized_range

    first, second = np.array(list(combinations(range(len(levels)), 2))).T
    contrasts = rows[second] - rows[first]
    gaps = found.of(contrasts)
    ranges = np.sqrt(2) * np.abs(gaps.estimate) / gaps.std_error
    p_values, margin = gaps.p_value, gaps.high - gaps.estimate
    if len(levels) > 2:
        # The distribution is slow to compute, so pairs share a few degrees of freedom.
        df = np.broadcast_to(np.maximum(found.df_of(contrasts), 2), len(first))
        df = df if np.ptp(df) == 0 else DF_STEPS[np.searchsorted(DF_STEPS, df, "right") - 1]
        steps, step = np.unique(df, return_inverse=True)
        p_values = np.clip(
            studentized_range.sf(np.minimum(ranges, 1e3), len(levels), df),
            gaps.p_value,
            np.minimum(gaps.p_value * len(first), 1),
        )
        limits = [_critical_range(len(levels), float(one)) for one in steps]
        margin = np.take(limits, step) / np.sqrt(2) * gaps.std_error
    named = {"variable": name, "level": np.take(levels, second), "against": np.take(levels, first)}
    return pd.DataFrame(
        {
            **named,
            "difference": gaps.estimate,
            "low": gaps.estimate - margin,
            "high": gaps.estimate + margin,
            "p_value": p_values,
        }
    )


def _overturned_by(terms: Terms, at: int, found: Estimate, clear_terms: Collection[str]) -> str:
    """A factor in a clear interaction with this one, whose levels have different highest means."""
    for term in terms.terms:
        sizes = [len(terms.predictors[own].levels) for own in term]
        if len(term) == 2 and at in term and all(sizes) and terms.name(term) in clear_terms:
            cells = (_cell_rows(terms, term) @ found.values).reshape(sizes)
            if np.ptp(cells.argmax(axis=term.index(at))):
                return terms.predictors[sum(term) - at].name
    return ""


def _highest(sample: Sample, own: Values, means: Floats, pairs: pd.DataFrame) -> Note:
    is_quotable = quotable_levels(sample, own)
    at = int(np.where(is_quotable, means, -np.inf).argmax())
    top, clear = own.levels[at], pairs[pairs["p_value"] < SIGNIFICANCE]
    apart = {*clear["level"][clear["against"] == top], *clear["against"][clear["level"] == top]}
    others = [level for level in compress(own.levels, is_quotable) if level in apart]
    kind = "anova.highest" if others else "anova.highest_only"
    plain = np.average(sample.targets[0].values, weights=sample.weights * (own.codes == at))
    mean = means[at] if np.isclose(means[at], plain) else say("anova.adjusted_mean", mean=means[at])
    facts = {"name": own.name, "level": top, "mean": mean, "others": others}
    if at == means.argmax():
        return finding(kind, **facts)
    return finding("model.without_rare", sentence=say(kind, **facts))


def add_means(
    contents: Contents,
    sample: Sample,
    terms: Terms,
    found: Estimate,
    clear_terms: Collection[str],
) -> None:
    """Least-squares means. With an empty cell they do not exist, so each factor's plain means
    stand in.
    """
    means, pairs, y = [], [], sample.targets[0].values
    complete = terms.complete
    for at, own in enumerate(sample.variables):
        if not own.levels:
            continue
        counts, mass = np.bincount(own.codes), np.bincount(own.codes, sample.weights)
        rows = _cell_rows(terms, (at,))
        if not complete:
            x = np.column_stack(
                [terms.matrix([v.values for v in sample.variables]), np.ones(len(y))]
            )
            rows = (np.eye(len(mass))[own.codes].T * sample.weights) @ x / mass[:, None]
        span = found.of(rows)
        plain = np.bincount(own.codes, sample.weights * y) / mass
        means.append(
            pd.DataFrame(
                {
                    "variable": own.name,
                    "level": own.levels,
                    "rows": counts,
                    "mean": plain,
                    "adjusted_mean": span.estimate,
                    "low": span.low,
                    "high": span.high,
                }
            )
        )
        if len(own.levels) <= MOST_COMPARED:
            pairs.append(_tukey(own.name, own.levels, rows, found))
            is_clear = own.name in clear_terms
            if is_clear and complete and (other := _overturned_by(terms, at, found, clear_terms)):
                contents.notes.append(finding("anova.no_highest", name=own.name, other=other))
            elif is_clear and quotable_levels(sample, own).sum() > 1:
                contents.notes.append(_highest(sample, own, span.estimate, pairs[-1]))
    if means:
        table, title = pd.concat(means, ignore_index=True), say("anova.means")
        caption, top = say("anova.means_caption" if complete else "anova.plain_means"), table[:60]
        contents.add_table("means", table, View(title, caption, "summary"))
        series = Series.with_intervals(title, top["adjusted_mean"], top["low"], top["high"])
        contents.figures["means"] = Bars(
            title=title,
            caption=caption,
            labels=(*top["level"],),
            groups=(*top["variable"],),
            series=(series,),
        )
    if pairs:
        contents.add_table(
            "tukey",
            pd.concat(pairs, ignore_index=True),
            View(
                say("anova.tukey"),
                say("anova.tukey_caption"),
                headings={"p_value": say("column.adjusted_p_value")},
                styles={"p_value": "p"},
            ),
        )
    for number, term in enumerate(
        t
        for t in terms.terms
        if len(t) == 2
        and complete
        and all(0 < len(terms.predictors[at].levels) <= MOST_CODES for at in t)
    ):
        first, second = (terms.predictors[at] for at in term)
        cells = (_cell_rows(terms, term) @ found.values).reshape(len(first.levels), -1)
        series_by_level = tuple(map(Series, second.levels, map(values_of, cells.T)))
        contents.figures[f"interaction_{number + 1}"] = Bars(
            title=say("anova.cell_means", name=terms.name(term)),
            labels=first.levels,
            series=series_by_level,
        )
