"""Reading coded ladders, each from its attribute up to its value."""

import re

import pandas as pd

from konomi.core.result import Note, caution, reading
from konomi.data.detect.vocabulary import entry, is_called, pattern
from konomi.data.headings import bare_name
from konomi.data.table import Table
from konomi.data.values import label, level_key

ARROW = re.compile(r"\s*(?:[-=]*[>＞]|[→⇒])\s*")
BACK_ARROW = re.compile(r"\s*(?:[<＜][-=]*|[←⇐])\s*")
FANS_OUT = 1.5  # times as many last steps as first ones


def read_ladders(table: Table, columns: tuple[str, ...], notes: list[Note]) -> list[list[str]]:
    """One for each row. One cell may hold several steps, with arrows between."""
    given = table.columns_named(columns, "columns") or _step_columns(table)
    names = _upward(given)
    if names and names != given:
        notes.append(reading("ladder.reordered", columns=names))
    spelling: dict[str, str] = {}
    steps = (
        (step for cell in row if pd.notna(cell) for step in _steps(label(cell)) if step)
        for row in table.frame[names or given].to_numpy(object)
    )
    ladders = [
        list(dict.fromkeys(spelling.setdefault(level_key(step), step) for step in row))
        for row in steps
    ]
    # Many attributes usually lead to a few values.
    first, last = (len({one[end] for one in ladders if len(one) > 1}) for end in (0, -1))
    if not names and last > FANS_OUT * first + 1:
        notes.append(caution("ladder.maybe_top_first", first=first, last=last))
    return ladders


def _steps(cell: str) -> list[str]:
    steps = ARROW.split(cell)
    # In "price <$10", the sign is no arrow.
    if len(steps) > 1 or re.search(r"[<＜]\s*\W?\d", cell):
        return steps
    return BACK_ARROW.split(cell)[::-1]


def _numbers_ladders(table: Table, column: str) -> bool:
    is_named = is_called("names.ladder", column) or is_called("names.identifier", column)
    return is_named and table[column].astype("str").str.fullmatch(r"\w{0,8}?\d+").all().item()


def _step_columns(table: Table) -> list[str]:
    aside = (table.codebook.respondent, *table.codebook.metadata, *table.codebook.background)
    names = [c for c in table.columns if c not in aside and not _numbers_ladders(table, c)]
    arrows = f"{ARROW.pattern}|{BACK_ARROW.pattern}"
    chained = [c for c in names if table[c].astype("str").str.contains(arrows).mean() > 0.5]
    usual = [
        c for c in names if pattern("names.rung").search(bare_name(c)) or _height(c) is not None
    ]
    return chained or (usual if len(usual) > 1 else names)


def _height(column: str) -> int | None:
    heights = entry("ladder.heights")
    return next((height for words, height in heights if re.search(words, column.casefold())), None)


def _upward(columns: list[str]) -> list[str]:
    """The columns from attribute to value, or none if their headings do not say."""
    heights = {c: height for c in columns if (height := _height(c)) is not None}
    known = list(heights.values())
    if len(set(known)) < 2:
        return []
    columns = columns[::-1] if known[0] > known[-1] else columns
    return sorted(columns, key=heights.__getitem__) if len(known) == len(columns) else columns
