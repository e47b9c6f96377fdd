"""Maps: their axes, taste groups and open positions."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

import konomi as ko
from tests.calibration.markets import Market
from tests.calibration.simulation import PLAIN, REPEATED, WEIGHTED, Outcome, check, said
from tests.support import as_matrix

MEANINGS = ("map.both_ends", "map.high_end", "map.low_end", "map.no_end", "mds.runs")
PAIRS = ("correspondence.pairs", "mds.most_alike", "positioning.closest")
TWO_TASTES = [[1, 0.3], [-0.6, 0.6]]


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
    claims = {"an axis": said(result, *MEANINGS), "a pair": said(result, *PAIRS)}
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


@check("correspondence", "three of six questions, r = 0.5", "multiple", runs=50)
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


def market_of(draw, **more):
    return Market.of(draw.random, TWO_TASTES, spread=0.4, strength=0.7 * draw.planted, **more)


def of_market(result, market, mapped=None):
    stats = result.stats
    claims = {
        "groups": said(result, "open.grouped"),
        "an open position": said(result, "open.expected"),
        "a product": said(result, "map.first_choice", "map.best_liked", "positioning.ahead"),
    }
    covered = []
    if "open_share" in stats:
        truth = market.true_share(result, mapped)
        covered = [stats["open_share_low"] <= truth <= stats["open_share_high"]]
    return Outcome(stats["beats_chance"], claims, covered)


@check("mdpref", "two tastes, R² = 0.4", layouts=(PLAIN, REPEATED), runs=50)
def mdpref(draw):
    market = market_of(draw)
    return of_market(ko.mdpref(draw.survey(market.ratings)[0], response="rating"), market)


@check("unfolding", "two ideal points", people=(30, 100), layouts=(PLAIN,), runs=50)
def unfolding(draw):
    market = market_of(draw, has_ideals=True)
    frame = market.ratings(draw.people)
    return of_market(ko.unfolding(frame, response="rating", starts=1), market)


@check("prefmap", "two ideal points", "preferences", layouts=(PLAIN, REPEATED), runs=40)
def preferences(draw):
    market = market_of(draw, has_ideals=True)
    space = ko.pca(pd.DataFrame(market.places, market.names, ["x", "y"]), covariance=True)
    frame = draw.survey(market.ratings)[0]
    return of_market(ko.prefmap(space, preferences=frame, response="rating"), market)


@check("prefmap", "one of four, R² = 0.6", "properties", (8, 20), (PLAIN,), runs=50)
def properties(draw):
    places = pd.DataFrame(draw.random.normal(size=(draw.people, 2)), columns=["x", "y"])
    places = places.rename(index="p{}".format)
    measured = pd.DataFrame(draw.random.normal(size=(draw.people, 4)), places.index, list("abcd"))
    measured["a"] += 1.3 * draw.planted * places["x"]
    result = ko.prefmap(ko.pca(places), properties=measured.rename_axis("product"))
    named = said(result, "map.property_vector", "map.property_ideal_point")
    return Outcome(result.stats["beats_chance"], {"a property": named})


@check("positioning", "two tastes, R² = 0.4", "preference", runs=50)
def positioning(draw):
    """The images are real, whether or not preference follows them."""
    market = market_of(draw, products=6, scatter=0.7)
    frame, options = market.images(draw.people), {}
    if draw.layout == WEIGHTED:
        frame, options = frame.assign(w=draw.weights()[frame["respondent"]]), {"weight": "w"}
    if draw.layout == REPEATED:
        frame = frame.loc[frame.index.repeat(draw.random.integers(1, 4, len(frame)))]
    result = ko.positioning(frame, **options)
    truth = pd.DataFrame(market.places.repeat(3, axis=1)).add_prefix("q")
    outcome = of_market(result, market, result.predict(truth)[result.axes.columns].to_numpy())
    outcome.claims["a driver"] = said(result, "positioning.candidates")
    return outcome


@check("positioning", "one product, 0.4 SD apart", "images", layouts=(PLAIN, WEIGHTED), runs=50)
def images(draw):
    person, product = np.divmod(np.arange(draw.people * 5), 5)
    values = (
        draw.random.normal(size=(len(person), 6))
        + draw.random.normal(size=(draw.people, 1))[person]
    )
    values[:, :3] += draw.random.normal(size=(len(person), 1))
    values[product == 0, :3] += 0.7 * draw.planted
    frame = pd.DataFrame(values).add_prefix("q").assign(respondent=person, product=product)
    result = ko.positioning(frame.assign(w=draw.weights()[person]), weight="w")
    return Outcome(result.stats["beats_chance"], {"a pair": said(result, *PAIRS)})


def dissimilarities(draw, places, noise):
    distances = draw.planted * pdist(places) + draw.random.normal(4, noise, len(pdist(places)))
    return as_matrix(squareform(np.abs(distances)))


@check("mds", "a plane, R² = 0.8", "objects", (8, 14), (PLAIN,), runs=40)
def mds(draw):
    matrix = dissimilarities(draw, draw.random.normal(size=(draw.people, 2)), 0.45)
    return of_axes(ko.mds(matrix, similarities=False, level="interval", starts=1))


@check("quantification_4", "a plane, R² = 0.8", "objects", (8, 14), (PLAIN,), runs=100)
def quantification_4(draw):
    matrix = dissimilarities(draw, draw.random.normal(size=(draw.people, 2)), 0.45)
    return of_axes(ko.quantification_4(matrix, similarities=False))


@check("indscal", "a plane, R² = 0.4", people=(4, 20), layouts=(PLAIN,), runs=50)
def indscal(draw):
    places = draw.random.normal(size=(8, 2))
    parts = {f"s{number}": dissimilarities(draw, places, 1) for number in range(draw.people)}
    frame = pd.concat(parts, names=["subject"]).reset_index(0)
    return of_axes(ko.indscal(frame, similarities=False, level="interval", starts=1))
