"""The reading options that every choice model accepts."""

from dataclasses import dataclass
from typing import Annotated, Any

from konomi.core.options import ASSIGNMENTS, COLUMN, COLUMNS, FILE, FLAG, NAMES, PRODUCTS, TEXT
from konomi.io.options import TableOptions


@dataclass(frozen=True, kw_only=True)
class ChoiceOptions(TableOptions):
    choice: Annotated[tuple[str, ...], COLUMNS] = ()
    rank: Annotated[tuple[str, ...], COLUMNS] = ()
    task: Annotated[str | None, COLUMN] = None
    alternative: Annotated[str | None, COLUMN] = None
    alternatives: Annotated[tuple[str, ...], NAMES] = ()
    design: Annotated[Any, FILE] = None
    levels: Annotated[Any, FILE] = None
    version: Annotated[str | None, COLUMN] = None
    available: Annotated[str | None, COLUMN] = None
    none: Annotated[str | None, TEXT] = None
    would_buy: Annotated[tuple[str, ...], COLUMNS] = ()
    skip_unanswered: Annotated[bool | None, FLAG] = None
    weight: Annotated[str | None, COLUMN] = None
    attributes: Annotated[tuple[str, ...], COLUMNS] = ()
    ignore: Annotated[tuple[str, ...], COLUMNS] = ()
    linear: Annotated[tuple[str, ...], COLUMNS] = ()
    categorical: Annotated[tuple[str, ...], COLUMNS] = ()
    groups: Annotated[tuple[str, ...], ASSIGNMENTS] = ()
    constants: Annotated[bool | None, FLAG] = None
    interactions: Annotated[tuple[str, ...], PRODUCTS] = ()
    baseline: Annotated[tuple[str, ...], ASSIGNMENTS] = ()
