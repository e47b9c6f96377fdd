"""What a fitted logit says about the tasks it was fitted to: hits, shares and elasticities."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from konomi.choice.coding import Coding
from konomi.choice.layouts.names import are_positions
from konomi.choice.layouts.offers import NO_PRODUCT
from konomi.choice.read import Choices, Part
from konomi.choice.tasks import hits, probabilities
from konomi.core.arrays import Floats
from konomi.core.messages import NONE
from konomi.core.parallel import total

MOST_CROSS_ALTERNATIVES = 30


class FittedShares(NamedTuple):
    hit_rate: float
    chance_rate: float
    elasticities: pd.DataFrame


def _quantities(coding: Coding) -> list[str]:
    features = (a for a in coding.attributes.values() if a.role == "attribute")
    return [a.name for a in features if not a.levels and not a.is_binary]


def fitted_shares(data: Choices, beta: Floats) -> FittedShares:
    """An elasticity is the % change in a market share when a value rises 1% in every task.

    Named alternatives get a full table. Others get one figure for a product's own share.
    """
    coding = data.coding
    quantities = _quantities(coding)
    # Every term is linear in a quantity, so value × slope is the utility of the terms that hold it.
    parts = np.zeros((len(quantities), coding.size))
    for row, name in zip(parts, quantities, strict=True):
        row[coding.involving([name])] = beta[coding.involving([name])]
    alternatives = [*data.alternatives, NONE]
    named = not are_positions(alternatives[:-1]) and len(alternatives) <= MOST_CROSS_ALTERNATIVES

    def of_block(part: Part, people: slice) -> tuple[Any, ...]:
        tasks, offers = part.tasks, part.tasks.offers
        start, design = tasks.starts_of(people), tasks.design(people)
        at, sizes = slice(start[0], start[-1]), np.diff(start)
        share = probabilities(beta @ design, start)
        weight = part.weights[tasks.person[tasks.tasks_of(people)]]
        sums = weight.sum(), weight @ hits(share, start, offers.rank[at]), weight @ (1 / sizes)

        pushes, mass = parts @ design, weight.repeat(sizes) * share
        is_product = offers.product[at] != NO_PRODUCT
        if not named:
            return *sums, pushes @ (mass * (1 - share)), np.array(mass @ is_product)
        slot = np.where(
            is_product, offers.alternative.codes[offers.product[at]], len(alternatives) - 1
        )
        by_slot = np.zeros((len(sizes), len(alternatives)))
        task = np.arange(len(sizes)).repeat(sizes)
        by_slot[task, slot] = share
        responses = np.zeros((len(quantities), len(alternatives), len(alternatives)))
        for changed in range(len(alternatives) - 1):
            own = np.flatnonzero(slot == changed)
            pull = pushes[:, own] * mass[own]
            responses[:, changed] = -pull @ by_slot[task[own]]
            responses[:, changed, changed] += pull.sum(axis=1)
        return *sums, responses, weight @ by_slot

    weight, right, chance, responses, shares = data.parts.total(
        lambda part: total(partial(of_block, part), part.tasks.blocks)
    )
    if named:
        records = [
            (name, changed, affected, responses[q, k, j] / shares[j])
            for q, name in enumerate(quantities)
            for k, changed in enumerate(alternatives[:-1])
            for j, affected in enumerate(alternatives)
            if shares[j] > 0 and responses[q, k].any()
        ]
        table = pd.DataFrame(records, columns=["attribute", "changed", "affected", "elasticity"])
    else:
        table = pd.DataFrame({"attribute": quantities, "elasticity": responses / shares})
    return FittedShares(right / weight, chance / weight, table)
