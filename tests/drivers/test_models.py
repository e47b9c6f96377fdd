import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import t as student

import konomi as ko
from konomi.drivers import selection
from tests.support import R_DRIVERS as R
from tests.support import as_matrix, people, refused, text_of

SIX = "sex,region,age,taste,noise,look"


def numbers(fit, table, *columns):
    return fit.tables[table][list(columns)].to_numpy().squeeze()


def constant_last(rows, count=1):
    return np.roll(rows, -count, axis=0)


def test_regression_equals_lm():
    fit = ko.regression(people(), target="spend", columns=SIX)
    assert numbers(fit, "coefficients", "estimate", "std_error", "p_value") == pytest.approx(
        constant_last(R["coefficients"])[:, [0, 1, 3]], abs=1e-7
    )
    assert numbers(fit, "coefficients", "vif")[:-1] == pytest.approx(R["vif"])
    assert fit.stats["aic"] == pytest.approx(R["aic"])
    assert list(
        fit.tables["importance"].set_index("term")["r_squared_share"][SIX.split(",")]
    ) == pytest.approx(R["lmg"], abs=1e-8)
    assert fit.predict(people()[:3]).iloc[:, 1:].to_numpy() == pytest.approx(
        np.array(R["prediction"])
    )
    assert numbers(fit, "fitted", "fitted")[:3] == pytest.approx(np.array(R["prediction"])[:, 0])
    chosen = ko.regression(people(), target="spend", columns=SIX, select="stepwise")
    assert set(chosen.tables["importance"]["term"]) == set(R["stepwise"])
    assert chosen.predict(people()[R["stepwise"]])["predicted"].to_numpy() == pytest.approx(
        numbers(chosen, "fitted", "fitted")
    )


@pytest.mark.parametrize("kind", ["weighted", "clustered"])
def test_robust_errors_equal_clubsandwich(kind):
    frame, options = people(), {"weight": "w"}
    if kind == "clustered":
        frame, options = frame.assign(id=(frame["id"] - 1) // 8), {"respondent": "id"}
    fit = ko.regression(frame, target="spend", columns="taste,look", **options)
    estimates, errors, df = constant_last(R[kind]).T
    assert numbers(fit, "coefficients", "estimate") == pytest.approx(estimates)
    assert numbers(fit, "coefficients", "std_error") == pytest.approx(errors)
    assert numbers(fit, "coefficients", "high") - estimates == pytest.approx(
        student.isf(0.025, df) * errors, rel=0.01
    )


def test_the_overall_test_of_odds_is_near_the_score_test():
    fit = ko.logistic_regression(people(), target="buy", columns="sex,age,noise")
    assert fit.stats["p_value"] == pytest.approx(R["score_test"], abs=0.001)
    assert not fit.stats["beats_chance"]


@pytest.mark.parametrize("analysis", [ko.regression, ko.anova, ko.quantification_1])
def test_a_group_of_three_is_not_quoted(analysis):
    frame = people()
    frame.loc[:2, "region"], frame.loc[:2, "spend"] = "abroad", 16
    findings = analysis(frame, target="spend", columns="region").notes_of("finding")
    assert "west" in " ".join(map(str, findings))
    assert "abroad" not in " ".join(map(str, findings))


@pytest.mark.parametrize(
    "options", [{"select": "forward", "criterion": "p"}, {"select": "backward", "criterion": "bic"}]
)
def test_other_selections_find_the_true_terms(options):
    fit = ko.regression(people(), target="spend", columns="region,age,taste,noise,look", **options)
    assert set(fit.tables["importance"]["term"]) == {"region", "taste", "look"}


def test_sampled_orders_come_near_the_exact_shares(monkeypatch):
    monkeypatch.setattr(selection, "EXACT_CELLS", 1)
    shares = (
        ko.regression(people(), target="spend", columns=SIX).tables["importance"].set_index("term")
    )
    assert list(shares["r_squared_share"][SIX.split(",")]) == pytest.approx(R["lmg"], abs=0.003)


def test_ids_collinear_columns_and_gaps_are_named():
    frame = people()[["id", "taste", "look", "spend"]].assign(
        both=lambda own: own["taste"] + own["look"], note=[f"n{n}" for n in range(240)]
    )
    frame.loc[:2, "look"], frame.loc[5, "spend"] = np.nan, np.nan
    fit = ko.regression(frame, target="spend")
    assert (fit.stats["rows"], fit.stats["parameters"]) == (236, 3)
    for words in (
        "“both” is collinear with “taste”, “look”",
        "3 rows were left out",
        "1 row was left out",
        "“note”",
    ):
        assert words in text_of(fit)
    with refused("too few"):
        ko.regression(people()[:6], target="spend")
    with refused("south"):
        ko.regression(people(), target="spend", columns="region").predict(
            pd.DataFrame({"region": ["south"]})
        )


def test_new_rows_are_read_on_the_fit_s_own_scale():
    words = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])
    frame = people().assign(q=lambda own: words[own["q1"] - 1], media=["tv, web", "tv", "web"] * 80)
    fit = ko.regression(frame, target="spend", columns="q,media")
    rows = frame[frame["q1"] > 3][:2]
    assert list(fit.predict(rows)["predicted"]) == pytest.approx(
        list(fit.tables["fitted"]["fitted"][rows.index])
    )


