"""The quick form. Its bounds catch a broken test, and the full form measures the rates."""

import pytest
from scipy.stats import binom

from tests.calibration.simulation import SIZES, USUAL, all_checks, tally

CHECKS = all_checks()
SHARE_OF_RUNS = 1 / 25
FALSE_RATE, POWER, SURE = 0.06, 0.8, 0.999


def most_by_luck(runs, rate):
    return binom.ppf(SURE, runs, rate)


def quick(one):
    return max(round(one.runs * SHARE_OF_RUNS), 2)


def assert_covers(tallies):
    coverage = [share for one in tallies for share in one.coverage]
    assert len(coverage) - sum(coverage) <= most_by_luck(len(coverage), FALSE_RATE)


@pytest.mark.parametrize("one", CHECKS, ids=lambda one: one.name)
def test_noise_seldom_brings_a_claim(one):
    tallies = [
        tally(one, layout, size, False, quick(one)) for layout in one.layouts for size in SIZES
    ]
    for part in [*([own] for own in tallies), tallies]:
        most = most_by_luck(sum(own.runs for own in part), FALSE_RATE)
        assert sum(own.beat_chance for own in part) <= most
        for claim in {name for own in part for name in own.claims}:
            assert sum(own.claims[claim] for own in part) <= most, claim
    assert_covers(tallies)


@pytest.mark.parametrize("one", CHECKS, ids=lambda one: one.name)
def test_a_planted_effect_is_found(one):
    tallies = [tally(one, layout, USUAL, True, quick(one)) for layout in one.layouts]
    runs, found = sum(own.runs for own in tallies), sum(own.beat_chance for own in tallies)
    assert found and runs - found <= most_by_luck(runs, 1 - POWER)
    assert_covers(tallies)
