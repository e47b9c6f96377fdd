"""Which columns are attributes: by default, those that vary within a task."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from konomi.choice.layouts.offers import NO_PRODUCT, Offers
from konomi.choice.layouts.recognise import Recognised
from konomi.choice.options import ChoiceOptions
from konomi.core.errors import KonomiError, fold, pick
from konomi.core.result import Note, caution
from konomi.io.table import Table

SAMPLE_TASKS = 1000


def varies_within_tasks(offers: Offers, column: str) -> bool:
    for tasks in (SAMPLE_TASKS, len(offers.row)):  # most attributes show it at once
        start = offers.start[: tasks + 1]
        product = offers.product[: start[-1]]
        shown = product != NO_PRODUCT
        task = np.arange(len(start) - 1).repeat(np.diff(start))[shown]
        codes = offers.products[column].take(product[shown]).factorize()[0]
        if ((np.diff(codes) != 0) & (np.diff(task) == 0)).any():
            return True
    return False


def attribute_columns(
    found: Recognised, offers: Offers, table: Table, options: ChoiceOptions, notes: list[Note]
) -> list[str]:
    known = list(dict.fromkeys([*found.candidates, *table.columns]))
    ignored = {pick(name, known, "choice.no_attribute", "ignore") for name in options.ignore}
    if options.attributes:
        named = [
            pick(name, found.candidates, "choice.no_attribute", "attributes")
            for name in options.attributes
            if fold(name) != fold(found.layout.alternative)
        ]
        return [column for column in dict.fromkeys(named) if column not in ignored]
    columns = []
    single = found.layout.kind == "design" and offers.none_added and offers.sizes.max() == 2
    for column in found.candidates:
        if column in ignored:
            continue
        cells = offers.products[column]
        if _numbers_the_rows(cells):
            notes.append(caution("choice.row_numbers", column=column))
        elif found.layout.kind == "wide" or single or varies_within_tasks(offers, column):
            columns.append(column)
        elif cells.nunique() == 1:
            notes.append(caution("choice.constant_column", column=column))
    return columns


def _numbers_the_rows(cells: pd.Series) -> bool:
    """A running number or a unique code: it varies within tasks, but describes no product."""
    if len(cells) < 20 or not cells.iloc[:1000].is_unique:
        return False
    if pd.api.types.is_integer_dtype(cells):
        dense = int(cells.max()) - int(cells.min()) < 1.5 * len(cells)
        return (dense or cells.is_monotonic_increasing) and cells.is_unique
    coded = pd.api.types.is_string_dtype(cells) and cells.str.match(r"[^\W\d]|\d+[-_/]").all()
    return bool(coded and cells.is_unique)


def require_variation(offers: Offers, columns: Sequence[str]) -> None:
    # One product against None varies between tasks, and that is enough.
    against_none = offers.is_none.any()
    for column in columns:
        if not (
            varies_within_tasks(offers, column)
            or (against_none and offers.products[column].nunique() > 1)
        ):
            raise KonomiError("choice.never_varies", "attributes", name=column)
