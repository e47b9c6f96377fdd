"""How well the model would fit people who answered at random: the bar for real respondents."""

from dataclasses import replace

import numpy as np

from konomi.choice.bayes.chain import Individuals, people_metric
from konomi.choice.bayes.market import Scale
from konomi.choice.bayes.panel import Lanes
from konomi.choice.kernel import Block
from konomi.choice.layouts.offers import Offers
from konomi.choice.likelihood import encode
from konomi.choice.tasks import Tasks
from konomi.core.arrays import Floats, Ints
from konomi.numerics.linear import inverse

GUESSERS, FEWEST_ALIKE = 1500, 250
CUTOFF = 0.95
WARM_UP, ITERATIONS = (8, 12), 40


def random_ranks(offers: Offers, random: np.random.Generator) -> Ints:
    """The same kind of answers, given at random. A follow-up about None is a toss of a coin."""
    task, is_none = offers.spread(np.arange(len(offers.row))), offers.is_none
    noise, rank = random.random(len(task)), offers.rank
    if offers.worst is not None:  # one shuffle serves a set's best and worst, which then differ
        paired = offers.worst & (np.diff(offers.task.codes, prepend=-2) == 0)
        second = np.flatnonzero(offers.spread(paired))
        noise[second] = noise[second - offers.sizes[task[second]]]
    follow_up = offers.none_added and rank.max() > 1
    if follow_up:
        rank = np.where(
            is_none, 0, np.maximum(rank - offers.spread(offers.count(is_none & (rank > 0))), 0)
        )
        noise[is_none] = 2
    rank = rank[np.lexsort([noise, task])]
    if follow_up:
        none_first = (random.random(len(offers.row)) < 0.5) & (offers.count(is_none) > 0)
        none_first = offers.spread(none_first | (offers.count(rank > 0) == 0))
        rank = rank + (none_first & ((rank > 0) | is_none))
    return np.asarray(rank)


def _log_chance(blocks: list[Block]) -> Floats:
    """The log of the RLH that each respondent gets from part-worths of zero."""
    return np.concatenate(
        [
            -np.add.reduceat(np.log1p(np.diff(b.stage_start)), b.person_start[:-1])
            / np.diff(b.person_start)
            for b in blocks
        ]
    )


def rlh_cutoffs(
    tasks: Tasks, blocks: list[Block], scale: Scale, means: Floats, covariance: Floats, seed: int
) -> Floats:
    """For each respondent, the 95th percentile of the RLH of guessers with about as many tasks.

    Guessers see real respondents' tasks, and are estimated under the fitted population, as a
    guesser among the real respondents is. `means` is that population's for each respondent.
    """
    random, people = np.random.default_rng([seed, 1]), len(means)
    picked = np.sort(random.permutation(people)[:GUESSERS])
    some, copies = tasks.keeping(np.isin(tasks.person, picked)), -(-GUESSERS // len(picked))
    copies = max(1, min(copies, 100 * GUESSERS // len(some.offers.row)))
    guessed: list[Block] = []
    for copy in range(copies):
        answered = replace(
            some, offers=replace(some.offers, rank=random_ranks(some.offers, random))
        )
        own = (encode(answered, block) for block in answered.blocks)
        guessed += [
            block._replace(first_person=block.first_person + copy * len(picked)) for block in own
        ]
    source, lanes = np.tile(picked, copies), Lanes.of(guessed, scale.to_coefficients)
    centres, precision = lanes.spread(means[source]), inverse(covariance)
    guessers = Individuals(lanes, scale.bounded, np.zeros_like(centres), random)
    for iterations in WARM_UP:
        roots = people_metric(guessers.information(), covariance)
        for _ in range(iterations):
            guessers.move(centres, precision, roots, 0.4)
    fits = []
    for _ in range(ITERATIONS):
        guessers.move(centres, precision, roots, 0)
        fits.append(guessers.likelihoods_per_choice()[lanes.lane])
    excess = np.log(np.mean(fits, axis=0, dtype=float)) - _log_chance(guessed)

    counts, cutoffs = np.diff(tasks.person_start), np.empty(people)
    for count in np.unique(counts):
        distance = np.abs(np.log(counts[source] / count))
        alike = distance <= np.sort(distance)[:FEWEST_ALIKE][-1]
        cutoffs[counts == count] = np.quantile(excess[alike], CUTOFF)
    return np.asarray(np.exp(cutoffs + _log_chance(blocks)))
