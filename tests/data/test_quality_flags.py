"""A flag needs evidence against the person."""

import numpy as np
import pandas as pd
import pytest

import konomi as ko


def careful(items, correlation, middle, count=400):
    random = np.random.default_rng(0)
    scores = np.sqrt(correlation) * random.normal(size=(count, 1))
    scores = scores + np.sqrt(1 - correlation) * random.normal(size=(count, items))
    return np.clip(np.round(middle + scores), 1, 5)


def flags(answers, **more):
    frame = pd.DataFrame(answers).add_prefix("q").assign(respondent=range(len(answers)), **more)
    people = ko.describe(frame).tables["respondents"]
    return people.sort_values("respondent", key=lambda ids: ids.astype(int))["flagged"].to_numpy()


@pytest.mark.parametrize("items", [5, 12, 40])
def test_happy_customers_are_neither_straight_liners_nor_duplicates(items):
    assert flags(careful(items, 0.85, 4.4)).mean() < 0.02


@pytest.mark.parametrize("kind", ["related", "opposed", "with gaps"])
def test_straight_liners_are_caught_where_the_data_can_tell(kind):
    answers = careful(10, 0.8 if kind == "opposed" else 0.4, 3.7)
    if kind == "opposed":
        answers[:, ::2] = 6 - answers[:, ::2]
    if kind == "with gaps":
        answers[100:200, 3] = np.nan
    answers[:40] = np.arange(40)[:, None] % 5 + 1
    flagged = flags(answers)
    assert flagged[:40].mean() >= 0.8 and flagged[40:].mean() < 0.03
    assert list(flags(answers[::-1, ::-1])[::-1]) == list(flagged)


@pytest.mark.parametrize("spread", [0.4, 1.0])
def test_a_speeder_is_fast_beside_the_spread_of_times(spread):
    seconds = np.random.default_rng(1).lognormal(6, spread, 400).round()
    seconds[:20] = 20
    flagged = flags(careful(8, 0.2, 3), **{"Duration (in seconds)": seconds})
    assert flagged[:20].all() and flagged[20:].mean() < 0.04
