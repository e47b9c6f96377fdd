"""PROFIT and PREFMAP: a vector or an ideal point for each property or judge, on a given map."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from konomi.core.arrays import Bools, Floats
from konomi.core.errors import KonomiError
from konomi.core.figures import MarkKind, Marks
from konomi.core.messages import say
from konomi.core.parallel import heed_stop
from konomi.core.result import Contents, Note, finding
from konomi.maps.axes import Axes
from konomi.maps.open_space import arrows_to
from konomi.numerics.inference import SIGNIFICANCE, holm
from konomi.numerics.scaling import ORDINAL, Scaling

VECTOR, IDEAL, ANTI_IDEAL = "vector", "ideal_point", "anti_ideal_point"
# An ideal point beyond this many radii is drawn as a vector.
MOST_STEPS, MOST_FINDINGS, FURTHEST = (2000, 8, 2.5)
WEAK_FIT = 0.4


class Fit(NamedTuple):
    slopes: Floats  # by row: for each axis, and then any for the squared distance from the origin
    r_squared: Floats


def standardised(scaling: Scaling, values: Floats) -> Floats:
    """Over each row's known cells, with zeros in the others."""
    centred = np.where(scaling.mass > 0, values - scaling.mean(values), 0)
    return centred / np.sqrt(scaling.mean(centred**2)).clip(min=1e-12)


def fit_rows(values: Floats, terms: Floats, monotone: bool) -> Fit:
    """Regress each row on the terms. Monotone fits rescale the row in turn, and keep its ties."""
    scaling, design = Scaling(values, ORDINAL), np.column_stack([terms, np.ones(len(terms))])
    solvers = np.linalg.pinv(
        np.einsum("jp,pa,pb->jab", scaling.mass, design, design, optimize=True), hermitian=True
    )
    target = standardised(scaling, np.nan_to_num(values))
    before: Floats = np.zeros(len(values))
    for _ in range(MOST_STEPS):
        heed_stop()
        slopes = (solvers @ (target @ design)[..., None])[..., 0]
        fitted = slopes @ design.T
        r_squared = scaling.mean(fitted * target)[:, 0]
        if not monotone or np.mean(r_squared - before) < 1e-9:
            break
        rescaled, before = standardised(scaling, scaling.fit(fitted)), r_squared
        target = np.where(rescaled.any(axis=1, keepdims=True), rescaled, target)
    return Fit(slopes[:, :-1], r_squared.clip(0, 1))


def _fit_p(plain: Floats, bent: Floats, known: Floats, size: int, model: str | None) -> Floats:
    """The F test of each row's linear R². Where both models are tried, they share the 5%."""

    def p_value(r_squared: Floats, terms: int) -> Floats:
        spare = known - terms - 1
        ratio = r_squared * spare / terms / (1 - r_squared).clip(min=1e-12)
        return np.where(spare > 0, fdtrc(terms, spare.clip(min=1), ratio), 1)

    if model == VECTOR:
        return p_value(plain, size)
    either = np.minimum(p_value(plain, size) / 0.8, p_value(bent, size + 1) / 0.2)
    return p_value(bent, size + 1) if model else np.minimum(either, 1)