@given(st.integers(0, 999), st.floats(1e-4, 1e6))
def test_units_and_row_order_change_no_importance(seed, unit):
    frame = people().sample(frac=1, random_state=seed).assign(age=lambda own: own["age"] * unit)
    shares = (
        ko.regression(frame, target="spend", columns=SIX).tables["importance"].set_index("term")
    )
    assert list(shares["r_squared_share"][SIX.split(",")]) == pytest.approx(R["lmg"], abs=1e-7)


def test_anova_and_manova_equal_r():
    fits = {
        kind: ko.anova(people(), target="spend", columns="sex,region", type=kind)
        for kind in (1, 2, None)
    }
    assert numbers(fits[1], "anova", "f_value")[:3] == pytest.approx(R["type_1"])
    assert numbers(fits[2], "anova", "sum_of_squares")[:2] == pytest.approx(R["type_2"])
    assert numbers(fits[None], "anova", "f_value")[:3] == pytest.approx(R["type_3"])
    cells = people().groupby(["sex", "region"])["spend"].mean()
    assert numbers(fits[None], "means", "adjusted_mean")[:2] == pytest.approx(
        list(cells.groupby("sex").mean())
    )
    one_way = ko.anova(people(), target="spend", columns="region")
    assert numbers(one_way, "tukey", "difference", "low", "high", "p_value") == pytest.approx(
        np.array(R["tukey"]), abs=1e-5
    )
    assert numbers(one_way, "anova", "eta_squared")[0] == pytest.approx(R["ratio"][0])
    several = ko.manova(people(), target="spend,taste,look", columns="region")
    assert numbers(
        several, "tests", "value", "f_value", "df", "error_df", "p_value"
    ) == pytest.approx(np.array(R["manova"]), abs=1e-7)


def test_an_empty_cell_falls_back_on_type_2():
    frame = people().query("not (sex == 'm' and region == 'north')")
    fit = ko.anova(frame, target="spend", columns="sex,region")
    assert list(fit.tables["anova"]["df"][:3]) == [1, 2, 1]
    assert "type 2" in text_of(fit)
    with refused("--type 2"):
        ko.anova(frame, target="spend", columns="sex,region", type=3)


def test_logistic_and_ordinal_regression_equal_r():
    logistic = ko.logistic_regression(people(), target="buy", columns="region,taste")
    assert numbers(logistic, "coefficients", "estimate", "std_error") == pytest.approx(
        constant_last(R["logistic"]), abs=1e-4
    )
    assert numbers(logistic, "coefficients", "odds_ratio")[:3] == pytest.approx(
        np.exp(np.array(R["logistic"])[1:, 0]), rel=1e-4
    )
    assert logistic.predict(people())["P(yes)"].mean() == pytest.approx(
        (people()["buy"] == "yes").mean()
    )
    ordinal = ko.ordinal_regression(people(), target="stars", columns="region,taste")
    assert numbers(ordinal, "coefficients", "estimate", "std_error") == pytest.approx(
        constant_last(R["ordinal"], 3), abs=1e-5
    )
    with refused("--scale-order"):
        ko.ordinal_regression(people(), target="region", columns="taste")


