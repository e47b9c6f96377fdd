"""`indscal`: one map for everyone, which each person stretches in their own way."""

from typing import Annotated

import numpy as np
from scipy import sparse
from scipy.special import fdtrc

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.errors import KonomiError
from konomi.core.messages import say
from konomi.core.options import DEFAULT_SEED, FLAG, Jobs, Seed, one_of
from konomi.core.parallel import each
from konomi.core.result import Contents, caution, finding, reading
from konomi.data.table import Table
from konomi.maps import stress
from konomi.maps.axes import Axes, AxisNames, AxisNumbers, Dimensions, flips
from konomi.maps.layout_chance import describe_layout, judge_layout
from konomi.maps.mds import Starts, check_dimensions, check_direction
from konomi.maps.properties import standardised
from konomi.maps.proximities import Similarities, read_proximities
from konomi.maps.result import MapResult, map_fields
from konomi.numerics.inference import SIGNIFICANCE
from konomi.numerics.rotation import directions
from konomi.numerics.scaling import INTERVAL, ORDINAL, RATIO, Scaling

USUAL_STARTS, SMALL_CELLS = 8, 50_000


def _fit_from(scaling: Scaling, start: Floats) -> tuple[Floats, Floats, float, bool]:
    """The common map, each person's weights of its squared distances, and the mean squared
    stress.
    """
    count, people = len(start), len(scaling.data)
    first, second = np.triu_indices(count, 1)
    pairs = sparse.eye_array(count, format="csr")
    pairs = pairs[first] - pairs[second]
    unit = np.sqrt(count / people)  # balances the steps of the two parts

    def objective(point: Floats) -> tuple[float, Floats]:
        gaps, stretches = pairs @ point[:count], point[count:] / unit
        squared, slopes = stress.judged(scaling, np.sqrt(stretches**2 @ (gaps**2).T))
        of_places = pairs.T @ (gaps * (slopes.T @ stretches**2))
        return squared.mean(), np.vstack(
            [of_places, stretches * (slopes @ gaps**2) / unit]
        ) / people

    point = np.vstack([start / start.std(), np.full((people, start.shape[1]), unit)])
    point, squared, converged = stress.descend(objective, point, 1e-11)
    return point[:count], point[count:] ** 2, squared, converged


def _weights_differ_p(scaling: Scaling, places: Floats) -> float:
    """The F test that people stretch the map in different ways, along whatever axes."""
    first, second = np.triu_indices(len(places), 1)
    gaps = places[first] - places[second]
    distances = np.linalg.norm(gaps, axis=1).clip(min=1e-9)
    one, other = np.triu_indices(places.shape[1])
    stretches = (gaps[:, one] * gaps[:, other] / distances[:, None])[:, 1:]
    # Each person may use the scale in their own way, which is no stretch.
    scale_use = np.vander(distances / distances.max(), 3)
    basis = np.linalg.qr(np.hstack([scale_use, stretches]))[0]
    rows = standardised(scaling, np.nan_to_num(scaling.data))
    means = rows.sum(axis=0) / scaling.mass.sum(axis=0).clip(min=1)
    rows = (rows - means) * scaling.mass
    along, people = rows @ basis, len(rows)
    df = (people - 1) * stretches.shape[1]
    spare = (scaling.mass.sum() / people - basis.shape[1]) * (people - 1)
    if spare < 1:
        return 1.0
    noise = max((rows**2).sum() - (along**2).sum(), 1e-12) / spare
    return float(fdtrc(df, spare, (along[:, 3:] ** 2).sum() / df / noise))


