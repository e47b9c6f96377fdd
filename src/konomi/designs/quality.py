"""The report on a design: balance, correlation, efficiency, and what a sample of some size can
find.
"""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

from konomi.core.arrays import Floats
from konomi.core.figures import Bars, Lines, Series, values_of
from konomi.core.messages import say
from konomi.core.options import RANGE, real_number
from konomi.core.result import Contents, View, caution, finding
from konomi.designs.plan import Plan
from konomi.numerics.inference import SIGNIFICANCE

SAMPLE_SIZES, EFFECT, ENOUGH_POWER = (20, 50, 100, 200, 300, 500, 1000), 0.2, 0.8
USUAL_SPREAD = 0.5  # the standard deviation of a part-worth, between people and between levels
WEAK, CORRELATED, MOST_BARS = 0.7, 0.4, 80
SampleSizes = Annotated[Sequence[int], RANGE]
Effect = Annotated[float, real_number(0.001, 100)]


def add_quality(
    contents: Contents, plan: Plan, sample_sizes: Sequence[int], effect: float
) -> dict[str, Any]:
    counts, names = plan.counts(), list(plan.attributes)
    spread = np.array([np.ptp(own) / max(own.mean(), 1e-9) for own in counts])
    stats: dict[str, Any] = {
        "parameters": int((plan.sizes - 1).sum()),
        "d_efficiency": plan.efficiency,
        "imbalance": spread.max(),
    }
    if plan.confounded:
        contents.notes.append(finding("design.confounded", names=plan.confounded))
    else:
        contents.notes.append(finding("design.efficiency", efficiency=plan.efficiency))
        stats["d_error"] = np.exp(-np.linalg.slogdet(plan.information())[1] / stats["parameters"])
        stats |= _add_power(contents, plan, sample_sizes, effect)
    worst = int(spread.argmax())
    uneven = {"name": names[worst], "least": counts[worst].min(), "most": counts[worst].max()}
    contents.notes.append(
        finding("design.unbalanced", **uneven) if spread.any() else finding("design.balanced")
    )
    if plan.repeats:
        contents.notes.append(caution("design.repeats", count=plan.repeats))
    if 0 < plan.efficiency < WEAK and plan.priors is None:
        contents.notes.append(caution("design.weak", times=1 / plan.efficiency))

    levels = [level for own in plan.attributes.values() for level in own]
    balance = pd.DataFrame(
        {
            "attribute": np.repeat(names, plan.sizes),
            "level": levels,
            "count": np.concatenate(counts),
        }
    )
    title = say("design.balance")
    contents.add_table("balance", balance, View(title))
    shown = balance[:MOST_BARS]
    contents.figures["balance"] = Bars(
        title=title,
        labels=(*shown["level"],),
        groups=(*shown["attribute"],),
        series=(Series(title, values_of(shown["count"])),),
        style="0f",
    )
    pairs = plan.correlations()
    if len(pairs):
        top = pairs.iloc[int(pairs["cramers_v"].argmax())]
        stats["max_correlation"] = top["cramers_v"]
        if top["cramers_v"] > CORRELATED and not plan.confounded:
            contents.notes.append(
                caution(
                    "design.correlated",
                    first=top["attribute"],
                    second=top["other_attribute"],
                    v=top["cramers_v"],
                )
            )
        contents.add_table(
            "correlations",
            pairs,
            View(say("design.correlations"), say("design.correlations_caption"), "appendix"),
        )
    if plan.task_start is not None and not plan.best_and_worst:
        overlap = pd.DataFrame({"attribute": names, "overlap": plan.overlaps()})
        stats["overlap"] = overlap["overlap"].mean()
        contents.notes.append(finding("design.overlap", share=stats["overlap"]))
        contents.add_table(
            "overlap", overlap, View(say("design.overlap_title"), say("design.overlap_caption"))
        )
    return stats


