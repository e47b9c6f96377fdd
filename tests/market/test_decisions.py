import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import softmax

import konomi as ko
from konomi.market import search
from tests.support import best_worst, choices, rated_cards, refused, text_of

CARDS, RATINGS, _ = rated_cards()
RIVALS = pd.DataFrame(
    {
        "product": ["x", "y"],
        "brand": ["a", "c"],
        "size": ["large", "small"],
        "price": ["$20", "$10"],
    }
)
COSTS = pd.DataFrame({"attribute": ["brand", "size"], "level": ["b", "large"], "cost": [4, 3]})
EVERY = pd.DataFrame(
    itertools.product("abc", ["small", "large"], ["$10", "$20", "$30"]), columns=RIVALS.columns[1:]
)


def by_hand(fit, line, rule, aim, exponent, ours):
    market, worths = pd.concat([line, RIVALS.iloc[:, 1:]]), fit.tables["individual_part_worths"]
    utility = sum(
        worths[[f"{name}: {level}" for level in column]].to_numpy()
        for name, column in market.items()
    )
    best = utility > utility.max(axis=1, keepdims=True) - 1e-9
    chances = (
        best / best.sum(axis=1, keepdims=True)
        if rule == "first-choice"
        else softmax(exponent * utility, axis=1)
    )
    price = market["price"].str[1:].astype(float)
    value = {
        "share": 0 * price + 1,
        "revenue": price,
        "profit": price - 5 - 4 * (market["brand"] == "b") - 3 * (market["size"] == "large"),
    }
    return chances.mean(axis=0) @ (value[aim] * np.array([1] * len(line) + [ours, 0]))


@settings(max_examples=16)
@given(
    seed=st.integers(0, 99),
    rule=st.sampled_from(["first-choice", "share-of-preference"]),
    aim=st.sampled_from(["share", "revenue", "profit"]),
    size=st.integers(1, 2),
    exponent=st.sampled_from([1, 200]),
    ours=st.integers(0, 1),
)
def test_the_search_finds_what_enumeration_finds(seed, rule, aim, size, exponent, ours):
    fit = ko.conjoint(rated_cards(25, seed)[1].round(), cards=CARDS, scale="-9-30")
    allowed = EVERY.query("not (brand == 'b' and price == '$10')")
    best = max(
        by_hand(fit, allowed.iloc[list(rows)], rule, aim, exponent, ours)
        for rows in itertools.combinations(range(16), size)
    )
    found = ko.ideal_product(
        fit,
        products=RIVALS.assign(ours=[ours, 0]),
        aim=aim,
        line=size,
        rule=rule,
        exponent=None if rule == "first-choice" else exponent,
        costs=COSTS,
        base_cost=5,
        prohibit="brand=b & price=10",
    )
    assert found.stats["sample_our_share" if aim == "share" else f"sample_{aim}"] == pytest.approx(
        best
    )
    assert found.stats["exact"]


@pytest.mark.parametrize("size", [1, 2])
def test_the_local_search_reaches_the_exact_answer(size, monkeypatch):
    attributes = {**{name: list("wxyz") for name in "abcd"}, "price": ["$1", "$2", "$3"]}
    cards, random = ko.design(attributes, cards=24).tables["cards"], np.random.default_rng(size)
    design = pd.get_dummies(cards.iloc[:, 1:]).to_numpy()
    ratings = pd.DataFrame(random.normal(size=(80, 19)) @ design.T).set_axis(
        [f"card{n}" for n in range(1, 25)], axis=1
    )
    fit = ko.conjoint(ratings, cards=cards)
    options = {
        "products": cards[:4].assign(availability=[1, 0.5, 1, 0.7]),
        "aim": "revenue",
        "line": size,
        "exponent": 1,
    }
    exact = ko.ideal_product(fit, **options)
    monkeypatch.setattr(search, "MOST_WORK", 0)
    monkeypatch.setattr(search, "STEP_WORK", 80 * 4 * 64)
    searched = ko.ideal_product(fit, **options)
    assert (exact.stats["exact"], searched.stats["exact"]) == (True, False)
    assert searched.stats["sample_revenue"] == pytest.approx(exact.stats["sample_revenue"])


