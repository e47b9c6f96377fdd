"""Tasks as arrays of attribute values, from which any stretch of the design can be built."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from konomi.choice.coding import Coding
from konomi.choice.layouts.offers import NO_PRODUCT, Offers, ranges, run_starts
from konomi.core.arrays import Bools, Floats, Ints
from konomi.core.result import Note

# Small data is still split, to share it among threads. A large block's design holds about 8 MB.
SMALLEST_BLOCK, BLOCKS_WANTED, MOST_CELLS = 6000, 8, 2**20


class Stages(NamedTuple):
    """A ranked alternative is a stage: it was chosen over all that are not ranked ahead of it."""

    chosen: Ints  # for each stage: its offer
    task: Ints  # for each stage
    rivals: Ints  # the offers that lost, stage by stage
    stage: Ints  # for each of those


@dataclass(frozen=True, eq=False)
class Tasks:
    """`values` has an array for each attribute: by task for a context, and otherwise by product."""

    offers: Offers
    coding: Coding
    values: Mapping[str, Any]

    @cached_property
    def person_start(self) -> Ints:
        """Each respondent's first task, and then the number of tasks."""
        return run_starts(self.offers.person.codes)

    @cached_property
    def person(self) -> Ints:
        """Each task's respondent, counting only those who have tasks."""
        return np.arange(len(self.person_start) - 1).repeat(np.diff(self.person_start))

    @property
    def respondent_codes(self) -> Ints:
        return self.offers.person.codes[self.person_start[:-1]]

    def keeping(self, kept: Bools) -> Self:
        roles = {name: attribute.role for name, attribute in self.coding.attributes.items()}
        values = {n: v[kept] if roles[n] == "context" else v for n, v in self.values.items()}
        return replace(self, offers=self.offers.keeping_tasks(kept), values=values)

    def noting(self, *notes: Note) -> Self:
        return replace(self, offers=self.offers.noting(*notes))

    @cached_property
    def blocks(self) -> list[slice]:
        """Stretches of whole respondents. They depend on the data alone."""
        first_offer = self.offers.start[self.person_start]
        size = max(
            SMALLEST_BLOCK, min(first_offer[-1] // BLOCKS_WANTED, MOST_CELLS // self.coding.size)
        )
        cuts = np.linspace(0, first_offer[-1], -(-first_offer[-1] // size) + 1, dtype=int)
        edges = np.unique(np.searchsorted(first_offer, cuts)).tolist()
        return [slice(*pair) for pair in pairwise(edges)]

    def tasks_of(self, people: slice) -> slice:
        return slice(self.person_start[people.start], self.person_start[people.stop])

    def starts_of(self, people: slice) -> Ints:
        """Each of these respondents' tasks' first offer, and then the end of the last."""
        tasks = self.tasks_of(people)
        return self.offers.start[tasks.start : tasks.stop + 1]

    def design(self, people: slice) -> Floats:
        """One row for each coefficient, and one column for each offer to these respondents."""
        start = self.starts_of(people)
        product = self.offers.product[start[0] : start[-1]]
        is_none = product == NO_PRODUCT
        none_offers = np.flatnonzero(is_none)
        columns = {}
        for name, attribute in self.coding.attributes.items():
            if attribute.role == "none":
                columns[name] = is_none.astype(float)[None]
            elif attribute.role == "context":
                by_task = self.values[name][self.tasks_of(people)]
                columns[name] = attribute.columns(by_task.repeat(np.diff(start)))
            else:
                columns[name] = attribute.columns(self.values[name].take(product))
                columns[name][:, none_offers] = 0
        design = self.coding.design(columns)
        if self.offers.worst is not None:  # the worst is the best by the opposite utility
            design[:, self.offers.worst[self.tasks_of(people)].repeat(np.diff(start))] *= -1
        return design

    def stages(self, people: slice) -> Stages:
        """Offers and tasks are counted from these respondents' first."""
        start = self.starts_of(people)
        rank, start = self.offers.rank[start[0] : start[-1]], start - start[0]
        chosen = np.flatnonzero(rank)
        task = np.searchsorted(start, chosen, side="right") - 1
        sizes = np.diff(start)[task]
        contested = rank[chosen] < sizes
        chosen, task, sizes = chosen[contested], task[contested], sizes[contested]
        rivals, stage = ranges(start[task], sizes), np.arange(len(chosen)).repeat(sizes)
        beaten = (rank[rivals] == 0) | (rank[rivals] > rank[chosen][stage])
        return Stages(chosen, task, rivals[beaten], stage[beaten])


def probabilities(utility: Floats, start: Ints) -> Floats:
    """The logit rule within each task, along the last axis."""
    first, sizes = start[:-1] - start[0], np.diff(start)
    odds = np.exp(utility - np.maximum.reduceat(utility, first, axis=-1).repeat(sizes, axis=-1))
    return np.asarray(odds / np.add.reduceat(odds, first, axis=-1).repeat(sizes, axis=-1))


def hits(probability: Floats, start: Ints, rank: Ints) -> Floats:
    """Whether each task's likeliest alternative came first. Ties share the hit."""
    first = start[:-1] - start[0]
    highest = np.maximum.reduceat(probability, first).repeat(np.diff(start))
    favourite = probability >= highest * (1 - 1e-12)
    return np.asarray(favourite[rank == 1] / np.add.reduceat(favourite, first, dtype=float))
