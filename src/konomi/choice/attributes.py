"""Deciding what the model holds: attributes, constants, interactions and baselines."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd

from konomi.choice import indicators
from konomi.choice.coding import Attribute, Coding
from konomi.choice.gaps import explain_gaps
from konomi.choice.layouts import names
from konomi.choice.layouts.named_columns import spelt_out
from konomi.choice.layouts.offers import Offers
from konomi.choice.layouts.recognise import Layout
from konomi.choice.options import AttributeOptions, ChoiceOptions
from konomi.choice.slips import tasks_with_slips
from konomi.choice.tasks import Tasks
from konomi.choice.variables import (
    MOST_LEVELS,
    AttributeValues,
    Kind,
    rare_levels,
    read_attribute,
    read_background,
)
from konomi.core.arrays import Ints
from konomi.core.errors import KonomiError, fold, pick
from konomi.core.messages import ALTERNATIVE, NONE
from konomi.core.options import split_list
from konomi.core.parallel import each
from konomi.core.result import Note, caution, reading
from konomi.data.amounts import acts_as_codes
from konomi.data.codebook import Source, Topic
from konomi.data.table import Table
from konomi.data.values import Levels, quantity

MOST_COEFFICIENTS, TASKS_FOR_EVIDENCE = 500, 50_000


def kinds_asked_for(options: AttributeOptions, known: Sequence[str]) -> dict[str, Kind]:
    kinds: dict[str, Kind] = {}
    asked: dict[Kind, Sequence[str]] = {
        "linear": options.linear,
        "categorical": options.categorical,
    }
    for kind, given in asked.items():
        for name in spelt_out(given, known):
            column = pick(name, known, "choice.no_attribute", str(kind))
            if kinds.setdefault(column, kind) != kind:
                raise KonomiError("choice.linear_and_categorical", kind, name=column)
    return kinds


def build_tasks(
    offers: Offers,
    layout: Layout,
    columns: Sequence[str],
    background: tuple[Table, Ints],
    kinds: Mapping[str, Kind],
    options: AttributeOptions,
) -> Tasks:
    """`background` is the table that holds respondents' variables, with each task's row in it."""
    notes: list[Note] = []
    read = each(lambda column: read_attribute(offers.products, column, kinds.get(column)), columns)
    if (slipped := tasks_with_slips(offers, read, kinds, notes)).any():
        offers = offers.keeping_tasks(~slipped).compact().noting(*notes)
        background = background[0], background[1][~slipped]
        return build_tasks(offers, layout, columns, background, kinds, options)
    read = [one if one.name in kinds else _as_choices_show(one, offers, notes) for one in read]
    features = _grouped(read, offers.products, kinds, options.groups, notes)
    features = [_with_rare_levels(feature, offers, notes) for feature in features]
    constants = []
    if isinstance(options, ChoiceOptions):
        constants = _constants(offers, layout, features, options.constants, notes)
    explained = [v for f in features for v in explain_gaps(f, constants + features, offers, notes)]
    for variable in explained:
        if len(variable.attribute.levels) == 1:
            raise KonomiError("choice.never_varies", "attributes", name=variable.name)
    variables = {variable.name: variable for variable in explained + constants}
    if offers.is_none.any():
        variables[NONE] = AttributeValues(Attribute(name=NONE, role="none"), None)
    if not variables:
        raise KonomiError("choice.no_attributes", "attributes")

    terms: list[tuple[str, ...]] = [(name,) for name in variables]
    aliases = {"alternative": constants[0].name} if constants else {}
    for text in options.interactions:
        term = _interaction(text, variables, aliases, background, kinds)
        if set(term) not in map(set, terms):
            terms.append(term)
    terms += _reference_shifts(terms, variables)
    for text in options.baseline:
        _set_baseline(text, variables, aliases)
    attributes = {name: variable.attribute for name, variable in variables.items()}
    size = sum(math.prod(len(attributes[name].average) for name in term) for term in terms)
    if size > MOST_COEFFICIENTS:
        raise KonomiError(
            "choice.many_coefficients", "attributes", count=size, limit=MOST_COEFFICIENTS
        )
    values = {name: variable.values for name, variable in variables.items()}
    offers = offers.noting(*_describe(attributes), *notes)
    return Tasks(offers, Coding(attributes, tuple(terms)), values)


def _with_rare_levels(
    feature: AttributeValues, offers: Offers, notes: list[Note]
) -> AttributeValues:
    levels = list(feature.attribute.levels)
    rare = [
        code
        for code in (rare_levels(Levels(feature.values, levels)) if levels else ())
        if np.count_nonzero(offers.of_products(feature.values == code, False)) <= 2
    ]
    notes += [caution("choice.rare_level", name=feature.name, level=levels[code]) for code in rare]
    return feature.changed(rare=(*rare,))


def _as_choices_show(
    attribute: AttributeValues, offers: Offers, notes: list[Note]
) -> AttributeValues:
    """Whole numbers that nothing declares to be amounts, and that plainly do not act as such."""
    variable = offers.products.variable(attribute.name)
    doubt = variable.doubts.get(Topic.KIND)
    if doubt and doubt.id == "codebook.maybe_codes":
        notes.append(caution("codebook.codes_as_levels", column=attribute.name))
    if attribute.attribute.levels or not variable.may_be_codes or not offers.rank.any():
        return attribute
    shown = slice(0, offers.start[min(len(offers.row), TASKS_FOR_EVIDENCE)])
    # Against its task's fair share, so that tasks of different sizes can be pooled.
    beyond_chance = (offers.rank[shown] == 1) - 1 / offers.spread(offers.sizes)[shown]
    numbers = np.append(attribute.values, np.nan)[offers.product[shown]]
    if not acts_as_codes(numbers, beyond_chance):
        return attribute
    if variable.source(Topic.KIND) is Source.DECLARED:
        notes.append(caution("codebook.line_as_declared", column=attribute.name))
        return attribute
    notes.append(caution("codebook.codes_as_levels", column=attribute.name))
    return read_attribute(offers.products, attribute.name, "categorical")


def _reference_shifts(
    terms: list[tuple[str, ...]], variables: Mapping[str, AttributeValues]
) -> list[tuple[str, ...]]:
    """Beside None, a variable that shifts the other levels must shift the reference level too."""
    shifts = {
        (NONE, context): None
        for term in terms
        for context, other in permutations(term, 2)
        if variables[context].attribute.role == "context" and variables[other].attribute.levels
    }
    return [term for term in shifts if NONE in variables and set(term) not in map(set, terms)]


def _describe(attributes: Mapping[str, Attribute]) -> list[Note]:
    features = [a for a in attributes.values() if a.role == "attribute"]
    linear = [attribute.name for attribute in features if not attribute.levels]
    return [
        *([reading("choice.linear", names=linear)] if linear else []),
        *(
            reading(
                "choice.categorical", name=a.name, levels=a.levels, reference=a.levels[a.reference]
            )
            for a in features
            if a.levels
        ),
    ]


def _grouped(
    variables: list[AttributeValues],
    products: Table,
    kinds: Mapping[str, Kind],
    declared: Sequence[str],
    notes: list[Note],
) -> list[AttributeValues]:
    known = [variable.name for variable in variables]
    groups = {}
    for text in declared:
        name, _, listed = text.partition("=")
        groups[name.strip()] = [
            pick(member, known, "choice.no_attribute", "groups")
            for member in spelt_out(split_list(listed), known)
        ]
    taken = {column for members in groups.values() for column in members} | set(kinds)
    groups |= indicators.find_groups(
        {v.name: v.values for v in variables if v.attribute.is_binary and v.name not in taken}
    )
    by_name = {variable.name: variable for variable in variables}
    for name, members in groups.items():
        if not members or (name in by_name and name not in members):
            raise KonomiError("choice.bad_group", "groups", name=name)
        notes.append(reading("choice.group", name=name, columns=members))
        by_name[members[0]] = indicators.read_group(products, name, members)
        by_name = {key: v for key, v in by_name.items() if key not in members[1:]}
    return list(by_name.values())


def _constants(
    offers: Offers,
    layout: Layout,
    features: list[AttributeValues],
    wanted: bool | None,
    notes: list[Note],
) -> list[AttributeValues]:
    codes, called = offers.alternative
    if len(called) < 2:
        return []
    if wanted is None:
        twin = next((f.name for f in features if _renames(f, codes, len(called))), None)
        wanted = not twin and not (names.are_numbers(called) and features)
        if twin:
            notes.append(reading("choice.constants_are", name=twin))
            return []
    if not wanted:
        notes.append(reading("choice.no_constants"))
        return []
    if len(called) > MOST_LEVELS:
        raise KonomiError(
            "choice.many_constants", "constants", count=len(called), limit=MOST_LEVELS
        )
    # With nothing else to compare, even A and B are the products.
    positions = names.are_positions(called) and bool(features)
    notes.append(
        reading("choice.positions" if positions else "choice.constants", reference=called[-1])
    )
    attribute = Attribute(
        name=layout.alternative or ALTERNATIVE,
        role="position" if positions else "alternative",
        levels=tuple(called),
        reference=len(called) - 1,
    )
    return [AttributeValues(attribute, codes)]


def _renames(feature: AttributeValues, codes: Ints, count: int) -> bool:
    """Whether an attribute is the alternative under another name, such as its brand."""
    if len(feature.attribute.levels or feature.attribute.numbers) != count or feature.empty.any():
        return False
    return len(pd.unique(feature.values.astype(np.int64) * count + codes)) == count


def _name_of(text: str, known: Sequence[str], aliases: Mapping[str, str], parameter: str) -> str:
    if fold(text) not in map(fold, known):
        text = NONE if names.means_none(text) else aliases.get(fold(text), text)
    return pick(text, known, "choice.no_attribute", parameter)


def _interaction(
    text: str,
    variables: dict[str, AttributeValues],
    aliases: Mapping[str, str],
    background: tuple[Table, Ints],
    kinds: Mapping[str, Kind],
) -> tuple[str, ...]:
    """The term that `price*income` asks for. Its context variable joins `variables`."""
    table, rows = background
    known = list(dict.fromkeys([*variables, *table.columns]))
    parts = re.split("[*＊×]" if re.search("[*＊×]", text) else ":", text)
    term = tuple(_name_of(part.strip(), known, aliases, "interactions") for part in parts)
    for name in term:
        if name not in variables:
            used = np.isin(np.arange(len(table)), rows)
            variable = read_background(table.keeping(used), name, kinds.get(name), "interactions")
            values = variable.values[(np.cumsum(used) - 1)[rows]]
            if np.ptp(values) == 0:
                raise KonomiError("choice.same_for_all", "interactions", name=name)
            mean = variable.attribute.columns(values).mean(axis=1)
            variables[name] = AttributeValues(
                replace(variable.attribute, sample_mean=(*mean.tolist(),)), values
            )
    if (
        len(term) != 2
        or term[0] == term[1]
        or all(variables[n].attribute.role == "context" for n in term)
    ):
        raise KonomiError("choice.bad_interaction", "interactions", text=text)
    return term


def _set_baseline(
    text: str, variables: dict[str, AttributeValues], aliases: Mapping[str, str]
) -> None:
    given, _, value = (part.strip() for part in text.partition("="))
    name = _name_of(given, list(variables), aliases, "baseline")
    variable, levels = variables[name], variables[name].attribute.levels
    if fold(value) not in map(fold, levels):
        value = ",".join(split_list(value))
    if levels:
        level = levels.index(pick(value, levels, "choice.no_level", "baseline", attribute=name))
        variables[name] = variable.changed(reference=level, baseline=level)
    elif amount := quantity(value):
        variables[name] = variable.changed(baseline=amount.number)
    else:
        raise KonomiError("choice.baseline_number", "baseline", name=name, value=value)
