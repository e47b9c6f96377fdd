"""Where on a map a new product would win people, and which judges have like tastes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from konomi.core.arrays import Floats, Ints
from konomi.core.figures import Surface, values_of
from konomi.core.messages import say
from konomi.core.parallel import each
from konomi.core.result import Contents, View, caution, finding
from konomi.maps.axes import Axes

GRID, REACH, SPOTS = 81, 1.15, 3
CLEAR, APART = 0.12, 0.5  # of the map's radius: from any product, and from a better spot
SMALLEST_GROUP = 0.05
FEWEST_FOR_GROUPS, MOST_GROUPS, GROUP_STARTS, WEAK_SILHOUETTE = 6, 5, 8, 0.35


@dataclass(frozen=True, eq=False)
class Judges:
    """A judge's liking of a place x is `slopes @ x + bend * |x|²`.

    An ideal point has a negative bend.
    """

    names: Sequence[str]
    slopes: Floats
    bends: Floats
    weights: Floats

    @classmethod
    def of_vectors(cls, names: Sequence[str], vectors: Floats, weights: Floats) -> "Judges":
        return cls(names, vectors, np.zeros(len(vectors)), weights)

    def liking(self, places: Floats) -> Floats:
        return places @ self.slopes.T + np.outer((places**2).sum(axis=1), self.bends)

    def shares(self, places: Floats, products: Floats) -> Floats:
        """Of the judges who like each place more than every product."""
        best, weights = self.liking(products).max(axis=0) + 1e-12, self.weights / self.weights.sum()
        pieces = np.array_split(places, 1 + len(places) * len(best) // 2**19)
        return np.concatenate(each(lambda some: (self.liking(some) > best) @ weights, pieces))


def add_open_space(
    contents: Contents,
    axes: Axes,
    names: Sequence[str],
    products: Floats,
    judges: Judges,
    seed: int,
) -> dict[str, Any]:
    """Only a little beyond the furthest product: for a judge with a vector, further is always
    better.
    """
    if len(axes) < 2 or len(judges.names) < 2 or len(products) < 2:
        return {}
    centre, shown = products.mean(axis=0), list(axes.shown)
    radius = np.linalg.norm((products - centre)[:, shown], axis=1).max()
    steps = np.linspace(-REACH, REACH, GRID) * radius
    offsets = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    places = np.tile(centre, (len(offsets), 1))
    places[:, shown] += offsets
    shares = np.where(
        np.linalg.norm(offsets, axis=1) <= REACH * radius, judges.shares(places, products), np.nan
    )
    gaps = np.linalg.norm(places[:, None, shown] - products[:500, shown], axis=2)
    # Among equals, the spot nearest to the centre asks least of the product.
    merit = np.where(gaps.min(axis=1) >= CLEAR * radius, np.nan_to_num(shares), 0) * (
        1 - 1e-6 * np.linalg.norm(offsets, axis=1) / radius
    )
    spots: list[int] = []
    while len(spots) < SPOTS and merit.max() > 0.5 * (shares[spots[0]] if spots else 0):
        spots.append(int(merit.argmax()))
        merit[np.linalg.norm(offsets - offsets[spots[-1]], axis=1) < APART * radius] = 0
    found = _add_groups(contents, axes, names, products, judges, seed)
    if not spots:
        contents.notes.append(finding("open.none"))
        return found
    nearest = [names[at] for at in gaps[spots].argmin(axis=1)]
    table = axes.table(
        {"rank": np.arange(len(spots)) + 1}, places[spots], share=shares[spots], nearest=nearest
    )
    title, caption = say("open.title"), say("open.caption")
    contents.add_table("open_space", table, axes.view(title, caption, "summary"))
    x, y = places[spots[0], shown]
    contents.notes.append(
        finding("open.best", x=x, y=y, nearest=nearest[0], share=shares[spots[0]])
    )
    top = np.nanmax(shares)
    step = next((step for step in (0.01, 0.02, 0.05, 0.1) if top <= 6.5 * step), 0.2)
    levels = step * np.arange(1, int(top / step + 1e-9) + 1)
    surface = Surface(
        values_of(steps + centre[shown[0]]),
        values_of(steps + centre[shown[1]]),
        shares.reshape(GRID, GRID),
        values_of(levels - 1e-9),
    )
    labels = [
        say("open.spot", number=number, share=shares[at]) for number, at in enumerate(spots, 1)
    ]
    layers = [
        axes.marks("spot", say("open.spots"), places[spots], labels, colour=1),
        axes.marks("point", say("map.products_word"), products, names),
    ]
    contents.figures["open_space"] = axes.figure(title, caption, layers, surface)
    return {"open_share": shares[spots[0]], **found}


def _add_groups(
    contents: Contents,
    axes: Axes,
    names: Sequence[str],
    products: Floats,
    judges: Judges,
    seed: int,
) -> dict[str, Any]:
    """k-means on each judge's standardised liking of the products, which suits vectors and
    ideal points alike.
    """
    from konomi.numerics.kmeans import kmeans, silhouette

    liking = judges.liking(products[:200]).T
    liking -= liking.mean(axis=1, keepdims=True)
    liking /= np.linalg.norm(liking, axis=1, keepdims=True).clip(min=1e-12)
    # Liking has few dimensions, and distances are quicker in those.
    rows = liking @ np.linalg.eigh(liking.T @ liking)[1][:, -len(axes) - 1 :]
    counts = range(2, min(MOST_GROUPS, len(rows) // 3, len(np.unique(rows.round(9), axis=0))) + 1)
    if len(rows) < FEWEST_FOR_GROUPS or not counts:
        return {}
    fits = [kmeans(rows, judges.weights, count, seed, GROUP_STARTS) for count in counts]

    def described(group: Ints) -> tuple[Floats, list[str]]:
        members = np.equal.outer(range(group.max() + 1), group) * judges.weights
        return members.sum(axis=1) / members.sum(), [
            names[at] for at in (members @ liking).argmax(axis=1)
        ]

    def worth_telling(group: Ints) -> bool:
        shares, favourites = described(group)
        return bool(shares.min() >= SMALLEST_GROUP and len(set(favourites)) == len(shares))

    if not (splits := [fit.labels for fit in fits if worth_telling(fit.labels)]):
        contents.notes.append(finding("open.one_taste"))
        return {"classes": 1}
    widths = np.nan_to_num([silhouette(rows, labels) for labels in splits])
    group = splits[int(widths.argmax())]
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
    memberships = pd.DataFrame({"respondent": judges.names, "class": group + 1})
    contents.add_table(
        "memberships", memberships, View(say("conjoint.memberships"), place="appendix")
    )
    parts = [
        say("open.group", share=share, name=name)
        for share, name in zip(shares, favourites, strict=True)
    ]
    contents.notes.append(finding("open.grouped", count=len(parts), groups=parts))
    if widths.max() < WEAK_SILHOUETTE:
        contents.notes.append(caution("conjoint.weak_segments", width=widths.max()))
    return {"classes": len(shares)}


def arrows_to(vectors: Floats, products: Floats) -> Floats:
    """Vectors of length 1 reach as far as the furthest product."""
    return vectors * np.linalg.norm(products, axis=1).max()
