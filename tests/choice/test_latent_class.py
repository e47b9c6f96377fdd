import numpy as np
import pandas as pd
import pytest
from scipy import stats

import konomi as ko
from konomi.choice.latent.search import Search
from konomi.choice.latent.starts import Starts
from konomi.choice.profiles import profiles
from tests.support import TASTE, R, choices, estimates, refused, segmented, survey, text_of, varied


@pytest.fixture(scope="module")
def frame():
    frame = segmented(400)
    return frame.assign(coin=frame["respondent"] % 2, code="p" + frame["respondent"].astype(str))


@pytest.fixture(scope="module")
def fit(frame):
    return ko.latent_class(frame, classes="1-3", cross_validate=3)


@pytest.mark.parametrize(("case", "covariates"), [("classes", None), ("classes_by_age", "age")])
def test_it_agrees_with_r(case, covariates):
    fit = ko.latent_class(survey(), ignore="rank", classes=2, covariates=covariates)
    expected = pd.DataFrame(R[case]["coefficients"])
    assert fit.stats["log_likelihood"] == pytest.approx(R[case]["log_likelihood"], abs=1e-4)
    assert fit.stats["parameters"] == len(expected)
    assert list(fit.tables["memberships"]["class_2"]) == pytest.approx(
        R[case]["second_class"], abs=1e-3
    )
    found = pd.concat([fit.tables["coefficients"], fit.tables.get("membership_coefficients")])
    for column in expected:
        assert list(found[column]) == pytest.approx(list(expected[column][: len(found)]), rel=2e-3)
    if not covariates:
        share, error = fit.tables["shares"].loc[1, ["share", "std_error"]]
        assert error == pytest.approx(
            share * (1 - share) * expected["std_error"].iloc[-1], rel=1e-3
        )


def test_it_recovers_simulated_classes(fit, frame):
    assert fit.stats["classes"] == 2
    truth = [*TASTE.values(), -1.5, 1.5, -0.2]
    assert (np.abs(estimates(fit) - truth) < 3 * estimates(fit, "std_error")).all()
    second = frame.groupby("respondent")["second"].first().to_numpy()
    assert (fit.tables["memberships"]["class"] == second + 1).mean() > 0.95
    assert fit.tables["shares"]["share"][1] == pytest.approx(second.mean(), abs=0.02)
    assert "Compared with the rest, it values brand “c” more and reacts less to price" in text_of(
        fit
    )


def test_it_finds_no_segments_where_there_are_none():
    fit = ko.latent_class(choices(100), classes="1-3")
    assert "no clear segments" in str(fit.notes[0])
    assert list(estimates(fit)) == pytest.approx(list(estimates(ko.logit(choices(100)))), abs=1e-5)


def test_more_classes_never_fit_worse_even_from_one_start():
    table = ko.latent_class(choices(150), classes="1-7", starts=1).tables["selection"]
    assert (table["log_likelihood"].diff()[1:] > -0.011).all()


def test_the_selection_table(fit):
    table = fit.tables["selection"].set_index("classes")
    posteriors = fit.tables["memberships"][["class_1", "class_2"]]
    assert table["entropy"][2] == pytest.approx(
        1 - stats.entropy(posteriors, base=2, axis=1).mean()
    )
    assert table["caic"][2] == pytest.approx(
        -2 * table["log_likelihood"][2] + 7 * (np.log(400) + 1)
    )
    assert (table["cv_log_likelihood"] < table["log_likelihood"]).all()
    assert table["cv_log_likelihood"][2] > table["cv_log_likelihood"][1] + 100


def test_cross_validation_scores_respondents_it_has_not_seen():
    frame = choices(4, 30)
    held_out = 0
    for _, own in frame.groupby("respondent"):
        predicted = ko.logit(frame.drop(own.index)).predict(own)["probability"].to_numpy()
        held_out += np.log(predicted[own["chosen"] == 1]).sum()
    fit = ko.latent_class(frame, classes=1, cross_validate=4)
    assert fit.stats["cv_log_likelihood"] == pytest.approx(held_out, abs=0.01)


