"""How well a fit predicts the tasks that were held out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from konomi.choice.held_out import fixed_tasks
from konomi.choice.layouts.offers import run_starts
from konomi.choice.read import ChoiceData, Choices, Part
from konomi.choice.tasks import Tasks, hits
from konomi.choice.tastes import Tastes
from konomi.choice.utilities import KnownShares
from konomi.core.arrays import Floats, Ints
from konomi.core.figures import Bars, Series, values_of
from konomi.core.messages import NONE, say
from konomi.core.parallel import each
from konomi.core.result import Contents, View, finding
from konomi.core.tags import stored
from konomi.data.values import label
from konomi.numerics.inference import Estimate

MOST_BARS = 40


@stored("holdout")
@dataclass(frozen=True, eq=False)
class Holdout:
    """`people` has a row of sums for each respondent tested. `shares` needs fixed tasks."""

    people: pd.DataFrame
    shares: pd.DataFrame

    def mean(self, column: str) -> float:
        return float(np.divide(*self.people["weight"] @ self.people[[column, "tasks"]]))

    @property
    def beats_guessing(self) -> bool:
        lead = means([self.people], ["hits", "chance"]).of(np.array([1.0, -1.0]))
        return bool(lead.low > 0)

    @property
    def stats(self) -> dict[str, Any]:
        errors = (self.shares["predicted_share"] - self.shares["actual_share"]).abs()
        return {
            "holdout_tasks": self.people["tasks"].sum(),
            "holdout_hit_rate": self.mean("hits"),
            "holdout_log_likelihood": self.people["weight"] @ self.people["log_likelihood"],
            **({"holdout_mae": errors.mean()} if len(errors) else {}),
        }

    def add_to(self, contents: Contents) -> dict[str, Any]:
        """Add the finding and the shares, and return the stats."""
        stats, shares = self.stats, self.shares
        rates = {"hits": self.mean("hits"), "chance": self.mean("chance")}
        kind = "hits" if self.beats_guessing else "guessing"
        contents.notes.append(finding(f"holdout.{kind}", tasks=stats["holdout_tasks"], **rates))
        if len(shares):
            contents.notes.append(finding("holdout.error", points=100 * stats["holdout_mae"]))
            title, caption = say("holdout.shares"), say("holdout.shares_caption")
            contents.add_table("holdout_shares", shares, View(title, caption))
        if 0 < len(shares) <= MOST_BARS:
            contents.figures["holdout_shares"] = Bars(
                title=title,
                labels=tuple(shares["alternative"]),
                groups=tuple(say("holdout.task", task=task) for task in shares["task"]),
                series=tuple(
                    Series(say(f"column.{column}"), values_of(shares[column]))
                    for column in ("predicted_share", "actual_share")
                ),
                style="1%",
            )
        return stats


def means(people: Sequence[pd.DataFrame], columns: Sequence[str]) -> Estimate:
    """The mean for one task of each column, in each model's table of the same respondents."""
    weights, tasks = people[0]["weight"].to_numpy(), people[0]["tasks"].to_numpy()
    sums = np.hstack([own[list(columns)] for own in people])
    found, loads = weights @ sums / (weights @ tasks), weights * tasks
    parts = (sums - np.outer(tasks, found)) * (weights / loads.sum())[:, None]
    effective = loads.sum() ** 2 / (loads @ loads)
    df = max(effective - 1, 1)
    return Estimate(found, parts.T @ parts * effective / df, df)


def report_holdout(data: Choices, tastes: Tastes, contents: Contents) -> dict[str, Any]:
    return judge(data, tastes).add_to(contents) if data.has_holdout else {}


def judge(data: Choices, tastes: Tastes) -> Holdout:
    """`tastes` are those of the fitted respondents, as learnt from their other tasks."""
    found = [own for own in data.parts.each(_judged, *tastes) if own]
    # A task that is the same for everyone in one part need not be so in another.
    shares = found[0].shares if len(data.parts) == 1 else found[0].shares[:0]
    return Holdout(pd.concat([own.people for own in found], ignore_index=True), shares)


def _judged(part: Part, betas: Any, mixing: Floats) -> Holdout | None:
    if (held := part.held_out) is None:
        return None
    rows = np.searchsorted(part.tasks.respondent_codes, held.respondent_codes)
    tastes, offers = Tastes(betas, mixing).of_people(rows), held.offers
    predicted = np.concatenate(each(lambda block: tastes.probabilities(held, block), held.blocks))
    likelihoods = each(lambda block: _likelihoods(tastes, held, block), held.blocks)
    by_task = pd.DataFrame(
        {
            "tasks": 1,
            "hits": hits(predicted, offers.start, offers.rank),
            "chance": 1 / offers.sizes,
            "log_likelihood": np.log(np.concatenate(likelihoods).clip(min=1e-300)),
        }
    )
    weights = part.weights[rows]
    people = by_task.groupby(held.person).sum().assign(weight=weights).reset_index(drop=True)
    return Holdout(people, _shares(held, predicted, weights[held.person]))


def _likelihoods(tastes: Tastes, tasks: Tasks, people: slice) -> Floats:
    """The probability of each task's whole answer, which may be a ranking."""
    stages, found = tasks.stages(people), []
    first_rival, first_stage = run_starts(stages.stage)[:-1], run_starts(stages.task)[:-1]
    for utility, mixing in tastes.utilities(tasks, people):
        gaps = utility[:, stages.rivals] - utility[:, stages.chosen[stages.stage]]
        odds = np.add.reduceat(np.exp(np.minimum(gaps, 600)), first_rival, axis=1)
        found.append(
            (mixing * np.multiply.reduceat(1 / (1 + odds), first_stage, axis=1)).sum(axis=0)
        )
    return np.asarray(sum(found))


def _fixed(held: Tasks, weights: Floats) -> Iterator[tuple[Ints, Ints, Floats, Floats]]:
    """Each fixed task's tasks and offers, its respondents' shares of the weight, and its actual
    shares.
    """
    offers = held.offers
    for rows, shown in fixed_tasks(held):
        if offers.worst is None or not offers.worst[rows[0]]:
            part = weights[rows] / weights[rows].sum()
            yield rows, shown, part, part @ (offers.rank[shown] == 1)


def _shares(held: Tasks, predicted: Floats, weights: Floats) -> pd.DataFrame:
    offers, records = held.offers, []
    names = np.array([*offers.alternative.names, NONE], object)
    codes = offers.of_products(offers.alternative.codes.astype(int), -1)
    for rows, shown, part, actual in _fixed(held, weights):
        task = label(offers.task.values[offers.task.codes[rows[0]]])
        columns = names[codes[shown[0]]], part @ predicted[shown], actual
        records += [(task, *record) for record in zip(*columns, strict=True)]
    return pd.DataFrame(records, columns=["task", "alternative", "predicted_share", "actual_share"])


def known_shares(data: Choices) -> tuple[KnownShares, ...]:
    """The fixed holdout tasks, for tuning a simulator."""
    if not isinstance(data, ChoiceData) or (held := data.held_out) is None:
        return ()
    weights = data.people.weights[
        np.searchsorted(data.tasks.respondent_codes, held.offers.person.codes)
    ]
    fixed = list(_fixed(held, weights))
    if not fixed:
        return ()
    design = np.hstack([held.design(people) for people in held.blocks])
    return tuple(
        KnownShares((part @ design[:, shown]).T, actual) for _, shown, part, actual in fixed
    )
