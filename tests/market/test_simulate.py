import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

import konomi as ko
from tests.support import (
    answered,
    choices,
    offers,
    rated_cards,
    refused,
    segmented,
    text_of,
    varied,
    with_fixed_task,
    with_none,
)

SHELF = pd.DataFrame(
    {"product": ["new", "old", "cheap"], "brand": ["b", "a", "c"], "price": [2.5, 2, 1.5]}
)
CARDS, RATINGS, _ = rated_cards()
RATED_SHELF = pd.DataFrame(
    {"brand": ["b", "a", "c"], "size": ["small", "large", "large"], "price": ["$20", "$20", "$10"]}
)


@pytest.fixture(scope="module")
def fit():
    return ko.latent_class(segmented(200), classes=2)


@pytest.fixture(scope="module")
def rated():
    return ko.conjoint(RATINGS, cards=CARDS)


def shares(fit, products, **options):
    return ko.simulate(fit, products=products, **options).tables["shares"]["share"].to_numpy()


def by_class(fit, shelf, exponent=1.0):
    design = np.column_stack([shelf["brand"] == "b", shelf["brand"] == "c", shelf["price"]])
    return fit.solution.shares @ softmax(exponent * fit.solution.betas @ design.T, axis=1)


def test_the_journey_example(shared):
    fit = ko.conjoint(
        shared / "conjoint/journey_ratings.csv", cards=shared / "conjoint/journey_cards.csv"
    )
    rows = [
        ["vacation", "own", "summer", "1-2-3 star_hotel"],
        ["vacation", "organized", "summer", "4-5 star_hotel"],
        ["health", "own", "winter", "4-5 star_hotel"],
        ["cognitive", "organized", "summer", "hostel"],
        ["business", "organized", "winter", "guesthouse"],
    ]
    rules = ko.simulate(
        fit, products=pd.DataFrame(rows, columns=["purpose", "form", "season", "accommodation"])
    ).tables["rules"]
    assert list(100 * rules["first_choice"]) == pytest.approx(
        [20.26, 11.44, 31.05, 24.84, 12.42], abs=0.2
    )
    assert list(100 * rules["share_of_preference"]) == pytest.approx(
        [20.05, 14.15, 29.67, 22.70, 13.43], abs=0.006
    )


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("logit", {}),
        ("latent_class", {"classes": 2}),
        ("mixed_logit", {}),
        ("hierarchical_bayes", {}),
    ],
)
def test_every_model_simulates_what_it_predicts(model, options):
    found = getattr(ko, model)(with_none(offers(80, 8)), **options)
    expected = found.predict(SHELF, none=True)["probability"]
    assert shares(found, SHELF) == pytest.approx(expected, abs=0.008)
    assert shares(found, SHELF, with_none=False) == pytest.approx(
        found.predict(SHELF, none=False)["probability"], abs=0.008
    )


def test_respondents_own_variables_and_weights_count():
    frame = segmented(120).eval("w = 1 + 2 * second")
    found = ko.logit(frame, interactions="second*price,brand*second", weight="w")
    each = [found.predict(SHELF.assign(second=value))["probability"] for value in (0, 1)]
    part = frame.eval("w * second").sum() / frame["w"].sum()
    result = ko.simulate(found, products=SHELF, by="second")
    assert list(result.tables["shares"]["share"]) == pytest.approx(
        list((1 - part) * each[0] + part * each[1])
    )
    assert list(result.tables["groups"]["share"]) == pytest.approx([*each[0], *each[1]])


def test_groups_add_up_to_the_market(fit):
    people = pd.DataFrame({"respondent": range(1, 201), "region": ["east", "west"] * 100})
    result = ko.simulate(fit, products=SHELF, by="class,region", respondents=people)
    groups, whole = result.tables["groups"], result.tables["shares"]["share"]
    assert list(
        groups.query("variable == 'region'").groupby("product", sort=False)["share"].mean()
    ) == pytest.approx(list(whole))
    assert "By “class”, “new” does best" in text_of(result)
    assert "By “region”, there is no clear difference" in text_of(result)


def test_a_twin_splits_a_share_except_under_the_logit_rule(rated):
    one, two = (
        ko.simulate(rated, products=RATED_SHELF.iloc[rows]).tables["rules"]
        for rows in ([0, 1, 2], [0, 0, 1, 2])
    )
    for rule in ("first_choice", "randomised_first_choice"):
        assert list(two[rule]) == pytest.approx(
            [one[rule][0] / 2, one[rule][0] / 2, *one[rule][1:]]
        )
    assert two["share_of_preference"][:2].sum() > one["share_of_preference"][0] + 0.05


