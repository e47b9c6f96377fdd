"""A design, made here or by the user, and the measures of its quality."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from konomi.choice.coordinates import helmert
from konomi.choice.layouts.offers import starts
from konomi.choice.tasks import probabilities
from konomi.core.arrays import Floats, Ints
from konomi.numerics.inference import cramers_v
from konomi.numerics.linear import dependent_columns

MOST_WORK = 5e7  # in multiplications, for the information among people


def least_equal_pairs(sizes: Ints, concepts: int) -> Floats:
    """The share of a task's pairs that must share a level, when there are too few to go round."""
    each, extra = np.divmod(concepts, sizes)
    return np.asarray((sizes * each * (each - 1) + 2 * extra * each) / (concepts * (concepts - 1)))


@dataclass(frozen=True, eq=False)
class Plan:
    attributes: Mapping[str, Sequence[str]]
    profiles: Ints  # a level's code, or -1 where the attribute is not shown
    task_start: Ints | None = (
        None  # each task's first profile, and then their number; none for cards
    )
    versions: int = 1
    with_none: bool = False
    best_and_worst: bool = False
    priors: Floats | None = None  # by level

    @classmethod
    def of_cards(cls, attributes: Mapping[str, Sequence[str]], profiles: Ints) -> "Plan":
        return cls(attributes, profiles)

    @classmethod
    def of_tasks(
        cls, attributes: Mapping[str, Sequence[str]], tasks: Ints, **fields: Any
    ) -> "Plan":
        """`tasks` is by version, task, concept and attribute."""
        profiles = tasks.reshape(-1, tasks.shape[-1])
        return cls(
            attributes,
            profiles,
            np.arange(0, len(profiles) + 1, tasks.shape[2]),
            len(tasks),
            **fields,
        )

    @cached_property
    def sizes(self) -> Ints:
        return np.array(list(map(len, self.attributes.values())))

    @cached_property
    def level_contrasts(self) -> list[Floats]:
        """Each attribute's levels in the columns of the design, which have a variance of 1."""
        first, found = starts(self.sizes - 1), []
        for size, begin, end in zip(self.sizes, first, first[1:], strict=False):
            found.append(
                np.pad(helmert(size).T * np.sqrt(size), ((0, 0), (begin, first[-1] - end)))
            )
        return found

    @cached_property
    def _design(self) -> Floats:
        blocks = (
            np.pad(helmert(size).T * np.sqrt(size), ((0, 1), (0, 0)))[codes]
            for size, codes in zip(self.sizes, self.profiles.T, strict=True)
        )
        return np.hstack(list(blocks))

    def information(self, with_priors: bool = True, with_none: bool = True) -> Floats:
        """On the part-worths, from one respondent, with the mean or the None constant allowed
        for.
        """
        return self._information_at(self.priors if with_priors else None, with_none)

    def information_among(self, spread: float) -> Floats:
        """The mean information from people whose part-worths differ by this much.

        Without priors, so do the market's. Either makes choices lopsided, and less telling.
        """
        if self.task_start is None:
            return self.information()
        people = int(np.clip(MOST_WORK / self._design.size / self._design.shape[1], 4, 200))
        noise = spread * np.random.default_rng(0).standard_normal((people, self.sizes.sum()))
        tastes = np.sqrt(2) * noise if self.priors is None else self.priors + noise
        return np.asarray(sum(self._information_at(own, True) for own in tastes) / people)

    def _information_at(self, worths: Floats | None, with_none: bool) -> Floats:
        design, start = self._design, self.task_start
        if start is None:
            centred = design - design.mean(axis=0)
            return np.asarray(centred.T @ centred / self.versions)
        utility, sizes = np.zeros(len(design)), np.diff(start)
        if worths is not None:
            for own, codes in zip(
                np.split(worths, starts(self.sizes)[1:-1]), self.profiles.T, strict=True
            ):
                utility += np.append(own - own.mean(), 0)[codes]
        odds = np.add.reduceat(np.exp(utility), start[:-1])
        buying = odds / (odds + (self.with_none and with_none))
        chances = probabilities(utility, start) * buying.repeat(sizes)
        means = np.add.reduceat(chances[:, None] * design, start[:-1])
        found = (design.T * chances) @ design - means.T @ means
        if self.with_none and with_none:
            shared = (1 - buying) @ means
            found -= np.outer(shared, shared) / (buying @ (1 - buying))
        return np.asarray(found * (1 + (self.best_and_worst and sizes.min() > 2)) / self.versions)

    @cached_property
    def confounded(self) -> list[str]:
        """The attributes whose part-worths the design cannot tell apart."""
        information = self.information(with_priors=False)
        information[np.abs(information) < 1e-9] = 0
        return list(
            dict.fromkeys(
                np.repeat(list(self.attributes), self.sizes - 1)[
                    dependent_columns(information)
                ].tolist()
            )
        )

    @cached_property
    def efficiency(self) -> float:
        """D-efficiency, against an ideal design of this size that shows each attribute as often."""
        ideal = (self.profiles >= 0).sum(axis=0) / self.versions
        if self.task_start is not None:
            concepts = np.diff(self.task_start)
            largest = int(concepts.max())
            unequal = (1 - least_equal_pairs(self.sizes, largest)) * (largest - 1) / largest
            ideal = ideal / concepts.mean() * unequal * self.sizes / (self.sizes - 1)
            ideal = ideal * (1 + (self.best_and_worst and concepts.min() > 2))
        sign, value = np.linalg.slogdet(self.information(with_priors=False, with_none=False))
        if self.confounded or sign <= 0:
            return 0.0
        return float(
            min(np.exp((value - (self.sizes - 1) @ np.log(ideal)) / (self.sizes - 1).sum()), 1)
        )

    def counts(self) -> list[Ints]:
        return [
            np.bincount(codes[codes >= 0], minlength=size)
            for size, codes in zip(self.sizes, self.profiles.T, strict=True)
        ]

    def correlations(self) -> pd.DataFrame:
        """Cramér's V for each pair of attributes, over the profiles that show both."""
        rows, names = [], list(self.attributes)
        for a, b in combinations(range(len(names)), 2):
            both = self.profiles[(self.profiles[:, [a, b]] >= 0).all(axis=1)]
            cells = np.bincount(
                both[:, a] * self.sizes[b] + both[:, b], minlength=self.sizes[a] * self.sizes[b]
            )
            cells = cells.reshape(self.sizes[a], -1)
            if len(both):
                rows.append((names[a], names[b], cramers_v(cells), cells.min(), cells.max()))
        return pd.DataFrame(
            rows, columns=["attribute", "other_attribute", "cramers_v", "min", "max"]
        )

    def overlaps(self) -> Floats:
        """For each attribute, the share of the tasks showing it in which a level appears twice."""
        assert self.task_start is not None
        task, found = np.arange(len(self.task_start) - 1).repeat(np.diff(self.task_start)), []
        for size, codes in zip(self.sizes, self.profiles.T, strict=True):
            most = (
                np.bincount((task * size + codes)[codes >= 0], minlength=size * (task[-1] + 1))
                .reshape(-1, size)
                .max(axis=1)
            )
            found.append((most > 1).sum() / max((most > 0).sum(), 1))
        return np.array(found)

    @property
    def repeats(self) -> int:
        """Profiles that repeat another in their task, or among the cards of a single version."""
        if self.task_start is None:
            return (len(self.profiles) - len(np.unique(self.profiles, axis=0))) * (
                self.versions == 1
            )
        task = np.arange(len(self.task_start) - 1).repeat(np.diff(self.task_start))
        return int(pd.DataFrame(self.profiles).assign(task=task).duplicated().sum())
