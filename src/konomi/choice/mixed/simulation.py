"""The simulated likelihood of a mixed logit, its derivatives, and its own error."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from konomi.choice import kernel
from konomi.choice.likelihood import Likelihood
from konomi.choice.mixed.draws import Proposals, Rule, integrate
from konomi.choice.mixed.model import MixedModel
from konomi.core.arrays import Floats, Ints, Singles
from konomi.core.parallel import each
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
    """By respondent, weighted. An error is half the difference between two halves of the draws."""

    values: Floats
    scores: Floats
    value_errors: Floats
    score_errors: Floats

    @property
    def value_error(self) -> float:
        """The simulation error of the whole log-likelihood: its noise and its bias."""
        variance = float(self.value_errors @ self.value_errors)
        return float(np.sqrt(variance + (variance / 2) ** 2))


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
class Simulation:
    """The draws follow the parameters, so that they stay where each likelihood has its mass."""

    likelihood: Likelihood
    model: MixedModel
    aim: Aim
    draws: int
    seed: int
    renewals: int = 0

    @classmethod
    def of(
        cls, likelihood: Likelihood, model: MixedModel, point: Floats, draws: int, seed: int
    ) -> Self:
        people, size = len(likelihood.weights), model.dimensions
        roots = np.broadcast_to(np.eye(size), (people, size, size))
        aim = Aim(point, np.zeros((people, size)), roots, np.zeros((people, size, model.size)))
        return cls(likelihood, model, aim, draws, seed)

    @cached_property
    def _proposals(self) -> Proposals:
        """Each aim gets new rotations: with those it was fitted to, its errors would add up."""
        random, (people, size) = (
            np.random.default_rng([self.seed, self.renewals]),
            self.aim.centres.shape,
        )
        turns, triangles = np.linalg.qr(random.standard_normal((people, 2, size, size)))
        rotations = turns * np.sign(triangles.diagonal(0, 2, 3))[:, :, None]
        roots = self.aim.roots * (1 + WIDENING / np.sqrt(size))
        shift = random.random(int(people)).clip(1e-9, 1 - 1e-9)
        shifts = np.column_stack([shift, 1 - shift]) * 2 / self.draws  # their errors cancel
        volumes = np.log(roots.diagonal(0, 1, 2)).sum(axis=1)
        return Proposals(self.aim.centres, roots[:, None] @ rotations, volumes, shifts)

    @cached_property
    def _pieces(self) -> list[tuple[kernel.Block, slice]]:
        blocks, pieces = self.likelihood.blocks, []
        for block in blocks:
            first, people = block.first_person, len(block.person_start) - 1
            work = (
                len(block.values) + 10 * len(block.row_start) + people * self.model.size**2
            ) * self.draws
            count = min(people, max(2 if len(blocks) % 2 else 1, int(work / MOST_WORK)))
            edges = first + np.arange(count + 1) * people // count
            pieces += [(block, slice(*edges[at : at + 2])) for at in range(count)]
        return pieces

    def _over_people(
        self,
        point: Floats,
        pairs: Ints,
        finish: Callable[..., tuple[Any, ...]],
        power: float = 1.0,
        sampled: bool = False,
    ) -> list[Any]:
        """What `finish` makes of each piece of respondents' integrals, joined."""
        model, proposals = self.model, self._proposals
        rule, (means, loadings) = _rule(self.draws, model.dimensions), model.split(point)
        shift, turn = model.split(point - self.aim.point)

        def of_piece(piece: tuple[kernel.Block, slice]) -> tuple[Any, ...]:
            block, people = piece
            own = Proposals(*(part[people] for part in proposals))
            moves = self.aim.follow[people] @ (shift + own.centres @ turn.T)[..., None]
            own = own._replace(centres=own.centres + moves[..., 0])
            shape = (len(own.shifts) * sampled, len(rule.directions), model.size + 1, simd.WIDTH)
            sample, first = np.empty(shape), int(people.start - block.first_person)
            logs, moments, effective = integrate(
                block,
                first,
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
            halves = _Integrals(
                values - np.log(2), moments[:, 1] + share * gap, share[:, 0], gap, effective, sample
            )
            return finish(people, halves)

        return [np.concatenate(parts) for parts in zip(*each(of_piece, self._pieces), strict=True)]

    def at(self, point: Floats) -> Evaluation:
        model, size, loadings = self.model, self.model.dimensions, self.model.split(point)[1]
        rows, columns, parameters = model.cells
        first_cells, means = np.flatnonzero(np.diff(parameters, prepend=-1)), size + model.size
        pairs = [(1 + feature, 0) for feature in range(means)]
        pairs += zip(1 + size + rows, 1 + columns, strict=True)

        def scores(people: slice, moments: Floats) -> Floats:
            noise, slopes, products = np.split(moments, [size, means], axis=1)
            # What moving the draws adds. It averages zero, and cancels most of the draws' noise.
            extra = ((slopes @ loadings - noise)[:, None] @ self.aim.follow[people])[:, 0]
            products = products + extra[:, rows] * self.aim.centres[people][:, columns]
            found = np.hstack([slopes + extra, np.add.reduceat(products, first_cells, axis=1)])
            return self.likelihood.weights[people, None] * found

        def finish(people: slice, found: _Integrals) -> Evaluation:
            values = self.likelihood.weights[people] * found.values
            return Evaluation(
                values,
                scores(people, found.moments),
                2 * found.share - 1,
                scores(people, found.gap) / 2,
            )

        return Evaluation(*self._over_people(point, np.array(pairs), finish))

    def adapted(self, point: Floats) -> Self:
        """Aim each respondent's draws at the normal that best matches the slopes under them."""
        loadings = self.model.split(point)[1]
        centres, pulls, covariances, follow, effective = self._matched(point, power=1.0)
        earlier = self.aim.roots @ self.aim.roots.mT
        blended = covariances + MEMORY * (earlier - covariances)
        if (few := effective < 2 + self.model.dimensions).any():
            # Too few draws hold the weight to show a shape, so take it from all draws alike.
            plain = self._matched(point, power=0.0)
            blended[few] = covariances[few] = plain[2][few]
            follow[few] = plain[3][few]
        moves = (covariances @ (pulls @ loadings - centres)[..., None])[..., 0]
        moves /= np.maximum(np.linalg.norm(moves, axis=1, keepdims=True) / LONGEST_MOVE, 1)
        aim = Aim(point, centres + moves, np.linalg.cholesky(blended), follow)
        return replace(self, aim=aim, renewals=self.renewals + 1)

    def _matched(self, point: Floats, power: float) -> list[Any]:
        """The mean noise and slopes, and what follows from the regression of one on the other."""
        size, loadings = self.model.dimensions, self.model.split(point)[1]
        shape, identity = (1 + size + self.model.size, 1 + size), np.eye(size)

        def finish(people: slice, found: _Integrals) -> tuple[Any, ...]:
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

        return self._over_people(point, np.indices(shape).reshape(2, -1).T.copy(), finish, power)

    def information(self, point: Floats) -> Floats:
        """The negative Hessian, from differences of the gradient."""
        slopes = jacobian(lambda near: self.at(near).scores.sum(axis=0), point)
        return -(slopes + slopes.T) / 2

    def individuals(self, point: Floats, count: int) -> tuple[Floats, Singles]:
        """Each respondent's conditional mean, and `count` draws from their own distribution."""
        if self.draws != SAMPLED_DRAWS:
            return replace(self, draws=SAMPLED_DRAWS).individuals(point, count)
        size, betas = self.model.size, 1 + self.model.dimensions + self.model.size

        def finish(people: slice, found: _Integrals) -> tuple[Floats, Singles]:
            sample = found.sample.mT.reshape(-1, self.draws, size + 1)
            mass = np.exp(sample[..., -1] - found.values[:, None]).cumsum(axis=1)
            taken = np.floor(mass / mass[:, -1:] * count + 0.5).astype(int)
            picked = np.arange(taken.size).repeat(np.diff(taken, prepend=0).ravel())
            draws = sample.reshape(-1, size + 1)[picked, :size].astype(np.float32)
            return found.moments, draws.reshape(-1, count, size)

        pairs = np.column_stack([betas + np.arange(size), np.zeros(size, int)])
        means, draws = self._over_people(point, pairs, finish, sampled=True)
        return means, draws
