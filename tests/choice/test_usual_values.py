"""A few extreme cells set neither importance nor price lists, and slips are asked about."""

import numpy as np
import pytest

import konomi as ko
from konomi.choice.usual_values import Tally
from tests.support import answered, offers, refused, text_of, utility


def tally(counts):
    return Tally.of(np.repeat(list(counts), list(counts.values())).astype(float))


def designed(people=100):
    frame = offers(people, 8).assign(price=lambda own: own["price"].round())
    return answered(frame, utility(frame))


def importance(fit):
    return fit.tables["importance"].set_index("attribute")["importance"]


@pytest.mark.parametrize(
    ("counts", "usual", "slips"),
    [
        ({1: 700, 2: 700, 3: 700, 4: 700, 40: 1}, (1, 4), [40]),
        ({0.2: 1, 1: 700, 2: 700, 3: 700, 30: 2, 400: 1}, (1, 3), [0.2, 30, 400]),
        ({198: 1, 980: 500, 1980: 500, 2980: 500}, (980, 2980), [198]),
        ({100: 3, 200: 3, 300: 2, 3000: 1}, (100, 3000), [3000]),
        ({100: 3, 200: 3, 5000: 3}, (100, 5000), []),
        ({0: 600, 1: 300, 10: 100}, (0, 10), []),
        ({0: 990, 5: 4, 10: 6}, (0, 10), []),
        ({0: 600, 1: 300, 2: 80, 3: 15, 6: 1}, (0, 3), []),
        (dict.fromkeys(range(100), 5), (0, 99), []),
        ({**dict.fromkeys(range(100, 400), 1), 2500: 1}, (100, 393), [2500]),
    ],
)
def test_usual_values_and_slips(counts, usual, slips):
    assert tally(counts).usual_range() == usual
    assert tally(counts).slips().tolist() == slips


def test_skewed_prices_are_not_slips():
    random = np.random.default_rng(0)
    assert not any(len(Tally.of(random.lognormal(0, 0.7, 2000)).slips()) for _ in range(100))


def test_parts_give_the_range_of_the_whole():
    values = np.random.default_rng(0).normal(size=40_000)
    parts = [Tally.of(part).coarse(2000) for part in np.split(values, 4)]
    quantiles = np.quantile(values, [0.025, 0.975])
    assert Tally.joined(parts).usual_range() == pytest.approx(quantiles, abs=0.02)


def test_catsups_prices_are_taken_over_their_usual_values():
    fit = ko.logit("example:catsup")
    ranges = np.array([1.4024 * (5.2 - 2.1), 2.4260, 0.8756, 0.9086])
    assert importance(fit)["price"] == pytest.approx(ranges[0] / ranges.sum(), abs=1e-3)
    prices = [float(price) for price in fit.what_if().options["price"]]
    assert (prices[0], prices[-1]) == pytest.approx((2.1, 5.2))
    assert fit.coding.attributes["price"].observed_range == pytest.approx((0.1, 12))
    assert not fit.notes_of("caution")


@pytest.mark.parametrize("written", ["{:g}", "${:g}"])
def test_a_slip_is_named_and_bends_nothing(written):
    clean = designed()
    slipped, row = clean.copy(), clean.query("chosen == 1 and price == 4").index[0]
    slipped.loc[row, "price"] = 40
    clean, slipped = (
        ko.logit(own.assign(price=own["price"].map(written.format))) for own in (clean, slipped)
    )
    assert importance(slipped)["price"] == pytest.approx(importance(clean)["price"], abs=0.01)
    assert slipped.stats["tasks"] == clean.stats["tasks"] - 1
    assert "40" in str(slipped.notes_of("caution")[0]) and "a slip?" in text_of(slipped)


def test_a_far_value_that_the_user_vouches_for_is_fitted_but_sets_no_range():
    frame = designed()
    frame.loc[frame.query("chosen == 0").index[0], "price"] = 40
    fit = ko.logit(frame, linear="price")
    assert fit.stats["tasks"] == 800 and fit.coding.attributes["price"].high == 4
    assert "stays in the fit" in text_of(fit)


def test_a_slip_that_everyone_saw_must_be_answered_first():
    frame = designed()
    frame.loc[(frame["task"] == 1) & (frame["alternative"] == 1), "price"] = 40
    with refused("40", "--linear"):
        ko.logit(frame)


def test_a_level_shown_once_sets_no_importance():
    frame = designed()
    clean = importance(ko.logit(frame))
    frame.loc[frame.query("chosen == 1").index[0], "brand"] = "zeta"
    assert importance(ko.logit(frame))["brand"] == pytest.approx(clean["brand"], abs=0.02)


@pytest.mark.parametrize(
    ("value", "cells", "is_slip"),
    [
        (30, 1, True),
        (0, 1, True),
        (-300, 1, True),
        (1000, 1, True),
        (1500, 66, False),
        (1500, 240, False),
        (4000, 66, True),
    ],
)
def test_a_stray_cell_is_a_slip_and_a_repeated_value_is_a_level(value, cells, is_slip):
    prices = np.append(np.repeat([100.0, 200, 300, 400], 1500), [value] * cells)
    assert list(Tally.of(prices).slips()) == [value] * is_slip
