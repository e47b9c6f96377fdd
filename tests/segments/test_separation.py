"""The null reference for clusters."""

import numpy as np
import pytest

from konomi.numerics.separation import separation


def related(random, rows=200):
    return 0.7 * (random.normal(size=(rows, 1)) + random.normal(size=(rows, 5)))


def three_groups(random, rows=200):
    return 3 * np.eye(5)[random.integers(3, size=rows)] + random.normal(size=(rows, 5))


CLOUDS = {
    "two dice": lambda random: random.integers(1, 6, (200, 2)).astype(float),
    "correlated": related,
    "ratings at the ceiling": lambda random: np.clip(np.round(4.2 + related(random)), 1, 5),
    "skewed": lambda random: np.exp(related(random)),
    "ticks": lambda random: (related(random) > 0.4).astype(float),
}


@pytest.mark.parametrize("cloud", CLOUDS)
def test_one_cloud_has_no_clusters(cloud):
    random = np.random.default_rng(1)
    assert sum(separation(CLOUDS[cloud](random)).beats_chance for _ in range(10)) <= 1


def test_repeated_rows_are_no_clusters():
    random, people = np.random.default_rng(2), np.arange(30).repeat(8)
    samples = [related(random, 30)[people] + random.normal(0, 0.1, (240, 5)) for _ in range(10)]
    assert sum(separation(points, people=people).beats_chance for points in samples) <= 1


def test_groups_are_found_in_any_order_and_beside_a_stray():
    points = three_groups(np.random.default_rng(3))
    found = separation(points)
    assert found.beats_chance and found.clearest_count == 3
    assert separation(points[::-1, ::-1]).p_value == pytest.approx(found.p_value)
    assert separation(np.vstack([points, np.full(5, 99)])).beats_chance


@pytest.mark.parametrize("points", [np.ones((20, 3)), np.eye(3), np.empty((20, 0))])
def test_too_little_to_judge(points):
    assert separation(points).p_value == 1
