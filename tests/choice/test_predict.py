import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import konomi as ko
from tests.choice.test_layouts import LONG, NAMED, as_design, with_none
from tests.support import estimates, refused, segmented, survey, text_of, widened

PRODUCTS = pd.DataFrame({"product": ["ours", "theirs"], "Brand": ["B", "a"], "price": [3, 2]})
SPECIFIC = NAMED.assign(price=NAMED["price"].where(NAMED["alternative"] != "bus"))


def test_a_list_of_products():
    fit = ko.logit(LONG)
    b, _, price = estimates(fit)
    found = fit.predict(PRODUCTS)
    assert list(found["alternative"]) == ["ours", "theirs"]
    assert list(found["probability"]) == pytest.approx(softmax([b + 3 * price, 2 * price]))


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (NAMED, {}),
        (with_none(), {}),
        (SPECIFIC, {}),
        (SPECIFIC, {"constants": False}),
        (LONG, {"constants": True}),
        (pd.get_dummies(LONG, columns=["brand"]), {}),
        (NAMED.assign(av=(NAMED.index % 5 > 0) | (NAMED["chosen"] == 1)), {}),
        (survey(), {"ignore": "rank", "interactions": "price*age,brand*price"}),
    ],
)
def test_predicting_the_fitted_tasks_gives_back_the_likelihood(frame, options):
    fit, shuffled = ko.logit(frame, **options), frame.sample(frac=1, random_state=0)
    found = fit.predict(shuffled.drop(columns="chosen"))
    assert list(found["task"]) == list(shuffled["task"])
    won = found["probability"][shuffled["chosen"].to_numpy() == 1]
    assert np.log(won).sum() == pytest.approx(fit.stats["log_likelihood"])


def test_a_wide_model_takes_wide_or_long_tasks():
    fit = ko.logit(widened(NAMED))
    expected = ko.logit(NAMED).predict(NAMED)["probability"]
    for tasks in (
        widened(NAMED).drop(columns="choice"),
        NAMED.rename(columns={"alternative": "mode"}),
    ):
        assert list(fit.predict(tasks)["probability"]) == pytest.approx(list(expected), abs=1e-6)


def test_a_design_model_takes_codes_or_names_and_adds_none():
    frame = with_none()
    answers, design = as_design(frame)
    fit = ko.logit(answers, design=design.dropna(), levels=pd.DataFrame({"brand": list("abc")}))
    b, _, price, none = estimates(fit)
    expected = softmax([b + 3 * price, 2 * price, none])
    for products in (PRODUCTS, PRODUCTS.assign(Brand=[2, 1])):
        assert list(fit.predict(products)["probability"]) == pytest.approx(expected)
    assert list(fit.predict(PRODUCTS, none=False)["probability"]) == pytest.approx(
        expected[:2] / expected[:2].sum()
    )


def test_classes_mix_by_share_by_covariates_or_by_person():
    frame = segmented().eval("hint = second + respondent % 3")
    fit = ko.latent_class(frame, classes=2, covariates="hint")
    by_class = softmax(estimates(fit).to_numpy().reshape(2, 3) @ [[1, 0], [0, 0], [3, 2]], axis=1)
    constant, slope = fit.tables["membership_coefficients"]["estimate"]
    own = fit.tables["memberships"].loc[6, ["class_1", "class_2"]].to_numpy(float)
    for mix, found in [
        (fit.tables["shares"]["share"].to_numpy(), fit.predict(PRODUCTS)),
        (softmax([0, constant + 3 * slope]), fit.predict(PRODUCTS.assign(hint=3))),
        (own, fit.predict(PRODUCTS.assign(respondent=7), individual=True)),
    ]:
        assert list(found["probability"]) == pytest.approx(mix @ by_class)
    with refused("Respondent 999 was not in the fitted data"):
        fit.predict(PRODUCTS.assign(respondent=999), individual=True)


def test_what_the_model_does_not_know_is_refused():
    fit = ko.logit(LONG)
    with refused("index 1, column “Brand”", "no level “d”"):
        fit.predict(PRODUCTS.assign(Brand=["a", "d"]))
    with refused("no column “price”"):
        fit.predict(PRODUCTS.drop(columns="price"))
    with refused("index 0, column “price” is empty"):
        fit.predict(PRODUCTS.assign(price=[None, 2]))
    with refused("without a None"):
        fit.predict(PRODUCTS, none=True)
    with refused("no level “ours”"):
        ko.logit(NAMED).predict(PRODUCTS)


def test_extrapolation_is_not_silent():
    result = ko.predict(ko.logit(LONG), tasks=PRODUCTS.assign(price=[9, 2]))
    assert list(result.tables["predictions"]["extrapolated"]) == [True, False]
    assert "1 product has a value outside the range" in text_of(result)
