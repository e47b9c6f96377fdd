"""Which items of a positioning map go with preference."""

import numpy as np
import pandas as pd

from konomi.core.arrays import Bools
from konomi.core.figures import Bars, Series
from konomi.core.messages import say
from konomi.core.result import Contents, View, finding
from konomi.data.measures import effective_base
from konomi.maps.image_ratings import Ratings
from konomi.maps.pca import Solution
from konomi.numerics.inference import SIGNIFICANCE, Estimate, holm
from konomi.numerics.uncertainty import sums_by

MOST_CANDIDATES, MOST_BARS = 5, 40


def add_drivers(contents: Contents, solution: Solution, ratings: Ratings) -> Bools:
    """Returns which items clearly go with preference."""
    assert solution.correlations.measures is not None
    known, names = ~np.isnan(ratings.preference), solution.correlations.names
    own = ratings.keeping(known)
    share, rows = (
        own.weights / own.weights.sum(),
        np.column_stack([solution.correlations.measures.values[known], own.preference]),
    )
    rows = rows - share @ rows
    rows /= np.sqrt(share @ rows**2).clip(min=1e-300)
    items, liking = rows[:, :-1], rows[:, -1:]
    correlations = share @ (items * liking)
    parts = sums_by(
        share[:, None] * (items * liking - correlations * (items**2 + liking**2) / 2), own.person
    )
    masses = np.bincount(own.person, share)
    variances = (parts**2 / (1 - masses).clip(min=1e-9)[:, None]).sum(axis=0)
    # On Fisher's scale, where the errors are nearly normal.
    bounded = correlations.clip(-1 + 1e-9, 1 - 1e-9)
    df = effective_base(share, own.person) - 1 if len(parts) > 1 else np.nan
    found = Estimate(np.arctanh(bounded), np.diag(variances / (1 - bounded**2) ** 2), df).each()
    p_values = np.where(np.abs(bounded) > 1 - 1e-8, 0, np.nan_to_num(found.p_value, nan=1))
    for at in np.flatnonzero(p_values < SIGNIFICANCE):
        p_values[at] = max(p_values[at], own.within_people_p(items[:, [at]]))
    adjusted = holm(p_values)
    # Johnson's relative weights share out what the items explain together.
    values, vectors = np.linalg.eigh((items.T * share) @ items)
    vectors, roots = vectors[:, values > 1e-10], np.sqrt(values[values > 1e-10])
    relative = ((vectors * roots) @ vectors.T) ** 2 @ (
        (vectors / roots) @ (vectors.T @ correlations)
    ) ** 2
    table = (
        pd.DataFrame(
            {
                "item": names,
                "correlation": correlations,
                "low": np.tanh(found.low),
                "high": np.tanh(found.high),
                "adjusted_p_value": adjusted,
                "relative_weight": relative / max(relative.sum(), 1e-300),
            }
        )
        .take(np.argsort(-np.abs(correlations), kind="stable"))
        .reset_index(drop=True)
    )
    title, caption, top = (
        say("positioning.drivers"),
        say("positioning.drivers_caption"),
        table[:MOST_BARS],
    )
    contents.add_table(
        "drivers", table, View(title, caption, "summary", styles={"low": "2f", "high": "2f"})
    )
    series = Series.with_intervals(title, top["correlation"], top["low"], top["high"])
    contents.figures["drivers"] = Bars(
        title=title, caption=caption, labels=(*top["item"],), series=(series,)
    )
    if len(clear := table[table["adjusted_p_value"] < SIGNIFICANCE][:MOST_CANDIDATES]):
        listed = [
            say("positioning.driver", item=item, r=r)
            for item, r in zip(clear["item"], clear["correlation"], strict=True)
        ]
        contents.notes.append(finding("positioning.candidates", items=listed))
    return adjusted < SIGNIFICANCE
