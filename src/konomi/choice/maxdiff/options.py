"""The reading options of MaxDiff data."""

from dataclasses import dataclass
from typing import Annotated

from konomi.choice.options import TaskOptions
from konomi.core.options import COLUMN, COLUMNS


@dataclass(frozen=True, kw_only=True)
class MaxDiffOptions(TaskOptions):
    item: Annotated[str | None, COLUMN] = None
    best: Annotated[tuple[str, ...], COLUMNS] = ()
    worst: Annotated[tuple[str, ...], COLUMNS] = ()
    anchor: Annotated[tuple[str, ...], COLUMNS] = ()
    dual_anchor: Annotated[tuple[str, ...], COLUMNS] = ()

    @property
    def question_kinds(self) -> tuple[str, ...]:
        return ("maxdiff",)