def _hardest_gaps(plan: Plan, covariance: Floats) -> Floats:
    """For each attribute, the largest standard error of a gap between two levels."""
    shared = (own @ covariance @ own.T for own in plan.level_contrasts)
    return np.sqrt([(own.diagonal()[:, None] + own.diagonal() - 2 * own).max() for own in shared])


def _add_power(
    contents: Contents, plan: Plan, sample_sizes: Sequence[int], effect: float
) -> dict[str, int]:
    covariance = np.linalg.inv(plan.information())
    errors = [np.sqrt((own @ covariance @ own.T).diagonal().max()) for own in plan.level_contrasts]
    gaps = _hardest_gaps(plan, covariance)
    roots, critical = np.sqrt(sample_sizes), ndtri(1 - SIGNIFICANCE / 2)
    signal = effect * np.outer(1 / gaps, roots)
    power = ndtr(signal - critical) + ndtr(-signal - critical)
    table = pd.DataFrame(
        {
            "attribute": np.repeat(list(plan.attributes), len(roots)),
            "respondents": np.tile(sample_sizes, len(gaps)),
            "std_error": np.outer(errors, 1 / roots).ravel(),
            "power": power.ravel(),
        }
    )
    unit = say(
        "design.in_noise" if plan.task_start is None else "design.in_utility",
        effect=effect,
        share=expit(effect),
    )
    caption = say("design.power_caption", gap=unit)
    contents.add_table(
        "power",
        table,
        View(say("design.power"), caption, across="respondents", cells=("std_error", "power")),
    )
    hardest = int(np.argmax(gaps))
    name = list(plan.attributes)[hardest]
    # The spread of tastes adds to each person's error, and no design removes it.
    usual = _hardest_gaps(plan, np.linalg.inv(plan.information_among(USUAL_SPREAD))).max()
    variances = np.array([gaps[hardest] ** 2, usual**2 + 2 * USUAL_SPREAD**2])
    needed, advised = map(
        int, np.ceil(((critical + ndtri(ENOUGH_POWER)) / effect) ** 2 * variances)
    )
    advised = max(advised, needed)
    contents.notes += [
        finding("design.advised", count=advised, gap=unit, power=ENOUGH_POWER, spread=USUAL_SPREAD),
        finding("design.fewest", count=needed, name=name),
    ]
    if len(roots) > 1:
        contents.figures["power"] = Lines(
            title=say("design.power_figure", name=name),
            x=values_of(sample_sizes),
            x_label=say("column.respondents"),
            series=(Series(name, values_of(power[hardest])),),
            style="0%",
        )
    return {"respondents_needed": needed, "respondents_advised": advised}


def add_set_balance(contents: Contents, plan: Plan) -> None:
    """For MaxDiff: how evenly items meet one another, and fill the positions."""
    assert plan.task_start is not None
    items, sizes, count = plan.profiles[:, 0], np.diff(plan.task_start), int(plan.sizes[0])
    marks, places = np.zeros((len(sizes), count)), np.zeros((count, sizes.max()), int)
    marks[np.arange(len(sizes)).repeat(sizes), items] = 1
    np.add.at(places, (items, np.arange(len(items)) - plan.task_start[:-1].repeat(sizes)), 1)
    pairs = (marks.T @ marks)[np.triu_indices(count, 1)].astype(int)
    rows = {"items": marks.sum(axis=0).astype(int), "pairs": pairs, "positions": places.ravel()}
    table = pd.DataFrame(
        [(name, own.mean(), own.min(), own.max()) for name, own in rows.items()],
        columns=["measure", "mean", "min", "max"],
    )
    contents.add_table("set_balance", table, View(say("design.set_balance"), place="summary"))
    each = len(items) / plan.versions / count
    contents.notes.append(finding("design.pairs", least=pairs.min(), most=pairs.max(), each=each))
    if each < 2:
        contents.notes.append(caution("design.sparse"))
