"""`compare`: several choice models, judged on the same held-out tasks."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pandas as pd

from konomi import catalogue
from konomi.choice.holdout import Holdout, judge
from konomi.choice.read import ChoiceData, read_choices
from konomi.core.analysis import analysis
from konomi.core.errors import KonomiError, pick
from konomi.core.figures import Bars, Series
from konomi.core.messages import Message, say
from konomi.core.options import DEFAULT_SEED, NAMES, RANGE, Jobs, Scheduler, Seed
from konomi.core.result import Contents, Note, Result, View, caution, finding
from konomi.numerics.inference import SIGNIFICANCE, Estimate

MODELS = ("logit", "latent_class", "mixed_logit", "hierarchical_bayes")  # simplest first
USUAL_MODELS = ("logit", "latent_class", "hierarchical_bayes")
USUAL_HOLDOUT = 2
NEGLIGIBLE = 0.01  # in log-likelihood for one task: 1% of a probability


@analysis
def compare(
    data: ChoiceData,
    *,
    models: Annotated[Sequence[str], NAMES] = USUAL_MODELS,
    classes: Annotated[Sequence[int], RANGE] = (),
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> Result:
    """Fit each model with its defaults. By default, hold out each person's last two tasks."""
    asked = {pick(name.replace("-", "_"), MODELS, "holdout.no_model", "models") for name in models}
    if len(asked) < 2:
        raise KonomiError("holdout.one_model", "models")
    data = data if data.held_out else read_choices(data, holdout=USUAL_HOLDOUT)
    contents, tested, rows = Contents(), {}, []
    for name in (name for name in MODELS if name in asked):
        options = {"classes": classes or None} if name == "latent_class" else {}
        fit = catalogue.resolve(catalogue.ANALYSES[name].function)(data, seed=seed, **options)
        tested[name] = judge(data, fit.own_tastes()[1])
        rows.append({"model": name, "classes": fit.stats.get("classes"), **tested[name].stats})
        if fit.stats.get("converged") is False:
            contents.notes.append(caution("holdout.not_converged", model=_named(name)))
    table = pd.DataFrame(rows).drop(columns="holdout_tasks").astype({"classes": "Int64"})
    hits, fits = (_means(list(tested.values()), column) for column in ("hits", "log_likelihood"))
    found = hits.each()
    table.insert(3, "low", found.low.clip(0, 1))
    table.insert(4, "high", found.high.clip(0, 1))
    names, best = list(tested), int(fits.values.argmax())
    contents.notes += _findings(names, hits, fits, tested[names[best]])
    title, caption = say("holdout.comparison"), say("holdout.comparison_caption")
    view = View(title, caption, "summary", styles={"low": "1%", "high": "1%"})
    contents.add_table("models", table, view)
    series = Series.with_intervals(title, found.estimate, table["low"], table["high"])
    contents.figures["hit_rates"] = Bars(
        title=say("column.holdout_hit_rate"),
        labels=tuple(map(_named, names)),
        series=(series,),
        style="1%",
    )
    if len(tested[names[0]].shares):
        shares = pd.concat({name: own.shares for name, own in tested.items()}, names=["model"])
        view = View(say("holdout.shares"), say("holdout.shares_caption"))
        contents.add_table("holdout_shares", shares.reset_index(0).reset_index(drop=True), view)
    stats = {**data.counts, "model": names[best], **tested[names[best]].stats}
    return Result(title=say("holdout.title"), stats=stats, **contents.fields(data.notes))


def _named(model: str) -> Message:
    return say(f"status.{model}")


def _means(tested: list[Holdout], column: str) -> Estimate:
    """Each model's mean for one task. Respondents are the units, the same for all models."""
    people, means = tested[0].people, np.array([own.mean(column) for own in tested])
    weights, tasks = people["weight"].to_numpy(), people["tasks"].to_numpy()
    sums = np.column_stack([own.people[column] for own in tested])
    parts = (sums - np.outer(tasks, means)) * (weights / (weights @ tasks))[:, None]
    df = max(len(people) - 1, 1)
    return Estimate(means, parts.T @ parts * len(people) / df, df)


def _findings(names: list[str], hits: Estimate, fits: Estimate, winner: Holdout) -> list[Note]:
    """The likelihood decides, since it also rewards being rightly sure."""
    order, identity = np.argsort(-fits.values, kind="stable"), np.eye(len(names))
    best, others = order[0], order[1:]
    rates = {"hits": hits.values[best], "chance": winner.mean("chance")}
    notes = [
        finding(
            "holdout.best", model=_named(names[best]), tasks=winner.stats["holdout_tasks"], **rates
        )
    ]
    gaps = fits.of(identity[best] - identity[others])
    for other, gap, p_value in zip(others, gaps.estimate, gaps.p_value, strict=True):
        kind = "same" if gap < NEGLIGIBLE else "worse" if p_value < SIGNIFICANCE else "as_good"
        notes.append(
            finding(
                f"holdout.{kind}", model=_named(names[other]), hits=hits.values[other], p=p_value
            )
        )
    return notes
