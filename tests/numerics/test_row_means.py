import numpy as np
import pytest
from scipy.stats import ttest_1samp

from konomi.numerics.row_means import effective_rows, mean_p

VALUES = np.random.default_rng(0).normal(0.3, 1, (20, 3))


def test_plain_rows_give_student_s_test():
    values = np.where(np.eye(20, 3), np.nan, VALUES)
    expected = ttest_1samp(values, 0, nan_policy="omit").pvalue
    assert mean_p(values, np.ones(20), None) == pytest.approx(expected)


def test_copies_of_a_row_count_once():
    people, weights = np.arange(20).repeat(4), np.ones(80)
    assert mean_p(VALUES[people], weights, people) == pytest.approx(ttest_1samp(VALUES, 0).pvalue)
    assert effective_rows(VALUES[people], weights, people) == pytest.approx(20)
