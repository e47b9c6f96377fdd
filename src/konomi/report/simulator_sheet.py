"""The workbook's simulator: drop-down levels, and the share rules as live formulas."""

from typing import Any

import numpy as np
from xlsxwriter.utility import quote_sheetname, xl_range_abs, xl_rowcol_to_cell

from konomi.core.arrays import Floats
from konomi.core.attachments import WhatIf
from konomi.core.messages import NONE, say
from konomi.report.canvas import RULE
from konomi.report.charts import text_of
from konomi.report.drawing import BAND, COLOURS
from konomi.report.sheets import TOP, Book

MOST_CELLS, TIE = 3_000_000, 1e-9
UNKNOWN = ""  # a formula's stored result: with none, a spreadsheet works it out on opening


def _starting_shares(market: WhatIf, offered: Floats, stocked: Floats) -> Floats:
    """What the formulas give at first, for viewers that do not calculate."""
    designs = [
        sum(rows[n] for rows, n in zip(market.rows, own, strict=True))
        + sum(cells[own[a], own[b]] for a, b, cells in market.pairs)
        for own in market.chosen
    ]
    utilities = market.betas @ np.array(designs + ([] if market.none is None else [market.none])).T
    utilities[:, : len(designs)] += market.offsets
    found = np.zeros(len(offered))
    for shelf, weight in zip(stocked * offered, market.store_weights, strict=True):
        if shelf.any():
            gaps = np.where(
                shelf > 0, utilities - utilities[:, shelf > 0].max(axis=1, keepdims=True), -np.inf
            )
            odds = gaps > -TIE if market.first_choice else np.exp(gaps)
            found += weight * market.weights @ (odds / odds.sum(axis=1, keepdims=True))
    return found / (found.sum() or 1)


