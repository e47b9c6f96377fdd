"""A survey table, and the codebook that travels with it."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from konomi.core.arrays import Bools
from konomi.core.errors import fold, pick
from konomi.core.messages import Label, Message, say
from konomi.core.result import Note, Origin

RESPONDENT_NAMES = (
    *("respondent", "respondentid", "respid", "resp", "sysrespnum", "responseid", "id"),
    *(
        "household",
        "householdid",
        "subject",
        "person",
        "回答者",
        "回答者id",
        "回答者番号",
        "評価者",
    ),
)


@dataclass(frozen=True)
class Codebook:
    """What is known about a table beyond its cells."""

    name: Label
    rows: pd.Index  # each row's number in the file, or its label in the DataFrame
    from_file: bool = False
    decimal: str = "."
    respondent: str | None = None
    joined: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """`frame` holds the cleaned cells: numbers as numbers, and only empty cells as missing."""

    frame: pd.DataFrame
    codebook: Codebook
    origin: Origin

    @property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, column: str) -> pd.Series:
        return self.frame[column]

    def __repr__(self) -> str:
        return "\n".join([repr(self.frame), *map(str, self.codebook.notes)])

    def column(self, name: str, parameter: str) -> str:
        """The column that the user named, whatever its letter case or width."""
        return pick(name, self.columns, "io.no_column", parameter, file=self.codebook.name)

    def find(self, name: str | None, parameter: str, usual: Collection[str] = ()) -> str | None:
        """The named column; or, if none was named, the first that has one of the usual names."""
        if name is not None:
            return self.column(name, parameter)
        bare = {bare_name(column): column for column in reversed(self.columns)}
        return next((bare[known] for known in usual if known in bare), None)

    def place(self, position: int, column: str | None = None) -> Message:
        """Where a row or cell is, in the words that let its owner find it."""
        kind = "io.place_file" if self.codebook.from_file else "io.place_frame"
        row = say(kind, file=self.codebook.name, row=str(self.codebook.rows[position]))
        return row if column is None else say("io.place_cell", row=row, column=column)

    def noting(self, *notes: Note) -> Self:
        return replace(self, codebook=replace(self.codebook, notes=self.codebook.notes + notes))

    def keeping(self, kept: Bools) -> Self:
        codebook = replace(self.codebook, rows=self.codebook.rows[kept])
        return replace(self, frame=self.frame[kept].reset_index(drop=True), codebook=codebook)


def bare_name(name: str) -> str:
    return re.sub(r"[\s._-]", "", fold(name))
