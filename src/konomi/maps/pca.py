"""`pca`: the few axes along which many measures vary together."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from scipy.special import stdtrit

from konomi.core.analysis import analysis
from konomi.core.arrays import Bools, Floats
from konomi.core.errors import KonomiError
from konomi.core.messages import say
from konomi.core.options import COLUMNS, DEFAULT_SEED, FLAG, Seed, one_of, whole_number
from konomi.core.result import Contents, finding, reading
from konomi.data.table import Table
from konomi.maps.axes import Axes, AxisNames, AxisNumbers, flips
from konomi.maps.correlations import Correlations, Missing, add_eigenvalues, read_correlations
from konomi.maps.result import LinearPlacer, MapResult, map_fields
from konomi.numerics import rotation as rotations
from konomi.numerics.inference import SIGNIFICANCE

LEAST_LOADING, SURE_LOADING = 0.3, 0.7
Rotation = Annotated[str, one_of(*rotations.ROTATIONS)]
Count = Annotated[int | None, whole_number(1, 200)]
SampleSize = Annotated[int | None, whole_number(3, 10**9)]


@dataclass(frozen=True, eq=False)
class Solution:
    """Components or factors, once rotated and flipped."""

    correlations: Correlations
    axes: Axes
    loadings: Floats  # the pattern, where axes correlate
    between: Floats  # the axes' correlations
    weights: Floats  # take an item's distance from its mean to scores
    clear_count: int  # how many axes stand out from chance, before rotation
    clear: Bools  # which of these axes may be interpreted

    @property
    def verdict(self) -> dict[str, Any]:
        return {"beats_chance": self.clear_count > 0, "clear_axes": self.clear_count}

    @property
    def least_loading(self) -> float:
        """To be named, an item needs a loading that chance would seldom give any of them."""
        if (size := self.correlations.size) is None:
            return LEAST_LOADING
        df = max(size - 2, 1)
        t_value = stdtrit(df, 1 - SIGNIFICANCE / 2 / len(self.loadings))
        return float(np.clip(t_value / np.sqrt(df + t_value**2), LEAST_LOADING, SURE_LOADING))

    @property
    def placer(self) -> LinearPlacer | None:
        found = self.correlations
        return (
            LinearPlacer(tuple(found.names), found.mean, self.weights) if found.measures else None
        )

    @property
    def scores(self) -> Floats:
        if self.correlations.measures is None:
            return np.zeros((0, len(self.axes)))
        return (
            self.correlations.measures.values @ self.weights - self.correlations.mean @ self.weights
        )

    def lead_with_verdict(self, contents: Contents, counting: Contents) -> None:
        """If no axis stands out, the finding of `add_eigenvalues` comes first."""
        if not self.clear_count:
            contents.notes[:0] = [note for note in counting.notes if note.kind == "finding"]
            counting.notes = [note for note in counting.notes if note.kind != "finding"]

    def add_loadings(self, contents: Contents, **more: Any) -> None:
        axes, names, oblique = (
            self.axes,
            self.correlations.names,
            not np.allclose(self.between, np.eye(len(self.axes))),
        )
        contents.notes += axes.meanings(names, self.loadings, self.least_loading, self.clear)
        communality = (self.loadings * (self.loadings @ self.between)).sum(axis=1)
        axes.add_loadings(
            contents,
            names,
            self.loadings,
            say("map.pattern_caption" if oblique else "map.loadings_caption"),
            communality=communality,
            **more,
        )
        if oblique:
            table = axes.table({"axis": np.arange(len(axes)) + 1}, self.between)
            contents.add_table(
                "axis_correlations", table, axes.view(say("map.axis_correlations"), place="summary")
            )
            table = axes.table({"item": names}, self.loadings @ self.between)
            contents.add_table("structure", table, axes.view(say("map.structure")))

    def add_scores(self, contents: Contents) -> dict[str, Any]:
        """Returns the fields of a map of the rows."""
        measures, scores, axes = self.correlations.measures, self.scores, self.axes
        if measures:
            title = say(f"map.{axes.word}_scores")
            contents.add_table(
                "scores",
                axes.table({"name": measures.labels}, scores),
                axes.view(title, place="appendix"),
            )
            contents.figures["scores"] = axes.figure(
                title, None, [axes.marks("point", "", scores, measures.labels)]
            )
        return map_fields(axes, measures.labels if measures else [], scores, self.placer)


def mostly_clear(loadings: Floats, turn: Floats, count: int) -> Bools:
    """Which rotated axes owe most of their variance to the first `count` unrotated ones."""
    parts = (loadings**2).sum(axis=0)[:, None] * turn**2
    return np.asarray(parts[:count].sum(axis=0) > parts.sum(axis=0) / 2)


def components_of(
    correlations: Correlations,
    contents: Contents,
    count: int | None,
    rotation: str,
    standardised: bool,
    axis_options: tuple[AxisNames, AxisNumbers, AxisNumbers],
    seed: int,
    covariance: bool = False,
    least: int = 2,
) -> Solution:
    """Raw scores have the variance that their axis explains, and standardised ones have 1."""
    names, flip, shown = axis_options
    unit = np.ones(len(correlations.names)) if covariance else correlations.deviations
    values, vectors = (
        part[..., ::-1] for part in np.linalg.eigh(correlations.covariance / np.outer(unit, unit))
    )
    rank = int((values > 1e-10 * values[0]).sum())
    if (count or 0) > rank:
        raise KonomiError("map.many_axes", "components", count=count, most=rank)
    clear_count, usual = add_eigenvalues(contents, correlations, values[:rank], seed)
    count = count or min(max(usual, least, len(names), *shown), rank)
    values, total, vectors = values[:count], values[:rank].sum(), vectors[:, :count]
    loadings = vectors * np.sqrt(values)
    turn = rotations.rotation(loadings, rotation) * flips(flip, count)
    explained = rotations.contributions(loadings, turn)
    axes = Axes.of("component", explained / total, names, shown)
    weights = (
        (vectors / np.sqrt(values))
        @ np.linalg.inv(turn).T
        * (1 if standardised else np.sqrt(explained))
        / unit[:, None]
    )
    if rotation == rotations.NO_ROTATION:
        table = axes.table({"item": correlations.names}, vectors @ turn)
        contents.add_table("eigenvectors", table, axes.view(say("map.eigenvectors")))
    contents.notes += [
        reading("map.of_covariances" if covariance else "map.of_correlations"),
        reading(f"map.{rotation}_rotation"),
        reading("map.standardised_scores" if standardised else "map.raw_scores"),
    ]
    as_correlations = loadings @ turn * (unit / correlations.deviations)[:, None]
    return Solution(
        correlations,
        axes,
        as_correlations,
        rotations.correlations_after(turn),
        weights,
        clear_count,
        mostly_clear(loadings, turn, clear_count),
    )


@analysis
def pca(
    table: Table,
    *,
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    components: Count = None,
    rotation: Rotation = rotations.NO_ROTATION,
    standardised: Annotated[bool, FLAG] = False,
    covariance: Annotated[bool, FLAG] = False,
    names: AxisNames = (),
    flip: AxisNumbers = (),
    axes: AxisNumbers = (),
    missing: Missing = None,
    sample_size: SampleSize = None,
    seed: Seed = DEFAULT_SEED,
) -> MapResult:
    """Principal components of a table's numbers, or of a correlation matrix."""
    contents, counting = Contents(), Contents()
    found = read_correlations(table, columns, missing, sample_size, contents.notes)
    solution = components_of(
        found, counting, components, rotation, standardised, (names, flip, axes), seed, covariance
    )
    explained = sum(solution.axes.shares)
    solution.lead_with_verdict(contents, counting)
    contents.notes.append(
        finding(
            "map.components_explain",
            count=len(solution.axes),
            items=len(found.names),
            share=explained,
        )
    )
    solution.add_loadings(contents)
    fields = solution.add_scores(contents)
    contents.extend(counting)
    stats = {
        "rows": len(found.measures.values) if found.measures else sample_size,
        "items": len(found.names),
        "components": len(solution.axes),
        "variance_explained": explained,
        **solution.verdict,
    }
    return MapResult(
        title=say("map.pca_title"), stats=stats, **contents.fields(table.notes), **fields
    )
