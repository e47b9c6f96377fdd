"""Part-worths in plain sentences: what wins, by how much, and how surely."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from konomi.choice.coding import Attribute, Coding
from konomi.choice.part_worths import PartWorths
from konomi.core.arrays import Floats
from konomi.core.result import Note, caution, finding
from konomi.numerics.inference import SIGNIFICANCE, Estimate

WIDE_RANGE = 7  # standard deviations


def _head_to_head(estimate: Estimate, contrast: Floats) -> dict[str, Any]:
    """How often the first of two products wins, if they differ only by this contrast."""
    gap = estimate.of(contrast)
    return {"share": expit(gap.estimate), "low": expit(gap.low), "high": expit(gap.high)}


def round_step(attribute: Attribute) -> float:
    """A round amount near the attribute's standard deviation: 1, 20 or 500 rather than 0.87."""
    power = 10 ** np.floor(np.log10(attribute.deviation))
    steps = np.array([1, 2, 5, 10]) * power
    step = float(steps[np.abs(np.log(steps / attribute.deviation)).argmin()])
    return min(step, attribute.high - attribute.low)


def attribute_finding(worths: PartWorths, name: str, estimate: Estimate) -> Note:
    attribute = worths.coding.attributes[name]
    contrasts = worths.contrasts[worths.rows[name]]
    p_value = estimate.wald_p(contrasts[1:] - contrasts[0])
    if p_value >= SIGNIFICANCE:
        kind = "no_difference" if attribute.levels or attribute.is_binary else "no_effect"
        return finding(f"logit.{kind}", name=name, p=p_value)
    order = np.argsort(-contrasts @ estimate.values, kind="stable")
    best, second, worst = order[0], order[1], order[-1]
    if not attribute.levels:
        step = 1 if attribute.is_binary else round_step(attribute)
        contrast = (contrasts[best] - contrasts[worst]) * step / (attribute.high - attribute.low)
        kind = ("without", "with")[best] if attribute.is_binary else ("lower", "higher")[best]
        return finding(f"logit.{kind}", name=name, step=step, **_head_to_head(estimate, contrast))

    levels = attribute.levels
    rivals = order[1:][estimate.of(contrasts[best] - contrasts[order[1:]]).p_value >= SIGNIFICANCE]
    names = {"name": name, "best": levels[best], "second": levels[second], "worst": levels[worst]}
    if len(rivals):
        tied = [levels[level] for level in rivals if level != worst]
        if tied:
            against_worst = _head_to_head(estimate, contrasts[best] - contrasts[worst])
            return finding("logit.joint_lead", tied=tied, **names, **against_worst)
    kind = "wins" if len(levels) > 2 else "wins_pair"
    return finding(
        f"logit.{kind}", **names, **_head_to_head(estimate, contrasts[best] - contrasts[second])
    )


def range_cautions(coding: Coding) -> list[Note]:
    """A few extreme values stretch a linear attribute's range, and its importance with it."""
    return [
        caution("logit.wide_range", name=a.name, low=a.low, high=a.high, deviation=a.deviation)
        for a in coding.attributes.values()
        if a.role == "attribute"
        and not (a.levels or a.is_binary)
        and a.high - a.low > WIDE_RANGE * a.deviation
    ]


def importance_finding(importance: pd.DataFrame, draws: Floats) -> Note:
    """Both come with the most important attribute first."""
    clear = np.mean(draws[:, 0] > draws[:, 1]) >= 1 - SIGNIFICANCE / 2
    names, shares = importance["attribute"], importance["importance"]
    return finding(
        "logit.matters_most" if clear else "logit.matter_alike",
        first=names[0],
        first_share=shares[0],
        second=names[1],
        second_share=shares[1],
    )
