"""How people's liking follows a map, with its noise, and the share that a new product would win."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, stdtr

from konomi.core.arrays import Floats, Ints
from konomi.data.measures import effective_base
from konomi.maps.parallel_analysis import own_order
from konomi.numerics.rotation import directions
from konomi.numerics.uncertainty import sums_by

MOST_PEOPLE, SIMULATED, LEAST_NOISE = 2000, 1500, 1e-9
LOGISTIC = 1.702  # makes the logistic curve all but a normal one, and it is much quicker


class Sums(NamedTuple):
    """For each person, of their centred terms x and liking y."""

    xx: Floats
    xy: Floats
    yy: Floats
    df: Floats


class Population(NamedTuple):
    """Of people's slopes. `noise` is the variance of liking about a person's own fit."""

    mean: Floats
    covariance: Floats
    noise: float


@dataclass(frozen=True, eq=False)
class Panel:
    """Ratings, with one entry for each person and product."""

    names: list[str]  # of the people
    weights: Floats  # of the people
    person: Ints
    product: Ints
    liking: Floats
    places: Floats  # of the products
    seen: Floats | None = None  # where each person saw the product, if they differ in that
    is_curved: bool = False  # whether liking may have a peak
    are_places_rough: bool = False  # whether they were fitted to these ratings, with a penalty

    @classmethod
    def of_table(cls, names: list[str], weights: Floats, values: Floats, places: Floats) -> Self:
        person, product = np.nonzero(~np.isnan(values))
        return cls(names, weights, person, product, values[person, product], places)

    def on_axes(self, kept: list[int]) -> Self:
        seen = None if self.seen is None else self.seen[:, kept]
        return replace(self, places=self.places[:, kept], seen=seen)

    def terms(self, places: Floats) -> Floats:
        """What liking is linear in. Their signs and units are set by the products alone."""
        centre = self.places.mean(axis=0)
        unit = np.sqrt(np.mean((self.places - centre) ** 2)) or 1
        terms = (places - centre) * directions(self.places - centre) / unit
        return np.column_stack([terms, (terms**2).mean(axis=1)]) if self.is_curved else terms

    @property
    def product_turns(self) -> Ints:
        """Which random draws each product takes, whatever order the products came in."""
        lengths = (self.terms(self.places) ** 2).sum(axis=1).round(6)
        return np.argsort(np.argsort(lengths, kind="stable"))

    def centred(self, rows: Floats) -> Floats:
        """Less each person's mean."""
        return rows - (sums_by(rows, self.person) / np.bincount(self.person)[:, None])[self.person]

    @cached_property
    def y(self) -> Floats:
        found = self.centred(self.liking[:, None])[:, 0]
        return found / (found.std() or 1)

    @cached_property
    def at_places(self) -> Floats:
        return self.centred(self.terms(self.places)[self.product])

    @cached_property
    def x(self) -> Floats:
        return self.at_places if self.seen is None else self.centred(self.terms(self.seen))

    @cached_property
    def sums(self) -> Sums:
        x, y, person = self.x, self.y, self.person
        xx = np.stack([sums_by(x * column[:, None], person) for column in x.T], axis=-1)
        yy = np.bincount(person, y**2).astype(float)
        return Sums(xx, sums_by(x * y[:, None], person), yy, np.bincount(person) - 1.0)

    def follows_map_p(self) -> float:
        """The test that people's liking follows the map, each in their own direction."""
        xx, xy, yy, df = self.sums
        whiten = np.linalg.pinv(xx.mean(axis=0), hermitian=True)
        explained = np.einsum("ia,ab,ib->i", xy, whiten, xy) / yy.clip(min=1e-12)
        by_chance = np.einsum("iab,ab->i", xx, whiten) / df.clip(min=1)
        excess = np.where(yy > 1e-12, explained - by_chance, 0).round(9) * self.weights
        spread = np.linalg.norm(excess - self.weights * excess.sum() / self.weights.sum())
        people = effective_base(self.weights)
        if people < 2 or excess.sum() <= 0:
            return 1.0
        t_value = excess.sum() / max(spread, 1e-12) * np.sqrt(1 - 1 / people)
        return float(stdtr(people - 1, -t_value))

    def sample(self, random: np.random.Generator) -> Self:
        """At most so many people as are needed, in an order that their answers decide."""
        _, xy, yy, df = self.sums
        marks = [yy, np.bincount(self.person, self.y**3), (xy**2).sum(axis=1), df, self.weights]
        scaled = np.column_stack([own / (np.abs(own).max() or 1) for own in marks])
        chosen = own_order(scaled.round(6))[random.permutation(len(yy))[:MOST_PEOPLE]]
        number = np.full(len(yy), -1)
        number[chosen] = np.arange(len(chosen))
        kept = number[self.person] >= 0
        return replace(
            self,
            names=[self.names[at] for at in chosen],
            weights=self.weights[chosen],
            person=number[self.person[kept]],
            product=self.product[kept],
            liking=self.liking[kept],
            seen=None if self.seen is None else self.seen[kept],
        )

    def population(self, weights: Floats) -> Population:
        """By the method of moments. Where taste and noise cannot be told apart, all is noise."""
        (xx, xy, yy, df), size = self.sums, self.x.shape[1]
        shares, flat = weights / weights.sum(), xx.reshape(len(xx), -1)
        pooled = shares @ flat
        mean = np.linalg.lstsq(pooled.reshape(size, size), shares @ xy, rcond=1e-10)[0]
        own = xy - xx @ mean
        left = shares @ (yy - (xy + own) @ mean)
        # The expectation of own x own is xx @ covariance @ xx + noise * xx.
        twice = ((flat.T * shares) @ flat).reshape((size,) * 4).transpose(0, 2, 1, 3)
        equations = np.block(
            [[twice.reshape(size**2, -1), pooled[:, None]], [pooled[None], shares @ df[:, None]]]
        )
        moments = np.append((own.T * shares) @ own, left)
        found, _, rank, _ = np.linalg.lstsq(equations, moments, rcond=1e-9)
        is_told = rank > np.linalg.matrix_rank(equations[:-1, :-1], rtol=1e-9)
        values, vectors = np.linalg.eigh(found[:-1].reshape(size, size) * is_told)
        covariance = (vectors * values.clip(min=0)) @ vectors.T
        noise = (left - pooled @ covariance.ravel()) / max(shares @ df, 1e-12)
        return Population(mean, covariance, max(noise, is_told * found[-1] / 2, LEAST_NOISE))

    def pulls(self, population: Population) -> Floats:
        """For each person, the matrix that takes their surprise to a change in their slopes."""
        _, covariance, noise = population
        shrunk = covariance @ self.sums.xx + noise * np.eye(len(covariance))
        return np.asarray(np.linalg.inv(shrunk) @ covariance)

    def slopes(self, population: Population, pulls: Floats) -> Floats:
        """Each person's, drawn towards everyone's as far as the noise calls for."""
        surprise = self.sums.xy - self.sums.xx @ population.mean
        return population.mean + np.einsum("iab,ib->ia", pulls, surprise)


