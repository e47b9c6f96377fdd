"""Part-worths for the groups of respondents that the user names."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from konomi.choice.part_worths import PartWorths, as_shares
from konomi.core.errors import KonomiError
from konomi.core.figures import Bars, Series
from konomi.core.messages import Label, say
from konomi.core.result import Contents, View, caution, finding
from konomi.data import cells
from konomi.numerics.inference import SIGNIFICANCE, Estimate, differ_p, holm
from konomi.ratings.pooled import fit_pooled
from konomi.ratings.read import CardData

MOST_GROUPS = 20


def part_worth_bars(title: object, worths: PartWorths, series: Sequence[Series]) -> Bars:
    labels = {"labels": tuple(worths.labels["level"]), "groups": tuple(worths.labels["attribute"])}
    return Bars(title=title, series=tuple(series), **labels)  # type: ignore[arg-type]


def add_groups(
    contents: Contents, data: CardData, worths: PartWorths, method: str, by: str
) -> None:
    people, answers = data.choices.people, data.fitted
    column = people.variables.column(by, "by")
    found, fits = cells.levels(people.variables, column), dict[str, Estimate]()
    if len(found.names) > MOST_GROUPS:
        raise KonomiError("market.many_groups", "by", name=column, limit=MOST_GROUPS)
    for code, name in enumerate(found.names):
        own = answers.keeping_offers((found.codes == code)[answers.person], 1)
        try:
            assert own is not None
            fits[name] = fit_pooled(own, people.weights[found.codes == code], method, []).estimate
        except KonomiError as error:
            contents.notes.append(
                caution("conjoint.group_left_out", name=name, reason=error.message)
            )
    if not fits:
        return
    counts, parts = dict(zip(found.names, found.counts(), strict=True)), []
    series, importance = [], []
    for name, estimate in fits.items():
        own_worths = estimate.of(worths.contrasts)
        keys = {"group": name, "respondents": counts[name]}
        parts.append(
            pd.DataFrame(
                {
                    **keys,
                    **worths.labels,
                    "part_worth": own_worths.estimate,
                    "std_error": own_worths.std_error,
                }
            )
        )
        importance.append(
            pd.DataFrame(
                {
                    "group": name,
                    "attribute": list(worths.rows),
                    "importance": as_shares(worths.ranges(own_worths.estimate)),
                }
            )
        )
        label: Label = say("market.group", level=name, count=counts[name])
        series.append(
            Series.with_intervals(label, own_worths.estimate, own_worths.low, own_worths.high)
        )
    title = say("conjoint.by_group", name=column)
    view = View(
        title,
        say("latent.errors_caption"),
        hidden=("respondents",),
        across="group",
        cells=("part_worth", "std_error"),
    )
    contents.add_table("group_part_worths", pd.concat(parts, ignore_index=True), view)
    view = View(
        say("conjoint.importance_by_group", name=column), across="group", cells=("importance",)
    )
    contents.add_table("group_importance", pd.concat(importance, ignore_index=True), view)
    contents.figures["group_part_worths"] = part_worth_bars(title, worths, series)
    _add_tests(
        contents, worths, column, {name: fit for name, fit in fits.items() if counts[name] > 1}
    )


def _add_tests(
    contents: Contents, worths: PartWorths, column: str, fits: dict[str, Estimate]
) -> None:
    if len(fits) < 2:
        return
    levels = {name: worths.contrasts[rows] for name, rows in worths.rows.items()}
    p_values = np.array([differ_p(list(fits.values()), c[1:] - c[0]) for c in levels.values()])
    table = pd.DataFrame(
        {"attribute": list(levels), "p_value": p_values, "adjusted_p_value": holm(p_values)}
    )
    contents.add_table("group_tests", table, View(say("conjoint.group_tests", name=column)))
    clear = list(table["attribute"][table["adjusted_p_value"] < SIGNIFICANCE])
    contents.notes.append(
        finding("conjoint.groups_differ", name=column, attributes=clear)
        if clear
        else finding("conjoint.groups_alike", name=column)
    )
