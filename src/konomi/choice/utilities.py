"""`Utilities`: all that the market simulator knows of a fitted model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from konomi.choice.coding import Coding
from konomi.choice.profiles import profile_variables
from konomi.choice.read import Choices, Part
from konomi.choice.tastes import Tastes
from konomi.core.arrays import Floats
from konomi.core.tags import stored

UNITS, REPLICATES = 8192, 200  # vectors for a market's shares; plausible markets for an interval


def _mean_columns(name: str, part: Part) -> Floats:
    tasks = part.tasks
    columns = tasks.coding.attributes[name].columns(tasks.values[name])
    return (
        np.add.reduceat(columns, tasks.person_start[:-1], axis=1) / np.diff(tasks.person_start)
    ).T


@stored("sample")
@dataclass(frozen=True, eq=False)
class Sample:
    """The respondents behind a fit."""

    ids: pd.DataFrame
    weights: Floats
    variables: pd.DataFrame
    contexts: dict[str, Any]  # each respondent's mean columns of the variables in interactions

    @classmethod
    def of(cls, data: Choices) -> "Sample":
        contexts = {
            name: np.concatenate(data.parts.each(partial(_mean_columns, name)))
            for name, attribute in data.coding.attributes.items()
            if attribute.role == "context"
        }
        ids = pd.DataFrame({"respondent": data.people.ids})
        return cls(ids, data.people.weights, profile_variables(data, ()), contexts)


@stored("known_shares")
@dataclass(frozen=True, eq=False)
class KnownShares:
    """A task that the fit never saw: a design for each alternative, and their actual shares."""

    designs: Floats
    shares: Floats


class Units(NamedTuple):
    """Coefficient vectors, and the weight of each in the market or in each of several groups."""

    betas: Floats
    weights: Floats  # by group and vector


@dataclass(frozen=True, eq=False)
class Utilities:
    """`replicate` gives the numbered one of many plausible sets of tastes.

    Those of a model `of_the_sample` describe only the respondents at hand, so the respondents are
    resampled too. `on_logit_scale` is false for ratings and ranks, whose scale says nothing of
    shares.
    """

    model: Coding
    tastes: Tastes
    sample: Sample
    replicate: Callable[[int, np.random.Generator], Tastes]
    known: tuple[KnownShares, ...] = ()
    of_the_sample: bool = False
    on_logit_scale: bool = True
    segments: Floats | None = None  # each respondent's probability of each of the model's classes

    @cached_property
    def coding(self) -> Coding:
        """Without the respondents' variables, whose effects each respondent's vector takes in."""
        attributes = {n: a for n, a in self.model.attributes.items() if a.role != "context"}
        return Coding(attributes, tuple(t for t in self.model.terms if set(t) <= set(attributes)))

    @cached_property
    def kept(self) -> list[int]:
        """The model's coefficients that `coding` has."""
        return [
            n for n, c in enumerate(self.model.coefficients) if c.attributes in self.coding.terms
        ]

    def _folded(self, betas: Any) -> Any:
        if not self.sample.contexts:
            return betas
        people = len(self.sample.weights)
        folded = np.broadcast_to(
            betas[..., self.kept], (people, betas.shape[1], len(self.kept))
        ).astype(float)
        for term in (term for term in self.model.terms if term not in self.coding.terms):
            context, other = term if term[0] in self.sample.contexts else term[::-1]
            values, own = self.sample.contexts[context], betas[..., self.model.involving(term)]
            shape = (values.shape[1], -1) if term[0] == context else (-1, values.shape[1])
            own = own.reshape(*own.shape[:2], *shape)
            shift = (own.mT if term[0] == context else own) @ values[:, None, :, None]
            main = [n for n, c in enumerate(self.coding.coefficients) if c.attributes == (other,)]
            folded[..., main] += shift[..., 0]
        return folded

    def units(self, groups: Floats | None = None, tastes: Tastes | None = None) -> Units:
        """`groups` has a row of respondents' weights for each group.

        By default, the whole market.
        """
        groups = self.sample.weights[None] if groups is None else groups
        betas, mixing = tastes or self.tastes
        betas, mixing = (
            self._folded(betas),
            np.broadcast_to(mixing, (groups.shape[1], mixing.shape[1])),
        )
        weights = (
            groups @ mixing
            if len(betas) == 1
            else (groups[..., None] * mixing).reshape(len(groups), -1)
        )
        return Units(
            betas.reshape(-1, betas.shape[-1]), weights / weights.sum(axis=1, keepdims=True)
        )

    def replicates(self, groups: Floats, seed: int) -> list[Callable[[], Units]]:
        """The first of `groups` is the whole market. The others are always resampled."""

        def made(number: int) -> Units:
            random = np.random.default_rng([seed, 5, number])
            resampled = groups * random.exponential(size=groups.shape[1])
            if not self.of_the_sample:
                resampled[0] = groups[0]
            return self.units(resampled, self.replicate(number, random))

        return [partial(made, number) for number in range(REPLICATES)]


def one_draw(draws: Any) -> Callable[[int, Any], Tastes]:
    """Replicates that each take one of every respondent's draws."""
    return lambda number, _: Tastes.equally(draws[:, [number % draws.shape[1]]])


def spaced_draws(draws: Any) -> Tastes:
    """As many of each respondent's draws as a market needs, evenly spaced."""
    count = int(np.clip(UNITS // len(draws), 1, draws.shape[1]))
    places = (
        np.arange(count) * draws.shape[1] // count + np.arange(len(draws))[:, None]
    ) % draws.shape[1]
    return Tastes.equally(np.take_along_axis(draws, places[..., None], axis=1))
