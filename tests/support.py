"""Simulated choices, and the plain NumPy likelihood that the kernel is checked against."""

import itertools
import json
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

import konomi as ko

REFERENCE = Path(__file__).parent / "reference"
CATSUP = Path(ko.__file__).parent / "examples" / "catsup.csv"
R = json.loads((REFERENCE / "answers.json").read_text())
R_INDIVIDUAL = json.loads((REFERENCE / "individual.json").read_text())
TASTE = {"b": 0.8, "c": -0.5, "price": -0.9}


def survey():
    return pd.read_csv(REFERENCE / "simulated_survey.csv")


def offers(people=40, tasks=6, size=3, seed=0):
    random, rows = np.random.default_rng(seed), np.arange(people * tasks * size)
    return pd.DataFrame(
        {
            "respondent": rows // (tasks * size) + 1,
            "task": rows // size % tasks + 1,
            "alternative": rows % size + 1,
            "brand": random.choice(["a", "b", "c"], len(rows)),
            "price": random.uniform(1, 4, len(rows)).round(2),
        }
    )


def utility(frame, taste=TASTE):
    return frame["brand"].map(taste).fillna(0) + taste["price"] * frame["price"]


def ranks(frame, utilities, seed=0):
    noisy = utilities + np.random.default_rng([seed, 1]).gumbel(size=len(frame))
    return noisy.groupby([frame["respondent"], frame["task"]]).rank(ascending=False).astype(int)


def answered(frame, utilities, seed=0):
    return frame.assign(chosen=(ranks(frame, utilities, seed) == 1).astype(int))


def choices(people=40, tasks=6, size=3, seed=0):
    frame = offers(people, tasks, size, seed)
    return answered(frame, utility(frame), seed)


def segmented(people=150, tasks=8, seed=0, other=None, share=0.35):
    """Two classes. `second` says who is in the smaller one."""
    frame, other = offers(people, tasks, seed=seed), other or {"b": -1.5, "c": 1.5, "price": -0.2}
    second = np.random.default_rng([seed, 2]).random(people) < share
    frame["second"] = second[frame["respondent"] - 1].astype(int)
    return answered(frame, utility(frame).where(frame["second"] == 0, utility(frame, other)), seed)


def widened(long, name="{column}.{alternative}", columns=("brand", "price")):
    keys = ["respondent", "task"]
    wide = long.pivot(index=keys, columns="alternative", values=list(columns)).infer_objects()
    wide.columns = [name.format(column=c, alternative=a) for c, a in wide.columns]
    wide["choice"] = long[long["chosen"] == 1].set_index(keys)["alternative"]
    return wide.reset_index()


def oracle(design, task, chosen, beta):
    """The log-likelihood of each task, and its gradient."""
    values, gradients = [], []
    for one in np.unique(task):
        x, won = design[task == one], chosen[task == one] == 1
        logs = x @ beta - logsumexp(x @ beta)
        values.append(logs[won][0])
        gradients.append(x[won][0] - np.exp(logs) @ x)
    return np.array(values), np.array(gradients)


def estimates(fit, column="estimate"):
    return fit.tables["coefficients"].set_index("term")[column]


def assert_same_fit(fit, expected):
    for name in ("log_likelihood", "parameters", "respondents", "tasks"):
        assert fit.stats[name] == pytest.approx(expected.stats[name], rel=1e-9), name
    ours, theirs = (sorted(found.tables["part_worths"]["part_worth"]) for found in (fit, expected))
    assert ours == pytest.approx(theirs, abs=1e-5)


def text_of(result):
    return " ".join(map(str, result.notes))


@contextmanager
def refused(*fragments):
    """Expect a KonomiError that has these words in English, and can be said in Japanese."""
    with pytest.raises(ko.KonomiError) as caught:
        yield caught
    for fragment in fragments:
        assert fragment in caught.value.render("en")
    assert caught.value.render("ja") != caught.value.render("en")


def panel():
    """Simulated in R, with normal tastes."""
    return pd.read_csv(REFERENCE / "simulated_panel.csv")


def varied(people=300, tasks=10, seed=0, brand=0.8, price=0.5):
    """Normal tastes around TASTE. Also returns each person's coefficients."""
    frame, random = offers(people, tasks, seed=seed), np.random.default_rng([seed, 3])
    brands = random.normal([0, TASTE["b"], TASTE["c"]], brand, (people, 3))
    slopes, person = random.normal(TASTE["price"], price, people), frame["respondent"] - 1
    own = brands[person, frame["brand"].map("abc".index)] + slopes[person] * frame["price"]
    return answered(frame, own, seed), np.column_stack([brands[:, 1:] - brands[:, :1], slopes])


