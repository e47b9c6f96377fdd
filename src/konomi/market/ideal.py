"""`ideal_product`: what to build, and at what price."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from konomi.choice import rules
from konomi.choice.menu import Menu, has_amounts
from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError, pick
from konomi.core.messages import PROPOSAL, STAND_IN, say
from konomi.core.options import (
    ASSIGNMENTS,
    CONDITIONS,
    DEFAULT_SEED,
    FILE,
    Jobs,
    Scheduler,
    Seed,
    one_of,
    real_number,
    split_list,
    whole_number,
)
from konomi.core.progress import progress
from konomi.core.result import Contents, caution, reading
from konomi.data.sources import open_table
from konomi.data.values import quantity
from konomi.market.finalists import add_finalists
from konomi.market.focus import Focus
from konomi.market.outlook import Outlook
from konomi.market.products import Products, read_products, usual_options
from konomi.market.search import Search
from konomi.market.simulate import MarketResult, market_result
from konomi.market.simulator import Simulator
from konomi.market.space import Space, read_costs


@analysis
def ideal_product(
    simulator: Simulator,
    *,
    products: Annotated[Any, FILE] = None,
    aim: Annotated[str | None, one_of("share", "revenue", "profit")] = None,
    line: Annotated[int, whole_number(1, 10)] = 1,
    costs: Annotated[Any, FILE] = None,
    base_cost: Annotated[float, real_number(0, 1e15)] = 0.0,
    allow: Annotated[Sequence[str], ASSIGNMENTS] = (),
    prohibit: Annotated[Sequence[str], CONDITIONS] = (),
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> MarketResult:
    """Find the product, or line of products, with the highest share, revenue or profit."""
    simulator = replace(simulator, seed=seed)
    has_costs, contents = costs is not None or base_cost > 0, Contents()
    aim = aim or ("profit" if has_costs else "share")
    if aim != "share" and simulator.price is None:
        raise KonomiError("price.needs_price", "price")
    if aim == "profit" and not has_costs:
        raise KonomiError("ideal.needs_costs", "costs")
    own_menu = _with_amounts(Menu.of(simulator.utilities.coding), allow, simulator.extrapolate)
    if products is not None:
        shelf = read_products(
            open_table(products), own_menu, simulator.layout, simulator.extrapolate
        )
    else:
        shelf = Products.none(own_menu) if simulator.with_none else _stand_ins(own_menu)
        contents.notes.append(
            caution("ideal.only_none" if simulator.with_none else "ideal.stand_ins")
        )
    menu = shelf.menu
    allowed = {
        name: is_usual & np.isin(menu.values[name], own_menu.values[name])
        for name, is_usual in usual_options(menu).items()
    }
    for text in allow:
        allowed |= rules.parse(text, menu.options, "allow")
    space = Space(
        menu,
        allowed=[np.flatnonzero(own) for own in allowed.values()],
        prohibited=[rules.parse(text, menu.options, "prohibit") for text in prohibit],
        costs=[np.zeros(size) for size in menu.sizes]
        if costs is None
        else read_costs(open_table(costs), menu),
        base_cost=base_cost,
        price=simulator.price.attribute.name if simulator.price else None,
        aim=aim,
    )
    search = Search(
        space,
        simulator.market(shelf),
        _own_values(space, shelf, simulator.with_none),
        simulator.units,
    )
    with progress(say("ideal.working"), 1) as advance:
        found = search.run(line, seed, advance)

    best = found.lines[0]
    names = [PROPOSAL] if line == 1 else [f"{PROPOSAL} {number + 1}" for number in range(line)]
    outlook = Outlook.of(simulator, search, shelf, best)
    stats = add_finalists(contents, simulator, search, found.lines, outlook)
    stats |= {"candidates": float(space.size), "exact": found.exact}
    if aim == "share" and space.price and len(space.allowed_of(space.price)) > 1:
        contents.notes.append(caution("ideal.share_is_cheap", name=space.price))
    contents.notes += [
        reading("ideal.exact" if found.exact else "ideal.searched", count=float(space.size)),
        reading("ideal.expected" if simulator.beats_chance else "ideal.indifferent"),
    ]
    unit_costs = np.ones(line) * (space.cost(best.T) if has_costs else np.nan)
    expected, hopeful = (
        replace(search.with_line(best)[0], proposed=line, kept=outlook.kept(own))
        for own in outlook.plausible
    )
    focus = Focus(simulator, shelf.adding(names, best, unit_costs), expected, 0, space)
    return market_result(focus, contents, say("ideal.title"), stats, hopeful)


def _with_amounts(menu: Menu, allow: Sequence[str], extrapolate: bool) -> Menu:
    """The menu, with any amounts between its options that the user wants tried."""
    for text in allow:
        given, _, listed = text.partition("=")
        attribute = menu.coding.attributes[
            pick(given.strip(), menu.values, "choice.no_attribute", "allow")
        ]
        whole = quantity(listed)
        texts = (
            [listed] if whole and re.search(r"\D", listed.replace(",", "")) else split_list(listed)
        )
        amounts = [amount.number for amount in map(quantity, texts) if amount]
        if has_amounts(attribute) and amounts:
            low, high = attribute.observed_range
            if not extrapolate and (beyond := [n for n in amounts if not low <= n <= high]):
                facts = {"name": attribute.name, "value": beyond[0], "low": low, "high": high}
                raise KonomiError("market.outside", "extrapolate", place="--allow", **facts)
            menu = menu.including({attribute.name: amounts})
    return menu


def _stand_ins(menu: Menu) -> Products:
    """With nothing to compete against, every product would get the whole market."""
    count = int(min(max(menu.sizes), 4))
    names = [f"{STAND_IN} {number + 1}" for number in range(count)]
    made = Products.none(menu).adding(names, menu.spread(count), np.full(count, np.nan))
    return replace(made, ours=np.zeros(count, bool))


def _own_values(space: Space, shelf: Products, with_none: bool) -> Floats:
    values = np.ones(len(shelf)) * space.value(shelf.options.T)
    if (
        space.aim == "profit"
    ):  # a product's own cost, if the file gives one, beats that of its parts
        values += np.nan_to_num(space.cost(shelf.options.T) - shelf.cost)
    return np.append(np.where(shelf.ours, values, 0), np.zeros(int(with_none)))
