import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import konomi as ko
from konomi.choice.bayes import prior, run
from konomi.choice.bayes.fit import Settings, fit_bayes
from konomi.choice.coordinates import Coordinates
from konomi.numerics.inference import Interval
from tests.support import (
    R_INDIVIDUAL,
    answered,
    offers,
    panel,
    refused,
    segmented,
    text_of,
    utility,
    varied,
)


def population(fit):
    table = fit.tables["coefficients"]
    pairs = (("estimate", "deviation"), ("std_error", "deviation_std_error"), ("ess", "ess"))
    return [np.append(table[mean], table[deviation]) for mean, deviation in pairs]


def assert_agrees(fit, expected):
    estimates, errors, ess = population(fit)
    count = len(estimates)
    noise = np.hypot(errors / np.sqrt(ess), expected["monte_carlo_error"][:count])
    assert np.abs((estimates - expected["estimate"][:count]) / noise).max() < 3.5
    assert errors == pytest.approx(expected["std_error"][:count], rel=0.12)


def test_with_its_prior_it_agrees_with_bayesm():
    fit = ko.hierarchical_bayes(panel(), prior="bayesm")
    assert_agrees(fit, R_INDIVIDUAL["bayes"])
    assert fit.respondents.means[:, 2] == pytest.approx(R_INDIVIDUAL["bayes"]["own_price"], abs=0.1)
    assert (fit.stats["max_rhat"] < 1.01, fit.stats["min_ess"] > 400) == (True, True)


def test_it_agrees_with_bayesm_on_camera(shared):
    fit = ko.hierarchical_bayes(shared / "choice/camera.csv", prior="bayesm")
    assert list(fit.tables["coefficients"]["term"][:5]) == [
        "canon",
        "sony",
        "nikon",
        "panasonic",
        "pixels",
    ]
    assert_agrees(fit, R_INDIVIDUAL["camera"])


def test_a_covariate_agrees_with_bayesm():
    fit, expected = (
        ko.hierarchical_bayes(panel(), prior="bayesm", covariates="age"),
        R_INDIVIDUAL["bayes_by_age"],
    )
    effects = fit.tables["covariate_effects"]["estimate"].to_numpy()
    ours = [effects[1] - effects[0], effects[2] - effects[0], (effects[4] - effects[3]) / 3]
    assert (
        np.abs((ours - np.array(expected["estimate"][6:])) / expected["std_error"][6:]).max() < 0.15
    )
    shelf = pd.DataFrame(
        {
            "respondent": [1, 1, 2, 2],
            "task": 1,
            "brand": "a",
            "price": [1, 3] * 2,
            "age": [20, 20, 70, 70],
        }
    )
    young, _, old, _ = fit.predict(shelf)["probability"]
    assert young > old + 0.1


def test_only_a_covariate_that_matters_is_a_finding():
    frame = segmented(100).eval("odd = respondent % 2")
    text = text_of(ko.hierarchical_bayes(frame, covariates="second,odd", iterations=200))
    assert ("“second” shifts tastes" in text, "“odd” shifts" in text) == (True, False)


