"""`check_design`: the quality of a design that the user brings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from konomi.choice.layouts import design, empty_products, level_names, names
from konomi.choice.layouts.long import long_offers
from konomi.choice.layouts.offers import Ids, starts
from konomi.choice.maxdiff.sets import ITEM_NAMES
from konomi.core.analysis import analysis
from konomi.core.errors import KonomiError
from konomi.core.messages import say
from konomi.core.options import ASSIGNMENTS, COLUMN, COLUMNS, FILE, FLAG
from konomi.core.result import Contents, Result, caution, reading
from konomi.data import cells
from konomi.data.headings import has_usual_name, usually_called
from konomi.data.sources import open_table
from konomi.data.table import Table
from konomi.data.values import label, match_ids
from konomi.designs.plan import Plan
from konomi.designs.quality import (
    EFFECT,
    SAMPLE_SIZES,
    Effect,
    SampleSizes,
    add_quality,
    add_set_balance,
)
from konomi.designs.request import MOST_LEVELS, read_priors
from konomi.designs.slips import add_slips


@analysis
def check_design(
    table: Table,
    *,
    task: Annotated[str | None, COLUMN] = None,
    version: Annotated[str | None, COLUMN] = None,
    attributes: Annotated[Sequence[str], COLUMNS] = (),
    levels: Annotated[Any, FILE] = None,
    with_none: Annotated[bool, FLAG] = False,
    priors: Annotated[Sequence[str], ASSIGNMENTS] = (),
    sample_sizes: SampleSizes = SAMPLE_SIZES,
    effect: Effect = EFFECT,
) -> Result:
    """Check cards, choice tasks or MaxDiff sets for balance, correlation, efficiency and power."""
    contents, table = Contents(), design.without_numbering(table)
    task, version = (
        names.column_for(table, "task", task),
        names.column_for(table, "version", version),
    )
    if task and not version and (who := table.codebook.respondent) != task:
        version = who  # each respondent saw tasks of their own
    concept = usually_called(table.columns, *names.PLACE_IN_TASK)
    marker, held = names.held_out_cards(table)
    if (
        version
        and 0
        < (
            fixed := cells.levels(table, version).codes
            == match_ids(["0"], cells.levels(table, version).names)[0]
        ).mean()
        < 0.5
        and task
    ):
        held = held | fixed
    if held.any():
        contents.notes.append(reading("design.without_holdouts", count=held.sum()))
        table = table.keeping(~held)
    identifier = None if task else names.card_column(table)
    keys = (task, version, concept, marker, identifier, table.codebook.respondent)
    columns = table.columns_named(attributes, "attributes") or [
        c for c in table.columns if c not in keys
    ]
    named = dict(level_names.bare_codes(table, keys))
    if levels is not None:
        named |= level_names.read_level_names(open_table(levels), table)
    table = level_names.name_levels(table, named)
    is_none = empty_products.empty_rows(table, columns)
    table, with_none = table.keeping(~is_none), with_none or bool(is_none.any())
    found = {column: cells.levels(table, column) for column in columns}
    contents.notes += [
        caution("choice.constant_column", column=c)
        for c, own in found.items()
        if len(own.names) < 2
    ]
    found = {column: own for column, own in found.items() if len(own.names) > 1}
    if not found:
        raise KonomiError("choice.no_attributes", "attributes")
    if (count := sum(len(own.names) for own in found.values())) > MOST_LEVELS:
        raise KonomiError("design.many_levels", "attributes", count=count, limit=MOST_LEVELS)
    versions = (
        Ids.of(table, version, "version") if version else Ids.counting(1).at([0] * len(table))
    )
    plan = Plan(
        {c: own.names for c, own in found.items()},
        np.column_stack([own.codes for own in found.values()]).astype(int),
        versions=len(versions.values),
    )
    stats: dict[str, Any] = {"versions": plan.versions, "cards": len(table)}
    if task:
        offers = long_offers(table, versions, task, None)
        plan = replace(
            plan,
            profiles=plan.profiles[offers.product],
            task_start=starts(offers.sizes),
            with_none=with_none,
            best_and_worst=len(found) == 1 and has_usual_name(columns[0], *ITEM_NAMES),
            priors=read_priors(priors, plan.attributes) if priors else None,
        )
        stats = {
            "versions": plan.versions,
            "tasks": round(len(offers.row) / plan.versions),
            "concepts": int(offers.sizes.max()),
        }
    elif plan.versions == 1:
        shown = table[identifier] if identifier else table.rows
        add_slips(
            contents, plan, list(map(label, shown)), "cards_named" if identifier else "rows_named"
        )
    stats |= add_quality(contents, plan, sample_sizes, effect)
    if plan.best_and_worst:
        add_set_balance(contents, plan)
    kind = "sets" if plan.best_and_worst else "tasks" if task else "cards"
    contents.notes.append(reading(f"design.read_{kind}", columns=list(found)))
    return Result(title=say("design.check_title"), stats=stats, **contents.fields(table.notes))
