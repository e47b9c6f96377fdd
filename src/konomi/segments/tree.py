"""`tree`: who to target, in words."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.figures import Bars, Lines, Series, values_of
from konomi.core.messages import say
from konomi.core.options import (
    COLUMN,
    COLUMNS,
    DEFAULT_SEED,
    TEXT,
    Jobs,
    Scheduler,
    Seed,
    real_number,
    whole_number,
)
from konomi.core.result import Contents, View, finding, reading
from konomi.core.tags import stored
from konomi.data.predictors import Predictor, Sample, Values, event_of, read_sample
from konomi.data.scoring import ScoringResult, chances
from konomi.data.table import Table
from konomi.numerics.inference import SIGNIFICANCE
from konomi.numerics.row_means import FEWEST_QUOTED, people_by_code
from konomi.segments.evidence import expected_means, first_split_p
from konomi.segments.growing import Grower, Limits, Node, Split, leaves_of, routes_of
from konomi.segments.tree_words import MOST_FINDINGS, described, diagram

USUAL_DEPTH, USUAL_COMPLEXITY, MOST_CLASSES = 10, 0.002, 50
CHECKED_DEPTH = 3  # of the tree that is cross-validated in place of one whose size was set


@stored("tree_scorer")
@dataclass(frozen=True, eq=False)
class TreeScorer:
    predictors: tuple[Predictor, ...]
    routes: tuple[tuple[int, Split | None], ...]
    levels: tuple[str, ...]
    means: Floats

    def score(self, table: Table) -> pd.DataFrame:
        used = {split.variable for _, split in self.routes if split}
        columns = [
            own.read(table, unknown_is_empty=True) if at in used else np.zeros(0)
            for at, own in enumerate(self.predictors)
        ]
        leaves = leaves_of(list(self.routes), columns, np.arange(len(table)))
        found = (
            chances(self.levels, self.means[leaves])
            if self.levels
            else pd.DataFrame({"predicted": self.means[leaves, 0]})
        )
        return found.assign(node=leaves + 1)


@analysis
def tree(
    table: Table,
    *,
    target: Annotated[str, COLUMN],
    event: Annotated[str | None, TEXT] = None,
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    categorical: Annotated[tuple[str, ...], COLUMNS] = (),
    depth: Annotated[int | None, whole_number(1, 30)] = None,
    min_leaf: Annotated[int | None, whole_number(1, 10**9)] = None,
    complexity: Annotated[float | None, real_number(0, 1)] = None,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> ScoringResult:
    """A classification or regression tree.

    Its size is cross-validated, unless a depth or leaf size is set.
    """
    contents, later = Contents(), Contents()
    classes = event is not None or table[table.column(target, "target")].nunique() == 2
    sample = read_sample(
        table, [target], columns, categorical, contents.notes, classes, keep_gaps=True
    )
    aim, fixed = sample.targets[0], bool(depth or min_leaf)
    if len(aim.levels) > MOST_CLASSES:
        raise KonomiError(
            "groups.too_many", "target", column=aim.name, count=len(aim.levels), limit=MOST_CLASSES
        )
    usual_leaf = int(np.clip(len(sample) // 10, 2, max(5, len(sample) // 500)))
    limits = Limits(
        depth or (30 if fixed else USUAL_DEPTH),
        min_leaf or (1 if fixed else usual_leaf),
        (0 if fixed else USUAL_COMPLEXITY) if complexity is None else complexity,
    )
    grower, stats = (
        Grower(sample, aim.codes if aim.levels else None, limits),
        dict[str, Any](sample.counts),
    )

    def is_clear(root: Node) -> bool:
        # Cross-validation has the other half of the false alarms.
        return first_split_p(sample, root) < SIGNIFICANCE / 2

    if fixed:
        nodes = grower.grown(np.arange(len(sample)))
        modest = Limits(
            min(limits.depth, CHECKED_DEPTH), max(limits.fewest, usual_leaf), USUAL_COMPLEXITY
        )
        beats_chance = len(nodes) > 1 and (
            is_clear(nodes[0])
            or len(replace(grower, limits=modest).cross_validated(seed, is_clear)[0]) > 1
        )
    else:
        nodes, sizes = grower.cross_validated(seed, is_clear)
        beats_chance = len(nodes) > 1
        stats["cv_r_squared"], title = (
            1 - sizes["cv_error"][sizes["recommended"]].iloc[0],
            say("tree.sizes"),
        )
        later.add_table("sizes", sizes, View(title, say("tree.sizes_caption")))
        series = Series.with_intervals(
            title, *(sizes["cv_error"] + side * sizes["std_error"] for side in (0, -1, 1))
        )
        if len(sizes) > 1:
            later.figures["sizes"] = Lines(
                title=title,
                x=values_of(sizes["leaves"]),
                x_label=say("column.leaves"),
                series=(series,),
                marked=(len(nodes) + 1) // 2,
            )
    later.notes.append(reading("tree.as_set" if fixed else "tree.validated", fewest=limits.fewest))

    means, ends = (
        np.array([own.mean for own in nodes]) + grower.centre,
        [at for at, own in enumerate(nodes) if not own.child],
    )
    conditions, rules, candidates = described(sample, nodes)
    leaves = leaves_of(routes_of(nodes), grower.columns, np.arange(len(sample)))
    facts = _add_segments(contents, sample, nodes, means, event, conditions, rules)
    if beats_chance:
        is_quotable = people_by_code(leaves, sample.people, len(nodes)) >= FEWEST_QUOTED
        _quote_segments(contents, aim, [facts[at] for at in np.flatnonzero(is_quotable)])
    else:
        sentence = "tree.convenient" if len(nodes) > 1 else "tree.none"
        contents.notes.append(finding(sentence, target=aim.name))
    gains = pd.Series(
        [own.gain for own in nodes if own.child],
        [sample.variables[own.candidates[0].variable].name for own in nodes if own.child],
        float,
    )
    if len(gains):
        shares = (gains.groupby(level=0).sum() / gains.sum()).sort_values(
            ascending=False, kind="stable"
        )
        title, measure = (
            say("word.importance"),
            "correlation_ratio"
            if not aim.levels
            else "phi"
            if len(aim.levels) == 2
            else "cramers_v",
        )
        contents.add_table(
            "importance",
            pd.DataFrame({"variable": shares.index, "importance": shares.to_numpy()}),
            View(title, say("tree.importance_caption"), "summary"),
        )
        contents.figures["importance"] = Bars(
            title=title,
            labels=(*shares.index[:30],),
            series=(Series(title, values_of(shares[:30])),),
            style="0%",
        )
        contents.add_table(
            "candidates",
            candidates.rename(columns={"merit": measure}),
            View(say("tree.candidates"), say("tree.candidates_caption"), "appendix"),
        )
        if beats_chance:
            contents.notes.append(
                finding(
                    # Splits that were never checked may add up to any importance.
                    "tree.first_split_only" if fixed else "tree.first_split",
                    name=candidates["variable"][0],
                    measure=say(f"column.{measure}"),
                    value=candidates["merit"][0],
                    most=shares.index[0],
                    share=shares.iloc[0],
                )
            )
    contents.extend(later)
    stats |= {"leaves": len(ends), "r_squared": gains.sum() / nodes[0].risk}
    stats["beats_chance"] = beats_chance
    stats |= (
        {"hit_rate": sum(nodes[at].sums[:-2].max() for at in ends) / nodes[0].sums[-2]}
        if aim.levels
        else {}
    )
    members = pd.DataFrame({"respondent": sample.labels, "class": leaves + 1})
    contents.add_table(
        "memberships",
        members,
        View(say("tree.memberships"), place="appendix", headings={"class": say("column.node")}),
    )
    scorer = TreeScorer(
        tuple(own.about for own in sample.variables), tuple(routes_of(nodes)), aim.levels, means
    )
    return ScoringResult(
        title=say("tree.title", target=aim.name),
        stats=stats,
        scorer=scorer,
        **contents.fields(table.notes),
    )


def _add_segments(
    contents: Contents,
    sample: Sample,
    nodes: list[Node],
    means: Floats,
    event: str | None,
    conditions: list[str],
    rules: list[str],
) -> list[dict[str, Any]]:
    """Returns what a sentence may say of each node.

    Of several classes, each node shows its commonest, unless one is named.
    """
    aim, every = sample.targets[0], np.arange(len(nodes))
    shown = (
        means.argmax(axis=1)
        if len(aim.levels) != 2 and event is None
        else np.full(len(nodes), event_of(aim, event))
    )
    values, usual, kind = means[every, shown], means[0, shown], "share" if aim.levels else "mean"
    table = pd.DataFrame(
        {
            "node": every + 1,
            "segment": rules,
            "rows": [int(own.sums[-1]) for own in nodes],
            "sample_share": [own.sums[-2] / nodes[0].sums[-2] for own in nodes],
        }
    )
    table = (
        table.assign(level=np.take(aim.levels, shown), rate=values)
        if aim.levels
        else table.assign(mean=values)
    )
    table["lift"] = values / usual if aim.levels or aim.values.min() >= 0 else np.nan
    table["in_new_sample"] = expected = expected_means(sample, nodes, means)[every, shown]
    order = np.argsort(
        -(values / usual if aim.levels else values).round(12) - 1e-13 * table["rows"].to_numpy(),
        kind="stable",
    )
    styles = {"in_new_sample": "1%"} if aim.levels else {}
    leaves = table.take([at for at in order if not nodes[at].child]).reset_index(drop=True)
    contents.add_table(
        "segments",
        leaves,
        View(say("tree.segments"), say("tree.segments_caption"), "summary", styles=styles),
    )
    contents.add_table(
        "nodes",
        table.assign(parent=[own.parent + 1 for own in nodes]),
        View(say("tree.nodes"), place="appendix", styles=styles),
    )
    facts = [
        {
            "value": values[at],
            "usual": usual[at],
            "count": table["rows"][at],
            "level": aim.levels[shown[at]] if aim.levels else "",
            "number": at + 1,
            "expected": expected[at],
            "segment": rules[at],
        }
        for at in every
    ]
    contents.figures["tree"] = diagram(
        nodes,
        conditions,
        [say(f"tree.{kind}_detail", **own) for own in facts],
        values - usual,
        say("tree.figure"),
    )
    return facts


def _quote_segments(contents: Contents, target: Values, leaves: list[dict[str, Any]]) -> None:
    """The best and the weakest, by what they should be in a new sample."""

    def lead(leaf: dict[str, Any], measure: str = "expected") -> float:
        gap = leaf[measure] - leaf["usual"]
        return round(float(gap / leaf["usual"] if target.levels else gap), 12)

    ranked = sorted(leaves, key=lambda leaf: (-lead(leaf), -leaf["count"], -lead(leaf, "value")))
    above = [leaf for leaf in ranked if min(lead(leaf), lead(leaf, "value")) > 0][:MOST_FINDINGS]
    below = [leaf for leaf in ranked if max(lead(leaf), lead(leaf, "value")) < 0][-1:]
    places = [*("best", "next", "next")[: len(above)], "worst"]
    for place, leaf in zip(places, above + below, strict=False):
        result = say(
            "tree.share_expected" if target.levels else "tree.mean_expected",
            target=target.name,
            lift=leaf["expected"] / (leaf["usual"] or np.nan),
            **leaf,
        )
        contents.notes.append(finding(f"tree.{place}", segment=leaf["segment"], result=result))