def test_allowed_amounts_costs_by_the_unit_and_interactions():
    fit = ko.conjoint(RATINGS, cards=CARDS, linear="price", interactions="size*price")
    costs = pd.DataFrame({"attribute": ["price"], "level": [None], "cost": [0.25]})
    found = ko.ideal_product(
        fit, products=RIVALS, allow=["brand=a", "price=12.5,17"], costs=costs, exponent=1
    )
    table = found.tables["finalists"]
    assert (set(table["brand"]), set(table["price"]), len(table)) == ({"a"}, {"$12.5", "$17"}, 4)
    assert list(table["profit"]) == pytest.approx(
        list(table["share"] * table["price"].str[1:].astype(float) * 0.75)
    )
    again = ko.simulate(
        fit,
        products=pd.concat([table[["brand", "size", "price"]][:1].assign(product="z"), RIVALS]),
        exponent=1,
    )
    shares = found.tables["shares"]
    assert again.tables["shares"]["share"][0] == pytest.approx(shares["in_sample"][0])
    assert shares["share"][0] == pytest.approx(table["share"][0])


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        ({"aim": "profit"}, "needs costs"),
        ({"prohibit": "brand=a,b,c"}, "fewer than 1"),
        ({"allow": "price=99"}, "--extrapolate"),
        ({"costs": COSTS.replace("b", "z")}, "“z”"),
    ],
)
def test_a_bad_request_is_named(options, fragment):
    with refused(fragment):
        ko.ideal_product(ko.conjoint(RATINGS, cards=CARDS), products=RIVALS, **options)


def test_from_attributes_to_the_truly_best_product_and_its_confirmation(tmp_path):
    attributes = {
        "brand": ["ours", "theirs"],
        "battery": ["1 day", "2 days", "3 days"],
        "camera": ["basic", "good", "pro"],
        "price": ["$200", "$300", "$400", "$500"],
    }
    means = np.array([0.2, 0, -0.8, 0.5, 0.6, -0.9, -0.2, 1.1, 1.5, 0.9, -0.6, -1.8])
    random, columns = (
        np.random.default_rng(1),
        [(n, level) for n, own in attributes.items() for level in own],
    )

    def marks(frame):
        return np.column_stack([frame[name] == level for name, level in columns]).astype(float)

    made = ko.design(attributes, versions=30, with_none=True, fixed_tasks=2)
    out, shown = made.report(tmp_path / "design"), made.tables["as_shown"]
    people, rows = means + random.normal(0, 0.5, (400, 12)), []
    for number, tastes in enumerate(people):
        own = pd.concat([shown[shown["Version"] == version] for version in (number % 30 + 1, 0)])
        utility = np.pad((marks(own) @ tastes).reshape(14, 3), ((0, 0), (0, 1)))
        rows.append([number % 30 + 1, *(utility + random.gumbel(size=(14, 4))).argmax(axis=1) + 1])
    answers = pd.DataFrame(rows, columns=["version", *(f"choice{n}" for n in range(1, 15))])
    fit = ko.hierarchical_bayes(
        answers,
        design=out / "tables/design.csv",
        levels=out / "tables/levels.csv",
        negative="price",
        holdout_tasks="fixed",
    )
    assert fit.stats["holdout_mae"] < 0.04

    rivals = pd.DataFrame(
        [["A", "theirs", "2 days", "good", "$300"], ["B", "theirs", "1 day", "basic", "$200"]],
        columns=["product", *attributes],
    )
    costs = pd.DataFrame(
        {
            "attribute": ["battery", "battery", "camera", "camera"],
            "level": ["2 days", "3 days", "good", "pro"],
            "cost": [15, 70, 25, 50],
        }
    )
    proposal = ko.ideal_product(
        ko.load(fit.save(tmp_path / "fit.konomi")),
        products=rivals,
        costs=costs,
        base_cost=60,
        allow="brand=ours",
    )

    market = means + random.normal(0, 0.5, (20_000, 12))

    def true_shares(product):
        return softmax(
            np.pad(market @ marks(pd.concat([product, rivals])).T, ((0, 0), (0, 1))), axis=1
        ).mean(axis=0)

    every = pd.DataFrame(itertools.product(*attributes.values()), columns=list(attributes)).query(
        "brand == 'ours'"
    )
    cost = dict(zip(costs["level"], costs["cost"], strict=True))
    margin = (
        every["price"].str[1:].astype(int)
        - 60
        - every[["battery", "camera"]].map(lambda level: cost.get(level, 0)).sum(axis=1)
    )
    best = every.iloc[[np.argmax([true_shares(every[n : n + 1])[0] for n in range(36)] * margin)]]
    assert list(proposal.tables["finalists"].loc[0, list(attributes)]) == list(best.iloc[0])

    follow_up = pd.DataFrame(
        {
            "Which would you buy?": random.choice(
                ["提案", "A", "B", "None"], 500, p=true_shares(best)
            )
        }
    )
    confirmed = ko.confirm(follow_up, prediction=proposal)
    assert confirmed.stats["wins"]
    assert "no clear difference from the predicted" in text_of(confirmed)


