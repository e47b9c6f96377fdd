"""Conjoint analysis, and the decisions that follow from it."""

import numpy as np
import pandas as pd
from scipy.special import softmax

import konomi as ko
from tests.calibration.simulation import PLAIN, WEIGHTED, Outcome, check, said

BY_PERSON = (PLAIN, WEIGHTED)  # these analyses always have several answers from each person
LEVELS = {**{name: ["x", "y", "z"] for name in "abc"}, "price": ["$10", "$12", "$14"]}
PRICES = np.array([10, 12, 14])
WORTHS = np.array([[0.2, 0, -0.2], [0.1, 0, -0.1], [0, 0, 0], [0.3, 0, -0.3]])
RIVALS = np.array([[0, 1, 2, 1], [1, 2, 0, 0], [2, 0, 1, 2]])
CARDS = np.array([[a, b, (a + b) % 3, (a + 2 * b) % 3] for a in range(3) for b in range(3)] * 2)
CARDS[9:, 3] = (CARDS[9:, 3] + 1) % 3
TASKS, SPREAD, COST, CROWD = 8, 0.3, 6, 20_000


def named(products):
    return pd.DataFrame(
        {n: np.array(LEVELS[n])[own] for n, own in zip(LEVELS, products.T, strict=True)}
    )


def coded(frame):
    return np.column_stack([frame[name].map(levels.index) for name, levels in LEVELS.items()])


def tastes(draw, count, spread):
    """By person, attribute and level."""
    return draw.planted * (WORTHS + draw.random.normal(0, spread, (count, *WORTHS.shape)))


def utility(people, products):
    """By person and product. Each person may have products of their own."""
    rows = np.arange(len(people))[:, None, None]
    return people[rows, np.arange(len(LEVELS)), products].sum(axis=-1)


def weighted(draw, frame, rows_each=1):
    if draw.layout != WEIGHTED:
        return frame, {}
    return frame.assign(w=draw.weights().repeat(rows_each)), {"weight": "w"}


def choice_model(draw, model="logit", spread=0.0, **options):
    """A fit, and a function that gives the true shares of some products."""
    shown = draw.random.integers(0, 3, (draw.people, TASKS * 3, len(LEVELS)))
    felt = utility(tastes(draw, draw.people, spread), shown).reshape(-1, 3)
    felt = felt + draw.random.gumbel(size=felt.shape)
    frame = named(shown.reshape(-1, len(LEVELS))).assign(
        respondent=np.arange(draw.people).repeat(TASKS * 3),
        task=np.tile(np.arange(TASKS).repeat(3), draw.people),
        chosen=(felt == felt.max(axis=1, keepdims=True)).ravel() * 1,
    )
    frame, weight = weighted(draw, frame, TASKS * 3)
    crowd = tastes(draw, CROWD if spread else 1, spread)
    fit = getattr(ko, model)(frame, **weight, **options)
    return fit, lambda products: softmax(utility(crowd, products), axis=1).mean(axis=0)


def ratings(draw, count, cards=CARDS):
    own = utility(tastes(draw, count, SPREAD), cards) + draw.random.normal(4, 0.5, (count, 1))
    return own + draw.random.normal(size=own.shape)


def card_answers(draw, answers):
    frame = pd.DataFrame(answers, columns=[f"card{n + 1}" for n in range(answers.shape[1])])
    return weighted(draw, frame.assign(region=draw.random.choice(list("ABC"), len(frame))))


def rating_model(draw):
    """The true shares are the first choices of a crowd that rated the same cards."""
    frame, options = card_answers(draw, ratings(draw, draw.people))
    marks = np.eye(3)[CARDS].reshape(len(CARDS), -1)
    crowd = (ratings(draw, CROWD) @ np.linalg.pinv(marks).T).reshape(CROWD, *WORTHS.shape)

    def shares(products):
        return softmax(1e9 * utility(crowd, products), axis=1).mean(axis=0)

    return ko.conjoint(frame, cards=named(CARDS), response="rating", **options), shares


def covered(table, truth):
    return ((table["low"] - 1e-9 <= truth) & (truth <= table["high"] + 1e-9)).tolist()


def proposed(fit, true_shares, **options):
    result = ko.ideal_product(fit, products=named(RIVALS), **options)
    best = result.tables["finalists"].query("rank == 1")
    line = coded(best)
    margins = PRICES[line[:, -1]] - COST if "base_cost" in options else 1
    truth = (true_shares(np.vstack([line, RIVALS]))[: len(line)] * margins).sum()
    claims = {"a clear winner": said(result, "ideal.clear")}
    return Outcome(result.stats["beats_chance"], claims, covered(best[:1], truth))


