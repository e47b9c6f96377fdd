"""What the result of every choice model can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import pandas as pd

from konomi.choice.coding import Coding
from konomi.choice.layouts.recognise import Layout
from konomi.choice.new_tasks import NewTasks, read_new_tasks
from konomi.choice.tasks import probabilities
from konomi.core.arrays import Floats
from konomi.core.parallel import each, working
from konomi.core.result import Result


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ChoiceResult(Result, ABC):
    coding: Coding
    layout: Layout

    @abstractmethod
    def tastes(self, new: NewTasks, individual: bool) -> tuple[Floats, Floats]:
        """Coefficient vectors, one a row; and each new respondent's probability of having each."""

    def predict(
        self, tasks: Any, *, none: bool | None = None, individual: bool = False
    ) -> pd.DataFrame:
        """The probability of each alternative in new tasks.

        `tasks` is laid out as the fitted data was, or has one row for each product. `none` adds
        a None alternative to every task, or leaves it out; by default it does as the data did.
        `individual` uses what the fit learnt about each respondent, matched by ID.
        """
        with working():
            new = read_new_tasks(tasks, self.coding, self.layout, none)
            betas, mixing = self.tastes(new, individual)

            def of_block(people: slice) -> Floats:
                start = new.tasks.starts_of(people)
                person = new.tasks.person[new.tasks.tasks_of(people)].repeat(start[1:] - start[:-1])
                by_taste = probabilities(betas @ new.tasks.design(people), start)
                return (by_taste * mixing[person].T).sum(axis=0)

            return new.labelled(each(of_block, new.tasks.blocks))