def test_confirmation_by_ratings_is_a_paired_test():
    ratings = RATINGS[["card1", "card5", "card9"]].set_axis(["old", "new", "other"], axis=1)
    found = ko.confirm(ratings, proposal="new")
    leads, test = (
        found.tables["leads"].set_index("product"),
        stats.ttest_rel(ratings["new"], ratings["old"]),
    )
    assert leads.loc["old", "p_value"] == pytest.approx(test.pvalue)
    assert list(leads.loc["old", ["low", "high"]]) == pytest.approx(
        list(test.confidence_interval())
    )
    assert found.tables["shares"]["actual_share"][1] == pytest.approx(
        (ratings.idxmax(axis=1) == "new").mean(), abs=0.01
    )


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [
        ((70, 30), "wins"),
        ((52, 48), "no clear difference"),
        ((30, 70), "does not win"),
        ((3, 0), "no clear difference"),
    ],
)
def test_the_verdict_follows_the_evidence(counts, verdict):
    predicted = ko.simulate(ko.conjoint(RATINGS, cards=CARDS), products=RIVALS)
    found = ko.confirm(
        pd.DataFrame({"choice": np.repeat(["x", "y"], counts)}), prediction=predicted
    )
    assert verdict in str(found.notes[0])
    assert found.stats["predicted_share"] == pytest.approx(predicted.tables["shares"]["share"][0])


@settings(max_examples=15)
@given(seed=st.integers(0, 999), size=st.integers(1, 5), forced=st.booleans())
def test_turf_finds_what_enumeration_finds(seed, size, forced):
    random = np.random.default_rng(seed)
    picks = pd.DataFrame(
        random.random((50, 10)) < random.uniform(0.05, 0.4, 10), columns=list("abcdefghij")
    )
    weights = random.uniform(0.5, 2, 50)
    found = ko.turf(picks.assign(w=weights), size=size, weight="w", include="j" if forced else None)
    sets = (list(own) for own in itertools.combinations(picks, size) if "j" in own or not forced)
    reaches = sorted(
        (weights @ picks[own].any(axis=1) / weights.sum() for own in sets), reverse=True
    )
    assert list(found.tables["runners_up"].query("size == @size")["sample_reach"]) == pytest.approx(
        reaches[:5]
    )


def test_turf_reads_a_maxdiff_result(tmp_path):
    fit = ko.maxdiff(best_worst(60)[0], iterations=100)
    found = ko.turf(fit.save(tmp_path / "fit.konomi"), size=2, top=1)
    favourites = (
        fit.tables["individual_scores"].iloc[:, 1:].idxmax(axis=1).value_counts(normalize=True)
    )
    assert found.stats["sample_reach"] == pytest.approx(favourites[:2].sum())
    with refused("hierarchical Bayes"):
        ko.turf(ko.maxdiff(best_worst(60)[0], method="logit"))


def test_turf_finds_no_winner_in_a_maxdiff_of_noise():
    answers = best_worst(80)[0]
    shuffled = answers.groupby(["respondent", "set"])["value"].transform(
        np.random.default_rng(0).permutation
    )
    fit = ko.maxdiff(answers.assign(value=shuffled), iterations=200)
    found = ko.turf(fit, size=2, top=2)
    assert not found.stats["beats_chance"]
    assert found.stats["reach"] == pytest.approx(13 / 28, abs=0.02)
    assert ko.turf(fit, size=2, where="respondent>50").stats["respondents"] == 30


def test_a_product_that_cannot_cover_its_cost_is_not_called_best():
    rivals = pd.DataFrame({"product": ["A"], "brand": ["a"], "price": [2.0]})
    found = ko.ideal_product(ko.logit(choices(100)), products=rivals, base_cost=5)
    assert str(found.notes_of("finding")[0]).startswith("No candidate makes a profit")
