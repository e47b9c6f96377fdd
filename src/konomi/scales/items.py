"""The items of an attitude scale, and the ends of their answers."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from konomi.core.errors import KonomiError
from konomi.core.result import Note, reading
from konomi.data.codebook import Kind, Role, Topic
from konomi.data.measures import Measures, read_measures, scale_ends, usable_columns
from konomi.data.notes import doubt_notes
from konomi.data.table import Table
from konomi.data.values import label

WIDEST = 11


def _may_be_codes(table: Table, column: str) -> bool:
    """Whether its numbers were left as categories only for doubt."""
    variable = table.variable(column)
    is_doubted = variable.role is Role.ANSWER and Topic.KIND in variable.doubts
    return is_doubted and not variable.is_amount and table[column].dtype.kind in "if"


def _may_be_piles(table: Table, column: str) -> bool:
    """A statement may have a name like "region". Codes would count from 0 or 1."""
    return _may_be_codes(table, column) and bool(table[column].min() > 1)


def read_items(
    table: Table,
    columns: Sequence[str],
    scale: tuple[float, ...],
    taken: Collection[str | None],
    notes: list[Note],
    are_piles: bool = False,
) -> tuple[Measures, tuple[float, float]]:
    """By default, the columns on the commonest worded scale; or else the numbers that look like
    ratings. `are_piles` says that the table is of judges' piles, with no place for background.
    """
    scales = table.codebook.scales
    if not columns:
        ticks = [column for own in table.codebook.multiple.values() for column in own]
        numbers = usable_columns(table, (), taken, [], numbers_only=True)
        if are_piles:
            numbers = [c for c in table.columns if c in numbers or _may_be_piles(table, c)]
        free = [column for column in numbers if column not in ticks] or numbers
        common = Counter(scales[c].ends for c in free if c in scales).most_common(1)
        if common and common[0][1] > 1:
            columns = [c for c in free if c in scales and scales[c].ends == common[0][0]]
        else:
            tops = {
                c: table[c].quantile(0.9, "higher") for c in free if table[c].dtype.kind in "if"
            }
            narrow = [c for c, top in tops.items() if top <= WIDEST]
            columns = narrow if 2 * len(narrow) >= len(free) else free
        if not columns:
            worded = [
                c
                for c in usable_columns(table, (), taken, [], numbers_only=False)
                if table[c].nunique() > 2
            ]
            columns = worded[-1:]  # reading it asks for the order of its words
        if rest := [c for c in table.columns if c not in (*columns, *taken)]:
            notes.append(reading("likert.not_items", columns=rest))
            notes += doubt_notes(table.variable(c) for c in rest if _may_be_codes(table, c))
    found = read_measures(table, columns, notes, taken)
    # As items, they are amounts after all.
    settled = doubt_notes(table.variable(c) for c in found.names if _may_be_codes(table, c))
    notes[:] = [note for note in notes if note not in settled]
    if len(found.names) < 2 or np.isnan(found.values).all():
        raise KonomiError("measures.few_columns", "columns", count=len(found.names), least=2)
    if all(table.variable(name).kind is Kind.RANK for name in found.names):
        raise KonomiError("codebook.ranks_are_no_ratings", "columns", columns=found.names)
    worded_ends = {scales[name].ends or (0, 0) for name in found.names if name in scales}
    if len(worded_ends) > 1 and not scale:
        raise KonomiError("likert.mixed_scales", "scale_order", columns=found.names)
    low, high = scale or [*worded_ends, scale_ends(found.values.ravel())][0]
    if (wrong := (found.values < low) | (found.values > high)).any():
        row, at = np.argwhere(wrong)[0]
        place = table.place(np.flatnonzero(found.rows)[row], found.names[at])
        raise KonomiError(
            "conjoint.off_scale" if scale else "conjoint.far_off",
            "scale",
            place=place,
            value=label(found.values[row, at]),
            low=low,
            high=high,
        )
    notes.append(reading("likert.read", columns=found.names, low=low, high=high))
    return found, (float(low), float(high))
