"""A table's codebook, from what its file declares and what its values show."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby

from konomi.core.parallel import each
from konomi.data.codebook import Codebook, Kind, Level, Role, Source, Topic, Variable
from konomi.data.declarations import NOTHING, Declaration
from konomi.data.detect import lists, questions, roles, shared_scales, ticks
from konomi.data.detect.levels import MOST_LISTED, Surroundings, counted_levels
from konomi.data.detect.no_answers import codes_among, is_not_asked, is_placeholder, number_counts
from konomi.data.detect.tally import Tally
from konomi.data.detect.tools import metadata_of
from konomi.data.detect.variables import read_variable
from konomi.data.detect.vocabulary import is_called
from konomi.data.table import Table
from konomi.data.values import code_key, quantity

TOP_POINTS = (7, 8, 9)  # answers on a long scale, and codes for no answer on a short one
EVEN_RANKS = 0.9  # in a ranking, the rarest rank's count over the commonest's
MOST_UNANSWERED = 0.25  # the share of a row that codes for no answer may plausibly fill
Grid = tuple[list[Tally], Counter[float]]


def tallies_of(table: Table) -> dict[str, Tally]:
    columns = [cells for _, cells in table.frame.items()]
    return {
        tally.name: tally for tally in each(lambda cells: Tally.of(cells, table.decimal), columns)
    }


def infer_codebook(table: Table, tallies: Mapping[str, Tally], has_products: bool) -> Codebook:
    """In a table of products, text is the levels of attributes, and never a list of answers."""
    declared = {column: table.declared.get(column, NOTHING) for column in table.columns}
    for column in table.columns if has_products else ():
        if any(is_called(f"names.{key}", column) for key in ("task", "alternative", "version")):
            declared[column] = replace(declared[column], has_codes=False)
    around = Surroundings(table.decimal, any(map(_writes_na, tallies.values())), has_products)
    long_scales = [False, *map(_is_long_scale, tallies.values()), False]
    grids = list(_grids(tallies))
    codes_of_grids, divided_rows = _codes_of_grids(grids), _divided_rows(grids)
    variables = {
        column: read_variable(
            tallies[column],
            declared[column],
            around._replace(
                beside_long_scale=long_scales[place] or long_scales[place + 2],
                codes_of_grid=codes_of_grids.get(column, ()),
                points_of_grid=TOP_POINTS if column in divided_rows else (),
            ),
        )
        for place, column in enumerate(table.columns)
    }
    for column in metadata_of(table):
        variables[column] = _as_metadata(variables[column])
    respondent = table.codebook.respondent or roles.respondent_among(variables, tallies)
    if respondent:
        variables[respondent] = roles.as_identifier(variables[respondent])
    if not has_products:
        variables = {
            name: _with_lists(variable, tallies[name], declared[name], table.decimal)
            for name, variable in variables.items()
        }
    variables = questions.with_questions(variables, declared)
    if not has_products:
        variables = ticks.with_ticks(variables, tallies)
        variables = ticks.with_mentions(variables, table.frame)
    variables = shared_scales.with_shared_scales(variables)
    variables = shared_scales.with_rating_ends(
        questions.with_ranks(variables, table.frame, has_products)
    )
    people = table[respondent] if respondent else None
    for place, (name, variable) in enumerate(variables.items()):
        variable = roles.with_identifier(variable, tallies[name], is_first=place == 0)
        variables[name] = roles.with_weight(variable, tallies[name], people)
    return Codebook(roles.with_final_weights(variables), respondent)


def _writes_na(tally: Tally) -> bool:
    texts = [] if tally.is_numeric else list(tally.sample)[:200]
    others = [text for text in texts if text not in ("NA", "NaN", "nan", "NULL", "null")]
    return len(others) < len(texts) and all(map(quantity, others))


def _grids(tallies: Mapping[str, Tally]) -> Iterator[Grid]:
    """Runs of three or more columns that are named alike, and the counts of all their numbers."""
    for _, names in groupby(tallies, lambda name: re.sub(r"\d+$|\[.*\]$", "", name)):
        rows = [tallies[name] for name in names if 0 < len(tallies[name].numbers) <= MOST_LISTED]
        together = Counter[float]()
        for tally in rows:
            together.update(number_counts(tally))
        if len(rows) > 2:
            yield rows, together


def _codes_of_grids(grids: list[Grid]) -> dict[str, tuple[float, ...]]:
    """A row that nobody rated low, or with one 9, cannot show by itself that 9 is no rating."""
    codes: dict[str, tuple[float, ...]] = {}
    for rows, together in grids:
        codes |= dict.fromkeys((row.name for row in rows), tuple(codes_among(together).certain))
    return codes


def _divided_rows(grids: list[Grid]) -> set[str]:
    """Rows of a ranking, or of a long scale, where a gap below 9 only means that tastes divide."""
    names = set()
    for rows, together in grids:
        is_ranking = set(together) == set(range(1, len(rows) + 1)) and (
            min(together.values()) >= EVEN_RANKS * max(together.values())
        )
        row_counts = [number_counts(row) for row in rows]
        is_long = sum({6, 7, 8} <= set(counts) for counts in row_counts) >= len(rows) / 2
        for row, counts in zip(rows, row_counts, strict=True):
            at_top = sum(counts.get(point, 0) for point in TOP_POINTS)
            if is_ranking or (is_long and at_top > MOST_UNANSWERED * row.filled):
                names.add(row.name)
    return names


def _is_long_scale(tally: Tally) -> bool:
    return {"7", "8"} <= tally.counts.keys() and len(tally.counts) <= 10 and "0" not in tally.counts


def _as_metadata(variable: Variable) -> Variable:
    has_labels = variable.source(Topic.LEVELS) is Source.DECLARED
    levels = tuple(level._replace(missing=False) for level in variable.levels) if has_labels else ()
    kind = variable.kind if variable.kind in (Kind.NUMBER, Kind.DATE) else Kind.TEXT
    return Variable(
        name=variable.name,
        label=variable.label,
        kind=Kind.CATEGORY if levels else kind,
        role=Role.METADATA,
        levels=levels,
    )


def _with_lists(variable: Variable, tally: Tally, declared: Declaration, decimal: str) -> Variable:
    is_text = variable.kind in (Kind.CATEGORY, Kind.TEXT) and not tally.is_numeric
    if not is_text or variable.role is not Role.ANSWER:
        return variable
    separator = lists.separator_of(tally.sample, decimal)
    # "1;2" may have passed for a band, but no band is written with a semicolon.
    if not separator or (variable.ordered and separator not in (";", "|")):
        return variable
    return as_lists(variable, tally, declared, separator)


def as_lists(variable: Variable, tally: Tally, declared: Declaration, separator: str) -> Variable:
    """A column whose cells list options. Its levels are those options."""
    known = [level.code for level in declared.levels or ()]
    listed = lists.lists_in(tally.cells, separator, known)
    labels = {code_key(code): text for code, text in (declared.value_labels or {}).items()}
    order = {key: place for place, key in enumerate(labels)}
    levels = [
        level._replace(label=labels.get(code_key(level.code), level.code))
        for level in counted_levels(listed.counts, declared)
    ]
    levels.sort(key=lambda level: order.get(code_key(level.code), len(order)))
    levels += [
        Level(text, text, missing=True, rows=count)
        for text, count in tally.sample.items()
        if is_placeholder(text) or is_not_asked(text)
    ]
    kind = Kind.RANK if listed.is_ranking else Kind.MULTIPLE
    return replace(
        variable, kind=kind, levels=tuple(levels), separator=separator, doubts={}, ordered=False
    )
