"""`discriminant`: what tells groups apart, and which group a new case is in."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pandas as pd

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.messages import CONSTANT, Message, say
from konomi.core.options import DEFAULT_SEED, Seed, one_of
from konomi.core.result import Contents, Note, View, finding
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
from konomi.drivers.partial import PartialTests
from konomi.drivers.terms import scatter_of
from konomi.drivers.verdict import Verdict, adjusted
from konomi.maps.axes import Axes
from konomi.numerics.chance import Association, is_plain
from konomi.numerics.inference import SIGNIFICANCE

MOST_TRAITS = 3


def _axis_tests(partial: PartialTests, x: Floats, roots: Floats) -> tuple[float, Floats]:
    """Wilks's lambda; and for each axis, the test that it and all later ones are chance."""
    sample = partial.sample
    association = Association(x, partial.x, sample.weights, sample.people)
    columns, groups = association.first.shape[1], association.second.shape[1] + 1
    spare = max(association.effective_rows() - groups, columns)
    tests = [
        multivariate_tests(roots[axis:], columns - axis, groups - 1 - axis, spare)[1]
        for axis in range(len(roots))
    ]
    p_values = np.array([test[-1] for test in tests])
    if not is_plain(sample.weights, sample.people):
        p_values[0] = association.confirmed(p_values[0])
    robust_p = partial.confirmed(p_values[0], np.eye(groups - 1))
    if robust_p >= SIGNIFICANCE:
        p_values[0] = robust_p
    return tests[0][1], np.maximum.accumulate(p_values)


def _leading_p(partial: PartialTests, correlations: Floats) -> Floats:
    """The adjusted p, for differing by group, of the column that goes most with an axis."""
    at = int(np.abs(correlations).argmax())
    p_value = partial.p_value(np.eye(partial.x.shape[1]), slice(at, at + 1))
    return adjusted([p_value], len(correlations))


def _traits(partial: PartialTests, high: str, low: str, names: Sequence[str]) -> list[Message]:
    """The columns whose means differ most between two groups, where they clearly do."""
    target = partial.sample.targets[0]
    first, second = (partial.x[target.codes == target.levels.index(one)][0] for one in (high, low))
    contrast = (first - second)[None]
    gaps = (contrast @ partial.slopes)[0] / partial.residuals.std(axis=0).clip(min=1e-150)
    widest = np.argsort(-np.abs(gaps).round(9), kind="stable")[:MOST_TRAITS]
    p_values = (partial.p_value(contrast, slice(at, at + 1)) for at in widest)
    return [
        say("groups.more" if gaps[at] > 0 else "groups.less", name=names[at])
        for at, p_value in zip(widest, adjusted(p_values, len(names)), strict=True)
        if p_value < SIGNIFICANCE
    ]


def _differences(
    partial: PartialTests, found: Canonical, clear_axes: int, names: Sequence[str]
) -> list[Note]:
    """For each clear axis, what tells the groups at its ends apart."""
    notes, described = [], []
    for axis in range(clear_axes):
        ends = far_groups(partial.sample, found.centroids[:, axis])
        if not ends or set(ends.values()) in described:
            continue
        described.append(set(ends.values()))
        if traits := _traits(partial, ends["high"], ends["low"], names):
            notes.append(finding("groups.apart", names=traits, ratio=found.ratios[axis], **ends))
    return notes or [
        finding(
            "groups.apart_overall", target=partial.sample.targets[0].name, ratio=found.ratios[0]
        )
    ]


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
    partial = PartialTests(sample, group_columns(sample)[:, 1:], x)
    wilks, axis_p_values = _axis_tests(partial, x, roots)
    verdict = Verdict.of(axis_p_values[0], _leading_p(partial, structure[:, 0]))
    if verdict.beats_chance:
        clear_axes = 1 + int((axis_p_values[1:2] < SIGNIFICANCE).sum())
        contents.notes += _differences(partial, found, clear_axes, names)
    else:
        contents.notes.append(nothing_tells(sample, verdict))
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
