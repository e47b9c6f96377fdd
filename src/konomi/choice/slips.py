"""Asking about a number far from the rest of its attribute, which would bend the whole fit."""

from collections.abc import Collection, Sequence

import numpy as np

from konomi.choice.layouts.offers import Offers
from konomi.choice.variables import AttributeValues
from konomi.core.arrays import Bools
from konomi.core.errors import KonomiError
from konomi.core.numbers import plain
from konomi.core.result import Note, caution
from konomi.data import cells

MOST_NAMED = 5
MOST_LEFT_OUT = 0.05  # of the tasks; beyond it the user must answer first


def tasks_with_slips(
    offers: Offers,
    variables: Sequence[AttributeValues],
    vouched_for: Collection[str],
    notes: list[Note],
) -> Bools:
    """The tasks to leave out, since nobody knows what was really shown in them."""
    found = np.zeros(len(offers.row), bool)
    for variable in (variable for variable in variables if variable.slips):
        levels, name = variable.attribute.levels, variable.name
        amounts = variable.values
        if levels:
            amounts = np.append(variable.attribute.numbers, np.nan)[amounts]
        is_slip = np.isin(amounts, variable.slips)
        facts = {
            "place": offers.products.place(cells.first(is_slip), name),
            "name": name,
            "values": [plain(value) for value in variable.slips[:MOST_NAMED]],
            "option": "--categorical" if levels else "--linear",
        }
        if name in vouched_for:
            notes.append(caution("choice.slip_kept", **facts))
            continue
        tasks = offers.count(offers.of_products(is_slip, False)) > 0
        found |= tasks
        if found.mean() > MOST_LEFT_OUT:
            raise KonomiError("choice.slip_in_many", "categorical" if levels else "linear", **facts)
        notes.append(caution("choice.slip", count=int(tasks.sum()), **facts))
    return found
