"""What a fitted model believes about people, in the one form that prediction reads."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from konomi.choice.tasks import Tasks
from konomi.core.arrays import Floats, Ints
from konomi.numerics import simd
from konomi.numerics.compiled import compiled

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
        start, (betas, mixing) = tasks.starts_of(people), self.of_people(people)
        spare = simd.padded(betas.shape[1]) - betas.shape[1]
        lanes = np.pad(betas.astype(float), ((0, 0), (0, spare), (0, 0)))
        return _mean_probabilities(
            tasks.design(people).T.copy(),
            (start - start[0]).astype(np.int64),
            tasks.person[tasks.tasks_of(people)] - people.start,
            lanes.reshape(len(betas), -1, simd.WIDTH, betas.shape[2]).mT.copy(),
            np.pad(np.ascontiguousarray(mixing), ((0, 0), (0, spare))),
        )


@compiled
def _mean_probabilities(
    design: Floats, start: Ints, person: Ints, lanes: Floats, mixing: Floats
) -> Floats:
    """`design` has a row for each offer, and `lanes` is by respondent, chunk, coefficient and
    lane.
    """
    width, size, zero = simd.WIDTH, design.shape[1], simd.filled(0.0)
    widest = 0
    for task in range(len(person)):
        widest = max(widest, start[task + 1] - start[task])
    odds, sums = simd.aligned_zeros(widest * width), simd.aligned_zeros(widest * width)
    columns, counts = np.empty((widest, size), np.uintp), np.empty(widest, np.intp)
    found = np.empty(len(design))
    for task in range(len(person)):
        first, offers = start[task], start[task + 1] - start[task]
        betas, weights = (
            lanes[min(person[task], len(lanes) - 1)],
            mixing[min(person[task], len(mixing) - 1)],
        )
        for offer in range(offers):
            simd.store(sums, offer * width, zero)
            counts[offer] = 0
            for column in range(size):
                columns[offer, counts[offer]] = column
                counts[offer] += design[first + offer, column] != 0
        for chunk in range(len(betas)):
            top, whole = zero - np.inf, zero
            for offer in range(offers):
                utility = zero
                for at in range(counts[offer]):
                    used = np.intp(columns[offer, at])
                    utility += design[first + offer, used] * simd.load(
                        betas, (chunk * size + used) * width
                    )
                simd.store(odds, offer * width, utility)
                top = simd.maximum(top, utility)
            for offer in range(offers):
                own = simd.exp(simd.load(odds, offer * width) - top)
                simd.store(odds, offer * width, own)
                whole += own
            share = simd.load(weights, chunk * width) / whole
            for offer in range(offers):
                at = offer * width
                simd.store(sums, at, simd.load(sums, at) + share * simd.load(odds, at))
        for offer in range(offers):
            found[first + offer] = simd.total(simd.load(sums, offer * width))
    return found
