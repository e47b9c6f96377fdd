"""A fitted model, set up to give the shares of some products."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from konomi.choice.layouts.recognise import Layout
from konomi.choice.menu import Menu
from konomi.choice.part_worths import PartWorths
from konomi.choice.price import Price
from konomi.choice.result import ChoiceResult
from konomi.choice.utilities import KnownShares, Units, Utilities
from konomi.core.arrays import Floats
from konomi.core.attachments import WhatIf
from konomi.core.errors import KonomiError
from konomi.core.messages import NONE, say
from konomi.core.options import (
    COLUMN,
    COLUMNS,
    DEFAULT_SEED,
    FILE,
    FLAG,
    Options,
    one_of,
    real_number,
)
from konomi.core.parallel import apart
from konomi.core.result import Note, Origin, Result, caution, read_result, reading
from konomi.data.measures import effective_base
from konomi.data.read import read_with
from konomi.data.sources import open_table
from konomi.market import calibration
from konomi.market.confidence import Confidence
from konomi.market.effects import Effects
from konomi.market.products import Products
from konomi.market.shares import (
    FIRST_CHOICE,
    PREFERENCE,
    RANDOMISED,
    RULES,
    Market,
    Rule,
    level_noise,
    stores_for,
)
from konomi.market.splits import Groups, read_groups
from konomi.numerics.inference import SIGNIFICANCE

REPLICATE_UNITS = 2**11


@dataclass(frozen=True, kw_only=True)
class MarketOptions(Options):
    rule: Annotated[str | None, one_of(*RULES)] = None
    by: Annotated[tuple[str, ...], COLUMNS] = ()
    respondents: Annotated[Any, FILE] = None
    with_none: Annotated[bool | None, FLAG] = None
    price: Annotated[str | None, COLUMN] = None
    exponent: Annotated[float | None, real_number(0.001, 1000)] = None
    tune: Annotated[bool, FLAG] = False
    holdouts: Annotated[Any, FILE] = None
    extrapolate: Annotated[bool, FLAG] = False


def read_model(source: Any, **options: Any) -> "Simulator":
    return Simulator.of(read_result(source), MarketOptions.of(options))


def model_of(fit: Result) -> ChoiceResult:
    if not isinstance(fit, ChoiceResult):
        raise KonomiError("choice.not_a_choice_model", analysis=fit.provenance.analysis)
    if not Menu.of(fit.coding).values:
        raise KonomiError("choice.no_attributes", "attributes")
    return fit


def _verdict(fit: Result) -> bool | None:
    """A latent class fit's verdict is on its classes. Without any, it may still have effects."""
    verdict = fit.stats.get("beats_chance")
    is_silent = not verdict and fit.provenance.analysis == "latent_class"
    return None if verdict is None or is_silent else bool(verdict)


def _has_segments(fit: Result) -> bool:
    return bool(fit.stats.get("segments_beat_chance", fit.stats.get("beats_chance", True)))


