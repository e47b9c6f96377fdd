"""Tables that count how many people gave each card each rating, as one row for each answer."""

import re
from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from konomi.choice.layouts import names
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError, fold
from konomi.core.result import Note, reading
from konomi.data import cells
from konomi.data.detect import scales
from konomi.data.detect.rankings import PLACE
from konomi.data.detect.vocabulary import is_called
from konomi.data.table import Table
from konomi.data.values import quantity
from konomi.ratings.answers import cards_in
from konomi.ratings.matching import CardNames
from konomi.ratings.options import COUNTS, RATING, CardOptions

MOST_COUNTED, ROWS_PER_CARD = 2_000_000, 1.5
MOST_ROWS, MOST_COLUMNS = 20_000, 40  # of a long table of counts that nobody declared


class LongCounts(NamedTuple):
    """The two columns of a table that has a row for each card and rating."""

    rating: str
    people: str


def find_long_counts(table: Table, options: CardOptions) -> LongCounts | None:
    is_declared = options.response == COUNTS
    if options.response not in (None, RATING, COUNTS) or options.respondent or options.columns:
        return None
    if not is_declared and (len(table) > MOST_ROWS or len(table.columns) > MOST_COLUMNS):
        return None
    answer = names.column_for(table, "answer", options.answer)
    card = names.column_for(table, "card", options.card)
    if _rows_differ_throughout(table):
        return None
    counting = [c for c in table.columns if c not in (answer, card) and _counts(table, c)]
    ways = [(answer, count) for count in counting] if answer else permutations(counting, 2)
    possible = [LongCounts(*way) for way in ways if _lists_ratings(table, LongCounts(*way))]
    fitting = [pair for pair in possible if _is_a_tally(table, pair, bool(answer), bool(card))]
    if is_declared and answer:
        fitting = fitting or possible
    if len(fitting) > 1:
        fitting = [pair for pair in fitting if is_called("names.count", pair.people)]
    return fitting[0] if len(fitting) == 1 else None


def _rows_differ_throughout(table: Table) -> bool:
    """Any two columns leave a third of the table whole, so then none need be tried."""
    thirds = [table.columns[start::3] for start in range(3)]
    return all(
        third and ROWS_PER_CARD * (~table.frame.duplicated(third)).sum() > len(table)
        for third in thirds
    )


def _counts(table: Table, column: str) -> bool:
    if not pd.api.types.is_numeric_dtype(table[column]):
        return False
    values = cells.numbers(table, column, "response")
    is_count = (values >= 0) & (values % 1 == 0)
    # Under a name such as "count", a bad value is a slip, and is reported later.
    return bool((is_count | np.isnan(values)).all()) or is_called("names.count", column)


def _card_of_each_row(table: Table, pair: LongCounts) -> pd.Series:
    rest = [column for column in table.columns if column not in pair]
    return table.frame.groupby(rest, dropna=False).ngroup()


def _lists_ratings(table: Table, pair: LongCounts) -> bool:
    """Whether each card has several rows, and no rating on two of them."""
    if len(table.columns) < 3 or table.frame.drop(columns=pair.people).duplicated().any():
        return False
    rows = _card_of_each_row(table, pair).value_counts()
    return len(rows) > 1 and rows.mean() >= ROWS_PER_CARD


def _is_a_tally(table: Table, pair: LongCounts, is_answer: bool, has_cards: bool) -> bool:
    """Whether the numbers beside the ratings act as counts."""
    card = _card_of_each_row(table, pair)
    rows, ratings = card.value_counts(), table[pair.rating].nunique()
    is_named = is_called("names.count", pair.people)
    counts = table[pair.people].fillna(0).groupby(card)
    # A respondent's number or an attribute takes the same values on every card.
    is_crossed = len({tuple(sorted(values)) for _, values in counts}) == 1
    has_every_rating = bool((rows == ratings).all()) and ratings > 2
    has_equal_totals = counts.sum().nunique() == 1 and not is_crossed
    if has_every_rating:
        return is_named or has_equal_totals or (is_answer and not is_crossed)
    # Ratings that nobody gave may have no rows.
    return is_answer and is_named and (has_cards or has_equal_totals)


def counted_out(
    table: Table, cards: CardNames | None, options: CardOptions
) -> tuple[pd.DataFrame, list[Note]]:
    """The cards' columns and `rating`, with a row for each answer; and how the table was read."""
    if long := find_long_counts(table, options):
        counts = _checked_counts(table, [long.people])
        cells.require_filled(table, long.rating, "answer")
        as_places = any(PLACE.fullmatch(fold(n)) for n in cells.levels(table, long.rating).names)
        if as_places or is_called("names.only_rank", long.rating):
            raise KonomiError("layout.counts_of_ranks", "answer", column=long.rating)
        rating_of, used = cells.numbers(table, long.rating, "answer")[:, None], list(long)
        notes = [reading("layout.long_counts", rating=long.rating, count=long.people)]
    else:
        headed = _ratings_in_headings(table.columns)
        if len(headed) < 2:
            raise KonomiError("conjoint.no_counts", "response", names=table.columns)
        used, notes = list(headed), []
        counts = _checked_counts(table, used)
        rating_of = np.tile(list(headed.values()), (len(table), 1))
    cell = np.arange(counts.size).repeat(counts.ravel().astype(int))
    rest = table.frame.drop(columns=used)
    card = table.find(options.card, "card")
    if cards:
        card = card or names.card_column(table) or table.columns[0]
        rest = pd.DataFrame({"card": np.array(cards.names)[cards_in(table, card, cards)]})
    elif card:
        rest = rest.rename(columns={card: "card"})
    answers = rest.take(cell // counts.shape[1]).reset_index(drop=True)
    return answers.assign(rating=rating_of.ravel()[cell]), notes


def _ratings_in_headings(columns: Sequence[str]) -> dict[str, float]:
    """The last headings, if they are the points of a worded scale; or else those with a number."""
    for start in range(1, len(columns) - 1):
        answers = {column: scales.split_number(column) for column in columns[start:]}
        scale = scales.scale_of(dict.fromkeys(answers.values(), 0))
        if scale and all(answer in scale.scores for answer in answers.values()):
            return {column: scale.scores[answer] for column, answer in answers.items()}
    return {
        column: amount.number
        for column in columns
        if (amount := quantity(re.sub(r"^\D*?(?=-?\d)", "", column)))
    }


def _checked_counts(table: Table, columns: list[str]) -> Floats:
    counts = np.nan_to_num(np.column_stack([cells.numbers(table, c, "response") for c in columns]))
    if (wrong := (counts < 0) | (counts % 1 != 0) | (counts.sum() > MOST_COUNTED)).any():
        row, column = np.argwhere(wrong)[0]
        place = table.place(row, columns[column])
        raise KonomiError("conjoint.bad_count", "response", place=place, limit=MOST_COUNTED)
    return counts
