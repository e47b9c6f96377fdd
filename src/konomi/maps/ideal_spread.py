"""Shares for a new product if liking falls in step with the distance from an ideal point.

`tastes.py` lets it fall with the square of that distance. A few products seldom tell the two
apart, yet they differ in what a product would win in the middle of a gap.
"""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax

from konomi.core.arrays import Floats
from konomi.core.parallel import heed_stop
from konomi.maps.tastes import LEAST_NOISE, LOGISTIC, Panel

IDEALS, JUDGES_EACH, STEPS, MOST_PEOPLE, WIDER = 400, 4, 30, 600, 1.2
AS_GOOD = 1.15  # the most noise that it may leave, beside the squares', to be a rival to them


def shares_by_distance(panel: Panel, places: Floats, random: np.random.Generator) -> Floats | None:
    """None if it fits clearly worse. EM spreads the people over many possible ideal points."""
    size = places.shape[1]
    products, places = panel.terms(panel.places)[:, :size], panel.terms(places)[:, :size]
    ideals = random.normal(0, WIDER, (IDEALS, size))
    nearness = -cdist(ideals, products)
    liking, known = np.zeros((2, len(panel.names), len(products)))
    liking[panel.person, panel.product], known[panel.person, panel.product] = panel.y, 1
    liking, known, weights = liking[:MOST_PEOPLE], known[:MOST_PEOPLE], panel.weights[:MOST_PEOPLE]
    weights, counts = weights / weights.sum(), known.sum(axis=1, keepdims=True)
    # By person and ideal point, once each person's level is taken out.
    levels = known @ nearness.T / counts
    xy, xx = liking @ nearness.T, known @ (nearness**2).T - counts * levels**2
    yy, df = weights @ (liking**2).sum(axis=1), weights @ (counts[:, 0] - 1)
    spread, slope, noise = np.full(IDEALS, 1 / IDEALS), 1.0, 0.5
    for _ in range(STEPS):
        heed_stop()
        logs = (slope * xy - slope**2 * xx / 2) / noise + np.log(spread + 1e-300)
        belief = softmax(logs, axis=1) * weights[:, None]
        spread, slope = belief.sum(axis=0), np.vdot(belief, xy) / max(np.vdot(belief, xx), 1e-12)
        noise = max((yy - slope * np.vdot(belief, xy)) / df, LEAST_NOISE)
    if slope <= 0 or noise > AS_GOOD * panel.population(panel.weights).noise:
        return None

    fitted = slope * (belief @ nearness - (belief * levels).sum(axis=1, keepdims=True))
    appeal = (weights @ liking - (fitted * known).sum(axis=0)) / (weights @ known).clip(min=1e-300)
    whims = random.standard_normal((JUDGES_EACH, *nearness.shape))[..., panel.product_turns]
    best = (slope * nearness + appeal + whims * max(noise - appeal.var(), 0) ** 0.5).max(axis=2)
    there = -slope * cdist(places, ideals)
    wins = (expit(((there - own) * LOGISTIC / noise**0.5).astype(np.float32)) for own in best)
    return np.asarray(np.mean([own @ spread for own in wins], axis=0))
