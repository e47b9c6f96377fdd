import numpy as np
import pandas as pd
import pydoe
import pytest

import konomi as ko
from tests.support import text_of

ARRAYS = ["L8(2^7)", "L9(3^4)", "L12(2^11)", "L16(2^15)", "L16(4^5)", "L18(6^1 3^6)", "L25(5^6)"]


def cards(array):
    frame = pd.DataFrame(array + 1).add_prefix("factor ").astype(str).map("level {}".format)
    return frame.assign(card=range(1, len(array) + 1))


def array_named(name):
    array = pydoe.get_orthogonal_array(name).astype(int)
    return array - array.min()


@pytest.mark.parametrize("name", ARRAYS)
def test_slips_are_named_and_mended(name):
    right, random = array_named(name), np.random.default_rng(0)
    assert "The cards are orthogonal" in text_of(ko.check_design(cards(right)))
    for count in (1, 2, 2):
        typed, rows = right.copy(), np.sort(random.choice(len(right), count, replace=False))
        for row, column in zip(rows, random.integers(right.shape[1], size=count), strict=True):
            typed[row, column] = (typed[row, column] + 1) % (right[:, column].max() + 1)
        slips = ko.check_design(cards(typed)).tables["slips"]
        assert list(slips["card"]) == [str(row + 1) for row in rows]
        assert list(slips["orthogonal_level"]) == [f"level {n + 1}" for n in right[typed != right]]


def test_a_whole_card_and_a_level_that_does_not_exist():
    whole, stray = array_named("L16(2^15)"), array_named("L16(2^15)")
    whole[4], stray[9, 2] = whole[3], 2
    assert "but for card 5," in text_of(ko.check_design(cards(whole)))
    assert "but for row 9," in text_of(ko.check_design(cards(stray).drop(columns="card")))


def test_a_card_too_many_or_too_few():
    right = array_named("L9(3^4)")
    assert "without card 10" in text_of(ko.check_design(cards(np.vstack([right, right[2]]))))
    assert "one card short" in text_of(ko.check_design(cards(right[1:, :3])))


def test_merged_levels_are_orthogonal_and_a_random_design_has_no_slips():
    merged = array_named("L9(3^4)") % [3, 3, 2, 2]
    assert "The cards are orthogonal" in text_of(ko.check_design(cards(merged)))
    random = np.random.default_rng(0).integers(3, size=(27, 6))
    assert "orthogonal" not in text_of(ko.check_design(cards(random)))
