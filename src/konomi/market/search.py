"""The best product, or line of products: by enumeration where that is feasible, or by local
search.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from konomi.choice.utilities import Units
from konomi.core.arrays import Floats, Ints, Singles
from konomi.core.errors import KonomiError
from konomi.core.parallel import each, heed_stop
from konomi.market import scan
from konomi.market.shares import Market
from konomi.market.space import Space
from konomi.numerics import simd

# Products × units, for an exact answer.
MOST_WORK, MOST_PRODUCTS, MOST_PARTIAL_LINES = (2e11, 2e8, 4000)
STEP_WORK = 3e8  # up to here, a step of the local search tries every product
SECOND_CELLS, FIRST_ROWS, PIECE_WORK = 2**21, 8, 2e8
FINALISTS, STARTS, MOST_ROUNDS = 10, 12, 20


class Found(NamedTuple):
    lines: list[Ints]  # best first, each with a row for each of its products
    exact: bool


class Summit(NamedTuple):
    line: Ints
    nearby: list[Ints]  # the last lines that were tried


@dataclass(frozen=True, eq=False)
class Search:
    space: Space
    market: Market  # the products already there
    values: Floats  # what a sale of each of those brings us
    units: Units
    step_work: float | None = None

    def with_line(self, line: Ints) -> tuple[Market, Floats]:
        market, ones = self.market, np.ones(len(line))
        if not len(line):
            return market, self.values
        designs = np.vstack([self.space.menu.design(line), market.designs])
        market = replace(
            market,
            designs=designs,
            offsets=np.append(0 * ones, market.offsets),
            availability=np.append(ones, market.availability),
        )
        return market, np.append(ones * self.space.value(line.T), self.values)

    def worth(self, line: Ints, units: Units | None = None) -> float:
        market, values = self.with_line(line)
        return float(market.shares(units or self.units)[0] @ values)

    @cached_property
    def _size(self) -> int:
        return self.market.rivals(self.units)[0].bar.size

    @cached_property
    def _groups(self) -> list[list[int]]:
        """Attributes whose effects do not add up stay together."""
        links = np.zeros((len(self.space.allowed),) * 2)
        for pair in self.space.menu.links:
            links[pair] = 1
        count, group = connected_components(links, directed=False)
        return [np.flatnonzero(group == number).tolist() for number in range(count)]

    def best_additions(
        self, others: Ints, allowed: list[Ints], count: int
    ) -> list[tuple[float, Ints]]:
        """The best products to join a line, each with roughly what the line is then worth."""
        market, values = self.with_line(others)
        (bar, tie_share, value), stores = market.rivals(self.units, values)
        weights = np.outer(stores, self.units.weights[0])
        second, rows = list[int](), 1
        for group in self._groups[::-1]:
            more = rows * math.prod(len(allowed[at]) for at in group)
            if more * bar.size <= SECOND_CELLS and more**2 <= 4 * math.prod(map(len, allowed)):
                second, rows = second + group, more
        first = [at for at in range(len(allowed)) if at not in second]
        origin = np.array([own[0] for own in allowed])

        def products(attributes: list[int], numbers: Ints) -> Ints:
            found = np.tile(origin, (len(numbers), 1))
            places = (
                np.unravel_index(numbers, [len(allowed[at]) for at in attributes])
                if attributes
                else ()
            )
            for at, place in zip(attributes, places, strict=True):
                found[:, at] = allowed[at][place]
            return found

        def lanes(by_unit: Floats) -> Singles:
            flat = np.broadcast_to(by_unit, (len(by_unit), *bar.shape)).reshape(len(by_unit), -1)
            found = simd.aligned((len(flat), simd.padded(bar.size)))
            found[:, : bar.size] = flat
            return found

        seconds = products(second, np.arange(rows))
        designs = self.space.menu.design(seconds)
        centre = designs.mean(axis=0)
        right = lanes(((designs - centre) @ self.units.betas.T)[:, None])
        right_odds = np.exp(
            -right.clip(-scan.LARGEST_HALF, scan.LARGEST_HALF), out=simd.aligned(right.shape)
        )
        extras, moderate = (
            lanes(np.array([weights, value, tie_share])),
            np.abs(right).max() < scan.LARGEST_HALF,
        )

        def of_piece(numbers: Ints) -> list[tuple[float, Ints]]:
            firsts = products(first, numbers)
            utility = (self.space.menu.design(firsts) - designs[0] + centre) @ self.units.betas.T
            left = lanes(utility[:, None] - bar)
            mode = scan.FIRST_CHOICE if market.first_choice else scan.SUM_OF_UTILITIES
            if not market.first_choice and moderate and np.abs(left).max() < scan.LARGEST_HALF:
                mode = scan.PRODUCT_OF_ODDS
                np.exp(-left, out=left)
            other = right_odds if mode == scan.PRODUCT_OF_ODDS else right
            parts = [
                scan.scan(left[at : at + FIRST_ROWS], other, extras[0], extras[1], extras[2], mode)
                for at in range(0, len(left), FIRST_ROWS)
            ]
            shares, taken = map(np.concatenate, zip(*parts, strict=True))
            options = [
                seconds[None, :, at] if at in second else firsts[:, None, at]
                for at in range(len(allowed))
            ]
            permitted = self.space.permitted(options)
            for product in others:
                permitted = permitted & (
                    (
                        (firsts == product)[:, first].all(axis=1)[:, None]
                        & (seconds == product)[:, second].all(axis=1)
                    )
                    == 0
                )
            gains = np.where(permitted, shares * self.space.value(options) - taken, -np.inf).ravel()
            top = np.argpartition(-gains, min(count, len(gains)) - 1)[:count]
            chosen = np.where(
                np.isin(np.arange(len(allowed)), second), seconds[top % rows], firsts[top // rows]
            )
            return [
                pair
                for pair in zip(gains[top] + (weights * value).sum(), chosen, strict=True)
                if pair[0] > -np.inf
            ]

        total = math.prod(len(allowed[at]) for at in first)
        together = int(
            np.clip(PIECE_WORK / 4 / rows / bar.size, 1, max(1, SECOND_CELLS // bar.size))
        )
        found: list[tuple[float, Ints]] = []
        for batch in range(0, total, 256 * together):
            pieces = [
                np.arange(at, min(at + together, total))
                for at in range(batch, min(batch + 256 * together, total), together)
            ]
            found = _best(
                [*found, *(pair for part in each(of_piece, pieces) for pair in part)], count
            )
        return found

    def run(
        self, size: int, seed: int, advance: Callable[[float], None], exact: bool | None = None
    ) -> Found:
        count = self.space.size
        partial = math.comb(count, size - 1)
        if exact is None:
            exact = (
                count <= MOST_PRODUCTS
                and partial <= MOST_PARTIAL_LINES
                and partial * count * self._size <= MOST_WORK
            )
        lines = (
            self._enumerate(size, advance)
            if exact
            else self._climb_from_starts(size, seed, advance)
        )
        distinct = {tuple(sorted(map(tuple, line.tolist()))) for line in lines}
        if not distinct:
            raise KonomiError("ideal.nothing_allowed", "prohibit", count=size)
        finals = [(self.worth(np.array(line)), np.array(line)) for line in distinct]
        return Found([line for _, line in _best(finals, FINALISTS)], exact)

    def _enumerate(self, size: int, advance: Callable[[float], None]) -> list[Ints]:
        allowed, every = self.space.allowed, np.zeros((0, len(self.space.allowed)), int)
        if size > 1:
            every = np.stack(np.meshgrid(*allowed, indexing="ij"), axis=-1).reshape(
                -1, len(allowed)
            )
            every = every[np.broadcast_to(self.space.permitted(every.T), len(every))]
        partial = [every[list(rows)] for rows in combinations(range(len(every)), size - 1)]

        def completed(others: Ints) -> list[tuple[float, Ints]]:
            advance(1 / len(partial))
            return [
                (w, np.vstack([others, p]))
                for w, p in self.best_additions(others, allowed, 3 * FINALISTS)
            ]

        found = [pair for part in each(completed, partial) for pair in part]
        return [line for _, line in _best(found, 3 * FINALISTS * size)]

    def _climb_from_starts(
        self, size: int, seed: int, advance: Callable[[float], None]
    ) -> list[Ints]:
        def from_start(number: int) -> list[Ints]:
            random, allowed = np.random.default_rng([seed, number]), self.space.allowed
            tries = np.column_stack([random.choice(own, 5000) for own in allowed])
            tries = tries[np.broadcast_to(self.space.permitted(tries.T), len(tries))]
            line = random.permutation(np.unique(tries, axis=0))[:size]
            advance(1 / STARTS)
            return self.climb(line, random).nearby if len(line) == size else []

        return [line for lines in each(from_start, range(STARTS)) for line in lines]

    def climb(self, line: Ints, random: np.random.Generator) -> Summit:
        """Redesign one product at a time, in as many attributes at once as can be enumerated."""
        allowed, best, seen, idle = self.space.allowed, -np.inf, [line], 0
        step_work = self.step_work or STEP_WORK
        is_step_exact = self.space.size * self._size <= step_work
        patience = 3 if not is_step_exact else 1 if len(line) > 1 else 0
        for _ in range(MOST_ROUNDS):
            before = best
            for slot in range(len(line)):
                heed_stop()
                free, work, others = (
                    [own[None] for own in line[slot]],
                    self._size,
                    np.delete(line, slot, axis=0),
                )
                for at in random.permutation(len(allowed)):
                    if work * len(allowed[at]) <= max(
                        step_work, self._size * len(allowed[at]) * (work == self._size)
                    ):
                        free[at], work = allowed[at], work * len(allowed[at])
                options = self.best_additions(others, free, 3)
                seen += [np.insert(others, slot, product, axis=0) for _, product in options]
                best, line = options[0][0], seen[-len(options)]
            idle = idle + 1 if best <= before + 1e-7 * abs(best) else 0
            if idle >= patience:
                break
        return Summit(line, seen[-3 * len(line) :])


def _best(pairs: list[tuple[float, Any]], count: int) -> list[tuple[float, Any]]:
    """Equals come in the order of the menu."""
    return sorted(pairs, key=lambda pair: (-float(f"{pair[0]:.11g}"), pair[1].ravel().tolist()))[
        :count
    ]
