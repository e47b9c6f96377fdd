"""A column of plain numbers: its codes for no answer, and whether the rest may be codes too."""

from collections import Counter
from dataclasses import replace

from konomi.core.messages import say
from konomi.data.codebook import Kind, Level, Topic, Variable
from konomi.data.declarations import Declaration
from konomi.data.detect import no_answers
from konomi.data.detect.levels import (
    MOST_CODES,
    MOST_LISTED,
    Surroundings,
    counted_levels,
    given,
    marked_missing,
)
from konomi.data.detect.tally import Tally
from konomi.data.detect.vocabulary import is_called
from konomi.data.values import code_key, label, quantity

# Codes run 1, 2, 3 with few unused: the highest is at most this many times their count.
SPARSEST_CODES = 1.3


def read_numbers(
    variable: Variable, tally: Tally, declared: Declaration, around: Surroundings
) -> Variable:
    if not around.has_products and _are_dates(tally):
        levels = counted_levels(tally.counts, declared) if len(tally.counts) <= MOST_CODES else []
        return replace(variable, kind=Kind.DATE, levels=tuple(levels))
    counts = no_answers.number_counts(tally)
    if tally.has_many or not counts:
        codes = [amount.number for code in declared.missing_codes if (amount := quantity(code))]
        counts |= {code: int((tally.cells == code).sum()) for code in codes}
    rows_with = {label(number): rows for number, rows in counts.items() if rows}
    levels = counted_levels(rows_with, declared)
    if not given(levels):
        return replace(variable, kind=Kind.NUMBER, levels=tuple(levels))
    return as_amounts(variable, levels, declared, around._replace(decimal="."))


def _are_dates(tally: Tally) -> bool:
    """Written as 20240603."""
    if not tally.is_whole or not tally.filled or not 1900_01_01 <= tally.cells.min() < 2100_00_00:
        return False
    numbers = [int(text) for text in tally.sample]
    are_days = all(
        n < 2100_00_00 and 1 <= n // 100 % 100 <= 12 and 1 <= n % 100 <= 31 for n in numbers
    )
    return are_days and len(numbers) > 1


def as_amounts(
    variable: Variable, levels: list[Level], declared: Declaration, around: Surroundings
) -> Variable:
    """Levels that are plain numbers, beside any that are already known to be no answer."""
    number_of, counts = dict[str, float](), Counter[float]()
    for level in given(levels):
        if amount := quantity(level.code, around.decimal):
            number_of[level.code] = amount.number
            counts[amount.number] += level.rows
    codes = no_answers.Codes([], [])
    if declared.has_codes is not False:
        counts_things = is_called("names.how_many", variable.label or variable.name)
        codes = no_answers.codes_among(counts, around.beside_long_scale or counts_things)
        codes.certain.extend(around.codes_of_grid)
        codes = no_answers.Codes(
            certain=[code for code in codes.certain if code not in around.points_of_grid],
            suspected=[code for code in codes.suspected if code not in around.points_of_grid],
        )
    certain = {code for code, number in number_of.items() if number in codes.certain}
    levels = marked_missing(levels, certain, declared)
    levels = [level for level in levels if level.missing or level.code in number_of]

    real = set(map(code_key, declared.real_codes))
    suspected = [
        label(n) for n in sorted({*codes.suspected} - {*codes.certain}) if label(n) not in real
    ]
    if suspected:
        doubt = say("codebook.maybe_missing", column=variable.name, codes=",".join(suspected))
        variable = variable.doubting(Topic.MISSING, doubt)

    numbers = sorted({number_of[level.code] for level in given(levels)})
    are_whole = all(number % 1 == 0 for number in numbers)
    if declared.lacks_options:
        doubt = say("codebook.no_options", column=variable.name)
        return replace(variable, levels=tuple(levels)).doubting(Topic.KIND, doubt)
    are_few = are_whole and 2 < len(numbers) <= MOST_CODES and numbers[0] >= 0
    if are_few and is_called("names.coded", variable.name):
        doubt = say("codebook.maybe_codes", column=variable.name)
        return replace(variable, levels=tuple(levels)).doubting(Topic.KIND, doubt)
    is_listed = are_whole and len(numbers) <= MOST_LISTED
    listed = [
        level if level.missing else level._replace(score=number_of[level.code])
        for level in levels
        if level.missing or is_listed
    ]
    count_from_one = are_few and numbers[0] <= 1 and numbers[-1] <= SPARSEST_CODES * len(numbers)
    return replace(variable, kind=Kind.NUMBER, levels=tuple(listed), may_be_codes=count_from_one)
