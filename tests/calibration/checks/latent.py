"""Latent classes, the mixed logit, MaxDiff, and comparing models.

Every person answers several tasks in every layout, so there is no separate repeated one.
"""

import numpy as np
import pandas as pd

import konomi as ko
from tests.calibration.simulation import PLAIN, WEIGHTED, Outcome, check, said
from tests.support import TASTE, answered, offers, segmented, utility, varied

LAYOUTS, OTHER, ITEMS, SETS, SHOWN = (PLAIN, WEIGHTED), {"b": 0, "c": 1.5, "price": -0.4}, 10, 8, 4


def seed_of(draw):
    return int(draw.random.integers(2**31))


def weighted(draw, frame):
    if draw.layout != WEIGHTED:
        return frame, {}
    return frame.assign(w=draw.weights()[frame["respondent"] - 1]), {"weight": "w"}


def within(table, column, truth):
    return ((table[column] - truth).abs() < 1.96 * table["std_error"]).tolist()


@check("latent_class", "35% of people prefer another brand", layouts=LAYOUTS, runs=60)
def latent_class(draw):
    frame = segmented(draw.people, 8, seed_of(draw), OTHER if draw.planted else TASTE)
    region = draw.random.choice(list("ABCD"), draw.people, p=[0.5, 0.3, 0.17, 0.03])
    frame = frame.drop(columns="second").assign(region=region[frame["respondent"] - 1])
    frame, options = weighted(draw, frame)
    result = ko.latent_class(frame, classes="1-3", **options)
    claims = {
        "a profile": said(result, "latent.profile_share", "latent.profile_differs"),
        "too many classes": result.stats["classes"] > 1 + draw.planted,
    }
    covered = []
    if result.stats["classes"] == 1 + draw.planted:
        table = result.tables["coefficients"]
        found = table.pivot(index="class", columns="term", values="estimate")["brand: c"]
        is_other = draw.planted & (table["class"] == found.fillna(np.inf).idxmax())
        terms = table["term"].str.removeprefix("brand: ")
        truth = terms.map(TASTE).where(~is_other, terms.map(OTHER))
        covered = within(
            table.dropna(subset="estimate"), "estimate", truth[table["estimate"].notna()]
        )
    return Outcome(result.stats["beats_chance"], claims, covered)


def random_choices(draw):
    seed = seed_of(draw)
    frame = offers(draw.people, 8, seed=seed)
    return answered(frame, 0 * utility(frame), seed)


@check("mixed_logit", "ordinary effects, and tastes that differ", layouts=LAYOUTS, runs=60)
def mixed_logit(draw):
    frame = varied(draw.people, 8, seed_of(draw))[0] if draw.planted else random_choices(draw)
    frame, options = weighted(draw, frame)
    result = ko.mixed_logit(frame, **options)
    table = result.tables["coefficients"].set_index("term")
    truth = draw.planted * table.index.str.removeprefix("brand: ").map(TASTE).to_numpy()
    covered = ((table["low"] <= truth) & (truth <= table["high"]))[~np.isnan(truth)].tolist()
    claims = {"people differ": said(result, "mixed.differ", "mixed.differ_in")}
    return Outcome(result.stats["beats_chance"], claims, covered)


@check("compare", "tastes that differ widely", layouts=LAYOUTS, runs=50)
def compare(draw):
    spread = 1.0 * draw.planted
    frame = varied(draw.people, 10, seed_of(draw), brand=1.2 * spread, price=0.7 * spread)[0]
    frame, options = weighted(draw, frame)
    result = ko.compare(frame, models="logit,latent-class,mixed-logit", classes="1-2", **options)
    richer = said(result, "holdout.best") and result.stats["model"] != "logit"
    return Outcome(result.stats["beats_chance"], {"a richer model is best": richer})


def best_and_worst(draw, spread):
    """The planted utilities rise evenly from -0.5 to 0.5."""
    random, shape = draw.random, (draw.people, SETS, SHOWN)
    truth = draw.planted * np.linspace(-0.5, 0.5, ITEMS)
    own = truth + random.normal(0, spread, (draw.people, ITEMS))
    item = random.random((draw.people, SETS, ITEMS)).argsort()[..., :SHOWN]
    worth = np.take_along_axis(own[:, None], item, axis=2)
    best = (worth + random.gumbel(size=shape)).argmax(axis=2)[..., None] == np.arange(SHOWN)
    worst = (np.where(best, -np.inf, -worth) + random.gumbel(size=shape)).argmax(axis=2)
    person, task, _ = np.indices(shape).reshape(3, -1) + 1
    value = best * 1 - (worst[..., None] == np.arange(SHOWN))
    columns = {"respondent": person, "set": task, "item": item.ravel() + 1, "value": value.ravel()}
    return weighted(draw, pd.DataFrame(columns))


def maxdiff_outcome(draw, spread, **method):
    frame, options = best_and_worst(draw, spread)
    result = ko.maxdiff(frame, **options, **method)
    claims = {
        "a winner": said(result, "maxdiff.wins"),
        "above or below average": said(result, "maxdiff.above", "maxdiff.below"),
        "a class": said(result, "maxdiff.class"),
    }
    table, average = result.tables["scores"], 100 / ITEMS
    covered = (table["low"] <= average) & (average <= table["high"])
    return Outcome(result.stats["beats_chance"], claims, [] if draw.planted else covered.tolist())


MAXDIFF = "maxdiff", "utilities from -0.5 to 0.5"


@check(*MAXDIFF, "counts", layouts=LAYOUTS, runs=100)
def maxdiff_by_counts(draw):
    return maxdiff_outcome(draw, 0.8, method="counts")


@check(*MAXDIFF, "logit", layouts=LAYOUTS, runs=50)
def maxdiff_by_logit(draw):
    return maxdiff_outcome(draw, 0.8, method="logit")


@check(*MAXDIFF, "latent classes", layouts=(WEIGHTED,), runs=50)
def maxdiff_by_classes(draw):
    return maxdiff_outcome(draw, 0, classes="1-2")


@check(*MAXDIFF, "hierarchical Bayes", layouts=(WEIGHTED,), runs=50)
def maxdiff_by_hierarchy(draw):
    return maxdiff_outcome(draw, 0.8, iterations=160)
