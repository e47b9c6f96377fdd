"""Versions of choice tasks: balanced with some overlap, or D-efficient."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from konomi.choice import rules
from konomi.core.arrays import Bools, Floats, Ints
from konomi.core.errors import KonomiError
from konomi.designs.annealing import Annealer
from konomi.designs.plan import least_equal_pairs
from konomi.designs.request import PAIRS, Request
from konomi.designs.sets import balanced_sets

USUAL_TASKS, USUAL_CONCEPTS, ANSWERS_A_PARAMETER = 12, 3, 1.5
OVERLAP = 0.4  # of the way from the least possible overlap to that of random tasks
WORK, FEWEST_SWEEPS, MOST_SWEEPS, TRIES = 2.4e9, 14, 3000, 8
MOST_WORK = 6e10
PRIOR_TASKS = (
    0.25  # the information that a version starts from, so that a short one has a determinant
)


@dataclass(frozen=True, eq=False)
class TaskMaker:
    request: Request

    @cached_property
    def concepts(self) -> int:
        usual = 2 if self.request.kind == PAIRS else USUAL_CONCEPTS
        return self.request.options.concepts or int(min(usual, self.request.allowed_count))

    @property
    def tasks(self) -> int:
        return self.request.options.tasks or USUAL_TASKS

    @property
    def versions(self) -> int:
        needed = ANSWERS_A_PARAMETER * self.request.parameters / (self.tasks * (self.concepts - 1))
        return self.request.options.versions or int(np.ceil(needed))

    @property
    def method(self) -> str:
        return self.request.options.method or (
            "efficient" if self.request.options.priors else "balanced"
        )

    @cached_property
    def annealer(self) -> Annealer:
        return Annealer(self.request, self.concepts)

    def _check(self) -> None:
        request, comparisons = self.request, self.versions * self.tasks * (self.concepts - 1)
        if self.concepts > request.allowed_count or self.concepts < 2:
            raise KonomiError(
                "design.few_profiles",
                "concepts",
                needed=max(self.concepts, 2),
                allowed=int(request.allowed_count),
            )
        if comparisons < request.parameters:
            raise KonomiError(
                "design.few_tasks", "tasks", comparisons=comparisons, parameters=request.parameters
            )
        if request.options.priors and self.method != "efficient":
            raise KonomiError("design.priors_need_efficient", "priors")
        if (request.options.partial or 0) > (~self.annealer.owners).sum():
            raise KonomiError("design.bad_partial", "partial", most=(~self.annealer.owners).sum())
        if (
            self.versions * FEWEST_SWEEPS * self.annealer.sweep_work(self.tasks * self.concepts)
            > MOST_WORK
        ):
            raise KonomiError("design.too_much_work", "versions")

    def _shown(self, versions: int, tasks: int, random: np.random.Generator) -> Bools:
        """By version, profile and attribute. Attributes that decide on others always show."""
        partial, free = self.request.options.partial, np.flatnonzero(~self.annealer.owners)
        shown = np.ones((versions, tasks, len(self.request.sizes)), bool)
        if partial and partial < len(free):
            shown[..., free] = False
            np.put_along_axis(
                shown,
                free[balanced_sets(len(free), partial, tasks, versions, random)],
                True,
                axis=2,
            )
        return shown.repeat(self.concepts, axis=1)

    def make(self, seed: int, advance: Callable[[float], None]) -> tuple[Ints, Ints]:
        """The random tasks, by version, task, concept and attribute; and the fixed tasks."""
        self._check()
        random, shape = np.random.default_rng(seed), (self.concepts, len(self.request.sizes))
        found = self._versions(self.versions, self.tasks, random, advance).reshape(
            self.versions, -1, *shape
        )
        fixed = [self._written(text) for text in self.request.options.fixed]
        if count := self.request.options.fixed_tasks:
            fixed += list(
                self._versions(
                    1, max(count, USUAL_TASKS), random, lambda _: None, WORK / 100
                ).reshape(-1, *shape)[:count]
            )
        return found, np.array(fixed, int).reshape(-1, *shape)

    def _versions(
        self,
        versions: int,
        tasks: int,
        random: np.random.Generator,
        advance: Callable[[float], None],
        work: float = WORK,
    ) -> Ints:
        """One after another, so that each makes up for the imbalance of those before it."""
        annealer, sizes, found = self.annealer, self.request.sizes, []
        sweeps = int(
            np.clip(
                work / versions / annealer.sweep_work(tasks * self.concepts),
                FEWEST_SWEEPS,
                MOST_SWEEPS,
            )
        )
        # Prohibitions may make balance impossible, and insisting on it would then ruin the design.
        problem = annealer.problem._replace(
            movable=~annealer.owners,
            balance=np.where(annealer.ruled, 1e-3, 1.0),
            overlap=np.full(len(sizes), float(self.method == "balanced")),
        )
        least = least_equal_pairs(sizes, self.concepts)
        rate, carried = (
            least + OVERLAP * (1 / sizes - least),
            np.append(~annealer.ruled.repeat(sizes), False),
        )
        counts, surplus = np.zeros(len(carried)), np.zeros(len(sizes))
        prior = PRIOR_TASKS * np.diag(1 / sizes.repeat(sizes))
        total: Floats = np.zeros_like(prior)
        for number, shown in enumerate(self._shown(versions, tasks, random)):
            for attempt in range(TRIES):
                start = annealer.start(shown, random, counts)
                owed = surplus - rate * annealer.equal_pairs(start)[1]
                known = prior + total / max(number, 1)  # the earlier versions count as one more
                profiles = annealer.anneal(
                    start, problem, sweeps + attempt * FEWEST_SWEEPS, random, known, counts, owed
                )
                if not annealer.has_faults(profiles):
                    break
            else:
                raise KonomiError("design.not_found", "prohibit")
            total, counts = (
                total + annealer.information(profiles),
                counts + annealer.counts(profiles) * carried,
            )
            surplus = (owed + annealer.equal_pairs(profiles)[0]).clip(-2, 2)
            found.append(profiles.reshape(tasks, self.concepts, -1))
            advance(1 / versions)
        every = np.array(found)
        order = random.random(every.shape[:3]).argsort(axis=2)
        return np.take_along_axis(every, order[..., None], axis=2)

    def _written(self, text: str) -> Ints:
        """A task that the user wrote out, with `|` between its products."""
        request, profiles = self.request, []
        for part in text.split("|"):
            condition = rules.parse(part, request.attributes, "fixed")
            profiles.append(
                [
                    condition[n].argmax() if n in condition and condition[n].sum() == 1 else -1
                    for n in request.attributes
                ]
            )
        task = np.array(profiles)
        shown = (task >= 0).any(axis=0) if request.options.partial else True
        if len(task) != self.concepts or ((task >= 0) != (request.has(task) & shown)).any():
            raise KonomiError("design.bad_fixed", "fixed", text=text, concepts=self.concepts)
        if self.annealer.has_faults(task):
            raise KonomiError("design.faulty_fixed", "fixed", text=text)
        return task
