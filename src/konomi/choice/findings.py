"""Part-worths in plain sentences: what wins, by how much, and how surely."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

from konomi.choice.coding import Attribute, Coding
from konomi.choice.part_worths import PartWorths
from konomi.choice.worth_tables import IMPORTANCE_DRAWS, add_importance, add_part_worths
from konomi.core.arrays import Floats
from konomi.core.messages import Message, say
from konomi.core.result import Contents, Note, finding, reading
from konomi.numerics.inference import SIGNIFICANCE, Estimate, Interval

Effect = Callable[[Interval], Message]


def head_to_head(gap: Interval) -> Message:
    """How often the first of two products wins, if their utilities differ by this gap."""
    return say("logit.chosen", share=expit(gap.estimate), low=expit(gap.low), high=expit(gap.high))


def in_points(unit: Message) -> Effect:
    return lambda gap: say("logit.ahead", gap=gap.estimate, low=gap.low, high=gap.high, unit=unit)


def add_main_findings(
    contents: Contents,
    worths: PartWorths,
    estimate: Estimate,
    seed: int,
    effect: Effect,
    personal: Floats | None = None,
) -> None:
    """Importance and part-worths: their sentences, figures and tables."""
    found, known = estimate.of(worths.contrasts), np.isfinite(estimate.covariance).all()
    draws = (
        estimate.draws(IMPORTANCE_DRAWS, seed) if known else np.tile(estimate.values, (2, 1))
    ) @ worths.contrasts.T
    importance, shares = add_importance(contents, worths, found.estimate, draws, personal)
    if not known:
        importance[["low", "high"]] = np.nan
        contents.notes.append(
            finding(
                "logit.untested", name=importance["attribute"][0], share=importance["importance"][0]
            )
        )
    else:
        sentences = [
            attribute_finding(worths, name, estimate, effect) for name in importance["attribute"]
        ]
        if all(note.message.id in ("logit.no_difference", "logit.no_effect") for note in sentences):
            contents.notes.append(finding("logit.nothing_clear"))
        elif len(importance) > 1:
            contents.notes.append(importance_finding(importance, shares))
        contents.notes += divided_finding(importance) + sentences
    contents.notes += range_notes(worths.coding)
    add_part_worths(contents, worths, found, say("word.part_worths"))


def divided_finding(importance: pd.DataFrame) -> list[Note]:
    """Where what matters most to the typical person is not what leads the mean part-worths."""
    row = int(importance.get("mean_importance", importance["importance"]).fillna(0).argmax())
    if not row:
        return []
    top = importance.iloc[row]
    return [
        finding(
            "population.divides",
            name=top["attribute"],
            own=top["mean_importance"],
            pooled=top["importance"],
        )
    ]


def round_step(attribute: Attribute) -> float:
    """A round amount near the attribute's standard deviation: 1, 20 or 500 rather than 0.87."""
    power = 10 ** np.floor(np.log10(attribute.deviation))
    steps = np.array([1, 2, 5, 10]) * power
    step = float(steps[np.abs(np.log(steps / attribute.deviation)).argmin()])
    return min(step, attribute.high - attribute.low)


def attribute_finding(worths: PartWorths, name: str, estimate: Estimate, effect: Effect) -> Note:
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
        return finding(f"logit.{kind}", name=name, step=step, effect=effect(estimate.of(contrast)))

    levels = attribute.levels
    rivals = order[1:][estimate.of(contrasts[best] - contrasts[order[1:]]).p_value >= SIGNIFICANCE]
    names = {"name": name, "best": levels[best], "second": levels[second], "worst": levels[worst]}
    if len(rivals):
        tied = [levels[level] for level in rivals if level != worst]
        if tied:
            against_worst = effect(estimate.of(contrasts[best] - contrasts[worst]))
            return finding("logit.joint_lead", tied=tied, **names, effect=against_worst)
    kind = "wins" if len(levels) > 2 else "wins_pair"
    return finding(
        f"logit.{kind}", **names, effect=effect(estimate.of(contrasts[best] - contrasts[second]))
    )


def range_notes(coding: Coding) -> list[Note]:
    return [
        reading(
            "logit.usual_range",
            name=a.name,
            low=a.low,
            high=a.high,
            lowest=a.extremes[0],
            highest=a.extremes[1],
        )
        for a in coding.attributes.values()
        if a.role == "attribute" and a.extremes
    ]


range_cautions = range_notes  # its name in `latent/analysis.py`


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
