"""A workbook's sheets, in one style."""

import io
import math
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd
import xlsxwriter

from konomi.core.messages import Label
from konomi.report.canvas import QUIET, RULE
from konomi.report.charts import text_of
from konomi.report.drawing import BAND, COLOURS
from konomi.report.font import text_width

TOP = 3  # the row of headings
HEAD = {
    "bold": True,
    "bg_color": BAND,
    "bottom": 1,
    "bottom_color": RULE,
    "text_wrap": True,
    "valign": "bottom",
}


def text_stays_text(sheet: Any) -> Any:
    """XlsxWriter would take `=1+1` for a formula, and an address for a link."""
    sheet.add_write_handler(str, lambda own, *given: own.write_string(*given))
    return sheet


class Book:
    def __init__(self) -> None:
        self.buffer = io.BytesIO()
        self.file = xlsxwriter.Workbook(self.buffer, {"in_memory": True})
        self._formats: dict[tuple[Any, ...], Any] = {}
        self.prefix = ""

    def style(self, **settings: Any) -> Any:
        key = tuple(settings.items())
        if key not in self._formats:
            self._formats[key] = self.file.add_format(settings)
        return self._formats[key]

    def sheet(self, title: Label, caption: Label | None = None, name: Label | None = None) -> Any:
        stem = (
            re.sub(r"[\[\]:*?/\\'\"“”]", "", self.prefix + text_of(name or title))[:27].strip()
            or "_"
        )
        used = {"history", *(own.name.lower() for own in self.file.worksheets())}
        free = next(
            own
            for n in range(1, 10_000)
            if (own := stem if n == 1 else f"{stem} {n}").lower() not in used
        )
        sheet = text_stays_text(self.file.add_worksheet(free))
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.write(
            0, 0, text_of(title), self.style(bold=True, font_size=14, font_color=COLOURS[0])
        )
        sheet.write(1, 0, text_of(caption or ""), self.style(font_color=QUIET))
        return sheet

    def column(
        self,
        sheet: Any,
        at: int,
        title: str,
        values: Sequence[Any],
        style: str | Sequence[str] = "General",
    ) -> None:
        """A missing or infinite number is an empty cell."""
        numeric = not any(isinstance(value, str) for value in values[:50])
        sheet.write(TOP, at, title, self.style(**HEAD, align="right" if numeric else "left"))
        formats = (
            [self.style(num_format=style)] * len(values)
            if isinstance(style, str)
            else [self.style(num_format=own) for own in style]
        )
        for row, (value, own) in enumerate(zip(values, formats, strict=True), TOP + 1):
            if isinstance(value, str):
                sheet.write_string(row, at, value)
            elif value is not None and value is not pd.NA and math.isfinite(value):
                sheet.write_number(row, at, value, own)
        widths = (text_width(value, 2.1) for value in values[:300] if isinstance(value, str))
        sheet.set_column(at, at, min(max(11, min(text_width(title, 2.1), 22), *widths) + 1, 60))
