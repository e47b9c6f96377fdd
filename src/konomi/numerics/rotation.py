"""Rotations of loadings towards simple structure. Each returns the matrix that multiplies them."""

import numpy as np

from konomi.core.arrays import Floats

NO_ROTATION, VARIMAX, PROMAX, OBLIMIN = ROTATIONS = ("none", "varimax", "promax", "oblimin")
STARTS, MOST_STEPS, PROMAX_POWER = 6, 3000, 4


def _starts(size: int) -> list[Floats]:
    """The criteria have local optima, so a few fixed turns follow the identity."""
    turns = np.linalg.qr(np.random.default_rng(0).standard_normal((STARTS - 1, size, size)))[0]
    return [np.eye(size), *turns]


def varimax(loadings: Floats) -> Floats:
    """With Kaiser's normalisation."""
    rows = loadings / np.linalg.norm(loadings, axis=1, keepdims=True).clip(min=1e-12)

    def climb(turn: Floats) -> tuple[float, Floats]:
        for _ in range(MOST_STEPS):
            turned = rows @ turn
            slope = rows.T @ (turned**3 - turned * (turned**2).mean(axis=0))
            # Leaning on the last turn stops the steps from hopping between two mirror images.
            left, _, right = np.linalg.svd(
                slope + 0.2 * np.linalg.norm(slope, 2) * turn + 1e-12 * turn
            )
            turn, before = left @ right, turn
            if np.abs(turn - before).max() < 1e-10:
                break
        return round(float(((rows @ turn) ** 2).var(axis=0).sum()), 8), turn

    return max(map(climb, _starts(loadings.shape[1])), key=lambda found: found[0])[1]


def promax(loadings: Floats) -> Floats:
    turn = varimax(loadings)
    turned = loadings @ turn
    oblique = np.linalg.lstsq(turned, turned * np.abs(turned) ** (PROMAX_POWER - 1))[0]
    return turn @ oblique * np.linalg.norm(np.linalg.inv(oblique), axis=1)


def oblimin(loadings: Floats) -> Floats:
    """Direct quartimin, by Jennrich's gradient projection."""
    others, scaled = 1 - np.eye(loadings.shape[1]), loadings / np.abs(loadings).max()

    def judged(axes: Floats) -> tuple[float, Floats]:
        inverse = np.linalg.inv(axes)
        turned = scaled @ inverse.T
        pull = turned * (turned**2 @ others)
        slope = -(turned.T @ pull @ inverse).T
        return float((turned * pull).sum() / 4), slope - axes * (axes * slope).sum(axis=0)

    def descend(axes: Floats) -> tuple[float, Floats]:
        (value, slope), step = judged(axes), 1.0
        for _ in range(MOST_STEPS):
            if (size := np.square(slope).sum()) < 1e-14 or step < 1e-12:
                break
            trial = axes - step * slope
            trial /= np.linalg.norm(trial, axis=0)
            found = judged(trial)
            if value - found[0] > step * size / 2:
                axes, (value, slope), step = trial, found, 2 * step
            else:
                step /= 2
        return round(value, 8), axes

    return np.linalg.inv(min(map(descend, _starts(len(others))), key=lambda found: found[0])[1]).T


def rotation(loadings: Floats, name: str) -> Floats:
    """The rotated axes come largest first, each pointing the way that most of its loadings do."""
    turn: Floats = np.eye(loadings.shape[1])
    if name != NO_ROTATION and len(turn) > 1:
        turn = {VARIMAX: varimax, PROMAX: promax, OBLIMIN: oblimin}[name](loadings)
        turn = turn[:, np.argsort(-contributions(loadings, turn), kind="stable")]
    return turn * directions(loadings @ turn)


def correlations_after(turn: Floats) -> Floats:
    return np.asarray(np.linalg.inv(turn.T @ turn))


def contributions(loadings: Floats, turn: Floats) -> Floats:
    """The variance that each axis explains. Correlated axes share what they have in common."""
    pattern = loadings @ turn
    return np.asarray((pattern * (pattern @ correlations_after(turn))).sum(axis=0))


def directions(columns: Floats) -> Floats:
    """+1 or -1 for each column, so that its largest values are mostly positive."""
    lean = (columns * np.abs(columns)).sum(axis=0)
    first = columns[
        (np.abs(columns) > 0.5 * np.abs(columns).max(axis=0)).argmax(axis=0),
        range(columns.shape[1]),
    ]
    return np.where(
        np.where(np.abs(lean) > 1e-7 * (columns**2).sum(axis=0), lean, first) < 0, -1.0, 1.0
    )
