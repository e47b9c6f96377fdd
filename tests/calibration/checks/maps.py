"""Maps: their axes, taste groups and open positions."""

import numpy as np
import pandas as pd

import konomi as ko
from tests.calibration.simulation import PLAIN, Outcome, check, said

MEANINGS = ("map.both_ends", "map.high_end", "map.low_end", "map.no_end")


def scores(draw, count, items=8, loading=0.55):
    """When planted, half of the items share a factor."""
    loadings = loading * draw.planted * (np.arange(items) < items // 2)
    noise = draw.random.normal(size=(count, items)) * np.sqrt(1 - loadings**2)
    return draw.random.normal(size=(count, 1)) * loadings + noise


def ratings(draw, count):
    values = np.clip(np.round(scores(draw, count) + np.linspace(2.5, 4.3, 8)), 1, 5)
    return pd.DataFrame(values).add_prefix("q")


def categories(draw, count, items=6, loading=0.7):
    codes = np.digitize(scores(draw, count, items, loading), [-0.3, 0.5, 1.5])
    return pd.DataFrame(np.array(list("abcd"))[codes]).add_prefix("q")


def of_axes(result):
    claims = {"an axis": said(result, *MEANINGS), "a pair": said(result, "correspondence.pairs")}
    return Outcome(result.stats["beats_chance"], claims)


@check("pca", "four of eight items, r = 0.3", runs=100)
def pca(draw):
    frame, options = draw.survey(lambda count: ratings(draw, count))
    return of_axes(ko.pca(frame, **options))


@check("factor_analysis", "four of eight items, r = 0.3", runs=50)
def factor_analysis(draw):
    frame, options = draw.survey(lambda count: ratings(draw, count))
    return of_axes(ko.factor_analysis(frame, **options))


@check("correspondence", "r = 0.4 behind the categories", "two questions", runs=100)
def two_questions(draw):
    frame, options = draw.survey(lambda count: categories(draw, count, 4, 0.63)[["q0", "q1"]])
    return of_axes(ko.correspondence(frame, **options))


@check("correspondence", "three of six questions, r = 0.5", "multiple", runs=75)
def multiple(draw):
    frame, options = draw.survey(lambda count: categories(draw, count))
    return of_axes(ko.correspondence(frame, **options))


@check("correspondence", "an image of ±15 points", "percentages", layouts=(PLAIN,), runs=100)
def percentages(draw):
    lean = np.outer([1, 1, 0, -1, -1], [1, 1, 0, 0, 0, 0, -1, -1])
    shares = np.linspace(0.25, 0.5, 8) + 0.15 * draw.planted * lean
    table = pd.DataFrame(draw.random.binomial(draw.people, shares) / draw.people, list("ABCDE"))
    return of_axes(ko.correspondence(table.add_prefix("image").rename_axis("brand")))


@check("quantification_3", "four of eight ticks, r = 0.5", "ticks", runs=50)
def ticks(draw):
    def answers(count):
        eagerness = draw.random.normal(0, 0.5, (count, 1))  # which is no pattern
        values = scores(draw, count, loading=0.7) * [1, 1, -1, -1, 1, 1, 1, 1] + eagerness
        return pd.DataFrame(1 * (values > np.linspace(0, 1, 8))).add_prefix("q")

    frame, options = draw.survey(answers)
    return of_axes(ko.quantification_3(frame, **options))