def best_worst(people=120, sets=8, items=8, size=4, spread=0.8, seed=0):
    """Long MaxDiff data, and each person's true utilities."""
    random = np.random.default_rng([seed, 4])
    truth = np.linspace(-1, 2, items) + random.normal(0, spread, (people, items))
    item = random.random((people, sets, items)).argsort()[..., :size]
    own = np.take_along_axis(truth[:, None], item, axis=2)
    best = (own + random.gumbel(size=own.shape)).argmax(axis=2)[..., None] == np.arange(size)
    worst = (np.where(best, -np.inf, -own) + random.gumbel(size=own.shape)).argmax(axis=2)
    person, task, position = np.indices(item.shape).reshape(3, -1) + 1
    value = best * 1 - (worst[..., None] == np.arange(size))
    columns = {"respondent": person, "set": task, "position": position, "item": item.ravel() + 1}
    return pd.DataFrame({**columns, "value": value.ravel()}), truth


def rated_cards(people=60, seed=0, noise=0.7):
    """Twelve cards, wide ratings of them, and each person's worth of b, c, large and one unit
    of price.
    """
    random = np.random.default_rng([seed, 5])
    grid = itertools.product("abc", ["small", "large"], ["$10", "$20", "$30"])
    cards = pd.DataFrame(grid, columns=["brand", "size", "price"]).drop([2, 3, 7, 11, 12, 16])
    cards.insert(0, "card", [f"card{number}" for number in range(1, 13)])
    truth = random.normal([1, -0.5, 0.8, -0.1], [0.8, 0.8, 0.5, 0.03], (people, 4))
    columns = [cards["brand"] == "b", cards["brand"] == "c", cards["size"] == "large"]
    design = np.column_stack([*columns, cards["price"].str[1:].astype(float)])
    values = (
        random.normal(7, 1, (people, 1)) + truth @ design.T + random.normal(0, noise, (people, 12))
    )
    ratings = pd.DataFrame(values.round(2), columns=list(cards["card"]))
    ratings.insert(0, "respondent", np.arange(people) + 1)
    return cards.reset_index(drop=True), ratings, truth


def with_fixed_task(people=200):
    frame = offers(people, 6)
    fixed, turn = frame["task"] == 3, (frame["alternative"] + frame["respondent"]) % 3
    frame.loc[fixed, "brand"] = turn.map(dict(enumerate("abc")))
    frame.loc[fixed, "price"] = turn.map(dict(enumerate([2.0, 3.0, 1.5])))
    return answered(frame, utility(frame)).assign(w=1 + frame["respondent"] % 2)


def with_none(frame):
    none = frame[frame["alternative"] == 1].assign(alternative="None", brand=None, price=None)
    both = pd.concat([frame.astype({"alternative": str}), none], ignore_index=True)
    shift = np.random.default_rng(0).normal(-1.5, 1, both["respondent"].max() + 1)[
        both["respondent"]
    ]
    return answered(both, utility(both.astype({"price": float})).fillna(pd.Series(shift)))


def images():
    """Simulated in R: 50 people rate six products on nine items, and overall."""
    return pd.read_csv(REFERENCE / "simulated_images.csv")


def ideal_ratings(people=60, products=12, seed=0, noise=0.0):
    """Ratings that fall with the distance from an ideal point; the products; the ideal points."""
    random = np.random.default_rng([seed, 6])
    places, ideals = random.normal(0, 1, (products, 2)), random.normal(0, 0.8, (people, 2))
    liking = 9 - cdist(ideals, places) + random.normal(0, noise, (people, products))
    frame = pd.DataFrame(liking, columns=[f"p{number}" for number in range(products)])
    return frame.rename_axis("respondent").reset_index(), places, ideals


def as_matrix(distances):
    names = [f"p{number}" for number in range(len(distances))]
    return pd.DataFrame(distances, pd.Index(names, name="name"), names).reset_index()


def stacked_matrices(people=6, seed=0):
    """Each person's distances on one map that they stretch; the map; their weights."""
    random = np.random.default_rng([seed, 7])
    places, weights = random.normal(size=(10, 2)), random.uniform(0.1, 1, (people, 2))
    parts = {f"s{n}": as_matrix(cdist(*[places * np.sqrt(w)] * 2)) for n, w in enumerate(weights)}
    return pd.concat(parts, names=["subject"]).reset_index(0), places, weights


R_DRIVERS = json.loads((REFERENCE / "drivers.json").read_text())
ITEMS = ["q1", "q2", "q3", "q4", "q5"]


def people():
    """Simulated in R: 240 respondents' backgrounds, ratings and purchases."""
    return pd.read_csv(REFERENCE / "simulated_people.csv")


def ladders():
    chains = ["light > portable > freedom"] * 5 + [
        "light > portable > saves time > family",
        "cheap > saves money > family",
    ] * 3
    return pd.DataFrame({"respondent": [1, 1, *range(2, 11)], "ladder_text": chains})
