"""The share rules, and a market in which they apply."""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from konomi.choice.coding import Coding
from konomi.choice.coordinates import Coordinates
from konomi.choice.utilities import Units
from konomi.core.arrays import Bools, Floats
from konomi.numerics.sobol import balanced_points, uniform_points

FIRST_CHOICE, PREFERENCE, RANDOMISED = RULES = (
    "first-choice",
    "share-of-preference",
    "randomised-first-choice",
)
TIE = 1e-9  # utilities closer than this are equal
MOST_STORES, NOISY_UNITS = 256, 2**14


@cache
def _noise(count: int, size: int) -> Floats:
    """Opposite points are neighbours, so that each unit gets both."""
    points = balanced_points(
        max(2 ** int(np.ceil(np.log2(count))), 2 ** int(np.ceil(np.log2(8 * size)))), size
    )
    return np.stack(np.split(points, 2), axis=1).reshape(-1, size)[:count]


@dataclass(frozen=True, eq=False)
class Rule:
    """`scale` is the exponent of a share of preference, or the noise of a randomised first
    choice.
    """

    name: str
    noise: Floats  # see `level_noise`
    scale: float = 1.0

    @property
    def first_choice(self) -> bool:
        return self.name != PREFERENCE

    def prepared(self, units: Units, least: int = NOISY_UNITS) -> Units:
        """Units to which the plain logit, or the plain first choice, applies."""
        if self.name != RANDOMISED:
            return (
                units
                if self.scale == 1
                else units._replace(betas=units.betas.astype(float) * self.scale)
            )
        copies = 2 ** max(int(np.log2(least / len(units.betas))), 0)
        noise = _noise(copies * len(units.betas), len(self.noise)) @ self.noise.T
        betas = units.betas.repeat(copies, axis=0) + self.scale * noise
        return Units(betas.astype(np.float32), units.weights.repeat(copies, axis=1) / copies)


def level_noise(coding: Coding) -> Floats:
    """Takes standard normal numbers to independent noise of size 1 on every level, and on None."""
    coordinates = Coordinates.of(coding)
    noisy = [
        len(term) == 1 and coding.attributes[term[0]].role != "position" for term in coding.terms
    ]
    return coordinates.to_coefficients * np.array(noisy)[coordinates.term]


def choice_probabilities(utility: Floats, first_choice: bool) -> Floats:
    """Along the first axis. First choice splits ties equally."""
    gaps = utility - utility.max(axis=0)
    odds = (gaps > -TIE) * 1.0 if first_choice else np.exp(gaps)
    return np.asarray(odds / odds.sum(axis=0))


def stores_for(availability: Floats) -> tuple[Bools, Floats]:
    """Which products stand together, and how often, if each is stocked independently."""
    partial = np.flatnonzero((availability > 0) & (availability < 1))
    if not len(partial):
        return availability[None] > 0, np.ones(1)
    chances = availability[partial]
    if 2 ** len(partial) <= MOST_STORES:
        stocked = np.indices((2,) * len(partial)).reshape(len(partial), 2 ** len(partial)).T > 0
        weights = np.where(stocked, chances, 1 - chances).prod(axis=1)
    else:
        stocked = uniform_points(MOST_STORES, len(partial)) < chances
        weights = np.full(MOST_STORES, 1 / MOST_STORES)
    stores = np.tile(availability > 0, (len(weights), 1))
    stores[:, partial] = stocked
    return stores, weights


class Rivals(NamedTuple):
    """What one more product is up against, by store and unit."""

    bar: Floats  # the utility at which it wins half, or ties
    tie_share: Floats
    value: Floats  # what the units that it does not win bring us


@dataclass(frozen=True, eq=False)
class Market:
    """One entry for each alternative. None, if there is one, comes last.

    The first `proposed` were picked as the best of many. They keep only the part `kept` of their
    share, and the rest goes where it would go without them.
    """

    designs: Floats
    first_choice: bool
    offsets: Floats
    availability: Floats
    proposed: int = 0
    kept: float = 1.0

    @classmethod
    def plain(cls, designs: Floats, first_choice: bool) -> "Market":
        return cls(designs, first_choice, np.zeros(len(designs)), np.ones(len(designs)))

    @property
    def is_adjusted(self) -> bool:
        return bool(self.offsets.any() or (self.availability < 1).any())

    def without(self, gone: Bools | list[int]) -> "Market":
        availability = self.availability.copy()
        availability[gone] = 0
        return replace(self, availability=availability)

    def utility(self, units: Units) -> Floats:
        return self.designs @ units.betas.T + self.offsets[:, None]

    def shares(self, units: Units) -> Floats:
        """By group and alternative. A store with nothing in it has no customers."""
        if self.kept != 1:
            whole = replace(self, kept=1.0)
            others = whole.without(list(range(self.proposed))).shares(units)
            return self.kept * whole.shares(units) + (1 - self.kept) * others
        utility, found = self.utility(units), np.zeros((len(units.weights), len(self.designs)))
        for stocked, weight in zip(*stores_for(self.availability), strict=True):
            if stocked.any():
                found[:, stocked] += (
                    weight
                    * units.weights
                    @ choice_probabilities(utility[stocked], self.first_choice).T
                )
        return found / found.sum(axis=1, keepdims=True).clip(min=1e-300)

    def rivals(self, units: Units, values: Floats | None = None) -> tuple[Rivals, Floats]:
        """Also returns the stores' weights.

        `values` is what a sale of each alternative brings us.
        """
        utility, (stores, weights) = self.utility(units), stores_for(self.availability)
        found = np.zeros((3, len(stores), len(units.betas)))
        found[0] = -1e30  # in a store with nothing else
        for store, stocked in enumerate(stores):
            if stocked.any():
                chances, own = (
                    choice_probabilities(utility[stocked], self.first_choice),
                    utility[stocked],
                )
                top = chances.max(axis=0)
                found[0, store] = own.max(axis=0) - (0 if self.first_choice else np.log(top))
                found[1, store] = top / (1 + top)
                found[2, store] = 0 if values is None else values[stocked] @ chances
        return Rivals(*found), weights

    def variants(self, units: Units, place: int, designs: Floats) -> Floats:
        """The whole market's share of one product, if it had each of these designs."""
        rivals, weights = self.without([place]).rivals(units)
        utility, stocked = designs @ units.betas.T + self.offsets[place], self.availability[place]
        found = np.zeros(len(designs))
        for bar, tie_share, weight in zip(rivals.bar, rivals.tie_share, weights, strict=True):
            gaps = utility - bar
            wins = (
                np.where(gaps > -TIE, np.where(gaps >= TIE, 1, tie_share), 0)
                if self.first_choice
                else expit(gaps)
            )
            found += weight * wins @ units.weights[0]
        found *= self.kept if place < self.proposed else 1
        return found * stocked / (1 - (1 - stocked) * weights[rivals.bar[:, 0] < -1e29].sum())
