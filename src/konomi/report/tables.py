"""Numeric tables as text tables in the current language, ready for any medium."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from konomi.core.messages import area_texts, say, show
from konomi.core.numbers import MISSING
from konomi.core.result import View

STATUS, OK = "status", "ok"


class TextTable(NamedTuple):
    subtitle: str
    headings: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    omitted: str  # says which rows are left out, if any


def heading(column: str, view: View | None = None) -> str:
    if view and column in view.headings:
        return show(view.headings[column])
    return str(say(f"column.{column}")) if column in area_texts("column") else column


def style_of(column: str, view: View | None) -> str:
    if view and (column in view.styles or column in view.headings):
        return view.styles.get(column, "")
    return area_texts("column").get(column, {}).get("style", "")


def cell(row: Mapping[str, Any], column: str, view: View | None = None) -> str:
    value, style = row[column], style_of(column, view)
    if isinstance(value, bool):
        return str(say("word.yes")) if value else MISSING
    if pd.isna(value):
        return MISSING
    if style == "word":
        return "" if value == OK else str(say(f"status.{value}"))
    if style == "measured":  # a table in which some rows are shares and some are not
        style = "1%" if row.get("measure") == "share" else ""
    return str(value) if style == "id" else show(value, style)


def shown_stats(stats: Mapping[str, Any]) -> list[str]:
    # How long it took is no part of the result, and would make two reports differ.
    return [
        n
        for n, value in stats.items()
        if n != "seconds" and value is not None and value is not False
    ]


def stat_pairs(stats: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(heading(name), cell(stats, name)) for name in shown_stats(stats)]


def side_names(sides: list[Any], view: View) -> list[str]:
    return [show(say("word.class", number=s) if view.across == "class" else s) for s in sides]


def text_tables(table: pd.DataFrame, view: View, most_rows: int) -> Iterator[TextTable]:
    table = table.drop(columns=list(view.hidden))
    if STATUS in table and (table[STATUS] == OK).all():
        table = table.drop(columns=STATUS)
    if view.split_by is None:
        yield _text_table(table, view, most_rows, "")
        return
    for value, part in table.groupby(view.split_by, sort=False):
        subtitle = (
            show(value)
            if view.across
            else say("report.split", column=heading(view.split_by), value=value)
        )
        yield _text_table(part.drop(columns=view.split_by), view, most_rows, str(subtitle))


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [{str(name): value for name, value in row.items()} for row in table.to_dict("records")]


def _text_table(table: pd.DataFrame, view: View, most_rows: int, subtitle: str) -> TextTable:
    spread = (view.across, *view.cells, STATUS, view.mark, view.base) if view.across else ()
    keys = [column for column in table.columns if column not in spread]
    headings = [heading(column, view) for column in keys]
    numeric = [pd.api.types.is_numeric_dtype(table[column]) for column in keys]
    if view.across is None:
        rows, count = (
            [[cell(r, c, view) for c in keys] for r in _records(table[:most_rows])],
            len(table),
        )
    else:
        sides = table[view.across].unique().tolist()
        lines: dict[tuple[Any, ...], list[str]] = {}
        for row in _records(table):
            blank = [*(cell(row, column, view) for column in keys), *[MISSING] * len(sides)]
            line = lines.setdefault(tuple(str(row[column]) for column in keys), blank)
            line[len(keys) + sides.index(row[view.across])] = _spread_cell(row, view)
        headings += side_names(sides, view)
        if view.base:
            bases = table.drop_duplicates(view.across)[view.base].tolist()
            headings[len(keys) :] = [
                f"{own} (n={n:,})" for own, n in zip(headings[len(keys) :], bases, strict=True)
            ]
        numeric += [pd.api.types.is_numeric_dtype(table[view.cells[0]])] * len(sides)
        rows, count = list(lines.values())[:most_rows], len(lines)
    omitted = say("report.first_rows", shown=len(rows), rows=count) if count > len(rows) else ""
    return TextTable(subtitle, headings, rows, numeric, str(omitted))


def _spread_cell(row: Mapping[str, Any], view: View) -> str:
    """A value with its standard error in brackets, or the reason why there is none."""
    if pd.isna(row[view.cells[0]]) and STATUS in row:
        return cell(row, STATUS)
    value, *errors = (cell(row, column, view) for column in view.cells)
    value += row[view.mark] if view.mark else ""
    return f"{value} ({errors[0]})" if errors else value
