"""Tables, regression and their relatives."""

import numpy as np
import pandas as pd

import konomi as ko
from tests.calibration.simulation import Outcome, check, said

ITEMS = [f"q{number}" for number in range(1, 7)]
REGIONS = {"A": 0.4, "B": 0.3, "C": 0.2, "D": 0.1}


def rated(values):
    return np.clip(np.round(3 + values), 1, 5)


def background(random, count, items=ITEMS):
    """Independent ratings from 1 to 5, and categories of unequal sizes."""
    return pd.DataFrame(rated(random.normal(size=(count, len(items)))), columns=items).assign(
        sex=random.choice(["F", "M"], count),
        region=random.choice(list(REGIONS), count, p=list(REGIONS.values())),
    )


def with_target(draw, target, items=ITEMS):
    def answers(count):
        frame = background(draw.random, count, items)
        return frame.assign(y=target(frame, count))

    return draw.survey(answers)


def slopes_covered(result, slope):
    slopes = result.tables["coefficients"].query("term in @ITEMS and level == ''")
    truth = np.where(slopes["term"] == "q1", slope, 0)
    return ((slopes["low"] <= truth) & (truth <= slopes["high"])).tolist()


def linear_outcome(result, covered=()):
    drivers = ("model.number_driver", "model.category_driver", "model.no_pair_driver")
    return Outcome(result.stats["beats_chance"], {"a driver": said(result, *drivers)}, covered)


@check("regression", "one slope of 0.4 SD")
def regression(draw):
    slope = 0.4 * draw.planted
    frame, options = with_target(draw, lambda f, n: slope * f["q1"] + draw.random.normal(size=n))
    result = ko.regression(frame, target="y", **options)
    return linear_outcome(result, slopes_covered(result, slope))


@check("regression", "one slope of 0.5 SD", "stepwise among 18", runs=100)
def stepwise(draw):
    def skewed(frame, count):
        return 0.5 * draw.planted * frame["q1"] + draw.random.exponential(size=count)

    frame, options = with_target(draw, skewed, [f"q{number}" for number in range(1, 17)])
    return linear_outcome(ko.regression(frame, target="y", select="stepwise", **options))


def odds_outcome(result, slope):
    named = said(result, "odds.number", "odds.level", "odds.no_pair")
    return Outcome(result.stats["beats_chance"], {"a driver": named}, slopes_covered(result, slope))


@check("logistic_regression", "odds ratio of 2.2 a point", people=(60, 300))
def logistic_regression(draw):
    slope = 0.8 * draw.planted

    def buys(frame, count):
        return np.where(
            slope * (frame["q1"] - 3) + draw.random.logistic(size=count) > 0.5, "y", "n"
        )

    frame, options = with_target(draw, buys)
    return odds_outcome(ko.logistic_regression(frame, target="y", event="y", **options), slope)


@check("ordinal_regression", "odds ratio of 2 a point", people=(60, 300))
def ordinal_regression(draw):
    slope = 0.7 * draw.planted

    def stars(frame, count):
        liking = slope * (frame["q1"] - 3) + draw.random.logistic(size=count)
        return np.searchsorted([-1.5, 0, 1.5], liking) + 1

    frame, options = with_target(draw, stars)
    return odds_outcome(ko.ordinal_regression(frame, target="y", **options), slope)


def higher_in_a(draw, gap, spread_in_d=1):
    def target(frame, count):
        spread = np.where(frame["region"] == "D", spread_in_d, 1)
        lift = gap * draw.planted * (frame["region"] == "A")
        return lift + spread * draw.random.normal(size=count)

    return target


def anova_outcome(result, gap):
    means = result.tables["means"].query("variable == 'region'")
    truth = gap * (means["level"] == "A")
    return Outcome(
        result.stats["beats_chance"],
        {"a pair": said(result, "anova.highest")},
        ((means["low"] <= truth) & (truth <= means["high"])).tolist(),
    )


@check("anova", "one group 0.7 SD higher", runs=100)
def anova(draw):
    frame, options = with_target(draw, higher_in_a(draw, 0.7))
    result = ko.anova(frame, target="y", columns="region,sex", **options)
    return anova_outcome(result, 0.7 * draw.planted)


@check("anova", "one group 1 SD higher", "a small group varies most", people=(80, 300), runs=100)
def uneven_anova(draw):
    frame, options = with_target(draw, higher_in_a(draw, 1, spread_in_d=2.5))
    return anova_outcome(ko.anova(frame, target="y", columns="region", **options), draw.planted)


@check("manova", "one of four measures 0.8 SD higher")
def manova(draw):
    frame, options = with_target(draw, higher_in_a(draw, 0.8))
    result = ko.manova(frame, target="y,q1,q2,q3", columns="region,sex", **options)
    return Outcome(result.stats["beats_chance"], {"a measure": said(result, "anova.jointly")})


@check("discriminant", "one variable 0.9 SD higher", runs=100)
def discriminant(draw):
    frame, options = with_target(draw, higher_in_a(draw, 0.9))
    result = ko.discriminant(frame, target="region", **options)
    claims = {"a variable": said(result, "groups.apart"), "hits": said(result, "groups.hits")}
    return Outcome(result.stats["beats_chance"], claims)


@check("quantification_1", "one group 0.8 SD higher")
def quantification_1(draw):
    frame, options = with_target(draw, higher_in_a(draw, 0.8))
    result = ko.quantification_1(frame, target="y", columns="region,sex,q1", **options)
    return Outcome(result.stats["beats_chance"], {"an item": said(result, "hayashi.item")})


@check("quantification_2", "65% in one group, 30% in the rest", runs=100)
def quantification_2(draw):
    def buys(frame, count):
        chance = 0.3 + 0.35 * draw.planted * (frame["region"] == "A")
        return np.where(draw.random.random(count) < chance, "yes", "no")

    frame, options = with_target(draw, buys)
    result = ko.quantification_2(frame, target="y", columns="region,sex,q1", **options)
    return Outcome(result.stats["beats_chance"], {"an item": said(result, "hayashi.item")})


@check("associations", "one of eight at r = 0.37")
def associations(draw):
    def skewed(frame, count):
        return 0.4 * draw.planted * frame["q1"] + draw.random.exponential(size=count)

    frame, options = with_target(draw, skewed)
    return Outcome(ko.associations(frame, target="y", **options).stats["beats_chance"])


def table_outcome(result):
    claims = {"a cell": said(result, "tables.differs")}
    return Outcome(result.stats["beats_chance"], claims)


@check("crosstab", "one mean 0.6 SD higher", "one table")
def one_table(draw):
    frame, options = with_target(draw, lambda f, n: rated(higher_in_a(draw, 0.6)(f, n)))
    return table_outcome(ko.crosstab(frame, rows="y", columns="region", **options))


@check("crosstab", "one mean 0.9 SD higher", "18 tables", runs=100)
def tab_book(draw):
    def answers(count):
        frame = background(draw.random, count)
        ticks = draw.random.random((count, 4)) < [0.5, 0.2, 0.1, 0.03]
        return frame.assign(
            y=rated(higher_in_a(draw, 0.9)(frame, count)),
            spend=draw.random.lognormal(size=count).round(2),
            **{f"uses_{name}": ticked * 1 for name, ticked in zip("abcd", ticks.T, strict=True)},
        )

    frame, options = draw.survey(answers)
    multiple = "uses=uses_a,uses_b,uses_c,uses_d"
    return table_outcome(ko.crosstab(frame, columns="region,sex", multiple=multiple, **options))
