"""What a fitted model believes about people, in the one form that prediction reads."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from konomi.choice.tasks import Tasks, probabilities
from konomi.core.arrays import Floats, Ints

MOST_CELLS = 2**20  # of utilities at a time


class Tastes(NamedTuple):
    """Coefficient vectors, and each one's probability. A first axis of length 1 serves everyone."""

    betas: Any  # by respondent, vector and coefficient
    mixing: Floats  # by respondent and vector

    @classmethod
    def equally(cls, betas: Any) -> "Tastes":
        return cls(betas, np.full((1, betas.shape[1]), 1 / betas.shape[1]))

    def of_people(self, rows: Ints | slice) -> "Tastes":
        return Tastes(*(part[rows] if len(part) > 1 else part for part in self))

    def utilities(self, tasks: Tasks, people: slice) -> Iterator[tuple[Floats, Floats]]:
        """A few vectors at a time: their utility of each offer, and their weight in each task."""
        (betas, mixing), design = self.of_people(people), tasks.design(people)
        first_task = tasks.person_start[people.start : people.stop + 1]
        edges = tasks.offers.start[first_task] - tasks.offers.start[first_task[0]]
        mixing = np.broadcast_to(mixing, (len(edges) - 1, betas.shape[1]))
        together = max(1, MOST_CELLS // design.shape[1])
        for first in range(0, betas.shape[1], together):
            some = slice(first, first + together)
            stretches = pairwise(edges if len(betas) > 1 else edges[[0, -1]])
            parts = [
                own[some] @ design[:, a:b] for own, (a, b) in zip(betas, stretches, strict=True)
            ]
            yield np.hstack(parts), mixing[:, some].T.repeat(np.diff(first_task), axis=1)

    def probabilities(self, tasks: Tasks, people: slice) -> Floats:
        start = tasks.starts_of(people)
        parts = (
            (probabilities(utility, start) * mixing.repeat(np.diff(start), axis=1)).sum(axis=0)
            for utility, mixing in self.utilities(tasks, people)
        )
        return np.asarray(sum(parts))
