"""`unfolding`: products and each judge's ideal point on one map, where nearer is better."""

from typing import Annotated

import numpy as np
from scipy.spatial.distance import cdist

from konomi.core.analysis import analysis
from konomi.core.arrays import Floats
from konomi.core.messages import say
from konomi.core.options import COLUMNS, DEFAULT_SEED, Jobs, Seed
from konomi.core.parallel import each
from konomi.core.result import Contents, caution, finding, reading
from konomi.data.table import Table
from konomi.maps import stress
from konomi.maps.axes import Axes, AxisNames, AxisNumbers, Dimensions, flips
from konomi.maps.favourites import add_favourite
from konomi.maps.mdpref import add_products, add_properties
from konomi.maps.mds import Starts, check_dimensions
from konomi.maps.open_space import add_open_space
from konomi.maps.preferences import JudgesIn, Response, read_preferences
from konomi.maps.prefmap import Model
from konomi.maps.properties import standardised
from konomi.maps.result import MapResult, map_fields
from konomi.numerics.scaling import INTERVAL, ORDINAL, Scaling

# Unfolding collapses if left alone: to distances that are all alike, or that take only two values.
# The first weight charges for a judge's distances varying little, and the second keeps a share of
# the loss on a straight line through the answers.
EVENNESS, STRAIGHT = 0.05, 0.3
USUAL_STARTS, SMALL_CELLS = 8, 20_000


def _fit_from(data: Floats, start: Floats) -> tuple[Floats, float, bool]:
    """`start` lists the products, and then the judges."""
    ordinal, linear = Scaling(data, ORDINAL, keep_ties=False), Scaling(data, INTERVAL)
    (people, count), known = data.shape, linear.mass.sum(axis=1, keepdims=True)
    unit = np.sqrt(count / people)  # balances the steps of the two parts

    def objective(point: Floats) -> tuple[float, Floats]:
        places, ideals = point[:count], point[count:] / unit
        distances = np.sqrt(cdist(ideals, places, "sqeuclidean") + 1e-4)
        mean = linear.mean(distances)
        centred, gaps = (
            distances - mean,
            [distances - own.fit(distances) for own in (ordinal, linear)],
        )
        spread = linear.dot(centred, centred).clip(min=1e-12)
        misfit = (
            (1 - STRAIGHT) * linear.dot(gaps[0], gaps[0]) + STRAIGHT * linear.dot(gaps[1], gaps[1])
        ) / spread
        evenness = known * mean**2 / spread
        of_misfit = 2 * ((1 - STRAIGHT) * gaps[0] + STRAIGHT * gaps[1] - misfit * centred) / spread
        of_evenness = 2 * (mean - evenness * centred) / spread
        # The product of the means: a perfect fit pays nothing, and no judge escapes the charge.
        loss, charge = misfit.mean(), 1 + EVENNESS * evenness.mean()
        slopes = (
            linear.mass * (charge * of_misfit + loss * EVENNESS * of_evenness) / distances / people
        )
        of_places = slopes.sum(axis=0)[:, None] * places - slopes.T @ ideals
        return loss * charge, np.vstack(
            [of_places, (slopes.sum(axis=1)[:, None] * ideals - slopes @ places) / unit]
        )

    scale = np.append(np.ones(count), np.full(people, unit))[:, None]
    point, value, converged = stress.descend(
        objective, start * scale / start[:count].std(), 1e-9 if data.size <= SMALL_CELLS else 1e-6
    )
    return point / scale, value, converged


@analysis
def unfolding(
    table: Table,
    *,
    judges: JudgesIn = None,
    response: Response = None,
    columns: Annotated[tuple[str, ...], COLUMNS] = (),
    properties: Annotated[tuple[str, ...], COLUMNS] = (),
    model: Model = None,
    dimensions: Dimensions = 2,
    starts: Starts = None,
    names: AxisNames = (),
    flip: AxisNumbers = (),
    axes: AxisNumbers = (),
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
) -> MapResult:
    """Ideal-point unfolding of ratings or ranks."""
    contents, extra = Contents(), table.columns_named(properties, "properties")
    found = read_preferences(table, columns, judges, response, contents.notes, extra)
    count, data = len(found.products), -found.values
    check_dimensions(count - 1, dimensions)
    rows = standardised(Scaling(data, INTERVAL), np.nan_to_num(found.values))
    centred = rows - rows.mean(axis=0)
    first = np.linalg.eigh(centred.T @ centred)[1][:, : -dimensions - 1 : -1]
    pull = np.exp(2 * rows) / np.exp(2 * rows).sum(axis=1, keepdims=True)

    def from_start(number: int) -> tuple[Floats, float, bool]:
        places = first + np.random.default_rng([seed, number]).normal(
            0, first.std() * (0.7 if number else 0.01), first.shape
        )
        return _fit_from(data, np.vstack([places, pull @ places]))

    starts = starts or (USUAL_STARTS if data.size <= SMALL_CELLS else 2)
    point, _, converged = min(each(from_start, range(starts)), key=lambda own: round(own[1], 6))
    places, ideals = stress.on_principal_axes(point[:count], point[count:])
    scale = flips(flip, dimensions) / places.std()
    places, ideals = places * scale, ideals * scale
    distances, scaling = cdist(ideals, places), Scaling(data, ORDINAL, keep_ties=False)
    fits, squared = stress.explained(scaling, distances), stress.judged(scaling, distances)[0]
    spread = (places**2).sum(axis=0)
    own_axes = Axes.of("dimension", spread / spread.sum(), names, axes)

    beats_chance, firsts = add_favourite(contents, found, seed)
    if beats_chance:  # order alone lets even noise fit well
        contents.notes.append(finding("map.unfolded", dimensions=dimensions, r_squared=fits.mean()))
    layers = [add_products(contents, found.products, own_axes, places, firsts)]
    layers += add_properties(
        contents, table, extra, found, own_axes, places, False, model, beats_chance
    )
    layers.append(
        own_axes.marks(
            "ideal",
            say("map.ideal_points"),
            ideals,
            found.judges if len(ideals) <= 20 else (),
            colour=2,
        )
    )
    contents.figures["map"] = own_axes.figure(
        say("map.unfolding_map"), say("map.unfolding_caption"), layers
    )
    contents.add_table(
        "ideal_points",
        own_axes.table({"name": found.judges}, ideals, r_squared=fits),
        own_axes.view(say("map.ideal_points"), place="appendix"),
    )
    contents.notes += [
        reading("map.unfolding_method", starts=starts),
        *[caution("map.not_converged")] * (not converged),
    ]
    stats = {
        "respondents": len(ideals),
        "products": count,
        "dimensions": dimensions,
        "stress": np.sqrt(squared.mean()),
        "r_squared": fits.mean(),
        "beats_chance": beats_chance,
    }
    panel = found.panel(places, is_curved=True, are_rough=True)
    stats |= add_open_space(contents, own_axes, found.products, panel, beats_chance, seed)
    return MapResult(
        title=say("map.unfolding_title"),
        stats=stats,
        **contents.fields(table.notes),
        **map_fields(own_axes, found.products, places, None),
    )