@dataclass(frozen=True, eq=False)
class Simulator:
    utilities: Utilities
    layout: Layout
    rules: dict[str, Rule]  # all three, each with its scale
    rule: Rule
    price: Price | None
    with_none: bool
    groups: Groups
    extrapolate: bool
    notes: tuple[Note, ...]
    origin: Origin
    verdict: bool | None  # the fit's own, on whether it has any effects
    has_segments: bool  # whether its classes, if any, stand out from chance
    seed: int = DEFAULT_SEED

    @classmethod
    def of(cls, fit: Result, options: MarketOptions) -> "Simulator":
        rule, exponent, tune, holdouts = (
            options.rule,
            options.exponent,
            options.tune,
            options.holdouts,
        )
        model = model_of(fit)
        utilities, notes = (
            model.utilities(),
            [reading("choice.predicted_with", title=fit.title), fit.weighting()],
        )
        coding, units = utilities.coding, utilities.units()
        menu, noise = Menu.of(coding), level_noise(coding)
        if options.with_none and NONE not in coding.attributes:
            raise KonomiError("choice.model_has_no_none", "with_none")
        known: Any = [
            KnownShares(task.designs[:, utilities.kept], task.shares)
            for task in utilities.known
            if tune
        ]
        known = (
            known
            if holdouts is None
            else calibration.read_known(open_table(holdouts), menu, model.layout)
        )
        if tune and not known:
            raise KonomiError("market.no_holdouts", "tune")
        if known and exponent:
            raise KonomiError("market.tuned_and_set", "exponent")
        scaled = utilities.on_logit_scale or known or exponent or len(units.betas) == 1
        name = rule or (PREFERENCE if scaled else FIRST_CHOICE)
        if name == FIRST_CHOICE and (known or exponent):
            raise KonomiError("market.no_scale", "rule")
        logit = Rule(PREFERENCE, noise, exponent or 1.0)
        logit = calibration.tuned(logit, units, known) if known else logit
        targets = known or calibration.logit_shares(menu, logit.prepared(units))
        noisy = calibration.tuned(Rule(RANDOMISED, noise), units, targets)
        rules = {FIRST_CHOICE: Rule(FIRST_CHOICE, noise), PREFERENCE: logit, RANDOMISED: noisy}

        notes.append(reading(f"market.{name.replace('-', '_')}"))
        if known:
            before, after = (
                100 * np.abs(calibration.errors(r, units, known)).mean()
                for r in (Rule(PREFERENCE, noise), rules[name])
            )
            notes.append(
                reading(
                    "market.tuned",
                    tasks=len(known),
                    exponent=logit.scale,
                    noise=noisy.scale,
                    before=before,
                    after=after,
                )
            )
            if not calibration.SCALES[0] * 1.1 < logit.scale < calibration.SCALES[1] / 1.1:
                notes.append(caution("market.tuned_to_limit", exponent=logit.scale))
        else:
            notes.append(reading("market.untuned", exponent=logit.scale, noise=noisy.scale))
        if not (utilities.on_logit_scale or known or name == FIRST_CHOICE):
            notes.append(caution("market.arbitrary_scale"))
        if fit.stats.get("converged") is False:
            notes.append(caution("holdout.not_converged", model=say("status.hierarchical_bayes")))
        groups = read_groups(utilities, options.by, options.respondents)
        has_none = NONE in coding.attributes and options.with_none is not False
        money = Price.of(PartWorths.of(coding), options.price)
        return cls(
            utilities,
            model.layout,
            rules,
            rules[name],
            money,
            has_none,
            groups,
            options.extrapolate,
            tuple(notes),
            read_with(fit.origin, options),
            _verdict(fit),
            _has_segments(fit),
        )

    @cached_property
    def units(self) -> Units:
        return self.rule.prepared(self.utilities.units())

    @cached_property
    def effects(self) -> Effects:
        return Effects.of(self.utilities, self.seed)

    @cached_property
    def beats_chance(self) -> bool:
        """Whether the model tells products apart at all."""
        return self.effects.p_value < SIGNIFICANCE if self.verdict is None else self.verdict

    @cached_property
    def confidence(self) -> Confidence:
        """For the whole market."""
        weights = self.utilities.sample.weights
        return self.confidence_in(weights, self.utilities.of_the_sample)

    def confidence_in(self, weights: Floats, is_resampled: bool = True) -> Confidence:
        people = effective_base(weights) if is_resampled and weights.any() else np.inf
        return Confidence(people, self.rule.name == FIRST_CHOICE)

    def over_replicates(
        self, measure: Callable[[Units], Any], groups: Floats | None = None
    ) -> Floats:
        """A measure in each of many plausible markets."""
        groups = self.utilities.sample.weights[None] if groups is None else groups
        makers = self.utilities.replicates(groups, self.seed)
        return np.array(
            apart(lambda make: measure(self.rule.prepared(make(), REPLICATE_UNITS)), makers)
        )

    def plain_market(self, products: Products, rule: Rule | None = None) -> Market:
        designs = (
            products.menu.design(products.options)
            if len(products)
            else np.zeros((0, self.utilities.coding.size))
        )
        designs = np.vstack([designs, products.menu.none]) if self.with_none else designs  # type: ignore[list-item]
        return Market.plain(designs, (rule or self.rule).first_choice)

    def market(self, products: Products) -> Market:
        """With the products' availability, and adjusted to their base shares."""
        return self._adjusted(products, self.rule, self.units)

    def indifferent_market(self, products: Products) -> tuple[Market, Units]:
        """The market if no attribute mattered to anybody."""
        rule = self.rules[PREFERENCE]
        units = rule.prepared(self.effects.erased(self.utilities.units()))
        return self._adjusted(products, rule, units), units

    def _adjusted(self, products: Products, rule: Rule, units: Units) -> Market:
        market = self.plain_market(products, rule)
        market = replace(
            market, availability=np.append(products.availability, np.ones(int(self.with_none)))
        )
        known = products.base_share[~np.isnan(products.base_share)]
        if len(known) == 1 or (known == 0).any():
            raise KonomiError("market.few_base_shares", "products")
        return calibration.adjusted_to(market, units, products.base_share) if len(known) else market

    def names(self, products: Products) -> list[str]:
        return [*products.names, *[NONE] * self.with_none]

    def what_if(self, products: Products, market: Market) -> WhatIf | None:
        """With one spare product, which a reader can switch on."""
        stores, weights = stores_for(np.append(products.availability, 1))
        found = products.menu.what_if(
            self.units.betas,
            self.units.weights[0],
            self.rule.first_choice,
            rule=say(f"status.{self.rule.name.replace('-', '_')}"),
            names=(*products.names, say("market.spare")),
            chosen=tuple(map(tuple, products.options[[*range(len(products)), 0]].tolist())),
            offered=(*[True] * len(products), False),
            offsets=np.append(market.offsets[: len(products)], 0),
            stores=stores.astype(float),
            store_weights=weights,
        )
        return found if self.with_none or found is None else replace(found, none=None)
