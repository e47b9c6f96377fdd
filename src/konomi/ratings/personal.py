"""Each respondent's own part-worths by least squares, and how well they predict holdout cards."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from konomi.choice.coordinates import Coordinates
from konomi.choice.layouts.offers import ranges
from konomi.choice.utilities import KnownShares
from konomi.core.arrays import Bools, Floats
from konomi.core.messages import say
from konomi.core.result import Contents, View, finding
from konomi.ratings.read import Scored

PRIOR_CARDS = 1.0  # how many cards' worth of evidence the market's part-worths count for
TOGETHER = 2**22  # cells of designs at a time


class Personal(NamedTuple):
    betas: Floats
    intercepts: Floats  # each person's answer to a product whose design is all zeros
    r_squared: Floats  # NaN where the fit is exact by construction, or there is nothing to explain
    shrunk: Bools  # too few cards were answered to fit the person alone
    flat: Bools


def fit_personal(answers: Scored, pooled: Floats) -> Personal:
    """People who saw the same cards share one inverse."""
    offers, coding = answers.tasks.offers, answers.tasks.coding
    back, design, count = Coordinates.of(coding).to_coefficients, answers.design, len(offers.row)
    found = Personal(
        np.zeros((count, coding.size)),
        np.zeros(count),
        np.full(count, np.nan),
        *np.zeros((2, count), bool),
    )
    for size in np.unique(offers.sizes):
        alike = np.flatnonzero(offers.sizes == size)
        for people in np.array_split(alike, -(-len(alike) * size * coding.size // TOGETHER)):
            rows = ranges(offers.start[people], offers.sizes[people]).reshape(-1, size)
            x, y = design[rows], answers.scores[rows]
            centred, gaps = x - x.mean(axis=1, keepdims=True), y - y.mean(axis=1, keepdims=True)
            _, first, pattern = np.unique(
                (centred @ back @ np.sqrt(np.arange(2, coding.size + 2))).round(9),
                True,
                True,
                axis=0,
            )
            left, sizes, right = np.linalg.svd(centred[first] @ back, full_matrices=False)
            weak = (sizes > 1e-8).sum(axis=1) < coding.size
            solvers = (
                back
                @ (right.mT * (sizes / (sizes**2 + PRIOR_CARDS * weak[:, None]))[:, None])
                @ left.mT
            )
            flat, shrunk = np.ptp(y, axis=1) == 0, weak[pattern]
            prior = np.where((shrunk & ~(flat & (size > 1)))[:, None], pooled, 0)
            betas = (
                prior + (solvers[pattern] @ (gaps[..., None] - centred @ prior[..., None]))[..., 0]
            )
            residuals = gaps - (centred @ betas[..., None])[..., 0]
            judged = ~flat & ~shrunk & (size > coding.size + 1)
            found.r_squared[people[judged]] = 1 - (residuals[judged] ** 2).sum(axis=1) / (
                gaps[judged] ** 2
            ).sum(axis=1)
            found.betas[people], found.shrunk[people], found.flat[people] = (
                betas,
                shrunk,
                flat & (size > 1),
            )
            found.intercepts[people] = y.mean(axis=1) - (x.mean(axis=1) * betas).sum(axis=1)
    return found


def _correlation(first: Floats, second: Floats, weights: Floats) -> float:
    covariance = np.cov(first, second, aweights=weights, bias=True)
    spread = covariance.diagonal()
    return float(covariance[0, 1] / np.sqrt(spread.prod())) if spread.min() > 1e-18 else np.nan


def add_holdouts(
    contents: Contents,
    held: Scored,
    fitted: Scored,
    betas: Floats,
    intercepts: Floats,
    weights: Floats,
) -> tuple[dict[str, Any], tuple[KnownShares, ...]]:
    """Each person's own part-worths predict their answers to the holdout cards."""
    known = np.isin(held.tasks.offers.person.codes, fitted.tasks.respondent_codes)
    found = held.keeping_offers(held.tasks.offers.spread(known), 1)
    if found is None:
        return {}, ()
    offers, design, actual = found.tasks.offers, found.design, found.scores
    person = offers.spread(np.searchsorted(fitted.tasks.respondent_codes, offers.person.codes))
    predicted, by_row = (design * betas[person]).sum(axis=1) + intercepts[person], weights[person]
    task, several = offers.spread(np.arange(len(offers.row))), offers.sizes > 1

    def within(values: Floats) -> Floats:
        """A generous rater's level says nothing about the cards."""
        return values - offers.spread(np.bincount(task, values) / offers.sizes) * several.any()

    stats = {"holdout_correlation": _correlation(within(predicted), within(actual), by_row)}
    card, names = offers.alternative.codes[offers.product], offers.alternative.names
    mass = np.bincount(card, by_row)
    shown = np.flatnonzero(mass)
    firsts = {
        name: _firsts(values, offers.start)
        for name, values in (("actual", actual), ("predicted", predicted))
    }
    shares = {
        f"{name}_share": np.bincount(card, by_row * own)[shown] / mass[shown]
        for name, own in firsts.items()
    }
    if several.any():
        right = np.bincount(
            task,
            firsts["actual"]
            * firsts["predicted"]
            / offers.spread(np.maximum.reduceat(firsts["actual"], offers.start[:-1])),
        )
        stats["holdout_hit_rate"] = float(
            np.average(right[several], weights=by_row[offers.start[:-1]][several])
        )
        table = pd.DataFrame({"card": [names[code] for code in shown], **shares})
        contents.add_table("holdout_shares", table, View(say("conjoint.holdout_shares")))
        contents.notes.append(finding("conjoint.holdout_hits", hits=stats["holdout_hit_rate"]))
    if np.isfinite(stats["holdout_correlation"]):
        contents.notes.append(finding("conjoint.holdout", r=stats["holdout_correlation"]))
    if not several.all() or (offers.sizes != len(shown)).any():
        return stats, ()
    designs = design[np.unique(card, return_index=True)[1]]
    return stats, (KnownShares(designs, shares["actual_share"]),)


def _firsts(values: Floats, start: Any) -> Floats:
    """Each offer's share of first place in its task."""
    sizes = np.diff(start)
    top = values > np.maximum.reduceat(values, start[:-1]).repeat(sizes) - 1e-9
    return np.asarray(top / np.add.reduceat(top, start[:-1], dtype=float).repeat(sizes))
