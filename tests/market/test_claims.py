"""What the market's analyses claim, and what they hold back."""

import numpy as np
import pandas as pd
import pytest

import konomi as ko
from konomi.market.luck import luck_of_largest
from tests.calibration.checks import market
from tests.calibration.simulation import PLAIN, Draw, said
from tests.support import choices, text_of

RIVALS, CARDS = market.named(market.RIVALS), market.named(market.CARDS)


def draw(people, planted=True):
    return Draw(np.random.default_rng(3), people, PLAIN, planted)


def rated(answers, cards=CARDS, **options):
    frame = pd.DataFrame(answers, columns=[f"card{n + 1}" for n in range(answers.shape[1])])
    frame = frame.assign(**options.pop("beside", {}))
    return ko.conjoint(frame, cards=cards, response="rating", **options)


def test_the_luck_of_equal_estimates_is_the_expected_maximum_of_normals():
    errors = np.random.default_rng(0).normal(size=(20_000, 10))
    assert luck_of_largest(np.zeros(10), errors) == pytest.approx(1.539, abs=0.02)
    assert luck_of_largest(50 * np.eye(10)[0], errors) == pytest.approx(0, abs=1e-9)


def test_without_effects_a_line_gets_what_any_products_would():
    fit, _ = market.choice_model(draw(100, planted=False))
    found = ko.ideal_product(fit, products=RIVALS, line=2, aim="revenue")
    shares = found.tables["shares"]
    assert found.notes_of("finding")[0].message.id == "market.no_effects"
    assert found.stats["revenue"] == pytest.approx(14 * 2 / 5)
    assert shares["share"][:2].sum() == pytest.approx(2 / 5)
    assert shares["share"].sum() == pytest.approx(1)
    assert found.stats["sample_revenue"] > found.stats["revenue"]


def test_levers_and_prices_keep_to_what_is_allowed():
    fit, _ = market.choice_model(draw(300))
    found = ko.ideal_product(fit, products=RIVALS, allow=["a=z", "price=12"], prohibit="b=x")
    levels = found.tables["sensitivity"].groupby("attribute")["level"].agg("".join)
    assert list(levels[["a", "b", "price"]]) == ["z", "yz", "$12"]
    assert said(found, "market.no_lever")
    assert not said(found, "market.peak", "market.peak_at_end", "market.no_peak")


def test_one_extreme_price_is_on_no_price_list():
    frame = choices(150)
    usual = frame["price"].max()
    frame.loc[7, "price"] = 100 * usual
    found = ko.ideal_product(ko.logit(frame, linear="price"), aim="revenue")
    assert found.tables["demand"]["price"].max() <= usual


def test_a_group_of_three_is_not_quoted_and_row_order_changes_nothing():
    answers, side = market.ratings(draw(60), 60), np.repeat(["few", "p", "q"], [3, 27, 30])
    answers[:3] += 3 * (CARDS["a"] == "x").to_numpy()
    found, turned = (
        ko.simulate(
            rated(answers[::step], beside={"side": side[::step]}), products=RIVALS, by="side"
        )
        for step in (1, -1)
    )
    assert "few" not in " ".join(map(str, found.notes_of("finding")))
    assert list(turned.tables["shares"]["low"]) == pytest.approx(
        list(found.tables["shares"]["low"])
    )


def test_tastes_that_cancel_are_still_effects():
    noise = np.random.default_rng(0).normal(size=(30, len(CARDS)))
    answers = noise + 2 * (CARDS["a"] == "x").to_numpy()
    fit = rated(5 + np.vstack([answers, -answers]))
    assert fit.stats["beats_chance"]
    assert "a: people clearly differ" in text_of(fit)
    assert "“a” matters most" in text_of(fit)


def test_segments_of_noise_are_a_convenient_split():
    fit = rated(market.ratings(draw(80, planted=False), 80), segments="3")
    assert fit.stats["segments_beat_chance"] is False
    assert said(fit, "conjoint.convenient")
    assert not said(fit, "conjoint.segment", "conjoint.segments")
    assert fit.tables["memberships"]["class"].nunique() == 3


def test_happy_people_on_a_coarse_scale_are_not_flagged():
    cards = pd.DataFrame({"a": list("xxyy"), "b": list("xyxy")})
    answers = np.random.default_rng(0).choice([3, 4, 5], (200, 4), p=[0.05, 0.25, 0.7])
    fit = rated(answers, cards)
    assert fit.stats["flat_respondents"] > 30
    assert not fit.tables["respondents"]["flagged"].any()
    answers = market.ratings(draw(60), 60).round().clip(1, 7)
    answers[:4] = 4
    assert rated(answers).tables["respondents"]["flagged"].sum() == 4


def test_a_proposal_that_beats_only_some_rivals_says_which():
    chosen = pd.DataFrame({"choice": np.repeat(["new", "p", "q"], [45, 43, 12])})
    found = ko.confirm(chosen, proposal="new")
    assert (found.stats["beats_chance"], found.stats["wins"]) == (True, False)
    assert "does clearly beat “q”" in text_of(found)


def test_turf_lists_as_many_items_as_it_says():
    picks = np.random.default_rng(0).random((300, 6)) < [0.7, 0.6, 0.5, 0.02, 0.02, 0.02]
    found = ko.turf(pd.DataFrame(picks * 1, columns=list("abcdef")), size=4)
    assert "Just 3 would already reach" in text_of(found)
    assert "The next best choice of 4" in text_of(found)
