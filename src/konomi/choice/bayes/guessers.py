"""Who answered at random. A flag needs evidence that careful people seldom give.

The evidence is a Bayes factor: how much likelier a person's answers are from a guesser than from
someone with the population's tastes. Simulated careful people set the bar for it.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from konomi.choice.bayes.chain import Chain, Model
from konomi.choice.bayes.marginal import log_marginals
from konomi.choice.bayes.market import Scale
from konomi.choice.bayes.moves import evaluate
from konomi.choice.bayes.panel import Lanes
from konomi.choice.bayes.prior import Prior
from konomi.choice.bayes.run import warmed_up
from konomi.choice.kernel import Block
from konomi.choice.layouts.offers import Offers, positions_in_runs
from konomi.choice.likelihood import encode
from konomi.choice.tasks import Tasks
from konomi.core.arrays import Floats, Ints
from konomi.core.messages import NONE

FALSE_FLAGS = 0.035  # of careful people; under 5%, since their tastes are only estimated
LEAST_FACTOR = 2  # however seldom careful people reach it
SIMULATED, FEWEST_ALIKE = 1500, 400
REFITS, REFIT_ITERATIONS, FEWEST_TO_REFIT = 3, 100, 20
GUESSER_SHARES = np.arange(0.005, 0.5, 0.005)
FIRST_SHARE = 0.3


class Guessing(NamedTuple):
    excess: Floats  # each respondent's log Bayes factor over the bar, for each of their choices
    caught: float  # the share of guessers who would pass the bar


class Crowd(NamedTuple):
    """A normal population of coordinates, with a mean for each respondent."""

    means: Floats
    covariance: Floats


def _has_follow_up(offers: Offers) -> bool:
    return bool(offers.none_added and offers.rank.max() > 1)


def simulated_ranks(offers: Offers, utility: Floats, random: np.random.Generator) -> Ints:
    """The same kind of answers, from people with these utilities for the offers."""
    task, is_none = offers.spread(np.arange(len(offers.row))), offers.is_none
    place = np.empty(len(task), int)
    order = np.lexsort([-utility - random.gumbel(size=len(task)), task])
    place[order] = positions_in_runs(offers.start) + 1
    depth = offers.count(offers.rank > 0)
    if _has_follow_up(offers):  # someone who would not buy still chooses among the products
        depth = np.maximum(offers.count((offers.rank > 0) & ~is_none), 1)
        depth = depth + offers.count(is_none & (place == 1))
    return np.where(place <= offers.spread(depth), place, 0)


def _share_of_guessers(factors: Floats) -> float:
    """By maximum likelihood, from log Bayes factors."""
    shares = GUESSER_SHARES[:, None]
    gains = np.logaddexp(np.log(shares) + factors, np.log1p(-shares)).sum(axis=1)
    return float(GUESSER_SHARES[gains.argmax()]) if gains.max() > 0 else 0.0


@dataclass(frozen=True, eq=False)
class Screening:
    tasks: Tasks
    lanes: Lanes
    scale: Scale
    prior: Prior
    random: np.random.Generator

    def guessing(self, crowd: Crowd) -> Guessing:
        people = self.lanes.people
        picked = np.sort(self.random.permutation(people)[:SIMULATED])
        factors = self._factors(self.lanes, crowd)
        fitted = crowd, factors
        # Guessers stretch the fitted population until they look careful, so it is fitted again
        # without those who probably are.
        for refit in range(REFITS):
            share = _share_of_guessers(factors[picked])
            if share and not refit:  # the first estimate is far too low, and would rise slowly
                share = max(share, FIRST_SHARE)
            careful = picked[
                self.random.random(len(picked)) > expit(factors[picked] + logit(share))
            ]
            if len(careful) == len(picked) or len(careful) < FEWEST_TO_REFIT:
                crowd, factors = fitted
                break
            crowd = self._refitted(careful, crowd)
            factors = self._factors(self.lanes, crowd)

        source, simulated = self._simulated_factors(picked, crowd)
        counts, bars, missed = np.diff(self.tasks.person_start), np.empty(people), np.empty(people)
        for count in np.unique(counts):
            distance = np.abs(np.log(counts[source] / count))
            alike = simulated[distance <= np.sort(distance)[:FEWEST_ALIKE][-1]]
            bar = max(np.quantile(alike, 1 - FALSE_FLAGS), np.log(LEAST_FACTOR))
            bars[counts == count] = bar
            # A careful person's answers stand for guessers' in proportion to their Bayes factor.
            missed[counts == count] = np.exp(alike[alike <= bar]).sum() / len(alike)
        caught = float(np.clip(1 - missed.mean(), 0, 1))
        return Guessing((factors - bars) / self.lanes.stages[self.lanes.lane], caught)

    def _factors(self, lanes: Lanes, crowd: Crowd) -> Floats:
        """Log Bayes factors for guessing. A follow-up about None is then a toss of a coin."""
        offers, coding = self.tasks.offers, self.tasks.coding
        beta = np.zeros(coding.size)
        if _has_follow_up(offers):
            beta[coding.involving([NONE])[:1]] = np.log(np.median(offers.sizes) - 1)
        point = np.linalg.solve(self.scale.to_coefficients, beta)
        points = lanes.spread(np.tile(point, (lanes.people, 1)))
        by_chance = evaluate(lanes.panel, np.zeros(coding.size, bool), points)[0][lanes.lane]
        return np.asarray(by_chance - log_marginals(lanes, self.scale.bounded, *crowd, self.random))

    def _tasks_of(self, people: Ints) -> Tasks:
        return self.tasks.keeping(np.isin(self.tasks.person, people))

    def _refitted(self, careful: Ints, crowd: Crowd) -> Crowd:
        """By one short chain, without covariates."""
        some = self._tasks_of(careful)
        lanes = Lanes.of([encode(some, own) for own in some.blocks], self.scale.to_coefficients)
        model = Model(
            lanes, self.scale.bounded, lanes.spread(np.ones((len(careful), 1))), self.prior
        )
        chains = [Chain(model, crowd.means.mean(axis=0) / 1.5, self.random)]
        metric, means, covariances = warmed_up(model, chains, lambda _: None), [], []
        for _ in range(REFIT_ITERATIONS):
            chains[0].advance(metric)
            means.append(chains[0].effects[:, 0])
            covariances.append(chains[0].covariance)
        mean = np.broadcast_to(np.mean(means, axis=0), crowd.means.shape)
        return Crowd(mean, np.mean(covariances, axis=0))

    def _simulated_factors(self, picked: Ints, crowd: Crowd) -> tuple[Ints, Floats]:
        """Careful people who see real respondents' tasks: whose, and their log Bayes factors."""
        some, root = self._tasks_of(picked), np.linalg.cholesky(crowd.covariance)
        copies = min(-(-SIMULATED // len(picked)), 100 * SIMULATED // len(some.offers.row))
        designs = np.hstack([some.design(own) for own in some.blocks]).T
        person, blocks = some.offers.spread(some.person), list[Block]()
        for copy in range(max(copies, 1)):
            noise = self.random.standard_normal((len(picked), len(root))) @ root.T
            tastes = self.scale.coefficients(crowd.means[picked] + noise)
            ranks = simulated_ranks(
                some.offers, (designs * tastes[person]).sum(axis=1), self.random
            )
            answered = replace(some, offers=replace(some.offers, rank=ranks))
            blocks += [
                encode(answered, own)._replace(first_person=own.start + copy * len(picked))
                for own in some.blocks
            ]
        source = np.tile(picked, max(copies, 1))
        lanes = Lanes.of(blocks, self.scale.to_coefficients)
        return source, self._factors(lanes, crowd._replace(means=crowd.means[source]))
