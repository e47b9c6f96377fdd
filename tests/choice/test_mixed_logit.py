import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import konomi as ko
from konomi.numerics.sobol import balanced_points
from tests.support import (
    R_INDIVIDUAL,
    TASTE,
    answered,
    choices,
    offers,
    panel,
    ranks,
    refused,
    text_of,
    utility,
    varied,
    with_none,
)


def coefficients(fit):
    return fit.tables["coefficients"].set_index("term")


def own_price(fit):
    return fit.respondents.means[:, 2]


@pytest.mark.parametrize(("case", "options"), [("normal", {}), ("weighted", {"weight": "w"})])
def test_it_matches_quadrature_in_r(case, options):
    fit, expected = ko.mixed_logit(panel(), **options), R_INDIVIDUAL[case]
    table, scale = coefficients(fit), np.array([1, 1, 1, np.sqrt(2), 1])

    def ours(of_means, of_deviations):
        return np.append(table[of_means], table[of_deviations][1:]) / scale

    assert fit.stats["log_likelihood"] == pytest.approx(expected["log_likelihood"], abs=0.15)
    gaps = ours("estimate", "deviation") - np.array(expected["estimate"])
    assert np.abs(gaps / expected["std_error"]).max() < 0.15
    ordinary = ours("std_error", "deviation_std_error")
    assert ordinary == pytest.approx(expected["std_error"], rel=0.03)
    clustered = ours("clustered_std_error", "deviation_clustered_std_error")
    assert clustered == pytest.approx(expected["clustered_std_error"], rel=0.05)
    assert own_price(fit) == pytest.approx(expected["own_price"], abs=0.02)


def test_a_log_normal_price_with_a_fixed_brand_matches_r():
    fit, expected = (
        ko.mixed_logit(panel(), negative="price", fixed="brand"),
        R_INDIVIDUAL["log_normal"],
    )
    logs = fit.tables["log_normal"].iloc[0]
    assert fit.stats["log_likelihood"] == pytest.approx(expected["log_likelihood"], abs=0.02)
    assert [logs["estimate"], logs["deviation"]] == pytest.approx(
        expected["estimate"][2:], abs=0.005
    )
    assert [logs["std_error"], logs["deviation_std_error"]] == pytest.approx(
        expected["clustered_std_error"][2:], rel=0.03
    )
    mean = -np.exp(logs["estimate"] + logs["deviation"] ** 2 / 2)
    assert coefficients(fit).loc["price", "estimate"] == pytest.approx(mean)
    assert list(coefficients(fit)["deviation"][:2]) == [0, 0]
    assert fit.stats["wrong_signed_price"] == 0
    flipped = ko.mixed_logit(panel().eval("price = -price"), positive="price", fixed="brand")
    assert flipped.stats["log_likelihood"] == pytest.approx(fit.stats["log_likelihood"], abs=0.02)


def test_correlated_tastes_match_r():
    fit, expected = ko.mixed_logit(panel(), correlated=True), R_INDIVIDUAL["correlated"]
    root = np.zeros((3, 3))
    root.T[np.triu_indices(3)] = expected["estimate"][3:]
    assert fit.stats["log_likelihood"] == pytest.approx(expected["log_likelihood"], abs=0.15)
    assert fit.stats["parameters"] == 9
    assert fit.model.moments(fit.point)[1] == pytest.approx(root @ root.T, abs=0.06)
    assert len(fit.tables["correlations"]) == 6


def test_willingness_to_pay_space_matches_r():
    fit, expected = ko.mixed_logit(panel(), wtp_space=True), R_INDIVIDUAL["wtp_space"]
    money, logs = fit.tables["wtp_distribution"], fit.tables["log_normal"].iloc[0]
    ours = [
        *money["estimate"],
        logs["estimate"],
        money["deviation"][0] / np.sqrt(2),
        logs["deviation"],
    ]
    assert fit.stats["log_likelihood"] == pytest.approx(expected["log_likelihood"], abs=0.2)
    assert np.abs((ours - np.array(expected["estimate"])) / expected["std_error"]).max() < 0.2
    assert list(fit.tables["willingness_to_pay"]["wtp"]) == pytest.approx(list(money["estimate"]))


@pytest.mark.parametrize(
    "options", [{"wtp_space": True, "correlated": True}, {"negative": "price", "correlated": True}]
)
def test_the_closed_form_moments_are_those_of_simulated_people(options):
    fit = ko.mixed_logit(panel(), draws=64, starts=1, **options)
    people = fit.model.coefficients(fit.point, balanced_points(2**18, 3))
    mean, covariance = fit.model.moments(fit.point)
    assert people.mean(axis=0) == pytest.approx(mean, abs=0.003)
    assert np.cov(people.T) == pytest.approx(covariance, abs=0.03)


def test_it_recovers_a_simulated_truth():
    frame, truth = varied(600)
    fit = ko.mixed_logit(frame)
    table = coefficients(fit)
    assert (np.abs(table["estimate"] - list(TASTE.values())) < 3 * table["std_error"]).all()
    spread = [0.8 * np.sqrt(2)] * 2 + [0.5]
    assert (np.abs(table["deviation"] - spread) < 3 * table["deviation_std_error"]).all()
    assert np.polyfit(own_price(fit), truth[:, 2], 1)[0] == pytest.approx(1, abs=0.2)
    assert fit.stats["wrong_signed_price"] == pytest.approx((truth[:, 2] > 0).mean(), abs=0.03)
    assert "People clearly differ" in text_of(fit)
    ratio = table["estimate"].iloc[0] / -table["estimate"].iloc[2]
    assert fit.tables["willingness_to_pay"]["wtp"][0] == pytest.approx(ratio)


