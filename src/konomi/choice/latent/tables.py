"""One number of classes as tables. An estimate with no bound is NaN, and its status says why."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from konomi.choice.covariates import Covariates
from konomi.choice.latent.solution import Solution
from konomi.choice.part_worths import PartWorths, as_shares
from konomi.core.arrays import Floats
from konomi.core.messages import NONE

OK = "ok"


@dataclass(frozen=True, eq=False)
class ClassTables:
    solution: Solution
    worths: PartWorths

    @cached_property
    def contrasts(self) -> list[Floats]:
        return [
            self.solution.part_worth_contrasts(self.worths, c) for c in range(self.solution.classes)
        ]

    @cached_property
    def measured(self) -> Floats:
        """Part-worths and their standard errors, each by class and point."""
        solution = self.solution
        found = [
            solution.measure(own, solution.columns_of(c)) for c, own in enumerate(self.contrasts)
        ]
        return np.array(found).transpose(1, 0, 2)

    @cached_property
    def statuses(self) -> Any:
        statuses = np.full(self.measured[0].shape, OK, object)
        for index, point in np.argwhere(np.isnan(self.measured[0])):
            statuses[index, point] = self.solution.status(index, point)
        return statuses

    @cached_property
    def importances(self) -> Floats:
        return as_shares(self.worths.ranges(self.measured[0]))

    def _by_class(self, labels: dict[str, list[str]], **values: Any) -> pd.DataFrame:
        classes, count = self.solution.classes, len(next(iter(labels.values())))
        return pd.DataFrame(
            {
                "class": np.arange(1, classes + 1).repeat(count),
                **{name: column * classes for name, column in labels.items()},
                **{name: np.ravel(column) for name, column in values.items()},
            }
        )

    def shares(self) -> pd.DataFrame:
        solution = self.solution
        assigned = solution.posteriors.argmax(axis=1)
        members = np.bincount(assigned, minlength=solution.classes)
        certainty = np.bincount(assigned, solution.posteriors.max(axis=1), solution.classes)
        return pd.DataFrame(
            {
                "class": np.arange(1, solution.classes + 1),
                "share": solution.shares,
                "std_error": solution.measure(solution.share_gradients)[1],
                "respondents": members,
                "certainty": certainty / np.where(members, members, np.nan),
            }
        )

    def coefficients(self) -> pd.DataFrame:
        solution, coding = self.solution, self.worths.coding
        identity = np.eye(coding.size)
        found = np.array(
            [solution.measure(identity, solution.columns_of(c)) for c in range(solution.classes)]
        )
        statuses = np.full(found[:, 0].shape, OK, object)
        for index, column in np.argwhere(np.isnan(found[:, 0])):
            statuses[index, column] = self._coefficient_status(index, column)
        names = [coefficient.name for coefficient in coding.coefficients]
        return self._by_class(
            {"term": names}, estimate=found[:, 0], std_error=found[:, 1], status=statuses
        )

    def _coefficient_status(self, index: int, column: int) -> str:
        coefficient = self.worths.coding.coefficients[column]
        name = coefficient.attributes[0]
        if coefficient.attributes == (NONE,):
            return self.solution.status(index, -1)
        if len(coefficient.attributes) > 1 or name not in self.worths.rows:
            return "unbounded"
        first, level = self.worths.rows[name].start, coefficient.level
        status = self.solution.status(index, first + (1 if level is None else level))
        reference = self.solution.status(
            index, first + self.worths.coding.attributes[name].reference
        )
        return (
            "reference_never_chosen"
            if (status, reference) == ("unbounded", "never_chosen")
            else status
        )

    def part_worths(self) -> pd.DataFrame:
        estimates, errors = self.measured
        return self._by_class(
            self.worths.labels, part_worth=estimates, std_error=errors, status=self.statuses
        )

    def importance(self) -> pd.DataFrame:
        """An attribute with an infinite range has no share. The others share among themselves."""
        unbounded = np.isnan(self.importances)
        rest = np.where(unbounded.any(axis=1, keepdims=True), "among_bounded", OK)
        return self._by_class(
            {"attribute": list(self.worths.rows)},
            importance=self.importances,
            variance_share=as_shares(self.worths.variances(self.measured[0])),
            status=np.where(unbounded, "unbounded", rest),
        )

    def choice_shares(self) -> pd.DataFrame | None:
        """What each class's members chose, where the alternatives are products."""
        attributes, points = self.worths.coding.attributes, self.worths.points
        roles = [attributes[point.attribute].role for point in points]
        if "alternative" not in roles:
            return None
        rows = [row for row, role in enumerate(roles) if role in ("alternative", "none")]
        shares = as_shares(self.solution.chosen[:, rows])
        return self._by_class({"alternative": [points[row].level for row in rows]}, share=shares)

    def memberships(self, ids: pd.Index) -> pd.DataFrame:
        posteriors = self.solution.posteriors
        probabilities = {f"class_{index + 1}": column for index, column in enumerate(posteriors.T)}
        return pd.DataFrame(
            {"respondent": ids, "class": posteriors.argmax(axis=1) + 1, **probabilities}
        )

    @cached_property
    def individual_worths(self) -> Floats:
        """Class part-worths averaged by membership; NaN where they are probably unbounded."""
        bounded = ~np.isnan(self.measured[0])
        mass = self.solution.posteriors @ bounded
        return (
            self.solution.posteriors
            @ np.nan_to_num(self.measured[0])
            / np.where(mass > 0.5, mass, np.nan)
        )

    def individual_part_worths(self, ids: pd.Index) -> pd.DataFrame:
        columns = dict(zip(self.worths.columns, self.individual_worths.T, strict=True))
        status = np.where(np.isnan(self.individual_worths).any(axis=1), "unbounded", OK)
        return pd.DataFrame({"respondent": ids, **columns, "status": status})

    def market_importance(self, weights: Floats) -> pd.DataFrame:
        """The importance of the mean part-worths, and the mean of each person's importance."""
        individual = as_shares(self.worths.ranges(self.individual_worths))
        of_means = as_shares(self.worths.ranges(self.solution.shares @ self.measured[0]))
        return pd.DataFrame(
            {
                "attribute": list(self.worths.rows),
                "importance_of_means": of_means,
                "mean_importance": weights @ individual / weights.sum(),
            }
        )

    def membership_coefficients(self, covariates: Covariates) -> pd.DataFrame:
        """Log-odds of each class against class 1, for one unit of each variable."""
        contrasts, names = self._membership_contrasts(covariates), covariates.names
        estimates, errors = self.solution.measure(contrasts)
        status = np.where(np.isnan(estimates), "unbounded", OK)
        table = self._by_class({"term": names}, estimate=estimates, std_error=errors, status=status)
        return table[table["class"] > 1].reset_index(drop=True)

    def covariate_p_values(self, covariates: Covariates) -> dict[str, float]:
        """Wald tests. A variable with an unbounded coefficient has none."""
        contrasts, found = self._membership_contrasts(covariates)[1:], {}
        for attribute in covariates.attributes:
            own = contrasts[:, covariates.columns_of(attribute)].reshape(-1, contrasts.shape[-1])
            found[attribute.name] = (
                self.solution.estimate.wald_p(own) if self.solution.bounded(own).all() else np.nan
            )
        return found

    def _membership_contrasts(self, covariates: Covariates) -> Floats:
        classes = self.solution.classes
        against_first = np.kron(np.eye(classes) - np.eye(classes)[0], covariates.standardise)
        padded = np.pad(against_first, ((0, 0), (self.solution.betas.size, 0)))
        return padded.reshape(classes, len(covariates.standardise), -1)
