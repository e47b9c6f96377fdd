from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import linprog

import konomi as ko
from tests.support import (
    CATSUP,
    REFERENCE,
    TASTE,
    R,
    answered,
    assert_same_fit,
    choices,
    estimates,
    offers,
    oracle,
    segmented,
    survey,
    text_of,
    utility,
)

SINGLE = {"choice": "chosen", "ignore": "rank"}
RANKED = {"rank": "rank", "ignore": "chosen"}


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("plain", SINGLE),
        ("weighted", {**SINGLE, "weight": "w"}),
        ("interaction", {**SINGLE, "interactions": "brand*price"}),
        ("by_age", {**SINGLE, "interactions": [("price", "age")]}),
        ("full_ranking", RANKED),
        ("top_two", RANKED),
    ],
)
def test_it_agrees_with_r(case, options):
    frame = survey()
    if case == "top_two":
        frame["rank"] = frame["rank"].where(frame["rank"] <= 2)
    fit = ko.logit(frame, **options)
    assert fit.stats["log_likelihood"] == pytest.approx(R[case]["log_likelihood"], abs=1e-6)
    for column, expected in R[case]["coefficients"].items():
        assert list(estimates(fit, column)) == pytest.approx(expected, rel=1e-4), column
    if case != "by_age":  # there, R's smaller models also drop the interaction
        assert list(fit.tables["tests"]["chi_square"][:2]) == pytest.approx(
            R[case]["chi_square"], rel=1e-5
        )


def test_separated_data_gets_firths_estimates_and_says_so():
    fit = ko.logit(REFERENCE / "simulated_separation.csv")
    assert list(estimates(fit)) == pytest.approx(R["firth"]["estimate"], abs=1e-5)
    assert fit.stats["firth"]
    assert "“brand: c” predicts some choices perfectly" in text_of(fit)
    table = fit.tables["coefficients"]
    assert (table["high"] - table["estimate"] > 1.96 * table["std_error"]).all()


