"""Choice data that once misled, from the folder beside the checkout."""

import pytest

import konomi as ko

QUICK = {"iterations": 200, "chains": 2}


@pytest.fixture
def faults(shared):
    return shared.parent / "faults"


def test_noise_has_no_clear_effects(faults):
    fit = ko.logit(faults / "noise_choices.csv")
    assert fit.stats["beats_chance"] is False
    assert fit.notes_of("finding")[0].message.id == "logit.nothing_clear"


def test_one_cell_does_not_set_the_importance_of_price(faults):
    fit = ko.logit(faults / "choice_price_typo.csv")
    importance = fit.tables["importance"].set_index("attribute")["importance"]
    assert importance["price"] == pytest.approx(0.39, abs=0.01)
    assert "row 13, column “price”: is “40” a slip?" in str(fit.notes_of("caution")[0])


def test_careful_people_are_seldom_flagged(faults):
    fit = ko.hierarchical_bayes(faults / "hb_all_careful.csv", **QUICK)
    assert fit.tables["respondents"]["flagged"].mean() <= 0.055


def test_chocolate_leads_with_the_mean_of_each_persons_importance(shared):
    folder = shared / "choice"
    fit = ko.hierarchical_bayes(
        folder / "chocolate_responses.csv",
        design=folder / "chocolate_design.csv",
        levels=folder / "chocolate_levels.csv",
        would_buy="dual.response.none*",
        **QUICK,
    )
    order = list(fit.tables["importance"]["attribute"])
    assert order[0] == fit.notes[0].message.args["first"] == "Cocoa strength"
    assert order.index("Price") >= 3
    assert fit.tables["respondents"]["flagged"].mean() < 0.1
