"""`guttman`: whether yes-or-no items form one ladder, from the easiest to the hardest."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import pandas as pd

from konomi.core.analysis import analysis
from konomi.core.arrays import Bools
from konomi.core.figures import HeatMap, Series, values_of
from konomi.core.messages import say
from konomi.core.options import COLUMNS, real_number
from konomi.core.result import Contents, Note, Result, View, finding, reading
from konomi.data import cells
from konomi.data.measures import (
    Measures,
    read_measures,
    repeated_people,
    row_labels,
    row_weights,
    usable_columns,
)
from konomi.data.notes import reading_notes
from konomi.data.table import Table
from konomi.numerics.inference import SIGNIFICANCE
from konomi.numerics.row_means import mean_p
from konomi.scales.consistency import consistency_p, sides, standardised

REPRODUCIBLE, SCALABLE, MOST_PATTERNS = 0.9, 0.6, 30


def _one_misfits_most(errors: Bools, items: Measures) -> bool:
    """Whether the item with most errors clearly has more than the next."""
    second, first = np.argsort(items.weights @ errors)[-2:]
    lead = errors[:, [first]].astype(float) - errors[:, [second]]
    return bool(mean_p(lead, items.weights, items.people)[0] < SIGNIFICANCE)


def _opposition(items: Measures) -> Note | None:
    signs, names = sides(items), np.array(items.names)
    if signs.min() >= 0:
        return None
    fewer, more = sorted(
        (names[signs == side].tolist() for side in (1, -1)),
        key=lambda some: (len(some), sorted(some)),
    )
    return finding("attitude.opposed_items", first=fewer, second=more)


@analysis
def guttman(
    table: Table,
    *,
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    cut: Annotated[float | None, real_number(-1e9, 1e9)] = None,
) -> Result:
    """A scalogram, with errors counted as Goodenough and Edwards do."""
    contents = Contents()
    if cut is None:
        names = usable_columns(table, columns, (), contents.notes, numbers_only=False)
        names = [c for c in names if columns or cells.is_yes_or_no(table, c)] or names
        values = (
            np.array([cells.flags(table, name, "cut") for name in names])
            .reshape(len(names), len(table))
            .T
        )
        contents.notes += reading_notes(table, names, scored=False)
        weights = row_weights(table)
        found = Measures(
            values,
            names,
            row_labels(table)[1],
            weights,
            np.ones(len(table), bool),
            repeated_people(table),
        ).keeping(weights > 0)
    else:
        found = read_measures(table, columns, contents.notes)
        found = replace(found, values=np.where(np.isnan(found.values), np.nan, found.values >= cut))
    found = found.complete(contents.notes)
    scores = standardised(found.varying([]))
    beats_chance = consistency_p(scores, found.weights, found.people) < SIGNIFICANCE
    share = found.weights / found.weights.sum()
    order = np.lexsort([found.names, -(share @ found.values).round(12)])
    marks, names = found.values[:, order], [found.names[at] for at in order]
    rates, totals = share @ marks, marks.sum(axis=1).astype(int)
    errors = marks != (np.arange(len(names)) < totals[:, None])
    reproducibility, by_chance = 1 - (share @ errors).mean(), np.maximum(rates, 1 - rates).mean()
    scalability = (reproducibility - by_chance) / (1 - by_chance)
    together = np.triu((marks.T * share) @ marks - np.outer(rates, rates), 1).sum()
    kind = "ladder" if reproducibility >= REPRODUCIBLE and scalability >= SCALABLE else "no_ladder"
    if (opposition := _opposition(found.varying([]))) and kind != "ladder":
        contents.notes.append(opposition)
    else:
        fit = {"reproducibility": reproducibility, "scalability": scalability}
        contents.notes.append(finding(f"attitude.{kind if beats_chance else 'unrelated'}", **fit))
    if beats_chance:
        fitting = share @ ~errors.any(axis=1)
        contents.notes.append(finding("attitude.rungs", names=names, share=fitting))
    if beats_chance and _one_misfits_most(errors, found):
        contents.notes.append(
            finding(
                "attitude.misfit",
                name=names[(share @ errors).argmax()],
                share=(share @ errors).max(),
            )
        )
    contents.notes.append(reading("attitude.guttman_read", count=len(marks)))
    contents.add_table(
        "items",
        pd.DataFrame({"item": names, "agree": rates, "errors": errors.sum(axis=0)}),
        View(say("likert.items"), place="summary"),
    )
    patterns, counts = np.unique(marks, axis=0, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:MOST_PATTERNS]
    common = common[np.argsort(-patterns[common].sum(axis=1), kind="stable")]
    contents.figures["scalogram"] = HeatMap(
        title=say("attitude.scalogram"),
        caption=say("attitude.scalogram_caption"),
        labels=tuple(
            say("attitude.pattern", total=int(patterns[at].sum()), count=counts[at])
            for at in common
        ),
        series=tuple(map(Series, names[:24], map(values_of, patterns[common].T))),
        style="0f",
        reach=1.6,
    )
    contents.add_table(
        "respondents",
        pd.DataFrame({"respondent": found.labels, "total": totals, "errors": errors.sum(axis=1)}),
        View(say("likert.scores"), place="appendix"),
    )
    stats = {
        "rows": len(marks),
        "items": len(names),
        "reproducibility": reproducibility,
        "marginal_reproducibility": by_chance,
        "scalability": scalability,
        "beats_chance": beats_chance,
    }
    stats["loevinger_h"] = together / np.triu(np.outer(1 - rates, rates), 1).sum()
    return Result(title=say("attitude.guttman_title"), stats=stats, **contents.fields(table.notes))
