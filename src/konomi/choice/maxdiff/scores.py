"""Counts, and scores that total 100."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from konomi.choice.part_worths import PartWorths
from konomi.choice.read import ChoiceData
from konomi.core.arrays import Floats
from konomi.numerics.chance import score_p


@dataclass(frozen=True, eq=False)
class Items:
    data: ChoiceData

    @cached_property
    def worths(self) -> PartWorths:
        """The centred utility of each item, and then that of the threshold, if there is one."""
        return PartWorths.of(self.data.coding)

    @property
    def names(self) -> list[str]:
        return self.data.tasks.offers.alternative.names

    @property
    def anchored(self) -> bool:
        return len(self.worths.points) > len(self.names)

    @cached_property
    def tallies(self) -> Floats:
        """Shown, best and worst; each by respondent and item."""
        tasks, offers, count = self.data.tasks, self.data.tasks.offers, len(self.names)
        assert offers.worst is not None
        real = ~offers.is_none & offers.spread(offers.task.codes >= 0)
        cell = offers.spread(tasks.person) * count + offers.alternative.codes[offers.product]
        # In a dual response the threshold may come first, and the item then comes second.
        worst, picked = offers.spread(offers.worst), offers.rank > 0
        repeats = (
            offers.worst
            & (np.diff(offers.task.codes, prepend=-2) == 0)
            & (np.diff(tasks.person, prepend=-1) == 0)
        )
        kinds = ~offers.spread(repeats), picked & ~worst, picked & worst
        found = [
            np.bincount(cell[real & kind], minlength=len(self.data.people) * count)
            for kind in kinds
        ]
        return np.reshape(found, (3, -1, count)).astype(float)

    @cached_property
    def set_size(self) -> float:
        return float(self.tallies[0].sum() / self.data.tasks.offers.questions)

    def counts(self) -> pd.DataFrame:
        weights = self.data.people.weights
        shown, best, worst = (weights @ self.tallies).astype(
            float if self.data.people.weighted else int
        )
        return pd.DataFrame(
            {
                "item": self.names,
                "shown": shown,
                "best": best,
                "worst": worst,
                "net": (best - worst) / (weights @ self.tallies[0]),
            }
        )

    def differ_p(self) -> float:
        """The test that items are alike on average. It rests on no model, so methods agree."""
        shown, best, worst = self.tallies
        net = best - worst
        net -= shown * (net.sum(axis=1) / shown.sum(axis=1).clip(min=1))[:, None]  # if no worst
        weights = self.data.people.weights
        return score_p(net * weights[:, None] / np.sqrt(weights @ shown))

    def scores(self, utilities: Any) -> Floats:
        """From centred utilities along the last axis: the chance of beating a - 1 average items."""
        chances = expit(utilities[..., : len(self.names)] - np.log(self.set_size - 1))
        return np.asarray(100 * chances / chances.sum(axis=-1, keepdims=True))

    def anchored_scores(self, utilities: Any) -> Floats:
        """The chance of beating a - 1 items at the threshold, scaled to be 100 at the threshold."""
        gaps = utilities[..., :-1] - utilities[..., -1:]
        return np.asarray(100 * self.set_size * expit(gaps - np.log(self.set_size - 1)))
