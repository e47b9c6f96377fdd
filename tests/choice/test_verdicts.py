"""Choice models claim what the answers show, and nothing that a prior or a constraint put there."""

from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

import konomi as ko
from konomi.choice.bayes.marginal import log_marginals
from konomi.choice.bayes.panel import Lanes
from konomi.choice.evidence import _pair_moments
from konomi.choice.likelihood import Likelihood
from konomi.numerics.sobol import balanced_points
from konomi.numerics.uncertainty import uncertainty
from tests.support import answered, choices, offers, text_of, utility

QUICK = {"iterations": 160, "chains": 2}


def findings(fit):
    return [note.message.id for note in fit.notes_of("finding")]


def noise(people=100):
    frame = offers(people, 8, seed=1)
    return answered(frame, 0 * frame["price"])


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (ko.logit, {}),
        (ko.hierarchical_bayes, QUICK),
        (ko.hierarchical_bayes, {**QUICK, "negative": "price", "order": "brand=a,b,c"}),
    ],
)
def test_noise_is_called_so_first(model, options):
    fit = model(noise(), **options)
    assert fit.stats["beats_chance"] is False
    assert findings(fit)[0] == "logit.nothing_clear"
    assert not any("%" in str(note) for note in fit.notes_of("finding"))
    assert (fit.tables["importance"]["low"] == 0).all()
    assert "willingness_to_pay" not in fit.tables


def test_predictions_from_noise_say_so_first():
    shelf = offers(1, 1)[["brand", "price"]]
    found = ko.predict(ko.logit(noise()), tasks=shelf)
    assert found.stats["beats_chance"] is False
    assert findings(found)[0] == "choice.predicted_from_noise"


def test_a_finding_and_its_table_give_the_same_adjusted_p():
    fit = ko.logit(noise())
    tests = fit.tables["tests"].set_index("attribute")
    for note in fit.notes_of("finding")[1:]:
        assert note.message.args["p"] == tests["adjusted_p_value"][note.message.args["name"]]
    assert tests["adjusted_p_value"].min() == pytest.approx(
        min(2 * tests["clustered_p_value"].min(), 1)
    )


def test_people_who_are_alike_are_not_said_to_differ():
    fit = ko.hierarchical_bayes(choices(150, 8), **QUICK)
    assert fit.stats["beats_chance"] and findings(fit).count("population.wins_alike") == 2
    assert fit.stats["flagged"] <= 0.05 * 150


def test_tastes_that_cancel_lead_the_importance():
    frame = offers(150, 10)
    side = frame["respondent"] % 2 * 2 - 1
    tastes = 2 * side * frame["brand"].map({"a": 1, "b": -1, "c": 0}) - 0.5 * frame["price"]
    fit = ko.hierarchical_bayes(answered(frame, tastes), **QUICK)
    table = fit.tables["importance"].set_index("attribute")
    own = fit.tables["individual_importance"][table.index].mean()
    assert list(table["importance"]) == pytest.approx(list(own))
    assert table["importance"].idxmax() == "brand" != table["importance_of_means"].idxmax()
    assert findings(fit)[:2] == ["logit.matters_most", "population.divides"]
    assert (
        table["differ_adjusted_p_value"]["brand"] < 0.05 < table["differ_adjusted_p_value"]["price"]
    )
    assert fit.figures["importance"].series[0].values == pytest.approx(tuple(own))


@pytest.mark.parametrize(("sign", "kind"), [("negative", "agrees"), ("positive", "against")])
def test_a_constraint_is_no_discovery(sign, kind):
    fit = ko.hierarchical_bayes(choices(80, 8), **{sign: "price"}, **QUICK)
    assert f"population.assumed_{kind}" in findings(fit)
    assert "100% of people" not in text_of(fit) or sign == "positive"
    assert "for nobody" not in text_of(fit)


def test_a_partial_order_leaves_the_free_levels_to_be_found():
    frame = offers(100, 8)
    fit = ko.hierarchical_bayes(answered(frame, utility(frame)), order="brand=a,c", **QUICK)
    assert "brand: “b” wins on average" in text_of(fit)


def test_most_guessers_are_flagged_where_the_data_can_tell():
    frame = offers(200, 15, size=4)
    is_careful = frame["respondent"] <= 170
    fit = ko.hierarchical_bayes(answered(frame, 1.5 * utility(frame) * is_careful), **QUICK)
    table = fit.tables["respondents"]
    assert table["flagged"][170:].mean() > 0.8 and table["flagged"][:170].mean() <= 0.05
    assert (table["flagged"] == (table["rlh"] < table["rlh_cutoff"])).all()
    assert "bayes.guessers" in findings(fit)


def test_the_moments_of_the_test_that_people_differ_are_those_of_every_flip():
    scores, start = np.random.default_rng(0).normal(size=(9, 2)), np.array([0, 4, 5, 9])

    def total(signs):
        own = scores * np.array(signs)[:, None]
        return (np.add.reduceat(own, start[:-1]) ** 2).sum() - (own**2).sum()

    totals = np.array([total(signs) for signs in product((1, -1), repeat=9)])
    expected = [totals[0], np.mean(totals**2), np.mean(totals**3)]
    assert _pair_moments(scores, start) == pytest.approx(expected)


def test_the_weighted_sandwich_is_unbiased():
    random = np.random.default_rng(0)
    weights = random.lognormal(0, 0.8, 80)
    values = random.normal(size=(4000, 80))
    means = values @ weights / weights.sum()
    scatter = (((values - means[:, None]) * weights) ** 2).sum(axis=1).mean()
    ordinary = np.array([[1 / weights.sum()]])
    found = uncertainty(np.zeros(1), ordinary, np.array([[scatter]]), 80, [], loads=weights)
    truth = weights @ weights / weights.sum() ** 2
    assert found.trusted.covariance.item() == pytest.approx(truth, rel=0.02)


def test_marginal_likelihoods_agree_with_brute_force():
    frame, mean = choices(12, 6), np.array([0.8, -0.5, -0.9])
    lanes = Lanes.of(Likelihood.of(ko.read_choices(frame)).blocks, np.eye(3))
    random = np.random.default_rng(0)
    found = log_marginals(lanes, np.zeros(3, bool), np.tile(mean, (12, 1)), np.eye(3), random)
    design = np.column_stack([frame["brand"] == "b", frame["brand"] == "c", frame["price"]])
    utilities = ((mean + balanced_points(2**13, 3)) @ design.T).reshape(-1, 12, 6, 3)
    logs = utilities - logsumexp(utilities, axis=-1, keepdims=True)
    each = (logs * frame["chosen"].to_numpy().reshape(12, 6, 3)).sum(axis=(2, 3))
    assert found == pytest.approx(logsumexp(each, axis=0) - np.log(len(each)), abs=0.2)