def test_separation_gives_firth_s_estimate():
    """For one 0/1 variable, it adds a half to each cell."""
    frame = pd.DataFrame({"x": [0] * 10 + [1] * 6, "y": [0] * 7 + [1] * 9})
    fit = ko.logistic_regression(frame, target="y")
    assert fit.stats["firth"]
    assert numbers(fit, "coefficients", "odds_ratio")[0] == pytest.approx(
        6.5 / 0.5 / (3.5 / 7.5), rel=1e-3
    )


def test_discriminant_equals_lda():
    options, expected = {"target": "region", "columns": "spend,taste,look"}, R["lda"]
    fit = ko.discriminant(people(), **options)
    assert np.abs(numbers(fit, "coefficients", "dimension_1", "dimension_2")[:3]) == pytest.approx(
        np.abs(expected["scaling"])
    )
    assert fit.predict(people()[:3]).iloc[:, 2:].to_numpy() == pytest.approx(
        np.array(expected["posterior"]), abs=1e-7
    )
    assert list(fit.tables["confusion"]["count"]) == list(np.ravel(expected["confusion"]))
    assert len(fit.tables["misclassified"]) == 240 - np.trace(expected["confusion"])
    assert fit.stats["wilks_lambda"] == pytest.approx(R["manova"][1][0])
    nearest = ko.discriminant(people(), method="mahalanobis", **options).predict(people())[
        "predicted"
    ]
    assert list(nearest) == list(np.take(["", "east", "north", "west"], expected["nearest"]))


def test_quantification_1_adds_up_to_the_regression():
    fit = ko.quantification_1(people(), target="spend", columns="region,stars")
    scores, frame = fit.tables["category_scores"].set_index("level")["category_score"], people()
    parts = frame["region"].map(scores), frame["stars"].astype(str).map(scores)
    assert list(sum(parts) + fit.stats["constant"]) == pytest.approx(
        list(
            ko.regression(
                frame, target="spend", columns="region,stars", categorical="stars"
            ).tables["fitted"]["fitted"]
        )
    )
    rests = [
        own - np.polyval(np.polyfit(parts[1], own, 1), parts[1])
        for own in (parts[0], frame["spend"])
    ]
    assert fit.tables["items"]["partial_correlation"][0] == pytest.approx(np.corrcoef(rests)[0, 1])


def test_quantification_3_of_ticks_orders_a_band():
    ticks = pd.DataFrame(np.eye(6, 7) + np.eye(6, 7, 1), columns=list("abcdefg"))
    fit = ko.quantification_3(ticks[list("dagbfce")])
    order = "".join(fit.tables["category_scores"].sort_values("dimension_1")["item"])
    assert order in ("abcdefg", "gfedcba")
    assert fit.tables["scores"]["dimension_1"].std(ddof=0) == pytest.approx(1)


def test_quantification_4_maximises_its_criterion():
    random = np.random.default_rng(0)
    affinity = -cdist(*[random.normal(size=(7, 2))] * 2) + random.normal(0, 0.1, (7, 7)) * (
        1 - np.eye(7)
    )
    fit = ko.quantification_4(as_matrix(affinity))

    def criterion(x):
        return -(affinity * np.subtract.outer(x, x) ** 2).sum() / ((x - x.mean()) ** 2).sum()

    assert fit.tables["eigenvalues"]["eigenvalue"][0] == pytest.approx(criterion(fit.places[:, 0]))
    assert max(map(criterion, random.normal(size=(3000, 7)))) < criterion(fit.places[:, 0])


def test_published_quantification(shared):
    file = shared / "worked/quantification.csv"
    second = ko.quantification_2(file, target="A4", columns="A1,A2,A3,A5")
    published = np.array(
        [-0.802, -0.206, 1.453, -0.281, -0.759, 1.238, -0.304, -0.283, 0.346, 0.537, 0.128, -1.039]
    )
    ours = numbers(second, "category_scores", "category_score")
    assert second.stats["correlation_ratio"] == pytest.approx(0.440110, abs=1e-6)
    assert ours * np.sign(ours @ published) == pytest.approx(published, abs=6e-4)
    assert numbers(ko.quantification_3(file, columns="A1,A2,A3"), "eigenvalues", "eigenvalue")[
        :3
    ] == pytest.approx([0.49466, 0.42424, 0.34571], abs=1e-5)


