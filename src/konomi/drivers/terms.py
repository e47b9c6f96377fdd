"""Variables and their interactions as the columns of a linear model."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import combinations, product

import numpy as np

from konomi.core.arrays import Floats, Ints
from konomi.core.errors import KonomiError, pick
from konomi.core.result import Note, caution, reading
from konomi.core.tags import stored
from konomi.data.predictors import Predictor, Sample
from konomi.data.table import Table
from konomi.numerics.chance import is_plain

MOST_COEFFICIENTS, MOST_CELLS = 1000, 200_000_000
Term = tuple[int, ...]


@stored("terms")
@dataclass(frozen=True)
class Terms:
    """A category has a column for each level but its reference. With `effects` they sum to zero.

    `kept` numbers the columns that are no combination of earlier ones.
    """

    predictors: tuple[Predictor, ...]
    references: tuple[float, ...]  # a level's code; or for effects, a number's mean
    terms: tuple[Term, ...]
    effects: bool
    kept: tuple[int, ...] | None = None

    def name(self, term: Term) -> str:
        return " × ".join(self.predictors[at].name for at in term)

    def _levels(self, at: int) -> list[str]:
        return [
            own
            for code, own in enumerate(self.predictors[at].levels)
            if code != self.references[at]
        ] or [""]

    @cached_property
    def columns(self) -> list[tuple[Term, str]]:
        """Each column's term and level."""
        every = [
            (term, " × ".join(filter(None, levels)))
            for term in self.terms
            for levels in product(*map(self._levels, term))
        ]
        return every if self.kept is None else [every[at] for at in self.kept]

    @property
    def complete(self) -> bool:
        return len(self.columns) == len(replace(self, kept=None).columns)

    @cached_property
    def spans(self) -> dict[Term, Ints]:
        owners = [term for term, _ in self.columns]
        return {
            term: np.flatnonzero([own == term for own in owners]) for term in dict.fromkeys(owners)
        }

    def coded(self, at: int, values: Floats) -> Floats:
        if not (count := len(self.predictors[at].levels)):
            return values[:, None] - self.references[at]
        coding = np.delete(np.eye(count + 1, count), int(self.references[at]), axis=1)
        coding[int(self.references[at])], coding[-1] = -self.effects, np.nan
        return coding[np.nan_to_num(values, nan=-1).astype(int)]

    def crossed(self, parts: Sequence[Floats]) -> Floats:
        """The columns, from each predictor's own."""
        blocks = [
            reduce(
                lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(a), -1),
                [parts[at] for at in term],
            )
            for term in self.terms
        ]
        whole = np.hstack([np.zeros((len(parts[0]), 0)), *blocks])
        return (
            whole
            if self.kept is None or len(self.kept) == whole.shape[1]
            else whole[:, list(self.kept)]
        )

    def matrix(self, values: Sequence[Floats]) -> Floats:
        return self.crossed([self.coded(at, own) for at, own in enumerate(values)])

    def centred(self, sample: Sample) -> Floats:
        """The same model, with each term taken at the average of what it interacts with.

        A term's test and its share then depend on no reference level, and on no number's zero.
        """
        parts = [self.coded(at, own.values) for at, own in enumerate(sample.variables)]
        return self.crossed([own - np.average(own, 0, sample.weights) for own in parts])

    def read(self, table: Table) -> Floats:
        """New rows need only the variables that are in a term."""
        used = {at for term in self.terms for at in term}
        return self.matrix(
            [
                own.read(table) if at in used else np.zeros(len(table))
                for at, own in enumerate(self.predictors)
            ]
        )

    def only(self, terms: Sequence[Term]) -> "Terms":
        every = [
            (at, term)
            for at, (term, _) in enumerate(replace(self, kept=None).columns)
            if term in terms
        ]
        kept = tuple(
            new for new, (at, _) in enumerate(every) if self.kept is None or at in self.kept
        )
        return replace(self, terms=tuple(term for term in self.terms if term in terms), kept=kept)


def factors_in(text: str) -> list[str]:
    return [part.strip() for part in re.split("[*×]", text)]


