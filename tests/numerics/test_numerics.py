import math

import numba
import numpy as np
import pytest
from scipy import stats
from scipy.optimize import rosen, rosen_der

from konomi.numerics import compiled, simd
from konomi.numerics.inference import Estimate, holm
from konomi.numerics.linear import dependent_columns, envelope
from konomi.numerics.quasi_newton import maximise


@numba.njit
def through_lanes(values, logarithm):
    found = np.empty_like(values)
    for at in range(0, len(values), simd.WIDTH):
        lanes = simd.load(values, at)
        simd.store(found, at, simd.log(lanes) if logarithm else simd.exp(lanes))
    return found


def test_exp_and_log_agree_with_math():
    x = np.concatenate([np.linspace(simd.EXP_FLOOR, 700, 64_000), np.linspace(-1, 1, 6400)])
    assert through_lanes(x, False) == pytest.approx(list(map(math.exp, x)), rel=1e-15, abs=0)
    assert through_lanes(np.exp(x), True) == pytest.approx(np.log(np.exp(x)), rel=1e-15, abs=0)
    assert through_lanes(np.full(simd.WIDTH, -1e300), False).max() < 1e-130


def test_single_precision_is_as_exact_as_it_can_be():
    x = np.linspace(simd.SINGLE_EXP_FLOOR, 80, 6400, dtype=np.float32)
    assert through_lanes(x, False) == pytest.approx(np.exp(x.astype(float)), rel=4e-7, abs=0)
    assert through_lanes(np.exp(x), True) == pytest.approx(x, rel=4e-7, abs=2e-7)


def test_code_compiles_where_no_cache_can_be_written(monkeypatch):
    def read_only(_):
        raise PermissionError

    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", read_only)

    def double(x):
        return 2 * x

    function = compiled.compiled(double)
    assert (function(4), function.stats.cache_path) == (8, None)


def test_many_problems_climb_together_and_keep_fixed_coordinates():
    def objective(points):
        return -np.array([rosen(p) for p in points]), -np.array([rosen_der(p) for p in points])

    starts = np.array([[-1.2, 1], [3, -2], [2, 0]])
    inverses = np.array([np.eye(2), np.eye(2), np.diag([0, 1])]) / 100
    found = maximise(objective, starts, inverses, 1e-14)
    assert found.converged.all()
    assert found.points == pytest.approx(np.array([[1, 1], [1, 1], [2, 4]]), abs=1e-5)


def test_dependence_is_found_in_any_units():
    x = np.random.default_rng(0).normal(size=(50, 4)) * [1e-6, 1, 1e7, 1]
    assert not len(dependent_columns(x.T @ x))
    x[:, 2] = 1e13 * x[:, 0] + 1e7 * x[:, 3]
    assert list(dependent_columns(x.T @ x)) == [0, 2, 3]


def test_the_envelope_covers_both_matrices():
    assert envelope(np.diag([1.0, 4]), np.diag([2.0, 0])) == pytest.approx(np.diag([2, 4]))


def test_intervals_and_tests_agree_with_scipy():
    estimate = Estimate(np.array([1.0, 3]), np.diag([0.25, 4]), df=9)
    found = estimate.of(np.eye(2))
    assert found.high[0] == pytest.approx(stats.t.ppf(0.975, 9, 1, 0.5))
    assert found.p_value == pytest.approx(2 * stats.t.sf([2, 1.5], 9))
    assert estimate.wald_p(np.eye(2)) == pytest.approx(stats.f.sf(6.25 / 2 * 8 / 9, 2, 8))
    pooled = Estimate(estimate.values, estimate.covariance, df=9, pooled=True)
    assert pooled.wald_p(np.eye(2)) == pytest.approx(stats.f.sf(6.25 / 2, 2, 9))
    assert holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])
