"""Part-worths in plain sentences: what wins, by how much, and how surely."""

from collections.abc import Callable, Collection

import numpy as np
import pandas as pd
from scipy.special import expit

from konomi.choice.coding import Attribute, Coding
from konomi.choice.evidence import adjusted, effect_p_values
from konomi.choice.part_worths import PartWorths
from konomi.choice.worth_tables import IMPORTANCE_DRAWS, Importance, add_importance, add_part_worths
from konomi.core.arrays import Floats, Ints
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
    personal: Estimate | Floats | None = None,
) -> bool:
    """Importance and part-worths: their sentences, figures and tables. Returns the verdict.

    `personal` is the mean of each respondent's importance: see `worth_tables.mean_importance`.
    """
    found, names = estimate.of(worths.contrasts), list(worths.rows)
    is_known = np.isfinite(estimate.covariance).all()
    raw = effect_p_values(worths.coding, estimate)
    p_values = adjusted(raw)
    draws = estimate.draws(IMPORTANCE_DRAWS, seed) if is_known else np.tile(estimate.values, (2, 1))
    headline = Importance.of_worths(worths, found.estimate, draws @ worths.contrasts.T)
    headline = headline.allowing_none([raw.get(name, 0) >= SIGNIFICANCE for name in names])
    if personal is not None and not isinstance(personal, Estimate):
        personal = Estimate(personal, np.atleast_2d(np.cov(headline.draws.T)))
    is_personal = False
    if personal is not None and np.isfinite(personal.values).all():
        headline, is_personal = Importance.of_people(personal, seed), True
    tests = {"adjusted_p_value": [p_values.get(name, np.nan) for name in names]}
    importance, shares = add_importance(
        contents, worths, found.estimate, headline, is_personal, **tests
    )
    clear = [name for name, p_value in p_values.items() if p_value < SIGNIFICANCE]
    if is_known:
        # Tastes that cancel in the mean still count in each person's importance.
        ranked = [*clear, *names] if clear and is_personal else clear
        contents.notes += importance_findings(importance, shares, ranked)
        contents.notes += [
            attribute_finding(worths, name, estimate, effect, p_values[name])
            for name in importance["attribute"]
        ]
    else:
        importance[["low", "high"]] = np.nan
        first = {"name": importance["attribute"][0], "share": importance["importance"][0]}
        contents.notes.append(finding("logit.untested", **first))
    contents.notes += range_notes(worths.coding)
    add_part_worths(contents, worths, found, say("word.part_worths"))
    return bool(clear)


def importance_findings(
    importance: pd.DataFrame,
    draws: Floats,
    clear: Collection[str],
    dividing: Collection[str] | None = None,
) -> list[Note]:
    """The table and draws come with the most important attribute first.

    `clear` names the attributes and interactions with an effect, and `dividing` the attributes on
    which people differ, if that was tested.
    """
    if not importance["attribute"].isin(clear).any():
        return [finding("logit.only_interactions" if clear else "logit.nothing_clear")]
    if len(importance) < 2:
        return []
    notes = [_leader_finding(importance, draws, clear)]
    if "importance_of_means" not in importance:
        return notes
    top, row = importance.iloc[0], int(importance["importance_of_means"].argmax())
    name, share = importance.iloc[row][["attribute", "importance_of_means"]]
    if row and dividing is not None and not dividing and name in clear:
        own = {"first": top["attribute"], "first_share": top["importance"]}
        return [finding("population.alike_in_importance", name=name, share=share, **own)]
    if row and top["attribute"] in (dividing or ()) and top["importance_of_means"] < top["low"]:
        facts = {"own": top["importance"], "pooled": top["importance_of_means"]}
        notes.append(finding("population.divides", name=top["attribute"], **facts))
    return [*notes, (finding if row else reading)("population.of_means", name=name, share=share)]


def _leader_finding(importance: pd.DataFrame, draws: Floats, clear: Collection[str]) -> Note:
    names, shares = list(importance["attribute"]), importance["importance"]
    first = {"first": names[0], "first_share": shares[0]}
    second = {"second": names[1], "second_share": shares[1]}
    is_ahead = np.mean(draws[:, :1] > draws, axis=0) >= 1 - SIGNIFICANCE / 2
    rivals = [name for name, beaten in zip(names[1:], is_ahead[1:], strict=True) if not beaten]
    if names[0] not in clear:
        return finding("logit.matters_by_chance", **first, clear=[n for n in names if n in clear])
    if not rivals and names[1] in clear:
        return finding("logit.matters_most", **first, **second)
    if not rivals:
        return finding("logit.matters_alone", **first)
    if rivals == [names[1]] and names[1] in clear:
        return finding("logit.matter_alike", **first, **second)
    return finding("logit.matters_narrowly", **first, rivals=rivals)


def close_rivals(estimate: Estimate, contrasts: Floats, order: Ints) -> Ints:
    """The levels that the first in `order` does not clearly beat.

    To beat them all needs no allowance, since every test must pass. To name some does.
    """
    p_values = estimate.of(contrasts[order[0]] - contrasts[order[1:]]).p_value
    is_behind = (contrasts[order[0]] - contrasts[order[1:]]) @ estimate.values > 0
    if (is_behind & (p_values < SIGNIFICANCE)).all():
        return order[:0]
    pairs = len(order) * (len(order) - 1) / 2
    return np.asarray(order[1:][~is_behind | (pairs * p_values >= SIGNIFICANCE)])


def round_step(attribute: Attribute) -> float:
    """A round amount near the attribute's standard deviation: 1, 20 or 500 rather than 0.87."""
    power = 10 ** np.floor(np.log10(attribute.deviation))
    steps = np.array([1, 2, 5, 10]) * power
    step = float(steps[np.abs(np.log(steps / attribute.deviation)).argmin()])
    return min(step, attribute.high - attribute.low)


def attribute_finding(
    worths: PartWorths, name: str, estimate: Estimate, effect: Effect, p_value: float
) -> Note:
    attribute = worths.coding.attributes[name]
    contrasts = worths.contrasts[worths.rows[name]]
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

    levels, rivals = attribute.levels, close_rivals(estimate, contrasts, order)
    names = {"name": name, "best": levels[best], "second": levels[second], "worst": levels[worst]}
    if worst in rivals:
        return finding("logit.levels_differ", name=name, p=p_value)
    if len(rivals):
        against_worst = effect(estimate.of(contrasts[best] - contrasts[worst]))
        tied = [levels[level] for level in rivals]
        return finding("logit.joint_lead", tied=tied, **names, effect=against_worst)
    kind = "wins_pair"
    if len(levels) > 2:
        kind = "wins_only" if len(close_rivals(estimate, -contrasts, order[::-1])) else "wins"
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
