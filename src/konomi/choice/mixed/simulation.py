"""The simulated likelihood of a mixed logit, its derivatives, and its own error."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import chain, pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from konomi.choice import kernel
from konomi.choice.likelihood import Group, Likelihood
from konomi.choice.mixed.draws import Proposals, Rule, integrate
from konomi.choice.mixed.model import MixedModel
from konomi.core.arrays import Floats, Ints, Singles
from konomi.core.kept import Kept, rows_of
from konomi.core.parallel import heed_stop
from konomi.numerics import simd
from konomi.numerics.inference import jacobian
from konomi.numerics.linear import floored_inverse
from konomi.numerics.sobol import normal_points

MOST_WORK = 2e8  # a piece's products of a value and a draw: about a tenth of a second
LONGEST_MOVE = 2.0  # of a respondent's centre in one adaptation, in standard deviations
WIDENING = (
    0.45  # over the root of the dimensions: draws a little too wide cost less than too narrow
)
WEAKEST_PRECISION = 0.5  # that of the population is 1
MEMORY = 0.2  # the share of a respondent's last covariance that the next one keeps
SAMPLED_DRAWS = 1024


class _Integrals(NamedTuple):
    values: Floats
    moments: Floats
    share: Floats  # of the first half of the draws, in each likelihood
    gap: Floats  # between the two halves' moments
    effective: Floats
    sample: Floats


class Evaluation(NamedTuple):
    """Sums over respondents. An error is half the difference between two halves of the draws."""

    value: float
    gradient: Floats
    scatter: Floats  # of respondents' weighted scores
    value_noise: float  # the squares of their errors in the log-likelihood
    score_noise: Floats  # the products of their errors in the scores
    shared_noise: Floats  # the one kind of error times the other

    @property
    def value_error(self) -> float:
        """The simulation error of the whole log-likelihood: its noise and its bias."""
        return float(np.sqrt(self.value_noise + (self.value_noise / 2) ** 2))


@lru_cache(16)
def _rule(draws: int, dimensions: int) -> Rule:
    points = normal_points(draws // 2, dimensions + 1, draws)
    strata = np.argsort(np.argsort(points[:, 0])) / len(points)
    directions = points[:, 1:] / np.linalg.norm(points[:, 1:], axis=1, keepdims=True)
    both = np.stack([directions, -directions], axis=1).reshape(draws, dimensions)
    log_median = np.log(dimensions * (1 - 2 / (9 * dimensions)) ** 3) / 2  # of a normal's radius
    tail = float(min(dimensions, 2 * np.sqrt(dimensions)))
    return Rule(kernel.to_lanes(both), strata.repeat(2), float(log_median), tail)


class Aim(NamedTuple):
    """Where each respondent's noise probably lies, when the parameters are at `point`."""

    point: Floats
    centres: Floats
    roots: Floats
    follow: Floats  # how the centres move when a change of parameters shifts z


