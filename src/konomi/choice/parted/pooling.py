"""What the parts found, as one model, one list of respondents and one set of notes."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from konomi.choice.coding import Attribute, Coding
from konomi.choice.parted.part import Found, PartedChoices, ReadPart
from konomi.choice.people import People
from konomi.choice.read import Part
from konomi.choice.usual_values import Tally
from konomi.choice.variables import rounded_deviation, with_range
from konomi.core.arrays import Floats
from konomi.core.kept import Kept
from konomi.core.result import Note, reading
from konomi.data.formats import shuffle
from konomi.data.options import TableOptions
from konomi.data.sources import open_table

if TYPE_CHECKING:
    from konomi.core.cluster import Cluster

COUNTS, EXAMPLES = ("count", "rows", "kept", "people", "tasks"), ("place", "ids")
NOT_COUNTED = ("holdout.last", "export.embedded")  # their numbers are for each respondent


def _pooled(name: str, found: list[Found]) -> Attribute:
    own = [part.data.coding.attributes[name] for part in found]
    pooled = replace(own[0], rare=tuple(n for n in own[0].rare if all(n in a.rare for a in own)))
    if tallies := [part.tallies[name] for part in found if name in part.tallies]:
        pooled = with_range(pooled, Tally.joined(tallies))
    if not (moments := [part.moments[name] for part in found if name in part.moments]):
        return pooled
    counts, means, variances = np.stack(moments, axis=1)
    mean = np.average(means, 0, counts)
    variance = np.average(variances + (means - mean) ** 2, 0, counts)
    return replace(
        pooled,
        deviation=0.0 if pooled.levels else rounded_deviation(variance[0]),
        sample_mean=(*mean.tolist(),) if pooled.role == "context" else (),
    )


def _all_people(found: list[Found], ids: pd.Index) -> People:
    parts, numbers = (
        [own.data.people for own in found],
        np.concatenate([own.numbers for own in found]),
    )
    weights = np.concatenate([own.weights * own.mean_weight for own in parts])
    frame = pd.concat([own.variables.frame for own in parts], join="inner", ignore_index=True)
    # The numbers keep a respondent who answered nothing from being dropped as an empty row.
    table = open_table(frame.assign(**{shuffle.PERSON: numbers}), TableOptions(keep_screened=True))
    variables = replace(
        parts[0].variables,
        frame=table.frame.drop(columns=shuffle.PERSON),
        rows=pd.Index(np.concatenate([own.variables.rows for own in parts])),
        codebook=replace(table.codebook, weights=parts[0].variables.codebook.weights),
    )
    return People(
        ids[numbers],
        variables,
        weights / weights.mean(),
        bool(np.ptp(weights) > 1e-12 * weights.max()),
        weights.mean(),
    )


def _all_notes(parts: list[tuple[Note, ...]], shared: tuple[Note, ...]) -> list[Note]:
    """Counts add up. A caution with no count holds only if it does in every part."""

    def counts_of(note: Note) -> dict[str, int]:
        args = {} if note.message.id in NOT_COUNTED else note.message.args
        return {name: own for name, own in args.items() if name in COUNTS and isinstance(own, int)}

    def key(note: Note) -> str:
        return repr(
            [
                note.message.id,
                *(v for k, v in note.message.args.items() if k not in COUNTS + EXAMPLES),
            ]
        )

    sums, seen, firsts = Counter[tuple[str, str]](), Counter[str](), dict[str, Note]()
    for times, notes in [*((1, own) for own in parts), (1 - len(parts), shared)]:
        for note in notes:
            firsts.setdefault(key(note), note)
            seen[key(note)] += times > 0
            for name, value in counts_of(note).items():
                sums[key(note), name] += times * value
    found = []
    for own, note in firsts.items():
        counts = {name: sums[own, name] for name in counts_of(note)}
        if counts or seen[own] >= len(parts) or (note.kind == "reading" and note in parts[0]):
            found.append(
                replace(note, message=replace(note.message, args={**note.message.args, **counts}))
            )
    return found


def _as_part(coding: Coding, people: slice, weights: Floats, read: ReadPart) -> Kept[Part]:
    assert read.tasks
    fitted, held = read.tasks
    return Kept(
        [
            Part(
                replace(fitted, coding=coding),
                held and replace(held, coding=coding),
                people,
                weights,
            )
        ]
    )


def joined(
    cluster: "Cluster",
    kept: list[Any],
    found: list[Found],
    shared: tuple[Note, ...],
    ids: pd.Index,
) -> PartedChoices:
    from konomi.core.cluster import KeptByWorkers

    first, people = found[0].data, _all_people(found, ids)
    coding = replace(
        first.coding, attributes={name: _pooled(name, found) for name in first.coding.attributes}
    )
    edges = np.cumsum([0, *(len(own.numbers) for own in found)]).tolist()
    parts = [
        (cluster.keep(partial(_as_part, coding, span, people.weights[span]), own), span)
        for own, span in zip(kept, (slice(*pair) for pair in pairwise(edges)), strict=True)
        if span.stop > span.start
    ]
    codes = {
        column: {
            k: v for own in found for k, v in own.data.layout.level_names.get(column, {}).items()
        }
        for column in first.layout.level_names
    }
    return replace(
        first,
        parts=KeptByWorkers(cluster, parts),
        coding=coding,
        people=people,
        layout=replace(first.layout, level_names=codes),
        counts={name: sum(own.data.counts[name] for own in found) for name in first.counts},
        notes=(
            *_all_notes([own.data.notes for own in found], shared),
            reading("cluster.parts", count=len(parts)),
        ),
    )
