"""Published and best-known values on real data."""

import numpy as np
import pytest

import konomi as ko
from tests.support import estimates, text_of

TERMS = ["disp", "feat", "price", "heinz28", "heinz32", "heinz41"]


@pytest.fixture(scope="module")
def sweep():
    return ko.latent_class("example:catsup", respondent="id", choice="choice", classes=range(1, 11))


def test_catsup_logit():
    fit = ko.logit("example:catsup", respondent="id", choice="choice")
    assert fit.stats["log_likelihood"] == pytest.approx(-2517.877, abs=1e-3)
    expected = [0.8756, 0.9086, -1.4024, 2.4260, 1.5013, 1.3537]
    assert list(estimates(fit)[TERMS]) == pytest.approx(expected, abs=1e-4)
    assert "over its usual values, 2.1 to 5.2" in text_of(fit)


def test_catsup_sweep_reaches_the_best_known_fits(sweep):
    table = sweep.tables["selection"].set_index("classes")
    best_known = [-2517.877, -2252.389, -2128.599, -2066.432, -2039.342, -2025.607]
    assert list(table["log_likelihood"][:6]) == pytest.approx(best_known, abs=1e-3)
    assert (table["log_likelihood"][6:] > [-2013.8, -2005.7, -1995.6, -1989.2]).all()
    assert (table["starts"][1:] >= 30).all()
    assert table["converged"].all()
    assert [table[name].idxmin() for name in ("bic", "bic_tasks", "bic_rows")] == [5, 4, 4]
    assert sweep.stats["classes"] == 5


def test_catsup_four_classes(sweep):
    fit = sweep.select(4)
    found = [fit.stats[name] for name in ("parameters", "aic", "bic_rows")]
    assert found == pytest.approx([27, 4186.87, 4384.59], abs=0.02)
    assert list(fit.tables["shares"]["share"]) == pytest.approx(
        [0.398, 0.307, 0.161, 0.134], abs=0.005
    )
    published = [
        [1.771, 0.812, -1.411, 3.392, 3.906, 2.585],
        [0.429, 1.430, -2.551, 4.450, 0.899, 2.610],
        [0.494, 1.109, -2.300, 0.430, -0.392, -0.132],
        [1.020, 1.605, -0.057, 2.896, 0.722, 2.055],
    ]
    found = fit.tables["coefficients"].pivot(index="class", columns="term", values="estimate")
    assert found[TERMS].to_numpy() == pytest.approx(np.array(published), abs=0.05)


def test_catsup_shows_no_runaway_coefficient_as_a_number(sweep):
    table = sweep.tables["all_coefficients"]
    assert set(table["classes"][table["status"] != "ok"]) == {6, 7, 8, 9, 10}
    assert (table["estimate"].isna() == (table["status"] != "ok")).all()
    assert table["std_error"].max() < 12
    assert "never chosen in this class" in sweep.select(6).summary()


def test_eggs(shared):
    options = {"respondent": "respondent", "task": "task", "alternative": "Alternative"}
    data = ko.read_choices(shared / "choice/eggs.csv", choice="chosen", **options)
    fit = ko.logit(data)
    assert (fit.stats["log_likelihood"], fit.stats["parameters"]) == pytest.approx(
        (-2926.5238, 13), abs=1e-4
    )
    assert "Alternative" not in set(fit.tables["importance"]["attribute"])
    assert data.coding.attributes["Weight"].numbers == (55, 60, 65, 70)
    assert ko.latent_class(data, classes=2).stats["log_likelihood"] == pytest.approx(
        -2434.121, abs=1e-3
    )


@pytest.mark.parametrize(
    ("name", "options", "log_likelihood", "parameters"),
    [
        ("cruise", {}, -11371.838, 21),
        ("chocolate", {}, -3243.587, 17),
        ("chocolate", {"would_buy": "dual.response.none*"}, -4327.234, 18),
    ],
)
@pytest.mark.parametrize("named", [False, True])
def test_designs(shared, name, options, log_likelihood, parameters, named):
    stem = f"{shared}/choice/{name}"
    levels = f"{stem}_levels.csv" if named else None
    fit = ko.logit(f"{stem}_responses.csv", design=f"{stem}_design.csv", levels=levels, **options)
    assert fit.stats["log_likelihood"] == pytest.approx(log_likelihood, abs=1e-3)
    assert fit.stats["parameters"] == parameters
    assert fit.predict(f"{stem}_design.csv")["probability"].sum() == pytest.approx(
        {"cruise": 9000, "chocolate": 1800}[name]
    )


def test_game_rankings(shared):
    fit = ko.logit(shared / "choice/game_rankings.csv", rank="ch")
    assert fit.stats["log_likelihood"] == pytest.approx(-532.811, abs=1e-3)
    assert estimates(fit)["own"] == pytest.approx(0.9656, abs=1e-4)


def test_camera_has_one_brand_attribute_and_none(shared):
    fit = ko.logit(shared / "choice/camera.csv")
    assert fit.stats["parameters"] == 10
    assert fit.coding.attributes["canon/sony/nikon/panasonic"].levels == (
        "canon",
        "sony",
        "nikon",
        "panasonic",
    )
    predicted = fit.predict(shared / "choice/camera.csv")
    observed = ko.read_table(shared / "choice/camera.csv")["chosen"]
    assert np.log(predicted["probability"][observed == 1]).sum() == pytest.approx(
        fit.stats["log_likelihood"]
    )


def test_electricity_has_six_attributes_and_no_constants(shared):
    fit = ko.logit(shared / "choice/electricity.csv", respondent="id", choice="choice")
    assert list(estimates(fit).index) == ["pf", "cl", "loc", "wk", "tod", "seas"]