def test_a_variable_in_an_interaction_is_judged_alike_from_any_baseline_or_zero():
    frame, options = (
        people(),
        {"target": "spend", "interactions": "sex*region,sex*taste", "columns": "sex"},
    )
    usual = ko.regression(frame, **options).tables["importance"]
    moved = ko.regression(
        frame.assign(taste=frame["taste"] + 50), baseline=["region=west", "sex=m"], **options
    )
    pd.testing.assert_frame_equal(moved.tables["importance"], usual)


def test_survey_weights_are_no_variable_but_a_product_s_weight_is():
    frame = people()[["q1", "q2", "q3", "w"]].rename(columns={"w": "weight"})
    frame["weight"] /= frame["weight"].mean()
    assert len(ko.pca(frame).tables["loadings"]) == 3
    assert len(ko.pca(frame.assign(weight=frame["weight"] * 900)).tables["loadings"]) == 4


def findings_of(fit):
    return " ".join(map(str, fit.notes_of("finding")))


@pytest.mark.parametrize("analysis", [ko.regression, ko.tree])
def test_one_wild_row_makes_no_finding(analysis):
    claims = 0
    for seed in range(20):
        values = np.random.default_rng(seed).normal(size=(160, 4))
        values[0] *= 10
        frame = pd.DataFrame(values, columns=list("yabc"))
        claims += analysis(frame, target="y").stats["beats_chance"]
    assert claims <= 3


def test_a_small_group_that_varies_more_has_no_other_mean():
    claims, covered = np.zeros(2), 0
    for seed in range(30):
        values = np.random.default_rng(seed).normal(size=(200, 3))
        values[:20] *= 2.5
        frame = pd.DataFrame(values, columns=list("abc")).assign(g=["few"] * 20 + ["many"] * 180)
        fits = ko.manova(frame, target="a,b,c", columns="g"), ko.discriminant(frame, target="g")
        claims += [fit.stats["beats_chance"] for fit in fits]
        low, high = numbers(
            ko.regression(frame, target="a", columns="g"), "coefficients", "low", "high"
        )[0]
        covered += low < 0 < high
    assert claims.max() <= 4
    assert covered >= 26


def test_discriminant_words_each_pair_of_groups_by_their_means():
    means = {"A": (0, 0), "B": (4, 0.5), "C": (2, 2)}
    noise = np.random.default_rng(0).normal(size=(300, 2))
    frame = pd.DataFrame(np.repeat(list(means.values()), 100, axis=0) + noise, columns=["x", "y"])
    notes = ko.discriminant(frame.assign(g=np.repeat(list(means), 100)), target="g").notes
    pairs = [note.message.args for note in notes if note.message.id == "groups.apart"]
    assert len(pairs) == 2
    for pair in pairs:
        for trait in pair["names"]:
            at = "xy".index(trait.args["name"])
            assert (means[pair["high"]][at] > means[pair["low"]][at]) == (trait.id == "groups.more")


def test_selection_does_not_pick_between_near_twins():
    random = np.random.default_rng(1)
    first = random.normal(size=100)
    twins = {"a": first, "b": first + random.normal(0, 0.1, 100)}
    frame = pd.DataFrame(twins).assign(y=first + random.normal(size=100))
    assert "cannot tell" in findings_of(ko.regression(frame, target="y", select="stepwise"))


@pytest.mark.parametrize("analysis", [ko.regression, ko.associations])
def test_a_curve_is_pointed_out(analysis):
    frame = people().assign(y=lambda own: (own["age"] - 45) ** 2 / 100 + own["noise"])
    assert "“age” along a curve" in text_of(analysis(frame, target="y", columns="age,taste"))
    assert "curve" not in text_of(analysis(frame, target="spend", columns="age,taste"))


def test_no_level_is_called_highest_where_another_factor_overturns_it():
    frame = people()
    frame["y"] = frame["noise"] + (frame["sex"] == "m") * np.where(
        frame["region"] == "north", 9, -2
    )
    found = findings_of(ko.anova(frame, target="y", columns="sex,region"))
    assert "In “sex”, no one level is highest throughout" in found


def test_a_frequency_table_counts_as_its_people():
    rows = people()[["sex", "region", "buy"]]
    counted = ko.logistic_regression(
        rows.value_counts().reset_index(), target="buy", weight="count"
    )
    whole = ko.logistic_regression(rows, target="buy")
    assert counted.stats["rows"] == 240
    assert counted.stats["p_value"] == pytest.approx(whole.stats["p_value"])