def _root(matrices: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrices)
    return np.asarray((vectors * np.sqrt(values.clip(min=0))[..., None, :]) @ vectors.mT)


class NewJudges:
    """Simulated people like those of a panel, who rate every product afresh.

    Their random numbers are drawn once, so that shares under different weights compare closely.
    """

    def __init__(self, panel: Panel, random: np.random.Generator):
        self.panel, people = panel, len(panel.names)
        self.like = np.arange(people).repeat(-(-SIMULATED // people))
        self.taste, rating = random.standard_normal((2, len(self.like), panel.x.shape[1]))
        self.rating = np.einsum("iab,ib->ia", _root(panel.sums.xx)[self.like], rating)
        self.products = panel.terms(panel.places)
        whims = random.standard_normal((len(self.like), len(self.products)))
        self.whims = whims[:, panel.product_turns]
        scatter = panel.x - panel.at_places  # people see one product in different places
        self.scatter = scatter.T @ scatter / max(panel.sums.df.sum(), 1)

    def shares(self, places: Floats, weights: Floats) -> Floats:
        """Of those who would rate a product at each place above all the existing ones."""
        panel, like = self.panel, self.like
        population = panel.population(weights)
        pulls, (mean, covariance, noise) = panel.pulls(population), population
        # Draws of each person's slopes, given their ratings.
        before = mean + self.taste @ _root(covariance)
        imagined = np.einsum("iab,ib->ia", panel.sums.xx[like], before) + noise**0.5 * self.rating
        slopes = before + np.einsum("iab,ib->ia", pulls[like], panel.sums.xy[like] - imagined)

        appeal = self._own_appeal(panel.slopes(population, pulls), weights)
        variance = noise + ((slopes @ self.scatter) * slopes).sum(axis=1)
        whims = self.whims * np.sqrt((variance - appeal.var()).clip(min=0))[:, None]
        best = (slopes @ self.products.T + appeal + whims).max(axis=1)
        leads = np.column_stack([slopes, -best]) * (LOGISTIC / np.sqrt(variance))[:, None]
        terms = np.column_stack([panel.terms(places), np.ones(len(places))])
        pieces = np.array_split(terms, 1 + len(terms) * len(like) // 2**18)
        wins = [expit((some @ leads.T).astype(np.float32)) @ weights[like] for some in pieces]
        return np.concatenate(wins) / weights[like].sum()

    def _own_appeal(self, slopes: Floats, weights: Floats) -> Floats:
        """How much more each product is liked than its place explains."""
        panel, count = self.panel, len(self.products)
        rest = panel.y - np.einsum("ia,ia->i", panel.at_places, slopes[panel.person])
        mass = weights[panel.person]
        totals = np.bincount(panel.product, mass, count).clip(min=1e-300)
        return np.bincount(panel.product, mass * rest, count) / totals