def test_any_count_can_be_reported_as_if_it_had_been_fitted_alone(fit, frame, tmp_path):
    for classes in (1, 2):
        alone = ko.latent_class(frame, classes=classes, jobs=1).to_dict()["tables"]
        chosen = ko.load(fit.save(tmp_path / "fit.konomi")).select(classes).to_dict()["tables"]
        assert all(chosen[name] == rows for name, rows in alone.items() if name != "selection")
    assert fit.select(3).tables["shares"]["share"].is_monotonic_decreasing
    with refused("no fit with 7 classes"):
        fit.select(7)


def test_individual_part_worths_average_the_classes(fit):
    by_class = fit.tables["part_worths"]["part_worth"].to_numpy().reshape(2, -1)
    expected = fit.tables["memberships"][["class_1", "class_2"]].to_numpy() @ by_class
    assert fit.tables["individual_part_worths"].iloc[:, 1:-1].to_numpy() == pytest.approx(expected)


def test_profiles_find_the_variable_that_differs_and_skip_ids(fit):
    assert list(fit.tables["profile_tests"]["variable"]) == ["second", "coin"]
    assert "differ in “second”" in text_of(fit)
    assert "differ in “coin”" not in text_of(fit)


def test_the_profile_test_is_pearsons_when_classes_are_certain():
    random = np.random.default_rng(0)
    group, answer = random.integers(0, 3, 200), random.choice(list("wxyz"), 200)
    table, tests = profiles(
        pd.DataFrame({"q": pd.Categorical(answer)}), np.eye(3)[group], np.ones(200)
    )
    expected = stats.chi2_contingency(pd.crosstab(answer, group))
    assert list(tests.loc[0, ["chi_square", "p_value", "df"]]) == pytest.approx(expected[:3])
    assert list(table["value"]) == pytest.approx(
        pd.crosstab(answer, group, normalize="columns").stack().tolist()
    )


@pytest.mark.parametrize(
    ("shunned", "status"), [("c", "never_chosen"), ("a", "reference_never_chosen")]
)
def test_a_level_that_a_class_never_chooses_has_no_number(shunned, status):
    frame = segmented(200, 20, other={"a": 0, "b": -1, "c": 0.5, "price": 0.5, shunned: -60})
    fit = ko.latent_class(frame, classes=2)
    coefficient = fit.tables["coefficients"].set_index(["class", "term"]).loc[2, "brand: c"]
    assert coefficient["status"] == status
    assert coefficient[["estimate", "std_error"]].isna().all()
    worths = (
        fit.tables["part_worths"].query("`class` == 2 and attribute == 'brand'").set_index("level")
    )
    assert worths["status"].to_dict() == {"a": "ok", "b": "ok", "c": "ok", shunned: "never_chosen"}
    assert worths["part_worth"].sum() == pytest.approx(0)
    assert worths["std_error"].max() < 0.2
    assert list(fit.tables["importance"]["status"]) == ["ok", "ok", "unbounded", "among_bounded"]
    assert f"Never chosen in this class: brand “{shunned}”" in text_of(fit)


def test_weights_move_the_shares(frame):
    fit = ko.latent_class(frame.assign(w=1 + 3 * frame["second"]), classes=2, weight="w")
    second = frame["second"].mean()
    assert fit.tables["shares"]["share"][0] == pytest.approx(
        4 * second / (1 + 3 * second), abs=0.02
    )


def test_a_long_panel_and_prices_in_millions_change_nothing():
    heavy = choices(1, 2000, seed=3).assign(respondent=0, second=0)
    frame = pd.concat([segmented(80), heavy])
    fit = ko.latent_class(frame, classes=2)
    yen = ko.latent_class(
        frame.sample(frac=1, random_state=0).eval("price = price * 2e6"), classes=2
    )
    assert yen.stats["log_likelihood"] == pytest.approx(fit.stats["log_likelihood"], abs=1e-6)
    for column in ("part_worth", "std_error"):
        assert list(yen.tables["part_worths"][column]) == pytest.approx(
            list(fit.tables["part_worths"][column]), abs=1e-4
        )


def test_too_many_classes_are_refused_but_the_default_adapts():
    with refused("10 classes are more than the data can bear", "12 respondents") as caught:
        ko.latent_class(choices(12), classes="1-10")
    assert caught.value.parameter == "classes"
    assert list(ko.latent_class(choices(12)).tables["selection"]["classes"]) == [1, 2, 3, 4]


