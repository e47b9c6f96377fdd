"""The compiled loops against the plain NumPy oracle."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

import konomi as ko
from konomi.choice.bayes.moves import evaluate
from konomi.choice.bayes.panel import Lanes
from konomi.choice.latent.mixture import Mixture
from konomi.choice.likelihood import Likelihood
from tests.support import choices, oracle, survey


def encoded(frame, **options):
    data = ko.read_choices(frame, attributes=["brand", "price"], **options)
    design = np.column_stack([frame["brand"] == "b", frame["brand"] == "c", frame["price"]])
    task = frame.groupby(["respondent", "task"]).ngroup().to_numpy()
    likelihood = Likelihood.of(data)
    return likelihood, lambda beta: oracle(design, task, frame["chosen"].to_numpy(), beta)


def numeric_jacobian(function, point, step=1e-5):
    moves = step * np.eye(len(point))
    return np.array(
        [(function(point + move) - function(point - move)) / (2 * step) for move in moves]
    )


@given(seed=st.integers(0, 999), size=st.sampled_from([0.1, 3, 80, 5000]), count=st.integers(1, 35))
def test_both_loops_match_the_oracle_at_any_size_of_utility(seed, size, count):
    likelihood, expected = encoded(choices(5, 4, 2 + seed % 4, seed))
    betas = np.random.default_rng(seed).normal(0, size, (count, 3))
    values, gradients = likelihood.at_many(betas)
    for index in {0, count - 1}:
        value, gradient = (part.sum(axis=0) for part in expected(betas[index]))
        one = likelihood.at(betas[index])
        assert [values[index], one.log_likelihood] == pytest.approx([value] * 2, rel=1e-12)
        assert [*gradients[index], *one.gradient] == pytest.approx([*gradient] * 2, abs=1e-9)


def test_a_respondent_with_2000_purchases_does_not_underflow():
    likelihood, expected = encoded(choices(1, 2000, 4))
    beta = np.array([3.0, -3, 2])
    assert likelihood.at_many(beta[None])[0][0] == pytest.approx(expected(beta)[0].sum(), rel=1e-12)


def test_the_information_is_the_curvature():
    likelihood, _ = encoded(survey(), weight="w")
    beta = np.array([0.3, -0.2, -1])
    expected = -numeric_jacobian(lambda point: likelihood.at(point).gradient, beta)
    assert likelihood.at(beta).information == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("with_age", [False, True])
def test_the_mixture_and_its_derivatives(with_age):
    frame = survey()
    likelihood, expected = encoded(frame, weight="w")
    age = frame.groupby("respondent")["age"].first().to_numpy() / 50
    covariates = np.column_stack([np.ones(120), age]) if with_age else np.ones((1, 1))
    mixture = Mixture(
        likelihood.with_covariates(covariates), np.array([0.5, 2, 3]), covariates, classes=3
    )
    points = np.random.default_rng(0).normal(size=(7, mixture.size))
    point = points[-1]
    betas, membership = mixture.split(point)
    by_class = np.column_stack([expected(beta)[0].reshape(120, 6).sum(axis=1) for beta in betas])
    odds = covariates @ membership.T
    by_person = logsumexp(by_class + odds, axis=1) - logsumexp(odds, axis=1)

    values, gradients = mixture.at_many(points)
    assert values[-1] == pytest.approx(likelihood.weights @ by_person, rel=1e-12)
    slopes = numeric_jacobian(lambda p: mixture.at_many(p[None])[0][0], point)
    assert gradients[-1] == pytest.approx(slopes, abs=1e-5)
    bends = numeric_jacobian(lambda p: mixture.at_many(p[None])[1][0], point)
    assert mixture.curvature(point).information == pytest.approx(-bends, abs=1e-5)


@given(seed=st.integers(0, 999), size=st.sampled_from([0.1, 3, 80]))
def test_the_loop_with_a_vector_each_matches_the_oracle_on_ragged_tasks(seed, size):
    random, frame = np.random.default_rng(seed), survey()
    frame = frame[(frame["respondent"] <= 37) & (frame["task"] <= 1 + frame["respondent"] % 6)]
    lanes = Lanes.of(encoded(frame)[0].blocks, np.eye(3))
    betas = random.normal(0, size, (37, 3))
    values, scores = evaluate(lanes.panel, np.zeros(3, bool), lanes.spread(betas))
    for person in random.choice(37, 3):
        own = frame[frame["respondent"] == person + 1]
        design = np.column_stack([own["brand"] == "b", own["brand"] == "c", own["price"]])
        value, score = oracle(
            design, own["task"].to_numpy(), own["chosen"].to_numpy(), betas[person]
        )
        assert values[lanes.lane[person]] == pytest.approx(value.sum(), rel=1e-5, abs=1e-4)
        assert scores[:, lanes.lane[person]] == pytest.approx(score.sum(axis=0), abs=1e-3)
