"""Choice data encoded for the kernel, and the sums over blocks that fitters ask for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from konomi.choice import kernel
from konomi.choice.kernel import Block
from konomi.choice.layouts.offers import starts
from konomi.choice.tasks import Tasks
from konomi.core.arrays import Floats
from konomi.core.parallel import each, total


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


@dataclass(frozen=True, eq=False)
class Likelihood:
    blocks: list[Block]
    weights: Floats
    size: int

    @classmethod
    def of(cls, tasks: Tasks, weights: Floats) -> "Likelihood":
        blocks = each(lambda people: encode(tasks, people), tasks.blocks)
        return cls(blocks, weights, tasks.coding.size)

    @property
    def stages(self) -> int:
        return sum(len(block.stage_start) - 1 for block in self.blocks)

    def null_log_likelihood(self) -> float:
        """With every alternative equally likely."""

        def of_block(block: Block) -> tuple[float]:
            weights = self.weights[block.people].repeat(np.diff(block.person_start))
            return (-float(weights @ np.log1p(np.diff(block.stage_start))),)

        return float(total(of_block, self.blocks)[0])

    def at(self, beta: Floats) -> Evaluation:
        def of_block(block: Block) -> Evaluation:
            weights = self.weights[block.people]
            log_likelihood, score, spread, _ = kernel.one_vector(block, beta, weights)
            score *= weights[:, None]
            return Evaluation(
                float(weights @ log_likelihood),
                score.sum(axis=0),
                spread.T @ spread,
                score.T @ score,
            )

        return Evaluation(*total(of_block, self.blocks))

    def at_many(self, betas: Floats) -> tuple[Floats, Floats]:
        """The pooled log-likelihood and gradient at each row of `betas`, in one pass."""
        lanes = kernel.to_lanes(betas)
        no_priors = np.zeros((1, lanes.size // self.size))

        def of_block(block: Block) -> tuple[Floats, Floats]:
            weights = self.weights[block.people]
            if weights.min() == weights.max():  # the block then acts as one respondent
                block, weights = (
                    block._replace(person_start=block.person_start[[0, -1]]),
                    weights[:1],
                )
            return kernel.mixtures(block, lanes, no_priors, weights, 1, len(betas))[:2]

        values, gradients = total(of_block, self.blocks)
        return values, kernel.from_lanes(gradients, len(betas), self.size)
