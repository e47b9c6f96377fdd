import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import konomi as ko
from konomi.drivers import contingency
from tests.support import R_DRIVERS as R
from tests.support import people, refused, text_of


def cells(fit, name):
    own = fit.tables["cells"].query("banner != ''")
    return own.pivot(index="level", columns="group", values=name).to_numpy()


def test_tests_and_residuals_equal_r():
    fit = ko.crosstab(people(), rows="stars", columns="region")
    assert fit.stats["chi_square"] == pytest.approx(R["chi_square"])
    assert fit.stats["cramers_v"] == pytest.approx(np.sqrt(R["chi_square"] / 240 / 2))
    assert cells(fit, "adjusted_residual") == pytest.approx(np.array(R["residuals"]))
    assert fit.tables["mean_tests"]["p_value"][0] == pytest.approx(R["mean_test"])
    assert cells(fit, "share") == pytest.approx(
        pd.crosstab(people()["stars"], people()["region"], normalize="columns").to_numpy()
    )
    assert ko.crosstab(people()[:30], rows="stars", columns="region").stats[
        "p_value"
    ] == pytest.approx(R["fisher"])
    assert ko.crosstab(people()[:70], rows="q1", columns="q5").stats["p_value"] == pytest.approx(
        R["large_fisher"], abs=0.004
    )


def test_cells_are_marked_only_in_a_table_that_differs():
    alike, differing = (
        ko.crosstab(people(), rows=name, columns="region") for name in ("stars", "buy")
    )
    assert (np.abs(cells(alike, "adjusted_residual")) > 1.96).any()
    assert (cells(alike, "mark") == "").all()
    is_beyond = np.abs(cells(differing, "adjusted_residual")) > 1.96
    assert is_beyond.any()
    assert ((cells(differing, "mark") != "") == is_beyond).all()


def test_a_simulated_p_value_survives_a_long_book():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.choice(list("abcde"), (90, 300))).add_prefix("q")
    frame["region"] = random.choice(list("ABCDEF"), 90)
    frame["q0"] = frame["region"].str.lower().where(random.random(90) < 0.8, frame["q0"])
    fit = ko.crosstab(frame, columns="region")
    first = fit.tables["tests"].iloc[0]
    assert (first["test"], first["adjusted_p_value"] < 0.001) == ("simulated", True)
    assert "“q0” differs" in str(fit.notes_of("finding")[0])
    assert list(fit.figures) == ["shares_1"]


@pytest.mark.parametrize("diagonal", [4, 5, 6])
def test_the_fitted_tail_errs_on_the_safe_side(diagonal, monkeypatch):
    counts = 1.0 + (diagonal + 1) * np.eye(3)
    exact = contingency.independence(counts, counts.sum(), seed=0)
    monkeypatch.setattr(contingency, "MOST_TABLES", 1)
    simulated = contingency.independence(counts, counts.sum(), seed=0, thorough=False)
    assert (exact.test, simulated.test) == ("exact", "simulated")
    assert exact.p_value / 2 < simulated.p_value < exact.p_value * 10


def test_one_rare_answer_puts_no_caution_on_the_other_groups():
    frame = people()
    frame.loc[0, "region"], frame.loc[1, "buy"] = "other", "unsure"
    fit = ko.crosstab(frame, rows="buy", columns="region,sex")
    assert [note.message.args["groups"] for note in fit.notes_of("caution")] == [("other",)]
    assert "other" not in " ".join(map(str, fit.notes_of("finding")))


def test_weighted_tests_are_near_rao_and_scott_s():
    frame = people()
    fit = ko.crosstab(frame, rows="buy", columns="region", weight="w")
    assert fit.stats["p_value"] == pytest.approx(R["rao_scott"], rel=0.05)
    assert ko.crosstab(
        frame.assign(w=frame["w"] * 1000), rows="buy", columns="region", weight="w"
    ).stats["p_value"] == pytest.approx(fit.stats["p_value"])


