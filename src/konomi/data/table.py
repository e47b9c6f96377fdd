"""A survey table, and the codebook that travels with it."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from konomi.catalogue import Entry
from konomi.core.arrays import Bools
from konomi.core.errors import KonomiError, fold, pick
from konomi.core.messages import Label, Message, say
from konomi.core.options import split_list
from konomi.core.result import Note, Origin, caution, reading
from konomi.data import headings
from konomi.data.codebook import Codebook, Kind, Role, Source, Topic, Variable
from konomi.data.declarations import Declaration, Declarations
from konomi.data.detect import shared_scales
from konomi.data.detect.levels import Surroundings
from konomi.data.detect.tally import Tally
from konomi.data.detect.variables import read_variable
from konomi.data.headings import bare_name
from konomi.data.values import label

LONGEST_CAPTION, MOST_COUNTED = 48, 1_000_000


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Table:
    """`frame` holds the cleaned cells: numbers as numbers, and no answer as an empty cell."""

    frame: pd.DataFrame
    name: Label  # of the file
    rows: pd.Index  # each row's number in the file, or its label in the DataFrame
    from_file: bool = False
    first_row: int = 1  # the number in the file of the first row of data
    # Further files, each with the row after which it starts.
    appended: tuple[tuple[int, Label], ...] = ()
    decimal: str = "."
    tool: str = ""  # the survey tool that wrote it
    notes: tuple[Note, ...] = ()
    declared: Declarations = field(default_factory=dict)  # by the file, until there is a codebook
    codebook: Codebook = field(default_factory=Codebook)
    origin: Origin = field(default_factory=Origin)
    read_again: Callable[[dict[str, Any]], "Table"] | None = None  # with further corrections

    @property
    def columns(self) -> list[str]:
        return self.frame.columns.tolist()

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, column: str) -> pd.Series:
        return self.frame[column]

    def __repr__(self) -> str:
        return "\n".join([repr(self.frame), *map(str, self.notes)])

    def variable(self, column: str) -> Variable:
        """The codebook's record. A column that an analysis made gets one from its cells."""
        if column in self.codebook.variables:
            return self.codebook[column]
        cells, declared = self[column], Declaration(has_codes=False)
        if isinstance(cells.dtype, pd.CategoricalDtype):
            labels = {label(name): label(name) for name in cells.dtype.categories}
            declared = Declaration(value_labels=labels, ordered=bool(cells.dtype.ordered))
        around = Surroundings(self.decimal, writes_na=False, has_products=True)
        return read_variable(Tally.of(cells, self.decimal), declared, around)

    @cached_property
    def texts(self) -> dict[str, str]:
        """Each column's question, or else its name."""
        labels = {variable.name: variable.label for variable in self.codebook}
        return {column: labels.get(column) or column for column in self.columns}

    def grid_part(self, column: str) -> tuple[str, str]:
        """The question and the row of a grid's column, or two empty texts."""
        variable = self.codebook.variables.get(column)
        return (variable.question, variable.item) if variable and variable.item else ("", "")

    @cached_property
    def grids(self) -> dict[str, list[str]]:
        """The columns of each question that has several."""
        present = {
            question: [column for column in columns if column in self.frame]
            for question, columns in self.codebook.questions.items()
        }
        return {question: columns for question, columns in present.items() if columns}

    @property
    def weight(self) -> str | None:
        """The column of weights to apply. Asks, if there are several to choose from."""
        if len(self.codebook.weights) > 1:
            raise KonomiError("codebook.which_weight", "weight", columns=self.codebook.weights)
        column = next(iter(self.codebook.weights), None)
        if column and (doubt := self.codebook[column].doubts.get(Topic.ROLE)):
            raise KonomiError(doubt.id, "weight", **doubt.args)
        return column

    def weighted_for(self, entry: Entry, named: Collection[str]) -> tuple[Self, list[Note]]:
        """The table with the weights that an analysis applies, and the notes that say so.

        A column that only looks like weights is none, if the user names it as a variable.
        """
        weights = [self.codebook[column] for column in self.codebook.weights]
        is_asked_for = any(variable.is_named_weight for variable in weights)
        if is_asked_for and entry.weights == "none":
            raise KonomiError(
                "codebook.cannot_weight", "weight", analysis=entry.name.replace("_", "-")
            )
        typed = set(map(fold, named))
        kept = tuple(
            v.name
            for v in weights
            if fold(v.name) not in typed or v.source(Topic.ROLE) is Source.DECLARED
        )
        table = replace(self, codebook=replace(self.codebook, weights=kept))
        unweighted = replace(self, codebook=replace(self.codebook, weights=()))
        if entry.weights != "any" and not is_asked_for:
            return unweighted, table.weight_notes(is_applied=False)
        if entry.weights == "any" and table.weight and table._counts_people(table.weight):
            rows = np.arange(len(self)).repeat(self[table.weight].to_numpy(int))
            frame = self.frame.iloc[rows].reset_index(drop=True)
            note = reading("codebook.counted", column=table.weight, count=len(rows))
            return replace(unweighted, frame=frame, rows=self.rows[rows]), [note]
        return table, table.weight_notes(is_applied=True)

    def _counts_people(self, column: str) -> bool:
        """Whether this is a frequency table, with a row for each combination of answers."""
        if self.codebook.respondent or not headings.has_usual_name(column, "names.count"):
            return False
        counts, answers = (
            pd.to_numeric(self[column], errors="coerce"),
            self.frame.drop(columns=column),
        )
        are_whole = ((counts >= 0) & (counts % 1 == 0)).all() and 0 < counts.sum() <= MOST_COUNTED
        return bool(are_whole and not answers.duplicated().any())

    def weight_notes(self, is_applied: bool) -> list[Note]:
        """Whether a result is weighted, and any column that might have weighted it."""
        if is_applied and self.weight:
            return [reading("choice.weighted", column=self.weight)]
        if self.codebook.weights:
            return [caution("codebook.weights_not_used", column=self.codebook.weights)]
        doubts = [
            v.doubts[Topic.ROLE]
            for v in self.codebook
            if v.role is Role.ANSWER and Topic.ROLE in v.doubts
        ]
        return [reading("codebook.unweighted"), *(Note("caution", doubt) for doubt in doubts)]

    def for_results(self) -> dict[str, Any]:
        """What a result keeps, to name its columns and to read new rows alike."""
        book = self.codebook
        scales, codes, mirrors = {}, {}, {}
        for variable in book:
            if variable.role is not Role.ANSWER or variable.separator or variable.parent:
                continue
            if variable.kind is Kind.SCALE:
                no_answers = {level.label: math.nan for level in variable.no_answers}
                scales[variable.name] = variable.points | no_answers
            recoded = {
                level.code: None if level.missing else level.label
                for level in variable.levels
                if level.missing or level.label != level.code
            }
            if recoded:
                codes[variable.name] = recoded
            if variable.is_reversed and variable.ends and not variable.points:
                mirrors[variable.name] = variable.ends
        options_of = {
            question: tuple(book[column].item for column in columns)
            for question, columns in book.multiple.items()
        }
        return {
            "captions": self._captions(),
            "scales": scales,
            "codes": codes,
            "mirrors": mirrors,
            "options_of": options_of,
        }

    def _captions(self) -> dict[str, str]:
        """What reports call a column whose name is a code, or repeats a long question."""
        rows = [self.grid_part(column)[1] for column in self.columns]
        alone = pd.Series(rows).duplicated(keep=False).eq(False)
        captions: dict[str, str] = {}
        for question, columns in self.grids.items():
            # A question that only has a code is known by what its rows' labels share.
            first = self.codebook[columns[0]]
            if wording := first.label.rpartition(first.item)[0].rstrip(" -–:["):
                captions[question] = f"{wording[:LONGEST_CAPTION]} ({question})"
        for column, row, is_alone in zip(self.columns, rows, alone, strict=True):
            if self.texts[column] != column:
                text = row or self.texts[column]
                if len(text) > LONGEST_CAPTION:
                    text = f"{text[: LONGEST_CAPTION - 1]}…"
                captions[column] = (
                    text if bare_name(column) in bare_name(text) else f"{text} ({column})"
                )
            elif row and bare_name(row) not in bare_name(column):
                captions[column] = f"{row} ({column})"
            elif row and is_alone and len(column) > len(row) + 12:
                captions[column] = row
        return captions

    def column(self, name: str, parameter: str) -> str:
        """The column that the user named: in any letter case, by its number, or by part of its
        question.
        """
        if name in self.frame:
            return name
        found = headings.candidates(name, self.texts)
        if len(found) > 1 and found[0] not in self.codebook.multiple:
            raise KonomiError("export.several_columns", parameter, name=name, columns=found)
        return (
            found[0]
            if found
            else pick(name, self.columns, "io.no_column", parameter, file=self.name)
        )

    def columns_named(self, names: Iterable[str], parameter: str) -> list[str]:
        """A name may also stand for a range, a pattern, a list, or the columns of one question."""
        found = []
        questions = {fold(question): columns for question, columns in self.grids.items()}
        for name in names:
            if name in self.frame:
                found += [name]
                continue
            columns = questions.get(fold(name)) or headings.candidates(name, self.texts)
            if len({self.grid_part(column)[0] or column for column in columns}) > 1:
                columns = []
            if not columns and len(parts := split_list(name)) > 1:
                columns = self.columns_named(parts, parameter)
            found += columns or headings.run_of(name, self.texts) or [self.column(name, parameter)]
        return list(
            dict.fromkeys(part for column in found for part in self._options_or_itself(column))
        )

    def _options_or_itself(self, column: str) -> list[str]:
        variable = self.codebook.variables.get(column)
        if variable is None or not variable.separator:
            return [column]
        return self.grids.get(column) or [column]

    def find(self, name: str | None, parameter: str) -> str | None:
        """The column that an option names, if it was given."""
        return None if name is None else self.column(name, parameter)

    def place(self, position: int, column: str | None = None) -> Message:
        """Where a row or cell is, in the words that let its owner find it."""
        kind = "io.place_file" if self.from_file else "io.place_frame"
        file, number = self.name, self.rows[position]
        for start, name in self.appended:
            if self.rows[position] > start:
                file, number = name, self.rows[position] - start
        row = say(kind, file=file, row=str(number))
        return row if column is None else say("io.place_cell", row=row, column=column)

    def on_one_scale(self, columns: Iterable[str]) -> Self:
        """For comparing these columns with each other."""
        rescored = shared_scales.on_one_scale([self.variable(column) for column in columns])
        return replace(self, codebook=self.codebook.including(*rescored)) if rescored else self

    def noting(self, *notes: Note) -> Self:
        return replace(self, notes=self.notes + notes)

    def with_columns(self, columns: Mapping[str, Any]) -> Self:
        """With these cells in place of the columns of the same names, or after the others."""
        return replace(self, frame=self.frame.assign(**columns))

    def stacked(self, copies: int, without: Collection[str], added: pd.DataFrame) -> "Table":
        """The rows `copies` times over, with other columns.

        Each keeps its respondent and its place in the file.
        """
        rows, respondent = np.tile(np.arange(len(self)), copies), self.codebook.respondent
        kept = self.frame.drop(columns=[c for c in self.columns if c in without or c in added])
        kept = kept if respondent else kept.assign(respondent=np.arange(len(self)) + 1)
        frame = pd.concat([kept.take(rows).reset_index(drop=True), added], axis=1)
        variables = {v.name: v for v in self.codebook if v.name in kept}
        codebook = replace(
            self.codebook, variables=variables, respondent=respondent or "respondent"
        )
        return replace(self, frame=frame, rows=self.rows[rows], codebook=codebook)

    def keeping(self, kept: Bools) -> Self:
        return replace(self, frame=self.frame[kept].reset_index(drop=True), rows=self.rows[kept])