def test_simulation_based_calibration():
    """Truths from the default prior, with a firmer mean, rank uniformly among the draws."""
    people, frame = 24, offers(24, 6)
    data = ko.read_choices(answered(frame, utility(frame)))
    coordinates, ranks, inside = Coordinates.of(data.coding), [], []
    design, back = data.tasks.design(slice(0, people)), coordinates.to_coefficients
    for seed in range(100):
        random = np.random.default_rng(seed)
        variances = random.gamma(prior.VARIANCE_SHAPE, 1 / prior.VARIANCE_RATE, 2)[coordinates.term]
        covariance = stats.invwishart(6, np.diag(6 * variances)).rvs(random_state=random)
        mean = random.multivariate_normal(np.zeros(3), covariance)
        betas = random.multivariate_normal(mean, covariance, people) @ back.T
        own = pd.Series((betas[frame["respondent"] - 1] * design.T).sum(axis=1))
        settings = Settings(prior_mean_weight=1, chains=2, iterations=192, seed=seed)
        fit = fit_bayes(ko.read_choices(answered(frame, own, seed)), settings)
        draws = fit.posterior.draws
        truth = [*back @ mean, *np.sqrt(np.diag(back @ covariance @ back.T))]
        drawn = np.concatenate(np.concatenate([draws.means, draws.deviations[..., -3:]], axis=-1))
        ranks.append((drawn < truth).mean(axis=0))
        found = Interval.of_draws(fit.respondents.draws.swapaxes(0, 1))
        inside.append((found.low < betas) & (betas < found.high))
    assert min(stats.kstest(own, "uniform").pvalue for own in np.transpose(ranks)) > 0.002
    assert np.mean(np.abs(np.array(ranks) - 0.5) < 0.475) == pytest.approx(0.95, abs=0.03)
    assert np.mean(inside) == pytest.approx(0.95, abs=0.012)


@pytest.fixture(scope="module")
def recovered():
    frame, truth = varied(400, 14)
    guessing = frame["respondent"] > 360
    frame.loc[guessing, "chosen"] = answered(frame, 0 * frame["price"], seed=9)["chosen"]
    return ko.hierarchical_bayes(frame), truth, frame


def test_it_recovers_individuals(recovered):
    fit, truth, _ = recovered
    assert (
        min(np.corrcoef(fit.respondents.means[:360, n], truth[:360, n])[0, 1] for n in range(3))
        > 0.65
    )
    table = fit.tables["individual_intervals"].query("level == 'b' and respondent <= 360")
    worth = truth[:360, 0] - truth[:360, :2].sum(axis=1) / 3
    assert ((table["low"] < worth) & (worth < table["high"])).mean() == pytest.approx(
        0.95, abs=0.04
    )


def test_guessers_are_flagged_and_can_be_left_out(recovered):
    fit, _, frame = recovered
    flagged = fit.tables["respondents"]["flagged"]
    # Knowing the true population, the best test at this rate catches about half of these.
    assert flagged[360:].mean() >= 0.35 and flagged[:360].mean() <= 0.05
    again = ko.logit(frame, respondents=fit, where="flagged=0")
    assert again.stats["respondents"] == 400 - fit.stats["flagged"]


def test_the_tables_follow_from_one_another(recovered):
    tables = recovered[0].tables
    raw, diffs = (
        tables[name].iloc[:, 1:].to_numpy()
        for name in ("individual_part_worths", "zero_centred_diffs")
    )
    ranges = np.column_stack([np.ptp(diffs[:, :3], axis=1), np.ptp(diffs[:, 3:], axis=1)])
    assert ranges.mean(axis=1) == pytest.approx(100)
    assert raw[:, :3].sum(axis=1) == pytest.approx(0, abs=1e-6)
    importance = tables["importance"].set_index("attribute")["mean_importance"]
    assert list(importance[["brand", "price"]]) == pytest.approx(ranges.mean(axis=0) / 200)
    assert list(tables["utilities"]) == ["Respondent", "RLH", "a", "b", "c", "price"]
    assert list(tables["utilities"]["price"]) == pytest.approx(recovered[0].respondents.means[:, 2])


def test_the_default_prior_favours_no_level_and_no_unit():
    frame = varied(25, 5)[0]  # few answers, so that the prior counts
    renamed = frame.assign(brand=frame["brand"].replace("a", "z"), price=frame["price"] * 1e5)
    first, second = (
        ko.hierarchical_bayes(f, iterations=2000).tables["part_worths"] for f in (frame, renamed)
    )
    second = second.iloc[[2, 0, 1, 3, 4]]
    for column in ("part_worth", "deviation"):
        assert list(second[column]) == pytest.approx(list(first[column]), abs=0.04)


