"""Respondents' ratings of products, with their mean positions and preference vector."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import fdtri

from konomi.core.arrays import Bools, Floats, Ints
from konomi.core.figures import values_of
from konomi.core.result import Note
from konomi.data.measures import effective_base
from konomi.data.values import Levels
from konomi.maps.tastes import Panel
from konomi.numerics.chance import association_p
from konomi.numerics.inference import SIGNIFICANCE, Estimate
from konomi.numerics.least_squares import fit_linear
from konomi.numerics.linear import dependent_columns
from konomi.numerics.robust import LinearProblem, robust_estimate
from konomi.numerics.row_means import FEWEST_QUOTED
from konomi.numerics.uncertainty import sums_by, uncertainty

ENOUGH_PEOPLE, MOST_FOR_CORRECTION = 50, 2000


class Vector(NamedTuple):
    slopes: Estimate
    r_squared: float


@dataclass(frozen=True, eq=False)
class Ratings:
    """One entry for each row that was used."""

    scores: Floats
    product: Levels
    person: Ints
    weights: Floats
    preference: Floats

    def keeping(self, kept: Bools) -> "Ratings":
        product = self.product._replace(codes=self.product.codes[kept])
        return Ratings(
            self.scores[kept],
            product,
            pd.factorize(self.person[kept])[0],
            self.weights[kept],
            self.preference[kept],
        )

    def positions(
        self, shown: list[int]
    ) -> tuple[Floats, Floats, Floats, list[tuple[float | None, ...]]]:
        """Each product's mean, its standard errors, its respondents, and its 95% ellipse."""
        count, size = len(self.product.names), self.scores.shape[1]
        means, errors, people, ellipses = (
            *np.full((2, count, size), np.nan),
            np.zeros(count, int),
            [],
        )
        for code in range(count):
            own, root = self.keeping(self.product.codes == code), np.full((2, 2), np.nan)
            if len(own.person):
                share, people[code] = own.weights / own.weights.sum(), own.person.max() + 1
                means[code], n = share @ own.scores, effective_base(own.weights, own.person)
                parts = sums_by(share[:, None] * (own.scores - means[code]), own.person)
                covariance = np.pad(
                    parts.T @ parts * n / (n - 1 if n > 1 + 1e-9 else np.nan), (0, 1)
                )
                errors[code] = np.sqrt(covariance.diagonal()[:-1])
                if n > 2:  # Hotelling's region
                    values, turn = np.linalg.eigh(
                        covariance[np.ix_(shown, shown)]
                        * 2
                        * (n - 1)
                        / (n - 2)
                        * fdtri(2, n - 2, 1 - SIGNIFICANCE)
                    )
                    root = (turn * np.sqrt(values.clip(min=0))) @ turn.T
            ellipses.append(values_of(root.ravel()[[0, 1, 3]]))
        return means, errors, people, ellipses

    def vector(self, notes: list[Note]) -> Vector | None:
        own, size = self.keeping(~np.isnan(self.preference)), self.scores.shape[1]
        if (
            len(own.person) <= size + 1
            or np.ptp(own.preference) == 0
            or len(dependent_columns(np.atleast_2d(np.cov(own.scores.T))))
        ):
            return None
        fit = fit_linear(own.scores, own.preference, own.weights / own.weights.mean())
        people = own.person.max() + 1
        is_uneven = effective_base(own.weights, own.person) < 0.9 * people
        if (
            size + 2
            < people
            < (MOST_FOR_CORRECTION if is_uneven else max(ENOUGH_PEOPLE, 10 * size))
        ):
            design = np.column_stack([own.scores, np.ones(len(own.person))])
            problem = LinearProblem(design, fit.residuals, own.weights, own.person)
            slopes = robust_estimate(fit.values[:size], problem, np.eye(size, size + 1))
            return Vector(slopes, fit.r_squared)
        sums = sums_by(fit.scores, own.person)
        found = uncertainty(fit.values, fit.covariance, sums.T @ sums, len(sums), notes).trusted
        return Vector(
            Estimate(fit.values[:size], found.covariance[:size, :size], found.df), fit.r_squared
        )

    def within_people_p(self, columns: Floats) -> float:
        """The test that a person prefers the products that they rate otherwise on these columns.

        Someone who rates everything high adds nothing to it. It is 0 if few compared products.
        """
        known = ~np.isnan(self.preference)
        own, both = self.keeping(known), np.column_stack([columns, self.preference])[known]
        rows = np.bincount(own.person)
        if np.mean(rows > 1) < 0.5 or len(rows) < FEWEST_QUOTED:
            return 0.0
        both = both - (sums_by(both, own.person) / rows[:, None])[own.person]
        return association_p(both[:, :-1], both[:, -1], own.weights, own.person)

    def mean_scores(self) -> Estimate:
        """The products' positions, one after another, with their joint covariance."""
        codes, size = self.product.codes.astype(np.intp), self.scores.shape[1]
        shares = self.weights / np.bincount(codes, self.weights)[codes]
        means = sums_by(shares[:, None] * self.scores, codes)
        cells = self.person.repeat(size), (codes[:, None] * size + np.arange(size)).ravel()
        masses = sparse.csr_array((shares, (self.person, codes)))
        people = 1 / (masses**2).sum(axis=0)
        enlarged = shares * np.sqrt(people / (people - 1).clip(min=1e-9))[codes]
        parts = sparse.csr_array(
            ((enlarged[:, None] * (self.scores - means[codes])).ravel(), cells)
        )
        covariance = (parts.T @ parts).toarray()
        # One person's view of a product is as uncertain as any single row.
        covariance += np.diag(np.outer(people < 1.5, self.scores.var(axis=0)).ravel())
        return Estimate(means.ravel(), covariance, max(np.median(people) - 1, 1))

    def panel(self, names: list[str], places: Floats) -> Panel:
        """A person's repeated ratings of one product are averaged."""
        known, count = ~np.isnan(self.preference), len(places)
        present, person = np.unique(self.person[known], return_inverse=True)
        cells, cell = np.unique(person * count + self.product.codes[known], return_inverse=True)
        rows = np.column_stack([self.scores, self.preference])[known]
        rows = sums_by(rows, cell) / np.bincount(cell)[:, None]
        return Panel(
            [names[at] for at in present],
            np.bincount(person, self.weights[known]) / np.bincount(person),
            cells // count,
            cells % count,
            rows[:, -1],
            places,
            rows[:, :-1],
        )
