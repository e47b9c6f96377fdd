"""A MaxDiff result as a table of each respondent's utilities, for TURF.

Estimated utilities are drawn towards the market's, so people seem to agree more than they do.
The table therefore goes on with draws of what each person's utilities may really be.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from konomi.choice.maxdiff.analysis import MaxDiffResult
from konomi.core.errors import KonomiError
from konomi.core.messages import NONE
from konomi.core.result import SUFFIX, Result, caution, read_result, reading
from konomi.data.meaning import with_weight
from konomi.data.read import read_table
from konomi.data.table import Table

WEIGHT, ANCHORED, ALIKE = "(weight)", "(anchored)", "(alike)"
DRAW = "(draw)"  # 0 for the estimates


def read_picks(source: Any, **options: Any) -> Table:
    """Any table; or a MaxDiff result."""
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if not (isinstance(source, Result) or (path and (path.suffix == SUFFIX or path.is_dir()))):
        return read_table(source, **options)
    fit = read_result(source)
    if not isinstance(fit, MaxDiffResult) or "individual_scores" not in fit.tables:
        raise KonomiError("turf.needs_people")
    if fit.stats.get("classes") == 1:
        raise KonomiError("turf.one_class")
    frame = fit.tables["individual_scores"].assign(**{WEIGHT: fit.weights})
    raw = fit.tables.get("individual_part_worths", frame)
    if NONE in raw:
        frame.iloc[:, 1:-1] = raw.iloc[:, 1:-1].to_numpy() - raw[[NONE]].to_numpy()
        frame[ANCHORED] = 1
    if not fit.stats.get("beats_chance", True):
        frame[ALIKE] = 1
    table = with_weight(read_table(frame, **options), WEIGHT if np.ptp(fit.weights) else "none")
    notes = (reading("choice.predicted_with", title=fit.title), *table.notes[1:])
    if "classes" in fit.stats:
        notes = (*notes, caution("turf.by_classes"))
    origin = replace(fit.origin, options=table.origin.options)
    return _with_draws(replace(table, origin=origin, notes=notes), fit)


def _with_draws(table: Table, fit: MaxDiffResult) -> Table:
    if fit.utility_draws is None:
        return table
    draws, count = fit.utility_draws[table.rows.to_numpy()], len(fit.items)
    if ANCHORED in table.columns:
        draws = draws - draws[..., -1:]
    frames = [table.frame.assign(**{DRAW: 0})]
    for number in range(draws.shape[1]):
        frames.append(table.frame.assign(**{DRAW: number + 1}))
        frames[-1][table.columns[1 : count + 1]] = draws[:, number, :count].astype(float)
    rows = table.rows.take(np.tile(np.arange(len(table)), len(frames)))
    return replace(table, frame=pd.concat(frames, ignore_index=True), rows=rows)
