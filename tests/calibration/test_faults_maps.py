"""Maps that once claimed too much, from the folder beside the checkout."""

import pytest

import konomi as ko
from tests.calibration.checks.maps import MEANINGS, PAIRS
from tests.calibration.simulation import said


@pytest.fixture
def faults(shared):
    return shared.parent / "faults"


@pytest.mark.parametrize("analysis", ["pca", "factor_analysis", "correspondence"])
def test_repeated_noise_has_no_axes(faults, analysis):
    fit = getattr(ko, analysis)(faults / "noise_repeated.csv")
    assert fit.stats["beats_chance"] is False
    assert "stands out from chance" in fit.notes[0].render("en")
    assert not said(fit, *MEANINGS, *PAIRS)


@pytest.mark.parametrize(("analysis", "options"), [("mdpref", {}), ("unfolding", {"starts": 1})])
def test_random_liking_has_no_groups_or_open_position(faults, analysis, options):
    fit = getattr(ko, analysis)(faults / "noise_liking.csv", **options)
    assert fit.stats["beats_chance"] is False
    assert not said(fit, "open.grouped", "open.expected", "map.first_choice")
    assert fit.stats["open_share_low"] < 1 / 9 < fit.stats["open_share_high"]


def test_thirty_people_give_a_modest_share_with_an_interval(faults):
    fit = ko.positioning(faults / "images_30_people.csv", rotation="varimax")
    low, share, high = fit.tables["open_space"].loc[0, ["low", "share", "high"]]
    assert 0.15 < low < share < high < 0.5


def test_known_structure_is_found(shared):
    maps = shared / "maps"
    for fit in (
        ko.correspondence(maps / "cola_perceptions.csv"),
        ko.mds(maps / "ekman_similarities.csv", similarities=True, starts=1),
        helm := ko.indscal(maps / "helm_dissimilarities.csv"),
    ):
        assert fit.stats["clear_axes"] >= 2
    assert said(helm, "mds.weights_differ")
    assert ko.mdpref(maps / "breakfast_rankings.csv", response="rank").stats["beats_chance"]
