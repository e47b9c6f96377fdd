"""One fitted number of classes as pure data: estimates, their errors, and which have no bound."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from konomi.choice.latent.mixture import log_softmax
from konomi.choice.latent.search import Maximum
from konomi.choice.part_worths import PartWorths
from konomi.choice.read import Choices, Part
from konomi.choice.tastes import Tastes
from konomi.core.arrays import Bools, Floats
from konomi.core.kept import Kept
from konomi.core.messages import NONE
from konomi.core.tags import stored
from konomi.numerics.inference import Estimate

# In units of the information in one choice. An axis below FLAT holds none, and an estimate with
# a variance above LOOSEST is on its way to infinity: its value is only where the search stopped.
FLAT, LOOSEST = 1e-6, 25.0
NOBODY = 0.02  # fewer expected choices than this in a class are none


@stored("class_solution")
@dataclass(frozen=True, eq=False)
class Solution:
    """Vectors and matrices list each class's coefficients, then its membership coefficients.

    `betas` and `membership` are where the search stopped. They predict rightly, but an
    unbounded one must not be shown: `measure` leaves those out.
    """

    betas: Floats
    membership: Floats  # on standardised covariates
    covariance: Floats  # without the flat axes
    looseness: Floats  # c'Lc above zero marks a contrast c that the data does not pin down
    steady_covariance: Floats  # without the loose axes either
    shares: Floats
    share_gradients: Floats
    posteriors: Floats
    chosen: Floats  # by class and part-worth: how often that level was chosen
    passed_over: Floats  # and how often it was offered, but another level was chosen

    @property
    def classes(self) -> int:
        return len(self.betas)

    @cached_property
    def estimate(self) -> Estimate:
        return Estimate(
            np.concatenate([self.betas.ravel(), self.membership.ravel()]), self.covariance
        )

    @property
    def own_tastes(self) -> Tastes:
        return Tastes(self.betas[None], self.posteriors)

    def draws(self, count: int, seed: int) -> tuple[Floats, Floats]:
        """Plausible coefficients and shares of the classes. What has no bound stays where it is."""
        drawn = Estimate(self.estimate.values, self.steady_covariance).draws(count, seed)
        logs = (drawn - self.estimate.values) @ self.share_gradients.T / self.shares
        shares = np.exp(log_softmax(np.log(self.shares) + logs))
        return drawn[:, : self.betas.size].reshape(count, *self.betas.shape), shares

    def columns_of(self, index: int) -> slice:
        size = self.betas.shape[1]
        return slice(index * size, (index + 1) * size)

    def of_class(self, index: int) -> Estimate:
        own = self.columns_of(index)
        return Estimate(self.betas[index], self.covariance[own, own])

    def bounded(self, contrasts: Floats, columns: slice = slice(None)) -> Bools:
        return np.asarray(
            ((contrasts @ self.looseness[columns, columns]) * contrasts).sum(axis=-1) <= 0
        )

    def measure(self, contrasts: Floats, columns: slice = slice(None)) -> tuple[Floats, Floats]:
        """Estimates and standard errors of weighted sums, with NaN for the unbounded."""
        found = Estimate(self.estimate.values[columns], self.covariance[columns, columns]).of(
            contrasts
        )
        bounded = self.bounded(contrasts, columns)
        return np.where(bounded, found.estimate, np.nan), np.where(bounded, found.std_error, np.nan)

    def status(self, index: int, point: int) -> str:
        """Why a level's part-worth has no bound in a class."""
        never, always = (
            counts[index, point] < NOBODY for counts in (self.chosen, self.passed_over)
        )
        if never == always:
            return "unbounded"
        return "never_chosen" if never else "always_chosen"

    def part_worth_contrasts(self, worths: PartWorths, index: int) -> Floats:
        """Centred on the levels that have a bound, so that one unchosen brand hides no other."""
        contrasts, own = worths.contrasts.copy(), self.columns_of(index)
        for name, rows in worths.rows.items():
            levels = contrasts[rows]
            linked = self.bounded(levels[:, None] - levels, own)
            if linked.all() or worths.coding.attributes[name].baseline is not None:
                continue
            main = linked[np.lexsort([self.chosen[index, rows], linked.sum(axis=1)])[-1]]
            if main.sum() > 1:
                centre = levels[main].mean(axis=0)
                levels -= centre
                if NONE in worths.coding.attributes:
                    contrasts[-1] -= centre
            else:
                levels[:] = np.nan
        return contrasts


