"""`laddering`: how attributes lead to benefits, and benefits to values."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import combinations, pairwise
from typing import Annotated, Any

import numpy as np
import pandas as pd

from konomi.core.analysis import analysis
from konomi.core.errors import KonomiError
from konomi.core.figures import Box, Diagram
from konomi.core.messages import Message, say
from konomi.core.options import COLUMNS, whole_number
from konomi.core.result import Contents, Note, Result, View, caution, finding, reading
from konomi.data.table import Table
from konomi.numerics.inference import SIGNIFICANCE
from konomi.numerics.row_means import FEWEST_QUOTED
from konomi.scales.ladder_chance import clearly_more, links_p
from konomi.scales.ladder_steps import read_ladders

RUNGS = ("attribute", "benefit", "value")
MOST_CODES, MOST_LINKS, MOST_COLUMNS, USUAL_SHARE = 300, 30, 5, 0.05
AGREED_SHARE = 0.5


@analysis
def laddering(
    table: Table,
    *,
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    cutoff: Annotated[int | None, whole_number(1, 10**6)] = None,
) -> Result:
    """The implication matrix and hierarchical value map of coded ladders.

    A person counts once for a link.
    """
    contents = Contents()
    every = read_ladders(table, columns, contents.notes)
    owners = (
        table[table.codebook.respondent].tolist()
        if table.codebook.respondent
        else range(len(table))
    )
    ladders = [(owner, own) for owner, own in zip(owners, every, strict=True) if len(own) > 1]
    if not ladders:
        raise KonomiError("ladder.none", "columns")
    if len(ladders) < len(every):
        contents.notes.append(caution("ladder.short", count=len(every) - len(ladders)))

    def holders(parts: Callable[[list[str]], Iterable[Any]]) -> dict[Any, set[Any]]:
        found = defaultdict(set)
        for owner, own in ladders:
            for part in parts(own):
                found[part].add(owner)
        return dict(sorted(found.items()))

    def tally(parts: Callable[[list[str]], Iterable[Any]]) -> Counter[Any]:
        return Counter({part: len(who) for part, who in holders(parts).items()})

    people, mentions = len({owner for owner, _ in ladders}), tally(iter)
    if len(mentions) > MOST_CODES:
        raise KonomiError("ladder.many_codes", "columns", count=len(mentions), limit=MOST_CODES)
    direct, chains = tally(pairwise), tally(lambda own: [" → ".join(own)])
    indirect = tally(lambda own: set(combinations(own, 2)) - set(pairwise(own)))
    links = pd.DataFrame(
        [(*pair, direct[pair], indirect[pair]) for pair in sorted({*direct, *indirect})],
        columns=["from", "to", "direct", "indirect"],
    )
    links = links.sort_values(
        ["direct", "indirect"], ascending=False, kind="stable", ignore_index=True
    )
    steps = (
        pd.DataFrame(
            [(code, at / (len(own) - 1)) for _, own in ladders for at, code in enumerate(own)],
            columns=["name", "height"],
        )
        .groupby("name")["height"]
        .mean()
    )
    into, out = (
        links.groupby(side)["direct"].sum().reindex(steps.index, fill_value=0)
        for side in ("to", "from")
    )
    codes = pd.DataFrame(
        {
            "rung": np.take(RUNGS, np.digitize(steps, [0.15, 0.85])),
            "respondents": steps.index.map(mentions),
            "abstractness": into / (into + out),
            "centrality": (into + out) / into.sum(),
        },
        steps.index,
    )
    codes = (
        codes.assign(height=steps)
        .sort_values(["height", "respondents"], ascending=[True, False], kind="stable")
        .drop(columns="height")
    )

    upward = links[links["from"].map(codes.index.get_loc) < links["to"].map(codes.index.get_loc)]
    crowded = upward["direct"].iloc[MOST_LINKS] + 1 if len(upward) > MOST_LINKS else 1
    cutoff = cutoff or int(
        min(max(np.ceil(USUAL_SHARE * people), 1 + (people >= 10), crowded), upward["direct"].max())
    )
    shown = upward[upward["direct"] >= cutoff][: 4 * MOST_LINKS]
    if shown.empty:
        raise KonomiError("ladder.high_cutoff", "cutoff", most=upward["direct"].max())
    covered = shown["direct"].sum() / links["direct"].sum()
    # Shuffling cannot tell anything where most give one ladder.
    is_agreed = people >= FEWEST_QUOTED and max(chains.values()) >= AGREED_SHARE * len(ladders)
    beats_chance = is_agreed or links_p(ladders) < SIGNIFICANCE
    if beats_chance:
        contents.notes.append(_commonest(holders(lambda own: [" → ".join(own)]), people))
    else:
        contents.notes.append(finding("ladder.chance"))
    by_code = holders(iter)
    for rung in RUNGS:
        if on_rung := {name: by_code[name] for name in codes.index[codes["rung"] == rung]}:
            contents.notes += _leading(rung, on_rung, people, beats_chance)
    contents.notes.append(reading("ladder.read", count=len(ladders), people=people))
    contents.figures["map"] = _value_map(
        shown, codes, say("ladder.map_caption", cutoff=cutoff, share=covered)
    )
    contents.add_table(
        "chains",
        pd.DataFrame(chains.most_common(), columns=["chain", "respondents"]),
        View(say("ladder.chains"), place="summary"),
    )
    contents.add_table(
        "codes",
        codes.reset_index(),
        View(say("ladder.codes"), say("ladder.codes_caption"), "summary"),
    )
    in_order = links.sort_values(
        ["to", "from"], key=lambda own: own.map(codes.index.get_loc), ignore_index=True
    )
    square: dict[str, Any] = (
        {"across": "to", "cells": ("direct", "indirect")} if len(codes) <= 25 else {}
    )
    contents.add_table(
        "implications",
        in_order,
        replace(View(say("ladder.implications"), say("ladder.implications_caption")), **square),
    )
    stats = {"respondents": people, "rows": len(ladders), "cutoff": cutoff, "links_shown": covered}
    stats["beats_chance"] = beats_chance
    return Result(title=say("ladder.title"), stats=stats, **contents.fields(table.notes))


def _first_and_rival(holders: dict[str, set[Any]]) -> tuple[str, str | None]:
    """What most people gave; and the next, unless it is clearly behind."""
    first, *others = sorted(holders, key=lambda name: (-len(holders[name]), name))
    is_close = others and not clearly_more(holders[first], holders[others[0]])
    return first, others[0] if is_close else None


def _commonest(holders: dict[str, set[Any]], people: int) -> Note:
    first, rival = _first_and_rival(holders)
    facts = {"chain": first, "count": len(holders[first]), "people": people}
    if rival is None:
        return finding("ladder.commonest", **facts)
    return finding("ladder.commonest_close", rival=rival, next=len(holders[rival]), **facts)


def _leading(
    rung: str, holders: dict[str, set[Any]], people: int, beats_chance: bool
) -> list[Note]:
    first, rival = _first_and_rival(holders)
    facts = {"rung": say(f"status.{rung}"), "name": first, "share": len(holders[first]) / people}
    if rival is None:
        return [finding("ladder.leading", **facts)]
    close = finding("ladder.leading_close", rival=rival, next=len(holders[rival]) / people, **facts)
    return [close] if beats_chance else []


def _value_map(links: pd.DataFrame, codes: pd.DataFrame, caption: Message) -> Diagram:
    """Each code stands right of those that lead to it, and near their middle."""
    names = [name for name in codes.index if name in {*links["from"], *links["to"]}]
    sources, column, row = (
        {name: list(links["from"][links["to"] == name]) for name in names},
        dict[str, int](),
        dict[str, float](),
    )
    for name in names:
        column[name] = min(
            max(
                (column[own] + 1 for own in sources[name]),
                default=int(codes["rung"][name] != RUNGS[0]),
            ),
            MOST_COLUMNS,
        )
    column |= {
        name: max(column.values())
        for name in names
        if codes["rung"][name] == RUNGS[2] and name not in set(links["from"])
    }
    tallest = max(Counter(column.values()).values())
    for sweep in (
        sources,
        {name: list(links["to"][links["from"] == name]) for name in names},
        sources,
    ):
        for at in sorted(set(column.values()), reverse=sweep is not sources):
            own = sorted(
                (n for n in names if column[n] == at),
                key=lambda n: np.mean([row[o] for o in sweep[n] if o in row] or [row.get(n, 0)]),
            )
            row |= {name: (n + 0.5) * tallest / len(own) - 0.5 for n, name in enumerate(own)}
    most = codes["respondents"].max()
    boxes = (
        Box(
            name,
            say("cluster.several", count=codes["respondents"][name]),
            column[name],
            row[name],
            float(codes["respondents"][name] / most),
        )
        for name in names
    )
    joins = (
        (names.index(one), names.index(other), float(count / links["direct"].max()))
        for one, other, count in links[["from", "to", "direct"]].to_numpy()
    )
    return Diagram(title=say("ladder.map"), caption=caption, boxes=tuple(boxes), links=tuple(joins))
