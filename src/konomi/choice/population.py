"""The report on a population of tastes, which mixed logit and hierarchical Bayes share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from konomi.choice.evidence import Evidence, adjusted, effect_contrasts
from konomi.choice.findings import importance_findings, range_notes
from konomi.choice.part_worths import PartWorths, as_shares
from konomi.choice.price import Price, add_willingness_to_pay
from konomi.choice.taste_findings import Taste
from konomi.choice.utilities import REPLICATES
from konomi.choice.worth_tables import Importance, add_importance, add_part_worths, mean_importance
from konomi.core.arrays import Floats, Singles
from konomi.core.figures import Histogram, Histograms
from konomi.core.messages import NONE, Label, say
from konomi.core.result import Contents, View, caution, finding, reading
from konomi.numerics.inference import SIGNIFICANCE, Estimate, Interval

MANY_WRONG = 0.1  # of people who like a higher price
MOST_PEOPLE_DRAWN = 2000  # whose draws give the doubt in the mean importance


@dataclass(frozen=True, eq=False)
class Reported:
    """The weighted sums of coefficients whose mean and deviation a report shows."""

    worths: PartWorths
    terms: list[str]
    term_contrasts: Floats

    @classmethod
    def of(cls, worths: PartWorths) -> "Reported":
        names = [coefficient.name for coefficient in worths.coding.coefficients]
        return cls(worths, names, np.eye(len(names)))

    @cached_property
    def contrasts(self) -> Floats:
        """The part-worths, and then the terms."""
        return np.vstack([self.worths.contrasts, self.term_contrasts])


@dataclass(frozen=True, eq=False)
class Population:
    """`means`, `deviations` and `details` have an entry for each of the reported contrasts."""

    reported: Reported
    means: Interval
    deviations: Interval
    mean: Estimate  # of the coefficients
    mean_draws: Floats
    sample: Any  # coefficients of equally likely people, one a row
    individuals: Floats  # each respondent's expected coefficients
    weights: Floats
    evidence: Evidence
    details: Mapping[str, Floats] = field(default_factory=dict)
    individual_draws: Singles | None = None  # by respondent, draw of the whole model, coefficient

    @property
    def worths(self) -> PartWorths:
        return self.reported.worths

    @cached_property
    def sample_worths(self) -> Floats:
        return self.sample @ self.worths.contrasts.T

    @cached_property
    def favourites(self) -> Floats:
        """For each level, the share of people who like it best within its attribute."""
        found = np.full(len(self.worths.points), np.nan)
        for rows in self.worths.rows.values():
            own = self.sample_worths[:, rows]
            best = own >= own.max(axis=1, keepdims=True)
            found[rows] = (best / best.sum(axis=1, keepdims=True)).mean(axis=0)
        return found

    def _is_constrained(self, name: str) -> bool:
        return name in self.evidence.constrained

    def _unconstrained_mean(self, name: str) -> Estimate:
        """A constraint makes an effect out of noise, so the pooled logit tests its attribute."""
        return self.evidence.pooled if self._is_constrained(name) else self.mean

    def _differ_p(self, name: str) -> float:
        return 1.0 if name in self.evidence.fixed else self.evidence.differ_p_values[name]

    @cached_property
    def _p_values(self) -> dict[tuple[str, str], float]:
        """Of each term's mean effect, and of each attribute's differences between people."""
        contrasts = effect_contrasts(self.worths.coding)

        def mean_p(name: str) -> float:
            """The pooled logit must agree: a chain that mixes slowly understates its errors."""
            estimates = self._unconstrained_mean(name), self.evidence.pooled
            return max(estimate.wald_p(contrasts[name]) for estimate in estimates)

        return {
            **{(name, "mean"): mean_p(name) for name in contrasts},
            **{(name, "differ"): self._differ_p(name) for name in self.worths.rows},
        }

    def _importance(self) -> Importance:
        """The mean of each respondent's, with the doubt in their part-worths and in the sample."""
        worths, weights = self.worths, self.weights

        def of_people(coefficients: Any) -> Floats:
            return as_shares(worths.ranges(coefficients @ worths.contrasts.T))

        mean = mean_importance(of_people(self.individuals), weights)
        some = slice(None, None, -(-len(weights) // MOST_PEOPLE_DRAWN))
        if self.individual_draws is None:
            shifts = self.mean_draws[:REPLICATES] - self.mean.values
            drawn = [self.individuals[some] + shift for shift in shifts]
        else:
            drawn = list(self.individual_draws[some].swapaxes(0, 1))
        means = np.array([weights[some] @ of_people(own) for own in drawn]) / weights[some].sum()
        covariance = mean.covariance + np.atleast_2d(np.cov(means.T))
        found = Importance.of_people(Estimate(mean.values, covariance, mean.df), 0)
        # Shrinking evens people out, so the interval also spans the mean of their drawn tastes.
        unshrunk = Importance.of_people(Estimate(means.mean(axis=0), covariance, mean.df), 0)
        smallest = {n: min(self._p_values[n, "mean"], self._differ_p(n)) for n in worths.rows}
        return found.allowing(unshrunk).allowing_none(
            [2 * p_value >= SIGNIFICANCE for p_value in smallest.values()]
        )

    def add_to(self, contents: Contents, price_name: str | None) -> dict[str, Any]:
        """Add findings, figures and tables, and return the stats."""
        worths, count = self.worths, len(self.worths.points)
        price, p_values = Price.of(worths, price_name), adjusted(self._p_values)
        means = Interval(*(part[:count] for part in self.means))
        tastes = {
            name: Taste(
                attribute=worths.coding.attributes[name],
                contrasts=worths.contrasts[rows],
                means=means.estimate[rows],
                favourites=self.favourites[rows],
                unconstrained=self._unconstrained_mean(name),
                is_constrained=self._is_constrained(name),
                is_fixed=name in self.evidence.fixed,
                has_effect=p_values[name, "mean"] < SIGNIFICANCE,
                differs=p_values[name, "differ"] < SIGNIFICANCE,
            )
            for name, rows in worths.rows.items()
        }
        importance, shares = add_importance(
            contents,
            worths,
            means.estimate,
            self._importance(),
            is_personal=True,
            adjusted_p_value=[p_values[name, "mean"] for name in tastes],
            differ_adjusted_p_value=[p_values[name, "differ"] for name in tastes],
        )
        clear = {name for (name, _), p_value in p_values.items() if p_value < SIGNIFICANCE}
        dividing = [name for name, taste in tastes.items() if taste.differs]
        stats: dict[str, Any] = {"beats_chance": bool(clear)}
        contents.notes += importance_findings(importance, shares, clear, dividing)
        contents.notes += [tastes[name].finding() for name in importance["attribute"]]
        contents.notes += range_notes(worths.coding)
        spread = {"deviation": self.deviations.estimate[:count], "favourite": self.favourites}
        add_part_worths(contents, worths, means, say("population.part_worths"), **spread)
        contents.figures["distributions"] = self._distributions()
        contents.add_table(
            "coefficients",
            self._coefficients(slice(count, None)),
            View(say("population.coefficients"), say("population.coefficients_caption"), "summary"),
        )
        if price:
            stats["wrong_signed_price"] = wrong = float(np.mean(self.sample @ price.slope > 0))
            self._add_money(contents, price, tastes[price.attribute.name], wrong)
        return stats

    def _add_money(self, contents: Contents, price: Price, taste: Taste, wrong: float) -> None:
        """`wrong` is the share of people for whom the model has a higher price as better."""
        name = price.attribute.name
        if wrong > MANY_WRONG and not self._is_constrained(name):
            contents.notes.append(caution("price.many_wrong", name=name, share=wrong))
        elif wrong or not taste.is_constrained:
            note = finding if taste.differs else reading
            kind = "few_wrong" if wrong else "none_wrong"
            contents.notes.append(note(f"price.{kind}", name=name, share=wrong))
        if taste.is_constrained and taste.unconstrained.of(price.slope).high >= 0:
            contents.notes.append(caution("price.no_clear_cost", name=name))
        else:
            add_willingness_to_pay(contents, self.worths, price, self.mean.values, self.mean_draws)

    def _coefficients(self, rows: slice) -> pd.DataFrame:
        positive = (self.sample @ self.reported.term_contrasts.T > 0).mean(axis=0)
        numbers = {
            "estimate": self.means.estimate,
            "std_error": self.means.std_error,
            "low": self.means.low,
            "high": self.means.high,
            "deviation": self.deviations.estimate,
            "deviation_std_error": self.deviations.std_error,
        }
        return pd.DataFrame(
            {
                "term": self.reported.terms,
                **{name: values[rows] for name, values in numbers.items()},
                "share_positive": positive,
                **{name: values[rows] for name, values in self.details.items()},
            }
        )

    def _distributions(self) -> Histograms:
        groups: list[Label] = []
        labels: list[Label] = []
        columns, worths = [], self.worths
        for name, rows in worths.rows.items():
            attribute, own = worths.coding.attributes[name], self.sample_worths[:, rows]
            ends = {"low": attribute.low, "high": attribute.high}
            labels += attribute.levels or [say("population.span", **ends)]
            groups += [name] * (len(attribute.levels) or 1)
            columns += list(own.T) if attribute.levels else [own[:, 1] - own[:, 0]]
        if NONE in worths.coding.attributes:
            labels, groups = [*labels, NONE], [*groups, NONE]
            columns.append(self.sample_worths[:, -1])
        return Histograms(
            title=say("population.distributions"),
            caption=say("population.distributions_caption"),
            labels=tuple(labels),
            groups=tuple(groups),
            rows=tuple(map(Histogram.of, columns)),
        )


def add_correlations(contents: Contents, worths: PartWorths, covariance: Floats) -> None:
    """Between levels' part-worths. Two levels, or the ends of a range, make one row."""
    rows: dict[str, Floats] = {}
    for name, own in worths.rows.items():
        contrasts, columns = worths.contrasts[own], worths.columns[own]
        if len(contrasts) > 2:
            rows |= dict(zip(columns, contrasts, strict=True))
        else:
            rows[columns[1] if worths.coding.attributes[name].levels else name] = (
                contrasts[1] - contrasts[0]
            )
    if NONE in worths.coding.attributes:
        rows[NONE] = worths.contrasts[-1]
    contrasts = np.array(list(rows.values()))
    shared = contrasts @ covariance @ contrasts.T
    varies = np.flatnonzero(shared.diagonal() > 1e-12)
    first, second = (varies[side] for side in np.triu_indices(len(varies), 1))
    names, scale = np.array(list(rows)), np.sqrt(shared.diagonal().clip(min=0))
    correlation = shared[first, second] / (scale[first] * scale[second])
    table = pd.DataFrame(
        {"term": names[first], "other_term": names[second], "correlation": correlation}
    )
    if len(table):
        strongest = table.take(np.argsort(-np.abs(correlation), kind="stable")).reset_index(
            drop=True
        )
        view = View(
            say("population.correlations"), say("population.correlations_caption"), "appendix"
        )
        contents.add_table("correlations", strongest, view)
