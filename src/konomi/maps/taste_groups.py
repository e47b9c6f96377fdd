"""Which judges have like tastes, if they fall into groups at all."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from konomi.core.arrays import Floats, Ints
from konomi.core.messages import say
from konomi.core.result import Contents, View, finding
from konomi.maps.tastes import Panel
from konomi.numerics.inference import SIGNIFICANCE
from konomi.numerics.row_means import FEWEST_QUOTED
from konomi.numerics.separation import separation
from konomi.numerics.uncertainty import sums_by

SMALLEST_SHARE, MOST_GROUPS, STARTS = 0.05, 5, 8


def add_groups(
    contents: Contents, names: Sequence[str], panel: Panel, follows_map: bool, seed: int
) -> dict[str, Any]:
    """k-means on each judge's liking of the products, which suits vectors and ideal points."""
    if len(panel.names) < 2 * FEWEST_QUOTED:
        return {}

    def no_groups(sentence: str) -> dict[str, Any]:
        contents.notes.append(finding(sentence))
        return {"classes": 1, "segments_beat_chance": False}

    population = panel.population(panel.weights)
    products = panel.terms(panel.places)
    products -= products.mean(axis=0)
    slopes = panel.slopes(population, panel.pulls(population))
    # Liking has few dimensions, and distances are the same in those.
    points = slopes @ np.linalg.svd(products, full_matrices=False)[2].T
    points *= np.linalg.svd(products, compute_uv=False)
    varies = points.std(axis=0).max() > 1e-6
    if not (follows_map and varies and separation(points, panel.weights, seed=seed).beats_chance):
        return no_groups("open.no_groups")

    def described(group: Ints) -> tuple[Floats, list[str]]:
        """Each group's share, and the product that its own answers put first."""
        cell, mass = group[panel.person] * len(names) + panel.product, panel.weights[panel.person]
        size = (group.max() + 1) * len(names)
        means = np.bincount(cell, mass * panel.y, size) / np.bincount(cell, mass, size).clip(1e-300)
        favourites = [names[at] for at in means.reshape(-1, len(names)).argmax(axis=1)]
        return np.bincount(group, panel.weights) / panel.weights.sum(), favourites

    def worth_telling(group: Ints) -> bool:
        shares, favourites = described(group)
        are_large = shares.min() >= SMALLEST_SHARE and np.bincount(group).min() >= FEWEST_QUOTED
        return bool(are_large and len(set(favourites)) == len(shares))

    from konomi.numerics.kmeans import for_each_count, silhouette  # slow to import

    most = min(MOST_GROUPS, len(points) // FEWEST_QUOTED, len(np.unique(points.round(9), axis=0)))
    fits = for_each_count(points, panel.weights, range(2, most + 1), seed, STARTS)
    widths = np.nan_to_num([silhouette(points, fit.labels) for fit in fits])
    # Only the clearest split is told: a finer one would find favourites in the noise.
    group = fits[int(widths.argmax())].labels
    if not _have_valleys(points, group):
        return no_groups("open.no_groups")
    if not worth_telling(group):
        return no_groups("open.one_taste")
    shares, favourites = described(group)
    table = pd.DataFrame(
        {
            "class": np.arange(len(shares)) + 1,
            "share": shares,
            "respondents": np.bincount(group),
            "best_liked": favourites,
        }
    )
    contents.add_table("taste_groups", table, View(say("open.groups"), say("open.groups_caption")))
    memberships = pd.DataFrame({"respondent": panel.names, "class": group + 1})
    contents.add_table(
        "memberships", memberships, View(say("conjoint.memberships"), place="appendix")
    )
    parts = [
        say("open.group", share=share, name=name)
        for share, name in zip(shares, favourites, strict=True)
    ]
    contents.notes.append(finding("open.grouped", count=len(parts), groups=parts))
    return {"classes": len(shares), "segments_beat_chance": True}


def _have_valleys(points: Floats, group: Ints) -> bool:
    """Whether fewer people point between any two groups than at either.

    Ranks and the ends of a scale hide how strongly a person feels, as does an ideal point beyond
    the products. One cloud of tastes then becomes a ring, which k-means cuts neatly.
    """

    def unit(rows: Floats) -> Floats:
        return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-300)

    centres = unit(sums_by(points, group))
    angles = np.arccos((unit(points) @ centres.T).clip(-1, 1))
    for pair in combinations(range(len(centres)), 2):
        apart = np.arccos((centres[pair[0]] @ centres[pair[1]]).clip(-1, 1))
        own = angles[np.isin(group, pair)][:, pair]
        between = (np.abs(own[:, 0] - own[:, 1]) < apart / 3).sum()
        near = (own < apart / 6).sum(axis=0).min()
        if not near or bdtr(between, between + near, 0.5) >= SIGNIFICANCE:
            return False
    return True
