"""A short summary as plain text."""

from itertools import islice

from rich.cells import cell_len

from konomi.core.messages import captioning, printable, say, speaking
from konomi.core.result import Result
from konomi.report.tables import TextTable, stat_pairs, text_tables

MOST_ROWS = 40
WIDEST_CELL = 44


def headlines(result: Result) -> str:
    """The title, findings and cautions."""
    with captioning(result.captions):
        lines = [str(result.title), "", *(f"• {note}" for note in result.notes_of("finding"))]
        lines += [
            f"! {say('report.caution', text=note.message)}" for note in result.notes_of("caution")
        ]
    return "\n".join(map(printable, lines))


def summary(result: Result, lang: str | None = None) -> str:
    with speaking(lang), captioning(result.captions):
        lines = headlines(result).split("\n")
        for name, view in result.views.items():
            if view.place == "summary":
                for table in islice(text_tables(result.tables[name], view, MOST_ROWS), MOST_ROWS):
                    lines += [
                        "",
                        f"{view.title} {table.subtitle}".strip(),
                        *_aligned(table),
                        *filter(None, [table.omitted]),
                    ]
        lines += ["", " | ".join(f"{name} {value}" for name, value in stat_pairs(result.stats))]
        lines += [
            "",
            str(say("report.reading")),
            *(f"  {note}" for note in result.notes_of("reading")),
        ]
    return "\n".join(map(printable, lines))


def _aligned(table: TextTable) -> list[str]:
    rows = [[_clipped(printable(text)) for text in row] for row in (table.headings, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])

    def padded(text: str, width: int, numeric: bool) -> str:
        space = " " * (width - cell_len(text))
        return space + text if numeric else text + space

    return ["  " + "  ".join(map(padded, row, widths, table.numeric)).rstrip() for row in rows]


def _clipped(text: str) -> str:
    """Both ends stay, since long labels often differ only in their last words."""
    half = WIDEST_CELL // 2
    return text if len(text) <= WIDEST_CELL else f"{text[:half]}…{text[1 - half :]}"
