"""Reading a folder on a cluster.

Each part goes through the usual reader. Parts may then disagree, as when only one has a rare brand.
So each names its witnesses, the respondents who show all of its levels and extremes, and the parts
are read again with everyone's witnesses beside them, until all give the same model.
"""

import hashlib
import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from konomi.choice.options import ChoiceOptions
from konomi.choice.parted.part import Found, PartedChoices, read_part
from konomi.choice.parted.pooling import joined
from konomi.choice.read import Choices, read_choices
from konomi.core import parallel
from konomi.core.errors import KonomiError
from konomi.core.messages import say
from konomi.core.progress import announce
from konomi.core.result import Note, Origin
from konomi.data.declared_by_user import in_memory
from konomi.data.formats import shuffle
from konomi.data.options import each_file
from konomi.data.read import read_with
from konomi.data.selection import people_table
from konomi.data.sources import open_table
from konomi.data.values import match_ids

if TYPE_CHECKING:
    from konomi.core.cluster import Cluster

MOST_ROUNDS = 4
DESIGN_GROWTH = 32  # about how many cells of a design an answer stands for


def read_in_parts(source: Any, **options: Any) -> Choices:
    """A folder stays on the cluster, if there is one. Anything else is read as usual."""
    cluster = parallel.cluster.get()
    if not (
        cluster and isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir()
    ):
        return read_choices(source, **options)
    asked, folder = ChoiceOptions.of(options), Path(source).expanduser()
    announce(say("cluster.reading"))
    growth = 1 if asked.design is None else DESIGN_GROWTH
    dealt = shuffle.by_respondent(cluster, folder, asked.respondent, growth)
    kept, found, shared = _read_alike(cluster, dealt, _with_files_read(asked), folder.name)
    cluster.holds_data = True
    data = joined(cluster, kept, found, shared, dealt.ids)
    digests = "".join(own.data.origin.sha256 for own in found)
    origin = Origin(os.fspath(source), hashlib.sha256(digests.encode()).hexdigest())
    return replace(data, origin=read_with(origin, asked))


def _with_files_read(options: ChoiceOptions) -> ChoiceOptions:
    """Workers need to see only the folder."""
    if options.append is not None:
        raise KonomiError("codebook.append_on_cluster", "append")
    return replace(
        options,
        codebook=None if options.codebook is None else in_memory(options.codebook),
        design=None if options.design is None else open_table(options.design),
        levels=None if options.levels is None else open_table(options.levels),
        respondents=tuple(people_table(file, options) for file in each_file(options.respondents)),
    )


def _read_alike(
    cluster: "Cluster", dealt: shuffle.Dealt, options: ChoiceOptions, name: str
) -> tuple[list[Any], list[Found], tuple[Note, ...]]:
    """Also gives the notes on the witnesses alone, whom every part has counted."""
    excluded, witnesses = match_ids(options.exclude, dealt.ids), None
    for _ in range(MOST_ROUNDS):
        read = partial(read_part, witnesses, excluded, options, name)
        shared = cluster.recipe(lambda read=read: read)
        kept = cluster.keep_all(
            [cluster.recipe(lambda call, rows: call(rows), shared, own) for own in dealt.parts]
        )
        told = cluster.results([cluster.keep(lambda own: own[1:], own) for own in kept])
        found = [own for own, _ in told] + ([] if witnesses is None else [read(None).found])
        faults = [own for own in found if isinstance(own, KonomiError)]
        if not faults and not (odd := _disagreement([own.data for own in found])):
            return kept, found[: len(kept)], () if witnesses is None else found[-1].data.notes
        more = shuffle.distinct_rows([witnesses, *(own for _, own in told)])
        if witnesses is not None and len(more) == len(witnesses):
            break
        witnesses = more
    raise faults[0] if faults else KonomiError("cluster.parts_differ", "attributes", names=odd)


def _disagreement(parts: list[PartedChoices]) -> list[str]:
    """A range is left to be pooled, since no part's design depends on its own."""

    def model(data: PartedChoices) -> dict[Any, Any]:
        attributes = {
            name: replace(own, low=0, high=0, extremes=(), rare=(), deviation=0, sample_mean=())
            for name, own in data.coding.attributes.items()
        }
        layout = replace(data.layout, level_names={})
        return {
            **attributes,
            "weight": data.people.variables.codebook.weights,
            "layout": (layout, data.alternatives, data.coding.terms, data.has_holdout),
        }

    first, *others = map(model, parts)
    return sorted(
        {name for own in others for name in own | first if own.get(name) != first.get(name)}
    )
