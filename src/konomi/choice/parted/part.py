"""What a worker does with one part: read it, and say what it found."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from konomi.choice.coding import Coding
from konomi.choice.layouts.offers import NO_PRODUCT
from konomi.choice.layouts.recognise import Layout
from konomi.choice.options import ChoiceOptions
from konomi.choice.people import People
from konomi.choice.read import ChoiceData, Part, read_from
from konomi.choice.tasks import Tasks
from konomi.choice.usual_values import Tally
from konomi.choice.variables import Kind
from konomi.core.arrays import Floats, Ints
from konomi.core.errors import KonomiError
from konomi.core.kept import Kept
from konomi.core.result import Note, Origin
from konomi.data.formats import dataset, shuffle
from konomi.data.formats.frames import digest
from konomi.data.sources import prepared
from konomi.data.table import Table

ORDINARY_WITNESSES, WITNESSES_A_LEVEL = 20, 3
MOST_TALLIED = 2**13


@dataclass(frozen=True, eq=False)
class PartedChoices:
    parts: Kept[Part]
    coding: Coding
    alternatives: list[str]
    people: People
    layout: Layout
    kinds: Mapping[str, Kind]
    columns: list[str]
    counts: dict[str, int]
    has_holdout: bool
    notes: tuple[Note, ...]
    origin: Origin


class Found(NamedTuple):
    """What a part tells the client. `data.parts` is empty, and its people are the part's own."""

    data: PartedChoices
    numbers: Ints
    moments: dict[str, Floats]
    tallies: dict[str, Tally]


class ReadPart(NamedTuple):
    tasks: tuple[Tasks, Tasks | None] | None
    found: Found | KonomiError
    witnesses: Any


def read_part(
    witnesses: Any, excluded: Ints, options: ChoiceOptions, name: str, rows: Any
) -> ReadPart:
    """With no `rows`, the witnesses themselves are the part."""
    rows = witnesses if rows is None else rows
    together = shuffle.distinct_rows([witnesses, rows])
    person = pd.Series(together[shuffle.PERSON].to_numpy(), together[dataset.ROW].to_numpy())
    own_people = np.unique(rows[shuffle.PERSON].to_numpy())
    wanted = [excluded, own_people[:ORDINARY_WITNESSES]]
    try:
        table = dataset.cleaned(together.drop_columns(shuffle.PERSON), name, options.decimal)
        data = read_from(
            prepared(replace(table, origin=Origin(None, digest(table.frame))), options), options
        )
    except KonomiError as error:
        return ReadPart(None, error, shuffle.rows_of_people(rows, np.concatenate(wanted)))
    numbers = person.loc[data.people.variables.rows].to_numpy()
    is_own, own = np.isin(numbers, own_people), list[Tasks | None]()
    for tasks in (data.tasks, data.held_out):
        if tasks is not None:
            place = np.searchsorted(data.tasks.respondent_codes, tasks.offers.person.codes)
            wanted.append(numbers[place[_telling_tasks(tasks)]])
            tasks = tasks.keeping(is_own[place]) if is_own[place].any() else None
        own.append(tasks)
    fitted, held = own
    found = Found(_summary(data, fitted, is_own), numbers[is_own], *_numbers(fitted, held))
    return ReadPart(
        (_slim(fitted), held and _slim(held)) if fitted else None,
        found,
        shuffle.rows_of_people(rows, np.concatenate(wanted)),
    )


def _telling_tasks(tasks: Tasks) -> Ints:
    """Those that show each level a few times, each extreme, a gap, and a difference within a
    task.
    """
    offers, found = tasks.offers, [np.flatnonzero(tasks.offers.is_none)[:1]]
    task = offers.spread(np.arange(len(offers.row)))
    columns = [offers.of_products(offers.alternative.codes.astype(int), -2)]
    for name, attribute in tasks.coding.attributes.items():
        if attribute.role != "none":
            values = tasks.values[name]
            columns.append(
                offers.spread(values) if attribute.role == "context" else values[offers.product]
            )
    for values in columns:
        if values.dtype.kind == "f":
            gaps = np.isnan(values)
            found.append(
                np.array(
                    [
                        np.where(gaps, np.inf, values).argmin(),
                        np.where(gaps, -np.inf, values).argmax(),
                        gaps.argmax(),
                    ]
                )
            )
        else:
            order = np.argsort(values.astype(np.int16), kind="stable")
            nth = np.arange(len(order)) - np.searchsorted(values[order], values[order])
            found.append(order[nth < WITNESSES_A_LEVEL])
        found.append(np.flatnonzero((values[1:] != values[:-1]) & (task[1:] == task[:-1]))[:1])
    return task[np.concatenate(found)]


def _numbers(*sets: Tasks | None) -> tuple[dict[str, Floats], dict[str, Tally]]:
    """For each column of a number or a respondent's variable: its count, mean and variance.

    And for each linear attribute, how often it takes each value.
    """
    given, found, tallies = [own for own in sets if own], {}, {}
    shown = np.zeros(len(given[0].offers.products) + 1 if given else 1, bool)
    for own in given:
        shown[own.offers.product] = True
    for name, attribute in given[0].coding.attributes.items() if given else ():
        if attribute.role == "context":
            columns = attribute.columns(np.concatenate([own.values[name] for own in given]))
        elif attribute.deviation:
            values = given[0].values[name][shown[:NO_PRODUCT]]
            columns = values[None, ~np.isnan(values)]
        else:
            continue
        if columns.size:
            if attribute.deviation and not (attribute.levels or attribute.is_binary):
                tallies[name] = Tally.of(columns[0]).coarse(MOST_TALLIED)
            found[name] = np.array(
                [np.full(len(columns), columns.shape[1]), columns.mean(axis=1), columns.var(axis=1)]
            )
    return found, tallies


def _slim(tasks: Tasks) -> Tasks:
    """Without the cells, which only messages about bad input need."""
    offers = tasks.offers
    none = Table(frame=pd.DataFrame(), name=offers.answers.name, rows=pd.RangeIndex(0))
    return replace(tasks, offers=replace(offers, products=none, answers=none))


def _summary(data: ChoiceData, own: Tasks | None, is_own: Any) -> PartedChoices:
    people = data.people
    return PartedChoices(
        Kept([]),
        data.coding,
        data.alternatives,
        replace(
            people,
            ids=people.ids[is_own],
            variables=people.variables.keeping(is_own),
            weights=people.weights[is_own],
        ),
        data.layout,
        data.kinds,
        data.columns,
        {
            "respondents": int(is_own.sum()),
            "tasks": own.offers.questions if own else 0,
            "rows": len(own.offers.product) if own else 0,
        },
        data.has_holdout,
        data.notes,
        data.origin,
    )
