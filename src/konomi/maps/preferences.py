"""A table of judges' ratings or ranks of products, either way round."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd

from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.options import one_of
from konomi.core.result import Note, caution, reading
from konomi.data import cells
from konomi.data.codebook import Kind, Topic
from konomi.data.detect.rankings import rankings_in
from konomi.data.measures import is_number, read_measures, row_labels, usable_columns
from konomi.data.table import Table
from konomi.maps.tastes import Panel

MOST_PRODUCTS, FEWEST_ANSWERS = 1000, 3
JudgesIn = Annotated[str | None, one_of("rows", "columns")]
Response = Annotated[str | None, one_of("rating", "rank")]


class Preferences(NamedTuple):
    judges: list[str]
    products: list[str]
    values: Floats  # by judge and product: higher is better, and NaN is no answer
    in_rows: bool
    sign: int  # -1 for ranks
    weights: Floats  # of the judges

    def panel(self, places: Floats, is_curved: bool, are_rough: bool = False) -> Panel:
        panel = Panel.of_table(self.judges, self.weights, self.values, places)
        return replace(panel, is_curved=is_curved, are_places_rough=are_rough)


def read_preferences(
    table: Table,
    columns: Sequence[str],
    judges: str | None,
    response: str | None,
    notes: list[Note],
    taken: Collection[str] = (),
) -> Preferences:
    """Judges are the columns if a first column of text names the products, and otherwise the
    rows.
    """
    answers = usable_columns(table, columns, taken, [], numbers_only=False)
    if answers and not any(is_number(table, column) for column in answers):
        cells.numbers(table, answers[-1], "columns")  # it asks for the order of the words
    table = table.on_one_scale(answers)
    # A measurement that is named like a weight is neither a product nor a judge.
    doubtful = [c for c in answers if Topic.ROLE in table.variable(c).doubts and not columns]
    measures = read_measures(table, columns, notes, taken=[*taken, *doubtful])
    labelled_by = row_labels(table)[0]
    named_rows = not table.codebook.respondent and not all(map(str.isdecimal, measures.labels))
    in_rows = (
        judges == "rows"
        if judges
        else not (
            taken or (named_rows and (len(table) <= 3 * len(measures.names) or not labelled_by))
        )
    )
    values, people, products = (
        (measures.values, measures.labels, measures.names)
        if in_rows
        else (measures.values.T, measures.names, measures.labels)
    )
    if not FEWEST_ANSWERS <= len(products) <= MOST_PRODUCTS:
        raise KonomiError(
            "map.product_count",
            "judges",
            count=len(products),
            least=FEWEST_ANSWERS,
            most=MOST_PRODUCTS,
        )
    ordered = np.sort(values, axis=1)
    is_ranking = ((ordered == np.arange(len(products)) + 1) | np.isnan(ordered)).all(axis=1)
    variables = [table.variable(column) for column in measures.names]
    if response is None and not any(v.kind is Kind.SCALE or v.is_reversed for v in variables):
        rankings = rankings_in(values.ravel(), np.arange(len(values)).repeat(len(products)))
        if rankings.are_certain or all(variable.kind is Kind.RANK for variable in variables):
            response = "rank"
        elif rankings.are_possible:
            raise KonomiError("map.which_response", "response")
    if response == "rank":
        if (wrong := (values < 1) | (values > len(products))).any():
            judge, product = np.argwhere(wrong)[0]
            raise KonomiError(
                "map.bad_rank",
                "response",
                judge=people[judge],
                product=products[product],
                value=values[judge, product],
                most=len(products),
            )
        # Those left out of a top few share the ranks that remain.
        rest = (np.fmax.reduce(values, axis=1, keepdims=True) + 1 + len(products)) / 2
        values = -np.where(np.isnan(values) & is_ranking[:, None], rest, values)
    weights = measures.weights if in_rows else np.ones(len(values))
    if in_rows and measures.people is not None:
        person = pd.factorize(measures.people)[0]
        people = [people[at] for at in np.unique(person, return_index=True)[1]]
        values = pd.DataFrame(values).groupby(person).mean().to_numpy()
        weights = np.bincount(person, weights) / np.bincount(person)
        notes.append(reading("map.rows_averaged", rows=len(person), count=len(people)))
    useful = (np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)) & (
        (~np.isnan(values)).sum(axis=1) >= FEWEST_ANSWERS
    )
    if not useful.any():
        raise KonomiError("map.no_judges", "columns")
    if not useful.all():
        notes.append(
            caution(
                "map.flat_judges",
                names=[name for name, kept in zip(people, useful, strict=True) if not kept],
            )
        )
    values = np.ascontiguousarray(values[useful])
    if (unrated := np.isnan(values).all(axis=0)).any():
        raise KonomiError("map.unrated", "columns", name=products[int(unrated.argmax())])
    if np.isnan(values).any():
        notes.append(caution("map.missing_ratings", count=np.isnan(values).sum()))
    side = "rows" if in_rows else "columns"
    notes += [
        reading(f"map.judges_in_{side}", judges=len(values), products=len(products)),
        reading(f"map.read_{response or 'rating'}"),
    ]
    return Preferences(
        [name for name, kept in zip(people, useful, strict=True) if kept],
        list(products),
        values,
        in_rows,
        -1 if response == "rank" else 1,
        weights[useful],
    )
