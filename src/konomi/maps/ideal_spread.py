"""Shares for a new product if liking falls in step with the distance from an ideal point.

`tastes.py` lets it fall with the square of that distance. A few products seldom tell the two
apart, yet they differ in what a product would win in the middle of a gap.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax

from konomi.core.arrays import Floats
from konomi.core.parallel import heed_stop
from konomi.maps.tastes import LEAST_NOISE, LOGISTIC, Panel

IDEALS, JUDGES_EACH, STEPS, MOST_PEOPLE, WIDER = 400, 4, 30, 600, 1.2
AS_GOOD = 1.15  # the most noise that it may leave, beside the squares', to be a rival to them


class _Fit(NamedTuple):
    """In the panel's terms."""

    products: Floats
    ideals: Floats
    spread: Floats  # the share of people at each ideal point
    slope: float
    noise: float
    appeal: Floats  # how much more each product is liked than its place explains


def _fit(panel: Panel, random: np.random.Generator, moves_products: bool) -> _Fit:
    """EM spreads the people over many possible ideal points."""
    size = panel.places.shape[1]
    products = panel.terms(panel.places)[:, :size]
    ideals = random.normal(0, WIDER, (IDEALS, size))
    liking, known = np.zeros((2, len(panel.names), len(products)))
    liking[panel.person, panel.product], known[panel.person, panel.product] = panel.y, 1
    liking, known, weights = liking[:MOST_PEOPLE], known[:MOST_PEOPLE], panel.weights[:MOST_PEOPLE]
    weights, counts = weights / weights.sum(), known.sum(axis=1, keepdims=True)
    yy, df = weights @ (liking**2).sum(axis=1), weights @ (counts[:, 0] - 1)
    spread, slope, noise = np.full(IDEALS, 1 / IDEALS), 1.0, 0.5
    for _ in range(STEPS):
        heed_stop()
        nearness = -cdist(ideals, products)
        # By person and ideal point, once each person's level is taken out.
        levels = known @ nearness.T / counts
        xy, xx = liking @ nearness.T, known @ (nearness**2).T - counts * levels**2
        logs = (slope * xy - slope**2 * xx / 2) / noise + np.log(spread + 1e-300)
        belief = softmax(logs, axis=1) * weights[:, None]
        spread, slope = belief.sum(axis=0), np.vdot(belief, xy) / max(np.vdot(belief, xx), 1e-12)
        noise = max((yy - slope * np.vdot(belief, xy)) / df, LEAST_NOISE)
        if moves_products and slope > 0:
            # Each product moves towards the ideal points from which it is liked more than fitted.
            misses = belief.T @ liking - slope * (
                nearness * (belief.T @ known) - (belief * levels).T @ known
            )
            pulls = misses / -nearness / slope / (weights @ known).clip(min=1e-300)
            products = products + pulls.T @ ideals - pulls.sum(axis=0)[:, None] * products
    fitted = slope * (belief @ nearness - (belief * levels).sum(axis=1, keepdims=True))
    appeal = (weights @ liking - (fitted * known).sum(axis=0)) / (weights @ known).clip(min=1e-300)
    return _Fit(products, ideals, spread, slope, noise, appeal)


def with_refined_places(panel: Panel, random: np.random.Generator) -> Panel:
    """Unfolding's penalty evens out the products' distances from the centre. This undoes that."""
    size = panel.places.shape[1]
    before = np.column_stack([panel.terms(panel.places)[:, :size], np.ones(len(panel.places))])
    back = np.linalg.lstsq(before, panel.places)[0]
    return replace(panel, places=_fit(panel, random, True).products @ back[:-1] + back[-1])


def shares_by_distance(panel: Panel, places: Floats, random: np.random.Generator) -> Floats | None:
    """None if it fits clearly worse."""
    products, ideals, spread, slope, noise, appeal = _fit(panel, random, False)
    if slope <= 0 or noise > AS_GOOD * panel.population(panel.weights).noise:
        return None
    nearness = -cdist(ideals, products)
    whims = random.standard_normal((JUDGES_EACH, *nearness.shape))[..., panel.product_turns]
    best = (slope * nearness + appeal + whims * max(noise - appeal.var(), 0) ** 0.5).max(axis=2)
    there = -slope * cdist(panel.terms(places)[:, : places.shape[1]], ideals)
    wins = (expit(((there - own) * LOGISTIC / noise**0.5).astype(np.float32)) for own in best)
    return np.asarray(np.mean([own @ spread for own in wins], axis=0))
