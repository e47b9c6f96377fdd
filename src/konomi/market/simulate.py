"""`simulate`: the shares of some products, and what would change them."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd

from konomi.choice.menu import Menu
from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError, pick
from konomi.core.figures import Bars, Series, values_of
from konomi.core.messages import NOT_SHOWN, Message, say
from konomi.core.options import (
    DEFAULT_SEED,
    FILE,
    TEXT,
    Jobs,
    Scheduler,
    Seed,
)
from konomi.core.result import Contents, Note, Result, View, finding, reading
from konomi.core.tags import stored
from konomi.data.sources import open_table
from konomi.market.confidence import Confidence, moved
from konomi.market.focus import Focus
from konomi.market.group_shares import add_group_shares
from konomi.market.products import Products, read_products
from konomi.market.shares import RULES, Market
from konomi.market.simulator import Simulator
from konomi.numerics.inference import SIGNIFICANCE


@stored("market")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MarketResult(Result):
    """`share_draws` has a row of the `shares` table's shares for each of many plausible markets."""

    focus: str
    share_draws: Floats


@analysis
def simulate(
    simulator: Simulator,
    *,
    products: Annotated[Any, FILE],
    focus: Annotated[str | None, TEXT] = None,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> MarketResult:
    """Simulate a market of products under any fitted conjoint or choice model."""
    simulator = replace(simulator, seed=seed)
    menu = Menu.of(simulator.utilities.coding)
    shelf = read_products(open_table(products), menu, simulator.layout, simulator.extrapolate)
    if len(shelf) + simulator.with_none < 2:
        raise KonomiError("market.one_product", "products")
    if focus is None:  # the first that is ours and new, or either
        place = int((shelf.ours * 1 + np.isnan(shelf.base_share) * 2).argmax())
    else:
        place = shelf.names.index(pick(focus, shelf.names, "market.no_product", "focus"))
    in_focus = Focus(simulator, shelf, simulator.market(shelf), place)
    return market_result(in_focus, Contents(), say("market.title"), {})


def market_result(
    focus: Focus,
    contents: Contents,
    title: Message,
    stats: dict[str, Any],
    hopeful: Market | None = None,
) -> MarketResult:
    """The whole market's intervals reach around the shares of a `hopeful` market too."""
    simulator, products, market, place = focus.simulator, focus.products, focus.market, focus.place
    utilities, groups = simulator.utilities, simulator.groups
    weights = (
        np.vstack([np.ones(len(utilities.sample.weights)), groups.members])
        * utilities.sample.weights
    )
    units, in_sample = simulator.rule.prepared(utilities.units(weights)), replace(market, kept=1.0)
    shares, found = market.shares(units), in_sample.shares(units)
    draws = simulator.over_replicates(in_sample.shares, weights)
    ends = simulator.confidence.of_shares(found[0], draws[:, 0])
    low, high = moved(ends, found[0], shares[0], (hopeful or market).shares(units)[0]).clip(0, 1)
    draws, names = (draws - found + shares).clip(0, 1), simulator.names(products)
    table = pd.DataFrame({"product": names, "share": shares[0], "low": low, "high": high})
    if not simulator.beats_chance:
        contents.notes.insert(0, finding("market.no_effects"))
    _add_shares(contents, simulator, products, market, table)
    can_lead = simulator.beats_chance or market.is_adjusted
    if can_lead or not market.proposed:
        confidence = simulator.confidence
        contents.notes += _findings(confidence, table, draws[:, 0], len(products), can_lead)
    _add_products(contents, products)
    if groups.labels:
        add_group_shares(contents, simulator, names, place, shares[1:], draws[:, 1:])
    focus.add_to(contents)
    if what_if := simulator.what_if(products, market):
        contents.attachments["what_if"] = what_if
    stats = {"respondents": len(utilities.sample.weights), "products": len(products), **stats}
    stats["beats_chance"] = simulator.beats_chance
    return MarketResult(
        title=title,
        stats=stats
        | {
            "rule": simulator.rule.name.replace("-", "_"),
            "exponent": simulator.rules[RULES[1]].scale,
        },
        **contents.fields((*products.notes, *simulator.notes)),
        focus=products.names[place],
        share_draws=draws[:, 0],
    )


def _add_shares(
    contents: Contents,
    simulator: Simulator,
    products: Products,
    market: Market,
    table: pd.DataFrame,
) -> None:
    title = say("market.shares")
    series = [
        Series.with_intervals(say("column.share"), table["share"], table["low"], table["high"])
    ]
    units = simulator.utilities.units()
    plain = {
        n: simulator.plain_market(products, r).shares(r.prepared(units))[0]
        for n, r in simulator.rules.items()
    }
    if market.proposed:
        table["in_sample"] = replace(market, kept=1.0).shares(simulator.units)[0]
    if market.is_adjusted:
        table["unadjusted"] = plain[simulator.rule.name]
        series.append(Series(say("column.unadjusted"), values_of(table["unadjusted"])))
    if (market.availability < 1).any():
        table["availability"] = market.availability
        contents.notes.append(reading("market.availability"))
    if not np.isnan(products.base_share).all():
        table["base_share"] = pd.Series(products.base_share / np.nansum(products.base_share))
        contents.notes.append(reading("market.adjusted"))
    caption = say(
        "ideal.shares_caption" if market.proposed else "market.shares_caption",
        rule=say(f"status.{simulator.rule.name.replace('-', '_')}"),
    )
    contents.figures["shares"] = Bars(
        title=title, caption=caption, labels=(*table["product"],), series=(*series,), style="1%"
    )
    contents.add_table(
        "shares", table, View(title, caption, "summary", styles={"low": "1%", "high": "1%"})
    )
    rules = pd.DataFrame(
        {"product": table["product"], **{n.replace("-", "_"): own for n, own in plain.items()}}
    )
    contents.add_table(
        "rules", rules, View(say("market.rules"), say("market.rules_caption"), "summary")
    )


def _findings(
    confidence: Confidence, table: pd.DataFrame, draws: Floats, count: int, can_lead: bool
) -> list[Note]:
    """A leader must beat every rival, each at the two-sided level, which allows for its picking."""
    order = np.argsort(-table["share"].to_numpy()[:count], kind="stable")
    first = table.iloc[order[0]]
    facts = {"name": first["product"], **{key: first[key] for key in ("share", "low", "high")}}
    if count == 1:
        return [finding("market.alone", **facts)]
    shares, top = table["share"].to_numpy(), order[:1]
    p_values = confidence.gain_p(shares[top], shares[order[1:]], draws[:, top], draws[:, order[1:]])
    is_behind = (p_values < SIGNIFICANCE / 2) & can_lead
    clear, second = is_behind.all(), table.iloc[order[1 + is_behind.argmin()]]
    notes = [
        finding(
            "market.leads" if clear else "market.level",
            **facts,
            second=second["product"],
            second_share=second["share"],
        )
    ]
    return notes + [finding("market.none", share=share) for share in table["share"][count:]]


def _add_products(contents: Contents, products: Products) -> None:
    menu, count = products.menu, len(products)
    lacking = menu.lacking(menu.values_of(products.options))
    levels = [
        np.where(lacking.get(name, False), NOT_SHOWN, np.array(options, object)[column])
        for (name, options), column in zip(menu.options.items(), products.options.T, strict=True)
    ]
    table = pd.DataFrame(
        {
            "product": products.names * len(levels),
            "attribute": np.repeat(list(menu.options), count),
            "level": np.concatenate(levels),
        }
    )
    across = "product" if count <= 6 else "attribute"
    contents.add_table(
        "products",
        table,
        View(say("market.products"), place="summary", across=across, cells=("level",)),
    )