@dataclass(frozen=True, eq=False)
class Aimed:
    """Some respondents of one group. Their draws follow the parameters, so that they stay where
    each likelihood has its mass.
    """

    group: Group
    people: slice
    model: MixedModel
    aim: Aim
    seed: int
    renewals: int = 0

    @classmethod
    def pieces_of(
        cls, model: MixedModel, point: Floats, seed: int, parts: int, group: Group
    ) -> list[Self]:
        size, count = model.dimensions, len(group.weights)
        edges = np.unique(group.people.start + np.arange(parts + 1) * count // parts).tolist()

        def unaimed(people: int) -> Aim:
            roots = np.broadcast_to(np.eye(size), (people, size, size))
            return Aim(point, np.zeros((people, size)), roots, np.zeros((people, size, model.size)))

        return [cls(group, slice(a, b), model, unaimed(b - a), seed) for a, b in pairwise(edges)]

    @cached_property
    def _proposals(self) -> Proposals:
        """Each aim gets new rotations: with those it was fitted to, its errors would add up.

        A respondent has the same stretch of the random stream however the data is cut.
        """
        (people, size), stream = self.aim.centres.shape, np.random.PCG64([self.seed, self.renewals])
        stream.advance(self.people.start * (2 * size**2 + 1))
        uniform = np.random.Generator(stream).random((people, 2 * size**2 + 1)).clip(1e-9, 1 - 1e-9)
        turns, triangles = np.linalg.qr(ndtri(uniform[:, 1:]).reshape(people, 2, size, size))
        rotations = turns * np.sign(triangles.diagonal(0, 2, 3))[:, :, None]
        roots = self.aim.roots * (1 + WIDENING / np.sqrt(size))
        shifts = np.column_stack([uniform[:, 0], 1 - uniform[:, 0]])  # their errors cancel
        volumes = np.log(roots.diagonal(0, 1, 2)).sum(axis=1)
        return Proposals(self.aim.centres, roots[:, None] @ rotations, volumes, shifts)

    def _integrals(
        self, point: Floats, draws: int, pairs: Ints, power: float = 1.0, sampled: bool = False
    ) -> Iterator[_Integrals]:
        """A few respondents at a time, so that Ctrl-C is heard and a sample stays small."""
        model, block, proposals = self.model, self.group.block, self._proposals
        rule, (means, loadings) = _rule(draws, model.dimensions), model.split(point)
        shift, turn = model.split(point - self.aim.point)
        moves = self.aim.follow @ (shift + proposals.centres @ turn.T)[..., None]
        proposals = proposals._replace(
            centres=proposals.centres + moves[..., 0], shifts=proposals.shifts * 2 / draws
        )
        work = (len(block.values) + 10 * len(block.row_start)) / len(
            self.group.weights
        ) + model.size**2
        together = max(1, int(MOST_WORK / work / draws))
        for first in range(0, len(proposals.shifts), together):
            heed_stop()
            own = Proposals(*(part[first : first + together] for part in proposals))
            sample = np.empty(
                (len(own.shifts) * sampled, len(rule.directions), model.size + 1, simd.WIDTH)
            )
            place = self.people.start - block.first_person + first
            logs, moments, effective = integrate(
                block,
                place,
                rule,
                own,
                means.copy(),
                loadings,
                model.transform,
                pairs,
                power,
                sample,
            )
            values = np.logaddexp(logs[:, 0], logs[:, 1])
            share = np.exp(logs[:, :1] - values[:, None])
            gap = moments[:, 0] - moments[:, 1]
            yield _Integrals(
                values - np.log(2), moments[:, 1] + share * gap, share[:, 0], gap, effective, sample
            )

    def _all_integrals(
        self, point: Floats, draws: int, pairs: Ints, power: float = 1.0
    ) -> _Integrals:
        return _Integrals(
            *map(np.concatenate, zip(*self._integrals(point, draws, pairs, power), strict=True))
        )

    def at(self, point: Floats, draws: int, pairs: Ints) -> Evaluation:
        model, size, loadings = self.model, self.model.dimensions, self.model.split(point)[1]
        rows, columns, parameters = model.cells
        first_cells = np.flatnonzero(np.diff(parameters, prepend=-1))
        (weights,) = rows_of([self.group.weights], self.people, self.group.people.start)

        def scores_of(moments: Floats) -> Floats:
            noise, slopes, products = np.split(moments, [size, size + model.size], axis=1)
            # What moving the draws adds. It averages zero, and cancels most of the draws' noise.
            extra = ((slopes @ loadings - noise)[:, None] @ self.aim.follow)[:, 0]
            products = products + extra[:, rows] * self.aim.centres[:, columns]
            return weights[:, None] * np.hstack(
                [slopes + extra, np.add.reduceat(products, first_cells, axis=1)]
            )

        found = self._all_integrals(point, draws, pairs)
        scores, errors, gaps = (
            scores_of(found.moments),
            scores_of(found.gap) / 2,
            2 * found.share - 1,
        )
        return Evaluation(
            weights @ found.values,
            scores.sum(axis=0),
            scores.T @ scores,
            float(gaps @ gaps),
            errors.T @ errors,
            gaps @ errors,
        )

    def adapted(self, point: Floats, draws: int) -> Self:
        """Aim each respondent's draws at the normal that best matches the slopes under them."""
        loadings = self.model.split(point)[1]
        centres, pulls, covariances, follow, effective = self._matched(point, draws, power=1.0)
        earlier = self.aim.roots @ self.aim.roots.mT
        blended = covariances + MEMORY * (earlier - covariances)
        if (few := effective < 2 + self.model.dimensions).any():
            # Too few draws hold the weight to show a shape, so take it from all draws alike.
            plain = self._matched(point, draws, power=0.0)
            blended[few] = covariances[few] = plain[2][few]
            follow[few] = plain[3][few]
        moves = (covariances @ (pulls @ loadings - centres)[..., None])[..., 0]
        moves /= np.maximum(np.linalg.norm(moves, axis=1, keepdims=True) / LONGEST_MOVE, 1)
        aim = Aim(point, centres + moves, np.linalg.cholesky(blended), follow)
        return replace(self, aim=aim, renewals=self.renewals + 1)

    def _matched(self, point: Floats, draws: int, power: float) -> tuple[Floats, ...]:
        """The mean noise and slopes, and what follows from the regression of one on the other."""
        size, loadings = self.model.dimensions, self.model.split(point)[1]
        shape, identity = (1 + size + self.model.size, 1 + size), np.eye(size)
        found = self._all_integrals(point, draws, np.indices(shape).reshape(2, -1).T.copy(), power)
        moments = found.moments.reshape(-1, *shape)
        means = moments[:, 1:, :1]
        products = moments[:, 1:, 1:] - means * means[:, :size].mT
        slopes = np.linalg.solve(products[:, :size] + 1e-10 * identity, products[:, size:].mT)
        bend = slopes @ loadings
        covariances = floored_inverse(identity - (bend + bend.mT) / 2, WEAKEST_PRECISION)
        return (
            means[:, :size, 0],
            means[:, size:, 0],
            covariances,
            covariances @ slopes,
            found.effective,
        )

    def individuals(self, point: Floats, count: int) -> list[tuple[Floats, Singles]]:
        size, betas = self.model.size, 1 + self.model.dimensions + self.model.size

        def drawn(found: _Integrals) -> tuple[Floats, Singles]:
            sample = found.sample.mT.reshape(-1, SAMPLED_DRAWS, size + 1)
            mass = np.exp(sample[..., -1] - found.values[:, None]).cumsum(axis=1)
            taken = np.floor(mass / mass[:, -1:] * count + 0.5).astype(int)
            picked = np.arange(taken.size).repeat(np.diff(taken, prepend=0).ravel())
            draws = sample.reshape(-1, size + 1)[picked, :size].astype(np.float32)
            return found.moments, draws.reshape(-1, count, size)

        pairs = np.column_stack([betas + np.arange(size), np.zeros(size, int)])
        return list(map(drawn, self._integrals(point, SAMPLED_DRAWS, pairs, sampled=True)))


@dataclass(frozen=True, eq=False)
class Simulation:
    pieces: Kept[Aimed]
    model: MixedModel
    draws: int

    @classmethod
    def of(
        cls, likelihood: Likelihood, model: MixedModel, point: Floats, draws: int, seed: int
    ) -> Self:
        parts = 2 if len(likelihood.groups) in (1, 3, 5) else 1  # so that two threads end together
        return cls(
            likelihood.groups.made(partial(Aimed.pieces_of, model, point, seed, parts)),
            model,
            draws,
        )

    def at(self, point: Floats) -> Evaluation:
        size, (rows, columns, _) = self.model.dimensions, self.model.cells
        pairs = [(1 + feature, 0) for feature in range(size + self.model.size)]
        pairs += zip(1 + size + rows, 1 + columns, strict=True)
        return Evaluation(
            *self.pieces.total(
                partial(Aimed.at, point=point, draws=self.draws, pairs=np.array(pairs))
            )
        )

    def adapted(self, point: Floats) -> Self:
        draws = self.draws
        return replace(self, pieces=self.pieces.made(lambda own: [own.adapted(point, draws)]))

    def information(self, point: Floats) -> Floats:
        """The negative Hessian, from differences of the gradient."""
        slopes = jacobian(lambda near: self.at(near).gradient, point)
        return -(slopes + slopes.T) / 2

    def individuals(self, point: Floats, count: int) -> tuple[Floats, Singles]:
        """Each respondent's conditional mean, and `count` draws from their own distribution."""
        found = self.pieces.each(partial(Aimed.individuals, point=point, count=count))
        means, draws = map(np.concatenate, zip(*chain(*found), strict=True))
        return means, draws
