"""`cluster`: groups of rows that are alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats, Ints
from konomi.core.errors import KonomiError
from konomi.core.figures import Dendrogram, HeatMap, Lines, Series, values_of
from konomi.core.messages import Message, say
from konomi.core.options import (
    COLUMNS,
    DEFAULT_SEED,
    FLAG,
    RANGE,
    Jobs,
    Seed,
    one_of,
    whole_number,
)
from konomi.core.parallel import each
from konomi.core.result import Contents, View, caution, finding, reading
from konomi.core.tags import stored
from konomi.data.distances import MAHALANOBIS, MANHATTAN, Distance, Distances
from konomi.data.measures import Measures, numbers_of, read_measures
from konomi.data.scoring import ScoringResult
from konomi.data.table import Table
from konomi.maps.axes import MOST_MARKS, Axes
from konomi.numerics import kmeans
from konomi.numerics.rotation import directions
from konomi.numerics.row_means import FEWEST_QUOTED
from konomi.numerics.separation import separation
from konomi.numerics.uncertainty import sums_by
from konomi.segments.traits import clear_traits, is_quotable

WARD, CENTROID, KMEANS = "ward", "centroid", "kmeans"
Method = Annotated[
    str | None, one_of(WARD, CENTROID, "single", "complete", "average", KMEANS, "k-means")
]
USUAL_COUNTS, MOST_CLUSTERS = range(2, 9), 100
USUAL_MERGED, MOST_MERGED, MOST_LEAVES, WEAK, DISTINCT = 5000, 15_000, 50, 0.25, 0.3
STRAY_SHARE = 0.05
MUCH_WIDER = 0.1  # of a silhouette
ROWS_PER_PATTERN, MOST_PATTERNS = 3, 1000  # of answers so coarse that most rows tie


@stored("centre_scorer")
@dataclass(frozen=True, eq=False)
class CentreScorer:
    centres: Distances

    def score(self, table: Table) -> pd.DataFrame:
        gaps = self.centres.to(
            numbers_of(table, [table.column(name, "rows") for name in self.centres.names], "rows")
        )
        nearest = pd.Series(gaps.argmin(axis=1) + 1, dtype="Int64").mask(np.isnan(gaps[:, 0]))
        return pd.DataFrame({"predicted": nearest, "distance": gaps.min(axis=1)})


def _merges(space: Distances, method: Any) -> Floats:
    """Ratings tie often. Rows go in rounded and sorted, so that their order settles no tie."""
    unit = 2.0 ** np.frexp(np.abs(space.rows).max())[1]
    rows = (space.rows / unit).round(12) * unit
    order = np.lexsort(rows.T[::-1])
    merges = hierarchy.linkage(replace(space, rows=rows[order]).among(), method)
    number = np.append(order, len(order) + np.arange(len(merges)))
    merges[:, :2] = np.sort(number[merges[:, :2].astype(int)], axis=1)
    return merges


def _cut(merges: Floats, count: int, weights: Floats) -> Ints:
    """By the order of the merges, since a centroid's may come lower than the one before.

    The largest is 0.
    """
    labels = pd.factorize(
        hierarchy.fcluster(
            np.column_stack([merges[:, :2], np.arange(len(merges)) + 1, merges[:, 3]]),
            count,
            "maxclust",
        )
    )[0]
    return np.argsort(np.argsort(-np.bincount(labels, weights).round(9), kind="stable"))[labels]


def _centres(rows: Floats, labels: Ints, weights: Floats) -> Floats:
    return np.asarray(
        sums_by(rows * weights[:, None], labels) / np.bincount(labels, weights)[:, None]
    )


@analysis
def cluster(
    table: Table,
    *,
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    method: Method = None,
    classes: Annotated[Sequence[int], RANGE] = (),
    distance: Distance = None,
    standardise: Annotated[bool | None, FLAG] = None,
    starts: Annotated[int, whole_number(1, 10_000)] = kmeans.STARTS,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
) -> ScoringResult:
    """Hierarchical clustering or k-means.

    Of several counts, the one with the widest silhouette is reported. It is called a convenient
    split unless the rows fall into groups more than one cloud of rows would.
    """
    contents, later = Contents(), Contents()
    found = (
        read_measures(table, columns, contents.notes)
        .complete(contents.notes, least=3)
        .varying(contents.notes, least=1)
    )
    size, weights = len(found.labels), found.weights
    method = (method or (WARD if size <= USUAL_MERGED else KMEANS)).replace("-", "")
    if method in (WARD, CENTROID, KMEANS) and distance == MANHATTAN:
        raise KonomiError("cluster.needs_euclid", "distance", method=say(f"cluster.{method}"))
    if method != KMEANS and size > MOST_MERGED:
        raise KonomiError("cluster.too_many_rows", "method", count=size, limit=MOST_MERGED)
    space = Distances.of(found, distance, standardise, contents.notes)
    patterns = len(pd.DataFrame(space.rows).drop_duplicates())
    most = min(patterns, size - 1, MOST_CLUSTERS)
    if classes and not 2 <= max(classes) <= most:
        raise KonomiError("cluster.bad_count", "classes", most=most)
    counts = [count for count in classes or USUAL_COUNTS if 2 <= count <= most]
    if method == KMEANS:
        partitions = [
            own.labels for own in kmeans.for_each_count(space.rows, weights, counts, seed, starts)
        ]
    else:
        merges = _merges(space, method)
        partitions = [_cut(merges, count, weights) for count in counts]
    widths = np.array(
        each(lambda labels: kmeans.silhouette(space.rows, labels, space.metric), partitions)
    )
    # Mahalanobis's distance mixes the columns, whose own shapes the reference needs.
    judged = Distances.of(found, None, True, []) if distance == MAHALANOBIS else space
    beats_chance = separation(judged.rows, weights, found.people, seed).beats_chance
    merits = widths
    if len(counts) > 1 and patterns <= min(size / ROWS_PER_PATTERN, MOST_PATTERNS):
        merits = _widths_without_rounding(found, space, partitions)
        later.notes.append(reading("cluster.coarse"))
    best = _best_partition(partitions, merits, beats_chance)
    whole = weights @ (space.rows**2).sum(axis=1)
    explained = [
        np.bincount(own, weights) @ (_centres(space.rows, own, weights) ** 2).sum(axis=1) / whole
        for own in partitions
    ]
    labels, title = partitions[best], say("cluster.counts")
    later.add_table(
        "selection",
        pd.DataFrame(
            {
                "classes": counts,
                "silhouette": widths,
                "variance_explained": explained,
                "recommended": np.arange(len(counts)) == best,
            }
        ),
        View(title, say("cluster.counts_caption"), "summary"),
    )
    if len(counts) > 1:
        series = (
            Series(say("column.silhouette"), values_of(widths)),
            Series(say("column.variance_explained"), values_of(explained)),
        )
        later.figures["selection"] = Lines(
            title=title,
            x=tuple(counts),
            x_label=say("column.classes"),
            series=series,
            marked=counts[best],
        )
    is_forced = len(counts) == 1 and bool(classes)
    headline = ("as_asked" if is_forced else "found") if beats_chance else "none"
    if beats_chance and not is_forced and (widths[best] <= 0 or _only_cuts_off_strays(labels)):
        headline = "missed"
    contents.notes.append(
        finding(
            f"cluster.{headline}",
            count=counts[best],
            rows=size,
            method=say(f"cluster.{method}"),
            share=explained[best],
            width=widths[best],
        )
    )
    if _only_cuts_off_strays(labels):
        contents.notes.append(caution("cluster.only_strays"))
    elif beats_chance and widths[best] < WEAK:
        contents.notes.append(caution("cluster.overlap", width=widths[best]))
    contents.notes.append(
        reading(
            "cluster.by_starts" if method == KMEANS else "cluster.by_merging",
            method=say(f"cluster.{method}"),
            starts=starts,
        )
    )
    gaps, names = _add_profiles(contents, found, labels)
    if beats_chance or is_forced:
        _add_traits(contents, found, labels, gaps, names, beats_chance)
    if method != KMEANS:
        _add_merges(contents, merges, found.labels, labels)
    _add_map(contents, space.rows, found, labels)
    contents.extend(later)
    contents.add_table(
        "memberships",
        pd.DataFrame({"respondent": found.labels, "class": labels + 1}),
        View(say("conjoint.memberships"), place="appendix"),
    )
    stats = {
        "rows": size,
        "classes": counts[best],
        "silhouette": widths[best],
        "variance_explained": explained[best],
        "beats_chance": beats_chance,
    }
    scorer = CentreScorer(replace(space, rows=_centres(space.rows, labels, weights)))
    return ScoringResult(
        title=say("cluster.title"),
        stats=stats,
        scorer=scorer,
        **contents.fields(table.notes),
    )


def _only_cuts_off_strays(labels: Ints) -> bool:
    sizes = np.sort(np.bincount(labels))
    return bool(sizes[:-1].max(initial=0) < min(FEWEST_QUOTED, STRAY_SHARE * len(labels)))


def _best_partition(partitions: list[Ints], widths: Floats, beats_chance: bool) -> int:
    """A stray row, cut off from all the rest, has the widest silhouette, but it comes last.

    Where there are no clusters, more parts are only worth having if they are much tidier.
    """
    merits = np.nan_to_num(widths, nan=-1) - 2 * np.array([*map(_only_cuts_off_strays, partitions)])
    return int((merits >= merits.max() - (0 if beats_chance else MUCH_WIDER)).argmax())


def _widths_without_rounding(found: Measures, space: Distances, partitions: list[Ints]) -> Floats:
    """An answer stands for anything within half a step of it."""
    steps = np.array([np.diff(np.unique(column)).min() for column in found.values.T])
    rounding = ((steps[:, None] * space.scale) ** 2).sum() / 12
    return np.array([kmeans.rounded_silhouette(space.rows, own, rounding) for own in partitions])


def _add_profiles(
    contents: Contents, found: Measures, labels: Ints
) -> tuple[Floats, list[Message]]:
    """Returns the clusters' means in standard deviations from the mean of all, and their names."""
    means, shares = (
        _centres(found.values, labels, found.weights),
        np.bincount(labels, found.weights) / found.weights.sum(),
    )
    overall = shares @ means
    gaps = (means - overall) / np.sqrt(np.average((found.values - overall) ** 2, 0, found.weights))
    numbers = np.arange(len(shares)) + 1
    contents.add_table(
        "classes",
        pd.DataFrame({"class": numbers, "rows": np.bincount(labels), "share": shares}),
        View(say("cluster.sizes"), place="summary"),
    )
    keys = {
        "variable": np.repeat(found.names, len(shares)),
        "overall": overall.repeat(len(shares)),
        "correlation_ratio": (shares @ gaps**2).repeat(len(shares)),
    }
    table = pd.DataFrame({**keys, "class": np.tile(numbers, len(overall)), "mean": means.T.ravel()})
    contents.add_table(
        "profiles",
        table,
        View(
            say("cluster.profiles"),
            place="summary",
            styles={"mean": "2f", "overall": "2f"},
            across="class",
            cells=("mean",),
        ),
    )
    names = [
        say("word.class_with_share", number=number, share=share)
        for number, share in zip(numbers, shares, strict=True)
    ]
    top = np.sort(np.argsort(-(shares @ gaps**2), kind="stable")[:40])
    contents.figures["profiles"] = HeatMap(
        title=say("cluster.profiles"),
        caption=say("cluster.profiles_caption"),
        labels=tuple(found.names[at] for at in top),
        series=tuple(map(Series, names[:16], map(values_of, gaps[:, top]))),
        reach=1.5,
    )
    return gaps, names


