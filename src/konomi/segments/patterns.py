"""The EM algorithm for latent classes of categorical answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from konomi.core.arrays import Floats, Ints
from konomi.core.parallel import heed_stop
from konomi.numerics.quasi_newton import Maxima
from konomi.numerics.starts import SAME_MAXIMUM, Best, best_of

MOST_CYCLES, ROUGH, FINE, FLOOR, BLOCK = 2000, 1e-3, 1e-8, 1e-12, 1024
SHAKES, MOST_ROUNDS, IDLE_ROUNDS = np.linspace(0.05, 0.7, 16), 15, 3


@dataclass(frozen=True, eq=False)
class Patterns:
    """The different rows of answers, as 0/1 columns after one that is always 1.

    A point has, for each class, its share and then its probability of every answer.
    """

    marks: Any
    weights: Floats
    sizes: Ints  # of the items

    @classmethod
    def of(cls, codes: Ints, sizes: Ints, weights: Floats) -> "Patterns":
        blocks = [np.eye(size + 1, size)[own] for size, own in zip(sizes, codes.T, strict=True)]
        return cls(np.column_stack([np.ones(len(codes)), *blocks]), weights, sizes)

    @cached_property
    def _same_item(self) -> Floats:
        item = np.repeat(np.arange(len(self.sizes)), self.sizes)
        return np.equal.outer(item, item).astype(float)

    def normalised(self, points: Floats) -> Floats:
        points = points.clip(min=FLOOR)
        shares, answers = points[..., :1], points[..., 1:]
        return np.concatenate(
            [shares / shares.sum(axis=1, keepdims=True), answers / (answers @ self._same_item)],
            axis=2,
        )

    def posteriors(self, points: Floats, rows: slice = slice(None)) -> tuple[Floats, Floats]:
        """By class, start and pattern; and each pattern's log-likelihood for each start."""
        logs = (
            np.log(points).swapaxes(0, 1).reshape(-1, points.shape[2]) @ self.marks[rows].T
        ).reshape(points.shape[1], len(points), -1)
        top = logs.max(axis=0)
        logs -= top
        chances = np.exp(logs, out=logs)
        total = chances.sum(axis=0)
        chances /= total
        return chances, top + np.log(total)

    def step(self, points: Floats) -> tuple[Floats, Floats]:
        """The log-likelihoods, and the next points of the EM algorithm."""
        heed_stop()
        values, counts = (
            np.zeros(len(points)),
            np.zeros((points.shape[1] * len(points), points.shape[2])),
        )
        for first in range(0, len(self.weights), BLOCK):
            rows = slice(first, first + BLOCK)
            chances, logs = self.posteriors(points, rows)
            values += logs @ self.weights[rows]
            counts += chances.reshape(len(counts), -1) @ self._weighted[rows]
        return values, self.normalised(
            counts.reshape(points.shape[1], len(points), -1).swapaxes(0, 1)
        )

    @cached_property
    def _weighted(self) -> Floats:
        return np.asarray(self.marks * self.weights[:, None])

    def climb(self, points: Floats, tolerance: float) -> Maxima:
        """EM for all starts in step, with Varadhan and Roland's squared extrapolation."""
        points, values, active = (
            points.copy(),
            np.full(len(points), -np.inf),
            np.arange(len(points)),
        )
        longest = np.full((len(points), 1, 1), 2.0)
        for _ in range(MOST_CYCLES):
            here = points[active]
            value, first = self.step(here)
            going, values[active] = value - values[active] > tolerance, value
            if not going.any():
                return Maxima(points, values, np.ones(len(points), bool))
            active, here, first = active[going], here[going], first[going]
            middle, second = self.step(first)
            # On the scale of logarithms, a leap cannot land on a probability of zero.
            move, bend = np.log(first / here), np.log(second * here / first**2)
            sizes = [
                np.sqrt((own**2 * first).sum(axis=(1, 2), keepdims=True)) for own in (move, bend)
            ]
            reach = np.clip(sizes[0] / (sizes[1] + 1e-300), 1, longest[active])
            leapt, after = self.step(
                self.normalised(here * np.exp((2 * reach * move + reach**2 * bend).clip(-20, 20)))
            )
            better = (leapt >= middle)[:, None, None]
            points[active], longest[active] = (
                np.where(better, after, second),
                np.where(better, np.maximum(longest[active], 3 * reach), np.maximum(reach / 3, 2)),
            )
        return Maxima(points, values, np.zeros(len(points), bool))

    def explore(self, classes: int, seed: int, numbers: range) -> Best:
        def climb(some: range) -> Maxima:
            noise = [
                np.random.default_rng([seed, classes, n]).standard_normal(
                    (classes, self.marks.shape[1])
                )
                for n in some
            ]
            return self.climb(
                self.normalised(self._weighted.sum(axis=0) * np.exp(0.5 * np.array(noise))), ROUGH
            )

        return best_of(climb, numbers, max(min(40 // classes, -(-len(numbers) // 2)), 1))

    def improved(self, best: Best, seed: int) -> Best:
        """Climb again from points near the best, until that finds nothing higher.

        Rare answers make many maxima that differ in a few people, and starts seldom hit the top.
        """
        random, idle = np.random.default_rng([seed, len(best.point)]), 0
        overall = self.normalised(self._weighted.sum(axis=0)[None, None])
        for _ in range(MOST_ROUNDS):
            shakes = SHAKES[:, None, None]
            noise = np.exp(random.standard_normal((len(SHAKES), *best.point.shape)))
            near = self.normalised(((1 - shakes) * best.point + shakes * overall) * noise)
            points, values, _ = self.climb(near, ROUGH)
            idle += 1
            if values.max() > best.value + SAME_MAXIMUM:
                best, idle = Best(points[values.argmax()], float(values.max()), best.starts, 0), 0
            reached = best.reached + int((values > best.value - SAME_MAXIMUM).sum())
            best = best._replace(starts=best.starts + len(SHAKES), reached=reached)
            if idle == IDLE_ROUNDS:
                break
        return best
