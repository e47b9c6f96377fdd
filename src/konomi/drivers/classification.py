"""Canonical axes and classification, for discriminant analysis and quantification II."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import eigh
from scipy.special import softmax

from konomi.core.arrays import Floats, Ints
from konomi.core.errors import KonomiError
from konomi.core.figures import Histogram, Histograms
from konomi.core.messages import say
from konomi.core.options import one_of
from konomi.core.parallel import each
from konomi.core.result import Contents, Note, View, finding, reading
from konomi.core.tags import stored
from konomi.data.measures import effective_base
from konomi.data.predictors import Sample, read_sample
from konomi.data.scoring import chance_view, chances
from konomi.data.table import Table
from konomi.drivers.linear_model import Columns
from konomi.drivers.terms import Terms, design_of, scatter_of
from konomi.drivers.verdict import Verdict, quotable_levels
from konomi.maps.axes import MOST_MARKS, Axes
from konomi.numerics.inference import proportion_interval
from konomi.numerics.linear import dependent_columns, floored_inverse
from konomi.numerics.rotation import directions
from konomi.numerics.uncertainty import sums_by

LINEAR, MAHALANOBIS = "linear", "mahalanobis"
MOST_GROUPS, ONE_OUT, FOLDS = 30, 500, 10
Priors = Annotated[str, one_of("proportional", "equal")]


@stored("group_scorer")
@dataclass(frozen=True, eq=False)
class GroupScorer:
    """Means and precisions are of the columns over `scale`.

    There is one precision, or one a group.
    """

    terms: Terms
    levels: tuple[str, ...]
    scale: Floats
    means: Floats
    precisions: Floats
    log_priors: Floats

    def probabilities(self, x: Floats) -> Floats:
        gaps = (x / self.scale - mean for mean in self.means)
        distances = [
            ((own @ self.precisions[at % len(self.precisions)]) * own).sum(axis=1)
            for at, own in enumerate(gaps)
        ]
        return np.asarray(softmax(self.log_priors - np.transpose(distances) / 2, axis=1))

    def score(self, table: Table) -> pd.DataFrame:
        return chances(self.levels, self.probabilities(self.terms.read(table)))


class Canonical(NamedTuple):
    ratios: Floats  # the correlation ratio on each axis
    vectors: Floats  # which give scores of total variance 1
    scores: Floats
    centroids: Floats


def canonical(x: Floats, groups: Ints, weights: Floats) -> Canonical:
    centred, mass = x - np.average(x, 0, weights), np.bincount(groups, weights)
    scale = centred.std(axis=0)
    means, count = (
        sums_by(centred / scale * weights[:, None], groups) / mass[:, None],
        min(len(mass) - 1, x.shape[1]),
    )
    ratios, vectors = eigh(
        (means.T * mass) @ means / mass.sum(), scatter_of(centred / scale, weights) / mass.sum()
    )
    vectors = vectors[:, : -count - 1 : -1]
    vectors = vectors * (
        directions(means @ vectors) if len(mass) > 2 else np.where(means[1] @ vectors < 0, -1, 1)
    )
    return Canonical(
        ratios[: -count - 1 : -1].clip(0, 1),
        vectors / scale[:, None],
        centred / scale @ vectors,
        means @ vectors,
    )


def group_columns(sample: Sample) -> Floats:
    return np.eye(len(sample.targets[0].levels))[sample.targets[0].codes]


def far_groups(sample: Sample, centroids: Floats) -> dict[str, str]:
    """The group that does most to make each end of an axis. None, if only rare groups do."""
    target = sample.targets[0]
    pull = centroids * np.sqrt(np.bincount(target.codes, sample.weights))
    pull = np.where(quotable_levels(sample, target), pull, np.nan)
    high, low = np.nanargmax(pull), np.nanargmin(pull)
    return {} if high == low else {"high": target.levels[high], "low": target.levels[low]}


def nothing_tells(sample: Sample, verdict: Verdict) -> Note:
    return finding("groups.nothing_tells", target=sample.targets[0].name, p=verdict.p_value)


def read_groups(
    table: Table,
    target: str,
    columns: Columns,
    categorical: Sequence[str] | None,
    contents: Contents,
) -> tuple[Sample, Terms, Floats]:
    sample = read_sample(table, [target], columns, categorical, contents.notes, classes=True)
    if (count := len(sample.targets[0].levels)) > min(MOST_GROUPS, len(sample) / 2):
        raise KonomiError(
            "groups.too_many",
            "target",
            column=sample.targets[0].name,
            count=count,
            limit=MOST_GROUPS,
        )
    return sample, *design_of(sample, (), (), contents.notes)


def add_classification(
    contents: Contents,
    sample: Sample,
    terms: Terms,
    x: Floats,
    method: str,
    priors: str,
    seed: int,
    beats_chance: bool,
) -> tuple[GroupScorer, dict[str, Any]]:
    target, scale = sample.targets[0], x.std(axis=0)
    groups, count, standard = target.codes, len(target.levels), x / scale
    mass = np.bincount(groups, sample.weights)
    log_priors = np.log(mass / mass.sum()) * (method == LINEAR and priors == "proportional")

    def trained(weights: Floats) -> GroupScorer:
        sizes = np.bincount(groups, weights)
        means = sums_by(standard * weights[:, None], groups) / sizes[:, None].clip(min=1e-300)
        gaps = (standard - means[groups]) * np.sqrt(weights)[:, None]
        if method == LINEAR:
            spreads = [gaps.T @ gaps / max(sizes.sum() - count, 1)]
        else:
            spreads = [
                gaps[groups == at].T @ gaps[groups == at] / max(sizes[at] - 1, 1)
                for at in range(count)
            ]
        # A variable that separates the groups perfectly has no spread within them.
        return GroupScorer(
            terms,
            target.levels,
            scale,
            means,
            floored_inverse(np.array(spreads), 1e-8),
            np.where(sizes > 0, log_priors, -np.inf),
        )

    for at, level in enumerate(target.levels if method == MAHALANOBIS else ()):
        if len(
            flat := dependent_columns(
                scatter_of(standard[groups == at], sample.weights[groups == at]).round(13)
            )
        ):
            raise KonomiError(
                "groups.no_spread",
                "method",
                level=level,
                names=list(dict.fromkeys(terms.name(terms.columns[n][0]) for n in flat)),
            )
    scorer, units = trained(sample.weights), sample.counts.get("respondents", len(sample))
    folds = sample.folds(units if units <= ONE_OUT else FOLDS, seed)
    held = np.empty((len(sample), count))
    for fold, found in enumerate(
        each(
            lambda n: trained(sample.weights * (folds != n)).probabilities(x[folds == n]),
            range(folds.max() + 1),
        )
    ):
        held[folds == fold] = found
    guesses, fitted = held.argmax(axis=1), scorer.probabilities(x)
    confusion = np.bincount(groups * count + guesses, sample.weights, count**2)
    table = pd.DataFrame(
        {
            "actual": np.repeat(target.levels, count),
            "predicted": target.levels * count,
            "count": confusion,
            "share": confusion / mass.repeat(count),
        }
    )
    contents.add_table(
        "confusion",
        table,
        View(
            say("groups.confusion"),
            say("groups.confusion_caption"),
            "summary",
            styles={"count": "0f"},
            across="predicted",
            cells=("count", "share"),
        ),
    )
    rows = pd.concat(
        [
            pd.DataFrame({"respondent": sample.labels, "actual": np.take(target.levels, groups)}),
            chances(target.levels, held),
        ],
        axis=1,
    )
    contents.add_table(
        "misclassified",
        rows[guesses != groups].reset_index(drop=True),
        chance_view(rows, say("groups.misclassified")),
    )
    rates = [
        np.average(own == groups, weights=sample.weights)
        for own in (guesses, fitted.argmax(axis=1))
    ]
    guess, low = (
        mass.max() / mass.sum(),
        proportion_interval(rates[0], effective_base(sample.weights, sample.people))[0],
    )
    contents.notes.append(
        finding(
            "groups.hits" if beats_chance and low > guess else "groups.hits_unclear",
            share=rates[0],
            fitted=rates[1],
            guess=guess,
        )
    )
    contents.notes += [
        reading(f"groups.{method if method == MAHALANOBIS else priors}"),
        reading("groups.one_out" if units <= ONE_OUT else "groups.folds", count=FOLDS),
    ]
    return scorer, {"holdout_hit_rate": rates[0], "hit_rate": rates[1]}


def add_canonical_map(contents: Contents, sample: Sample, found: Canonical, axes: Axes) -> None:
    target, title = sample.targets[0], say("groups.map")
    if len(axes) == 1:
        rows = (
            Histogram.of(found.scores[target.codes == at, 0], 16)
            for at in range(len(target.levels))
        )
        contents.figures["map"] = Histograms(
            title=title, caption=say("groups.line_caption"), labels=target.levels, rows=tuple(rows)
        )
    else:
        step = -(-len(sample) // MOST_MARKS)
        clouds = (
            axes.marks("cloud", level, found.scores[target.codes == at][::step], colour=at)
            for at, level in enumerate(target.levels)
        )
        contents.figures["map"] = axes.figure(
            title,
            say("groups.map_caption"),
            [axes.marks("square", "", found.centroids, target.levels, colour=-1), *clouds],
        )
    contents.add_table(
        "centroids",
        axes.table({"group": target.levels, "rows": np.bincount(target.codes)}, found.centroids),
        axes.view(say("groups.centroids"), place="summary"),
    )
    scores = axes.table(
        {"respondent": sample.labels, "group": np.take(target.levels, target.codes)}, found.scores
    )
    contents.add_table("scores", scores, axes.view(say("groups.scores"), place="appendix"))
