"""The report on a population of tastes, which mixed logit and hierarchical Bayes share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from konomi.choice.findings import divided_finding, importance_finding, range_notes
from konomi.choice.part_worths import PartWorths, as_shares
from konomi.choice.price import Price, add_willingness_to_pay
from konomi.choice.worth_tables import add_importance, add_part_worths
from konomi.core.arrays import Floats
from konomi.core.figures import Histogram, Histograms
from konomi.core.messages import NONE, Label, say
from konomi.core.result import Contents, Note, View, caution, finding
from konomi.numerics.inference import SIGNIFICANCE, Estimate, Interval

MANY_WRONG = 0.1  # of people who like a higher price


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
    details: Mapping[str, Floats] = field(default_factory=dict)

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

    def add_to(self, contents: Contents, price_name: str | None) -> dict[str, float]:
        """Add findings, figures and tables, and return the stats."""
        worths, count = self.worths, len(self.worths.points)
        price, stats = Price.of(worths, price_name), {}
        means = Interval(*(part[:count] for part in self.means))
        personal = as_shares(worths.ranges(self.individuals @ worths.contrasts.T))
        draws = self.mean_draws @ worths.contrasts.T
        importance, shares = add_importance(
            contents, worths, means.estimate, draws, self.weights @ personal / self.weights.sum()
        )
        contents.notes += self._importance_findings(importance, shares)
        contents.notes += [self._attribute_finding(name) for name in importance["attribute"]]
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
            wrong = stats["wrong_signed_price"] = float(np.mean(self.sample @ price.slope > 0))
            facts = {"name": price.attribute.name, "share": wrong}
            note = caution if wrong > MANY_WRONG else finding
            kind = "many_wrong" if wrong > MANY_WRONG else "few_wrong" if wrong else "none_wrong"
            contents.notes.append(note(f"price.{kind}", **facts))
            add_willingness_to_pay(contents, worths, price, self.mean.values, self.mean_draws)
        return stats

    def _importance_findings(self, importance: pd.DataFrame, draws: Floats) -> list[Note]:
        if len(importance) < 2:
            return []
        return [importance_finding(importance, draws), *divided_finding(importance)]

    def _attribute_finding(self, name: str) -> Note:
        attribute, rows = self.worths.coding.attributes[name], self.worths.rows[name]
        contrasts, shares = self.worths.contrasts[rows], self.favourites[rows]
        best, second = np.argsort(-self.means.estimate[rows], kind="stable")[:2]
        clear = self.mean.of(contrasts[best] - contrasts[second]).p_value < SIGNIFICANCE
        if attribute.levels:
            levels = {"best": attribute.levels[best], "second": attribute.levels[second]}
            facts = {**levels, "share": shares[best], "second_share": shares[second]}
            return finding("population.wins" if clear else "population.tied", name=name, **facts)
        kind = ("without", "with")[best] if attribute.is_binary else ("lower", "higher")[best]
        if not clear:
            kind, best = "split_binary" if attribute.is_binary else "split", 1
        return finding(f"population.{kind}", name=name, share=shares[best])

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
