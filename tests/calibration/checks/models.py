"""Regression and its relatives."""

import numpy as np
import pandas as pd

import konomi as ko
from tests.calibration.simulation import Outcome, check, said

ITEMS = [f"q{number}" for number in range(1, 7)]


def background(random, count):
    """Independent ratings from 1 to 5, and categories of unequal sizes."""
    ratings = np.clip(np.round(random.normal(3, 1, (count, len(ITEMS)))), 1, 5)
    return pd.DataFrame(ratings, columns=ITEMS).assign(
        sex=random.choice(["F", "M"], count),
        region=random.choice(list("ABCD"), count, p=[0.4, 0.3, 0.2, 0.1]),
    )


def slopes_covered(result, slope):
    slopes = result.tables["coefficients"].query("term in @ITEMS and level == ''")
    truth = np.where(slopes["term"] == "q1", slope, 0)
    return ((slopes["low"] <= truth) & (truth <= slopes["high"])).tolist()


@check("regression", "one item, r = 0.37")
def regression(draw):
    slope = 0.4 * draw.planted

    def answers(count):
        frame = background(draw.random, count)
        return frame.assign(y=slope * frame["q1"] + draw.random.normal(size=count))

    frame, options = draw.survey(answers)
    result = ko.regression(frame, target="y", **options)
    named = said(result, "model.number_driver", "model.category_driver")
    return Outcome(result.stats["beats_chance"], {"a driver": named}, slopes_covered(result, slope))