def add_simulator(book: Book, market: WhatIf) -> None:
    """One sheet to use, one with a row for each option, and one with a row for each respondent
    or draw.
    """
    (units, size), products, stores = market.betas.shape, len(market.names), len(market.stores)
    count = products + (market.none is not None)
    if units * (size + count + 2 * stores) > MOST_CELLS:
        book.sheet(
            say("report.what_if"), say("report.simulator_too_large"), say("report.simulator")
        )
        return
    front = book.sheet(
        say("report.what_if"),
        say("report.simulator_caption", rule=market.rule),
        say("report.simulator"),
    )
    menu, people = (
        book.sheet(say(f"report.simulator_{name}"), say("report.simulator_working"))
        for name in ("levels", "people")
    )

    def at(
        sheet: Any,
        row: int,
        column: int,
        last_row: int | None = None,
        last_column: int | None = None,
    ) -> str:
        cells = xl_range_abs(
            row,
            column,
            row if last_row is None else last_row,
            column if last_column is None else last_column,
        )
        return f"{quote_sheetname(sheet.name)}!{cells}"

    # The menu: each option's name, number and part of the design; then the same for pairs of
    # options.
    blocks, row = [], TOP
    for names, rows in [
        *zip(market.options.values(), market.rows, strict=True),
        *(((), cells.reshape(-1, size)) for *_, cells in market.pairs),
    ]:
        for number, values in enumerate(rows.tolist()):
            menu.write_row(
                row + number, 0, [text_of(names[number]) if names else "", number + 1, *values]
            )
        blocks.append((row, row + len(rows) - 1))
        row += len(rows)
    design_row, attributes = row + 1, len(market.options)
    shelf_row = design_row + count + 1

    yes, no = (str(say(f"word.{name}")) for name in ("yes", "no"))
    head = book.style(bold=True, bg_color=BAND, text_wrap=True, valign="vcenter")
    choice = book.style(
        num_format="@",
        border=1,
        border_color=RULE,
        bg_color="#fffbe6",
        text_wrap=True,
        valign="vcenter",
    )
    called, offered = [*market.names, NONE][:count], np.append(market.offered, True)[:count]
    stocked = np.pad(market.stores, ((0, 0), (0, count - products)), constant_values=1)
    shares = _starting_shares(market, offered, stocked)
    front.write_row(
        TOP,
        0,
        [
            *(str(say(own)) for own in ("column.product", "column.share", "report.offered")),
            *map(text_of, market.options),
        ],
        head,
    )
    front.set_column(0, 0, 24)
    front.set_column(1, 2, 12)
    front.set_column(3, 2 + attributes, 22)
    for product in range(count):
        line, numbers = TOP + 1 + product, []
        front.write(line, 0, text_of(called[product]), head)
        front.write(line, 2, yes if offered[product] else no, choice)
        front.data_validation(line, 2, line, 2, {"validate": "list", "source": [yes, no]})
        for number, options in enumerate(market.options.values() if product < products else ()):
            first, last = blocks[number]
            front.write(line, 3 + number, text_of(options[market.chosen[product][number]]), choice)
            front.data_validation(
                line,
                3 + number,
                line,
                3 + number,
                {"validate": "list", "source": "=" + at(menu, first, 0, last)},
            )
            # MATCH would take * and ? in a level for wildcards. A level that is not listed gives an
            # error.
            same = f"EXACT({at(menu, first, 0, last)},{at(front, line, 3 + number)})"
            found = f"1/(1/SUMPRODUCT(MAX({same}*{at(menu, first, 1, last)})))"
            menu.write_formula(
                design_row + product, size + 2 + number, f"=ROUND({found},0)", None, UNKNOWN
            )
            numbers.append(xl_rowcol_to_cell(design_row + product, size + 2 + number))
        places = numbers + [
            f"({numbers[a]}-1)*{cells.shape[1]}+{numbers[b]}"
            for a, b, cells in market.pairs
            if numbers
        ]
        for column in range(size):
            parts = "+".join(
                f"INDEX({xl_range_abs(first, 2 + column, last, 2 + column)},{own})"
                for (first, last), own in zip(blocks, places, strict=False)
            )
            menu.write_formula(
                design_row + product,
                2 + column,
                f"={parts or float(market.none[column] if market.none is not None else 0)}",
                None,
                UNKNOWN,
            )
        for store in range(stores):
            menu.write_formula(
                shelf_row + store,
                2 + product,
                f'={stocked[store, product]:g}*({at(front, line, 2)}="{yes}")',
                None,
                UNKNOWN,
            )

    def odds(gap: str) -> str:
        return f"({gap}>-{TIE:.9f})" if market.first_choice else f"EXP({gap})"

    # A product that is not on the shelf is put far below the others.
    first, totals = size + 1, size + 1 + count
    designs = [at(menu, design_row + product, 2, None, 1 + size) for product in range(count)]
    shelves = [at(menu, shelf_row + store, 2, None, 1 + count) for store in range(stores)]
    for unit, (weight, betas) in enumerate(
        zip(market.weights.tolist(), market.betas.tolist(), strict=True), TOP
    ):
        people.write_row(unit, 0, [weight, *betas])
        own, utilities = (
            xl_range_abs(unit, 1, unit, size),
            xl_range_abs(unit, first, unit, totals - 1),
        )
        for product, (design, offset) in enumerate(
            zip(designs, [*market.offsets.tolist(), 0], strict=False)
        ):
            people.write_formula(
                unit, first + product, f"=SUMPRODUCT({own},{design})+{offset!r}", None, UNKNOWN
            )
        for store, shelf in enumerate(shelves):
            masked, top = (
                f"{utilities}+({shelf}-1)*1E9",
                xl_rowcol_to_cell(unit, totals + 2 * store),
            )
            people.write_formula(top, f"=SUMPRODUCT(MAX({masked}))", None, UNKNOWN)
            people.write_formula(
                unit,
                totals + 2 * store + 1,
                f"=SUMPRODUCT(1*{odds(f'({masked}-{top})')})",
                None,
                UNKNOWN,
            )

    def column_of(number: int) -> str:
        return at(people, TOP, number, TOP + units - 1)

    sums = at(menu, shelf_row, 2 + count, shelf_row + stores - 1, 1 + 2 * count)
    for product in range(count):
        for store, weight in enumerate(market.store_weights.tolist()):
            gap = f"({column_of(first + product)}-{column_of(totals + 2 * store)})"
            share = f"SUMPRODUCT({column_of(0)}*{odds(gap)}/{column_of(totals + 2 * store + 1)})"
            menu.write_formula(
                shelf_row + store,
                2 + count + product,
                f"=IF({xl_rowcol_to_cell(shelf_row + store, 2 + product)},{weight!r}*{share},0)",
                None,
                UNKNOWN,
            )
        own_sums = at(menu, shelf_row, 2 + count + product, shelf_row + stores - 1)
        front.write_formula(
            TOP + 1 + product,
            1,
            f"=IF(SUM({sums})>0,SUM({own_sums})/SUM({sums}),0)",
            book.style(num_format="0.0%", bold=True, valign="vcenter"),
            float(shares[product]),
        )
    chart = book.file.add_chart({"type": "bar"})
    categories, values = ([front.name, TOP + 1, column, TOP + count, column] for column in (0, 1))
    chart.add_series(
        {
            "categories": categories,
            "values": values,
            "fill": {"color": COLOURS[0]},
            "gap": 40,
            "data_labels": {"value": True},
        }
    )
    chart.set_y_axis({"reverse": True})
    chart.set_x_axis({"visible": False, "major_gridlines": {"visible": False}, "min": 0})
    chart.set_legend({"none": True})
    chart.set_size({"width": 640, "height": 60 + 30 * count})
    front.insert_chart(TOP + count + 2, 0, chart)
