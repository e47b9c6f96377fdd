"""The result of `latent_class`, which keeps every number of classes that was fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from konomi.choice.coding import Coding
from konomi.choice.covariates import Covariates
from konomi.choice.holdout import Holdout
from konomi.choice.latent import figures, findings
from konomi.choice.latent.criterion import Verdict
from konomi.choice.latent.mixture import log_softmax
from konomi.choice.latent.solution import Solution
from konomi.choice.latent.tables import ClassTables
from konomi.choice.new_tasks import NewTasks
from konomi.choice.part_worths import PartWorths
from konomi.choice.profiles import profiles, with_adjusted_p
from konomi.choice.result import ChoiceResult
from konomi.choice.tastes import Tastes
from konomi.choice.utilities import REPLICATES, Utilities
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.messages import say
from konomi.core.result import Contents, Note, View
from konomi.core.tags import stored

VIEWS = {
    "selection": View(
        say("latent.selection"), say("latent.selection_caption"), "summary", hidden=("converged",)
    ),
    "shares": View(
        say("latent.shares"),
        say("latent.shares_table_caption"),
        "summary",
        styles={"std_error": "1%"},
    ),
    "coefficients": View(
        say("logit.coefficients"),
        say("latent.coefficients_caption"),
        "summary",
        across="class",
        cells=("estimate", "std_error"),
    ),
    "part_worths": View(
        say("latent.part_worths"),
        say("latent.errors_caption"),
        across="class",
        cells=("part_worth", "std_error"),
    ),
    "importance": View(
        say("latent.importance"),
        say("latent.importance_table_caption"),
        across="class",
        cells=("importance", "variance_share"),
    ),
    "market_importance": View(
        say("latent.market_importance"), say("latent.market_importance_caption")
    ),
    "choice_shares": View(say("latent.choice_shares"), across="class", cells=("share",)),
    "membership_coefficients": View(
        say("latent.membership_coefficients"),
        say("latent.membership_caption"),
        across="class",
        cells=("estimate", "std_error"),
    ),
    "profiles": View(
        say("latent.profiles"), say("latent.profiles_caption"), across="class", cells=("value",)
    ),
    "profile_tests": View(say("latent.profile_tests"), say("latent.profile_tests_caption")),
    "memberships": View(say("latent.memberships"), place="appendix"),
    "individual_part_worths": View(
        say("latent.individual_part_worths"), say("latent.individual_caption"), "appendix"
    ),
}
FOR_EVERY_COUNT = ("shares", "coefficients", "part_worths", "importance")
STATS = (
    "log_likelihood",
    "parameters",
    "aic",
    "bic",
    "caic",
    "adjusted_bic",
    "bic_tasks",
    "bic_rows",
    "entropy",
    "starts",
    "reached_best",
    "cv_log_likelihood",
)


@stored("class_fits")
@dataclass(frozen=True, eq=False)
class ClassFits:
    """All that it takes to report on any of the fitted numbers of classes."""

    solutions: Mapping[int, Solution]
    selection: pd.DataFrame
    covariates: Covariates
    ids: pd.DataFrame
    weights: Floats
    variables: pd.DataFrame
    counts: Mapping[str, int]
    notes: tuple[Note, ...]
    holdouts: Mapping[int, Holdout] = field(default_factory=dict)
    one_class: float = float(np.finfo(float).max)  # its criterion, fitted or not

    @property
    def verdict(self) -> Verdict:
        return Verdict.of(self.selection, self.one_class)

    @property
    def recommended(self) -> int:
        return int(self.selection["classes"][self.selection["recommended"]].iloc[0])

    def result_fields(self, coding: Coding, classes: int) -> dict[str, Any]:
        if classes not in self.solutions:
            raise KonomiError(
                "latent.not_fitted", "select", classes=classes, fitted=list(self.solutions)
            )
        worths = PartWorths.of(coding)
        every = {count: ClassTables(solution, worths) for count, solution in self.solutions.items()}
        own, contents = every[classes], Contents()
        tables = {"selection": self.selection, **self._tables(own)}
        for name, table in tables.items():
            view = VIEWS[name]
            if name == "individual_part_worths":
                view = replace(view, headings={column: column for column in table.columns[1:-1]})
            elif name == "memberships":
                headings = {
                    f"class_{n}": say("word.class", number=n) for n in range(1, classes + 1)
                }
                view = replace(view, headings=headings, styles=dict.fromkeys(headings, "1%"))
            contents.add_table(name, table, view)
        for name in FOR_EVERY_COUNT if len(every) > 1 else ():
            parts = {count: getattr(found, name)() for count, found in every.items()}
            table = pd.concat(parts, names=["classes"]).reset_index(0).reset_index(drop=True)
            title = say("latent.every_count", title=VIEWS[name].title)
            contents.add_table(
                f"all_{name}",
                table,
                replace(VIEWS[name], title=title, place="appendix", split_by="classes"),
            )

        contents.figures |= figures.class_figures(own, tables)
        contents.figures |= figures.selection_figures(self.selection, self.recommended)
        contents.notes += findings.count_findings(self.selection, self.verdict, classes)
        if classes == 1 or self.verdict.stands_out(classes):
            contents.notes += findings.class_findings(own, tables.get("choice_shares"))
        contents.notes += findings.class_cautions(own)
        if "profiles" in tables and self.verdict.stands_out(classes):
            contents.notes += findings.profile_findings(
                tables["profiles"],
                tables["profile_tests"],
                own.solution.posteriors,
                own.solution.shares,
            )
        row = self.selection[self.selection["classes"] == classes]
        stats = {**self.counts, "classes": classes, "recommended_classes": self.recommended}
        stats["beats_chance"] = self.verdict.beats_chance
        stats |= {name: row[name].iloc[0] for name in STATS if name in row}
        if self.holdouts:
            stats |= self.holdouts[classes].add_to(contents)
        return {
            "title": say("latent.title", classes=classes),
            "stats": stats,
            **contents.fields(self.notes),
        }

    def _tables(self, own: ClassTables) -> dict[str, pd.DataFrame]:
        tables = {name: getattr(own, name)() for name in FOR_EVERY_COUNT}
        several = own.solution.classes > 1
        if several and not np.isnan(own.importances).any():
            tables["market_importance"] = own.market_importance(self.weights)
        if (choice_shares := own.choice_shares()) is not None:
            tables["choice_shares"] = choice_shares
        if several and self.covariates.attributes:
            tables["membership_coefficients"] = own.membership_coefficients(self.covariates)
        if several and len(self.variables.columns):
            tables["profiles"], tests = profiles(
                self.variables, own.solution.posteriors, self.weights
            )
            # Memberships depend on the covariates, so only the model can test those.
            for name, p_value in own.covariate_p_values(self.covariates).items():
                tests.loc[tests["variable"] == name, ["chi_square", "p_value"]] = np.nan, p_value
            tables["profile_tests"] = with_adjusted_p(tests)
        ids = pd.Index(self.ids["respondent"])
        return tables | {
            "memberships": own.memberships(ids),
            "individual_part_worths": own.individual_part_worths(ids),
        }


@stored("latent_class")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LatentClassResult(ChoiceResult):
    fits: ClassFits

    def select(self, classes: int) -> "LatentClassResult":
        """The full result for another of the fitted numbers of classes, with no new fit."""
        fields = self.fits.result_fields(self.coding, classes)
        fields["stats"]["seconds"] = self.stats["seconds"]
        options = {**self.provenance.options, "select": int(classes)}
        return replace(self, **fields, provenance=replace(self.provenance, options=options))

    @property
    def solution(self) -> Solution:
        return self.fits.solutions[self.stats["classes"]]

    def utilities(self) -> Utilities:
        solution = self.solution
        betas, shares = solution.draws(REPLICATES, 0)

        def replicate(number: int, _: object) -> Tastes:
            return Tastes(
                betas[number][None], solution.posteriors * shares[number] / solution.shares
            )

        return Utilities(
            self.coding,
            solution.own_tastes,
            self.sample,
            replicate,
            self.known,
            segments=solution.posteriors,
        )

    def own_tastes(self) -> tuple[pd.Series, Tastes]:
        return self.fits.ids["respondent"], self.solution.own_tastes

    def market_tastes(self, new: NewTasks) -> Tastes:
        solution, standardised = self.solution, self.fits.covariates.of_new(new)
        if standardised is None:
            return Tastes(solution.betas[None], solution.shares[None])
        mixing = np.exp(log_softmax(standardised @ solution.membership.T))
        return Tastes(solution.betas[None], mixing)
