"""Searching for cards or choice tasks that hold the most information."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from konomi.choice.layouts.offers import starts
from konomi.core.arrays import Bools, Floats, Ints
from konomi.core.parallel import heed_stop
from konomi.designs.moves import Problem, improve_profiles
from konomi.designs.request import Request

RIDGE = 1e-3  # keeps the information invertible while a design is still too small or too poor
STRETCH_WORK, STRETCH_SWEEPS = 5e7, 200  # between fresh inverses, and looks at Ctrl-C
HOTTEST, COOLING = 0.08, 8
TASK_HEAT = 0.25  # of that for cards, since a task's profiles change it less


@dataclass(frozen=True, eq=False)
class Annealer:
    request: Request
    together: int

    @cached_property
    def first(self) -> Ints:
        return starts(self.request.sizes)

    @cached_property
    def ruled(self) -> Bools:
        return np.array(
            [
                any(name in rule for rule in self.request.prohibited)
                for name in self.request.attributes
            ]
        )

    @cached_property
    def owners(self) -> Bools:
        return np.isin(
            list(self.request.attributes), [owner for owner, _ in self.request.specific.values()]
        )

    @cached_property
    def problem(self) -> Problem:
        request, count = self.request, len(self.request.sizes)
        met: list[Any] = [
            [
                *(rule.get(n, np.zeros(len(own), bool)) for n, own in request.attributes.items()),
                [False],
            ]
            for rule in request.prohibited
        ]
        return Problem(
            self.first,
            np.ones(count, bool),
            self.together,
            np.append(request.priors, 0),
            np.array([np.concatenate(parts) for parts in met], np.bool_).reshape(
                len(met), self.first[-1] + 1
            ),
            np.array(list(map(len, request.prohibited)), np.int64),
            np.zeros(count),
            np.zeros(count),
        )

    def levels(self, profiles: Ints) -> Ints:
        return np.where(profiles < 0, self.first[-1], profiles + self.first[:-1])

    def information(self, profiles: Ints) -> Floats:
        """With a column for every level."""
        marks = np.zeros((len(profiles), self.first[-1] + 1))
        np.put_along_axis(marks, self.levels(profiles), 1, axis=1)
        if self.together > 1:
            tasks = marks.reshape(-1, self.together, marks.shape[1])
            odds = np.exp(tasks @ self.problem.priors)[..., None]
            chances = odds / odds.sum(axis=1, keepdims=True)
            marks = (
                np.sqrt(chances) * (tasks - (chances * tasks).sum(axis=1, keepdims=True))
            ).reshape(marks.shape)
        return marks[:, :-1].T @ marks[:, :-1]

    def sweep_work(self, rows: int) -> float:
        size = int(self.first[-1])
        return rows * size * (size + 25 + self.together**3 + len(self.request.prohibited) * 2.0)

    def has_faults(self, profiles: Ints) -> bool:
        tasks = profiles.reshape(
            -1, self.together if self.together > 1 else len(profiles), profiles.shape[1]
        )
        same = (tasks[:, :, None] == tasks[:, None]).all(axis=-1)
        return bool(self.request.breaks_a_rule(profiles).any() or same.sum() > len(profiles))

    def equal_pairs(self, profiles: Ints) -> tuple[Floats, Floats]:
        """For each attribute: the pairs within tasks that share a level, and those that show it."""
        tasks, (left, right) = (
            profiles.reshape(-1, self.together, profiles.shape[1]),
            np.triu_indices(self.together, 1),
        )
        both = (tasks[:, left] >= 0) & (tasks[:, right] >= 0)
        return (both & (tasks[:, left] == tasks[:, right])).sum(axis=(0, 1)) * 1.0, both.sum(
            axis=(0, 1)
        ) * 1.0

    def counts(self, profiles: Ints) -> Floats:
        return np.bincount(self.levels(profiles).ravel(), minlength=self.first[-1] + 1).astype(
            float
        )

    def _schedule(self, profiles: Ints, sweeps: int) -> Floats:
        """For each sweep: the temperature, and the weights of balance, overlap and faults."""
        parameters, shown = self.request.parameters, max((profiles >= 0).sum() / len(profiles), 1)
        # About what one cell adds to the log-determinant.
        unit = (
            HOTTEST
            * min(parameters / len(profiles), 1)
            * parameters
            / shown
            / self.request.sizes.mean()
        )
        hottest = unit * (TASK_HEAT if self.together > 1 else 1)
        heat = np.append(np.geomspace(hottest, hottest / COOLING, sweeps), np.zeros(3))
        # Penalties start low, so that none traps the search. Faults end above balance, and that
        # above all.
        time = np.linspace(0, 1, sweeps + 3)
        balance = hottest / 3 * (180 / hottest) ** time**8
        return np.column_stack(
            [
                heat,
                balance,
                hottest * (0.3 / hottest) ** time**4,
                8 * unit * (1e7 / unit) ** time**2,
            ]
        )

    def anneal(
        self,
        profiles: Ints,
        problem: Problem,
        sweeps: int,
        random: np.random.Generator,
        known: Floats | float = 0.0,
        counts: Floats | float = 0.0,
        surplus: Floats | float = 0.0,
    ) -> Ints:
        """`known`, `counts` and `surplus` are what the design starts from, without these
        profiles.
        """
        size, schedule = int(self.first[-1]), self._schedule(profiles, sweeps)
        codes = np.random.default_rng(0).integers(2**56, size=size + 1)
        levels, counts = self.levels(profiles), counts + self.counts(profiles)
        surplus = surplus + self.equal_pairs(profiles)[0]
        stretch = int(np.clip(STRETCH_WORK / self.sweep_work(len(profiles)), 1, STRETCH_SWEEPS))
        for at in range(0, len(schedule), stretch):
            heed_stop()
            covariance = np.zeros((size + 1, size + 1))
            covariance[:-1, :-1] = np.linalg.inv(
                self.information(profiles) + known + RIDGE * np.eye(size)
            )
            covariance = (covariance + covariance.T) / 2
            improve_profiles(
                problem,
                levels,
                covariance,
                counts,
                surplus,
                codes,
                schedule[at : at + stretch],
                random,
            )
            profiles = np.where(profiles < 0, -1, levels - self.first[:-1])
        return profiles

    def start(
        self, shown: Bools, random: np.random.Generator, counts: Floats | float = 0.0
    ) -> Ints:
        """Random profiles. Attributes that decide which others a product has are settled first."""
        profiles = np.where(shown, random.integers(self.request.sizes, size=shown.shape), -1)
        if not self.owners.any():
            return profiles
        alone = np.where(self.owners, profiles, -1)
        problem = self.problem._replace(balance=self.owners * 1.0)
        settled = self.anneal(alone, problem, 30, random, 0.1 * np.eye(self.first[-1]), counts)
        profiles = np.where(self.owners, settled, profiles)
        return np.where(self.request.has(profiles), profiles, -1)
