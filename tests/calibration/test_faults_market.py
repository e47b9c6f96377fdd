"""Decisions that once misled, from the folder beside the checkout."""

import pytest

import konomi as ko


@pytest.fixture
def faults(shared):
    return shared.parent / "faults"


def test_the_best_portfolio_of_noise_is_an_average_one(faults):
    found = ko.turf(faults / "noise_turf.csv", size=4)
    best = found.tables["portfolios"].iloc[-1]
    assert found.stats["beats_chance"] is False
    assert (found.stats["reach"], best["sample_reach"]) == pytest.approx((0.48, 0.64), abs=0.01)
    assert best["low"] < 0.48 < best["high"]


def test_the_best_product_of_noise_is_an_average_one(faults):
    fit = ko.logit(faults / "noise_choices.csv")
    found = ko.ideal_product(fit, products=faults / "noise_rivals.csv")
    assert found.notes_of("finding")[0].message.id == "market.no_effects"
    shares = found.stats["our_share"], found.stats["sample_our_share"]
    assert shares == pytest.approx((0.25, 0.342), abs=0.001)


def test_levers_keep_to_the_allowed_brand(shared, faults):
    fit = ko.logit(
        shared / "choice/chocolate_responses.csv",
        design=shared / "choice/chocolate_design.csv",
        levels=shared / "choice/chocolate_levels.csv",
    )
    found = ko.ideal_product(
        fit,
        products=faults / "chocolate_market.csv",
        costs=faults / "chocolate_costs.csv",
        base_cost=0.8,
        allow="Brand=Lindt",
    )
    assert list(found.tables["sensitivity"].query("attribute == 'Brand'")["level"]) == ["Lindt"]
    assert not any("Brand “Hershey”" in str(note) for note in found.notes)