def test_randomised_first_choice_matches_the_logit_for_dissimilar_products(fit):
    assert shares(fit, SHELF, rule="randomised-first-choice") == pytest.approx(
        shares(fit, SHELF), abs=0.05
    )


@given(part=st.floats(0, 1))
def test_prices_between_levels_are_interpolated(rated, part):
    worths = rated.tables["individual_part_worths"]
    price = (1 - part) * worths["price: $20"] + part * worths["price: $30"]
    gap = worths["brand: b"] + price - worths["brand: a"] - worths["price: $10"]
    shelf = pd.DataFrame({"brand": ["b", "a"], "size": "large", "price": [20 + 10 * part, 10]})
    assert shares(rated, shelf, rule="share-of-preference")[0] == pytest.approx(
        (1 / (1 + np.exp(-gap))).mean()
    )


def test_extrapolation_is_never_silent(rated, fit):
    for model, shelf in (
        (rated, RATED_SHELF.assign(price=[35, 20, 10])),
        (fit, SHELF.assign(price=[9, 2, 2])),
    ):
        with refused("outside", "--extrapolate"):
            ko.simulate(model, products=shelf)
        assert "extrapolation" in text_of(ko.simulate(model, products=shelf, extrapolate=True))


def test_availability_is_a_mixture_of_shelves(fit):
    chances, expected = np.array([0.5, 0.8, 0.9]), np.zeros(3)
    for stocked in map(np.array, itertools.product([False, True], repeat=3)):
        if stocked.any():
            expected[stocked] += np.where(stocked, chances, 1 - chances).prod() * by_class(
                fit, SHELF[stocked]
            )
    tables = ko.simulate(fit, products=SHELF.assign(availability=["50%", "80%", "90%"])).tables
    assert list(tables["shares"]["share"]) == pytest.approx(expected / expected.sum(), abs=1e-5)
    assert list(tables["shares"]["unadjusted"]) == pytest.approx(by_class(fit, SHELF), abs=1e-5)
    assert list(tables["sensitivity"].query("current")["share"]) == pytest.approx(
        [tables["shares"]["share"][0]] * 2
    )


@pytest.mark.parametrize("rule", ["share-of-preference", "randomised-first-choice"])
def test_base_shares_are_reproduced_before_the_new_product_enters(fit, rule):
    result = ko.simulate(fit, products=SHELF.assign(base_share=[None, 60, 20]), rule=rule)
    source = result.tables["source"]
    assert list(source["share_before"]) == pytest.approx([0.75, 0.25], abs=1e-3)
    assert (source["share_before"] - source["share"]).sum() == pytest.approx(
        result.tables["shares"]["share"][0]
    )
    assert list(result.tables["shares"]["unadjusted"]) == pytest.approx(
        shares(fit, SHELF, rule=rule)
    )


def test_the_exponent_is_tuned_on_holdouts(fit):
    tasks = [
        SHELF.assign(task=n, price=prices)
        for n, prices in enumerate(([2.5, 2, 1.5], [1.2, 3, 3.5]))
    ]
    holdouts = pd.concat([task.assign(share=by_class(fit, task, 0.4)) for task in tasks])
    result = ko.simulate(fit, products=SHELF, holdouts=holdouts)
    assert result.stats["exponent"] == pytest.approx(0.4, abs=0.005)
    assert shares(fit, SHELF, exponent=0.4) == pytest.approx(by_class(fit, SHELF, 0.4), abs=1e-5)
    held = ko.logit(with_fixed_task(), holdout_tasks="fixed")
    shelf = pd.DataFrame({"brand": ["c", "a", "b"], "price": [1.5, 2, 3]})
    actual = held.tables["holdout_shares"]["actual_share"].to_numpy()
    before, after = (
        np.square(shares(held, shelf, tune=flag) - actual).sum() for flag in (False, True)
    )
    assert after <= before


def test_curves_and_willingness_to_pay_follow_from_the_shares(fit):
    tables = ko.simulate(fit, products=SHELF.assign(cost=1.0), focus="old").tables
    for _, row in tables["demand"][::7].iterrows():
        share = by_class(fit, SHELF.assign(price=[2.5, row["price"], 1.5]))[1]
        assert [row["share"], row["profit"]] == pytest.approx(
            [share, share * (row["price"] - 1)], abs=1e-5
        )
    better = tables["willingness_to_pay"].set_index("level").loc["b"]
    again = by_class(fit, SHELF.assign(brand=["b", "b", "c"], price=[2.5, 2 + better["wtp"], 1.5]))
    assert again[1] == pytest.approx(tables["shares"]["share"][1], abs=1e-5)
    assert better["low"] < better["wtp"] < better["high"]


