import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

import konomi as ko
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
    assert ((cells(fit, "mark") != "") == (np.abs(R["residuals"]) > 1.96)).all()
    assert cells(fit, "share") == pytest.approx(
        pd.crosstab(people()["stars"], people()["region"], normalize="columns").to_numpy()
    )
    assert ko.crosstab(people()[:30], rows="stars", columns="region").stats[
        "p_value"
    ] == pytest.approx(R["fisher"])
    assert ko.crosstab(people()[:70], rows="q1", columns="q5").stats["p_value"] == pytest.approx(
        R["large_fisher"], abs=0.004
    )


def test_weights_are_tested_on_the_effective_base():
    frame = people()
    fit, base = (
        ko.crosstab(frame, rows="buy", columns="region", weight="w"),
        frame["w"].sum() ** 2 / (frame["w"] ** 2).sum(),
    )
    counts = pd.crosstab(frame["buy"], frame["region"], frame["w"], aggfunc="sum", normalize=True)
    assert fit.stats["p_value"] == pytest.approx(chi2_contingency(counts * base).pvalue)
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