def test_people_who_are_alike_are_called_so():
    fit = ko.mixed_logit(choices(200, 10))
    assert "no clear difference between people" in text_of(fit)
    assert coefficients(fit)["deviation"].max() < 0.5
    assert not fit.notes_of("caution")


@settings(max_examples=6)
@given(
    reference=st.sampled_from("bc"),
    unit=st.sampled_from([0.01, 150, 1e6]),
    origin=st.sampled_from([0, 40]),
)
def test_no_result_depends_on_the_reference_level_or_the_unit(reference, unit, origin):
    frame = with_none(offers(60, 8))
    first = ko.mixed_logit(frame, interactions="brand*price")
    moved = frame.assign(price=(frame["price"].astype(float) + origin) * unit)
    second = ko.mixed_logit(moved, baseline=f"brand={reference}", interactions="brand*price")
    assert second.stats["log_likelihood"] == pytest.approx(first.stats["log_likelihood"], abs=1e-3)
    for name, column in (("importance", "mean_importance"), ("zero_centred_diffs", "(None)")):
        assert list(second.tables[name][column]) == pytest.approx(
            list(first.tables[name][column]), rel=2e-3, abs=1e-3
        )


def test_long_panels_give_the_errors_of_known_tastes():
    frame, truth = varied(40, 1000, seed=2)
    table = coefficients(ko.mixed_logit(frame)).loc["price"]
    assert table["estimate"] == pytest.approx(truth[:, 2].mean(), abs=0.03)
    assert table["deviation"] == pytest.approx(truth[:, 2].std(), abs=0.03)
    assert table["std_error"] == pytest.approx(truth[:, 2].std() / np.sqrt(40), rel=0.08)


def test_too_few_draws_are_measured_and_more_are_added():
    frame = varied(150)[0]
    fits = [ko.mixed_logit(frame, draws=32, seed=seed) for seed in range(12)]
    spread = np.std([fit.stats["log_likelihood"] for fit in fits])
    assert 0.1 < spread / np.mean([fit.stats["log_likelihood_error"] for fit in fits]) < 1.2
    assert "Raise --draws" in text_of(fits[0])
    assert ko.mixed_logit(frame).stats["simulation_error"] < 0.07


def test_rankings_and_threads():
    frame = offers(80, 4, 4)
    frame["rank"] = ranks(frame, utility(frame))
    one, two = (ko.mixed_logit(frame, rank="rank", jobs=jobs) for jobs in (1, 2))
    assert one.to_dict()["tables"] == two.to_dict()["tables"]
    assert (
        one.stats["log_likelihood"] >= ko.logit(frame, rank="rank").stats["log_likelihood"] - 0.05
    )


def test_predictions_average_over_people():
    frame = varied(200)[0]
    fit, shelf = ko.mixed_logit(frame), pd.DataFrame({"brand": ["a", "b"], "price": [1, 3]})
    table = coefficients(fit)
    mean = table["estimate"].iloc[0] + 2 * table["estimate"].iloc[2]
    spread = np.hypot(table["deviation"].iloc[0], 2 * table["deviation"].iloc[2])
    nodes, mass = np.polynomial.hermite_e.hermegauss(40)
    expected = mass @ (1 / (1 + np.exp(-mean - spread * nodes))) / mass.sum()
    assert fit.predict(shelf)["probability"][1] == pytest.approx(expected, abs=5e-4)
    chosen = frame["chosen"] == 1
    own, market = (
        fit.predict(frame, individual=flag)["probability"][chosen] for flag in (True, False)
    )
    assert own.mean() > market.mean() + 0.05


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        ({"fixed": "brand,price"}, "plain logit"),
        ({"fixed": "prise"}, "Did you mean “price”?"),
        ({"negative": "brand"}, "categorical"),
        ({"negative": "price", "positive": "price"}, "both positive and negative"),
        ({"negative": "price", "interactions": "brand*price"}, "interaction"),
        ({"wtp_space": True, "price": "brand"}, "not amounts"),
        ({"wtp_space": True, "attributes": "brand"}, "--price"),
        ({"where": "respondent<=5"}, "at least 10"),
    ],
)
def test_bad_requests_are_named(options, fragment):
    with refused(fragment):
        ko.mixed_logit(panel(), **options)


def test_answers_with_no_noise_get_no_numbers():
    frame = offers(30, 8)
    slope = np.where(frame["respondent"] % 3, -1e6, 1e6)
    with refused("hierarchical-bayes"):
        ko.mixed_logit(answered(frame, slope * frame["price"]))


@pytest.mark.parametrize("seed", range(1, 6))
def test_electricity_does_not_hinge_on_the_draws(shared, seed):
    fit = ko.mixed_logit(
        shared / "choice/electricity.csv", respondent="id", choice="choice", seed=seed
    )
    table = coefficients(fit)
    means = [-1.012, -0.232, 2.357, 1.678, -9.718, -9.889]
    deviations = [0.223, 0.412, 1.889, 1.250, 2.485, 1.622]
    errors = [0.039, 0.026, 0.135, 0.098, 0.349, 0.339, 0.020, 0.025, 0.130, 0.097, 0.209, 0.193]
    gaps = np.append(table["estimate"] - means, table["deviation"] - deviations)
    assert np.abs(gaps / errors).max() < 0.25
    assert fit.stats["log_likelihood"] == pytest.approx(-3879.2, abs=1.5)
    assert [*table["std_error"], *table["deviation_std_error"]] == pytest.approx(errors, rel=0.1)


def test_a_fixed_or_signed_attribute_is_not_reported_as_a_discovery():
    fit = ko.mixed_logit(varied(150)[0], fixed="brand", negative="price")
    assert "It was held the same for everyone" in text_of(fit)
    assert "the constraint puts a lower value first" in text_of(fit)
    assert fit.stats["tastes_differ"] is True
