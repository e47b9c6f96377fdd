import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr

from konomi.numerics.chance import association_p, score_p


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("shift", [0.2, 0.4, 0.6])
def test_score_p_is_near_that_of_every_flip_of_signs(columns, shift):
    scores = np.random.default_rng(1).normal(shift, size=(16, columns))
    signs = np.array(list(itertools.product((1, -1), repeat=len(scores))))
    lengths = ((signs @ scores) ** 2).sum(axis=1)
    exact = np.mean(lengths >= lengths[0] - 1e-9)
    assert score_p(scores) == pytest.approx(exact, rel=0.2, abs=0.005)


@given(st.integers(0, 999))
def test_plain_rows_get_the_textbook_test(seed):
    x, y = np.random.default_rng(seed).normal(size=(2, 30))
    assert association_p(x, y, np.ones(30), None) == pytest.approx(pearsonr(x, y).pvalue)


@given(st.integers(0, 999), st.integers(2, 9))
def test_copies_of_a_person_s_row_add_no_evidence(seed, copies):
    x, y = np.random.default_rng(seed).normal(size=(2, 30))
    person = np.arange(30).repeat(copies)
    repeated = association_p(x[person], y[person], np.ones(len(person)), person)
    assert repeated >= pearsonr(x, y).pvalue - 1e-9