@given(seed=st.integers(0, 9999), tasks=st.integers(4, 12))
def test_firth_is_used_exactly_when_a_linear_programme_finds_separation(seed, tasks):
    frame = offers(2, tasks // 2 + 1, seed=seed)
    frame = answered(frame, 3 * utility(frame), seed)
    x = np.column_stack([frame["brand"] == "b", frame["brand"] == "c", frame["price"]])
    lead = x[frame["chosen"] == 1].repeat(3, axis=0) - x
    assume(np.linalg.matrix_rank(lead) == 3)
    separated = -linprog(-lead.sum(axis=0), -lead, np.zeros(len(x)), bounds=(-1, 1)).fun > 1e-6
    fit = ko.logit(frame)
    assert fit.stats["firth"] == separated
    assert np.isfinite(fit.tables["coefficients"].drop(columns="term")).all(axis=None)


def test_a_large_sample_recovers_the_truth_through_the_pilot(monkeypatch):
    frame = choices(3000, 10, 4)
    plain = ko.logit(frame)
    monkeypatch.setattr("konomi.choice.logit_fit.PILOT_EVERY", 2)
    fit = ko.logit(frame)
    assert_same_fit(fit, plain)
    assert (np.abs(estimates(fit) - [*TASTE.values()]) < 3 * estimates(fit, "std_error")).all()


def test_intervals_cover_the_market_value_when_people_differ():
    truth = estimates(ko.logit(segmented(20_000, seed=999)))
    covered = []
    for seed in range(120):
        fit = ko.logit(segmented(50, seed=seed))
        covered.append((estimates(fit, "low") < truth) & (truth < estimates(fit, "high")))
    assert 0.91 < np.mean(covered) < 0.985


def test_part_worths_and_importance_follow_their_definitions():
    frame = choices()
    fit = ko.logit(frame)
    b, c, price = estimates(fit)
    brand, span = np.array([0, b, c]), np.ptp(frame["price"])
    expected = [*(brand - brand.mean()), -price * span / 2, price * span / 2]
    assert list(fit.tables["part_worths"]["part_worth"]) == pytest.approx(expected)
    importance = fit.tables["importance"].set_index("attribute").loc[["brand", "price"]]
    ranges = np.array([np.ptp(brand), abs(price) * span])
    variances = np.array([brand.var(), (price * frame["price"]).var(ddof=0)])
    assert list(importance["importance"]) == pytest.approx(ranges / ranges.sum())
    assert list(importance["variance_share"]) == pytest.approx(variances / variances.sum())
    assert fit.stats["bic"] == pytest.approx(-2 * fit.stats["log_likelihood"] + 3 * np.log(40))
    assert fit.stats["null_log_likelihood"] == pytest.approx(-240 * np.log(3))

    against = ko.logit(frame, baseline={"brand": "C", "price": 2}).tables["part_worths"]
    ends = frame["price"].agg(["min", "max"])
    assert list(against["part_worth"]) == pytest.approx([*(brand - c), *(price * (ends - 2))])


def test_part_worths_with_an_interaction_are_the_margins_of_the_full_grid():
    frame = choices(80)
    fit = ko.logit(frame, interactions="brand:price")
    ends = frame["price"].agg(["min", "max"])
    grid = pd.DataFrame(
        [(brand, price) for brand in "abc" for price in ends], columns=["brand", "price"]
    )
    utilities = np.log(fit.predict(grid)["probability"].to_numpy()).reshape(3, 2)
    utilities -= utilities.mean()
    rows, columns = utilities.mean(axis=1), utilities.mean(axis=0)
    assert list(fit.tables["part_worths"]["part_worth"]) == pytest.approx([*rows, *columns])
    extra = (utilities - rows[:, None] - columns).ravel()
    assert list(fit.tables["interactions"]["part_worth"]) == pytest.approx(extra)


@pytest.mark.parametrize("interactions", [None, "price*alternative"])
def test_elasticities_are_the_response_of_predicted_shares(interactions):
    frame = pd.read_csv(CATSUP)
    fit = ko.logit(frame, interactions=interactions)
    dearer = frame.assign(**{"price.heinz28": frame["price.heinz28"] * 1.000001})
    before, after = (
        fit.predict(f).groupby("alternative")["probability"].sum() for f in (frame, dearer)
    )
    table = fit.tables["elasticities"].query("changed == 'heinz28'").set_index("affected")
    assert dict(table["elasticity"]) == pytest.approx(dict((after / before - 1) * 1e6), rel=1e-4)


def test_unnamed_alternatives_get_one_own_elasticity():
    frame = choices()
    fit = ko.logit(frame)
    share = fit.predict(frame)["probability"]
    expected = np.average(estimates(fit)["price"] * frame["price"] * (1 - share), weights=share)
    assert fit.tables["elasticities"]["elasticity"].item() == pytest.approx(expected)
    best = share.groupby([frame["respondent"], frame["task"]]).idxmax()
    assert fit.stats["hit_rate"] == pytest.approx(frame["chosen"][best].mean(), abs=0.003)


def test_findings_say_what_wins_and_admit_when_nothing_does():
    frame = offers(300)
    frame["colour"] = np.random.default_rng(5).choice(["red", "blue"], len(frame))
    fit = ko.logit(answered(frame, utility(frame)))
    share = 1 / (1 + np.exp(-estimates(fit)["brand: b"]))
    assert (
        f"“b” wins. Against the runner-up, “a”, with all else equal, it is chosen {share:.0%}"
        in text_of(fit)
    )
    assert "price: lower wins" in text_of(fit)
    assert "colour: no clear difference" in text_of(fit)
    assert "No attribute has a clear effect" in str(
        ko.logit(answered(frame, 0 * frame["price"])).notes[0]
    )


@given(
    seed=st.integers(0, 999), unit=st.sampled_from([1e-6, 1, 3e6]), origin=st.sampled_from([0, 1e3])
)
def test_row_order_names_units_and_the_scale_of_weights_do_not_matter(seed, unit, origin):
    frame = choices(12, seed=seed).assign(w=lambda f: 1 + f["respondent"] % 3)
    changed = frame.sample(frac=1, random_state=seed).assign(
        price=lambda f: (f["price"] + origin) * unit,
        brand=lambda f: f["brand"].map({"a": "ゼ", "b": "None", "c": "NA"}),
        respondent=lambda f: "id-" + (f["respondent"] * 7 % 13).astype(str),
        w=lambda f: f["w"] * 2,
    )
    ours, theirs = ko.logit(changed, weight="w"), ko.logit(frame, weight="w")
    assert_same_fit(ours, theirs)
    for column in ("chi_square", "clustered_p_value"):
        assert list(ours.tables["tests"][column]) == pytest.approx(
            list(theirs.tables["tests"][column]), rel=1e-4
        )


def test_a_weight_of_two_counts_a_respondent_twice():
    frame = choices()
    twice = pd.concat(
        [frame, frame[frame["respondent"] <= 9].assign(respondent=lambda f: -f["respondent"])]
    )
    weighted = ko.logit(frame.assign(w=1 + (frame["respondent"] <= 9)), weight="w")
    assert list(estimates(weighted)) == pytest.approx(list(estimates(ko.logit(twice))), abs=1e-6)


def test_one_wild_price_is_not_taken_for_separation():
    frame = choices()
    frame.loc[frame.index[frame["chosen"] == 0][0], "price"] = 3e6
    fit = ko.logit(frame, linear="price")
    x = np.column_stack([frame["brand"] == "b", frame["brand"] == "c", frame["price"]])
    gradient = oracle(x, frame.index // 3, frame["chosen"].to_numpy(), estimates(fit).to_numpy())[1]
    assert not fit.stats["firth"]
    assert gradient.sum(axis=0) == pytest.approx(0, abs=1e-4)


def test_one_respondent_has_no_clustered_errors():
    fit = ko.logit(choices(1, 60))
    assert estimates(fit, "clustered_std_error").isna().all()
    assert "one respondent" in text_of(fit)


def test_any_number_of_threads_gives_the_same_bits():
    data = ko.read_choices(choices(1500))
    with ThreadPoolExecutor(3) as pool:
        fits = list(pool.map(lambda jobs: ko.logit(data, jobs=jobs).to_dict()["tables"], [1, 2, 5]))
    assert fits[0] == fits[1] == fits[2]
