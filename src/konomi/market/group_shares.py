"""The shares in each group of respondents, and whether the product in focus divides them."""

from itertools import permutations

import numpy as np
import pandas as pd

from konomi.core.arrays import Floats, Ints
from konomi.core.figures import HeatMap, Series, values_of
from konomi.core.messages import say
from konomi.core.result import Contents, Note, View, finding
from konomi.market.confidence import Confidence
from konomi.market.simulator import Simulator
from konomi.market.splits import CLASS
from konomi.numerics.inference import SIGNIFICANCE
from konomi.numerics.row_means import FEWEST_QUOTED


def add_group_shares(
    contents: Contents,
    simulator: Simulator,
    names: list[str],
    place: int,
    shares: Floats,
    draws: Floats,
) -> None:
    """`shares` is by group and product, and so is each of `draws`."""
    groups, weights = simulator.groups, simulator.utilities.sample.weights
    confidences = [simulator.confidence_in(members * weights) for members in groups.members]
    low, high = np.hstack(
        [own.of_shares(shares[at], draws[:, at]) for at, own in enumerate(confidences)]
    )
    variables, values = (np.repeat(side, len(names)) for side in zip(*groups.labels, strict=True))
    table = pd.DataFrame(
        {
            "variable": variables,
            "level": values,
            "respondents": groups.sizes.round().astype(int).repeat(len(names)),
            "product": names * len(groups.labels),
            "share": shares.ravel(),
            "low": low,
            "high": high,
        }
    )
    title = say("market.groups")
    contents.add_table("groups", table, View(title, styles={"low": "1%", "high": "1%"}))
    contents.figures["groups"] = HeatMap(
        title=title,
        labels=tuple(
            say("market.group", level=level, count=round(size))
            for (_, level), size in zip(groups.labels, groups.sizes, strict=True)
        ),
        groups=tuple(variable for variable, _ in groups.labels),
        series=tuple(
            Series(name, values_of(own)) for name, own in zip(names, shares.T, strict=True)
        ),
        style="0%",
    )
    if simulator.beats_chance:
        contents.notes += _findings(
            simulator, confidences, names[place], shares[:, place], draws[:, :, place]
        )


def _findings(
    simulator: Simulator, confidences: list[Confidence], name: str, shares: Floats, draws: Floats
) -> list[Note]:
    """One for each variable, with allowance for every pair of groups of every variable."""
    variables, levels = map(np.array, zip(*simulator.groups.labels, strict=True))
    is_quoted, distinct = simulator.groups.sizes.round() >= FEWEST_QUOTED, dict.fromkeys(variables)

    def p_value(pair: tuple[int, int]) -> float:
        better, worse = pair
        smaller = min(confidences[better], confidences[worse], key=lambda own: own.people)
        p_value = smaller.gain_p(shares[better], shares[worse], draws[:, better], draws[:, worse])
        return float(p_value)

    def of_variable(variable: str, rows: Ints) -> Note:
        quoted = rows[is_quoted[rows]]
        if variable == CLASS and not simulator.has_segments:
            return finding("market.convenient_classes")
        if len(quoted) < 2:
            return finding("market.small_groups", variable=variable, fewest=FEWEST_QUOTED)
        pairs = list(permutations(quoted[np.argsort(-shares[quoted], kind="stable")], 2))
        extremes, clearest = pairs[len(quoted) - 2], min(pairs, key=p_value)
        level = SIGNIFICANCE / len(pairs) / len(distinct)
        if p_value(extremes) < level:
            kind, pair = "strongest" if len(quoted) == len(rows) else "stronger", extremes
        else:
            kind, pair = ("stronger", clearest) if p_value(clearest) < level else ("even", extremes)
        best, worst = pair
        return finding(
            f"market.{kind}",
            name=name,
            variable=variable,
            best=str(levels[best]),
            share=shares[best],
            worst=str(levels[worst]),
            worst_share=shares[worst],
        )

    return [of_variable(str(own), np.flatnonzero(variables == own)) for own in distinct]
