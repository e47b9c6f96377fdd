"""`compare`: several choice models, judged on the same held-out tasks."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pandas as pd

from konomi import catalogue
from konomi.choice.holdout import Holdout, judge, means
from konomi.choice.read import ChoiceData, read_choices
from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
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
    people = [own.people for own in tested.values()]
    hits, fits = (means(people, [column]) for column in ("hits", "log_likelihood"))
    found = hits.each()
    table.insert(3, "low", found.low.clip(0, 1))
    table.insert(4, "high", found.high.clip(0, 1))
    names, best = list(tested), int(fits.values.argmax())
    sentences, verdict = _findings(tested, hits.values, fits)
    contents.notes += sentences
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
    stats = {
        **data.counts,
        "model": names[best],
        "beats_chance": verdict,
        **tested[names[best]].stats,
    }
    return Result(title=say("holdout.title"), stats=stats, **contents.fields(data.notes))


def _named(model: str) -> Message:
    return say(f"status.{model}")


def _findings(tested: dict[str, Holdout], hits: Floats, fits: Estimate) -> tuple[list[Note], bool]:
    """The sentences, and whether a richer model clearly beats both the simplest and guessing.

    The likelihood decides, since it also rewards being rightly sure.
    """
    names, identity = list(map(_named, tested)), np.eye(len(tested))
    best, *others = np.argsort(-fits.values, kind="stable")
    winner = list(tested.values())[best]
    facts = {"tasks": winner.stats["holdout_tasks"], "chance": winner.mean("chance")}
    facts |= {"model": names[best], "hits": hits[best]}
    if not winner.beats_guessing:
        return [finding("holdout.none_predicts", **facts)], False
    gaps = fits.of(identity[best] - identity[others])
    # Any pair might have been the best and another.
    adjusted = np.minimum(gaps.p_value * math.comb(len(names), 2), 1)
    notes, worse = [], set()
    for other, gap, p_value in zip(others, gaps.estimate, adjusted, strict=True):
        kind = "same" if gap < NEGLIGIBLE else "worse" if p_value < SIGNIFICANCE else "as_good"
        notes.append(finding(f"holdout.{kind}", model=names[other], hits=hits[other], p=p_value))
        worse |= {other} if kind == "worse" else set()
    kind = "best" if len(worse) == len(others) else "joint_best"
    headline = [finding(f"holdout.{kind}", **facts)]
    if 0 not in worse:
        headline.insert(0, finding("holdout.simplest", model=names[0]))
    return headline + notes, 0 in worse
