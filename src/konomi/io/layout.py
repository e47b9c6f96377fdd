"""Finding the table in a grid: its header, and which rows are data."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from konomi.core.arrays import Bools, Ints
from konomi.core.errors import KonomiError
from konomi.core.parallel import each
from konomi.core.result import Note, caution, reading
from konomi.io.columns import TextColumn, decimal_mark
from konomi.io.files import SAMPLE_ROWS, Grid
from konomi.io.table import Codebook

TOTAL_WORDS = "(grand )?totals?:?|sum|合計|総計|計"
NUMBER = r"[-+]?[0-9][0-9.,]*"
SENTENCE = r"[#*※注].*|.*\S[\s:：。].*"


def find_table(
    grid: Grid, name: str, header_row: int | None, decimal: str | None
) -> tuple[pd.DataFrame, Codebook]:
    columns = [column for column in each(TextColumn.of, grid.columns) if column.filled().any()]
    if not columns:
        raise KonomiError("io.no_rows", file=name)
    filled: Ints = np.sum([column.filled() for column in columns], axis=0, dtype=np.int32)
    header = header_row - 1 if header_row else _header(filled, columns[0].filled())
    if not filled[header + 1 :].any():
        raise KonomiError("io.no_rows", "header_row" if header_row else None, file=name)
    notes = list(grid.notes)
    if filled[:header].any():
        notes.append(reading("io.header_row", row=str(header + 1)))

    is_data = (filled > 0) & (np.arange(len(filled)) > header)
    extra = _repeated_headers(columns, header) | _footer(columns, filled, is_data)
    if (extra & is_data).any():
        numbers = [str(row + 1) for row in np.flatnonzero(extra & is_data)]
        notes.append(caution("io.rows_not_data", file=name, rows=numbers))
    rows = np.flatnonzero(is_data & ~extra)
    if not len(rows):
        raise KonomiError("io.no_rows", file=name)

    titles = [column.at(header) for column in columns]
    columns = each(lambda column: column.keeping(rows), columns)
    if grid.delimiter and not titles[-1] and 0 < columns[-1].filled().mean() < 0.5:
        row = rows[np.argmax(columns[-1].filled())] + 1
        raise KonomiError("io.row_too_long", file=name, row=str(row))
    if grid.delimiter and not titles[-1] and titles[0] and columns[-1].filled().all():
        raise KonomiError("io.header_too_short", file=name)
    kept = [index for index, column in enumerate(columns) if titles[index] or column.filled().any()]
    names = unique_names([titles[index] for index in kept], notes)
    named = dict(zip(names, (columns[index] for index in kept), strict=True))
    mark = decimal or decimal_mark(named, grid.delimiter, name)
    if mark == ",":
        notes.append(reading("io.decimal_comma"))
    typed = each(lambda column: column.typed(mark), list(named.values()))
    frame = pd.DataFrame(dict(zip(names, typed, strict=True)), copy=False)
    return frame, Codebook(name, pd.Index(rows + 1), True, mark, notes=tuple(notes))


def _header(filled: Ints, first_cell_filled: Bools) -> int:
    """The first row that spans the table. Titles and "Exported: date" lines are narrower."""
    start = int(np.argmax(filled > 0))
    counts = filled[start : start + SAMPLE_ROWS]
    labels_rows = ~first_cell_filled[start : start + SAMPLE_ROWS] & (counts == counts.max() - 1)
    spans = (2 * counts > counts.max()) & (counts > 2) | (counts == counts.max()) | labels_rows
    return start + int(np.argmax(spans & (counts > 0)))


def _repeated_headers(columns: Sequence[TextColumn], header: int) -> Bools:
    """Files pasted end to end repeat their header."""
    same = np.full(len(columns[0].codes), len(columns) > 1)
    for column in columns:
        same &= column.codes == column.codes[header]
    return same


def _footer(columns: Sequence[TextColumn], filled: Ints, is_data: Bools) -> Bools:
    """Notes and totals below the table."""
    footer = np.zeros(len(filled), bool)
    if len(columns) < 2:
        return footer
    data_rows = np.flatnonzero(is_data)
    for row in data_rows[:0:-1][:SAMPLE_ROWS]:
        column = next(column for column in columns if column.at(row))
        cell, top = column.keeping([row]), column.keeping(data_rows[data_rows < row][:SAMPLE_ROWS])
        if np.count_nonzero(column.codes == column.codes[row]) > 1:
            break  # a value that the table itself uses
        among_numbers = top.matches(NUMBER).mean() > 0.5 and not cell.matches(NUMBER)[0]
        set_apart = not filled[max(row - 10, data_rows[0]) : row].all()
        sentence = cell.matches(SENTENCE)[0] and (set_apart or len(columns) > 2)
        note = filled[row] == 1 and (among_numbers or sentence)
        note_in_cells = set_apart and among_numbers and 2 * filled[row] <= len(columns)
        if not (note or note_in_cells or cell.matches(TOTAL_WORDS)[0]):
            break
        footer[row] = True
    return footer


def unique_names(titles: Sequence[str], notes: list[Note]) -> list[str]:
    names: dict[str, None] = {}
    for position, title in enumerate(titles, 1):
        name = " ".join(title.split()) or f"column_{position}"
        if name in names:
            notes.append(caution("io.repeated_name", name=name, new=f"{name} ({position})"))
            name = f"{name} ({position})"
        names[name] = None
    return list(names)
