"""Choice data encoded for the kernel, and the sums over blocks that fitters ask for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from konomi.choice import kernel
from konomi.choice.kernel import Block
from konomi.choice.layouts.offers import starts
from konomi.choice.read import Choices, Part
from konomi.choice.tasks import Tasks
from konomi.core.arrays import Floats
from konomi.core.kept import Kept
from konomi.core.parallel import each


class Evaluation(NamedTuple):
    """The pooled logit at one point. `scatter` sums the squares of respondents' scores."""

    log_likelihood: float
    gradient: Floats
    information: Floats
    scatter: Floats


def encode(tasks: Tasks, people: slice) -> Block:
    chosen, task, rivals, stage = tasks.stages(people)
    widths = np.bincount(stage)
    first_task = (
        tasks.person_start[people.start : people.stop + 1] - tasks.person_start[people.start]
    )
    values, columns, row_start = kernel.compress(tasks.design(people), rivals, chosen[stage])
    if len(values) < 0.9 * len(rivals) * tasks.coding.size:  # free the room that zeros left
        values, columns = values.copy(), columns.copy()
    return Block(
        values=values,
        columns=columns,
        row_start=row_start,
        stage_start=starts(widths).astype(np.uint32),
        person_start=np.searchsorted(task, first_task).astype(np.uint32),
        first_person=people.start,
        widest_stage=int(widths.max()),
    )


class Group(NamedTuple):
    """A block, with a row for each of its respondents. One row of covariates may serve them all."""

    block: Block
    weights: Floats
    covariates: Floats

    @property
    def people(self) -> slice:
        return self.block.people


def _groups(part: Part) -> list[Group]:
    def of_people(people: slice) -> Group:
        block = encode(part.tasks, people)._replace(first_person=part.people.start + people.start)
        return Group(block, part.weights[people], np.ones((1, 1)))

    return each(of_people, part.tasks.blocks)


@dataclass(frozen=True, eq=False)
class Likelihood:
    groups: Kept[Group]
    weights: Floats
    size: int

    @classmethod
    def of(cls, data: Choices) -> Self:
        return cls(data.parts.made(_groups), data.people.weights, data.coding.size)

    @classmethod
    def of_tasks(cls, tasks: Tasks, weights: Floats) -> Self:
        return cls(
            Kept(_groups(Part(tasks, None, slice(0, len(weights)), weights))),
            weights,
            tasks.coding.size,
        )

    def with_weights(self, weights: Floats) -> Self:
        groups = self.groups.made(lambda group, own: [group._replace(weights=own)], weights)
        return replace(self, groups=groups, weights=weights)

    def with_covariates(self, covariates: Floats) -> Self:
        groups = self.groups.made(lambda group, own: [group._replace(covariates=own)], covariates)
        return replace(self, groups=groups)

    @property
    def blocks(self) -> list[Block]:
        return self.groups.each(lambda group: group.block)

    @cached_property
    def stages(self) -> int:
        return int(self.groups.total(lambda group: (len(group.block.stage_start) - 1,))[0])

    def loads(self) -> Floats:
        """Each respondent's weight times their number of stages."""
        counts = self.groups.each(lambda group: np.diff(group.block.person_start))
        return np.asarray(self.weights * np.concatenate(counts))

    def null_log_likelihood(self) -> float:
        """With every alternative equally likely."""

        def of_group(group: Group) -> tuple[float]:
            weights = group.weights.repeat(np.diff(group.block.person_start))
            return (-float(weights @ np.log1p(np.diff(group.block.stage_start))),)

        return float(self.groups.total(of_group)[0])

    def at(self, beta: Floats) -> Evaluation:
        def of_group(group: Group) -> Evaluation:
            log_likelihood, score, spread, _ = kernel.one_vector(group.block, beta, group.weights)
            score *= group.weights[:, None]
            return Evaluation(
                float(group.weights @ log_likelihood),
                score.sum(axis=0),
                spread.T @ spread,
                score.T @ score,
            )

        return Evaluation(*self.groups.total(of_group))

    def at_many(self, betas: Floats) -> tuple[Floats, Floats]:
        """The pooled log-likelihood and gradient at each row of `betas`, in one pass."""
        lanes, count = kernel.to_lanes(betas), len(betas)
        no_priors = np.zeros((1, lanes.size // self.size))

        def of_group(group: Group) -> tuple[Floats, Floats]:
            block, weights, _ = group
            if weights.min() == weights.max():  # the block then acts as one respondent
                block, weights = (
                    block._replace(person_start=block.person_start[[0, -1]]),
                    weights[:1],
                )
            return kernel.mixtures(block, lanes, no_priors, weights, 1, count)[:2]

        values, gradients = self.groups.total(of_group)
        return values, kernel.from_lanes(gradients, count, self.size)
