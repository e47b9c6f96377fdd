"""The order of the items in plain sentences."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from konomi.core.arrays import Floats
from konomi.core.result import Note, finding
from konomi.numerics.inference import SIGNIFICANCE, holm

LEAST_SHOWN = 0.1  # of a score


def _p_values(gaps: Floats, draws: Floats) -> Floats:
    """By the normal curve, since a count of draws could not survive an adjustment."""
    return np.asarray(2 * ndtr(-np.abs(gaps) / np.maximum(draws.std(axis=0), 1e-12)))


def adjusted_p_values(gaps: Floats, draws: Floats) -> Floats:
    return holm(_p_values(gaps, draws))


def order_findings(table: pd.DataFrame, draws: Floats, items_differ: bool) -> list[Note]:
    """The table and the draws of its scores have the highest first."""
    if not items_differ:
        return [finding("maxdiff.nothing_clear")]
    names, scores = list(table["item"]), table["score"].to_numpy()
    leader = {"item": names[0], "score": scores[0], "times": scores[0] * len(names) / 100}
    leads = scores[0] - scores[1:], draws[:, :1] - draws[:, 1:]
    # To beat every rival needs no allowance. To rule out some of them does.
    if (_p_values(*leads) < SIGNIFICANCE).all():
        notes = [finding("maxdiff.wins", **leader, second=names[1], second_score=scores[1])]
    else:
        tied = np.flatnonzero(adjusted_p_values(*leads) >= SIGNIFICANCE) + 1
        notes = [finding("maxdiff.joint_lead", **leader, tied=[names[at] for at in tied])]
        if scores[0] - (expected := _expected(scores, draws)) > LEAST_SHOWN:
            notes.append(finding("maxdiff.expected", item=names[0], score=expected))
    average = 100 / len(names)
    clear = adjusted_p_values(scores - average, draws) < SIGNIFICANCE
    for kind, side in (("above", 1), ("below", -1)):
        if (own := clear & (side * (scores - average) > 0)).any():
            listed = list(table["item"][own])[::side]
            notes.append(finding(f"maxdiff.{kind}", items=listed, total=scores[own].sum()))
    return notes


def _expected(scores: Floats, draws: Floats) -> float:
    """The top score, less the luck that the winner of each draw has over its own mean."""
    luck = draws - draws.mean(axis=0)
    return float(scores[0] - luck[np.arange(len(draws)), draws.argmax(axis=1)].mean())
