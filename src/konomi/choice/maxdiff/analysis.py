"""`maxdiff`: items in order of preference, with scores that total 100."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd

from konomi.choice.bayes.analysis import Iterations
from konomi.choice.bayes.fit import MAX_ITERATIONS, Settings
from konomi.choice.holdout import report_holdout
from konomi.choice.latent.analysis import MOST_CLASSES
from konomi.choice.maxdiff import findings, methods
from konomi.choice.maxdiff.scores import Items
from konomi.choice.read import ChoiceData
from konomi.core.analysis import analysis
from konomi.core.arrays import Floats, Singles
from konomi.core.errors import KonomiError
from konomi.core.figures import Bars, Series, values_of
from konomi.core.messages import say
from konomi.core.options import (
    COLUMNS,
    DEFAULT_SEED,
    RANGE,
    Jobs,
    Scheduler,
    Seed,
    as_flag,
    one_of,
    whole_number,
)
from konomi.core.result import Contents, Result, View, caution, finding, reading
from konomi.core.tags import stored
from konomi.numerics.inference import SIGNIFICANCE, Interval

COUNTS, LOGIT, CLASSES, BAYES = METHODS = ("counts", "logit", "latent-class", "hierarchical-bayes")
FEWEST_TESTED = 6  # five people all agree by chance in 1 sample of 16


@stored("maxdiff")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MaxDiffResult(Result):
    items: tuple[str, ...]
    set_size: float
    weights: Floats
    utility_draws: Singles | None = None  # by respondent, draw of the whole model, and item


@analysis
def maxdiff(
    data: ChoiceData,
    *,
    method: Annotated[str | None, one_of(*METHODS)] = None,
    classes: Annotated[Sequence[int], RANGE] = (),
    select: Annotated[int | None, whole_number(1, MOST_CLASSES)] = None,
    covariates: Annotated[Sequence[str], COLUMNS] = (),
    iterations: Annotated[int | None, Iterations] = None,
    max_iterations: Annotated[int, Iterations] = MAX_ITERATIONS,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> MaxDiffResult:
    """Score items from best and worst choices: by default with hierarchical Bayes."""
    method = method or (CLASSES if classes or select else BAYES)
    items, contents, own = Items(data), Contents(), Contents()
    for name, given, allowed in (
        ("classes", classes or select, [CLASSES]),
        ("covariates", covariates, [CLASSES, BAYES]),
        ("iterations", iterations, [BAYES]),
        ("holdout", data.held_out, METHODS[1:]),
        ("anchor", items.anchored, METHODS[1:]),
    ):
        if given and method not in allowed:
            raise KonomiError(
                "maxdiff.wrong_method", name, option=as_flag(name), methods=list(allowed)
            )
    if method == COUNTS:
        found = methods.by_counts(items, seed)
    elif method == LOGIT:
        found = methods.by_logit(items, own, seed)
    elif method == CLASSES:
        found = methods.by_classes(
            items, own, classes=classes or None, select=select, covariates=covariates, seed=seed
        )
    else:
        settings = Settings(
            covariates=covariates, iterations=iterations, max_iterations=max_iterations, seed=seed
        )
        found = methods.by_hierarchy(items, own, settings)

    # A threshold and segments are further chances of a claim.
    level = SIGNIFICANCE / (1 + items.anchored + (method == CLASSES))
    verdict = _add_scores(contents, items, found, level)
    stats = {**data.counts, "rows": int(items.tallies[0].sum()), "items": len(items.names)}
    stats["beats_chance"] = verdict or found.has_segments
    stats = (
        found.stats | stats | (report_holdout(data, found.tastes, contents) if found.tastes else {})
    )
    contents.notes.append(reading(f"maxdiff.{method.replace('-', '_')}", size=items.set_size))
    if found.has_segments and not verdict:  # opposite tastes cancel, so the segments are the news
        contents.notes[:0], own.notes = own.notes, []
    contents.extend(own)
    return MaxDiffResult(
        title=found.titled(say("maxdiff.title")),
        stats=stats,
        **contents.fields(data.notes),
        items=tuple(items.names),
        set_size=items.set_size,
        weights=data.people.weights,
        utility_draws=found.utility_draws,
    )


def _add_scores(contents: Contents, items: Items, found: methods.Estimated, level: float) -> bool:
    """Returns whether items differ from each other, or from the threshold, beyond chance."""
    count = len(items.names)
    scores, draws = found.average(items.scores)
    scores, interval = 100 * scores / scores.sum(), Interval.of_draws(draws)
    utilities, utility_draws = found.average(lambda utilities: utilities)
    table = pd.DataFrame(
        {
            "item": items.names,
            "score": scores,
            "low": interval.low.clip(min=0),
            "high": interval.high.clip(max=100),
            "utility": utilities[:count],
            "std_error": utility_draws.std(axis=0)[:count],
        }
    )
    if found.has_people:
        table["favourite"] = found.average(
            lambda u: u[..., :count] == u[..., :count].max(axis=-1, keepdims=True)
        )[0]
    order = np.argsort(-scores, kind="stable")
    table = table.take(order).reset_index(drop=True)
    differ = items.differ_p() < level
    contents.notes += findings.order_findings(table, draws[:, order], differ)
    if len(items.data.people) < FEWEST_TESTED:
        contents.notes.append(caution("maxdiff.few_people", least=FEWEST_TESTED))
    title, caption = say("maxdiff.scores"), say("maxdiff.scores_caption", average=100 / count)
    series = Series.with_intervals(title, table["score"], table["low"], table["high"])
    labels = tuple(table["item"])
    contents.figures["scores"] = Bars(
        title=title, caption=caption, labels=labels, series=(series,), style="1f"
    )
    contents.add_table(
        "scores", table, View(title, place="summary", styles={"low": "1f", "high": "1f"})
    )
    if items.anchored and _add_anchored(contents, items, found, level) and not differ:
        contents.notes.insert(0, contents.notes.pop())
        differ = True

    counts = items.counts().take(order).reset_index(drop=True)
    title, caption = say("maxdiff.counts_title"), say("maxdiff.counts_caption")
    sides = (
        Series(say(f"column.{side}"), values_of(counts[side] / counts["shown"]))
        for side in ("best", "worst")
    )
    contents.figures["counts"] = Bars(
        title=title, caption=caption, labels=labels, series=(*sides,), style="0%"
    )
    contents.add_table("counts", counts, View(title, say("maxdiff.net_caption"), "summary"))
    return differ


def _add_anchored(contents: Contents, items: Items, found: methods.Estimated, level: float) -> bool:
    scores, draws = found.average(items.anchored_scores)
    gaps = found.average(lambda utilities: utilities[..., :-1] - utilities[..., -1:])
    interval, above = Interval.of_draws(draws), Interval.of_draws(gaps[1])
    table = pd.DataFrame(
        {
            "item": items.names,
            "anchored_score": scores,
            "low": interval.low,
            "high": interval.high,
            "over_anchor": gaps[0],
            "std_error": above.std_error,
        }
    )
    if found.has_people:
        table["above_anchor"] = found.average(lambda u: u[..., :-1] > u[..., -1:])[0]
    order = np.argsort(-scores, kind="stable")
    clear = findings.adjusted_p_values(gaps[0], gaps[1]) < level
    passing = [items.names[at] for at in order if clear[at] and gaps[0][at] > 0]
    failing = int((clear & (gaps[0] < 0)).sum())
    contents.notes.append(
        finding(
            "maxdiff.passing" if passing else "maxdiff.none_passing",
            items=passing,
            failing=failing,
            count=len(order),
        )
    )
    table = table.take(order).reset_index(drop=True)
    title, caption = say("maxdiff.anchored"), say("maxdiff.anchored_caption")
    series = Series.with_intervals(title, table["anchored_score"], table["low"], table["high"])
    contents.figures["anchored"] = Bars(
        title=title, caption=caption, labels=(*table["item"],), series=(series,), style="0f"
    )
    contents.add_table(
        "anchored", table, View(title, caption, "summary", styles={"low": "0f", "high": "0f"})
    )
    return bool(clear.any())