def test_for_a_plain_logit_willingness_to_pay_is_the_ratio_of_coefficients():
    found = ko.logit(varied(200, brand=0, price=0)[0])
    tables = ko.simulate(found, products=SHELF, focus="old").tables
    ratios = list(found.beta[:2] / -found.beta[2])
    assert list(tables["willingness_to_pay"]["wtp"]) == pytest.approx(ratios, abs=1e-5)
    assert list(tables["coefficient_ratios"]["wtp"]) == pytest.approx(ratios)
    dear = ko.simulate(found, products=SHELF.assign(price=[2, 3.9, 2]), focus="old").tables[
        "willingness_to_pay"
    ]
    assert (dear["status"][0], np.isnan(dear["wtp"][0])) == ("above_prices", True)


def covered(make_fit, shelf, truth, runs, **options):
    tables = [
        ko.simulate(make_fit(seed), products=shelf, **options).tables["shares"]
        for seed in range(runs)
    ]
    return np.mean([(table["low"] < truth) & (truth < table["high"]) for table in tables])


NAMED = SHELF.rename(columns={"price": "x"})  # with no price, each run skips the curves


@pytest.mark.parametrize(
    ("model", "runs", "options"),
    [("mixed_logit", 40, {}), ("hierarchical_bayes", 30, {"iterations": 160, "chains": 2})],
)
def test_intervals_cover_a_population_s_true_shares(model, runs, options):
    design = np.column_stack([SHELF["brand"] == "b", SHELF["brand"] == "c", SHELF["price"]])
    truth = softmax(varied(200_000, 1)[1] @ design.T, axis=1).mean(axis=0)

    def make_fit(seed):
        return getattr(ko, model)(varied(100, 8, seed)[0].rename(columns={"price": "x"}), **options)

    assert 0.88 <= covered(make_fit, NAMED, truth, runs) <= 0.995


def test_intervals_cover_the_true_shares_of_classes():
    design = np.column_stack([SHELF["brand"] == "b", SHELF["brand"] == "c", SHELF["price"]])
    truth = [0.65, 0.35] @ softmax(
        np.array([[0.8, -0.5, -0.9], [-1.5, 1.5, -0.2]]) @ design.T, axis=1
    )

    def make_fit(seed):
        return ko.latent_class(
            segmented(150, seed=seed).rename(columns={"price": "x"}), classes=2, starts=3
        )

    assert 0.89 <= covered(make_fit, NAMED, truth, 60) <= 0.99


def test_an_attribute_of_some_products_and_position_constants():
    frame = offers(150, 8).assign(
        alternative=lambda f: f["alternative"].map({1: "A", 2: "B", 3: "C"})
    )
    frame["range"] = np.where(
        frame["brand"] == "c", np.random.default_rng(1).choice(["near", "far"], len(frame)), None
    )
    found = ko.logit(
        answered(frame, (frame["range"] == "far") - frame["price"] + (frame["alternative"] == "A"))
    )
    shelf = SHELF.assign(range=[None, None, "far"])
    assert shares(found, shelf) == pytest.approx(found.predict(shelf)["probability"])
    with refused("“range” is empty"):
        ko.simulate(found, products=SHELF.assign(range=[None, "far", None]))
    with refused("“range”"):
        ko.logit(answered(frame.replace("near", "far"), frame["price"]))
    assert "range" not in set(ko.simulate(found, products=shelf).tables["sensitivity"]["attribute"])


@pytest.mark.parametrize(
    ("shelf", "options", "fragment"),
    [
        (SHELF.replace("b", "d"), {}, "“d”"),
        (SHELF.drop(columns="price"), {}, "“price”"),
        (SHELF.assign(price=[2, None, 2]), {}, "index 1"),
        (SHELF[:1], {}, "at least two"),
        (SHELF.assign(product="x"), {}, "already called"),
        (SHELF.assign(availability=[1, 200, 1]), {}, "0% to 100%"),
        (SHELF.assign(base_share=[None, None, 1]), {}, "at least two products that have one"),
        (SHELF, {"tune": True}, "no fixed holdout"),
        (SHELF, {"with_none": True}, "None"),
        (SHELF, {"focus": "nwe"}, "Did you mean “new”?"),
    ],
)
def test_bad_input_is_named(fit, shelf, options, fragment):
    with refused(fragment):
        ko.simulate(fit, products=shelf, **options)


def test_forced_classes_are_not_said_to_differ():
    fit = ko.latent_class(choices(100), classes=3)
    shelf = pd.DataFrame({"product": ["A", "B"], "brand": ["a", "b"], "price": [2.0, 3.0]})
    assert "convenient split" in text_of(ko.simulate(fit, products=shelf, by="class"))
