"""Tables and models that once misled, from the folder beside the checkout."""

import pytest

import konomi as ko


@pytest.fixture
def faults(shared):
    return shared.parent / "faults"


def findings(result):
    return [str(note) for note in result.notes_of("finding")]


def test_a_strong_relation_is_found_among_240_tables(faults):
    fit = ko.crosstab(faults / "crosstab_holm_floor.csv", columns="region,age,job,store")
    assert "“q1” differs by “region”" in findings(fit)[0]
    assert "V = 0.80, adjusted p < 0.001" in findings(fit)[0]


def test_a_rise_in_the_mean_is_found(faults):
    fit = ko.crosstab(faults / "tracker.csv", rows="recommend", columns="wave")
    assert fit.stats["beats_chance"]
    assert "7.60 for “Jul 2026”, against 7.13" in findings(fit)[0]


@pytest.mark.parametrize(
    ("analysis", "file", "options"),
    [
        (ko.regression, "noise_repeated.csv", {"target": "y"}),
        (ko.anova, "noise_repeated.csv", {"target": "y"}),
        (ko.regression, "noise_weighted.csv", {"target": "y", "weight": "w"}),
        (ko.logistic_regression, "noise_wide.csv", {"target": "buy"}),
    ],
)
def test_noise_has_no_driver(faults, analysis, file, options):
    fit = analysis(faults / file, **options)
    assert not fit.stats["beats_chance"]
    assert len(findings(fit)) == 1