EFFECT = "part-worths of ±0.1 to ±0.3"


@check("ideal_product", EFFECT, "logit", layouts=(PLAIN,), runs=50)
def ideal_share(draw):
    return proposed(*choice_model(draw))


@check("ideal_product", EFFECT, "conjoint, for profit", layouts=(WEIGHTED,), runs=40)
def ideal_profit(draw):
    return proposed(*rating_model(draw), base_cost=COST)


@check("simulate", EFFECT, "conjoint", layouts=(WEIGHTED,), runs=50)
def simulate(draw):
    fit, true_shares = rating_model(draw)
    result = ko.simulate(fit, products=named(RIVALS), by="region")
    claims = {
        "a leader": said(result, "market.leads"),
        "a lever": said(result, "market.lever", "market.one_lever"),
        "a price": said(result, "market.peak", "market.peak_at_end"),
        "a group": said(result, "market.strongest", "market.stronger"),
    }
    shares = result.tables["shares"]
    return Outcome(result.stats["beats_chance"], claims, covered(shares, true_shares(RIVALS)))


@check("turf", "12 items reach 15% to 35%", runs=60)
def turf(draw):
    chances = 0.25 + draw.planted * np.linspace(-0.1, 0.1, 12)
    names = list("abcdefghijkl")

    def answers(count):
        return pd.DataFrame((draw.random.random((count, 12)) < chances) * 1, columns=names)

    frame, options = draw.survey(answers)
    result = ko.turf(frame, size=3, **options)
    best = result.tables["portfolios"]
    truth = [
        1 - np.prod([1 - chances[names.index(name)] for name in items.split(" + ")])
        for items in best["items"]
    ]
    return Outcome(result.stats["beats_chance"], {}, covered(best, truth))


def confirmed(draw, answers, lead):
    frame, options = draw.survey(answers)
    result = ko.confirm(frame, proposal="new", **options)
    claims = {"a win": result.stats["wins"]}
    return Outcome(result.stats["beats_chance"], claims, covered(result.tables["leads"], lead))


@check("confirm", "shares of 46%, 18%, 18% and 18%", "choices", runs=100)
def confirm_choices(draw):
    lead, names = 0.28 * draw.planted, ["new", "p", "q", "r"]
    shares = (1 - lead) / 4 + lead * np.eye(4)[0]

    def answers(count):
        return pd.DataFrame({"choice": draw.random.choice(names, count, p=shares)})

    return confirmed(draw, answers, lead)


@check("confirm", "a lead of 0.5 deviations", "ratings", runs=100)
def confirm_ratings(draw):
    lead = 0.5 * draw.planted

    def answers(count):
        values = draw.random.normal([5 + lead, 5, 5], 1, (count, 3))
        return pd.DataFrame(values, columns=["new", "p", "q"])

    return confirmed(draw, answers, lead)


def part_worths_covered(result, draw):
    table = result.tables["part_worths"]
    truth = [
        WORTHS[list(LEVELS).index(name), LEVELS[name].index(level)]
        for name, level in zip(table["attribute"], table["level"], strict=True)
    ]
    return covered(table, draw.planted * np.array(truth))


def conjoint_claims(result):
    named = ("wins", "wins_only", "joint_lead", "levels_differ")
    return {
        "an attribute": said(result, "conjoint.cancels", *(f"logit.{own}" for own in named)),
        "a group": said(result, "conjoint.groups_differ"),
    }


@check("conjoint", EFFECT, "ratings", layouts=BY_PERSON, runs=60)
def conjoint_ratings(draw):
    frame, options = card_answers(draw, ratings(draw, draw.people))
    result = ko.conjoint(frame, cards=named(CARDS), response="rating", by="region", **options)
    intervals = part_worths_covered(result, draw)
    return Outcome(result.stats["beats_chance"], conjoint_claims(result), intervals)


@check("conjoint", EFFECT, "ranks, with segments", layouts=(PLAIN,), runs=50)
def conjoint_ranks(draw):
    ranks = (-ratings(draw, draw.people, CARDS[:9])).argsort(axis=1).argsort(axis=1) + 1
    frame, options = card_answers(draw, ranks)
    result = ko.conjoint(frame, cards=named(CARDS[:9]), response="rank", segments="2-4", **options)
    claims = conjoint_claims(result) | {"segments": result.stats["segments_beat_chance"]}
    del claims["a group"]
    intervals = () if draw.planted else part_worths_covered(result, draw)
    return Outcome(result.stats["beats_chance"], claims, intervals)
