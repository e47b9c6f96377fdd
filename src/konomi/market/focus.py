"""What would happen to one product: its levers, its price, and where its share comes from."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from konomi.choice.menu import option_name
from konomi.choice.part_worths import PartWorths
from konomi.choice.price import add_willingness_to_pay
from konomi.choice.utilities import Units
from konomi.core.arrays import Floats, Ints
from konomi.core.figures import Bars, Lines, Series, values_of
from konomi.core.messages import Message, say
from konomi.core.result import Contents, Note, View, finding
from konomi.market.luck import luck_of_largest
from konomi.market.products import Products, usual_options, usual_values
from konomi.market.shares import Market, stores_for
from konomi.market.simulator import Simulator
from konomi.market.space import Space
from konomi.numerics.inference import SIGNIFICANCE

CURVE_POINTS, SEARCH_POINTS = 21, 9
MOST_WORK = (
    4e6  # products × stores × respondents in one replicate, for intervals of willingness to pay
)


@dataclass(frozen=True, eq=False)
class Focus:
    simulator: Simulator
    products: Products
    market: Market
    place: int
    space: Space | None = None  # of the search that proposed it

    @property
    def name(self) -> str:
        return self.products.names[self.place]

    @cached_property
    def changes(self) -> tuple[list[tuple[str, str]], Ints]:
        """The product with each usual, or allowed, option of each attribute in turn."""
        menu, own = self.products.menu, self.products.options[self.place]
        lacking = menu.lacking(menu.values_of(own[None]))
        has = [at for at, name in enumerate(menu.values) if not np.any(lacking.get(name, False))]
        named = list(menu.options.items())
        labels = [(named[at][0], option) for at in has for option in named[at][1]]
        changed = np.vstack([menu.varied(own, at) for at in has])
        if self.space:
            offered = self.space.offers(changed)
        else:
            usual = list(usual_options(menu).values())
            offered = np.concatenate([usual[at] for at in has]) | (changed == own).all(axis=1)
        return list(compress(labels, offered)), changed[offered]

    def shares(self, units: Units, designs: Floats) -> Floats:
        return self.market.variants(units, self.place, designs)

    def add_to(self, contents: Contents) -> None:
        if len(self.market.designs) > 1:
            self._add_sensitivity(contents)
            self._add_source(contents)
            price, values = (
                self.simulator.price,
                self.products.menu.values_of(self.products.options[[self.place]]),
            )
            if price and np.isfinite(values[price.attribute.name]).all():
                self._add_curves(contents)
                self._add_willingness_to_pay(contents)

    def _add_sensitivity(self, contents: Contents) -> None:
        (labels, changed), menu = self.changes, self.products.menu
        designs = np.vstack([menu.design(changed), self.market.designs[self.place]])
        shares = self.shares(self.simulator.units, designs)
        drawn = self.simulator.over_replicates(lambda units: self.shares(units, designs))
        gains, confidence = shares[:-1] - shares[-1], self.simulator.confidence
        gain_draws = drawn[:, :-1] - drawn[:, -1:]
        low, high = confidence.interval(gains, gain_draws)
        table = pd.DataFrame(labels, columns=["attribute", "level"]).assign(
            share=shares[:-1],
            change=gains,
            low=low,
            high=high,
            current=(changed == self.products.options[self.place]).all(axis=1),
        )
        title, caption = (
            say("market.sensitivity", name=self.name),
            say("market.sensitivity_caption"),
        )
        contents.add_table(
            "sensitivity", table, View(title, caption, styles={"low": "1%", "high": "1%"})
        )
        contents.figures["sensitivity"] = Bars(
            title=title,
            caption=caption,
            labels=tuple(
                say("market.now", level=level) if now else level
                for level, now in zip(table["level"], table["current"], strict=True)
            ),
            groups=tuple(table["attribute"]),
            series=(
                Series.with_intervals(
                    title, *(100 * table[column] for column in ("change", "low", "high"))
                ),
            ),
            style="1f",
        )
        if self.simulator.beats_chance:
            p_values = confidence.gain_p(shares[:-1], shares[-1], drawn[:, :-1], drawn[:, -1:])
            contents.notes += self._lever_findings(table.assign(p_value=p_values), gain_draws)

    def _lever_findings(self, table: pd.DataFrame, draws: Floats) -> list[Note]:
        price = self.simulator.price and self.simulator.price.attribute.name
        levers = table[(table["attribute"] != price) & ~table["current"]]
        if levers.empty:
            return []
        is_limited = self.space is not None and len(table) < sum(self.products.menu.sizes)
        scope = "allowed_" * is_limited + ("features" if price else "changes")
        facts = {"name": self.name, "scope": say(f"market.of_{scope}")}
        # One-sided tests, and never at a looser level than the table's intervals.
        is_clear = levers["p_value"] < SIGNIFICANCE / max(len(levers), 2)
        clear = levers[is_clear & (levers["low"] > 0)]
        if clear.empty:
            return [finding("market.no_lever", **facts)]
        top: Any = clear.iloc[int(clear["change"].argmax())]
        rivals = levers.drop(index=top.name).sort_values("change", ascending=False, kind="stable")
        p_values = self.simulator.confidence.lead_p(
            top["change"] - rivals["change"].to_numpy(),
            draws[:, [top.name]] - draws[:, rivals.index],
        )
        close = rivals[p_values >= SIGNIFICANCE / 2]
        luck = luck_of_largest(levers["change"].to_numpy(), draws[:, levers.index])
        points = {key: 100 * (top[key] - min(luck, top["low"])) for key in ("change", "low")}
        facts |= {"attribute": top["attribute"], "level": top["level"], "high": 100 * top["high"]}
        notes = [finding("market.one_lever" if len(close) else "market.lever", **facts, **points)]
        if self.space and (self.space.aim != "share" or self.products.ours.sum() > 1):
            aim = "our_share" if self.space.aim == "share" else self.space.aim
            notes.append(finding("market.no_gain", aim=say(f"market.{aim}")))
        return notes

    def _add_source(self, contents: Contents) -> None:
        units, others = self.simulator.units, np.arange(len(self.market.designs)) != self.place
        before, after = (
            m.shares(units)[0, others] for m in (self.market.without([self.place]), self.market)
        )
        lost = before - after
        if others.sum() < 2 or lost.sum() < 1e-9:
            return
        names = np.array(self.simulator.names(self.products))[others]
        table = pd.DataFrame(
            {"product": names, "share_before": before, "share": after, "source": lost / lost.sum()}
        )
        title = say("market.source", name=self.name)
        contents.add_table("source", table, View(title, say("market.source_caption")))
        if not self.simulator.beats_chance:
            return
        top = int(lost.argmax())
        contents.notes.append(
            finding(
                "market.takes_from",
                name=self.name,
                rival=names[top],
                source=lost[top] / lost.sum(),
                before=before[top],
            )
        )
        if (ours := self.products.ours[others[: len(self.products)]]).any():
            contents.notes.append(
                finding("market.cannibalises", share=lost[: len(ours)][ours].sum() / lost.sum())
            )

    def _priced(self, products: Ints, prices: Floats) -> Floats:
        """The designs of products, each at each of its row of prices."""
        assert self.simulator.price
        values = self.products.menu.values_of(products.repeat(prices.shape[-1], axis=0))
        values[self.simulator.price.attribute.name] = np.broadcast_to(
            prices, (len(products), prices.shape[-1])
        ).ravel()
        return self.products.menu.design_of(values)

    def _prices(self, count: int) -> tuple[Floats, float]:
        """A grid over the usual prices, and the product's own."""
        assert self.simulator.price
        attribute, menu = self.simulator.price.attribute, self.products.menu
        own = float(menu.values_of(self.products.options[[self.place]])[attribute.name][0])
        usual = usual_values(attribute)
        grid = np.concatenate(
            [np.linspace(usual.min(), usual.max(), count).round(10), usual, [own]]
        )
        return np.unique(grid), own

    def _add_curves(self, contents: Contents) -> None:
        assert self.simulator.price
        attribute, (prices, own), cost = (
            self.simulator.price.attribute,
            self._prices(CURVE_POINTS),
            self.products.cost[self.place],
        )
        designs = self._priced(self.products.options[[self.place]], prices)
        shares = self.shares(self.simulator.units, designs)
        draws = self.simulator.over_replicates(lambda units: self.shares(units, designs))
        low, high = self.simulator.confidence.of_shares(shares, draws)
        money = {"revenue": prices * shares} | (
            {} if np.isnan(cost) else {"profit": (prices - cost) * shares}
        )
        table = pd.DataFrame({"price": prices, "share": shares, "low": low, "high": high, **money})
        title = say("market.demand", name=self.name)
        contents.add_table(
            "demand",
            table,
            View(title, say("market.money_caption"), styles={"low": "1%", "high": "1%"}),
        )
        axes: dict[str, Any] = {
            "x": values_of(prices),
            "x_label": say("word.verbatim", text=attribute.name),
            "marked": own,
            "marked_label": say("market.own_price"),
        }
        series = Series.with_intervals(title, shares, low, high)
        contents.figures["demand"] = Lines(
            title=title, caption=say("market.demand_caption"), series=(series,), style="0%", **axes
        )
        lines = tuple(
            Series(say(f"column.{name}"), values_of(values)) for name, values in money.items()
        )
        title = say("market.money", name=self.name)
        contents.figures["revenue"] = Lines(
            title=title, caption=say("market.money_caption"), series=lines, style="plain", **axes
        )
        if self.simulator.beats_chance and self._is_price_free(attribute.name):
            margins = prices - np.nan_to_num(cost)
            aim = say(f"market.{list(money)[-1]}")
            contents.notes.append(self._peak_finding(aim, prices, margins, shares, draws))

    def _is_price_free(self, name: str) -> bool:
        """Whether every price on the curve may be proposed, and all at the same cost."""
        if self.space is None:
            return True
        menu = self.products.menu
        usual = usual_values(menu.coding.attributes[name])
        at, (labels, changed) = list(menu.values).index(name), self.changes
        offered = menu.values[name][changed[[own == name for own, _ in labels], at]]
        return bool(np.isin(usual, offered).all()) and not self.space.costs[at].any()

    def _peak_finding(
        self, aim: Message, prices: Floats, margins: Floats, shares: Floats, draws: Floats
    ) -> Note:
        """A peak must earn clearly more than the ends, with allowance for the prices tested."""
        assert self.simulator.price
        attribute, money, money_draws = (
            self.simulator.price.attribute,
            margins * shares,
            margins * draws,
        )
        best, last = int(money.argmax()), len(prices) - 1
        p_values = self.simulator.confidence.lead_p(
            money[best] - money, money_draws[:, [best]] - money_draws
        )
        level = SIGNIFICANCE / 2 / max(len(attribute.numbers) - 1, 1)
        first, final = np.flatnonzero(p_values >= level)[[0, -1]]
        if first > 0 and final < last:
            kind = "peak"
        else:
            kind = "peak_at_end" if best in (0, last) and final - first < last else "no_peak"
        price, low, high = (
            option_name(attribute, float(f"{prices[at]:.4g}")) for at in (best, first, final)
        )
        span = (
            say("market.price_span", low=low, high=high)
            if first < final
            else say("word.verbatim", text="")
        )
        facts = {"price": price, "share": shares[best], "span": span}
        return finding(f"market.{kind}", name=self.name, aim=aim, **facts)

    def _add_willingness_to_pay(self, contents: Contents) -> None:
        simulator, (labels, changed) = self.simulator, self.changes
        assert simulator.price
        own_options, units = self.products.options[self.place], simulator.units
        rows = [
            n
            for n, (name, _) in enumerate(labels)
            if name != simulator.price.attribute.name and (changed[n] != own_options).any()
        ]
        if not rows:
            return
        changed, (prices, own) = changed[rows], self._prices(SEARCH_POINTS)
        designs = np.vstack([self._priced(changed, prices), self.market.designs[self.place]])

        def brackets(units: Units) -> tuple[Floats, Floats, Floats]:
            shares = self.shares(units, designs)
            return _crossings(shares[:-1].reshape(len(changed), -1) - shares[-1], prices, own)

        low, high, found = brackets(units)
        inside, target = np.isfinite(found), self.shares(units, designs[-1:])[0]
        for _ in range(24):
            middle = (low + high) / 2
            ahead = self.shares(units, self._priced(changed, middle[:, None])) > target
            low, high = np.where(ahead, middle, low), np.where(ahead, high, middle)
        ends = np.full((2, len(rows)), np.nan)
        people = len(simulator.utilities.sample.weights)
        if len(designs) * len(stores_for(self.market.availability)[1]) * people < MOST_WORK:
            drawn = np.sort(simulator.over_replicates(lambda units: brackets(units)[2]), axis=0)
            ends = drawn[[len(drawn) // 40 - 1, -(len(drawn) // 40)]] - own
        table = pd.DataFrame([labels[n] for n in rows], columns=["attribute", "level"]).assign(
            wtp=np.where(inside, (low + high) / 2 - own, np.nan),
            low=np.where(np.isfinite(ends[0]), ends[0], np.nan),
            high=np.where(np.isfinite(ends[1]), ends[1], np.nan),
            status=np.where(inside, "ok", np.where(found > 0, "above_prices", "below_prices")),
        )
        view = View(
            say("market.wtp", name=self.name),
            say("market.wtp_caption", name=simulator.price.attribute.name),
        )
        contents.add_table("willingness_to_pay", table, view)

        def mean(units: Units) -> Floats:
            return units.weights[0] @ units.betas

        utilities = simulator.utilities
        draws = np.array(
            [
                mean(make())
                for make in utilities.replicates(utilities.sample.weights[None], simulator.seed)
            ]
        )
        worths = PartWorths.of(utilities.coding)
        add_willingness_to_pay(
            contents, worths, simulator.price, mean(utilities.units()), draws, "coefficient_ratios"
        )


def _crossings(surplus: Floats, prices: Floats, own: float) -> tuple[Floats, Floats, Floats]:
    """For each row, the prices around the nearest point where a gain or loss of share is undone.

    Then that point, by interpolation: infinite where no tested price undoes it.
    """
    start, steps = int(np.searchsorted(prices, own)), np.arange(len(prices) - 1)
    gains = surplus[:, start] > 0
    upward = (surplus[:, 1:] <= 0) & (steps >= start)
    downward = (surplus[:, :-1] >= 0) & (steps < start)
    step = np.where(gains, upward.argmax(axis=1), len(steps) - 1 - downward[:, ::-1].argmax(axis=1))
    before, after = (np.take_along_axis(surplus, step[:, None] + n, axis=1)[:, 0] for n in (0, 1))
    low, high = prices[step], prices[step + 1]
    point = low + (high - low) * before / np.maximum(before - after, 1e-300).clip(
        min=np.abs(before) + 1e-300
    )
    point = np.where(
        np.where(gains, upward.any(axis=1), downward.any(axis=1)),
        point,
        np.where(gains, np.inf, -np.inf),
    )
    level = surplus[:, start] == 0
    return np.where(level, own, low), np.where(level, own, high), np.where(level, own, point)