def test_bad_covariates_are_named(frame):
    with refused("“price” does not describe the respondent"):
        ko.latent_class(frame, covariates="price")
    with refused("“coin”, “flipped” are collinear"):
        ko.latent_class(frame.assign(flipped=1 - frame["coin"]), covariates="coin,flipped")
    with refused("column “coin” is empty"):
        ko.latent_class(
            frame.assign(coin=frame["coin"].where(frame["respondent"] > 1)), covariates="coin"
        )


def test_saved_segments_become_a_subgroup(fit, frame, tmp_path):
    second = ko.logit(frame, respondents=fit.save(tmp_path / "fit.konomi"), where="class=2")
    assert second.stats["respondents"] == fit.tables["shares"]["respondents"][1]


def test_starts_that_first_climb_on_a_sample_reach_the_same_maximum(monkeypatch):
    frame = segmented(1500)
    whole = ko.latent_class(frame, classes=2).stats
    monkeypatch.setattr("konomi.choice.latent.search.PILOT_PEOPLE", 300)
    piloted = ko.latent_class(frame, classes=2).stats
    assert piloted["log_likelihood"] == pytest.approx(whole["log_likelihood"], abs=1e-5)
    assert piloted["reached_best"] >= whole["reached_best"]


def test_the_search_goes_on_where_all_random_starts_agree(monkeypatch):
    frame = varied(40, 40, seed=2, brand=2, price=1)[0]
    best = ko.latent_class(frame, classes=4, starts=200).stats["log_likelihood"]
    at_random, improve = Starts.at_random, Search._improve
    monkeypatch.setattr(Search, "_improve", lambda _, __, found, ___: found)
    alone = [ko.latent_class(frame, classes=4, starts=1, seed=seed) for seed in range(4)]
    worst = int(np.argmin([fit.stats["log_likelihood"] for fit in alone]))
    assert alone[worst].stats["log_likelihood"] < best - 0.1
    monkeypatch.setattr(Search, "_improve", improve)
    monkeypatch.setattr(Starts, "at_random", lambda self, _: at_random(self, 0))
    found = ko.latent_class(frame, classes=4, seed=worst).stats["log_likelihood"]
    assert found == pytest.approx(best, abs=1e-4)


def findings_of(fit):
    return [note.message.id.removeprefix("latent.") for note in fit.notes_of("finding")]


@pytest.mark.parametrize(
    "options", [{"classes": 3}, {"classes": "2-3"}, {"classes": "1-3", "select": 3}]
)
def test_a_split_of_people_who_are_alike_is_only_convenient(options):
    fit = ko.latent_class(choices(100), **options)
    assert fit.stats["beats_chance"] is False
    assert findings_of(fit) == ["no_segments", "convenient"]
    assert fit.tables["memberships"]["class"].nunique() > 1


def test_the_headline_is_about_the_classes_that_are_shown(fit, frame):
    assert fit.stats["beats_chance"] is True
    assert findings_of(fit)[0] == "recommended"
    for classes in (1, 3):
        assert findings_of(fit.select(classes))[:2] == ["showing", "not_best"]
    assert findings_of(ko.latent_class(frame, classes=2))[:2] == ["showing", "forced"]


def test_uneven_weights_make_no_segments():
    frame = choices(60, 16, seed=2)
    fit = ko.latent_class(
        frame.assign(w=1 + 99 * (frame["respondent"] <= 6)), classes="1-3", weight="w"
    )
    table = fit.tables["selection"]
    assert table["bic"].idxmin() > 0
    assert (fit.stats["classes"], fit.stats["beats_chance"]) == (1, False)


def test_a_class_of_a_few_people_is_not_quoted():
    fit = ko.latent_class(segmented(60, 30, share=0.08), classes="1-2")
    assert fit.stats["classes"] == 2
    assert findings_of(fit).count("class") == 1
    assert "Class 2 is too small" in text_of(fit)


def test_one_heavy_respondent_earns_no_class():
    odd = segmented(1, 16, share=1).assign(respondent=0).drop(columns="second")
    frame = pd.concat([choices(300), odd])
    fit = ko.latent_class(
        frame.assign(w=1 + 9 * (frame["respondent"] == 0)), classes="1-2", weight="w"
    )
    assert fit.tables["selection"]["bic"].idxmin() == 1
    assert fit.stats["beats_chance"] is False