def solution_of(found: Maximum, data: Choices, tallies: Kept["LevelTallies"]) -> Solution:
    mixture, (information, scatter, _) = found.mixture, found.curvature
    posteriors = mixture.posteriors(found.best.point)
    betas, membership = mixture.split(found.best.point)
    values, axes = np.linalg.eigh(found.whiten.T @ information @ found.whiten)
    axes = found.whiten @ axes
    looseness = (axes * (1 / np.maximum(values, FLAT) - LOOSEST)) @ axes.T

    def covariance_above(least: float) -> Floats:
        found = (axes * np.where(values > least, 1 / np.maximum(values, least), 0)) @ axes.T
        people = len(posteriors)
        return found @ scatter @ found * people / (people - 1) if data.people.weighted else found

    units = mixture.join(np.ones_like(betas), np.ones_like(membership))

    weights = data.people.weights if len(mixture.covariates) > 1 else np.ones(1)
    priors = np.exp(log_softmax(mixture.covariates @ membership.T))
    weighted = priors * (weights / weights.sum())[:, None]
    slopes = (
        np.einsum("ik,ic->kc", weighted, mixture.covariates)[:, None]
        * np.eye(len(betas))[..., None]
    )
    slopes -= np.einsum(
        "ik,il,ic->klc", weighted, priors, mixture.covariates, optimize=len(priors) > 1
    )
    chosen, passed_over = tallies.total(
        lambda own, members: (members.T @ own.chosen, members.T @ own.passed_over),
        posteriors * data.people.weights[:, None],
    )
    return Solution(
        betas=betas,
        membership=membership,
        covariance=covariance_above(FLAT) / np.outer(units, units),
        steady_covariance=covariance_above(1 / LOOSEST) / np.outer(units, units),
        looseness=looseness / np.outer(units, units),
        shares=weighted.sum(axis=0),
        share_gradients=np.hstack(
            [np.zeros((len(betas), betas.size)), slopes.reshape(len(betas), -1)]
        ),
        posteriors=posteriors,
        chosen=chosen,
        passed_over=passed_over,
    )


@dataclass(frozen=True, eq=False)
class LevelTallies:
    """By respondent and level: the tasks in which it came first, and those in which it lost."""

    chosen: Floats
    passed_over: Floats
    people: slice

    @classmethod
    def of(cls, worths: PartWorths, part: Part) -> list["LevelTallies"]:
        tasks, offers, people = part.tasks, part.tasks.offers, len(part.weights)
        chosen, passed_over = np.zeros((2, people, len(worths.points)))
        task, first = offers.spread(np.arange(len(offers.row))), offers.rank == 1

        def tally(codes: np.ndarray, rows: slice) -> None:
            shown = np.zeros((len(offers.row), rows.stop - rows.start + 1), bool)
            won = np.zeros_like(shown)
            shown[task, codes] = won[task[first], codes[first]] = True
            won &= shown.sum(axis=1, keepdims=True) > 1  # with no other level, it was no choice
            for counts, marks in ((chosen, won), (passed_over, shown & ~won)):
                counts[:, rows] = np.add.reduceat(
                    marks[:, :-1], tasks.person_start[:-1], dtype=float
                )

        for name, rows in worths.rows.items():
            attribute, values = tasks.coding.attributes[name], tasks.values[name]
            if attribute.levels or attribute.is_binary:
                tally(offers.of_products(np.nan_to_num(values, nan=-1).astype(int), -1), rows)
        if NONE in tasks.coding.attributes:
            tally(offers.is_none - 1, slice(len(worths.points) - 1, len(worths.points)))
        return [cls(chosen, passed_over, part.people)]