def test_a_person_s_repeated_rows_add_no_evidence():
    once, often = (
        ko.crosstab(pd.concat([people()] * n), rows="buy", columns="region") for n in (1, 4)
    )
    assert often.stats["chi_square"] == pytest.approx(once.stats["chi_square"])


def test_raking_equals_loglin_and_its_weights_join():
    margins = ["sex=f:50,m:50", "region=east:0.3,north:0.3,west:0.4"]
    direct = ko.crosstab(people(), rows="sex", columns="region", margins=margins)
    frame = people().drop(columns="id")
    joined = ko.crosstab(
        frame,
        rows="sex",
        columns="region",
        respondents=ko.rake(frame, margins=margins),
        weight="raked_weight",
    )
    assert cells(direct, "count") == pytest.approx(np.array(R["raked"]))
    assert cells(joined, "count") == pytest.approx(np.array(R["raked"]))
    with refused("west"):
        ko.rake(people(), margins="region=east:1,north:1")
    with refused("nobody"):
        ko.rake(people().assign(twin=people()["sex"]), margins=["sex=f:1,m:1", "twin=f:1,m:3"])


def test_multiple_answers_on_both_sides():
    frame = pd.DataFrame(
        {
            "media": ["tv, web", "tv", "web", None, "web, tv, radio", "radio"] * 20,
            "sex": list("ffmmmf") * 20,
        }
    )
    found = (
        ko.crosstab(frame, rows="media", columns="sex")
        .tables["cells"]
        .set_index(["level", "group"])
    )
    assert list(found.loc[("web", "m"), ["count", "base", "share"]]) == [40, 40, 1]
    assert found.loc[("tv", "(all)"), "share"] == 0.6
    ticks = (
        frame["media"]
        .str.get_dummies(", ")
        .mask(frame["media"].isna(), axis=0)
        .assign(sex=frame["sex"])
    )
    turned = (
        ko.crosstab(ticks, rows="sex", columns="seen", multiple="seen=radio:web")
        .tables["cells"]
        .set_index(["level", "group"])
    )
    assert turned.loc[("m", "web"), "share"] == pytest.approx(2 / 3)
    assert turned.loc[("m", "web"), "adjusted_residual"] == pytest.approx(
        found.loc[("web", "m"), "adjusted_residual"]
    )


@given(st.integers(0, 999))
def test_a_banner_equals_its_tables_one_by_one(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.choice(["a", "b", "c", None], (120, 4)), columns=list("pqrs"))
    found = ko.crosstab(frame, columns="r,s").tables["cells"]
    for (row, column), own in found[found["banner"] != ""].groupby(["variable", "banner"]):
        assert list(own["count"]) == list(pd.crosstab(frame[row], frame[column]).to_numpy().ravel())


def test_associations_use_the_measure_that_fits():
    frame = people().assign(comment=[f"words {n}" for n in range(240)])
    found = ko.associations(frame, target="spend").tables["associations"].set_index("variable")
    assert found.index[0] == "taste"
    assert not {"id", "comment"} & set(found.index)
    assert list(found.loc["age", ["association", "p_value"]]) == pytest.approx(R["pearson"])
    assert list(found.loc["region", ["association", "p_value"]]) == pytest.approx(
        R["ratio"], abs=1e-8
    )
    assert ko.associations(frame, target="spend", columns="stars", spearman=True).tables[
        "associations"
    ]["association"][0] == pytest.approx(R["spearman"])
    by_class = ko.associations(frame, target="region", columns="stars", categorical="stars").tables[
        "associations"
    ]
    assert by_class["association"][0] == pytest.approx(np.sqrt(R["chi_square"] / 480))
    assert "Nothing is clearly" in text_of(
        ko.associations(frame, target="noise", columns="sex,age,region")
    )


def test_the_group_that_differs_from_all_is_quoted():
    frame = pd.DataFrame({"age": ["adult"] * 900 + ["child"] * 100})
    frame["saved"] = ["yes"] * 270 + ["no"] * 630 + ["yes"] * 55 + ["no"] * 45
    assert "55% of “child”" in text_of(ko.crosstab(frame, rows="saved", columns="age"))