def design_of(
    sample: Sample,
    interactions: Sequence[str],
    baseline: Sequence[str],
    notes: list[Note],
    effects: bool = False,
    spare: bool = True,
) -> tuple[Terms, Floats]:
    """An interaction brings its lower orders. With `spare`, the rows must outnumber the columns."""
    names, variables = [own.name for own in sample.variables], sample.variables
    references = [
        np.average(own.values, weights=sample.weights) if effects and not own.levels else 0.0
        for own in variables
    ]

    def position(name: str, parameter: str) -> int:
        return names.index(
            pick(sample.table.column(name, parameter), names, "choice.no_attribute", parameter)
        )

    for name, _, level in (text.partition("=") for text in baseline):
        own = variables[at := position(name.strip(), "baseline")]
        references[at] = own.levels.index(
            pick(level.strip(), own.levels, "choice.no_level", "baseline", attribute=own.name)
        )
    wanted = [
        sorted({position(name, "interactions") for name in factors_in(text)})
        for text in interactions
    ]
    crossed = {
        part
        for own in wanted
        for size in range(2, len(own) + 1)
        for part in combinations(own[:8], size)
    }
    listed = (
        *((at,) for at in range(len(names))),
        *sorted(crossed, key=lambda term: (len(term), term)),
    )
    size = sum(math.prod(max(len(variables[at].levels) - 1, 1) for at in term) for term in listed)
    if size > MOST_COEFFICIENTS or size * len(sample) > MOST_CELLS:
        raise KonomiError(
            "model.too_large", "columns", count=size, limit=MOST_COEFFICIENTS, cells=MOST_CELLS
        )
    terms = Terms(
        tuple(own.about for own in variables), tuple(map(float, references)), listed, effects
    )
    x = terms.matrix([own.values for own in variables])
    if size >= len(sample) - 1 and not crossed:
        if spare:
            raise KonomiError("model.few_rows", "columns", rows=len(sample), count=size + 1)
        return terms, x
    terms = _independent(terms, x, notes)
    if len(terms.columns) >= len(sample) - 1 and spare:
        raise KonomiError(
            "model.few_rows", "interactions", rows=len(sample), count=len(terms.columns) + 1
        )
    return terms, x if len(terms.columns) == size else x[:, list(terms.kept or ())]


def scatter_of(values: Floats, weights: Floats) -> Floats:
    """Weighted sums of squares and products about the means."""
    centred = (values - weights @ values / weights.sum()) * np.sqrt(weights)[:, None]
    return centred.T @ centred


def sweep(matrix: Floats, at: int) -> None:
    """Regress everything on one more column, in place. Sweeping it again takes it out."""
    pivot, row, column = matrix[at, at], matrix[at].copy(), matrix[:, at].copy()
    matrix -= np.outer(column, row / pivot)
    matrix[at], matrix[:, at], matrix[at, at] = row / pivot, -column / pivot, 1 / pivot


def _independent(terms: Terms, x: Floats, notes: list[Note]) -> Terms:
    matrix, columns, kept = scatter_of(x, np.ones(len(x))), terms.columns, list[int]()
    scale = np.sqrt(matrix.diagonal())
    matrix /= np.outer(*[np.where(scale > 1e-13 * np.abs(x).max(axis=0), scale, np.inf)] * 2)
    lost: dict[Term, set[Term]] = {}
    for at, (term, _) in enumerate(columns):
        if matrix[at, at] > 1e-9:
            sweep(matrix, at)
            kept.append(at)
        else:
            lost.setdefault(term, set()).update(
                columns[own][0] for own in kept if abs(matrix[own, at]) > 1e-6
            )
    for term, others in lost.items():
        partners = [terms.name(own) for own in sorted(others - {term})]
        notes.append(
            caution(
                "model.collinear" if len(term) == 1 else "model.empty_cells",
                name=terms.name(term),
                others=partners,
            )
        )
    return replace(terms, kept=tuple(kept))


def needs_robust_errors(sample: Sample, notes: list[Note]) -> bool:
    if is_plain(sample.weights, sample.people):
        return False
    notes.append(reading("model.robust" if sample.people is None else "model.clustered"))
    return True
