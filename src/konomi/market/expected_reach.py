"""What a portfolio that was picked as the best of many would reach in a new sample.

The sample's best is flattered by luck. To measure by how much, the search is repeated on samples
from a known market: one in which portfolios differ as much as they truly seem to.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from konomi.core.arrays import Bools, Floats, Ints, Singles
from konomi.core.parallel import heed_stop
from konomi.market.luck import mean_luck
from konomi.numerics.chance import score_p
from konomi.numerics.inference import SIGNIFICANCE
from konomi.numerics.uncertainty import sums_by

SAMPLES, SAMPLE_CELLS = (3, 200), 2e6  # fewest and most; and cells in all of them together
PORTFOLIOS, PORTFOLIO_CELLS = (24, 256), 5e5  # the same, of those that show how portfolios differ
MOST_SWEEPS = 4


class Luck(NamedTuple):
    """Of the portfolios of one size."""

    p_value: float  # of the test that they all have the same reach
    average: float  # their mean reach
    of_best: float  # what luck adds to the sample's best
    of_runner_up: float

    @property
    def beats_chance(self) -> bool:
        return self.p_value < SIGNIFICANCE

    def taken_from(self, sample_reach: Floats) -> Floats:
        """For the leading portfolios, best first. Picking does no worse than the average."""
        luck = np.where(np.arange(len(sample_reach)) == 0, self.of_best, self.of_runner_up)
        reach = np.minimum(np.maximum(sample_reach - luck, self.average), sample_reach)
        return np.minimum.accumulate(reach)


@dataclass(frozen=True, eq=False)
class Audience:
    """Rows and items are in an order that the answers alone decide, so that no draw depends on the
    order of the file.
    """

    picks: Bools  # of the items that the search may choose
    is_reached: Bools  # by the items that every portfolio has
    weights: Floats  # they sum to 1
    people: Ints

    @classmethod
    def of(cls, picks: Bools, weights: Floats, people: Ints, forced: list[int]) -> "Audience":
        is_reached = np.asarray(picks[:, forced].any(axis=1))
        free = np.delete(picks, forced, axis=1).astype(float)
        marks = weights @ free
        for _ in range(2):  # items of equal reach are told apart by whom they reach
            row_marks = np.sqrt(1 + free @ np.sqrt(marks) + is_reached) * weights
            marks = (row_marks * np.sqrt(np.bincount(people, row_marks))[people]) @ free
            marks /= max(marks.max(initial=0), 1e-300)
        free = free[:, np.argsort(-marks.round(10), kind="stable")]
        item_marks = np.random.default_rng(0).random(free.shape[1])
        row_marks = (1 + free @ item_marks + np.pi * is_reached) * np.sqrt(weights / weights.max())
        person_marks = np.bincount(people, row_marks).round(9)
        people = np.argsort(np.argsort(person_marks, kind="stable"))[people]
        rows = np.lexsort((row_marks, people))
        return cls(free[rows] > 0, is_reached[rows], weights[rows], people[rows])

    def luck(self, count: int) -> Luck:
        """For portfolios with this many of the free items."""
        by_chance = self._chance_of_reach(count)
        average = float(self.weights @ by_chance)
        if count in (0, self.picks.shape[1]):
            return Luck(1.0, average, 0.0, 0.0)
        scores = self._scores(self._some_portfolios(count), by_chance)
        spread, noise = (scores.sum(axis=0) ** 2).sum(), (scores**2).sum()
        if noise < 1e-24:
            return Luck(1.0, average, 0.0, 0.0)
        real_part = float(np.sqrt(1 - noise / spread)) if spread > noise else 0.0
        p_values = [*self._p_values_of_items, *[score_p(scores)] * (count > 1)]
        p_value = min(len(p_values) * min(p_values), 1)
        return Luck(p_value, average, *self._flattery(count, real_part, average))

    def _scores(self, portfolios: Ints, by_chance: Floats) -> Floats:
        """Each person's part in each portfolio's lead over the average one."""
        gaps = self._reached(portfolios) - by_chance[:, None]
        return sums_by(gaps * self.weights[:, None], self.people)

    @cached_property
    def _p_values_of_items(self) -> tuple[float, float]:
        """That the items all reach alike, and that the first does not stand out.

        Single items show what is faint in portfolios, where most people are reached anyway.
        """
        items = self.picks.shape[1]
        scores = self._scores(np.arange(items)[:, None], self._chance_of_reach(1))
        leads = scores.sum(axis=0) / np.linalg.norm(scores, axis=0).clip(min=1e-12)
        return score_p(scores), float(items * ndtr(-leads.max()))

    def _chance_of_reach(self, count: int) -> Floats:
        """Each row's, by a portfolio taken at random."""
        items, taken = self.picks.shape[1], np.arange(count)
        unpicked = items - np.arange(items + 1)[:, None]
        missed = ((unpicked - taken).clip(min=0) / (items - taken)).prod(axis=1)
        return np.where(self.is_reached, 1.0, 1 - missed[self.picks.sum(axis=1)])

    def _some_portfolios(self, count: int) -> Ints:
        """Drawn at random, with every item about equally often."""
        random, items = np.random.default_rng([0, count]), self.picks.shape[1]
        wanted = int(np.clip(PORTFOLIO_CELLS / len(self.picks), *PORTFOLIOS))
        starts = np.arange(0, items, count)
        places = (starts[:, None] + np.arange(count)) % items
        rounds = -(-wanted // len(starts)) if count > 1 else 1
        return np.vstack([random.permutation(items)[places] for _ in range(rounds)])

    @cached_property
    def _singles(self) -> Singles:
        return self.picks.astype(np.float32)

    def _reached(self, portfolios: Ints) -> Bools:
        """By row and portfolio."""
        members = np.zeros((len(portfolios), self.picks.shape[1]), np.float32)
        np.put_along_axis(members, portfolios, 1, axis=1)
        return np.asarray((self._singles @ members.T > 0) | self.is_reached[:, None])

    @cached_property
    def _shuffled(self) -> Bools:
        """By sample, row and item: each person's picks, dealt among the items at random."""
        samples = int(np.clip(SAMPLE_CELLS / self.picks.size, *SAMPLES))
        random = np.random.default_rng(1)
        if self.people[-1] + 1 == len(self.people):
            return random.permuted(np.tile(self.picks, (samples, 1, 1)), axis=2)
        orders = np.tile(np.arange(self.picks.shape[1]), (samples, self.people[-1] + 1, 1))
        orders = random.permuted(orders, axis=2)[:, self.people]
        return np.take_along_axis(self.picks[None], orders, axis=2)

    def _flattery(self, count: int, real_part: float, average: float) -> tuple[float, float]:
        """A person keeps their own picks with the chance `real_part`, and has them shuffled if not.

        So every portfolio's true reach is known: it lies that part of the way from the average to
        its reach in our sample.
        """
        random, shape = np.random.default_rng(2), (len(self._shuffled), self.people[-1] + 1)
        keeps = random.random(shape) < real_part
        # Random weights give those who keep their picks the variance of a new sample.
        variance = max(real_part, 1e-6)
        resampled = np.where(keeps, random.gamma(1 / variance, variance, shape), 1)
        weights = resampled[:, self.people] * self.weights
        weights /= weights.sum(axis=1, keepdims=True)
        keeps = keeps[:, self.people, None]
        picks = (keeps & self.picks) | (~keeps & self._shuffled)
        samples = _Samples(picks.astype(np.float32), (weights * ~self.is_reached).astype("f4"))

        def errors(portfolios: Ints) -> Floats:
            own_reach = self.weights @ self._reached(portfolios)
            truth = average + real_part * (own_reach - average)
            return np.asarray(weights @ self.is_reached + samples.reach(portfolios) - truth)

        best, runner_up = samples.leaders(count)
        commonest = np.argsort(-np.bincount(best.ravel()), kind="stable")[:count]
        unpicked = errors(np.tile(commonest, (len(best), 1)))
        return mean_luck(errors(best), unpicked), mean_luck(errors(runner_up), unpicked)


class _Samples(NamedTuple):
    picks: Singles  # by sample, row and item
    weights: Singles  # by sample and row

    def _column(self, items: Ints) -> Singles:
        return self.picks[np.arange(len(items)), :, items]

    def reach(self, portfolios: Ints) -> Floats:
        """Of one portfolio for each sample."""
        hits = sum(self._column(items) for items in portfolios.T)
        return np.asarray((self.weights * (hits > 0)).sum(axis=1, dtype=float))

    def _with_each_item(self, hits: Any, taken: Ints) -> Singles:
        """The reach, less 1, if an item joined those with these hits."""
        missed = self.weights * (hits == 0)
        reach = (missed[:, None] @ self.picks)[:, 0] - missed.sum(axis=1, keepdims=True)
        np.put_along_axis(reach, taken, -np.inf, axis=1)
        return np.asarray(reach)

    def leaders(self, count: int) -> tuple[Ints, Ints]:
        """Each sample's best portfolio, by adding and then swapping items; and its best rival."""
        best, hits = np.zeros((len(self.picks), count), int), np.zeros_like(self.weights)
        for slot in range(count):
            best[:, slot] = self._with_each_item(hits, best[:, :slot]).argmax(axis=1)
            hits += self._column(best[:, slot])
        every, rivals = np.arange(len(best)), np.empty((*best.shape, self.picks.shape[2]))
        for _ in range(MOST_SWEEPS):
            heed_stop()
            before = best.copy()
            for slot in range(count):
                hits -= self._column(best[:, slot])
                rivals[:, slot] = self._with_each_item(hits, np.delete(best, slot, axis=1))
                best[:, slot] = rivals[:, slot].argmax(axis=1)
                hits += self._column(best[:, slot])
            if (best == before).all():
                break
        np.put_along_axis(rivals, best[:, None], -np.inf, axis=2)
        slots, items = np.divmod(rivals.reshape(len(best), -1).argmax(axis=1), rivals.shape[2])
        runner_up = best.copy()
        runner_up[every, slots] = items
        return best, runner_up
