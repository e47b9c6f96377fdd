"""What the readers of numbers, words and value labels share."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from konomi.core.options import join_list
from konomi.data.codebook import Level, Variable
from konomi.data.declarations import Declaration
from konomi.data.detect.no_answers import is_no_amount
from konomi.data.detect.scales import Answer, answer_of
from konomi.data.detect.tally import Tally
from konomi.data.values import code_key, quantity

MOST_LISTED = 12  # numbers that are still listed as levels, or words that could be one scale
MOST_CODES = 60


class Surroundings(NamedTuple):
    """What the rest of the table adds to a column's own evidence."""

    decimal: str
    writes_na: bool  # the file writes NA among its numbers, as R does
    has_products: bool  # its text is the levels of a design, where "N/A" is a level
    beside_long_scale: bool = False
    codes_of_grid: tuple[float, ...] = ()  # for no answer, as all its rows together show them
    points_of_grid: tuple[float, ...] = ()  # that its other rows show to be answers


def counted_levels(counts: Mapping[str, int], declared: Declaration) -> list[Level]:
    missing = set(map(code_key, declared.missing_codes))
    return [
        Level(code, code, missing=code_key(code) in missing, rows=count)
        for code, count in counts.items()
    ]


def is_among(level: Level, codes: Iterable[str]) -> bool:
    """Whether the user named a level, by its code or by a label that is no number."""
    keys = set(map(code_key, codes))
    return code_key(level.code) in keys or (
        code_key(level.label) in keys and not quantity(level.label)
    )


def marked_missing(
    levels: Iterable[Level], codes: Collection[str], declared: Declaration
) -> list[Level]:
    """These codes become no answer, except those that are declared to be real."""
    real = set(map(code_key, declared.real_codes))
    return [
        level._replace(missing=True)
        if level.code in codes and code_key(level.code) not in real
        else level
        for level in levels
    ]


def without_no_amounts(levels: Sequence[Level], declared: Declaration) -> list[Level]:
    """Among numbers, "Don't know" and its like are no answer."""
    codes = {level.code for level in levels if is_no_amount(level.label)}
    return marked_missing(levels, codes, declared)


def given(levels: Iterable[Level]) -> list[Level]:
    return [level for level in levels if not level.missing]


def not_given(levels: Iterable[Level]) -> tuple[Level, ...]:
    return tuple(level for level in levels if level.missing)


def answer_counts(levels: Iterable[Level]) -> dict[Answer, int]:
    counts: dict[Answer, int] = {}
    for level in given(levels):
        answer = answer_of(level)
        counts[answer] = counts.get(answer, 0) + level.rows
    return counts


def all_levels(variable: Variable, tally: Tally) -> list[Level]:
    """Also the values that a number or a text does not list."""
    listed = {code_key(level.code) for level in variable.levels}
    unlisted = [
        Level(code, code, rows=count)
        for code, count in tally.sample.items()
        if code_key(code) not in listed
    ]
    return [*unlisted, *variable.levels]


def scale_order_option(column: str, answers: Sequence[str]) -> str:
    """To stand between double quotes on a command line, so those within it are escaped."""
    return f"{column}={join_list(answers)}".replace('"', '\\"')
