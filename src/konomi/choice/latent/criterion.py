"""The criterion that decides whether there are segments, and how many."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from konomi.choice.latent.search import Maximum
from konomi.choice.logit_fit import LogitFit
from konomi.choice.read import Choices, Part

# On simulated people who are all alike, about 1 run in 20 gains more than this for each parameter
# of a second class. BIC charges less below 55 respondents.
LEAST_PENALTY = 4.0


def _worst_choices(part: Part) -> tuple[int, int]:
    """How many there are, and the number of items that they were made from."""
    offers = part.tasks.offers
    sizes = offers.sizes[:0] if offers.worst is None else offers.sizes[offers.worst]
    return len(sizes), int(sizes.sum())


def overcount(data: Choices) -> float:
    """How many times too much the likelihood counts the evidence.

    Weights make it so, and so does a worst choice that cannot be the best one.
    """
    worst, items = data.parts.total(_worst_choices)
    return float(np.mean(data.people.weights**2) * (items / (items - worst) if worst else 1))


def adjusted_bic(log_likelihood: float, parameters: int, data: Choices) -> float:
    """It is BIC itself for 55 or more unweighted respondents who make plain choices."""
    effective = len(data.people) / np.mean(data.people.weights**2)
    penalty = max(np.log(effective), LEAST_PENALTY)
    return float(-2 * log_likelihood / overcount(data) + penalty * parameters)


def credited(found: Maximum, pooled: LogitFit) -> float:
    """The log-likelihood, with no more gain over one class than the unweighted answers bear out.

    Otherwise one respondent with a heavy weight can earn a class alone.
    """
    mixture, weights = found.mixture, found.mixture.likelihood.weights
    if np.ptp(weights) == 0 or mixture.classes == 1:
        return found.best.value
    plain = mixture.likelihood.with_weights(np.ones(len(weights)))
    gain = replace(mixture, likelihood=plain).at_many(found.best.point[None])[0][0]
    gain -= plain.at_many(pooled.beta[None])[0][0]
    return float(min(found.best.value, pooled.at.log_likelihood + gain * np.mean(weights**2)))


class Verdict(NamedTuple):
    by_count: pd.Series  # the criterion of each number of classes that was fitted, lowest first
    one_class: float

    @classmethod
    def of(cls, selection: pd.DataFrame, one_class: float) -> "Verdict":
        table = selection.set_index("classes")
        by_count = table["adjusted_bic" if "adjusted_bic" in table else "bic"]
        return cls(by_count.sort_values(kind="stable"), by_count.get(1, one_class))

    def stands_out(self, classes: int) -> bool:
        return bool(classes > 1 and self.by_count[classes] < self.one_class)

    @property
    def beats_chance(self) -> bool:
        return self.stands_out(self.by_count.index[0])