def _add_traits(
    contents: Contents,
    found: Measures,
    labels: Ints,
    gaps: Floats,
    names: list[Message],
    beats_chance: bool,
) -> None:
    is_clear = clear_traits(gaps, labels, found.values, found.weights, found.people)
    strengths = np.abs(gaps) * is_clear
    for number in np.flatnonzero(is_quotable(labels, len(gaps), found.people))[:8]:
        traits = [
            say("groups.more" if gaps[number, at] > 0 else "groups.less", name=found.names[at])
            for at in np.argsort(-strengths[number], kind="stable")[:4]
            if strengths[number, at] > DISTINCT
        ]
        sentence = ("traits" if beats_chance else "slice") if traits else "no_traits"
        contents.notes.append(finding(f"cluster.{sentence}", name=names[number], traits=traits))


def _add_merges(contents: Contents, merges: Floats, names: list[str], labels: Ints) -> None:
    size = len(names)
    sides = {
        side: [names[at] if at < size else f"#{at - size + 1}" for at in own]
        for side, own in zip(("joins", "with"), merges[:, :2].astype(int).T, strict=True)
    }
    table = pd.DataFrame(
        {
            "merge": np.arange(1, size),
            **sides,
            "distance": merges[:, 2],
            "rows": merges[:, 3].astype(int),
        }
    )
    contents.add_table(
        "merges",
        table,
        View(
            say("cluster.merges"),
            say("cluster.merges_caption"),
            "summary" if size <= MOST_LEAVES else "appendix",
        ),
    )
    shown: Any = hierarchy.dendrogram(
        merges, size if size <= MOST_LEAVES else 30, "lastp", no_plot=True
    )
    owners = labels.tolist()
    for first in merges[:, 0].astype(int):
        owners.append(owners[first])
    contents.figures["dendrogram"] = Dendrogram(
        title=say("cluster.dendrogram"),
        caption=say("cluster.dendrogram_caption"),
        labels=tuple(
            names[at] if at < size else say("cluster.several", count=int(merges[at - size, 3]))
            for at in shown["leaves"]
        ),
        classes=tuple(owners[at] for at in shown["leaves"]),
        joins=tuple(
            (values_of(np.array(rows) / 10 - 0.5), values_of(heights))
            for rows, heights in zip(shown["icoord"], shown["dcoord"], strict=True)
        ),
        cut=float(merges[-labels.max() - 1 :][:2, 2].mean()),
    )


def _add_map(contents: Contents, rows: Floats, found: Measures, labels: Ints) -> None:
    values, vectors = (own[..., ::-1] for own in np.linalg.eigh((rows.T * found.weights) @ rows))
    places, axes = (
        rows @ (vectors[:, :2] * directions(vectors[:, :2])),
        Axes.of("component", values[:2] / values.sum(), (), ()),
    )
    step, names = -(-len(rows) // MOST_MARKS), np.array(found.labels)
    layers = [
        axes.marks(
            "point" if len(rows) <= MOST_LEAVES else "cloud",
            say("word.class", number=at + 1),
            places[labels == at][::step],
            names[labels == at].tolist() if len(rows) <= MOST_LEAVES else (),
            colour=at,
        )
        for at in range(labels.max() + 1)
    ]
    contents.figures["map"] = axes.figure(say("cluster.map"), None, layers)
