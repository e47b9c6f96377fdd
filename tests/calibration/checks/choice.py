"""The logit and hierarchical Bayes. Every person answers several tasks in every layout."""

import numpy as np
import pandas as pd

import konomi as ko
from tests.calibration.simulation import PLAIN, REPEATED, WEIGHTED, Outcome, check, said

TASKS, SHOWN = 8, 3
LEVELS = {"brand": 4, "colour": 3, "pack": 2}
PRICES = np.arange(1, 5)
NAMES_A_LEVEL = ("wins", "wins_only", "wins_pair", "joint_lead", "lower", "higher")
SAYS_PEOPLE_DIFFER = ("divides", "wins", "tied", "lower", "higher", "split", "split_levels")


def study(draw, slope, spread):
    """Choices, their options, and each person's ranges. Tastes differ by `spread`, around zero
    for the categories and around `slope` for the price.
    """
    random, rows = draw.random, np.arange(draw.people * TASKS * SHOWN)
    person = rows // (TASKS * SHOWN)
    frame = pd.DataFrame({"respondent": person + 1, "task": rows // SHOWN % TASKS + 1})
    frame["price"] = random.choice(PRICES, len(rows))
    slopes = random.normal(slope, spread / 2, draw.people)
    utility = slopes[person] * frame["price"].to_numpy() + random.gumbel(size=len(rows))
    ranges = {"price": np.abs(slopes) * np.ptp(PRICES)}
    for name, count in LEVELS.items():
        level = random.integers(count, size=len(rows))
        worths = random.normal(0, spread, (draw.people, count))
        frame[name], ranges[name] = np.array(list("wxyz"))[level], np.ptp(worths, axis=1)
        utility += worths[person, level]
    by_task = utility.reshape(-1, SHOWN)
    frame["chosen"] = (by_task == by_task.max(axis=1, keepdims=True)).ravel().astype(int)
    options = {"linear": "price"}
    if draw.layout == WEIGHTED:
        frame["w"], options["weight"] = draw.weights()[person], "w"
    return frame, options, pd.DataFrame(ranges)


def covered(table, truth):
    return ((table["low"] <= truth) & (truth <= table["high"])).tolist()


def coefficients_covered(result, slope):
    table = result.tables["coefficients"]
    return covered(table, np.where(table["term"] == "price", slope, 0))


@check("logit", "a price slope of -0.3; with repeated rows, tastes differ around it", runs=200)
def logit(draw):
    slope, differ = -0.3 * draw.planted, draw.layout == REPEATED
    frame, options, _ = study(draw, slope, spread=1.0 * differ)
    result = ko.logit(frame, **options)
    named = said(result, *(f"logit.{kind}" for kind in NAMES_A_LEVEL))
    intervals = coefficients_covered(result, slope)
    if differ and draw.planted:  # the pooled slope is then flatter than the mean of people's
        intervals = []
    elif draw.planted:
        importance = result.tables["importance"]
        intervals += covered(importance, 1.0 * (importance["attribute"] == "price"))
    return Outcome(result.stats["beats_chance"], {"a level": named}, intervals)


@check("logit", "a price slope of -0.3", "tastes differ", layouts=(WEIGHTED,), runs=200)
def logit_of_differing_tastes(draw):
    frame, options, _ = study(draw, -0.3 * draw.planted, spread=1.0)
    result = ko.logit(frame, **options)
    intervals = [] if draw.planted else coefficients_covered(result, 0)
    return Outcome(result.stats["beats_chance"], covered=intervals)


@check(
    "hierarchical_bayes",
    "a price slope of -0.3, and tastes that differ",
    layouts=(PLAIN, WEIGHTED),
    runs=40,
)
def hierarchical_bayes(draw):
    slope = -0.3 * draw.planted
    frame, options, ranges = study(draw, slope, spread=0.7 * draw.planted)
    result = ko.hierarchical_bayes(frame, iterations=160, chains=2, **options)
    differ = said(result, *(f"population.{kind}" for kind in SAYS_PEOPLE_DIFFER))
    intervals = []
    if draw.planted:  # where nobody differs, chains this short are far from converged
        intervals = coefficients_covered(result, slope)
        importance = result.tables["importance"]
        truth = ranges.div(ranges.sum(axis=1), axis=0).mean()
        intervals += covered(importance, truth[importance["attribute"]].to_numpy())
    return Outcome(result.stats["beats_chance"], {"people differ": differ}, intervals)