def test_the_user_s_prior_is_used():
    frame = varied(25, 5)[0]
    fit = ko.hierarchical_bayes(frame, prior_variance=0.04, prior_df=10_000, iterations=200)
    assert fit.tables["coefficients"]["deviation"][0] == pytest.approx(np.sqrt(2 * 0.04), rel=0.01)


def test_weights_reach_the_population_s_mean():
    frame = offers(300, 4)
    keen = frame["respondent"] % 3 == 0
    frame = answered(frame, frame["price"] * np.where(keen, -2, 0)).assign(w=np.where(keen, 8, 1))
    table = ko.hierarchical_bayes(frame, weight="w", iterations=400).tables["coefficients"].iloc[2]
    assert table["low"] < -1.6 < table["high"] < -1.2


def test_constraints_hold_in_every_draw():
    frame = varied(80, 6, price=1)[0]
    fit = ko.hierarchical_bayes(frame, negative="price", order=["brand=b,a", "brand=b,c"])
    b, c, price = fit.respondents.draws.reshape(-1, 3).T
    assert (price.max() <= 0, b.min() >= -1e-6, (b - c).min() >= -1e-6) == (True,) * 3
    assert 0.1 < (c > 0).mean() < 0.9
    assert fit.stats["wrong_signed_price"] == 0
    table = fit.tables["coefficients"]
    assert list(table["estimate"]) == pytest.approx(fit.respondents.means.mean(axis=0), abs=0.06)
    assert fit.stats["converged"]


def test_priced_levels_are_ordered_by_their_amounts():
    frame = varied(40, 6)[0]
    frame["price"] = frame["price"].round().map({1: "$5", 2: "$9", 3: "$10", 4: "$25"})
    fit = ko.hierarchical_bayes(frame, negative="price", iterations=64)
    assert (np.diff(fit.tables["individual_part_worths"].iloc[:, 4:], axis=1) < 0).all()


def test_a_run_that_hits_the_cap_says_so_on_its_first_line():
    fit = ko.hierarchical_bayes(panel(), max_iterations=48)
    assert fit.summary().startswith("NOT CONVERGED at the cap of 48 iterations")
    assert fit.summary("ja").startswith("【未収束")
    assert fit.stats["converged"] is False


def test_memory_does_not_grow_with_the_iterations(monkeypatch):
    monkeypatch.setattr(run, "MONITORED_DRAWS", 128)
    data, peaks = ko.read_choices(varied(100, 3)[0]), []
    for iterations in (32, 400, 2400):
        tracemalloc.start()
        fit_bayes(data, Settings(iterations=iterations, chains=2, seed=1))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.15 * peaks[1]


def test_threads_change_nothing():
    one, two = (ko.hierarchical_bayes(panel(), iterations=48, jobs=jobs) for jobs in (1, 2))
    assert one.to_dict()["tables"] == two.to_dict()["tables"]


def test_separation_and_2000_purchases_give_finite_answers():
    frame = pd.concat(
        [offers(20, 5), offers(1, 2000, seed=1).assign(respondent=21)], ignore_index=True
    )
    fit = ko.hierarchical_bayes(
        answered(frame, utility(frame, {"c": -99, "price": -1})), iterations=200
    )
    assert np.isfinite(fit.tables["part_worths"]["high"]).all()
    assert fit.respondents.means[-1, 2] == pytest.approx(-1, abs=0.12)


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        ({"negative": "brand"}, "--order"),
        ({"order": "price=1,2"}, "linear attribute"),
        ({"order": "brand=a,d"}, "“d”"),
        ({"order": ["brand=a,b,c", "brand=c,a"]}, "contradict"),
        ({"negative": "price", "prior": "bayesm"}, "standard prior"),
        ({"prior_variance": 0}, "from 0.001"),
        ({"where": "respondent=1"}, "only one respondent"),
    ],
)
def test_bad_requests_are_named(options, fragment):
    with refused(fragment):
        ko.hierarchical_bayes(panel(), **options)
