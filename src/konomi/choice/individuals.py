"""Each respondent's own tastes: the result that holds them, and their tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from konomi.choice.part_worths import PartWorths, as_shares
from konomi.choice.read import Choices
from konomi.choice.result import ChoiceResult
from konomi.choice.tastes import Tastes
from konomi.core.arrays import Floats, Singles
from konomi.core.messages import Message, say
from konomi.core.parallel import each
from konomi.core.result import Contents, View
from konomi.core.tags import stored
from konomi.numerics.inference import Interval

MOST_DRAWS, FEWEST_DRAWS, MOST_NUMBERS = 200, 48, 2**25  # kept for all respondents together


# A market this large needs few draws of each person, and nobody reads their intervals.
CROWD, DRAWS_IN_A_CROWD = 100_000, 8


def draws_to_keep(people: int, size: int) -> int:
    if people > CROWD:
        return DRAWS_IN_A_CROWD
    return int(np.clip(MOST_NUMBERS // (people * size), FEWEST_DRAWS, MOST_DRAWS))


def add_individual_table(
    contents: Contents,
    ids: pd.DataFrame,
    name: str,
    columns: list[str],
    values: Floats,
    style: str,
    caption: Message | None = None,
) -> None:
    """A row for each respondent, under the user's own labels."""
    columns = [f"{column}." if column in ids else column for column in columns]
    view = View(
        say(f"population.{name}"),
        caption or say(f"population.{name}_caption"),
        "appendix",
        headings={column: column for column in columns},
        styles=dict.fromkeys(columns, style),
    )
    contents.add_table(name, pd.concat([ids, pd.DataFrame(values, columns=columns)], axis=1), view)


@stored("respondents")
@dataclass(frozen=True, eq=False)
class Respondents:
    ids: pd.DataFrame
    weights: Floats
    means: Floats  # by respondent and coefficient
    draws: Singles  # by respondent, draw and coefficient

    @classmethod
    def of(cls, data: Choices, means: Floats, draws: Singles) -> "Respondents":
        ids = pd.DataFrame({"respondent": data.people.ids})
        return cls(ids, data.people.weights, means, draws)

    @property
    def tastes(self) -> Tastes:
        return Tastes.equally(self.draws)

    def sample(self, count: int) -> Singles:
        """Draws of equally likely people: each respondent's, as often as their weight asks."""
        places = (np.arange(count) + 0.5) / count * self.weights.sum()
        return self.draws[
            np.searchsorted(self.weights.cumsum(), places), np.arange(count) % self.draws.shape[1]
        ]

    def add_to(self, contents: Contents, worths: PartWorths) -> None:
        raw, centred = (
            self.means @ own.contrasts.T for own in (worths, PartWorths.centred(worths.coding))
        )
        ranges = worths.ranges(raw)
        add_individual_table(
            contents, self.ids, "individual_part_worths", worths.columns, raw, "3f"
        )
        if worths.rows:
            scale = 100 / ranges.mean(axis=1, keepdims=True).clip(min=1e-12)
            add_individual_table(
                contents, self.ids, "zero_centred_diffs", worths.columns, centred * scale, "1f"
            )
            add_individual_table(
                contents,
                self.ids,
                "individual_importance",
                list(worths.rows),
                as_shares(ranges),
                "1%",
            )
        if len(raw) <= CROWD:
            self._add_intervals(contents, worths, raw)

    def _add_intervals(self, contents: Contents, worths: PartWorths, raw: Floats) -> None:
        def of_people(first: int) -> Floats:
            found = Interval.of_draws(
                (self.draws[first : first + 256] @ worths.contrasts.T).swapaxes(0, 1)
            )
            return np.stack([found.std_error, found.low, found.high])

        people, points = raw.shape
        numbers = np.hstack(each(of_people, range(0, people, 256))).reshape(3, -1)
        labels = pd.DataFrame(worths.labels).take(np.tile(np.arange(points), people))
        table = labels.reset_index(drop=True).assign(
            part_worth=raw.ravel(), **dict(zip(("std_error", "low", "high"), numbers, strict=True))
        )
        table.insert(0, "respondent", self.ids["respondent"].repeat(points).array)
        contents.add_table(
            "individual_intervals", table, View(say("population.intervals"), place="appendix")
        )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class IndividualResult(ChoiceResult):
    respondents: Respondents

    def own_tastes(self) -> tuple[pd.Series, Tastes]:
        return self.respondents.ids["respondent"], self.respondents.tastes
