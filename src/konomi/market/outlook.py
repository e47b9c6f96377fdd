"""What a line that was picked as the best of many would get in a new sample.

To measure what luck added, the search is repeated on samples from a known market: the fitted one,
less the part of each attribute's effect that is noise.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from konomi.choice.utilities import Units
from konomi.core.arrays import Floats, Ints
from konomi.core.parallel import each
from konomi.market.luck import mean_luck
from konomi.market.products import Products
from konomi.market.search import Search
from konomi.market.simulator import REPLICATE_UNITS, Simulator

SAMPLES, FEWEST_SAMPLES, STEP_WORK = 64, 16, 1e7


class Figures(NamedTuple):
    share: float  # of the line
    worth: float  # what the search aims at


class Outlook(NamedTuple):
    in_sample: Figures
    without_luck: Figures
    expected: Figures  # the same; or, if the model has no clear effects, what any product would get
    is_all_new: bool  # whether the worth is above zero, and all from the line

    @classmethod
    def of(cls, simulator: Simulator, search: Search, shelf: Products, line: Ints) -> "Outlook":
        in_sample = _figures(search, line)
        is_all_new = in_sample.worth > 0 and not search.values.any()

        def settled(figures: Any) -> Figures:
            share, worth = np.minimum(figures, in_sample)
            if is_all_new:  # so that money stays the share times the margin
                worth = max(worth, 0)
                share = in_sample.share * worth / in_sample.worth
            return Figures(max(share, 0), worth)

        expected = without_luck = settled(in_sample - _luck(simulator, search, line))
        if not simulator.beats_chance:
            market, units = simulator.indifferent_market(shelf)
            expected = settled(_figures(replace(search, market=market, units=units), line))
        return cls(in_sample, without_luck, expected, is_all_new)

    @property
    def plausible(self) -> tuple[Figures, Figures]:
        """An interval reaches around both, since effects that are not clear may still be real."""
        return self.expected, self.without_luck

    def kept(self, figures: Figures) -> float:
        """The part of the sample's share."""
        return figures.share / self.in_sample.share if self.in_sample.share else 1.0

    def worths(self, figures: Figures, in_sample: Floats) -> Floats:
        """Of other lines, if they lost as much as this one does to come to these figures."""
        if self.is_all_new:
            return in_sample * self.kept(figures)
        return in_sample - self.in_sample.worth + figures.worth


def _figures(search: Search, line: Ints) -> Figures:
    market, values = search.with_line(line)
    shares = market.shares(search.units)[0]
    return Figures(float(shares[: len(line)].sum()), float(shares @ values))


def _luck(simulator: Simulator, search: Search, line: Ints) -> Floats:
    utilities, noise = simulator.utilities, simulator.effects.noise

    def among(units: Units) -> Search:
        known = simulator.rule.prepared(units._replace(betas=units.betas - noise), REPLICATE_UNITS)
        return replace(search, units=known, step_work=STEP_WORK)

    truth = among(utilities.units())
    makers = utilities.replicates(utilities.sample.weights[None], simulator.seed)

    def errors(number: int) -> Floats:
        sample = among(makers[number]())
        winner = sample.climb(line, np.random.default_rng([simulator.seed, number])).line
        return np.array(
            [np.subtract(_figures(sample, own), _figures(truth, own)) for own in (winner, line)]
        )

    found = np.array(each(errors, range(max(SAMPLES // len(line), FEWEST_SAMPLES))))
    return np.array([mean_luck(of_winner, of_line) for of_winner, of_line in found.T])