@analysis
def indscal(
    table: Table,
    *,
    level: Annotated[str | None, one_of(RATIO, INTERVAL, ORDINAL)] = None,
    dimensions: Dimensions = 2,
    similarities: Similarities = None,
    symmetrise: Annotated[bool, FLAG] = False,
    starts: Starts = None,
    names: AxisNames = (),
    flip: AxisNumbers = (),
    axes: AxisNumbers = (),
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
) -> MapResult:
    """Individual differences scaling of each person's matrix, or list of pairs."""
    contents = Contents()
    found = read_proximities(table, (), similarities, symmetrise, None, None, contents.notes)
    varies = np.fmax.reduce(found.values, axis=1) > np.fmin.reduce(found.values, axis=1)
    people = [name for name, kept in zip(found.subjects, varies, strict=True) if kept]
    if len(people) < 2:
        raise KonomiError("mds.needs_subjects")
    if not varies.all():
        contents.notes.append(
            caution("map.flat_judges", names=[n for n in found.subjects if n not in set(people)])
        )
    check_dimensions(len(found.names), dimensions)
    found.require_links()
    check_direction(found, dimensions)
    level = level or (RATIO if found.top is None else INTERVAL)
    scaling = Scaling(found.values[varies], level, keep_ties=False)
    first = stress.classical(found.pooled([]).values[0], dimensions)[0]

    def from_start(number: int) -> tuple[Floats, Floats, float, bool]:
        random = np.random.default_rng([seed, number])
        turn = (
            np.linalg.qr(random.standard_normal((dimensions, dimensions)))[0]
            if number
            else np.eye(dimensions)
        )
        return _fit_from(
            scaling,
            first @ turn + random.normal(0, first.std() * (0.3 if number else 0.001), first.shape),
        )

    starts = starts or (USUAL_STARTS if scaling.data.size <= SMALL_CELLS else 2)
    places, weights, squared, converged = min(
        each(from_start, range(starts)), key=lambda own: round(own[2], 8)
    )
    places, weights = (
        (places - places.mean(axis=0)) / places.std(axis=0),
        weights * places.var(axis=0),
    )
    shares = (weights / weights.sum(axis=1, keepdims=True)).mean(axis=0)
    order = np.argsort(-shares, kind="stable")
    places, weights, shares = places[:, order], weights[:, order], shares[order]
    places *= directions(places) * flips(flip, dimensions)
    rows, columns = np.triu_indices(len(places), 1)
    distances = np.sqrt(weights @ ((places[rows] - places[columns]) ** 2).T)
    fits, stresses = (
        stress.explained(scaling, distances),
        np.sqrt(stress.judged(scaling, distances)[0]),
    )
    weights *= np.sqrt(fits / (weights**2).sum(axis=1))[:, None]

    own_axes = Axes.of("dimension", shares, names, axes)
    layout = judge_layout(found, dimensions, seed)
    if layout.clear_axes:
        contents.notes.append(
            finding("mds.common", count=len(people), r_squared=fits.mean(), stress=np.sqrt(squared))
        )
    contents.notes += describe_layout(own_axes, found, places, layout)
    leaning = weights / weights.sum(axis=1, keepdims=True).clip(min=1e-300)
    if dimensions > 1 and layout.clear_axes:
        ends = {
            "most": people[leaning[:, 0].argmax()],
            "high": leaning[:, 0].max(),
            "least": people[leaning[:, 0].argmin()],
            "low": leaning[:, 0].min(),
        }
        differ = _weights_differ_p(scaling, places * np.sqrt(shares)) < SIGNIFICANCE
        sentence = "weights_differ" if differ else "same_weights"
        contents.notes.append(finding(f"mds.{sentence}", axis=own_axes.name(0), **ends))
    contents.notes += [
        reading("mds.individual", level=say(f"status.{level}")),
        *[caution("map.not_converged")] * (not converged),
    ]
    title, caption = say("mds.weights"), say("mds.weights_caption")
    contents.figures["map"] = own_axes.figure(
        say("mds.common_map"), None, [own_axes.marks("point", "", places, found.names)]
    )
    contents.figures["weights"] = own_axes.figure(
        title, caption, [own_axes.marks("square", "", weights, people, colour=2)]
    )
    contents.add_table(
        "coordinates",
        own_axes.table({"name": found.names}, places),
        own_axes.view(say("mds.coordinates"), place="summary"),
    )
    contents.add_table(
        "weights",
        own_axes.table({"respondent": people}, weights, r_squared=fits, stress=stresses),
        own_axes.view(title, caption, "summary"),
    )
    stats = {
        "respondents": len(people),
        "objects": len(places),
        "dimensions": dimensions,
        "stress": np.sqrt(squared),
        "r_squared": fits.mean(),
        **layout.verdict,
    }
    return MapResult(
        title=say("mds.indscal_title"),
        stats=stats,
        **contents.fields(table.notes),
        **map_fields(own_axes, found.names, places, None),
    )