@dataclass(frozen=True, eq=False)
class Fitted:
    axes: Axes
    names: Sequence[str]
    places: Floats  # of the products
    table: pd.DataFrame  # the R² of every model, and the test between them
    kinds: np.ndarray
    points: Floats  # each row's ideal point, or its vector of length R
    fitted: Floats  # by row and product
    has_peak: Bools  # whether an ideal point clearly beats the vector, among so many rows

    @classmethod
    def of(
        cls,
        axes: Axes,
        places: Floats,
        names: Sequence[str],
        values: Floats,
        monotone: bool,
        model: str | None,
    ) -> "Fitted":
        """By default the ideal point is taken where it clearly beats the vector, by the linear
        F test.
        """
        size, known = places.shape[1], (~np.isnan(values)).sum(axis=1)
        if known.min() < size + 2:
            raise KonomiError(
                "map.few_for_fit",
                name=names[int(known.argmin())],
                count=known.min(),
                least=size + 2,
            )
        curved = np.column_stack([places, (places**2).sum(axis=1)])
        fits = {
            (kind, flag): fit_rows(values, terms, flag)
            for kind, terms in ((VECTOR, places), (IDEAL, curved))
            for flag in {False, monotone}
        }
        spare, plain, bent = (
            known - size - 2,
            fits[VECTOR, False].r_squared,
            fits[IDEAL, False].r_squared,
        )
        ratio = (bent - plain - 1e-12).clip(min=0) * spare / (1 - bent).clip(min=1e-12)
        p_values = np.where(spare > 0, fdtrc(1, spare.clip(min=1), ratio), np.nan)
        table = pd.DataFrame(
            {
                "name": names,
                **{
                    f"{kind}{'_monotone' * flag}_r_squared": fit.r_squared
                    for (kind, flag), fit in sorted(
                        fits.items(), key=lambda p: (p[0][0] != VECTOR, p[0][1])
                    )
                },
                "p_value": p_values,
            }
        )

        vector, ideal = fits[VECTOR, monotone], fits[IDEAL, monotone]
        bends = ideal.slopes[:, -1]
        peaks = (
            -ideal.slopes[:, :-1] / (2 * np.where(np.abs(bends) > 1e-12, bends, np.nan))[:, None]
        )
        wanted = p_values < SIGNIFICANCE if model is None else np.full(len(values), model != VECTOR)
        is_point = wanted & np.isfinite(peaks).all(axis=1)
        arrows = (
            vector.slopes
            * (np.sqrt(vector.r_squared) / np.linalg.norm(vector.slopes, axis=1).clip(min=1e-300))[
                :, None
            ]
        )
        kinds = np.where(is_point, np.where(bends < 0, IDEAL, ANTI_IDEAL), VECTOR)
        table["fit_adjusted_p_value"] = holm(_fit_p(plain, bent, known, size, model))
        has_peak = is_point & (holm(np.nan_to_num(p_values, nan=1)) < SIGNIFICANCE)
        fitted = np.where(
            has_peak[:, None],
            ideal.slopes @ curved.T,
            vector.slopes @ places.T,
        )
        table.insert(1, "fit", kinds)
        table.insert(2, "r_squared", np.where(is_point, ideal.r_squared, vector.r_squared))
        points = np.where(is_point[:, None], peaks, arrows)
        return cls(axes, names, places, table, kinds, points, fitted, has_peak)

    def layers(self, are_judges: bool) -> list[Marks]:
        """A point far off the map acts as a vector there, and is drawn as one."""
        radius, lengths = (
            np.linalg.norm(self.places, axis=1).max(),
            np.linalg.norm(self.points, axis=1),
        )
        far = (self.kinds != VECTOR) & (lengths > FURTHEST * radius)
        sign = np.where(self.kinds == ANTI_IDEAL, -1, 1) * np.sqrt(
            self.table["r_squared"].to_numpy()
        )
        points = np.where(
            far[:, None], self.points * (sign / lengths.clip(min=1e-300))[:, None], self.points
        )
        kinds, names, found = np.where(far, VECTOR, self.kinds), np.array(self.names), []
        marks: dict[str, tuple[MarkKind, int]] = {
            VECTOR: ("ray" if are_judges else "arrow", 2 if are_judges else 1),
            IDEAL: ("ideal", 3),
            ANTI_IDEAL: ("anti_ideal", 4),
        }
        for kind, (shape, colour) in marks.items():
            own = points[kinds == kind]
            labels = [
                say("map.anti", name=name) if kind == ANTI_IDEAL else str(name)
                for name in names[kinds == kind]
            ]
            if len(own):
                found.append(
                    self.axes.marks(
                        shape,
                        say(f"map.{kind}_word"),
                        arrows_to(own, self.places) if kind == VECTOR else own,
                        labels,
                        colour=colour,
                    )
                )
        return found

    def add_to(self, contents: Contents, name: str) -> None:
        table = pd.concat([self.table, self.axes.table({}, self.points)], axis=1)
        contents.add_table(
            name, table, self.axes.view(say(f"map.{name}"), say("map.fits_caption"), "summary")
        )

    def findings(self, products: Sequence[str], level: float = SIGNIFICANCE) -> list[Note]:
        """On properties, of which the clear ones come first."""
        p_values, notes = self.table["fit_adjusted_p_value"].to_numpy(), []
        for at in np.argsort(p_values >= level, kind="stable")[:MOST_FINDINGS]:
            r_squared, kind = self.table["r_squared"][at], self.kinds[at]
            if kind != VECTOR and not self.has_peak[at]:
                straight = self.table.filter(regex=f"^{VECTOR}_").iloc[at, -1]
                r_squared, kind = (straight, VECTOR) if p_values[at] < level else (r_squared, kind)
            sentence = f"property_{kind}" if p_values[at] < level else "unclear_property"
            notes.append(
                finding(
                    f"map.{'weak_property' if r_squared < WEAK_FIT else sentence}",
                    name=self.names[at],
                    r_squared=r_squared,
                    high=products[int(self.fitted[at].argmax())],
                    low=products[int(self.fitted[at].argmin())],
                    count=len(products),
                    p=p_values[at],
                )
            )
        return notes
