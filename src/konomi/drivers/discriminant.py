"""`discriminant`: what tells groups apart, and which group a new case is in."""

from typing import Annotated

import numpy as np
import pandas as pd

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.messages import CONSTANT, say
from konomi.core.options import DEFAULT_SEED, Seed, one_of
from konomi.core.result import Contents, View, finding
from konomi.data.predictors import Sample
from konomi.data.scoring import ScoringResult
from konomi.data.table import Table
from konomi.drivers.classification import (
    LINEAR,
    MAHALANOBIS,
    Canonical,
    Priors,
    add_canonical_map,
    add_classification,
    canonical,
    far_groups,
    group_columns,
    nothing_tells,
    read_groups,
)
from konomi.drivers.linear_model import Columns, Target
from konomi.drivers.manova import multivariate_tests
from konomi.drivers.terms import scatter_of
from konomi.drivers.verdict import Verdict, adjusted
from konomi.maps.axes import Axes
from konomi.numerics.chance import Association, association_p, is_plain
from konomi.numerics.inference import SIGNIFICANCE


def _axis_tests(sample: Sample, association: Association, roots: Floats) -> tuple[float, Floats]:
    """Wilks's lambda; and for each axis, the test that it and all later ones are chance."""
    columns, groups = association.first.shape[1], association.second.shape[1] + 1
    spare = max(association.effective_rows() - groups, columns)
    tests = [
        multivariate_tests(roots[axis:], columns - axis, groups - 1 - axis, spare)[1]
        for axis in range(len(roots))
    ]
    p_values = np.array([test[-1] for test in tests])
    if not is_plain(sample.weights, sample.people):
        p_values[0] = association.confirmed(p_values[0])
    return tests[0][1], np.maximum.accumulate(p_values)


def _leading_columns(sample: Sample, x: Floats, correlations: Floats) -> dict[int, float]:
    """Those that go most with an axis, each with its adjusted p for differing by group."""
    leading, groups = np.argsort(-np.abs(correlations), kind="stable")[:3], group_columns(sample)
    p_values = (association_p(groups, x[:, at], sample.weights, sample.people) for at in leading)
    return dict(zip(leading.tolist(), adjusted(p_values, x.shape[1]), strict=True))


@analysis
def discriminant(
    table: Table,
    *,
    target: Target,
    columns: Columns = (),
    categorical: Columns = (),
    method: Annotated[str, one_of(LINEAR, MAHALANOBIS)] = LINEAR,
    priors: Priors = "proportional",
    seed: Seed = DEFAULT_SEED,
) -> ScoringResult:
    """Linear discriminant analysis, or the nearest group by its own Mahalanobis distance."""
    contents = Contents()
    sample, terms, x = read_groups(table, target, columns, categorical, contents)
    groups, weights, count = sample.targets[0].codes, sample.weights, len(sample.targets[0].levels)
    found = canonical(x, groups, weights)
    roots, names = (
        found.ratios / (1 - found.ratios).clip(min=1e-12),
        [": ".join(filter(None, (terms.name(term), level))) for term, level in terms.columns],
    )
    # The usual scale gives the scores a variance of 1 within the groups.
    unit = np.where(
        found.ratios < 1 - 1e-9,
        np.sqrt((len(x) - count) / len(x) / (1 - found.ratios).clip(min=1e-9)),
        1,
    )
    found = Canonical(found.ratios, *(own * unit for own in found[1:]))
    axes = Axes.of("dimension", roots / max(roots.sum(), 1e-300), (), ())
    spread = scatter_of(np.hstack([x, found.scores]), weights)
    structure = (spread / np.sqrt(np.outer(spread.diagonal(), spread.diagonal())))[
        : len(names), len(names) :
    ]
    association = Association(x, group_columns(sample), weights, sample.people)
    wilks, axis_p_values = _axis_tests(sample, association, roots)
    leading = [_leading_columns(sample, x, correlations) for correlations in structure.T[:2]]
    verdict = Verdict.of(axis_p_values[0], leading[0].values())
    if not verdict.beats_chance:
        contents.notes.append(nothing_tells(sample, verdict))
    clear_axes = verdict.beats_chance + int((axis_p_values[1:2] < SIGNIFICANCE).sum())
    for axis in range(clear_axes):
        traits = [
            say("groups.more" if structure[at, axis] > 0 else "groups.less", name=names[at])
            for at, p_value in leading[axis].items()
            if p_value < SIGNIFICANCE
        ]
        kind = "groups.apart" if traits else "groups.apart_overall"
        ends = far_groups(sample, found.centroids[:, axis])
        contents.notes.append(finding(kind, names=traits, ratio=found.ratios[axis], **ends))
    scorer, stats = add_classification(
        contents, sample, terms, x, method, priors, seed, verdict.beats_chance
    )
    add_canonical_map(contents, sample, found, axes)
    within = np.sqrt(
        scatter_of(x - (scorer.means * scorer.scale)[groups], weights).diagonal() / (len(x) - count)
    )
    raw = np.vstack([found.vectors, -np.average(x, 0, weights) @ found.vectors])
    contents.add_table(
        "coefficients",
        axes.table({"term": [*names, CONSTANT]}, raw),
        axes.view(say("groups.coefficients"), place="summary"),
    )
    contents.add_table(
        "standardised",
        axes.table({"term": names}, found.vectors * within[:, None]),
        axes.view(say("groups.standardised")),
    )
    contents.add_table(
        "structure", axes.table({"term": names}, structure), axes.view(say("groups.structure"))
    )
    sizes = {
        "axis": np.arange(len(roots)) + 1,
        "eigenvalue": roots,
        "correlation_ratio": found.ratios,
        "variance_explained": axes.shares,
        "p_value": axis_p_values,
    }
    contents.add_table("eigenvalues", pd.DataFrame(sizes), View(say("map.eigenvalues")))
    stats |= {"correlation_ratio": found.ratios[0], "wilks_lambda": wilks, **verdict._asdict()}
    return ScoringResult(
        title=say("groups.title", target=sample.targets[0].name),
        stats=sample.counts | stats,
        scorer=scorer,
        **contents.fields(table.notes),
    )
