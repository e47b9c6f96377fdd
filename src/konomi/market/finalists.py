"""The table and the sentences about the best candidates of a search."""

from typing import Any

import numpy as np
import pandas as pd

from konomi.core.arrays import Floats, Ints
from konomi.core.messages import Message, say
from konomi.core.result import Contents, Note, View, finding
from konomi.market.confidence import moved
from konomi.market.outlook import Outlook
from konomi.market.search import Search
from konomi.market.simulator import Simulator
from konomi.market.space import Space
from konomi.numerics.inference import SIGNIFICANCE


def add_finalists(
    contents: Contents, simulator: Simulator, search: Search, lines: list[Ints], outlook: Outlook
) -> dict[str, Any]:
    """Returns the winner's stats. The runners-up are taken to have had as much luck as it."""
    space, size, confidence = search.space, len(lines[0]), simulator.confidence
    markets = [search.with_line(line) for line in lines]
    shares = np.array([market.shares(search.units)[0] for market, _ in markets])
    values = np.array([own for _, own in markets])
    draws = simulator.over_replicates(lambda units: [m.shares(units)[0] for m, _ in markets])
    worths, worth_draws = (shares * values).sum(axis=-1), (draws * values).sum(axis=-1)
    line_shares, share_draws = shares[:, :size].sum(axis=-1), draws[..., :size].sum(axis=-1)
    share_ends = confidence.of_shares(line_shares, share_draws)

    if space.aim == "share":
        ends = confidence.of_shares(worths, worth_draws)
    elif search.values.any() or size > 1:
        ends = confidence.interval(worths, worth_draws)
    else:
        ends = np.sort(share_ends * values[:, 0], axis=0)
    expected, hopeful = (outlook.worths(own, worths) for own in outlook.plausible)
    low, high = moved(ends, worths, expected, hopeful)
    aim = "our_share" if space.aim == "share" else space.aim
    numbers = {
        "share": line_shares * outlook.kept(outlook.expected),
        aim: expected,
        "low": low.clip(min=0 if (values >= 0).all() else None),
        "high": high.clip(max=values.max(axis=1).clip(min=0)),
        f"sample_{aim}": worths,
        "chance_best": np.bincount(worth_draws.argmax(axis=1), minlength=len(lines)) / len(draws),
    }
    _add_table(contents, search, lines, numbers)

    share_low, share_high = moved(
        share_ends[:, 0], line_shares[0], *(own.share for own in outlook.plausible)
    ).clip(0, 1)
    facts = {"low": share_low, "high": share_high, "sample": line_shares[0]}
    notes = [_headline(space, lines[0], simulator.beats_chance, share=numbers["share"][0], **facts)]
    facts = {"low": numbers["low"][0], "high": numbers["high"][0], "sample": worths[0]}
    if space.aim != "share":
        notes.append(finding("ideal.money", aim=_goal(space), value=expected[0], **facts))
    elif search.values.any():
        notes.append(finding("ideal.ours", share=expected[0], **facts))
    if len(lines) > 1 and simulator.beats_chance:
        p_values = confidence.lead_p(
            worths[0] - worths[1:], worth_draws[:, :1] - worth_draws[:, 1:]
        )
        close = int((p_values >= SIGNIFICANCE / 2).sum())
        notes.append(finding("ideal.close", count=close) if close else finding("ideal.clear"))
    if space.aim == "profit" and worths[0] <= 0:
        notes = [finding("ideal.no_profit", value=worths[0])]
    contents.notes[:0] = notes
    return {aim: expected[0], f"sample_{aim}": worths[0]}


def _goal(space: Space) -> Message:
    return say(f"market.{space.aim}")


def _headline(space: Space, line: Ints, beats_chance: bool, **facts: float) -> Note:
    size = len(line)
    described = [_described(space, own, n if size > 1 else None) for n, own in enumerate(line, 1)]
    kind = ("best" if beats_chance else "lucky") + "_line" * (size > 1)
    return finding(f"ideal.{kind}", aim=_goal(space), products=described, **facts)


def _described(space: Space, product: Ints, number: int | None) -> Message:
    parts = zip(space.menu.options.items(), space.codes(list(product)), strict=True)
    levels = [
        say("latent.level", name=name, level=options[code])
        for (name, options), code in parts
        if code >= 0
    ]
    return (
        say("ideal.member", number=number, levels=levels)
        if number
        else say("ideal.levels", levels=levels)
    )


def _add_table(
    contents: Contents, search: Search, lines: list[Ints], numbers: dict[str, Floats]
) -> None:
    space, places = search.space, np.arange(len(lines))
    table = pd.DataFrame({"rank": places + 1, **numbers})
    table = table.take(places.repeat(len(lines[0]))).reset_index(drop=True)
    headings: dict[str, str] = {}
    for (name, options), codes in zip(
        space.menu.options.items(), space.codes(list(np.vstack(lines).T)), strict=True
    ):
        column = f"{name}." if name in table else name
        table.insert(len(headings) + 1, column, np.array([*options, ""], object)[codes])
        headings[column] = name
    style = "1%" if space.aim == "share" else ""
    hidden = ("share",) if space.aim == "share" and not search.values.any() else ()
    view = View(
        say("ideal.finalists"),
        say("ideal.finalists_caption"),
        "summary",
        headings,
        {"low": style, "high": style},
        hidden,
    )
    contents.add_table("finalists", table, view)
